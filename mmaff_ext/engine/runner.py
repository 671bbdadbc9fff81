"""The Runner that the shipped configs name as their ``runner_type``."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median_high
from typing import Any, Self

import torch
from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import broadcast_object_list
from mmengine.optim import AmpOptimWrapper
from mmengine.runner import BaseLoop
from torch import nn

from ..checkpoints.card import Card
from ..checkpoints.fine_tuning import fine_tune_from
from ..checkpoints.matching import check_one_stream
from ..checkpoints.own_code import source_digests
from ..checkpoints.reading import CARD_KEY, read_checkpoint
from ..compat.devices import local_rank, mmengine_on
from ..compat.runner import MendedRunner
from ..datasets.profile import Profile
from ..datasets.settings import dataset_configs
from ..errors import InputError
from ..files import locking
from ..models import MMAFF, MMAFFRecognizer
from ..ops import full_float32, keep_freed_memory
from ..outputs import Output
from ..skeleton import get_layout
from .data_checks import check_held_out, check_loader
from .devices import check_usable, choose_device, describe_device
from .failures import end_with_launcher, explaining_failures, start_worker
from .hooks.checkpoint import SafeCheckpointHook
from .hooks.loss import LateLossHook
from .hooks.precision import ValPrecisionHook
from .hooks.shortcut import ShortcutHook
from .seeding import SeedHook, seeded
from .start import (
    RUN_KEY,
    Start,
    check_cosine,
    check_resumable,
    choose_start,
    run_facts,
    training_clips,
)
from .train_loop import resuming

_TENSORBOARD = {'type': 'TensorboardVisBackend'}
#: ``pretty_text`` sorts the keys, and has no ``_base_``.
_SAVED_CONFIG = re.compile(rb'(?ms)\A(?!.*^_base_ ).*^resume = .*^runner_type = .*^work_dir = ')
#: MMEngine's default hooks, by their keys in ``default_hooks``, and ours that take their places.
_OWN_HOOKS = {
    'runtime_info': ('RuntimeInfoHook', LateLossHook),
    'checkpoint': ('CheckpointHook', SafeCheckpointHook),
}


def saved_config(path: Path) -> Output:
    """The copy of its config that a run keeps in its work directory."""
    return Output(path, 'train', mark=_SAVED_CONFIG, option='--work-dir')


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


def _open_device(cfg: Config) -> torch.device:
    """The device of this process."""
    launcher, processes = cfg.get('launcher', 'none'), None
    rank = local_rank(launcher)
    if launcher != 'none':
        processes = int(os.environ.get('LOCAL_WORLD_SIZE', rank + 1))
    device = choose_device(cfg.get('device'), processes)
    if device.type == 'cuda' and processes:
        device = torch.device('cuda', rank)
    check_usable(device)
    if device.type == 'cuda' and processes:  # NCCL uses the current device, wherever it is called
        torch.cuda.set_device(device)
    return device


def _check_options(cfg: Config, device: torch.device) -> None:
    if cfg.get('sync_bn'):
        raise InputError("sync_bn is not supported: each process keeps its batch's statistics")
    wrapper = cfg.get('optim_wrapper') or {}
    if device.type in ('cpu', 'mps') and wrapper.get('type') == 'AmpOptimWrapper':
        raise InputError(
            '--amp needs a GPU with CUDA; a CPU that has bf16 uses it without the flag'
        )
    counts = wrapper.get('accumulative_counts', 1)
    if not (isinstance(counts, int) and counts > 0):
        raise InputError(f'accumulative_counts is {counts!r}; it must be a whole number from 1')
    seed = (cfg.get('randomness') or {}).get('seed')
    if seed is not None and not (isinstance(seed, int) and 0 <= seed < 2**32):
        raise InputError(f'the seed is {seed!r}; it must be a whole number from 0 to {2**32 - 1}')
    if cfg.get('tensorboard') and not find_spec('tensorboard'):
        raise InputError('tensorboard=True needs `pip install tensorboard`')
    for key in ('val_dataloader', 'test_dataloader'):
        if (cfg.get(key) or {}).get('drop_last'):
            raise InputError(f'{key}.drop_last would leave clips out of the accuracy')


@contextmanager
def _known_options(key: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:  # MMEngine's registry
        name = re.match(r'\W*([\w.]+) is not in the ', str(error))
        if name is None:
            raise
        raise InputError(
            f'{key}: {name[1]} is not registered; name its module with --import or custom_imports'
        ) from error
    except TypeError as error:
        if 'unexpected keyword argument' not in str(error):
            raise
        raise InputError(f'{key} has an unknown option: {error}') from error


@RUNNERS.register_module()
class MMAFFRunner(MendedRunner):
    """MMEngine's Runner and loops, for runs that can be killed and weights that must fit."""

    #: Which weights of ``load_from`` were kept and dropped, once fine-tuning has loaded them.
    fine_tuning_report: str | None = None
    #: What the log has said of the training or test that is starting: its device, its weights.
    notes: list[str]
    device: torch.device
    #: Set while ``train`` runs.
    _start: Start | None = None
    _has_loaded: bool

    @classmethod
    def from_cfg(cls, cfg: Config) -> Self:
        cfg = deepcopy(cfg)
        apply_ann_file(cfg)
        end_with_launcher()
        device = _open_device(cfg)
        _check_options(cfg, device)
        if cfg.get('tensorboard'):
            backends = [b for b in cfg.visualizer.vis_backends if b != _TENSORBOARD]
            cfg.visualizer.vis_backends = [*backends, _TENSORBOARD]
        if device.type == 'cpu':
            keep_freed_memory()
        with explaining_failures(cfg.work_dir), mmengine_on(device):
            runner = super().from_cfg(cfg)
        runner.device, runner.notes = device, []
        return runner

    @property
    def card(self) -> Card:
        return Card.from_config(self.cfg)

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return run_facts(self)

    @cached_property
    def _trained_card(self) -> str:
        """With what it is trained on."""
        card, clips = self.card, training_clips(self)
        card = replace(card, code=source_digests([card.model, card.pipeline]) or None)
        if clips := [clip for clip in clips if 'keypoint' in clip]:
            bodies, frames, *_ = zip(*(clip['keypoint'].shape for clip in clips), strict=True)
            card = replace(card, clip_frames=median_high(frames), clip_bodies=max(bodies))
            steps = (step for step in card.pipeline if step['type'] == 'SkeletonStream')
            if stream := next(steps, None):
                profile = Profile.of(clips, get_layout(stream.get('layout', 'ntu25')))
                card = replace(card, profile=profile.to_data() if profile else None)
        return card.to_json()

    def register_default_hooks(self, hooks: dict[str, Any] | None = None) -> None:
        hooks = {'checkpoint': {'type': 'CheckpointHook', 'interval': 1}, **(hooks or {})}
        for key, (theirs, ours) in _OWN_HOOKS.items():
            hook = hooks.get(key, {'type': theirs})
            if isinstance(hook, dict) and hook.get('type') == theirs:
                hooks[key] = {**hook, 'type': ours}
        own = {'seed': SeedHook(), 'precision': ValPrecisionHook(), 'shortcut': ShortcutHook()}
        super().register_default_hooks({**hooks, **own})

    def _maybe_compile(self, target: str) -> None:
        if not ShortcutHook.suits(self.bare_model):
            super()._maybe_compile(target)

    def build_model(self, model: Any) -> Any:
        with _known_options('model'):
            return super().build_model(model)

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        with _known_options('optim_wrapper'):
            return super().build_optim_wrapper(optim_wrapper)

    def _prepared(self, loop: BaseLoop, key: str) -> BaseLoop:
        check_loader(loop.dataloader, key, self.bare_model, self.world_size, self.card.class_names)
        loop.dataloader.worker_init_fn = partial(start_worker, loop.dataloader.worker_init_fn)
        return loop

    def build_train_loop(self, loop: Any) -> BaseLoop:
        if isinstance(loop, BaseLoop):
            return loop
        self._train_dataloader: dict = seeded(self._train_dataloader)
        return self._prepared(super().build_train_loop(resuming(loop)), 'train_dataloader')

    def build_val_loop(self, loop: Any) -> BaseLoop:
        if isinstance(loop, BaseLoop):
            return loop
        return self._prepared(super().build_val_loop(loop), 'val_dataloader')

    def build_test_loop(self, loop: Any) -> BaseLoop:
        if isinstance(loop, BaseLoop):
            return loop
        return self._prepared(super().build_test_loop(loop), 'test_dataloader')

    @contextmanager
    def _running(self) -> Iterator[None]:
        self.notes = []
        is_ours = isinstance(self.bare_model.backbone, MMAFF)
        precision = full_float32() if is_ours else nullcontext()
        with explaining_failures(self.work_dir), mmengine_on(self.device), precision:
            yield

    def _note(self, text: str) -> None:
        self.logger.info(text)
        self.notes.append(text)

    def _announce(self, *, learning: bool) -> None:
        backbone, precision = self.bare_model.backbone, 'float32'
        if isinstance(backbone, MMAFF):
            if learning or backbone.precision != 'auto':
                precision = backbone.training_precision
        elif learning and isinstance(self.optim_wrapper, AmpOptimWrapper):
            precision = 'mixed precision'
        device = describe_device(self.device, self.world_size)
        self._note(f'{"Training" if learning else "Testing"} on {device}, in {precision}')
        if isinstance(backbone, MMAFF) and isinstance(self.bare_model, MMAFFRecognizer):
            layers = self.bare_model.layers_needing_every_body()
            if names := sorted({type(layer).__name__ for layer in layers}):
                self._note(f'Empty body slots are computed too, because of {", ".join(names)}')

    def train(self) -> nn.Module:
        check_one_stream(self.cfg, [d.get('pipeline', []) for d in dataset_configs(self.cfg)])
        with self._running(), ExitStack() as stack:
            start: list[Start | InputError] = [Start()]
            if self.rank == 0:  # the other nodes may see another folder
                try:
                    stack.enter_context(locking(self.work_dir))
                    if record := self._config_record():
                        record.check()
                    if not self._has_loaded:
                        start = [choose_start(self.cfg, self.work_dir)]
                except InputError as error:
                    start = [error]
            broadcast_object_list(start)
            if isinstance(start[0], InputError):
                raise start[0]
            self._start = start[0]
            stack.callback(setattr, self, '_start', None)
            check_held_out(self.train_dataloader, self.cfg)
            return super().train()

    def test(self) -> dict:
        with self._running():
            return super().test()

    def val(self) -> dict:
        with self._running():
            return super().val()

    def _config_record(self) -> Output | None:
        """Where the config is to be saved, unless that is where it was read from."""
        given = self.cfg.filename
        path = Path(self.work_dir, f'{Path(given or self.timestamp).stem}.py')
        return None if given and path.resolve() == Path(given).resolve() else saved_config(path)

    def dump_config(self) -> None:
        """Left to ``load_or_resume``: a test, or a run that is refused, must not replace it."""

    def load_or_resume(self) -> None:
        if self._start is None:
            if self._load_from is not None and not self._has_loaded:
                self.load_checkpoint(self._load_from)
            self._announce(learning=False)
            return
        if self._start.note:
            self._note(self._start.note)
        if self._start.resume:
            self.resume(self._start.resume)
        elif self._start.fine_tune:
            checkpoint = read_checkpoint(self._start.fine_tune)
            self.fine_tuning_report = fine_tune_from(checkpoint, self.bare_model, self.card)
            self._note(self.fine_tuning_report)
        self._has_loaded = True
        if self.rank == 0 and (record := self._config_record()):
            record.write_text(self.cfg.pretty_text)
        if self.iter < self.max_iters:
            self._announce(learning=True)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict:
        """Load weights that must fit, for testing or for ``resume``. MMEngine's only warns."""
        checkpoint = read_checkpoint(filename)
        contents = checkpoint.contents
        if self._start is not None:
            check_resumable(checkpoint, self._facts)
            check_cosine(checkpoint, self.param_schedulers)
        if isinstance(meta := contents.get('meta'), dict):
            meta.pop('config', None)  # text that MMEngine's resume would run
        self.call_hook('after_load_checkpoint', checkpoint=contents)  # an EMAHook swaps weights
        checkpoint.load_into(self.bare_model, self.card, self.cfg)
        self._has_loaded = True
        self.logger.info(f'Loaded {filename}')
        return contents

    def save_checkpoint(self, *args: Any, meta: dict | None = None, **kwargs: Any) -> None:
        meta = {**(meta or {}), CARD_KEY: self._trained_card, RUN_KEY: self._facts}
        super().save_checkpoint(*args, meta=meta, **kwargs)
