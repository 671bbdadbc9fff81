"""Validating in training's precision."""

from mmengine.hooks import Hook
from mmengine.runner import Runner

from ...models import MMAFF


class ValPrecisionHook(Hook):
    """Validation runs often and reports no result, so it need not be float32 as a test is."""

    def before_val(self, runner: Runner) -> None:
        backbones = (module for module in runner.model.modules() if isinstance(module, MMAFF))
        self.configured = {backbone: backbone.precision for backbone in backbones}
        for backbone in self.configured:
            backbone.precision = backbone.training_precision

    def after_val(self, runner: Runner) -> None:
        for backbone, precision in self.configured.items():
            backbone.precision = precision
