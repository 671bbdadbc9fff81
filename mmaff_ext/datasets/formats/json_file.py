"""Clips as JSON: nested lists, or what pose estimators write."""

import json
from typing import Any

import numpy as np

from .array_file import CLIP_KEYS, choose_keys, from_array
from .checks import Fault, check_size, decode
from .json_people import People, is_frames
from .reading import Detections, Reading

_AXES = ('bodies', 'frames', 'joints', 'values')


def parse_json(data: bytes | str) -> Any:
    try:
        return json.loads(decode(data) if isinstance(data, bytes) else data)
    except json.JSONDecodeError as error:
        cause = f'is cut or not JSON ({error.msg}, column {error.colno})'
        raise Fault(cause, error.lineno) from error
    except Fault:
        raise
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


def _fill(target: np.ndarray, node: Any, index: tuple[int, ...], faults: list[str]) -> None:
    """Copy nested lists in which ``null`` or ``[]`` may stand for a joint, frame or body."""
    if node is None or node == [] or faults[1:]:
        return
    if target.ndim == len(index):
        try:
            target[index] = float(node if node != '' else 'nan')
        except (TypeError, ValueError, OverflowError):
            target[index] = np.inf
            faults.append(f'has {node!r:.40} at index {list(index)}, not a number')
        return
    wanted = target.shape[len(index)]
    if not isinstance(node, list) or len(node) != wanted:
        found = len(node) if isinstance(node, list) else f'{node!r:.40} in place of'
        axis = _AXES[len(index) - target.ndim]
        target[index] = np.inf
        faults.append(f'has {found} {axis} at index {list(index)}, but {wanted} elsewhere')
        return
    for i, item in enumerate(node):
        _fill(target, item, (*index, i), faults)


def _to_array(node: Any) -> np.ndarray:
    shape = _shape(node)
    if not 1 <= len(shape) <= len(_AXES):
        raise Fault('must hold lists of frames x joints x channels, or of bodies of those')
    check_size(shape)
    try:
        return np.array(node, float)
    except (TypeError, ValueError, OverflowError):
        array = np.full(shape, np.nan)
        faults: list[str] = []
        _fill(array, node, (), faults)
        if faults[1:] or (faults and np.isinf(array).mean() > 0.5):  # one is a corrupt frame
            raise Fault(faults[0]) from None
        return array


def _is_nested_lists(node: Any) -> bool:
    keys = (
        [key for key in node if key in CLIP_KEYS or len(node) == 1]
        if isinstance(node, dict)
        else []
    )
    return not is_frames(node[keys[0]] if keys else node)


def read_json(data: bytes, reading: Reading) -> Detections:
    node = parse_json(data)
    if isinstance(node, list) and node and isinstance(node[0], str):  # each frame's own JSON text
        return read_json_frames(dict(enumerate(map(str, node))), reading, stamped=True)
    if not _is_nested_lists(node) or (
        isinstance(node, dict) and any(k.endswith('_names') for k in node)
    ):
        return People(reading).read(node)
    scores = None
    notes: list[str] = []
    if isinstance(node, dict):
        clip, score, notes = choose_keys(list(node))
        node, scores = node[clip], _to_array(node[score]) if score else None
    found = from_array(_to_array(node), reading, scores)
    found.notes += notes
    return found


def read_json_frames(frames: dict[int, Any], reading: Reading, stamped: bool = False) -> Detections:
    """A JSON text for each frame. If ``stamped``, their own numbers count, and not the keys."""
    people = People(reading)
    for number, text in frames.items():
        try:
            people.add_entry(number, parse_json(text), stamped=stamped)
        except Fault as fault:
            people.add_damage(number, str(fault))
    return people.detections()


def read_json_lines(data: bytes, reading: Reading) -> Detections:
    lines = [line for line in decode(data).split('\n') if line.strip()]
    return read_json_frames(dict(enumerate(lines)), reading, stamped=True)
