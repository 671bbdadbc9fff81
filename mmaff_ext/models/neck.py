"""TAFF as an MMAction2 neck."""

from collections.abc import Sequence
from typing import Self

from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor

from ..errors import InputError
from ..ops import Bodies
from .backbone import Handoff
from .layers import to_slots
from .parts import autocast_for, custom_layers, need_every_body
from .taff import TAFF


@MODELS.register_module()
class TAFFNeck(BaseModule):
    """One TAFF between a backbone and the head.

    Behind ``MMAFF(defer_last_taff=True)`` it is the last block's TAFF. Behind any other GCN
    backbone, the (N, M, C, T, V) features are both its input and its residual.

    Args:
        in_channels: The width of the features.
        stride: The temporal stride.
        kernel_size, dilation, tff, gate, extra_branches, pool: As for ``MMAFF``.
        frozen: Do not train it, and keep its statistics.
    """

    def __init__(
        self,
        *,
        in_channels: int = 256,
        stride: int = 1,
        kernel_size: int | str = 'adaptive',
        dilation: int | str = 'adaptive',
        tff: str = 'paper',
        gate: dict | None = None,
        extra_branches: Sequence[dict] = (),
        pool: bool = False,
        frozen: bool = False,
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        super().__init__(init_cfg=init_cfg)
        self.in_channels = in_channels
        self.pool = pool
        self.taff = TAFF(
            in_channels,
            stride=stride,
            kernel_size=kernel_size,
            dilation=dilation,
            tff=tff,
            gate=gate,
            extra_branches=extra_branches,
        )
        self.frozen = frozen
        if frozen:
            self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)

    def forward(self, x: Tensor | Handoff) -> Tensor:
        """Return (N, M, C, ceil(T / stride), V) features."""
        dtype = next(self.parameters()).dtype
        if not isinstance(x, Handoff):
            features = x.flatten(0, 1).transpose(1, 3).contiguous().to(dtype)
            x = Handoff(features, features[:, :, :: self.taff.ta.stride], Bodies.every(x))
        if x.features.shape[3] != self.in_channels:
            raise InputError(
                f'the backbone gives {x.features.shape[3]} channels, '
                f'but model.neck.in_channels is {self.in_channels}'
            )
        if need_every_body(custom := custom_layers(self)):
            x = x.for_every_body()
        with autocast_for(custom, x.features.device, x.features.dtype):
            y = self.taff(x.features, x.residual, x.bodies)
        return to_slots(y, x.bodies, dtype, pool=self.pool)
