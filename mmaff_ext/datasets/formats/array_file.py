"""Clips in ``.npy`` and ``.npz`` files."""

import io
from tokenize import TokenError
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from .archives import open_archive, unpacking
from .axes import in_order
from .checks import MAX_FRAMES, MAX_TRACKS, Fault, check_limit, check_size
from .reading import Detections, Reading, some

#: What a clip's array may be called among others, and its confidences where they are apart.
CLIP_KEYS = ('keypoint', 'keypoints', 'skeletons', 'skeleton', 'joints')
SCORE_KEYS = ('keypoint_score', 'keypoint_scores', 'scores')


class Header(NamedTuple):
    """What a ``.npy`` file says of its array."""

    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype


def read_header(file: IO[bytes]) -> Header:
    first = npy.read_magic(file) == (1, 0)
    try:
        header = Header(*(npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file))
    except (TokenError, SyntaxError, TypeError) as error:
        raise Fault(f'has a damaged header ({error})') from error
    if header.dtype.kind not in 'fiub' or min(header.shape, default=0) < 0:
        raise Fault(f'holds {header.dtype} of shape {header.shape}, not an array of numbers')
    return header


def read_array(file: IO[bytes]) -> np.ndarray:
    """``np.load`` would allocate any size that a header names, so that is checked first."""
    with file, unpacking():
        check_size(read_header(file).shape)
        file.seek(0)
        return np.load(file)


def from_array(array: np.ndarray, reading: Reading, scores: np.ndarray | None = None) -> Detections:
    """Each body slot is one person. ``scores`` are confidences, for an array with channels last."""
    channels = None
    if scores is not None:
        if scores.shape != array.shape[:-1] or array.shape[-1] not in (2, 3):
            raise Fault(f'has joints of shape {array.shape}, but confidences of {scores.shape}')
        channels = 'xyz'[: array.shape[-1]] + 'c'
        array = np.concatenate([array, scores[..., None]], axis=-1)
    array = in_order(array.astype(np.result_type(array, np.float32), copy=False), reading)
    bodies, frames = array.shape[:2]
    check_limit(bodies, MAX_TRACKS, 'bodies')
    check_limit(frames, MAX_FRAMES, 'frames')
    return Detections(
        np.tile(np.arange(frames), bodies),
        array.reshape(bodies * frames, *array.shape[2:]),
        [name for name in map(str, range(bodies)) for _ in range(frames)],
        channels,
        scores_apart=scores is not None,
        used={'axes'},
    )


def read_npy(data: bytes, reading: Reading) -> Detections:
    return from_array(read_array(io.BytesIO(data)), reading)


def choose_keys(keys: list[str]) -> tuple[str, str | None, list[str]]:
    """Which of a file's entries is the clip and which its confidences, and a note on the others."""
    clips = keys if len(keys) == 1 else [key for key in keys if key in CLIP_KEYS]
    if len(clips) != 1:
        raise Fault(f"has the entries {some(keys, 10)}; name the clip's, and no other, 'keypoint'")
    score = next((key for key in keys if key in SCORE_KEYS and key not in clips), None)
    others = [key for key in keys if key not in (clips[0], score)]
    return clips[0], score, [f'ignored the entries {some(others)}'] if others else []


def read_npz(data: bytes, reading: Reading) -> Detections:
    with open_archive(io.BytesIO(data), len(data)) as archive, unpacking():
        members = {name.removesuffix('.npy'): name for name in archive.namelist()}
        clip, score, notes = choose_keys(list(members))
        scores = read_array(archive.open(members[score])) if score else None
        found = from_array(read_array(archive.open(members[clip])), reading, scores)
    found.notes += notes
    return found
