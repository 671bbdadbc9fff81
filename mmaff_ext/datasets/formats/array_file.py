"""Clips in ``.npy`` and ``.npz`` files."""

import io
from tokenize import TokenError
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ...skeleton import Layout
from .archives import open_archive, unpacking
from .checks import Fault, check_size, checked_values, wrong_channels
from .tracks import Track, split_bodies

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


def _with_scores(array: np.ndarray, scores: np.ndarray, layout: Layout) -> np.ndarray:
    """Confidences as the last channel or, if the layout has none, as the mark of missing joints."""
    if scores.shape != array.shape[:-1]:
        raise Fault(f'has joints of shape {array.shape}, but confidences of {scores.shape}')
    dims = array.shape[-1]
    if dims != layout.dims:
        raise wrong_channels('xyz'[:dims] + 'c', dims + 1, layout)
    if layout.has_confidence:
        return np.concatenate([array, scores[..., None]], axis=-1)
    return np.where(scores[..., None] > 0, array, np.nan)


def array_tracks(
    array: np.ndarray, layout: Layout, scores: np.ndarray | None = None
) -> dict[str, Track]:
    """The tracks of (T, V, C), (M, T, V, C) or (T, V x C) joints."""
    joints, channels = len(layout), len(layout.channels)
    if scores is not None and array.shape[-1:] in ((2,), (3,)):
        array = _with_scores(array, scores, layout)
    if array.shape[1:] == (joints * channels,):
        array = array.reshape(-1, joints, channels)
    if array.ndim not in (3, 4) or array.shape[-1] not in (2, 3, 4):
        raise Fault(
            f'has shape {array.shape}, not (frames, {joints}, {channels}) '
            f'or (bodies, frames, {joints}, {channels})'
        )
    if array.shape[-2] != joints:
        raise Fault(f'has {array.shape[-2]} joints, but layout {layout.name!r} has {joints}')
    if array.shape[-1] != channels:
        raise wrong_channels(None, array.shape[-1], layout)
    if array.ndim == 4 and len(array) > max(array.shape[1], 8):
        raise Fault(f'has shape {array.shape}, with more bodies than frames; bodies come first')
    array = checked_values(array.astype(np.result_type(array, np.float32), copy=False), layout)
    return split_bodies(array if array.ndim == 4 else array[None])


def read_npy(data: bytes, layout: Layout) -> dict[str, Track]:
    return array_tracks(read_array(io.BytesIO(data)), layout)


def choose_keys(keys: list[str]) -> tuple[str, str | None]:
    """Which of a file's entries is the clip, and which its confidences."""
    clips = keys if len(keys) == 1 else [key for key in keys if key in CLIP_KEYS]
    if len(clips) != 1:
        raise Fault(f"has the entries {keys[:10]}; name the clip's, and no other, 'keypoint'")
    return clips[0], next((key for key in keys if key in SCORE_KEYS and key not in clips), None)


def read_npz(data: bytes, layout: Layout) -> dict[str, Track]:
    with open_archive(io.BytesIO(data), len(data)) as archive, unpacking():
        members = {name.removesuffix('.npy'): name for name in archive.namelist()}
        clip, score = choose_keys(list(members))
        scores = read_array(archive.open(members[score])) if score else None
        return array_tracks(read_array(archive.open(members[clip])), layout, scores)
