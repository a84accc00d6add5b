"""Arithmetic on a row: one float32 for each slot, held in vector registers.

The Python bodies say what each function means, and run when the JIT is off. Compiled code gets
LLVM vector instructions, which run and compile several times faster than loops over arrays.
There a row may also be `halved`, and whatever is computed from it then costs half as much.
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
# numba optimises all that a function calls once more, so each level of calls costs compile time.
inlined: Callable[[F], F] = jit(allocates=False, inline="always")

_FLOAT, _INDEX, _WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class RowType(types.Type):  # type: ignore[misc]
    """A row of some width, to numba."""

    def __init__(self, width: int) -> None:
        super().__init__(f"Row{width}")
        self.width = width


_NARROWEST = object()  # as a result: a row as wide as the narrowest argument
register_model(RowType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(_FLOAT, kind.width))
)


def _width(*kinds: Any) -> int:
    return min((kind.width for kind in kinds if isinstance(kind, RowType)), default=SLOTS)


def _lowered(result: Any, emit: Callable[..., Any], *overloads: Any) -> Callable[[F], F]:
    """Compile calls of a function to `emit(builder, *arguments)`.

    An array and the indices after it arrive as a pointer to that row; a number arrives as a row.
    """

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        arguments, pending = [], list(zip(call.args, values, strict=True))
        width = _width(*call.args, call.return_type)
        while pending:
            kind, value = pending.pop(0)
            if isinstance(kind, types.Array):
                index = [context.cast(builder, v, k, types.intp) for k, v in pending]
                index += [context.get_constant(types.intp, 0)] * (kind.ndim - len(index))
                array = context.make_array(kind)(context, builder, value)
                first = cgutils.get_item_pointer(context, builder, kind, array, index)
                value = builder.bitcast(first, ir.VectorType(_FLOAT, width).as_pointer())
                pending = []
            elif isinstance(kind, RowType):
                value = _part(builder, value, 0, width)
            else:
                value = _spread(builder, context.cast(builder, value, kind, types.float32), width)
            arguments.append(value)
        emitted = emit(builder, *arguments)
        return context.get_dummy_value() if result == types.none else emitted

    def register(function: F) -> F:
        class Template(AbstractTemplate):  # type: ignore[misc]
            key = staticmethod(function)

            def generic(self, arguments: Any, named: Any) -> Any:
                if overloads and not any(isinstance(each, RowType) for each in arguments):
                    return None
                kind = RowType(_width(*arguments)) if result is _NARROWEST else result
                return signature(kind, *arguments)

        infer_global(function, types.Function(Template))
        for kinds in overloads or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *kinds)(lower)
        return function

    return register


def _spread(builder: Any, number: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(_FLOAT, width)(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, width)(None))


def _part(builder: Any, row: Any, first: int, width: int) -> Any:
    if width == row.type.count:
        return row
    lanes = ir.VectorType(_INDEX, width)([*range(first, first + width)])
    return builder.shuffle_vector(row, row, lanes)


def _above(builder: Any, row: Any, bar: Any, comparison: str = ">") -> Any:
    """A bit for each slot."""
    return builder.bitcast(builder.fcmp_ordered(comparison, row, bar), ir.IntType(row.type.count))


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
        row = join(builder, _part(builder, row, 0, half), _part(builder, row, half, half))
    return builder.extract_element(row, _INDEX(0))


def _best(builder: Any, row: Any) -> Any:
    width = row.type.count
    tops = _above(builder, row, _spread(builder, _fold(builder, row, _larger), width), ">=")
    first = builder.trunc(builder.cttz(tops, cgutils.false_bit), _WORD)
    return builder.and_(first, _WORD(width - 1))  # NaN gives 0


def _heaviest(builder: Any, row: Any) -> Any:
    """Floats that are not negative sort as integers do, so the last bits can carry the slot."""
    width, whole = row.type.count, ir.VectorType(_INDEX, row.type.count)
    rounded = builder.and_(builder.bitcast(row, whole), whole([-SLOTS] * width))
    marked = builder.or_(rounded, whole([*range(width)]))
    top = _fold(builder, marked, lambda b, x, y: b.select(b.icmp_signed(">", x, y), x, y))
    return builder.zext(builder.and_(top, _INDEX(SLOTS - 1)), _WORD)


def _blend(builder: Any, weights: Any, least: Any, matrix: Any) -> Any:
    width = weights.type.count
    stored = cgutils.alloca_once(builder, ir.ArrayType(_FLOAT, width))
    stored.align = 64
    builder.store(weights, builder.bitcast(stored, weights.type.as_pointer()), align=64)
    heavy = _above(builder, weights, least)
    left = cgutils.alloca_once_value(builder, heavy)
    summed = cgutils.alloca_once_value(builder, weights.type(None))
    with cgutils.for_range(builder, builder.trunc(builder.ctpop(heavy), _WORD)):
        bits = builder.load(left)
        builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), left)
        slot = builder.trunc(builder.cttz(bits, cgutils.true_bit), _WORD)
        weight = _spread(builder, builder.load(builder.gep(stored, [_WORD(0), slot])), width)
        place = builder.gep(matrix, [builder.mul(slot, _WORD(SLOTS // width))])
        term = _multiply(builder, weight, builder.load(place, align=4))
        builder.store(_add(builder, builder.load(summed), term), summed)
    return builder.load(summed)


for _operator, _emit in (
    (operator.add, _add),
    (operator.mul, _multiply),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    _pairs = (RowType, RowType), (RowType, types.Number), (types.Number, RowType)
    _lowered(_NARROWEST, _emit, *_pairs)(_operator)


@_lowered(_NARROWEST, lambda builder, row: row)
def filled(number: float) -> Row:
    """The same number for every slot."""
    return np.full(SLOTS, number, np.float32)


@_lowered(RowType(SLOTS // 2), lambda builder, row: row)
def halved(values: Row) -> Row:
    """The lower half of a row whose upper half is 0. It halves any row that it is joined with."""
    return values


@_lowered(_NARROWEST, lambda builder, row, model: row)
def like(values: Row, model: Row) -> Row:
    """A row, halved if the model is."""
    return values


@_lowered(_NARROWEST, lambda builder, place: builder.load(place, align=4))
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


@_lowered(_NARROWEST, _larger)
def larger(first: Row, second: Row) -> Row:
    return np.maximum(first, second)


@_lowered(_NARROWEST, _smaller)
def smaller(first: Row, second: Row) -> Row:
    return np.minimum(first, second)


@_lowered(_NARROWEST, lambda b, x, y, yes, no: b.select(b.fcmp_ordered(">", x, y), yes, no))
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


@_lowered(types.int64, _heaviest)
def heaviest(weights: Row) -> int:
    """A slot with the greatest weight, to five digits; faster than `best`."""
    return int(weights.argmax())


@_lowered(_NARROWEST, _blend)
def blend(weights: Row, least: float, matrix: Any, *index: int) -> Row:
    """The weighted sum of a matrix's rows, over the weights above `least`."""
    return np.where(weights > least, weights, np.float32(0)) @ matrix[index]
