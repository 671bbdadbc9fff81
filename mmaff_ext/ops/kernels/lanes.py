"""A Numba type for the channels that fill one vector register, and its arithmetic.

Numba vectorises only innermost loops, and cannot keep a tile of sums in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

#: Channels in a register, in float32.
LANES = 16 if torch.backends.cpu.get_cpu_capability() == 'AVX512' else 8


class Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f'Lanes({dtype})')


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def splat(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, LANES)(None))


def as_lanes(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: Any, to: Lanes) -> Any:
    """A scalar stands for the same value in every lane."""
    return value if kind == to else splat(builder, context.cast(builder, value, kind, to.dtype))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _lanes_among(kinds: tuple) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _generator(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> ir.Value:
        operands, lanes = zip(values, signature.args, strict=True), signature.return_type
        return emit(builder, *(as_lanes(context, builder, *each, lanes) for each in operands))

    return generate


def _define(operation: Callable, instruction: str) -> None:
    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return getattr(builder, instruction)(a, b, flags=['contract'])  # a * b + c is one step

    type_callable(operation)(lambda _: lambda a, b: _lanes_among((a, b)))
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(_generator(emit))


_define(operator.add, 'fadd')
_define(operator.sub, 'fsub')
_define(operator.mul, 'fmul')
_define(operator.truediv, 'fdiv')


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, ``then if a < b else otherwise``."""

    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, *choices: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered('<', a, b), *choices)

    return _lanes_among((a, b))(a, b, then, otherwise), _generator(emit)


@intrinsic
def maximum(_: Any, a: Lanes, b: Lanes) -> Any:
    """NaN if either is."""
    name = f'llvm.maximum.v{LANES}f{a.dtype.bitwidth}'
    return a(a, b), _generator(lambda builder, a, b: call(builder, name, a.type, a, b))


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    name = f'llvm.sqrt.v{LANES}f{x.dtype.bitwidth}'
    return x(x), _generator(lambda builder, x: call(builder, name, x.type, x))
