"""An export, run by ONNX Runtime."""

import json
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...checkpoints.card import Card
from ...errors import InputError
from ...files import StrPath
from .predictor import Predictor

INPUT, OUTPUT = 'keypoint', 'probabilities'
#: The metadata entry with the streams' cards: a JSON list of their JSON.
CARDS_KEY = 'mmaff_cards'


def require(*packages: str) -> None:
    if missing := [package for package in packages if not find_spec(package)]:
        advice = f'pip install {" ".join(missing)}'
        if 'onnxruntime' in missing and sys.version_info >= (3, 15):
            advice += '. If pip finds no ONNX Runtime for this Python, use Python 3.14'
        raise InputError(f'this needs the onnx extra: {advice}')


def start_session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # follows OMP_NUM_THREADS
    options.log_severity_level = 4  # errors are raised
    return onnxruntime.InferenceSession(model, options, ['CPUExecutionProvider'])


class OnnxPredictor(Predictor):
    def __init__(self, path: StrPath) -> None:
        require('onnxruntime')
        self.path = path
        contents = Path(path).read_bytes()
        try:
            self.session = start_session(contents)
        except Exception as error:  # its errors have no narrower base class
            raise InputError(f'{path}: is cut, damaged or not an ONNX model: {error}') from error
        try:
            first, *others = json.loads(self.session.get_modelmeta().custom_metadata_map[CARDS_KEY])
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(f'{path}: has no model cards; make it with `mmaff export`') from error
        super().__init__([Card.from_json(text, path) for text in (first, *others)], path)

    def run_batch(self, keypoint: np.ndarray) -> np.ndarray:
        """The graph's output for an (N, M, T, V, C) input."""
        try:
            return self.session.run([OUTPUT], {INPUT: keypoint})[0]
        except Exception as error:
            raise InputError(f'{self.path}: ONNX Runtime cannot run it: {error}') from error

    def _run(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        return self.run_batch(padded(clips))


def padded(clips: Sequence[np.ndarray]) -> np.ndarray:
    """Clips as one array. The graph leaves out empty frames and bodies, so zeros change nothing."""
    batch = np.zeros((len(clips), *np.max([clip.shape for clip in clips], axis=0)), np.float32)
    for row, clip in zip(batch, clips, strict=True):
        row[: clip.shape[0], : clip.shape[1]] = clip
    return batch
