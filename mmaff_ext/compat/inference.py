"""``init_recognizer`` only warns of weights that do not fit, and then predicts without them."""

from collections.abc import Callable
from typing import Any

from mmaction.apis import inference
from mmengine.config import Config
from mmengine.runner import load_checkpoint
from torch import nn


def finish_init_recognizer(
    kind: Any, finish: Callable[[nn.Module, str | None, Config], Config]
) -> None:
    """Leave it to ``finish(model, checkpoint, config)`` to load a model of ``kind``.

    ``init_recognizer`` calls ``load_checkpoint`` and then sets ``model.cfg``, so ``finish`` runs at
    that second step, and returns the config to keep. ``init_recognizer`` itself cannot be replaced:
    a script may import it before a config imports this package.
    """

    def remember(model: nn.Module, filename: str, **kwargs: Any) -> None:
        if isinstance(model, kind):
            vars(model)['_checkpoint'] = filename
        else:
            load_checkpoint(model, filename, **kwargs)

    def set_config(model: nn.Module, cfg: Config) -> None:
        vars(model)['_cfg'] = finish(model, vars(model).pop('_checkpoint', None), cfg)

    inference.load_checkpoint = remember
    kind.cfg = property(lambda model: model._cfg, set_config)
