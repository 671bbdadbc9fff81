"""Reading a clip of any format: its reader, then the one check and the one tracker."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...files import StrPath
from ...skeleton import Layout, LayoutSpec, get_layout
from ...text import printable
from .actors import close_gaps, select_actors
from .array_file import from_array, read_npy, read_npz
from .checks import Fault, naming
from .csv_file import read_csv
from .finding import ClipFile, find_clips, find_files
from .frame_order import check_one_person
from .joint_names import arrange, find_layout
from .json_file import read_json, read_json_frames, read_json_lines
from .mat_file import read_mat
from .reading import Detections, Reading, some
from .skeleton_file import read_skeleton
from .tracks import Track, to_clip, to_tracks
from .values import checked_rows
from .yolo_file import is_yolo, read_yolo_frames


def _read_text(data: bytes, reading: Reading) -> Detections:
    if not reading.columns and len(data) < 65536 and is_yolo(data):
        return read_yolo_frames({0: data}, reading)
    return read_csv(data, reading)


_READERS: dict[str, Callable[[bytes, Reading], Detections]] = {
    '.skeleton': read_skeleton,
    '.npy': read_npy,
    '.npz': read_npz,
    '.csv': read_csv,
    '.tsv': read_csv,
    '.txt': _read_text,
    '.json': read_json,
    '.jsonl': read_json_lines,
    '.ndjson': read_json_lines,
    '.mat': read_mat,
}
#: It follows ``register_format``.
CLIP_SUFFIXES = _READERS.keys()
_OTHER_FORMATS = {
    '.mp4 .avi .mov .mkv .webm .jpg .jpeg .png': 'holds pictures; run a pose estimator on it first',
    '.h5 .hdf5 .slp .xlsx .xls .ods .parquet': 'has a format that is not read; export it as CSV',
    '.pkl .pickle .pt .pth': 'is a pickle, which could run code and is not read; save it as .npy',
}
#: In a long recording, someone who is seen for more frames than this is no ghost.
_LONGEST_GHOST = 10


def _read_own(function: Callable[[bytes], object], data: bytes, reading: Reading) -> Detections:
    try:
        array = np.asarray(function(data), float)
    except (ValueError, LookupError, TypeError) as error:
        raise Fault(f'cannot be read by {function.__name__}: {error}') from error
    return from_array(array, reading)


def register_format[F: Callable[[bytes], object]](suffix: str) -> Callable[[F], F]:
    """Read files with that suffix by ``function(data)``, which turns their bytes into an array.

    The array is checked like that of a ``.npy`` file. A ``ValueError`` marks the file as bad.
    """
    if not re.fullmatch(r'\.[a-z0-9_]+', suffix):
        raise InputError(f"suffix is {suffix!r}; it must be in lower case, such as '.pose'")

    def register(function: F) -> F:
        _READERS[suffix] = partial(_read_own, function)
        return function

    return register


def _detections(file: ClipFile, reading: Reading) -> Detections:
    if file.frames:
        frames: Any = file.read_frames()
        return (read_json_frames if file.suffix == '.json' else read_yolo_frames)(frames, reading)
    if file.suffix not in _READERS:
        kinds = (
            cause for suffixes, cause in _OTHER_FORMATS.items() if file.suffix in suffixes.split()
        )
        raise Fault(
            next(kinds, f'has a format that is not read; clips end in {", ".join(_READERS)}')
        )
    if not (data := file.read_bytes()):
        raise Fault('the file is cut: it is empty', 1)
    return _READERS[file.suffix](data, reading)


def _told_layout(found: Detections, reading: Reading) -> LayoutSpec | None:
    if not len(found.frames):
        return None
    channels = found.channels and ''.join(c for c in found.channels if c not in reading.drop)
    if (layout := find_layout(replace(found, channels=channels))) is None:
        raise Fault('does not name its joints; give --layout')
    return layout


def layout_in(file: ClipFile, reading: Reading) -> LayoutSpec | None:
    """The layout that a file tells by its format or by its joints' names, if it has a body."""
    with naming(file):
        return _told_layout(_detections(file, reading), reading)


def _tracks(
    found: Detections, reading: Reading, notes: list[str], **options: Any
) -> dict[str, Track]:
    layout = reading.layout
    if layout is None or not len(found.frames):
        return {}
    arrange(found, layout)
    tracks = to_tracks(*checked_rows(found, reading, layout), layout, found.notes, **options)
    if found.used != {'axes'} and found.layout != 'ntu25':  # a slot or a sensor's ID is one person
        for track in tracks.values():
            check_one_person(track.joints)
    given = [key for key in ('columns', 'axes', 'image_size') if getattr(reading, key)]
    unused = [f'--{key.replace("_", "-")}' for key in given if key not in found.used]
    unused += [f'--drop {word}' for word in reading.drop if word not in found.used]
    notes += found.notes + [f'{option} does not apply' for option in unused]
    return tracks


