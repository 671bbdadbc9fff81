"""Faults in MMEngine's Runner."""

import logging
import sys
from itertools import count
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.device import get_device
from mmengine.logging import MMLogger
from mmengine.model import is_model_wrapper
from mmengine.optim import OptimWrapper
from mmengine.runner import BaseLoop, Runner
from torch import nn
from torch.utils.data import DataLoader

from ..files import replacing
from .devices import process_group_options
from .noise import is_worth_logging

_RUNNERS_MADE = count()


def _raise_os_error(record: logging.LogRecord) -> None:
    if isinstance(error := sys.exc_info()[1], OSError):
        raise error
    logging.Handler().handleError(record)


def accumulated_batches(optim_wrapper: OptimWrapper) -> int:
    return getattr(optim_wrapper, '_accumulative_counts', 1)


class MendedRunner(Runner):
    """MMEngine's Runner, with one override for each fault."""

    def __init__(self, *, cfg: Config, experiment_name: str | None, **options: Any) -> None:
        """Two runners of one name that start in one second share a log file and a loss history."""
        name = experiment_name or Path(cfg.filename or 'run').stem
        if earlier := next(_RUNNERS_MADE):
            name = f'{name}_{earlier + 1}'
        super().__init__(cfg=cfg, experiment_name=name, **options)

    @property
    def bare_model(self) -> nn.Module:
        return self.model.module if is_model_wrapper(self.model) else self.model

    def setup_env(self, env_cfg: dict) -> None:
        """Configs ask for NCCL on every device."""
        if self.distributed:
            env_cfg['dist_cfg'] = process_group_options(env_cfg.get('dist_cfg', {}), self.launcher)
        super().setup_env(env_cfg)

    def scale_lr(self, optim_wrapper: OptimWrapper, auto_scale_lr: dict | None = None) -> None:
        """The batches whose gradients are accumulated into one update are left out of the total."""
        if auto_scale_lr and 'base_batch_size' in auto_scale_lr:
            base = auto_scale_lr['base_batch_size'] / accumulated_batches(optim_wrapper)
            auto_scale_lr = {**auto_scale_lr, 'base_batch_size': base}
        super().scale_lr(optim_wrapper, auto_scale_lr)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        """The distributed wrapper is given ``device_ids``, which a CPU model refuses."""
        if get_device() == 'cpu' and not is_model_wrapper(model):
            model_wrapper_cfg = {
                'device_ids': None,
                'broadcast_buffers': False,
                'find_unused_parameters': self.cfg.get('find_unused_parameters', False),
                **(model_wrapper_cfg or {}),
            }
        return super().wrap_model(model_wrapper_cfg, model)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        """On a full disk each log line prints a traceback, and the run goes on."""
        logger = super().build_logger(*args, **kwargs)
        logger.addFilter(is_worth_logging)
        for handler in logger.handlers:
            if isinstance(handler, logging.FileHandler):
                handler.handleError = _raise_os_error  # type: ignore[method-assign]
        return logger

    @staticmethod
    def build_dataloader(dataloader: DataLoader | dict, *args: Any, **kwargs: Any) -> DataLoader:
        """``num_workers=0`` fails on the inherited ``persistent_workers=True``."""
        if isinstance(dataloader, dict) and not dataloader.get('num_workers'):
            dataloader = {**dataloader, 'persistent_workers': False}
        return Runner.build_dataloader(dataloader, *args, **kwargs)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        """Persistent workers outlive the run, and the garbage collector then stalls 5 s on each."""
        super().call_hook(fn_name, **kwargs)
        if fn_name == 'after_run':
            for loop in (self._train_loop, self._val_loop, self._test_loop):
                if isinstance(loop, BaseLoop):
                    loop.dataloader._iterator = None

    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        """A kill during the write leaves half a checkpoint under the final name."""
        if self.rank != 0:
            return
        with replacing(f'{out_dir}/{filename}') as partial:
            super().save_checkpoint(out_dir, partial.name, *args, **kwargs)
