"""Faults in MMEngine's Runner."""

from typing import Any
from unittest.mock import patch

from mmengine.device import get_device
from mmengine.model import is_model_wrapper
from mmengine.runner import BaseLoop, Runner
from torch import nn
from torch.utils.data import DataLoader

from ..files import replacing


class MendedRunner(Runner):
    """MMEngine's Runner, with one override for each fault."""

    @property
    def bare_model(self) -> nn.Module:
        return self.model.module if is_model_wrapper(self.model) else self.model

    def setup_env(self, env_cfg: dict) -> None:
        """Every launcher selects a CUDA device, even for gloo, and configs ask for NCCL."""
        if get_device() != 'cpu':
            super().setup_env(env_cfg)
            return
        env_cfg['dist_cfg'] = {**env_cfg.get('dist_cfg', {}), 'backend': 'gloo'}
        with patch('torch.cuda.set_device'):
            super().setup_env(env_cfg)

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
        if self.rank != 0 or '://' in out_dir:
            super().save_checkpoint(out_dir, filename, *args, **kwargs)
            return
        with replacing(f'{out_dir}/{filename}') as partial:
            super().save_checkpoint(out_dir, partial.name, *args, **kwargs)
