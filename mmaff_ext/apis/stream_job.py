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

from ..card import dataset_configs, innermost_dataset
from ..engine import last_checkpoint
from ..engine.data_checks import check_unchanged
from ..engine.launch import torchrun
from ..engine.runner import apply_ann_file, saved_config
from ..errors import InputError
from ..files import file_digest, write_text
from ..progress import say
from .model_files import TESTED, read_tested


def train_and_test(config: str, digests: Mapping[str, str], launcher: str = 'none') -> None:
    """This process's part of the job. The log goes to the work folder only.

    Args:
        digests: What each file that it reads held when the run began.
    """
    cfg = Config.fromfile(config)
    cfg.launcher = launcher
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
        teacher_weights: For a distilled network, the fusion that it learns from.
    """

    def __init__(
        self, cfg: Config, work_dir: Path, name: str, teacher_weights: Sequence[float] = ()
    ) -> None:
        self.cfg, self.name, self.teacher_weights = cfg, name, list(teacher_weights)
        self.folder, self.dump = work_dir / name, work_dir / f'{name}.pkl'
        self.config = saved_config(self.folder / f'{name}.py')
        hook = cfg.default_hooks.get('checkpoint', {})
        if hook is None or not hook.get('save_last', True):
            raise InputError('default_hooks.checkpoint must save the last epoch, the tested one')
        apply_ann_file(cfg)
        cfg.work_dir = str(self.folder)
        progress = dict(type='ProgressBarHook', name=name)
        cfg.custom_hooks = [*cfg.get('custom_hooks', []), progress]
        dump = dict(type='DumpResults', out_file_path=str(self.dump))
        cfg.test_evaluator = [*cfg.test_evaluator, dump]

    def _record(self, digests: Mapping[str, str], checkpoint: Path | None) -> dict[str, Any]:
        """What ties the scores to the checkpoint, and both to the data."""
        return {
            'data': [digests[dataset['ann_file']] for dataset in dataset_configs(self.cfg)],
            'teacher_weights': self.teacher_weights,
            'checkpoint': checkpoint and checkpoint.name,
            'digests': checkpoint and [file_digest(checkpoint), file_digest(self.dump)],
        }

    def is_finished(self, digests: Mapping[str, str]) -> bool:
        """Whether the scores there are those that its last checkpoint gave on this data."""
        last = last_checkpoint(self.folder)
        if not (last and self.dump.is_file()):
            return False
        return read_tested(self.folder) == self._record(digests, last)

    def check(self) -> None:
        """Raise if ``run`` would replace a user's file, or go on under other teachers."""
        self.config.check()
        earlier = read_tested(self.folder).get('teacher_weights', self.teacher_weights)
        if earlier != self.teacher_weights and last_checkpoint(self.folder):
            raise InputError(
                f'{self.folder}: learnt from the fusion weights {earlier}; remove it to distil '
                f'with {self.teacher_weights}, or leave out --distil to fuse only'
            )

    def run(self, nproc: int, digests: Mapping[str, str]) -> None:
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
            train_and_test(str(self.config.path), digests)
            gc.collect()  # a Runner refers to itself, and holds the data
        else:
            rank = ['-m', 'mmaff_ext.cli.rank', str(self.config.path.resolve())]
            torchrun([f'--nproc-per-node={nproc}', *rank, json.dumps(digests)])
        record = self._record(digests, last_checkpoint(self.folder))
        write_text(self.folder / TESTED, json.dumps(record))
