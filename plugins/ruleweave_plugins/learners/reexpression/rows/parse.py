"""The data as it is being re-expressed, in the flat arrays that compiled code works on.

Creating an expression changes no variable's `values`, only where they are `defined`.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Grid, Rows, Shift, Variable
from ruleweave.grids.relations import MAX_AXES, MAX_MEMBERS
from ruleweave_plugins.learners.reexpression.reduction import IMPLICATION, MAX_IMPLICATIONS
from ruleweave_plugins.learners.reexpression.rows.words import Row, entry, guarded, inner
from ruleweave_plugins.learners.reexpression.search import Records, enlarge, record_type

MAX_EXTENT = 960
"""The most cells that an expression may span along an axis. Two of them fit a coded shift."""
MAX_LEAVES = 4096
"""The most cells in an expression. Finding its overlaps takes time in the square of this."""
MAX_WORDS = 125_000_000
"""The most words of all variables' values together: a gigabyte."""
SHIFT_BITS = 12
"""A shift is coded in one integer, with this many bits an axis. Codes add and sort as shifts do."""
ALWAYS = 2**62
"""In learning, every variable is watched, so that what an expression saves is exact."""

VARIABLE = record_type(
    [
        ("group", "i8"),  # itself, or the first of its siblings
        ("lacks", "i8"),  # a bit for each axis that it lacks
        ("repeats", "i8"),
        ("solid", "i8"),  # built on a category, and so only ever required to be 1
        ("free", "i8"),  # its row of Parse.free
        ("prior", "f8"),
        ("ones", "i8"),
        ("zeros", "i8"),
        ("cost", "f8"),  # its share of the naive entropy
        ("watched", "i8"),  # exclusions by older expressions than this reach it at once
        ("arity", "i8"),
        ("leaf_start", "i8"),
        ("leaf_stop", "i8"),
        ("span", "i8"),  # the bits between the corners of its bounding box
        ("claimed", "i8"),  # the last two are rows of Parse.masks, or -1: see exclusion.py
        ("excluded", "i8"),
    ]
)
MEMBER = record_type([("variable", "i8"), ("code", "i8"), ("value", "i8"), ("offset", "i8")])
AXIS = record_type([("length", "i8"), ("stride", "i8")])


class Parse(NamedTuple):
    """Each array up to `boxes` has a row for each variable, and room for more."""

    values: Rows
    defined: Rows
    missing: Rows  # no rows, if nothing is missing
    variables: Records
    members: Records
    implications: Records  # see reduction.Slots; a row ends at one with nothing given
    boxes: NDArray[np.int64]  # the least and greatest shift of its cells along each axis
    leaves: NDArray[np.int64]  # see shapes.py
    masks: Row
    free: Rows  # where a sibling's 0 is not implied by a later sibling's 1
    axes: Records  # MAX_AXES of them, of which the first may be unused
    scratch: Rows  # one for each implication, between two that any step may use


def begin(bits: Bits, room: int, leaf_room: int) -> Parse:
    """A parse of the inputs, with room for some expressions and for so many leaves in all."""
    grid, count = bits.grid, len(bits.variables)
    capacity, defined = count + room, bits.ones | bits.zeros
    cells = grid.pack(np.ones((1,) * (1 + len(grid.axes)), bool))
    missing = cells & ~defined
    variables = _describe(bits, capacity)
    axes = np.ones(MAX_AXES, AXIS)
    axes[-len(grid.axes) :] = list(zip(grid.shape, grid.strides, strict=True))
    free = _free_rows(bits, variables)
    leaves = np.empty(leaf_room, np.int64)
    leaves[:count] = variables["group"][:count]
    return Parse(
        values=guarded(bits.ones & cells, capacity),
        defined=guarded(defined & cells, capacity),
        missing=guarded(missing, capacity) if missing.any() else guarded(missing[:0], 0),
        variables=variables,
        members=np.zeros((capacity, MAX_MEMBERS), MEMBER),
        implications=np.zeros((capacity, MAX_IMPLICATIONS), IMPLICATION),
        boxes=np.zeros((capacity, 2, MAX_AXES), np.int64),
        leaves=leaves,
        masks=_masks(capacity, grid.words),
        free=guarded(free, len(free)),
        axes=axes,
        scratch=np.zeros((MAX_IMPLICATIONS + 2, grid.words + 2), np.uint64),
    )


def most_variables(grid: Grid) -> int:
    """How many variables the limit on memory allows."""
    return MAX_WORDS // (grid.words + 2)


