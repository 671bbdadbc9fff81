"""Clips as JSON: nested lists, alone or in an object, or frames that map body IDs to joints."""

import json
from typing import Any

import numpy as np

from ...skeleton import Layout
from .array_file import array_tracks, choose_keys
from .checks import MAX_FRAMES, Fault, check_limit, check_size, check_text, checked_values
from .tracks import Track, group_rows

_AXES = ('bodies', 'frames', 'joints', 'values')


def parse_json(data: bytes) -> Any:
    check_text(data)
    try:
        return json.loads(data.decode('utf-8-sig', errors='replace'))
    except json.JSONDecodeError as error:
        cause = f'is cut or not JSON ({error.msg}, column {error.colno})'
        raise Fault(cause, error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise Fault(f'is not JSON that can be read ({error})') from error


def _shape(node: Any, depth: int = 0) -> tuple[int, ...]:
    """The lengths along the first path that reaches a number, or else the deepest."""
    if not isinstance(node, list) or not node or depth > len(_AXES):
        return ()
    inner: tuple[int, ...] = ()
    for item in node:
        inner = max(inner, _shape(item, depth + 1), key=len)
        if inner and _reaches_a_number(item):
            break
    return (len(node), *inner)


def _reaches_a_number(node: Any) -> bool:
    while isinstance(node, list) and node:
        node = node[0]
    return isinstance(node, int | float)


def _fill(target: np.ndarray, node: Any, index: tuple[int, ...]) -> None:
    """Copy nested lists in which ``null`` or ``[]`` may stand for a joint, frame or body."""
    if node is None or node == []:
        return
    if target.ndim == len(index):
        try:
            target[index] = float(node if node != '' else 'nan')
        except (TypeError, ValueError, OverflowError):
            raise Fault(f'has {node!r:.40} at index {list(index)}, not a number') from None
        return
    wanted = target.shape[len(index)]
    if not isinstance(node, list) or len(node) != wanted:
        found = len(node) if isinstance(node, list) else f'{node!r:.40} in place of'
        axis = _AXES[len(index) - target.ndim]
        raise Fault(f'has {found} {axis} at index {list(index)}, but {wanted} elsewhere')
    for i, item in enumerate(node):
        _fill(target, item, (*index, i))


def _to_array(node: Any) -> np.ndarray:
    shape = _shape(node)
    if not 1 <= len(shape) <= len(_AXES):
        raise Fault('must hold lists of frames x joints x channels, or of bodies of those')
    check_size(shape)
    try:
        return np.array(node, float)
    except (TypeError, ValueError, OverflowError):
        array = np.full(shape, np.nan)
        _fill(array, node, ())
        return array


def _tracked(frames: list, layout: Layout) -> dict[str, Track]:
    check_limit(len(frames), MAX_FRAMES, 'frames')
    shape = (len(layout), len(layout.channels))
    rows = []
    for number, frame in enumerate(frames):
        try:
            if frame and not isinstance(frame, dict):
                raise Fault('must be an object of body IDs, as other frames are')
            for body, joints in (frame or {}).items():
                if joints:
                    (track,) = array_tracks(_to_array([joints]), layout).values()
                    rows.append((body, number, track.joints.reshape(shape)))
        except ValueError as error:
            channels = getattr(error, 'channels', None)
            raise Fault(f'frame {number} (from 0): {error}', channels=channels) from error
    if not rows:
        return {}
    ids, numbers, joints = zip(*rows, strict=True)
    return group_rows(ids, np.array(numbers), checked_values(np.stack(joints), layout))


def read_json(data: bytes, layout: Layout) -> dict[str, Track]:
    node, scores = parse_json(data), None
    if isinstance(node, dict):
        clip, score = choose_keys(list(node))
        node, scores = node[clip], _to_array(node[score]) if score else None
    if isinstance(node, list) and (not any(node) or any(isinstance(x, dict) for x in node)):
        return _tracked(node, layout)
    return array_tracks(_to_array(node), layout, scores)
