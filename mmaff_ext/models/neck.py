"""TAFF as an MMAction2 neck."""

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor

from ..errors import InputError
from ..ops import Bodies
from .backbone import Handoff
from .layers import to_slots
from .taff import TAFF


@MODELS.register_module()
class TAFFNeck(BaseModule):
    """One TAFF between a backbone and the head.

    Behind ``MMAFF(defer_last_taff=True)`` it is the last block's TAFF. Behind any other GCN
    backbone, the (N, M, C, T, V) features are both its input and its residual.

    Args:
        in_channels: The width of the features.
        stride: The temporal stride.
        kernel_size, dilation, tff, pool: As for ``MMAFF``.
    """

    def __init__(
        self,
        *,
        in_channels: int = 256,
        stride: int = 1,
        kernel_size: int | str = 'adaptive',
        dilation: int | str = 'adaptive',
        tff: str = 'paper',
        pool: bool = False,
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        super().__init__(init_cfg=init_cfg)
        self.in_channels = in_channels
        self.pool = pool
        self.taff = TAFF(
            in_channels, stride=stride, kernel_size=kernel_size, dilation=dilation, tff=tff
        )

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
        with torch.autocast(x.features.device.type, enabled=False):
            y = self.taff(x.features, x.residual, x.bodies)
        return to_slots(y, x.bodies, dtype, pool=self.pool)