def check_size(grid: Grid, variables: int) -> None:
    """Refuse more variables than fit."""
    if variables > most_variables(grid):
        raise InputError(
            f"{variables:,} variables of {math.prod(grid.padded):,} cells each are more "
            f"than the limit of {64 * MAX_WORDS:,} states; use less data at a time"
        )


def with_capacity(parse: Parse, capacity: int) -> Parse:
    """The parse, with room for more variables."""
    names = ["values", "defined", "variables", "members", "implications", "boxes"]
    names += ["missing"] if len(parse.missing) else []
    for name in names:
        enlarge(getattr(parse, name), capacity)
    return parse._replace(masks=_masks(capacity, parse.values.shape[1]))


def finish(parse: Parse, variables: tuple[Variable, ...], grid: Grid) -> Bits:
    """The parse as bits. They take over its memory, so it cannot be used again."""
    count = len(variables)
    _split(parse.values, parse.defined, parse.free, parse.variables[:count])
    ones, zeros = (
        rows.reshape(-1)[: count * grid.words].reshape(count, grid.words)
        for rows in (parse.values, parse.defined)
    )
    missing = parse.missing[:count, 1:-1] if len(parse.missing) else np.zeros(ones.shape, np.uint64)
    return Bits(variables, grid, ones, zeros, missing)


@lru_cache(4096)
def shift_code(shift: Shift) -> int:
    code = 0
    for steps in shift:
        code = (code << SHIFT_BITS) + steps
    return code


@lru_cache(4096)
def coded_shift(code: int, axes: int) -> Shift:
    half = 1 << (SHIFT_BITS - 1)
    code += shift_code((half,) * axes)
    return tuple((code >> SHIFT_BITS * axis) % (2 * half) - half for axis in range(axes))[::-1]


@inner
def steps_along(code: int, axis: int) -> int:
    """One part of a coded shift."""
    place, half = SHIFT_BITS * (MAX_AXES - 1 - axis), 1 << (SHIFT_BITS - 1)
    rounded = (code + ((1 << place) >> 1)) >> place
    return ((rounded + half) & (2 * half - 1)) - half


@inner
def offset_of(code: int, axes: Records) -> int:
    """A coded shift, in bits."""
    offset = 0
    for axis in range(MAX_AXES if code else 0):
        offset += steps_along(code, axis) * axes[axis].stride
    return offset


def lacked(variable: Variable, axes: tuple[str, ...]) -> int:
    """A bit for each axis that the variable lacks."""
    return sum(1 << MAX_AXES - len(axes) + axes.index(axis) for axis in variable.lacks)


def _masks(capacity: int, words: int) -> Row:
    return np.empty((2 * capacity + 1) * (words + 2), np.uint64)


def _describe(bits: Bits, capacity: int) -> Records:
    records = np.zeros(capacity, VARIABLE)
    inputs = records[: len(bits.variables)]
    inputs["group"] = inputs["leaf_start"] = np.arange(len(inputs))
    inputs["leaf_stop"] = inputs["leaf_start"] + 1
    inputs["prior"] = [variable.prior for variable in bits.variables]
    inputs["repeats"] = 1
    for index, variable in enumerate(bits.variables):
        if variable.lacks:
            inputs["lacks"][index] = lacked(variable, bits.grid.axes)
            inputs["repeats"][index] = bits.grid.repeats(variable)
    for group in bits.siblings():
        inputs["group"][group] = group[0]
        inputs["solid"][group] = 1
    return records


def _free_rows(bits: Bits, variables: Records) -> Rows:
    """Row 0 is all ones, for variables without later siblings. Each other has a row of its own."""
    rows = [np.full((1, bits.grid.words), 2**64 - 1, np.uint64)]
    count = 1
    for group in bits.siblings():
        taken = np.bitwise_or.accumulate(bits.ones[group[:0:-1]])
        if (bits.ones[group[-2::-1]] & taken).any():
            source = bits.variables[group[0]].source
            raise InputError(f"the bits of {source!r} exclude each other, but two are 1 at once")
        variables["free"][group[-2::-1]] = np.arange(count, count + len(taken))
        rows.append(~taken)
        count += len(taken)
    return np.concatenate(rows)


@entry
def _split(values: Rows, defined: Rows, free: Rows, variables: Records) -> None:
    """Turn values and definedness into ones and zeros, in place, closing up the guards."""
    words = values.shape[1] - 2
    ones, zeros = values.flat, defined.flat
    for variable in range(len(variables)):
        for word in range(words):
            value = values[variable, word + 1]
            kept = defined[variable, word + 1] & free[variables[variable].free, word + 1]
            ones[variable * words + word] = kept & value
            zeros[variable * words + word] = kept & ~value
