"""From a file's numbers to a layout's channels: the one check behind all readers."""

from collections.abc import Sequence

import numpy as np

from ...skeleton import Layout
from ...skeleton.arrays import sum_channels
from ...skeleton.glitches import MAX_COORDINATE
from .checks import Fault, must_be, wrong_channels
from .reading import Detections, Reading

#: How many times a file's typical coordinate one may be, whatever the unit.
MAX_OUTLIER = 1000
#: The share of a file's rows that may be corrupt. One always may.
MAX_CORRUPT = 0.1
#: Coordinates below this are fractions of an image, whose joints may be a little outside it.
_FRACTIONS = 1.5


def _sample(values: np.ndarray) -> np.ndarray:
    """A few thousand of the (..., C) joints that have a place, as (N, C)."""
    rows = values.reshape(-1, values.shape[-1])
    rows = rows[:: len(rows) // 1500 * 2 + 1]
    return rows[np.isfinite(sum_channels(rows)) & (rows[:, 0] != rows[:, 1])]


def _typical(points: np.ndarray) -> float:
    sizes = np.abs(points).ravel()
    return float(np.partition(sizes, len(sizes) * 3 // 4)[len(sizes) * 3 // 4]) if len(sizes) else 0


def in_fractions(joints: np.ndarray) -> bool:
    """Whether x and y of (..., C) joints look divided by an image's width and height."""
    points = _sample(joints)[:, :2]
    return bool(len(points) and ((points > -0.05) & (points < _FRACTIONS)).mean() > 0.9)


def check_third_channel(joints: np.ndarray, layout: Layout, own_channels: bool = True) -> None:
    """Raise if the unnamed third of three values is not what the layout takes it for."""
    if len(layout.channels) != 3 or not len(rows := _sample(joints)):
        return
    third, is_large = rows[:, 2], _typical(rows[:, :2]) > 50
    if layout.has_confidence:
        highest = 10 if is_large or own_channels else 1.5  # AlphaPose's go up to 6
        if ((third > highest) | ((third < -0.05) & (third != -1))).mean() > 0.1:
            cause = 'the third value of a joint is no confidence'
            raise Fault(f'{cause}; if it is z, {must_be("xyz", layout)}')
    elif is_large and third.min() >= -1 and 0 < third.max() <= 6 and third.mean() > 0:
        cause = 'its joints look like two pixel coordinates and a confidence'
        raise Fault(f'{cause}; {must_be("xyc", layout)}')
    elif not own_channels and third.min() >= 0 and 0 < third.max() <= 1.05:
        cause = 'the third value of a joint is always from 0 to 1, so it may be z or a confidence'
        raise Fault(f'{cause}; {must_be("xyz or xyc", layout)}')


def _fit_channels(found: Detections, reading: Reading, layout: Layout) -> np.ndarray:
    joints, count = found.joints, found.joints.shape[-1]
    dropped = [name for name in reading.drop if name in ('z', 'c')]
    channels = found.channels or {2: 'xy', 4: 'xyzc'}.get(count)
    if channels is None and count == 3 and len(dropped) == 1 and len(layout.channels) == 2:
        channels = f'xy{dropped[0]}'
    if channels is None:
        if count == 3 and len(dropped) == 1 and dropped[0] in layout.channels:
            raise Fault(f'with --drop {dropped[0]}, {must_be("xy", layout)}', channels='xy')
        if count != len(layout.channels):
            raise wrong_channels(None, count, layout)
        check_third_channel(joints, layout, reading.own_channels)
        return joints
    if gone := set(dropped) & set(channels):
        joints = joints[..., [i for i, name in enumerate(channels) if name not in gone]]
        channels = ''.join(name for name in channels if name not in gone)
        found.used |= gone
    if channels.endswith('c'):
        unsure = (joints[..., -1] == 0) & (joints[..., 0] != joints[..., 1])
        if (unsure & (joints[..., 0] == joints[..., 0])).mean() > 0.02:
            found.notes.append(
                'joints with a confidence of 0 count as missing; --drop c keeps them'
            )
    if found.scores_apart and channels == f'{layout.channels}c':
        return np.where(joints[..., -1:] <= 0, np.nan, joints[..., :-1])
    if channels != layout.channels:
        raise wrong_channels(channels, len(channels), layout)
    return joints


def corrupt_rows(joints: np.ndarray) -> np.ndarray:
    """Which of (K, V, C) rows hold what no sensor gives, such as leftovers from memory."""
    sizes = np.abs(joints)
    bad = (sizes > MAX_COORDINATE) | ((sizes < 1e-300) & (sizes > 0))
    return bad.any(axis=tuple(range(1, bad.ndim)))


def _drop_corrupt(found: Detections) -> np.ndarray | slice:
    """The rows to keep."""
    joints = found.joints
    if (huge := np.abs(joints[..., 0]) > MAX_COORDINATE).any():  # such as the largest float
        lost = huge & (joints[..., 0] == joints[..., 1])
        found.joints = np.where(
            (lost & ~lost.all(axis=1, keepdims=True))[..., None], np.nan, joints
        )
    bad = corrupt_rows(found.joints)
    if not (count := int(bad.sum())):
        return slice(None)
    first = int(bad.argmax())
    line = None if found.lines is None else int(found.lines[first])
    if count > max(MAX_CORRUPT * len(bad), 1) or bad.all():
        cause = found.damage.get(first, 'has a value that is infinite or absurd')
        place = '' if line else f'frame {found.frames[first]} '
        raise Fault(f'{place}{cause}; {count} of {len(bad)} rows are corrupt', line)
    found.notes.append(f'dropped {count} corrupt frame(s)')
    return ~bad


def _rescale(joints: np.ndarray, found: Detections, reading: Reading, layout: Layout) -> None:
    is_image = layout.dims == 2 or layout.name == 'mediapipe33'
    if reading.image_size and in_fractions(joints) != reading.to_fractions:
        width, height = reading.image_size
        factors = np.array([width, height, width][: layout.dims])  # MediaPipe's z is in widths
        joints[..., : layout.dims] *= 1 / factors if reading.to_fractions else factors
        found.used.add('image_size')
    elif is_image and not reading.to_fractions and not reading.image_size and in_fractions(joints):
        found.notes.append(
            'x and y look like fractions of the image, which stretches bodies; '
            '--image-size WxH undoes that'
        )


def checked_rows(
    found: Detections, reading: Reading, layout: Layout
) -> tuple[np.ndarray, Sequence[str] | None, np.ndarray]:
    """The frames, IDs and float32 joints of the rows that can be used."""
    kept = _drop_corrupt(found)
    frames, people = found.frames[kept], found.people
    if people is not None and not isinstance(kept, slice):
        people = [person for person, keep in zip(people, kept, strict=True) if keep]
    found.joints = found.joints[kept]
    joints = _fit_channels(found, reading, layout).astype(np.float32, order='C')
    limit = MAX_OUTLIER * _typical(_sample(joints)[:, : layout.dims])
    if limit and (far := np.abs(joints[..., : layout.dims]) > limit).any():
        joints[far.any(axis=-1)] = np.nan
        found.notes.append('joints that are absurdly far count as missing')
    _rescale(joints, found, reading, layout)
    return frames, people, joints
