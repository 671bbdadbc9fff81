"""A model's size and arithmetic.

MMAction2's ``get_flops.py`` takes a skeleton's shape for a video's, and leaves out the head and
any operator that it has no formula for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope
from torch.utils.flop_counter import FlopCounterMode

from ...checkpoints.card import Card
from ...errors import InputError
from .torch_predictor import blank_inputs


@dataclass(frozen=True)
class Complexity:
    """``multiply_adds`` are those of the matrix products and convolutions on one ``shape``."""

    shape: tuple[int, ...]
    multiply_adds: int
    parameters: int


@DefaultScope.overwrite_default_scope('mmaction')
def count_complexity(cfg: Config, shape: Sequence[int] | None = None) -> Complexity:
    """Count for an (N, M, T, V, C) input with no empty body; by default, one test clip."""
    if 'model' not in cfg:
        raise InputError(f'{cfg.filename or "the config"}: has no model')
    if shape is None:
        card = Card.from_config(cfg)
        shape = (1, *blank_inputs(card, Compose(card.pipeline)).shape[1:])
    if len(shape) != 5 or min(shape) < 1 or np.prod(shape, dtype=float) > 1e7:
        raise InputError(f'shape is {shape}; it must be N M T V C, with at most 1e7 values')
    model = MODELS.build(cfg.model).eval().requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        model(torch.rand(*shape)[:, None] + 1, mode='tensor', stage='head')
    parameters = sum(parameter.numel() for parameter in model.parameters())
    return Complexity(tuple(shape), counter.get_total_flops() // 2, parameters)
