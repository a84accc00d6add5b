"""Creating an expression in a parse: find its matches, then eliminate what they imply."""

import math

from ruleweave.grids.bits import Rows
from ruleweave_plugins.learners.reexpression.reduction import ITSELF, MAX_IMPLICATIONS
from ruleweave_plugins.learners.reexpression.rows.exclusion import entropy, exclude
from ruleweave_plugins.learners.reexpression.rows.parse import Parse
from ruleweave_plugins.learners.reexpression.rows.shapes import mark_fits, mark_overlaps, outline
from ruleweave_plugins.learners.reexpression.rows.words import (
    ALL,
    NONE,
    ONE,
    Row,
    copy_row,
    count_shared,
    entry,
    inner,
    lowest_bit,
    narrow,
    part,
    strike,
)
from ruleweave_plugins.learners.reexpression.search import Records
from ruleweave_toolkit.counting import popcount

REPLAY = -math.inf
"""The floor for expressions that are already chosen, and so need no weighing."""
TOO_LONG = -math.inf
"""What an expression saves if it would pass `MAX_EXTENT`."""


@entry
def join(parse: Parse, start: int, stop: int, floor: float, excludes: bool) -> float:
    """Create the expressions from `start` to `stop`, whose members and implications are set.

    Returns the bits that the last saves, or NaN if an implication is false. If that is not above
    `floor`, the older variables are left as they were.
    """
    saved = 0.0
    for variable in range(start, stop):
        if not outline(parse, variable):
            return TOO_LONG
        _match(parse, variable)
        count = _find_implied(parse, variable)
        if count < 0:
            return math.nan
        saved = _reduce(parse, variable, count, floor, excludes)
    return saved


@part
def _reduce(parse: Parse, variable: int, count: int, floor: float, excludes: bool) -> float:
    """Eliminate what is implied, and put it back unless that saves more than `floor`."""
    for undo in (False, True):
        set_implied(parse, variable, count, undo)
        saved = 0.0
        for slot in range(parse.variables[variable].arity + 1 if floor > REPLAY else 0):
            changed = parse.members[variable, slot - 1].variable if slot else variable
            saved += tally(parse.values, parse.defined, parse.free, parse.variables, changed)
        if undo:
            break
        is_enough = saved > floor
        while excludes:  # exclusion cannot be undone, so in doubt it is first only weighed
            more = exclude(parse, variable, is_enough)
            if is_enough:
                return saved + more
            is_enough = excludes = saved + more > floor
        if is_enough:
            return saved
    return floor


@entry
def tally(values: Rows, defined: Rows, free: Rows, variables: Records, variable: int) -> float:
    """Count a variable's states afresh. Returns the fall in its cost."""
    record, ones, states = variables[variable], 0, 0
    for word in range(values.shape[1]):
        states += popcount(defined[variable, word] & free[record.free, word])
        ones += popcount(defined[variable, word] & values[variable, word])
    record.ones, record.zeros = ones, states - ones
    old, record.cost = record.cost, entropy(ones, states - ones) / record.repeats
    return float(old - record.cost)


@part
def _match(parse: Parse, variable: int) -> None:
    """Set the expression's values, and where it is defined or missing."""
    new, values, defined = (
        parse.variables[variable],
        parse.values[variable],
        parse.defined[variable],
    )
    mark_fits(defined, parse.boxes[variable], parse.axes)
    if len(parse.missing):
        _find_missing(parse, variable)
    copy_row(values, defined)
    for slot in range(new.arity):
        member = parse.members[variable, slot]
        old_values, old_defined = parse.values[member.variable], parse.defined[member.variable]
        narrow(values, old_values, old_defined, member.offset, member.value)
        if parse.variables[member.variable].lacks != new.lacks:
            narrow(defined, old_values, old_defined, member.offset, member.value)
    if len(parse.missing):
        missing = parse.missing[variable]
        for word in range(len(missing)):
            missing[word] &= ~values[word]
            defined[word] &= ~missing[word]
    pattern = parse.scratch[0, : (new.span >> 6) + 2]
    if mark_overlaps(pattern, parse.leaves[new.leaf_start : new.leaf_stop]):
        _take_greedily(values, defined, pattern, parse.scratch[1])
    new.cost = 0.0


@part
def _find_missing(parse: Parse, variable: int) -> None:
    """Mark the cells at which each member matches or is missing."""
    possible, either = parse.missing[variable], parse.scratch[0]
    copy_row(possible, parse.defined[variable])
    for slot in range(parse.variables[variable].arity):
        member = parse.members[variable, slot]
        values, defined = parse.values[member.variable], parse.defined[member.variable]
        missing, flip = parse.missing[member.variable], NONE if member.value else ~NONE
        for word in range(len(either)):
            either[word] = missing[word] | (defined[word] & (values[word] ^ flip))
        narrow(possible, either, either, member.offset, member.value | 1)


@inner
def _take_greedily(values: Row, defined: Row, overlaps: Row, spare: Row) -> None:
    """In raster order, let each match eliminate the later cells that would overlap it."""
    count = 0
    for word in range(len(overlaps)):
        spare[count] = word
        count += overlaps[word] != NONE
    for word in range(len(values)):
        waiting = values[word] & defined[word]
        while waiting:
            strike(defined, overlaps, spare[:count], 64 * word + lowest_bit(waiting))
            waiting &= (waiting - ONE) & defined[word]
        values[word] &= defined[word]


@part
def _find_implied(parse: Parse, variable: int) -> int:
    """Put each implication's states in a scratch row. Returns how many, or -1 if one is false."""
    members = parse.members[variable]
    for index in range(MAX_IMPLICATIONS):
        implication = parse.implications[variable, index]
        if not implication.given:
            return index
        then, implied = members[implication.then], parse.scratch[index + 1]
        copy_row(implied, parse.defined[then.variable])
        for slot in range(ITSELF + 1):
            if implication.given >> slot & 1:
                given = variable if slot == ITSELF else members[slot].variable
                offset = (0 if slot == ITSELF else members[slot].offset) - then.offset
                value = implication.values >> slot & 1
                narrow(implied, parse.values[given], parse.defined[given], offset, value)
        ones = count_shared(implied, parse.values[then.variable])
        if ones != (count_shared(implied, implied) if implication.value else 0):
            return -1
    return MAX_IMPLICATIONS


@part
def set_implied(parse: Parse, variable: int, count: int, is_defined: bool) -> None:
    """Eliminate the states that `_find_implied` found, or put them back."""
    state = ALL if is_defined else NONE
    for index in range(count):
        then = parse.members[variable, parse.implications[variable, index].then]
        defined, implied = parse.defined[then.variable], parse.scratch[index + 1]
        for word in range(len(defined)):
            defined[word] = (defined[word] & ~implied[word]) | (implied[word] & state)
