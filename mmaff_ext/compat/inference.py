"""``init_recognizer`` only warns of weights that do not fit, and then predicts without them."""

import inspect
from collections.abc import Callable
from typing import Any

from mmaction.apis import inference
from mmengine.config import Config
from mmengine.runner import load_checkpoint
from torch import nn


def load_in_init_recognizer(kind: type, load: Callable[[nn.Module, str, Config], None]) -> None:
    """Have ``init_recognizer`` give models of ``kind`` to ``load(model, checkpoint, config)``.

    The function that it calls is replaced, because a script may import ``init_recognizer`` itself
    before a config imports this package. That function is not passed the config.
    """

    def replacement(model: nn.Module, filename: str, **kwargs: Any) -> None:
        if isinstance(model, kind):
            load(model, filename, inspect.stack(0)[1].frame.f_locals['config'])
        else:
            load_checkpoint(model, filename, **kwargs)

    inference.load_checkpoint = replacement
