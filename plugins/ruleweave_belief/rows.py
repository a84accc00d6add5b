"""Arithmetic on a row: one float32 for each slot, held in vector registers.

The Python bodies say what each function means, and run when the JIT is off. Compiled code gets
LLVM vector instructions, which run and compile several times faster than loops over arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from ruleweave.compiled import F, jit

SLOTS = 128
Row = Any

# Nothing here allocates, so there are no references to count; Python calls none of these.
inner: Callable[[F], F] = jit(allocates=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)

_FLOAT, _INDEX, _MASK = ir.FloatType(), ir.IntType(32), ir.IntType(SLOTS)
_VECTOR = ir.VectorType(_FLOAT, SLOTS)


class RowType(types.Type):  # type: ignore[misc]
    """A row, to numba."""


_ROW = RowType("Row")
register_model(RowType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _lowered(result: Any, emit: Callable[..., Any], *overloads: Any) -> Callable[[F], F]:
    """Compile calls of a function to `emit(builder, *arguments)`.

    An array and the indices after it arrive as a pointer to that row; a number arrives as a row.
    """

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        arguments, pending = [], list(zip(call.args, values, strict=True))
        while pending:
            kind, value = pending.pop(0)
            if isinstance(kind, types.Array):
                index = [context.cast(builder, v, k, types.intp) for k, v in pending]
                index += [context.get_constant(types.intp, 0)] * (kind.ndim - len(index))
                array = context.make_array(kind)(context, builder, value)
                first = cgutils.get_item_pointer(context, builder, kind, array, index)
                value, pending = builder.bitcast(first, _VECTOR.as_pointer()), []
            elif kind != _ROW:
                value = _spread(builder, context.cast(builder, value, kind, types.float32))
            arguments.append(value)
        emitted = emit(builder, *arguments)
        return context.get_dummy_value() if result == types.none else emitted

    def register(function: F) -> F:
        class Template(AbstractTemplate):  # type: ignore[misc]
            key = staticmethod(function)

            def generic(self, arguments: Any, named: Any) -> Any:
                applies = not overloads or _ROW in arguments
                return signature(result, *arguments) if applies else None

        infer_global(function, types.Function(Template))
        for kinds in overloads or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *kinds)(lower)
        return function

    return register


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, SLOTS)(None))


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second, flags=["contract"])


def _multiply(builder: Any, first: Any, second: Any) -> Any:
    return builder.fmul(first, second, flags=["contract"])


def _fold(builder: Any, row: Any, join: Callable[..., Any]) -> Any:
    while (half := row.type.count // 2) > 0:
        halves = (ir.VectorType(_INDEX, half)([*range(at, at + half)]) for at in (0, half))
        row = join(builder, *(builder.shuffle_vector(row, row, each) for each in halves))
    return builder.extract_element(row, _INDEX(0))


def _best(builder: Any, row: Any) -> Any:
    tops = builder.fcmp_ordered("==", row, _spread(builder, _fold(builder, row, _larger)))
    first = builder.cttz(builder.bitcast(tops, _MASK), cgutils.false_bit)
    return builder.trunc(builder.and_(first, _MASK(SLOTS - 1)), ir.IntType(64))  # NaN gives 0


def _blend(builder: Any, weights: Any, least: Any, matrix: Any) -> Any:
    word = ir.IntType(64)
    stored = cgutils.alloca_once(builder, ir.ArrayType(_FLOAT, SLOTS))
    stored.align = 64
    builder.store(weights, builder.bitcast(stored, _VECTOR.as_pointer()), align=64)
    heavy = builder.bitcast(builder.fcmp_ordered(">", weights, least), _MASK)
    summed = cgutils.alloca_once_value(builder, _VECTOR(None))
    for first in range(0, SLOTS, 64):
        bits = builder.trunc(builder.lshr(heavy, _MASK(first)), word)
        left = cgutils.alloca_once_value(builder, bits)
        with cgutils.for_range(builder, builder.ctpop(bits)):
            bits = builder.load(left)
            builder.store(builder.and_(bits, builder.sub(bits, word(1))), left)
            slot = builder.add(builder.cttz(bits, cgutils.true_bit), word(first))
            weight = _spread(builder, builder.load(builder.gep(stored, [word(0), slot])))
            term = _multiply(builder, weight, builder.load(builder.gep(matrix, [slot]), align=4))
            builder.store(_add(builder, builder.load(summed), term), summed)
    return builder.load(summed)


for _operator, _emit in (
    (operator.add, _add),
    (operator.mul, _multiply),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    _pairs = (RowType, RowType), (RowType, types.Number), (types.Number, RowType)
    _lowered(_ROW, _emit, *_pairs)(_operator)


@_lowered(_ROW, lambda builder, row: row)
def filled(number: float) -> Row:
    """The same number for every slot."""
    return np.full(SLOTS, number, np.float32)


@_lowered(_ROW, lambda builder, place: builder.load(place, align=4))
def row(array: Any, *index: int) -> Row:
    """The row that begins at an index of a float32 array. Indices left out are 0."""
    return _place(array, index).copy()


@_lowered(types.none, lambda builder, values, place: builder.store(values, place, align=4))
def put(values: Row, array: Any, *index: int) -> None:
    """Store a row, or one number in every slot, where `row` would read it."""
    _place(array, index)[:] = values


def _place(array: Any, index: tuple[int, ...]) -> Any:
    *outer, first = index + (0,) * (array.ndim - len(index))
    return array[tuple(outer)][first : first + SLOTS]


@_lowered(_ROW, _larger)
def larger(first: Row, second: Row) -> Row:
    return np.maximum(first, second)


@_lowered(_ROW, _smaller)
def smaller(first: Row, second: Row) -> Row:
    return np.minimum(first, second)


@_lowered(_ROW, lambda b, x, y, yes, no: b.select(b.fcmp_ordered(">", x, y), yes, no))
def where_above(first: Row, second: Row, yes: Row, no: Row) -> Row:
    return np.asarray(np.where(first > second, yes, no), np.float32)


@_lowered(types.float32, lambda builder, values: _fold(builder, values, _add))
def total(values: Row) -> float:
    return float(values.sum())


@_lowered(types.float32, lambda builder, values: _fold(builder, values, _larger))
def peak(values: Row) -> float:
    return float(values.max())


@_lowered(types.int64, _best)
def best(values: Row) -> int:
    """The first slot with the greatest value."""
    return int(values.argmax())


@_lowered(_ROW, _blend)
def blend(weights: Row, least: float, matrix: Any, *index: int) -> Row:
    """The weighted sum of a matrix's rows, over the weights above `least`."""
    return np.where(weights > least, weights, np.float32(0)) @ matrix[index]
