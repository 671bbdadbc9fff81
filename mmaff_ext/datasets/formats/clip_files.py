"""Finding clip files, in folders and zip archives, and reading one of any format."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self
from zipfile import ZipFile

import numpy as np

from ...errors import InputError
from ...files import StrPath
from ...skeleton import Layout, LayoutSpec, get_layout
from .actors import close_gaps, select_actors
from .archives import open_archive, unpacking
from .array_file import array_tracks, read_npy, read_npz
from .checks import MAX_FILE_BYTES, Fault, check_limit, naming
from .csv_file import read_csv
from .json_file import read_json
from .mat_file import read_mat
from .skeleton_file import read_skeleton
from .tracks import Track, to_clip, where_present

_READERS: dict[str, Callable[[bytes, Layout], dict[str, Track]]] = {
    '.skeleton': read_skeleton,
    '.npy': read_npy,
    '.npz': read_npz,
    '.csv': read_csv,
    '.tsv': read_csv,
    '.json': read_json,
    '.mat': read_mat,
}
#: It follows ``register_format``.
CLIP_SUFFIXES = _READERS.keys()


def _read_own(function: Callable[[bytes], object], data: bytes, layout: Layout) -> dict[str, Track]:
    try:
        array = np.asarray(function(data), float)
    except (ValueError, LookupError, TypeError) as error:
        raise Fault(f'cannot be read by {function.__name__}: {error}') from error
    return array_tracks(array, layout)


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


def _open(path: Path) -> ZipFile:
    with naming(path):
        return open_archive(path, path.stat().st_size)


@lru_cache(maxsize=4)
def _kept_open(path: Path, version: tuple[int, int]) -> ZipFile:
    """An archive's directory is read once for each process and change of the file."""
    return _open(path)


class ClipFile(NamedTuple):
    """A file called ``name`` below a folder, or in a zip archive."""

    source: Path
    name: str
    packed: bool = False

    def __str__(self) -> str:
        return str(self.source / self.name)

    @classmethod
    def at(cls, path: StrPath) -> Self:
        return cls(Path(path).parent, Path(path).name)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1].lower()

    @property
    def stem(self) -> str:
        return os.path.splitext(self.name.rpartition('/')[2])[0]

    def read_bytes(self) -> bytes:
        try:
            if not self.packed:
                path = self.source / self.name
                check_limit(path.stat().st_size, MAX_FILE_BYTES, 'bytes')
                if not path.is_file():
                    raise Fault('is not a regular file')
                return path.read_bytes()
            archive = _kept_open(self.source, (os.getpid(), self.source.stat().st_mtime_ns))
            member = archive.getinfo(self.name)
            check_limit(member.file_size, MAX_FILE_BYTES, 'bytes')
            with unpacking(), archive.open(member) as file:
                return file.read(member.file_size + 1)
        except OSError as error:
            raise Fault(f'cannot be read ({error.strerror or error})') from error


def _is_hidden(name: str) -> bool:
    return name.startswith(('.', '~$')) or name == '__MACOSX'


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in ancestors:  # a link back up
        return
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not _is_hidden(entry.name)]
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path, f'{prefix}{entry.name}/', ancestors | {real})
        else:
            yield prefix + entry.name


def natural_order(text: str) -> tuple[list, str]:
    """A sort key that puts ``clip2`` before ``clip10``."""
    parts = re.split(r'([0-9]{1,18})', text.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], text


def find_files(source: StrPath, suffixes: Collection[str] = CLIP_SUFFIXES) -> list[ClipFile]:
    """The files with those suffixes, in any case, below a folder or in a zip archive."""
    source = Path(source)
    if source.is_dir():
        files = [ClipFile(source, name) for name in _walk(str(source), '', frozenset())]
    elif source.is_file() and source.suffix.lower() == '.zip':
        with _open(source) as archive:
            names = {n for n in archive.namelist() if not n.endswith('/')}
        visible = (n for n in names if not any(map(_is_hidden, PurePosixPath(n).parts)))
        files = [ClipFile(source, name, packed=True) for name in visible]
    elif source.exists():
        raise InputError(f'{source}: is neither a folder nor a .zip archive')
    else:
        raise InputError(f'{source}: there is no such folder or archive')
    return sorted((file for file in files if file.suffix in suffixes), key=lambda file: file.name)


def list_clips(folder: StrPath) -> list[Path]:
    """The clip files in and below a folder, in natural order, without hidden ones."""
    if not Path(folder).is_dir():
        raise InputError(f'{folder}: there is no such folder')
    return [Path(path) for path in sorted(map(str, find_files(folder)), key=natural_order)]


def _read_tracks(file: ClipFile, layout: Layout) -> dict[str, Track]:
    if file.suffix not in _READERS:
        raise Fault(f'is not a clip file; those end in {", ".join(CLIP_SUFFIXES)}')
    if not (data := file.read_bytes()):
        raise Fault('the file is cut: it is empty', 1)
    return _READERS[file.suffix](data, layout)


def read_recording(path: StrPath, layout: LayoutSpec | Layout) -> dict[str, Track]:
    """Every body ID in a file, with the numbers of the frames that have it."""
    layout = get_layout(layout)
    with naming(path):
        tracks = _read_tracks(ClipFile.at(path), layout)
    present = {body: where_present(track, layout) for body, track in tracks.items()}
    return {body: track for body, track in present.items() if len(track.frames)}


def read_bodies(file: ClipFile, layout: Layout, bodies: int | None = None) -> np.ndarray:
    """As :func:`read_clip`, but a clip with no body is an empty array."""
    with naming(file):
        tracks = _read_tracks(file, layout).values()
        if file.suffix != '.skeleton' or not tracks:
            return to_clip(tracks, layout, bodies)
        return select_actors(close_gaps(tracks), bodies or 2)


def _with_a_body(keypoint: np.ndarray, source: object) -> np.ndarray:
    if not keypoint.size:
        raise InputError(f'{source}: has no body')
    return keypoint


def read_clip(path: StrPath, layout: LayoutSpec | Layout, bodies: int | None = None) -> np.ndarray:
    """A file of any of ``CLIP_SUFFIXES`` as ``mmaff prepare`` stores it: (M, T, V, C), float32.

    Frames with no body are left out, and missing joints are NaN.

    Args:
        bodies: The most to keep. A ``.skeleton`` file gives at most two, by SGN's rules.
    """
    return _with_a_body(read_bodies(ClipFile.at(path), get_layout(layout), bodies), path)


def as_clip(array: object, layout: LayoutSpec | Layout, bodies: int | None = None) -> np.ndarray:
    """What :func:`read_clip` gives for this array saved as ``.npy``. The array is not changed."""
    layout = get_layout(layout)
    with naming('the clip'):
        try:
            joints = np.asarray(array, float)
        except (TypeError, ValueError) as error:
            raise Fault(f'is not an array of numbers ({error})') from error
        keypoint = to_clip(array_tracks(joints, layout).values(), layout, bodies)
    return _with_a_body(keypoint, 'the clip')
