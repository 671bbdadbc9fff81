"""The Runner that the shipped configs name as their ``runner_type``."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.runner import BaseLoop

from ..compat.runner import MendedRunner
from ..errors import InputError
from ..ops import keep_freed_memory
from .data_checks import check_loader


def dataset_configs(cfg: Config) -> Iterator[dict]:
    """The config of each loader's innermost data set."""
    for key in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        if node := cfg.get(key):
            while 'dataset' in node:
                node = node['dataset']
            yield node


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

    @classmethod
    def from_cfg(cls, cfg: Config) -> 'MMAFFRunner':
        cfg = deepcopy(cfg)
        apply_ann_file(cfg)
        if cfg.get('sync_bn'):
            raise InputError("sync_bn is not supported: each process keeps its batch's statistics")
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
