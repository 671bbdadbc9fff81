"""Keeping the folder of ``mmaff run`` to one experiment, and to one job at a time."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config

from ..card import dataset_configs
from ..datasets.annotation_file import require_annotation_file
from ..errors import InputError
from ..files import file_digest, locking, read_record, write_text

#: Config keys, at any depth, on which no stream's weights or scores depend, so they may change when
#: a run goes on: where things are, how they are shown, how streams are fused, and unread copies.
_NEUTRAL = re.compile(
    r"""\.(
        work_dir | default_ann_file | out_file_path | resume | launcher | env_cfg | device | _scope_
        | num_workers | persistent_workers | pin_memory | prefetch_factor
        | tensorboard | visualizer | vis_backends | log_level | log_processor | logger
        | max_keep_ckpts | val_interval | (val|test)_dataloader\.batch_size
        | fusion_weight | (train|val|test)_pipeline
    )(\.|$)""",
    re.VERBOSE,
)


def input_digests(configs: Iterable[Config]) -> dict[str, str]:
    """The digest of each file of data or initial weights that the configs name."""
    files = set()
    for cfg in configs:
        for dataset in dataset_configs(cfg):
            require_annotation_file(dataset['ann_file'])
            files.add(dataset['ann_file'])
        files.add(cfg.get('load_from'))
    return {file: file_digest(file) for file in files if file}


def _flatten(node: Any, key: str, digests: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    if isinstance(node, list | tuple) and any(isinstance(item, Mapping) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, Mapping):
        for name, value in node.items():
            yield from _flatten(value, f'{key}.{name}', digests)
    elif not _NEUTRAL.search(key):
        yield key, digests.get(node, node) if isinstance(node, str) else node


def run_settings(
    configs: Mapping[str, Config], nproc: int, digests: Mapping[str, str]
) -> dict[str, Any]:
    """All that the results of each stream's config depend on, with files known by their bytes."""
    settings: dict[str, Any] = {'nproc': nproc}
    for stream, cfg in configs.items():
        settings.update(_flatten(cfg.to_dict(), stream, digests))
    return settings


def _names(keys: list[str]) -> str:
    """The plainest few of the settings, without their streams."""
    names = sorted({key.partition('.')[2] or key for key in keys}, key=lambda k: (k.count('.'), k))
    return ', '.join(names[:4]) + (f' and {len(names) - 4} more' if names[4:] else '')


def _check_owner(work_dir: Path, streams: Collection[str], settings: dict[str, Any]) -> None:
    record = work_dir / 'settings.json'
    earlier = read_record(record, 'nproc')
    dumps = [f'{stream}.pkl' for stream in streams]

    def find(*patterns: str) -> Path | None:
        return next((path for pattern in patterns for path in work_dir.glob(pattern)), None)

    if not any(key.endswith('.model.type') for key in earlier):
        contents = (f'{stream}/*' for stream in streams)
        if path := find(record.name, 'results.json', 'report.html', *dumps, *contents):
            raise InputError(
                f'{path}: could be lost, and no readable {record.name} says that `mmaff run` made '
                'it; choose another --work-dir'
            )
    elif find('results.json', *dumps, *(f'{stream}/*.pth' for stream in streams)):
        keys = (key for key in settings | earlier if not _NEUTRAL.search(key))
        if changed := [key for key in keys if earlier.get(key) != settings.get(key)]:
            raise InputError(
                f'{work_dir}: holds a run that differs in {_names(changed)}; '
                'choose another --work-dir, or remove this one'
            )


@contextmanager
def claiming(work_dir: Path, streams: Collection[str], settings: dict[str, Any]) -> Iterator[None]:
    """Lock the folder and record the settings, unless it holds another run, or a user's files."""
    text = json.dumps(settings, indent=2, default=str)
    with locking(work_dir):
        _check_owner(work_dir, streams, json.loads(text))
        write_text(work_dir / 'settings.json', text + '\n')
        yield
