"""Training and testing one stream of a benchmark, in one process or several."""

import gc
import io
import json
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from mmaction.registry import RUNNERS
from mmengine.config import Config

from ...checkpoints import last_checkpoint
from ...datasets.settings import dataset_configs, innermost_dataset
from ...engine.data_checks import check_unchanged
from ...engine.launch import torchrun
from ...engine.runner import apply_ann_file, saved_config
from ...errors import InputError
from ...files import file_digest, write_text
from ...progress import say
from ..model_files import TESTED, read_tested
from .distillation import learnt_from


def train_and_test(
    config: str, digests: Mapping[str, str], launcher: str = 'none', crowded: bool = False
) -> None:
    """This process's part of the job. The log goes to the work folder only.

    Args:
        digests: What each file that it reads held when the run began.
        crowded: Whether every core is busy, so that loader workers would only cost time.
    """
    cfg = Config.fromfile(config)
    cfg.launcher = launcher
    for part in ('train', 'val', 'test'):
        if crowded and (loader := cfg.get(f'{part}_dataloader')):
            loader.update(num_workers=0, prefetch_factor=None)
    # The saved config is without it, so that test.py on that config leaves the run's scores alone.
    dump = dict(type='DumpResults', out_file_path=f'{cfg.work_dir}.pkl')
    cfg.test_evaluator = [*cfg.test_evaluator, dump]
    with redirect_stdout(io.StringIO()):  # MMEngine's logger keeps this stream, so it stays open
        runner = RUNNERS.build(cfg)
        # The test's data is loaded now too, so that it is the same, and its faults show at once.
        loops = filter(None, (runner.train_loop, runner.val_loop, runner.test_loop))
        files = [dataset['ann_file'] for dataset in dataset_configs(cfg)] + [cfg.load_from]
        check_unchanged([loop.dataloader for loop in loops], {f: digests[f] for f in files if f})
        runner.train()
        runner.test()


class StreamJob:
    """Makes ``cfg`` train in ``work_dir/name``, with its test scores in ``work_dir/name.pkl``.

    Args:
        teachers: For a distilled network, the weight of each stream that it learns from.
    """

    def __init__(
        self, cfg: Config, work_dir: Path, name: str, teachers: Mapping[str, float] | None = None
    ) -> None:
        self.cfg, self.name, self.teachers = cfg, name, teachers
        self.folder, self.dump = work_dir / name, work_dir / f'{name}.pkl'
        self.config = saved_config(self.folder / f'{name}.py')
        hook = cfg.default_hooks.get('checkpoint', {})
        if hook is None or not hook.get('save_last', True):
            raise InputError('default_hooks.checkpoint must save the last epoch, the tested one')
        if hook.get('out_dir'):
            raise InputError('default_hooks.checkpoint.out_dir would be shared; use --work-dir')
        apply_ann_file(cfg)
        cfg.work_dir = str(self.folder)
        progress = dict(type='ProgressBarHook', name=name)
        cfg.custom_hooks = [*cfg.get('custom_hooks', []), progress]

    def _record(self, digests: Mapping[str, str], checkpoint: Path | None) -> dict[str, Any]:
        """What ties the scores to the checkpoint, and both to the data."""
        return {
            'data': [digests[dataset['ann_file']] for dataset in dataset_configs(self.cfg)],
            'checkpoint': checkpoint and checkpoint.name,
            'digests': checkpoint and [file_digest(checkpoint), file_digest(self.dump)],
        }

    def is_finished(self, digests: Mapping[str, str]) -> bool:
        """Whether the scores there are those that its last checkpoint gave on this data."""
        last = last_checkpoint(self.folder)
        if not (last and self.dump.is_file()):
            return False
        return read_tested(self.folder) == self._record(digests, last) and not self._old_teachers()

    def _old_teachers(self) -> dict[str, float] | None:
        """What its last checkpoint learnt from, if that is not what it is to learn from."""
        last = self.teachers and last_checkpoint(self.folder)
        earlier = learnt_from(last) if last else None
        return None if earlier == self.teachers else earlier

    def check(self) -> None:
        """Raise if ``run`` would replace a user's file, or go on under other teachers."""
        self.config.check()
        if earlier := self._old_teachers():
            raise InputError(
                f'{self.folder}: learnt from the fusion weights {earlier}; remove it to distil '
                f'with {self.teachers}, or leave out --distil to fuse only'
            )

    def run(
        self,
        nproc: int,
        digests: Mapping[str, str],
        imports: Sequence[str] = (),
        crowded: bool = False,
    ) -> None:
        """Go on from the last checkpoint, which must be of this data, and test it."""
        cfg = self.cfg
        # inference_recognizer reads this copy, which an override of the loader's misses.
        cfg.test_pipeline = innermost_dataset(cfg.test_dataloader)['pipeline']
        cfg.resume = last_checkpoint(self.folder) is not None
        cfg.load_from = None if cfg.resume else cfg.load_from
        if self.dump.exists() and not cfg.resume:
            say(f'{self.name}: {self.folder} holds no checkpoint any more, so it is trained again')
        self.config.write_text(cfg.pretty_text)
        write_text(self.folder / TESTED, json.dumps(self._record(digests, None)))
        if nproc == 1:
            train_and_test(str(self.config.path), digests, crowded=crowded)
            gc.collect()  # a Runner refers to itself, and holds the data
        else:
            rank = ['-m', 'mmaff_ext.cli.rank', str(self.config.path.resolve())]
            torchrun([f'--nproc-per-node={nproc}', *rank, json.dumps(digests), *imports])
        record = self._record(digests, last_checkpoint(self.folder))
        write_text(self.folder / TESTED, json.dumps(record))
