"""A tensor inside a kernel.

``x[i, j, c]`` reads or writes the channels from ``c`` on, as many as fill the lanes or are left.
bf16 is read as float32, and rounded when it is written. No other index is checked.

Kernels walk (B, V, T, C) features frame by frame, which a CPU does not foresee. So an access to
four dimensions also prefetches the same place at the next joint.
"""

import operator
from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

from .lanes import LANES, Lanes, as_lanes, call, splat

#: Numba has no bf16, so its bits travel as integers.
ELEMENTS = {
    torch.bfloat16: types.uint16,
    torch.float32: types.float32,
    torch.float64: types.float64,
    torch.int32: types.int32,
}
_I32 = cgutils.int32_t
_READ_INTO_L2 = _I32(0), _I32(2), _I32(1)
_WORDS = ir.VectorType(_I32, LANES)


class _BFloat(ir.Type):
    """LLVM's type, which llvmlite has no class for."""

    def _to_string(self) -> str:
        return 'bfloat'


BFLOAT = _BFloat()


def to_bf16(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.fptrunc(value, ir.VectorType(BFLOAT, LANES))


class View(types.Type):
    """With ``whole``, the channels fill their last register, and need no mask."""

    def __init__(self, dtype: types.Number, ndim: int, whole: bool) -> None:
        self.dtype, self.ndim, self.whole = dtype, ndim, whole
        self.is_bf16 = dtype == types.uint16
        self.lanes = Lanes(types.float32 if self.is_bf16 else dtype)
        super().__init__(f'View({dtype}, {ndim}, {whole})')


@register_model(View)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, view: View) -> None:
        sizes = types.UniTuple(types.int64, view.ndim)
        members = [('data', types.CPointer(view.dtype)), ('shape', sizes), ('strides', sizes)]
        super().__init__(manager, view, members)


make_attribute_wrapper(View, 'shape', 'shape')


def _address(context: Any, builder: ir.IRBuilder, view: View, x: Any, index: list) -> ir.Value:
    x = context.make_helper(builder, view, x)
    *outer, offset = (builder.sext(i, cgutils.intp_t) for i in index)
    for i, stride in zip(outer, cgutils.unpack_tuple(builder, x.strides)[:-1], strict=True):
        offset = builder.add(offset, builder.mul(i, stride))
    return builder.gep(x.data, [offset])


def _prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    address = builder.bitcast(address, cgutils.voidptr_t)
    call(builder, 'llvm.prefetch.p0', ir.VoidType(), address, *_READ_INTO_L2)


def _place(context: Any, builder: ir.IRBuilder, view: View, x: Any, index: Any) -> tuple:
    """The type of the lanes in memory, their address, and which of them are channels."""
    index = cgutils.unpack_tuple(builder, index) if view.ndim > 1 else [index]
    stored = ir.VectorType(context.get_data_type(view.dtype), LANES)
    first = _address(context, builder, view, x, index)
    address = builder.bitcast(first, stored.as_pointer())
    fields = context.make_helper(builder, view, x)
    if view.ndim == 4:
        _prefetch(builder, builder.gep(first, [builder.extract_value(fields.strides, 1)]))
    channels = builder.extract_value(fields.shape, view.ndim - 1)
    left = splat(builder, builder.trunc(builder.sub(channels, index[-1]), _I32))
    return stored, address, builder.icmp_signed('<', _WORDS(list(range(LANES))), left)


def _masked(operation: str, view: View) -> str:
    element = 'i' if isinstance(view.dtype, types.Integer) else 'f'
    return f'llvm.masked.{operation}.v{LANES}{element}{view.dtype.bitwidth}.p0'


@type_callable(operator.getitem)
def _type_read(_: Any) -> Any:
    return lambda x, index: x.lanes if isinstance(x, View) else None


@type_callable(operator.setitem)
def _type_write(_: Any) -> Any:
    return lambda x, index, value: types.void if isinstance(x, View) else None


@lower_builtin(operator.getitem, View, types.Any)
def _read(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> ir.Value:
    view = signature.args[0]
    stored, address, mask = _place(context, builder, view, *values)
    if view.whole:
        value = builder.load(address, align=1)
    else:
        value = call(builder, _masked('load', view), stored, address, _I32(1), mask, stored(None))
    if view.is_bf16:
        bits = builder.shl(builder.zext(value, _WORDS), _WORDS(16))
        return builder.bitcast(bits, context.get_value_type(view.lanes))
    return value


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _write(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> None:
    view, _, kind = signature.args
    stored, address, mask = _place(context, builder, view, *values[:2])
    value = as_lanes(context, builder, values[2], kind, view.lanes)
    if view.is_bf16:
        value = builder.bitcast(to_bf16(builder, value), stored)
    if view.whole:
        builder.store(value, address, align=1)
    else:
        call(builder, _masked('store', view), ir.VoidType(), value, address, _I32(1), mask)


@intrinsic
def item(_: Any, view: View, index: Any) -> Any:
    """One value, of any type but bf16."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> ir.Value:
        index = cgutils.unpack_tuple(builder, values[1])
        return builder.load(_address(context, builder, view, values[0], index))

    return view.dtype(view, types.UniTuple(types.int64, view.ndim)), generate


@intrinsic
def prefetch(_: Any, view: View, index: Any) -> Any:
    """Start bringing a place into the cache. It may lie outside the view."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> None:
        index = cgutils.unpack_tuple(builder, values[1])
        _prefetch(builder, _address(context, builder, view, values[0], index))

    return types.void(view, types.UniTuple(types.int64, view.ndim)), generate


@intrinsic
def zeros(_: Any, view: View) -> Any:
    """Lanes of the type that ``view`` is read as."""
    return view.lanes(view), lambda context, *_: context.get_value_type(view.lanes)(None)


@intrinsic(prefer_literal=True)
def registers(_: Any, like: View, rows: Any, columns: Any) -> Any:
    """A (rows, columns, LANES) view. Indexed only in loops of constant length, it is not memory."""
    view = View(like.lanes.dtype, 3, True)
    shape = rows.literal_value, columns.literal_value, LANES

    def generate(context: Any, builder: ir.IRBuilder, *_: Any) -> ir.Value:
        x = context.make_helper(builder, view)
        space = ir.ArrayType(context.get_value_type(view.lanes), shape[0] * shape[1])
        x.data = builder.bitcast(cgutils.alloca_once(builder, space), x.data.type)
        x.shape, x.strides = x.shape.type(shape), x.shape.type((shape[1] * LANES, LANES, 1))
        return x._getvalue()

    return view(like, rows, columns), generate
