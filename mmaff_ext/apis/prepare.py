"""From NTU's ``.skeleton`` files to an MMAction2 annotation file."""

import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..datasets import ntu
from ..datasets.clip_files import ClipFile, read_bodies
from ..datasets.dataset import check_annotation_name
from ..errors import InputError, check_choice
from ..files import StrPath, replacing
from ..progress import track
from ..skeleton import get_layout


@dataclass(frozen=True)
class Prepared:
    """How many clips were written, to which splits, and how many were left out, and why."""

    clips: int
    splits: dict[str, int]
    left_out: dict[str, int]


def _find_clips(source: Path) -> dict[ntu.ClipName, Path]:
    if not source.is_dir():
        raise InputError(f'{source}: there is no such folder; give the one with .skeleton files')
    clips: dict[ntu.ClipName, Path] = {}
    for folder, subfolders, files in os.walk(source, onerror=_raise, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith('.'))
        for path in (Path(folder, file) for file in files if not file.startswith('.')):
            if path.suffix.lower() != '.skeleton':
                continue
            name = ntu.ClipName.parse(path.stem)
            if name is None or not 1 <= name.action <= max(ntu.NUM_CLASSES.values()):
                raise InputError(
                    f'{path}: the name is not like S001C002P003R001A060.skeleton, '
                    'with an action from 1 to 120'
                )
            if name in clips:
                raise InputError(f'{clips[name]} and {path} are the same clip; remove one')
            clips[name] = path
    if not clips:
        raise InputError(f'{source}: holds no .skeleton files')
    return dict(sorted(clips.items()))


def _raise(error: OSError) -> None:
    raise error


def _listed_as_missing(source: Path) -> set[ntu.ClipName]:
    """The clips in NTU's own lists of missing skeletons, if those are in or beside ``source``."""
    lists = [d / name for d in (source, source.resolve().parent) for name in ntu.MISSING_LISTS]
    words = (
        word
        for path in lists
        if path.is_file()
        for word in path.read_text(encoding='utf-8-sig', errors='replace').split()
    )
    return {name for name in map(ntu.ClipName.parse, words) if name is not None}


def _read_clip(path: Path) -> np.ndarray | InputError:
    """The clip's actors (none, if it has no body), or what is wrong with the file."""
    try:
        return read_bodies(ClipFile.at(path), get_layout('ntu25'))
    except InputError as error:
        return error


def prepare_ntu(dataset: str, source: StrPath, out: StrPath) -> Prepared:
    """Convert the files in and below the folder ``source``, for ``'ntu60'`` or ``'ntu120'``."""
    check_choice('dataset', dataset, ntu.NUM_CLASSES)
    check_annotation_name(out)
    found = _find_clips(Path(source))
    members = [name for name in found if name.action <= ntu.NUM_CLASSES[dataset]]
    missing = _listed_as_missing(Path(source))
    names = [name for name in members if name not in missing]

    with replacing(out) as partial, partial.open('wb') as file:
        with ProcessPoolExecutor(torch.get_num_threads()) as pool:
            results = pool.map(_read_clip, [found[name] for name in names], chunksize=16)
            clips = dict(zip(names, track(results, 'reading clips', len(names)), strict=True))
        if faults := [str(clip) for clip in clips.values() if isinstance(clip, InputError)]:
            raise InputError('\n'.join([f'{len(faults)} file(s) cannot be read:', *faults]))
        kept = {name: c for name, c in clips.items() if isinstance(c, np.ndarray) and c.size}
        if not kept:
            raise InputError(f'{source}: none of its {len(found)} files is a usable {dataset} clip')
        splits = ntu.make_splits(dataset, kept)
        annotations = [
            dict(frame_dir=str(name), label=name.action - 1, keypoint=c, total_frames=c.shape[1])
            for name, c in kept.items()
        ]
        pickle.dump({'split': splits, 'annotations': annotations}, file, protocol=4)

    left_out = {
        f'not in {dataset}': len(found) - len(members),
        "in NTU's lists of missing skeletons": len(members) - len(names),
        'with no body': len(names) - len(kept),
    }
    return Prepared(len(kept), {key: len(split) for key, split in splits.items()}, left_out)
