"""Running the network as CUDA graphs, or compiled."""

from collections.abc import Callable
from typing import Any

import torch
from mmengine.hooks import Hook
from torch import Tensor

from ...errors import InputError
from ...models import MMAFF, MMAFFRecognizer
from ...models.recognizer import Network
from ...models.replay import Replayed
from ...ops import Bodies
from ...progress import say
from .norm import NormStartHook

#: Each size of batch is compiled anew, so bodies are rounded up to one of only this many.
COMPILED_SIZES = 16


def _compiled(runner: Any, network: Network, options: dict) -> Callable[[Tensor, Bodies], Tensor]:
    """MMEngine would compile the optimizer too, and again whenever the learning rate changes."""
    compiled = torch.compile(network, **{'dynamic': False, **options})
    starts = [hook for hook in runner.hooks if isinstance(hook, NormStartHook)]

    def call(clips: Tensor, bodies: Bodies) -> Tensor:
        # The norms' momenta are constants to the compiler, and change in the first steps.
        if not network.backbone.training or any(hook.pending for hook in starts):
            return network(clips, bodies)
        return compiled(clips, bodies.padded(COMPILED_SIZES))

    return call


class ShortcutHook(Hook):
    """Follows the config's ``compile`` and ``cuda_graphs``."""

    priority = 'LOWEST'  # after an EMAHook has copied the model

    @staticmethod
    def suits(model: Any) -> bool:
        return isinstance(model, MMAFFRecognizer) and isinstance(model.backbone, MMAFF)

    def before_run(self, runner: Any) -> None:
        model, options = runner.bare_model, runner.cfg.get('compile')
        if runner.cfg.get('cuda_graphs'):
            if options:
                raise InputError('compile and cuda_graphs exclude each other; leave out one')
            if runner.device.type != 'cuda' or not self.suits(model):
                say('note: cuda_graphs is not used; it needs an MMAFF backbone on a CUDA device')
        if not self.suits(model):
            return
        if options or options == {}:
            model.shortcut = _compiled(runner, Network(model), {} if options is True else options)
        elif runner.device.type == 'cuda' and runner.cfg.get('cuda_graphs'):
            model.shortcut = Replayed(Network(model))

    def after_run(self, runner: Any) -> None:
        vars(runner.bare_model).pop('shortcut', None)
