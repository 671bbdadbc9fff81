"""The Runner that the shipped configs name as their ``runner_type``."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from statistics import median_high
from typing import Any

from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.runner import BaseLoop

from ..card import Card, innermost_dataset
from ..compat.checkpoints import load_safely
from ..compat.runner import MendedRunner
from ..errors import InputError
from ..ops import keep_freed_memory
from .checkpoint import CARD_KEY, Checkpoint, read_checkpoint
from .data_checks import check_loader
from .fine_tuning import fine_tune_from

_TENSORBOARD = {'type': 'TensorboardVisBackend'}


def dataset_configs(cfg: Config) -> Iterator[dict]:
    """The config of each loader's innermost data set."""
    for key in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        if loader := cfg.get(key):
            yield innermost_dataset(loader)


def apply_ann_file(cfg: Config) -> None:
    """Point every loader that reads ``default_ann_file`` at ``ann_file``.

    MMEngine copies a value into the loaders when it reads the base config, so overriding it later
    would change nothing. A loader that was given a file of its own keeps it.
    """
    if 'default_ann_file' not in cfg:
        return
    for dataset in dataset_configs(cfg):
        if dataset.get('ann_file') == cfg.default_ann_file:
            dataset['ann_file'] = cfg.ann_file
    cfg.default_ann_file = cfg.ann_file


@RUNNERS.register_module()
class MMAFFRunner(MendedRunner):
    """MMEngine's Runner and loops, with one ``ann_file`` setting and checks on the data."""

    #: Which weights of ``load_from`` were kept and dropped, once fine-tuning has loaded them.
    fine_tuning_report: str | None = None

    @property
    def card(self) -> Card:
        return Card.from_config(self.cfg)

    @cached_property
    def _trained_card(self) -> Card:
        dataset = self.train_dataloader.dataset
        while hasattr(dataset, 'dataset'):
            dataset = dataset.dataset
        shapes = [clip['keypoint'].shape for clip in getattr(dataset, 'data_list', ())]
        if not shapes:
            return self.card
        bodies, frames, *_ = zip(*shapes, strict=True)
        return replace(self.card, clip_frames=median_high(frames), clip_bodies=max(bodies))

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        if fn_name == 'before_save_checkpoint':
            kwargs['checkpoint']['meta'][CARD_KEY] = self._trained_card.to_json()
        super().call_hook(fn_name, **kwargs)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict:
        self._has_loaded = True
        if isinstance(self._train_loop, BaseLoop) and not self._resume:
            checkpoint = read_checkpoint(filename)
            self.fine_tuning_report = fine_tune_from(checkpoint, self.bare_model, self.card)
            self.logger.info(self.fine_tuning_report)
            return checkpoint.contents
        contents = load_safely(filename)
        Checkpoint.of(filename, contents).load_into(self.bare_model, self.card)
        self.call_hook('after_load_checkpoint', checkpoint=contents)
        contents.get('meta', {}).pop('config', None)
        return contents

    @classmethod
    def from_cfg(cls, cfg: Config) -> 'MMAFFRunner':
        cfg = deepcopy(cfg)
        apply_ann_file(cfg)
        if cfg.get('sync_bn'):
            raise InputError("sync_bn is not supported: each process keeps its batch's statistics")
        if cfg.get('tensorboard'):
            if not find_spec('tensorboard'):
                raise InputError('tensorboard=True needs `pip install tensorboard`')
            backends = [b for b in cfg.visualizer.vis_backends if b != _TENSORBOARD]
            cfg.visualizer.vis_backends = [*backends, _TENSORBOARD]
        if get_device() == 'cpu':
            if (cfg.get('optim_wrapper') or {}).get('type') == 'AmpOptimWrapper':
                raise InputError('--amp needs a GPU; a CPU that has bf16 uses it without the flag')
            keep_freed_memory()
        return super().from_cfg(cfg)

    def build_model(self, model: Any) -> Any:
        try:
            return super().build_model(model)
        except TypeError as error:
            if 'unexpected keyword argument' not in str(error):
                raise
            raise InputError(f'model has an unknown option: {error}') from error

    def _checked(self, loop: BaseLoop, key: str) -> BaseLoop:
        check_loader(loop.dataloader, key, self.bare_model, self.world_size)
        return loop

    def build_train_loop(self, loop: Any) -> BaseLoop:
        return self._checked(super().build_train_loop(loop), 'train_dataloader')

    def build_val_loop(self, loop: Any) -> BaseLoop:
        return self._checked(super().build_val_loop(loop), 'val_dataloader')

    def build_test_loop(self, loop: Any) -> BaseLoop:
        return self._checked(super().build_test_loop(loop), 'test_dataloader')
