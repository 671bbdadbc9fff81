"""Text with one joint on each line."""

from dataclasses import replace

import numpy as np

from ...skeleton import Layout
from .checks import Fault, check_size
from .csv_columns import Columns
from .csv_text import Table
from .reading import Detections


def _labels(table: Table, column: int, rows: np.ndarray) -> np.ndarray:
    """A column's cells, as numbers if they all are."""
    numbers = table.numbers[rows, column]
    return numbers if np.isfinite(numbers).all() else np.array(table.cells(column))[rows]


def with_joint_column(
    table: Table, columns: Columns, rows: np.ndarray, layout: Layout | None
) -> Columns:
    """It is the one with the most different names or, without names, whole numbers that repeat."""
    roles = {key: column for key, column in columns.roles.items() if key != 'joint'}
    options = {
        *columns.spare,
        *(columns.roles[k] for k in ('joint', 'person') if k in columns.roles),
    }
    ranks = {}
    for column in options:
        values = np.unique(_labels(table, column, rows[:20_000]))
        is_text = values.dtype.kind != 'f'
        if is_text and any('world' in value.lower() for value in values[:4]) and len(values) == 2:
            raise Fault(f'has its joints twice, as {values[0]} and as {values[1]}; keep one set')
        most = 2 * len(layout) if layout else 1000
        if 2 < len(values) <= most and (is_text or not (values % 1).any()):
            ranks[column] = len(values), is_text, column == columns.roles.get('joint')
    named = columns.roles.get('joint')
    joint = max(ranks, key=ranks.__getitem__, default=named)
    # Only the joints' names may take the place of a column that is called after them.
    if named is not None and not (
        named in ranks and joint in ranks and ranks[joint][:2] == (ranks[named][0], True)
    ):
        joint = named
    if joint is None:
        return columns
    if (
        joint in ranks
        and ranks.get(roles.get('person', -1), (0,))[0] == ranks[joint][0]
        and (roles['person'] == joint or ranks[joint][1])
    ):
        del roles['person']  # an ID that counts the joints
    spare = {column: name for column, name in columns.spare.items() if column != joint}
    return replace(columns, roles=roles | {'joint': joint}, spare=spare)


def _numbered(
    cells: np.ndarray, found: Detections, layout: Layout | None
) -> tuple[np.ndarray, int]:
    """Each row's joint, and the number of joints."""
    names, firsts, joints = np.unique(cells, return_index=True, return_inverse=True)
    if names.dtype.kind != 'f':
        order = np.argsort(firsts)
        found.names = names[order].tolist()
        return np.argsort(order)[joints], len(names)
    count = len(layout) if layout else len(names)  # a joint that is never seen may have no row
    first = 1 if names[0] >= 1 and names[-1] >= count else 0
    is_other = len(names) != count and np.ptp(names) + 1 == len(names) and names[0] <= 1
    if is_other or names[0] < 0 or names[-1] - first >= count or (names % 1).any():
        raise Fault(f'numbers its joints from {names[0]:g} to {names[-1]:g}, not {count} of them')
    return (cells - first).astype(int), count


def _in_turn(values: np.ndarray, layout: Layout | None) -> tuple[np.ndarray, int]:
    if layout is None:
        raise Fault('has one joint on each line, and does not name them; give --layout')
    count, points = len(layout), np.nan_to_num(values[:2000, 0, :2], posinf=0)
    lags = np.arange(1, min(len(points) // 2, 150))
    # A joint is nearest to itself in the next frame.
    gaps = np.array([np.abs(points[lag:] - points[:-lag]).mean() for lag in lags])
    if len(values) % count or (
        count <= len(gaps) and gaps[count - 1] > 2 * gaps.min() and lags[gaps.argmin()] % count
    ):
        raise Fault(
            f'has {len(values)} lines of one joint each, which are not frames of the {count} '
            f'joints of {layout.name!r}'
        )
    return np.arange(len(values)) % count, count


def _bodies(keys: list[np.ndarray], joints: np.ndarray, count: int) -> np.ndarray:
    """Each row's body, by its frame and person. A joint's second row there is another body's."""
    runs = np.zeros(len(joints), int)
    if keys:
        runs[1:] = np.cumsum(np.any([key[1:] != key[:-1] for key in keys], axis=0))
    if 3 * runs[-1] > len(joints):  # a body's rows are not together
        _, firsts, groups = np.unique(
            np.stack(keys, 1), axis=0, return_index=True, return_inverse=True
        )
        runs = firsts[groups]
    order = np.argsort(places := runs * count + joints, kind='stable')
    is_repeat, rows = np.diff(places[order], prepend=-1) == 0, np.arange(len(joints))
    turns = np.empty(len(joints), int)
    turns[order] = rows - np.maximum.accumulate(np.where(is_repeat, 0, rows))
    return runs * (turns.max() + 1) + turns


def gather_joints(
    table: Table, columns: Columns, rows: np.ndarray, found: Detections, layout: Layout | None
) -> np.ndarray:
    """Join the rows of ``found`` into bodies, and return each body's first row."""
    if 'joint' in columns.roles:
        joints, count = _numbered(_labels(table, columns.roles['joint'], rows), found, layout)
    else:
        joints, count = _in_turn(found.joints, layout)
    keys = [table.ranks(column, rows) for key, column in columns.roles.items() if key != 'joint']
    _, starts, bodies = np.unique(
        _bodies(keys, joints, count), return_index=True, return_inverse=True
    )
    check_size(shape := (len(starts), count, found.joints.shape[2]))
    gathered = np.full(shape, np.nan)
    gathered[bodies, joints] = found.joints[:, 0]
    found.damage = {int(bodies[row]): cause for row, cause in found.damage.items()}
    found.joints = gathered
    return rows[starts]
