"""Carrying out an `Exclusion`: the zeros that a new expression's ones imply in older variables.

A variable is excluded wherever one of its members is, so each takes a shift or two, whatever its
size. The work is confined to the segments of the row around the new ones, laid end to end: a rare
token costs as much as it occurs, however long the text.
"""

import math

import numpy as np

from ruleweave_reexpression.parse import Parse
from ruleweave_reexpression.rows import NONE, Row, clear, copy_row, inner, lowest_bit, widen
from ruleweave_reexpression.shapes import GROUP, GROUP_BITS, Integers
from ruleweave_toolkit.counting import popcount

_BRIDGED = 8
"""Segments that are fewer words apart than this are joined, since each has an overhead."""


@inner
def entropy(ones: int, zeros: int) -> float:
    """The bits that a variable's states take, coded by their frequencies."""
    if ones == 0 or zeros == 0:
        return 0.0
    share = ones / (ones + zeros)
    return -ones * math.log2(share) - zeros * math.log2(1.0 - share)


@inner
def find_segments(segments: Integers, values: Row, reach: int) -> int:
    """List the ranges of words within `reach` bits of a one. Returns how many there are."""
    count = 0
    for word in range(len(values)):
        if values[word]:
            start = max(1, (64 * word + lowest_bit(values[word]) - reach) >> 6)
            if count == 0 or start >= segments[count - 1, 1] + _BRIDGED:
                segments[count, 0] = start
                count += 1
            segments[count - 1, 1] = min(len(values) - 1, ((64 * word + 63 + reach) >> 6) + 1)
    return count


@inner
def spread(parse: Parse, variable: int) -> int:
    """Mask the cells that the expression claims, and those excluded. Returns how many segments."""
    variables, reach = parse.variables, 0
    for old in range(variable):
        variables[old].claimed = variables[old].excluded = -1
        reach = max(reach, variables[old].span)
    count = find_segments(parse.segments, parse.values[variable], reach + variables[variable].span)
    length = _gather(parse.scratch[0], parse.values[variable], parse.segments[:count])
    used = 0
    for leaf in parse.leaves[variables[variable].leaf_start : variables[variable].leaf_stop]:
        record = variables[leaf & GROUP]
        if record.claimed < 0:
            record.claimed, used = used, used + length
            clear(parse.masks[record.claimed : used])
        claimed = parse.masks[record.claimed : record.claimed + length]
        widen(claimed, parse.scratch[0], -(leaf >> GROUP_BITS))
    for old in range(variable):
        record = variables[old]
        for slot in range(record.arity):
            member = parse.members[old, slot]
            part = variables[member.variable]
            if part.lacks != record.lacks:  # context, which is never used up
                break
            for source in (variables[part.group].claimed, part.excluded if member.value else -1):
                if source >= 0:
                    if record.excluded < 0:
                        record.excluded, used = used, used + length
                        clear(parse.masks[record.excluded : used])
                    mask = parse.masks[record.excluded : record.excluded + length]
                    widen(mask, parse.masks[source : source + length], member.offset)
    return count


@inner
def _gather(target: Row, source: Row, segments: Integers) -> int:
    """Lay the segments of a row end to end, between guards. Returns the length."""
    target[0], length = NONE, 1
    for index in range(len(segments)):
        start, stop = segments[index, 0], segments[index, 1]
        copy_row(target[length : length + stop - start], source[start:stop])
        length += stop - start
    target[length] = NONE
    return length + 1


@inner
def exclude(parse: Parse, variable: int, count: int, weigh: bool, commit: bool) -> float:
    """Eliminate the zeros that `spread` found, or only `weigh` them. Returns the bits saved."""
    saved, keep = 0.0, np.uint64(0) if commit else ~NONE
    for old in range(variable):
        record = parse.variables[old]
        is_sibling = record.solid and not record.arity
        source = parse.variables[record.group].claimed if is_sibling else record.excluded
        if source < 0:
            continue
        at, lost = source + 1, 0
        for index in range(count):
            start, stop = parse.segments[index, 0], parse.segments[index, 1]
            defined, free = parse.defined[old, start:stop], parse.free[record.free, start:stop]
            mask = parse.masks[at:]
            for word in range(len(defined)):
                lost += popcount(defined[word] & mask[word] & free[word])
                defined[word] &= ~mask[word] | keep
            at += len(defined)
        if weigh and lost:
            cost = entropy(record.ones, record.zeros - lost) / record.repeats
            saved += record.cost - cost
            if commit:
                record.zeros, record.cost, record.changed = record.zeros - lost, cost, variable
    return saved
