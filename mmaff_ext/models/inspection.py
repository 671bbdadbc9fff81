"""What each block has learned: its topologies and its gate."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..ops import Bodies
from .backbone import MMAFF
from .recognizer import MMAFFRecognizer
from .sagc import SAGC
from .taff import TFF


@dataclass(frozen=True)
class BlockView:
    """One STAF block on some clips. A topology's entry [p, u, v] takes joint v to joint u.

    Attributes:
        graph: (P, V, V), the learned A.
        topology: (P, V, V), beta * Q + A, averaged over channels and real bodies.
        gate: (bodies,) the mean of TFF's M for each real body, or None without TFF.
    """

    graph: np.ndarray
    topology: np.ndarray
    gate: np.ndarray | None


@torch.no_grad()
def inspect_blocks(recognizer: MMAFFRecognizer, clips: Tensor) -> list[BlockView]:
    """Run (N, M, T, V, C) clips through a recognizer that is in evaluation mode."""
    if not isinstance(recognizer.backbone, MMAFF):
        raise InputError('only an MMAFF backbone has STAF blocks to look into')
    real = Bodies.present(clips).flatten()  # with hooks, every body is computed
    topologies: list[tuple[Tensor, Tensor]] = []
    gates: list[Tensor] = []

    def on_sagc(sagc: SAGC, inputs: tuple, named: dict, _: Tensor) -> None:
        basis, mix = sagc.topology_factors(
            x := (*inputs, *named.values())[0], Bodies.every(x[:, None])
        )
        mean = torch.einsum(
            'prk,pr->pk', basis[:, real].mean(dim=1, dtype=mix.dtype), mix.mean(dim=1)
        )
        topologies.append((sagc.graph.clone(), mean.to(sagc.graph).view_as(sagc.graph).mT))

    def on_tff(tff: TFF, inputs: tuple, _: Tensor) -> None:
        if inputs[2:] and (logits := inputs[2]) is not None:
            gates.append(logits.expand_as(inputs[0])[real].float().sigmoid().mean(dim=(1, 2, 3)))

    with ExitStack() as hooks:
        for module in recognizer.modules():
            if isinstance(module, SAGC):
                hooks.enter_context(module.register_forward_hook(on_sagc, with_kwargs=True))
            elif isinstance(module, TFF):
                hooks.enter_context(module.register_forward_hook(on_tff))
        recognizer.extract_feat(clips[:, None])
    return [
        BlockView(a.cpu().numpy(), q.cpu().numpy(), gates[i].cpu().numpy() if gates[i:] else None)
        for i, (a, q) in enumerate(topologies)
    ]
