"""MMAction2's annotation pickle: a dict of ``split`` and ``annotations``, or a list of those.

Those written here also have the ``layout``, and a user's own set its ``class_names``.
"""

import os
import pickle
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any
from weakref import WeakValueDictionary

import numpy as np

from ..errors import InputError
from ..files import StrPath
from ..skeleton import Layout


def check_annotation_name(path: StrPath) -> None:
    if Path(path).suffix != '.pkl':
        raise InputError(f"{path}: an annotation file's name must end in .pkl")


def require_annotation_file(path: str) -> None:
    if not Path(path).is_file():
        raise InputError(
            f'{path}: there is no such annotation file; make it with `mmaff prepare`, '
            'or set ann_file to another'
        )
    check_annotation_name(path)


class Annotations(dict):
    """A file's contents, shared by all who read it while one of them keeps it."""

    #: The :func:`file_version` that they were read from.
    version: tuple[int, ...]


def file_version(file: StrPath) -> tuple[int, ...]:
    """It changes whenever the file is written or replaced."""
    stat = os.stat(file)
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


_loaded: WeakValueDictionary[tuple[int, ...], Annotations] = WeakValueDictionary()


def read_annotations(path: str) -> Annotations:
    require_annotation_file(path)
    version = file_version(path)  # before the reading, so that a change during it shows later
    if (contents := _loaded.get(version)) is None:
        with open(path, 'rb') as file:
            try:
                data = pickle.load(file)
            except Exception as error:  # a damaged pickle can fail in any way
                raise InputError(f'{path}: is cut or not a pickle ({error!r})') from error
        data = {'annotations': data} if isinstance(data, list) else data
        contents = _loaded[version] = Annotations(data if isinstance(data, Mapping) else {})
        contents.version = version
    return contents


def annotation(name: str, label: int, keypoint: np.ndarray, layout: Layout) -> dict[str, Any]:
    """A clip's entry, with any confidences apart, as MMAction2 has them."""
    entry = dict(frame_dir=name, label=label, keypoint=keypoint, total_frames=keypoint.shape[1])
    if layout.has_confidence:
        entry.update(keypoint=keypoint[..., :-1].copy(), keypoint_score=keypoint[..., -1].copy())
    return entry


def joints_of(entry: Mapping[str, Any], layout: Layout) -> np.ndarray:
    """An entry's (M, T, V, C) joints, with any confidences as the layout's last channel."""
    if not layout.has_confidence or 'keypoint_score' not in entry:
        return entry['keypoint']
    return np.concatenate([entry['keypoint'], np.asarray(entry['keypoint_score'])[..., None]], -1)


class _StreamedList:
    """Pickles as a plain list, taking its items as it goes."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = items

    def __reduce__(self) -> tuple:
        return list, (), None, iter(self.items)


def write_annotations(file: IO[bytes], clips: Iterable[dict], **entries: Any) -> None:
    """Write a clip at a time. The other entries follow, so the iteration may still fill them."""
    pickler = pickle.Pickler(file, protocol=4)
    pickler.fast = True  # its memo would keep every clip
    pickler.dump({'annotations': _StreamedList(clips), **entries})
