"""Keeping the folder of ``mmaff run`` to one experiment, and to one job at a time."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config

from ...checkpoints.own_code import source_digests
from ...datasets.annotation_file import require_annotation_file
from ...datasets.settings import dataset_configs
from ...errors import InputError
from ...files import file_digest, locking, read_record, write_text
from .experiments import FUSED_STREAMS

_RESULTS = ('results.json', 'report.html')
#: Config keys, at any depth, on which no stream's weights or scores depend, so they may change when
#: a run goes on: where things are, how they are shown, how streams are fused, and unread copies.
_NEUTRAL = re.compile(
    r"""\.(
        work_dir | default_ann_file | resume | launcher | env_cfg | device | _scope_
        | num_workers | persistent_workers | pin_memory | prefetch_factor
        | cuda_graphs | side_by_side
        | tensorboard | visualizer | vis_backends | log_level | log_processor | logger
        | max_keep_ckpts | checkpoint\.interval | val_interval
        | (val|test)_dataloader\.batch_size
        | test_evaluator | data_notes | custom_imports | fusion_weight | (train|val|test)_pipeline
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
        parts = [cfg.model, [dataset.get('pipeline') for dataset in dataset_configs(cfg)]]
        settings |= {f'{stream}.the code of {k}': x for k, x in source_digests(parts).items()}
    return settings


def _names(keys: list[str]) -> str:
    """The plainest few of the settings, without their streams."""
    names = sorted({key.partition('.')[2] or key for key in keys}, key=lambda k: (k.count('.'), k))
    return ', '.join(names[:4]) + (f' and {len(names) - 4} more' if names[4:] else '')


def _stream_of(key: str) -> str:
    return key.partition('.')[0]


def _merged(
    work_dir: Path, streams: Collection[str], settings: dict[str, Any], has_work: bool
) -> dict[str, Any]:
    """The settings to record. Those of a stream that is left out for now stay as they were."""
    record = work_dir / 'settings.json'
    earlier = read_record(record, 'nproc')
    known = {_stream_of(key) for key in earlier if key.endswith('.model.type')}
    present = set(map(_stream_of, settings))

    def find(names: Iterable[str], inside: str, *files: str) -> Path | None:
        patterns = [*files, *(p for name in names for p in (f'{name}.pkl', f'{name}/{inside}'))]
        return next((path for pattern in patterns for path in work_dir.glob(pattern)), None)

    new = (present - known - {'nproc'}, '*')
    if path := find(*new) if known else find(streams, '*', record.name, *_RESULTS):
        raise InputError(
            f'{path}: could be lost, and no readable {record.name} says that `mmaff run` made '
            'it; choose another --work-dir'
        )
    if not find({*streams, *known}, '*.pth', 'results.json'):
        return settings
    # A user's stream that is being tried out may change once its files are removed.
    free = {name for name in present - set(FUSED_STREAMS) if not find([name], '*.pth')}
    compared = (known & present) - free | {'nproc'}
    keys = (k for k in settings | earlier if _stream_of(k) in compared and not _NEUTRAL.search(k))
    keys = (key for key in keys if key in earlier or '.the code of ' not in key)
    changed = [key for key in keys if earlier.get(key) != settings.get(key)]
    if changed := [key for key in changed if has_work or key != 'nproc']:
        raise InputError(
            f'{work_dir}: holds a run that differs in {_names(changed)}; '
            'choose another --work-dir, or remove this one'
        )
    kept = {key: x for key, x in earlier.items() if _stream_of(key) not in present}
    return kept | settings | {'nproc': earlier['nproc']}


@contextmanager
def lock_work_dir(
    work_dir: Path,
    streams: Collection[str],
    settings: dict[str, Any],
    has_work: Callable[[], bool] = lambda: True,
) -> Iterator[None]:
    """Lock the folder and record the settings, unless it holds another run, or a user's files.

    Args:
        has_work: Whether anything is left to train. If not, the number of processes is free.
    """
    plain = json.loads(json.dumps(settings, default=str))
    with locking(work_dir):
        merged = _merged(work_dir, streams, plain, has_work())
        write_text(work_dir / 'settings.json', json.dumps(merged, indent=2) + '\n')
        yield
