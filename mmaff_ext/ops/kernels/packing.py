"""Operands of products, packed so that one instruction takes as many terms as the CPU allows.

In bf16, an int32 lane holds two terms of a sum, and ``dot`` adds both products in float32.
Otherwise a lane holds one term as it is.
"""

from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from torch import Tensor

from .lanes import LANES, Lanes, as_lanes, call
from .launch import scratch
from .views import BFLOAT, View, to_bf16


def packed_length(x: Tensor, terms: int) -> int:
    return (terms + 1) // 2 if x.dtype == torch.bfloat16 else terms


def packed_workspace(x: Tensor, *shape: int) -> Tensor:
    """Uninitialised workspace of that shape for each thread, for packed values of ``x``."""
    workspace = scratch(x, torch.get_num_threads(), *shape)
    return workspace.view(torch.int32) if x.dtype == torch.bfloat16 else workspace


@intrinsic
def depth(_: Any, workspace: View) -> Any:
    """The terms in a lane."""
    terms = 2 if workspace.dtype == types.int32 else 1
    return types.int64(workspace), lambda context, *_: context.get_constant(types.int64, terms)


@intrinsic
def pack(_: Any, workspace: View, first: Lanes, second: Lanes) -> Any:
    """What ``workspace`` holds of two successive terms: both, or the first."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> ir.Value:
        if workspace.dtype != types.int32:
            return values[1]
        order = ir.VectorType(ir.IntType(32), 2 * LANES)(
            [i // 2 + i % 2 * LANES for i in range(2 * LANES)]
        )
        pairs = builder.shuffle_vector(*(to_bf16(builder, value) for value in values[1:]), order)
        return builder.bitcast(pairs, context.get_value_type(workspace.lanes))

    return workspace.lanes(workspace, first, second), generate


@intrinsic
def dot(_: Any, total: Lanes, a: Lanes, b: Any) -> Any:
    """``total`` plus the products of packed operands; ``b`` may be a single item."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> ir.Value:
        start, x, y = *values[:2], as_lanes(context, builder, values[2], b, a)
        if a.dtype != types.int32:
            return builder.fadd(start, builder.fmul(x, y, flags=['contract']), flags=['contract'])
        pairs = ir.VectorType(BFLOAT, 2 * LANES)
        x, y = builder.bitcast(x, pairs), builder.bitcast(y, pairs)
        return call(builder, 'llvm.x86.avx512bf16.dpbf16ps.512', start.type, start, x, y)

    return total(total, a, b), generate
