"""A model as one ONNX file, from raw joints to probabilities."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...checkpoints.card import FORMAT_VERSION
from ...datasets import Preprocess, run_steps
from ...errors import InputError
from ...files import StrPath
from ...models import fuse_logits
from ...outputs import Output
from ...registry import import_modules
from ...skeleton.steps import is_present
from .onnx_predictor import CARDS_KEY, OnnxPredictor, padded, require
from .predictor import Predictor
from .torch_predictor import TorchPredictor

#: On log-probabilities, as a share of their range in a clip (or of 1, if that is more).
TOLERANCE = 1e-3


class _Graph(nn.Module):
    """The same preprocessing, networks and fusion as ``model``, on a tensor of raw clips."""

    def __init__(self, model: TorchPredictor) -> None:
        super().__init__()
        self.preprocessing = [Preprocess(card.pipeline).steps for card in model.cards]
        self.networks: Any = nn.ModuleList(model.networks)
        self.weights = model.weights
        self.slots = model.num_person

    def forward(self, keypoint: Tensor) -> Tensor:
        n, m, t, v, c = keypoint.shape
        # With too many bodies this size is negative, and the runtime raises an error.
        keypoint = torch.cat([keypoint, keypoint.new_zeros(n, self.slots - m, t, v, c)], dim=1)
        if self.slots > 1:  # as in a clip file, bodies move up into the empty slots before them
            ranks = torch.arange(self.slots) + self.slots * (~is_present(keypoint).any(-1)).long()
            order = ranks.topk(self.slots, dim=1, largest=False).indices
            keypoint = keypoint.gather(1, order[..., None, None, None].expand_as(keypoint))
        streams = zip(self.preprocessing, self.networks, strict=True)
        return fuse_logits(
            [network.on_views(run_steps(steps, keypoint))[0] for steps, network in streams],
            self.weights,
        )


def _varied_batches(model: Predictor) -> list[list[np.ndarray]]:
    """Clips of many lengths and scales, with missing joints, empty frames and any bodies."""
    rng = np.random.default_rng(0)

    def clip(bodies: int, frames: int, scale: float) -> np.ndarray:
        joint = (len(model.layout), len(model.layout.channels))
        moves = rng.normal(0, 0.01, (bodies, frames, *joint)).cumsum(axis=1)
        values = (rng.normal(1, 0.3, (bodies, 1, *joint)) + moves) * scale
        if model.layout.has_confidence:
            values[..., -1] = rng.uniform(-0.1, 1, values.shape[:-1]).clip(min=0)
        return values.astype(np.float32)

    most = model.num_person
    gaps = clip(most, 90, 1)
    gaps[:, :3] = gaps[:, 40:45] = gaps[-1, 70:] = 0
    gaps[0, 10:30, -1] = np.nan
    return [
        [clip(1, 1, 1)],
        [clip(1, 64, 1), clip(1, 64, 0.1)],
        [gaps, clip(1, 17, 3), clip(most, 300, 0.5), clip(1, 2, 1), clip(most, 33, 0.01)],
    ]


def _largest_difference(model: TorchPredictor, exported: OnnxPredictor) -> float:
    """Logarithms are compared: probabilities of nearly 0 and 1 would hide a fault."""
    differences = []
    for clips in _varied_batches(model):
        wanted, found = (
            np.log(rows.clip(min=1e-30))
            for rows in (model.classify(clips), exported.run_batch(padded(clips)))
        )
        differences += list(abs(found - wanted).max(axis=1) / np.ptp(wanted, axis=1).clip(min=1))
    return float(np.max(differences))


def export_onnx(model: StrPath, out: StrPath, *, imports: Sequence[StrPath] = ()) -> float:
    """Write ``model``'s streams and their fusion to ``out``, if it then agrees with PyTorch.

    Args:
        imports: As for ``load_predictor``.

    Returns:
        The largest difference on the check's inputs, in the measure of ``TOLERANCE``.
    """
    if Path(out).suffix.lower() != '.onnx':
        raise InputError(f"{out}: an export's name must end in .onnx")
    require('onnx', 'onnxruntime')
    import onnx

    from .onnx_graph import to_onnx

    import_modules(imports)
    predictor = TorchPredictor(model, precision='float32')
    try:
        graph = _Graph(predictor)
    except InputError as error:
        raise InputError(f'{model}: cannot be exported: {error}') from error
    metadata = {
        'format_version': FORMAT_VERSION,
        'class_names': predictor.class_names,
        'joints': list(predictor.layout.joints),
        'channels': list(predictor.layout.channels),
        CARDS_KEY: [card.to_json() for card in predictor.cards],
    }
    joint = (len(predictor.layout), len(predictor.layout.channels))
    sizes = [(3, 1, 40), (4, predictor.num_person, 21)]  # none of them is among the check's
    examples = [np.random.default_rng(0).random((*size, *joint), np.float32) for size in sizes]
    with Output(Path(out), 'export', [model]).replacing() as partial:
        try:
            proto = to_onnx(graph, examples)
        except Exception as error:  # a user's own layer or step can fail in any way
            cause = str(error).partition('\n')[0]
            raise InputError(
                f'{model}: cannot be exported: {cause}. Your own layers, '
                'streams and transforms must use operations on tensors that ONNX has'
            ) from error
        onnx.helper.set_model_props(proto, {key: json.dumps(x) for key, x in metadata.items()})
        onnx.save(proto, partial)
        difference = _largest_difference(predictor, OnnxPredictor(partial))
        if not difference <= TOLERANCE:
            raise InputError(
                f'{out}: was not written, because it differs from PyTorch by {difference:.2g}; '
                f'the limit is {TOLERANCE:g}'
            )
    return difference
