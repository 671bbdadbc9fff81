"""Running statistics that are right in short runs too."""

from typing import Any

from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch.nn.modules.batchnorm import _BatchNorm


@HOOKS.register_module()
class NormStartHook(Hook):
    """Start batch norms' running statistics from the first batches, not from 0 and 1.

    Some of this network's variances are near 1e-4 (motion inputs, the gate's global branch). The
    initial 1 swamps them for over a hundred steps, and a model that fits its training set then
    tests at chance. So each momentum is raised to 1 / step for as long as that is larger, which
    makes the first steps a plain average. No weight or gradient depends on running statistics.
    """

    def before_train(self, runner: Runner) -> None:
        norms = (module for module in runner.model.modules() if isinstance(module, _BatchNorm))
        self.pending = {norm: norm.momentum for norm in norms if norm.momentum}

    def before_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        for norm, momentum in list(self.pending.items()):
            norm.momentum = max(momentum, 1 / (runner.iter + 1))
            if norm.momentum == momentum:
                del self.pending[norm]
