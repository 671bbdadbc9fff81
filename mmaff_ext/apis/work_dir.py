"""Keeping the folder of ``mmaff run`` to one experiment, and to one job at a time."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config

from ..datasets.annotation_file import require_annotation_file
from ..engine.runner import dataset_configs
from ..errors import InputError
from ..files import locking, write_text

#: Config keys, at any depth, that say where things are or how they are shown. No weight or score
#: depends on them, so they may change when a run goes on.
_NEUTRAL = {
    *('work_dir', 'default_ann_file', 'out_file_path', 'resume', 'launcher', 'env_cfg', '_scope_'),
    *('num_workers', 'persistent_workers', 'pin_memory', 'prefetch_factor'),
    *('tensorboard', 'visualizer', 'vis_backends', 'log_level', 'log_processor', 'logger'),
    *('max_keep_ckpts', 'val_interval'),
}


def _file_digest(path: str) -> str:
    digest = hashlib.sha256()
    with Path(path).expanduser().open('rb') as file:
        while block := file.read(1 << 24):
            digest.update(block)
    return digest.hexdigest()


def _flatten(node: Any, key: str, files: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    if isinstance(node, list | tuple) and any(isinstance(item, Mapping) for item in node):
        node = dict(enumerate(node))
    if not isinstance(node, Mapping):
        yield key, files.get(node, node) if isinstance(node, str) else node
        return
    for name, value in node.items():
        if name not in _NEUTRAL:
            yield from _flatten(value, f'{key}.{name}', files)


def run_settings(configs: Mapping[str, Config], nproc: int) -> dict[str, Any]:
    """All that the results of each stream's config depend on, with files known by their bytes."""
    settings: dict[str, Any] = {'nproc': nproc}
    files: dict[str, str] = {}
    for stream, cfg in configs.items():
        for dataset in dataset_configs(cfg):
            if dataset['ann_file'] not in files:
                require_annotation_file(dataset['ann_file'])
                files[dataset['ann_file']] = _file_digest(dataset['ann_file'])
        if cfg.get('load_from'):
            files[cfg.load_from] = _file_digest(cfg.load_from)
        settings.update(_flatten(cfg.to_dict(), stream, files))
    return settings


def _names(keys: list[str]) -> str:
    """The plainest few of the settings, without their streams."""
    names = sorted({key.partition('.')[2] or key for key in keys}, key=lambda k: (k.count('.'), k))
    return ', '.join(names[:4]) + (f' and {len(names) - 4} more' if names[4:] else '')


@contextmanager
def claiming(work_dir: Path, streams: Collection[str], settings: dict[str, Any]) -> Iterator[None]:
    """Lock the folder and record the settings, unless it holds results made with other ones."""
    record = work_dir / 'settings.json'
    text = json.dumps(settings, indent=2, default=str)
    with locking(work_dir):
        made = ('results.json', '*/*.pth', *(f'{stream}.pkl' for stream in streams))
        if any(any(work_dir.glob(pattern)) for pattern in made):
            advice = 'choose another --work-dir, or remove this one'
            try:
                earlier, now = dict(json.loads(record.read_bytes())), json.loads(text)
            except (FileNotFoundError, ValueError, TypeError) as error:
                raise InputError(
                    f'{work_dir}: holds results, but no readable {record.name}; {advice}'
                ) from error
            if changed := [key for key in now | earlier if earlier.get(key) != now.get(key)]:
                raise InputError(
                    f'{work_dir}: holds a run that differs in {_names(changed)}; {advice}'
                )
        write_text(record, text + '\n')
        yield
