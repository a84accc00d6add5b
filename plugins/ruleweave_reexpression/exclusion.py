"""Carrying out an `Exclusion`: the zeros that a new expression's ones imply in older variables.

A variable is excluded wherever one of its members is, so each takes a shift or two, whatever its
size.
"""

import math

from ruleweave_reexpression.parse import ALWAYS, Parse, Records
from ruleweave_reexpression.rows import (
    ALL,
    NONE,
    entry,
    inner,
    part,
    widen,
)
from ruleweave_reexpression.shapes import GROUP, GROUP_BITS, Integers
from ruleweave_toolkit.counting import popcount


@inner
def entropy(ones: int, zeros: int) -> float:
    """The bits that a variable's states take, coded by their frequencies."""
    if ones == 0 or zeros == 0:
        return 0.0
    share = ones / (ones + zeros)
    return -ones * math.log2(share) - zeros * math.log2(1.0 - share)


@inner
def recost(record: Records) -> float:
    """Update a variable's cost, and return its fall."""
    old, record.cost = record.cost, entropy(record.ones, record.zeros) / record.repeats
    return float(old - record.cost)


@part
def spread(parse: Parse, variable: int) -> None:
    """Give each older variable that is watched a mask of its excluded cells."""
    variables, is_watched = parse.variables, False
    for old in range(variable):
        variables[old].claimed = variables[old].excluded = -1
        is_watched |= variables[old].watched > variable
    if not is_watched:
        return
    ones, length, used = parse.values[variable], parse.values.shape[1], 0
    for leaf in parse.leaves[variables[variable].leaf_start : variables[variable].leaf_stop]:
        record = variables[leaf & GROUP]
        is_fresh = record.claimed < 0
        if is_fresh:
            record.claimed, used = used, used + length
        widen(parse.masks[record.claimed :], ones, -(leaf >> GROUP_BITS), is_fresh)
    for old in range(variable):
        record = variables[old]
        is_sibling = record.solid and not record.arity
        for turn in range(max(is_sibling, 2 * record.arity) if record.watched > variable else 0):
            member = parse.members[old, turn >> 1]
            used_by = record if is_sibling else variables[member.variable]
            source = variables[used_by.group].claimed
            if turn & 1:
                source = used_by.excluded if member.value and used_by.arity else -1
            if source >= 0 and used_by.lacks == record.lacks:  # context is never used up
                is_fresh = record.excluded < 0
                if is_fresh:
                    record.excluded, used = used, used + length
                source_row = parse.masks[source : source + length]
                widen(parse.masks[record.excluded :], source_row, member.offset, is_fresh)


@part
def exclude(parse: Parse, variable: int, undo: bool) -> float:
    """Eliminate the zeros that `spread` found, or put them back. Returns the bits saved."""
    saved, anyway = 0.0, ALL if undo else NONE
    for old in range(variable):
        record = parse.variables[old]
        if record.excluded < 0:
            continue
        mask, defined = parse.masks[record.excluded :], parse.defined[old]
        free, lost = parse.free[record.free], 0
        for word in range(len(defined)):
            mask[word] &= defined[word] | anyway
            defined[word] ^= mask[word]
            lost += popcount(mask[word] & free[word])
        if lost and record.watched == ALWAYS:
            record.zeros += lost if undo else -lost
            saved += recost(record)
    return saved


@entry
def exclude_at_last(parse: Parse, start: int, stop: int, waiting: Integers) -> None:
    """Catch up on the exclusions of variables that were not watched, from the newest back.

    At first no variable is `claimed`. `waiting` has room for a (variable, offset) for each leaf.
    """
    variables, length, excluded = parse.variables, parse.values.shape[1], parse.scratch[0]
    for variable in range(stop - 1, start - 1, -1):
        record, is_fresh = variables[variable], True
        waiting[0, 0], waiting[0, 1], count = variable, 0, int(record.arity + record.solid > 0)
        while count:
            count -= 1
            opened, offset = waiting[count, 0], waiting[count, 1]
            for slot in range(max(1, variables[opened].arity)):
                member = parse.members[opened, slot]
                used = variables[member.variable] if record.arity else record
                if used.lacks != record.lacks:
                    break
                if variables[used.group].claimed >= 0:
                    claimed = parse.masks[used.group * length : (used.group + 1) * length]
                    widen(excluded, claimed, offset + member.offset, is_fresh)
                    is_fresh = False
                if used.arity and member.value:
                    waiting[count, 0], waiting[count, 1] = member.variable, offset + member.offset
                    count += 1
        defined = parse.defined[variable]
        for word in range(0 if is_fresh else length):
            defined[word] &= ~excluded[word]
        for leaf in parse.leaves[record.leaf_start : record.leaf_stop if record.arity else 0]:
            used = variables[leaf & GROUP]
            claimed = parse.masks[used.group * length :]
            widen(claimed, parse.values[variable], -(leaf >> GROUP_BITS), used.claimed < 0)
            used.claimed = 0
