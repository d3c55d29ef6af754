"""A numba type that holds one number of each of LANES cells, in a vector register.

A formula that is written for one cell then serves LANES at once. Plain loops over the cells reach
the same instructions only through the compiler's vectoriser, which took several times as long to
compile the quadratic fit, and gave slower code.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model
from numba.extending import type_callable as typed

from flowtell.base.arrays import Floats

LANES = 8
# Inside a kernel: one such value, or an array of them.
Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BYTES = 8 * LANES


def lane_array(*shape: int) -> Floats:
    """An empty (*shape, LANES) array for `as_lanes`, in which no vector straddles a cache line."""
    room = np.empty((math.prod(shape) + 1) * LANES)
    start = -room.__array_interface__["data"][0] % _BYTES // 8
    return room[start : start - LANES].reshape(*shape, LANES)


class _LanesType(types.Type):
    """A float stands for itself in every lane, wherever it meets one of these."""

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if other == types.float64 else None

    def can_convert_from(self, context: Any, other: types.Type) -> Any:
        return types.scalars.Conversion.safe if other == types.float64 else None


_LANES = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, _VECTOR)


@lower_cast(types.float64, _LanesType)
def _spread(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(instruction: str, *operators: Any) -> None:
    def signature(left: types.Type, right: types.Type) -> Any:
        return _LANES(_LANES, _LANES) if _LANES in (left, right) else None

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=["contract"])

    for function in operators:
        typed(function)(lambda context: signature)
        lower_builtin(function, _LanesType, _LanesType)(code)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


@intrinsic
def as_lanes(typing: Any, array: Any) -> Any:
    """A contiguous array of floats whose last axis is LANES long, as an array without that axis."""
    result = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        floats = context.make_array(array)(context, builder, values[0])
        view = context.make_array(result)(context, builder)
        context.populate_array(
            view,
            data=builder.bitcast(floats.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, floats.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, floats.strides)[:-1],
            itemsize=_BYTES,
            meminfo=None,
        )
        return view._getvalue()

    return result(array), code


def _row_part(context: Any, builder: Any, kind: Any, values: Any) -> tuple[Any, Any, Any]:
    """The address of `array[row, first]`, its alignment, and the lanes that lie in that row."""
    array, (row, first) = context.make_array(kind)(context, builder, values[0]), values[1:3]
    width, indices = builder.extract_value(array.shape, 1), ir.VectorType(row.type, LANES)
    address = builder.gep(array.data, [builder.add(builder.mul(row, width), first)])
    left = builder.insert_element(indices(None), builder.sub(width, first), ir.IntType(32)(0))
    left = builder.shuffle_vector(left, left, ir.VectorType(ir.IntType(32), LANES)(None))
    mask = builder.icmp_signed("<", indices(list(range(LANES))), left)
    return builder.bitcast(address, _VECTOR.as_pointer()), ir.IntType(32)(8), mask


def _masked(builder: Any, verb: str, result: Any, values: list[Any]) -> Any:
    kind, name = ir.FunctionType(result, [v.type for v in values]), f"llvm.masked.{verb}.v8f64.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@intrinsic
def from_row(typing: Any, array: Any, row: Any, first: Any) -> Any:
    """`array[row, first : first + LANES]` of a contiguous 2D array, filled up with zeros."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place = _row_part(context, builder, array, values)
        return _masked(builder, "load", _VECTOR, [*place, _VECTOR(None)])

    return _LANES(array, types.intp, types.intp), code


@intrinsic
def into_row(typing: Any, array: Any, row: Any, first: Any, value: Any) -> Any:
    """Sets what `from_row` gets."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place = _row_part(context, builder, array, values)
        _masked(builder, "store", ir.VoidType(), [values[3], *place])

    return types.void(array, types.intp, types.intp, _LANES), code


@intrinsic
def if_above(typing: Any, value: Any, bound: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if value > bound else otherwise`."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return _LANES(*[_LANES] * 4), code


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return _LANES(_LANES), code