def to_bodies(
    found: Detections, reading: Reading, bodies: int | None, notes: list[str]
) -> np.ndarray:
    """(M, T, V, C), which is empty if there is no body."""
    tracks = _tracks(found, reading, notes).values()
    if not tracks or reading.layout is None:
        return np.zeros((0, 0, 0, 0), np.float32)
    if found.layout != 'ntu25':
        return to_clip(tracks, reading.layout, bodies, notes)
    actors = select_actors(close_gaps(tracks), bodies or 2)
    notes += ["chose the actors among the tracked bodies by SGN's rules"] * (
        len(tracks) > len(actors)
    )
    return actors


def read_bodies(
    file: ClipFile, reading: Reading, bodies: int | None, notes: list[str]
) -> np.ndarray:
    """As :func:`read_clip`, but a clip with no body is an empty array."""
    with naming(file):
        found = _detections(file, reading)
        if reading.layout is None and (layout := _told_layout(found, reading)):
            reading = replace(reading, layout=get_layout(layout), own_channels=True)
        return to_bodies(found, reading, bodies, notes)


def clips_in(folder: StrPath) -> tuple[list[ClipFile], list[ClipFile]]:
    """The clips in and below a folder, in natural order, and its other files."""
    return find_clips(find_files(folder), CLIP_SUFFIXES)


def list_clips(folder: StrPath) -> list[Path]:
    """The clips in and below a folder, in natural order, without hidden ones."""
    if not Path(folder).is_dir():
        raise InputError(f'{folder}: there is no such folder')
    return [clip.path for clip in clips_in(folder)[0]]


def clip_at(path: StrPath) -> ClipFile:
    """A file, a folder of frames, or ``FOLDER/VIDEO`` for the frames ``FOLDER/VIDEO_7.txt``."""
    path = Path(path)
    if path.is_dir():
        clips = clips_in(path)[0]
        if len(clips) != 1:
            raise InputError(
                f'{path}: holds {len(clips)} clips, not one: {some([c.name for c in clips])}'
            )
        return clips[0]
    if not path.exists() and path.parent.is_dir():
        files = (ClipFile.at(x) for x in path.parent.iterdir() if x.name.startswith(path.name))
        for clip in find_clips(files, CLIP_SUFFIXES)[0]:
            if clip.name == path.name:
                return clip._replace(whole_folder=False)
    return ClipFile.at(path)


def log_notes(lines: Iterable[str]) -> None:
    for line in lines:
        logging.getLogger('mmaff_ext').warning('note: %s', printable(line))


def _finish[T](result: T, source: object, found: list[str], notes: list[str] | None) -> T:
    if notes is None:
        log_notes(f'{source}: {note}' for note in found)
    else:
        notes += found
    return result


def _with_a_body(keypoint: np.ndarray, source: object) -> np.ndarray:
    if not keypoint.size:
        raise InputError(f'{source}: has no body')
    return keypoint


def read_clip(
    path: StrPath | ClipFile,
    layout: LayoutSpec | Layout | None = None,
    bodies: int | None = None,
    *,
    notes: list[str] | None = None,
    **options: Any,
) -> np.ndarray:
    """A clip as ``mmaff prepare`` stores it: (M, T, V, C), float32.

    Frames with no body are left out, and missing joints are NaN.

    Args:
        path: A file of any of ``CLIP_SUFFIXES``, or a folder with a file for each frame.
        layout: By default, the one that the file tells.
        bodies: The most to keep. A ``.skeleton`` file gives at most two, by SGN's rules.
        notes: A list that gets a sentence on each thing that was ignored; else those are logged.
        options: ``columns``, ``axes``, ``image_size`` and ``drop``, as for the commands.
    """
    file = path if isinstance(path, ClipFile) else clip_at(path)
    found: list[str] = []
    keypoint = read_bodies(file, Reading.of(layout, **options), bodies, found)
    return _finish(_with_a_body(keypoint, file), file, found, notes)


def read_recording(
    path: StrPath, layout: LayoutSpec | Layout, *, notes: list[str] | None = None, **options: Any
) -> dict[str, Track]:
    """Every person in a clip file, with the numbers of the frames that have them."""
    file, reading = clip_at(path), Reading.of(layout, **options)
    found: list[str] = []
    with naming(file):
        tracks = _tracks(_detections(file, reading), reading, found, longest_ghost=_LONGEST_GHOST)
    return _finish(tracks, file, found, notes)


def as_clip(
    array: object, layout: LayoutSpec | Layout, bodies: int | None = None, **options: Any
) -> np.ndarray:
    """What :func:`read_clip` gives for this array saved as ``.npy``. The array is not changed."""
    reading = Reading.of(layout, **options)
    notes: list[str] = []
    with naming('the clip'):
        try:
            joints = np.asarray(array, float)
        except (TypeError, ValueError) as error:
            raise Fault(f'is not an array of numbers ({error})') from error
        keypoint = to_bodies(from_array(joints, reading), reading, bodies, notes)
    lost = [note for note in notes if note.startswith('dropped')]
    return _finish(_with_a_body(keypoint, 'the clip'), 'the clip', lost, None)
