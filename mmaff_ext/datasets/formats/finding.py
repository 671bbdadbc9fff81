"""Finding clips in folders and zip archives. Numbered files of one frame each are one clip."""

import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self
from zipfile import ZipFile

from ...errors import InputError
from ...files import StrPath
from .archives import open_archive, unpacking
from .checks import MAX_FILE_BYTES, Fault, check_limit, naming
from .reading import some
from .yolo_file import is_yolo

_DIGITS = re.compile('([0-9]{1,15})')
#: How one frame starts: OpenPose's, a list of Ultralytics' or MMPose's people, MediaPipe's joints.
_JSON_FRAME = re.compile(
    rb'\W*\{[^\[]*"people"\s*:|\W{0,3}\s*\[\s*\{\s*"(name"[^\[]*"box|x|keypoints"(?s:.*)"bbox)"'
    rb'|\W*\{[^\[]*landmarks"\s*:\s*\[\s*\{'
)
_NUMBER = re.compile(rb'(?i)[-+]?[.\d]+(e[-+]?\d+)?|nan')


def _open(path: Path) -> ZipFile:
    with naming(path):
        return open_archive(path, path.stat().st_size)


@lru_cache(maxsize=4)
def _kept_open(path: Path, version: tuple[int, int]) -> ZipFile:
    """An archive's directory is read once for each process and change of the file."""
    return _open(path)


class ClipFile(NamedTuple):
    """A file called ``name`` below a folder, or in a zip archive.

    With ``frames``, it stands for those numbered files, and ``name`` is what they have in common.
    """

    source: Path
    name: str
    packed: bool = False
    frames: tuple[tuple[int, str], ...] = ()
    #: Whether the frames are all the clips in their folder.
    whole_folder: bool = False

    @property
    def path(self) -> Path:
        return (self.source / self.name).parent if self.whole_folder else self.source / self.name

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def at(cls, path: StrPath) -> Self:
        return cls(Path(path).parent, Path(path).name)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.frames[0][1] if self.frames else self.name)[1].lower()

    @property
    def stem(self) -> str:
        return os.path.splitext(self.name.rpartition('/')[2])[0]

    def read_frames(self) -> dict[int, bytes]:
        """Each frame's file, by its number."""
        found, size = {}, 0
        for number, name in self.frames:
            data = ClipFile(self.source, name, self.packed).read_bytes()
            check_limit(size := size + len(data), MAX_FILE_BYTES, 'bytes or more')
            found[number] = data
        if len(found) < len(self.frames):
            raise Fault('has two files for one frame')
        return found

    def head(self) -> bytes:
        """The start of the file, or nothing if it cannot be read."""
        try:
            if self.packed:
                return self.read_bytes()[:65536]
            if not self.path.is_file():
                return b''
            with self.path.open('rb') as file:
                return file.read(65536)
        except (Fault, OSError):
            return b''

    def read_bytes(self) -> bytes:
        try:
            if not self.packed:
                facts = os.stat(path := os.path.join(self.source, self.name))  # faster than Path
                check_limit(facts.st_size, MAX_FILE_BYTES, 'bytes')
                if not stat.S_ISREG(facts.st_mode):
                    raise Fault('is not a regular file')
                with open(path, 'rb', buffering=0) as plain:
                    return plain.read()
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


def find_files(source: StrPath, suffixes: Collection[str] | None = None) -> list[ClipFile]:
    """The files (with those suffixes, in any case) below a folder or in a zip archive."""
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
    files = [file for file in files if suffixes is None or file.suffix in suffixes]
    return sorted(files, key=lambda file: file.name)


def _series(files: list[ClipFile]) -> Iterator[tuple[str, list[tuple[int, ClipFile]]]]:
    """Of files whose names differ only in numbers, those that differ only in the frame's."""
    parts = [_DIGITS.split(file.name.rpartition('/')[2]) for file in files]
    counts = {at: len({part[at] for part in parts}) for at in range(1, len(parts[0]), 2)}
    varying = [at for at, count in counts.items() if count > 1] or list(counts)
    # The last that varies, unless that only tells a few cameras apart.
    at = varying[-1] if counts[varying[-1]] > 4 else max(reversed(varying), key=counts.__getitem__)
    groups = defaultdict(list)
    for file, part in zip(files, parts, strict=True):
        later = ''.join(part[at + 1 :]).rpartition('.')[0] if varying[-1] > at else ''
        name = ''.join(part[:at]).rstrip('._- ') + later or 'frames'
        groups[''.join(file.name.rpartition('/')[:2]) + name].append((int(part[at]), file))
    return ((name, sorted(group)) for name, group in groups.items())


def _is_frame(head: bytes, suffix: str) -> bool:
    if suffix == '.json':
        is_video = re.search(rb'"(frame\w*|image_id|time\w*)"[^$]*"\1"', head)
        return bool(_JSON_FRAME.match(head)) and not is_video
    return is_yolo(head.rpartition(b'\n')[0] if len(head) == 65536 else head)


def _are_frames(files: list[ClipFile]) -> bool:
    """A few files with contents vote, since any one may be cut."""
    spread = (files[i] for i in sorted(range(len(files)), key=lambda i: i * 0.618 % 1))
    heads = list(islice((head for file in spread if len((head := file.head()).strip()) > 3), 3))
    return 2 * sum(_is_frame(head, files[0].suffix) for head in heads) >= max(len(heads), 1)


def _is_prose(file: ClipFile) -> bool:
    words = re.findall(rb'[^\s,;|"]+', file.head()[-2000:])
    return 2 * sum(map(bool, map(_NUMBER.fullmatch, words))) <= max(len(words), 8)


def find_clips(
    files: Iterable[ClipFile], suffixes: Collection[str]
) -> tuple[list[ClipFile], list[ClipFile]]:
    """The clips among ``files``, and the files that are none."""
    clips: list[ClipFile] = []
    others: list[ClipFile] = []
    series = defaultdict(list)
    for file in files:
        folder, _, base = file.name.rpartition('/')
        if file.suffix in ('.json', '.txt') and len(pattern := _DIGITS.split(base)) > 1:
            series[folder, *pattern[::2]].append(file)
        else:
            (clips if file.suffix in suffixes else others).append(file)
    for members in series.values():
        if not _are_frames(members):
            clips += members
            continue
        for name, numbered in _series(members):
            frames = tuple((number, file.name) for number, file in numbered)
            clips.append(members[0]._replace(name=name, frames=frames))
    prose = {f for f in clips if f.suffix == '.txt' and not f.frames and _is_prose(f)}
    clips = [clip for clip in clips if clip not in prose]
    folders = Counter(os.path.dirname(clip.name) for clip in clips)
    clips = [
        clip._replace(whole_folder=bool(clip.frames) and folders[os.path.dirname(clip.name)] == 1)
        for clip in clips
    ]
    return sorted(clips, key=lambda clip: natural_order(clip.name)), sorted([*others, *prose])


def about_ignored(files: Iterable[ClipFile]) -> list[str]:
    """A sentence for each kind of file that is not a clip."""
    kinds = defaultdict(list)
    for file in files:
        kinds[file.suffix].append(file.name)
    return [
        f'ignored {len(names)} {suffix or "other"} file(s) that are no clips: {some(names, 3)}'
        for suffix, names in kinds.items()
    ]
