"""The network of Zhang et al., "Multi-Modality Adaptive Feature Fusion Graph Convolutional
Network for Skeleton-Based Action Recognition", Sensors 2023, 23(12):5414 (its Figure 2).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from ..errors import InputError, check_choice
from ..ops import PRECISIONS, Bodies, compute_dtype
from ..skeleton import get_layout
from .layers import Projection, to_slots
from .parts import autocast_for, call, custom_layers, need_every_body
from .sagc import SAGC
from .taff import TAFF

PerBlock = int | str | Sequence[int]
PAPER_WIDTHS = (64, 64, 64, 64, 128, 128, 128, 256, 256, 256)
WHOLE_BACKBONE = (
    "the last block's TAFF is in the neck. To have it in the backbone, set "
    'model.backbone.defer_last_taff=False and model.neck=None'
)


def _per_block(name: str, value: PerBlock, blocks: int) -> Sequence[int | str]:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return [value] * blocks
    if len(value) != blocks:
        raise InputError(f'{name} has {len(value)} values, but widths has {blocks}')
    return value


@dataclass(frozen=True)
class Handoff:
    """What a block's TAFF takes: SAGC's output and the residual X, for the distinct bodies."""

    features: Tensor
    residual: Tensor | None
    bodies: Bodies

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f'a Handoff is no tensor, and has no {name}: {WHOLE_BACKBONE}')

    def for_every_body(self) -> 'Handoff':
        def spread(x: Tensor) -> Tensor:
            return self.bodies.unpack(x).flatten(0, 1)

        residual = None if self.residual is None else spread(self.residual)
        return Handoff(spread(self.features), residual, Bodies.every(self.bodies.index))


class STAFBlock(nn.Module):
    """SAGC, then TAFF. With ``defer_taff`` the TAFF is left to a neck.

    ::

        x -+- SAGC ---------------- TAFF -
           +- identity or 1x1 + BN --+
    """

    def __init__(
        self,
        in_channels: int,
        channels: int,
        graph: Tensor,
        *,
        first: bool,
        defer_taff: bool,
        **taff_options: Any,
    ) -> None:
        super().__init__()
        stride = 1 if first or in_channels == channels else 2
        self.taff_options: dict[str, Any] = dict(taff_options, stride=stride)
        self.sagc = SAGC(
            in_channels, channels, graph, rank=8 if first else max(in_channels // 8, 1)
        )
        # Eq. 6 cannot do without X; the other forms give the first block none.
        self.has_residual = not first or taff_options['tff'] == 'paper'
        self.residual = None
        if self.has_residual and in_channels != channels:
            self.residual = Projection(in_channels, channels, stride=stride)
        self.taff = None if defer_taff else TAFF(channels, **self.taff_options)

    def forward(self, x: Tensor, bodies: Bodies) -> Tensor | Handoff:
        y = call(self.sagc, x, bodies)
        residual = x if self.has_residual else None
        if self.residual is not None:
            residual = call(self.residual, x, bodies)
        return Handoff(y, residual, bodies) if self.taff is None else self.taff(y, residual, bodies)


@MODELS.register_module()
class MMAFF(BaseModule):
    """An input norm and a stack of STAF blocks.

    Args:
        layout: The skeleton that the graph is built from.
        in_channels: Values per joint.
        num_person: Body slots per clip.
        widths: Each block's output width. A block that changes the width, other than the first,
            halves the frames.
        kernel_size: TA's kernel size: ``'adaptive'`` (Eq. 5), an odd number, or one for each
            block.
        dilation: The dilation of TA's second branch: ``'adaptive'``, a number, or one for each
            block.
        tff: ``'paper'`` (Eq. 6), ``'released'`` or ``'none'``; see :class:`TFF`.
        gate: The config of a registered layer to take the place of every TFF's gate. It is built
            with ``channels``, and returns logits.
        extra_branches: Configs of registered layers, each one more branch of every TA. They are
            built with ``channels`` and ``stride``.
        frozen_stages: Train neither the input norm nor that many blocks, and keep their
            statistics. As in MMAction2, -1 freezes nothing.
        defer_last_taff: Stop before the last block's TAFF and return a :class:`Handoff`,
            for a ``TAFFNeck`` to finish.
        pool: Return the mean over frames and joints, (N, M, C, 1, 1).
        precision: ``'auto'``, ``'float32'`` or ``'bfloat16'``. ``'auto'`` trains and validates in
            bf16 where the hardware has it. It tests and predicts in float32, because bf16's
            rounding can turn a near tie with the batch size.
            Parameters, statistics and the output stay float32.
    """

    def __init__(
        self,
        *,
        layout: str = 'ntu25',
        in_channels: int = 3,
        num_person: int = 2,
        widths: Sequence[int] = PAPER_WIDTHS,
        kernel_size: PerBlock = 'adaptive',
        dilation: PerBlock = 'adaptive',
        tff: str = 'paper',
        gate: dict | None = None,
        extra_branches: Sequence[dict] = (),
        frozen_stages: int = -1,
        defer_last_taff: bool = False,
        pool: bool = False,
        precision: str = 'auto',
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        super().__init__(init_cfg=init_cfg)
        check_choice('precision', precision, PRECISIONS)
        check_choice('frozen_stages', frozen_stages, range(-1, len(widths) + 1))
        graph = torch.from_numpy(get_layout(layout).adjacency()).float()
        self.layout = layout
        self.input_shape = (num_person, graph.shape[-1], in_channels)
        self.pool = pool
        self.precision = precision
        self.frozen_stages = frozen_stages
        self.input_norm = nn.BatchNorm1d(num_person * graph.shape[-1] * in_channels)
        sizes = _per_block('kernel_size', kernel_size, len(widths))
        rates = _per_block('dilation', dilation, len(widths))
        blocks = [
            STAFBlock(
                widths[i - 1] if i else in_channels,
                width,
                graph,
                first=i == 0,
                defer_taff=defer_last_taff and i == len(widths) - 1,
                kernel_size=sizes[i],
                dilation=rates[i],
                tff=tff,
                gate=gate,
                extra_branches=extra_branches,
            )
            for i, width in enumerate(widths)
        ]
        self.blocks = nn.ModuleList(blocks)
        #: The options of the ``TAFFNeck`` that completes this network, if it needs one.
        self.neck_options: dict[str, Any] = {}
        if defer_last_taff:
            self.neck_options = dict(blocks[-1].taff_options, in_channels=widths[-1])
            self.neck_options['frozen'] = frozen_stages == len(widths)
        for stage in self._frozen():
            stage.requires_grad_(False).eval()

    def _frozen(self) -> list[nn.Module]:
        return [self.input_norm, *self.blocks][: self.frozen_stages + 1]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for stage in self._frozen():
            stage.eval()
        return self

    def check_input(self, shape: Sequence[int]) -> None:
        """Raise unless a clip of shape (M, T, V, C) fits."""
        if len(shape) != 4:
            raise InputError(f'a clip must be (bodies, frames, joints, channels), not {shape}')
        found = (shape[0], shape[2], shape[3])
        sources = (('body slots', 'num_person'), ('joints', 'layout'), ('channels', 'in_channels'))
        for got, wanted, (what, key) in zip(found, self.input_shape, sources, strict=True):
            if got != wanted:
                raise InputError(
                    f'clips have {got} {what}, but model.backbone.{key} gives {wanted}'
                )

    @property
    def training_precision(self) -> str:
        """What ``precision`` comes to in training, on the present device."""
        half = compute_dtype(self.precision, next(self.parameters())) == torch.bfloat16
        return 'bfloat16' if half else 'float32'

    def custom_layers(self) -> list[nn.Module]:
        """The layers that a user has added or hooked. The input norm sees every body anyway."""
        return custom_layers(self, leave_out=self.input_norm)

    def forward(self, clips: Tensor, bodies: Bodies | None = None) -> Tensor | Handoff:
        """(N, M, T, V, C) clips to (N, M, widths[-1], T', V) features.

        ``bodies`` are the clips' distinct bodies, if the caller has found them already.
        """
        self.check_input(tuple(clips.shape[1:]))
        n, m, t, v, c = clips.shape
        parameter, custom = next(self.parameters()), self.custom_layers()
        exact = self.precision == 'auto' and not self.training
        dtype = compute_dtype('float32' if exact else self.precision, parameter)
        bodies = (
            Bodies.every(clips) if need_every_body(custom) else bodies or Bodies.distinct(clips)
        )
        with autocast_for(custom, clips.device, dtype):
            x = clips.to(parameter.dtype).permute(0, 1, 3, 4, 2).reshape(n, m * v * c, t)
            x = bodies.pack(self.input_norm(x).view(n, m, v, c, t))
            x = x.transpose(2, 3).contiguous().to(dtype)
            for block in self.blocks:
                if isinstance(x, Handoff):
                    raise InputError(f'a layer cannot follow the last block: {WHOLE_BACKBONE}')
                x = call(block, x, bodies)
        if self.neck_options and not isinstance(x, Handoff):
            raise InputError(f'the network would have one TAFF too many: {WHOLE_BACKBONE}')
        return x if isinstance(x, Handoff) else to_slots(x, bodies, parameter.dtype, pool=self.pool)
