"""Carrying out an `Exclusion`: the zeros that a new expression's ones imply in older variables.

A variable is excluded wherever one of its members is, so each takes a shift or two, whatever its
size. Only the words near the new ones are read, so a rare expression is cheap.
"""

import math
from typing import Any

from ruleweave_plugins.learners.reexpression.rows.parse import ALWAYS, Parse
from ruleweave_plugins.learners.reexpression.rows.shapes import GROUP, GROUP_BITS, Integers
from ruleweave_plugins.learners.reexpression.rows.words import (
    ALL,
    NONE,
    Row,
    entry,
    inner,
    part,
    widen,
)
from ruleweave_plugins.learners.reexpression.search import Records
from ruleweave_toolkit.counting import popcount


@inner
def entropy(ones: int, zeros: int) -> float:
    """The bits that a variable's states take, coded by their frequencies."""
    if ones == 0 or zeros == 0:
        return 0.0
    share = ones / (ones + zeros)
    return -ones * math.log2(share) - zeros * math.log2(1.0 - share)


@part
def exclude(parse: Parse, variable: int, commit: bool) -> float:
    """The bits saved by excluding zeros of the watched variables, which happens on `commit`."""
    variables, is_watched, longest = parse.variables, False, 0
    for old in range(variable):
        variables[old].claimed = variables[old].excluded = -1
        is_watched |= variables[old].watched > variable
        longest = max(longest, variables[old].span)
    if not is_watched:
        return 0.0
    reach = (longest + variables[variable].span + 63) >> 6
    length = _gather(parse.values[variable], reach, parse.scratch[0], parse.scratch[-1])
    ones, places, used, saved = parse.scratch[0, :length], parse.scratch[-1, :length], 0, 0.0
    for leaf in parse.leaves[variables[variable].leaf_start : variables[variable].leaf_stop]:
        record = variables[leaf & GROUP]
        is_fresh = record.claimed < 0
        if is_fresh:
            record.claimed, used = used, used + length
        widen(parse.masks[record.claimed :], ones, -(leaf >> GROUP_BITS), is_fresh)
    for old in range(variable):
        record = variables[old]
        if record.watched <= variable:
            continue
        if record.arity and _spread(variables, parse.members[old], old, parse.masks, used, length):
            record.excluded, used = used, used + length
        is_sibling = record.solid and not record.arity
        mask = variables[record.group].claimed if is_sibling else record.excluded
        if mask >= 0:
            free = parse.free[record.free]
            saved += _take(record, parse.defined[old], free, parse.masks[mask:], places, commit)
    return saved


@inner
def _gather(row: Row, reach: int, near: Row, places: Row) -> int:
    """Copy the words within `reach` words of a one, and note their places. Returns how many.

    The copy keeps the guards, and shifts as the row does, since no bit can leave its run of words.
    """
    near[0], places[0], count, uncopied = NONE, NONE, 1, 1
    for word in range(1, len(row) - 1):
        if row[word]:
            stop = min(word + reach + 1, len(row) - 1)
            for place in range(max(uncopied, word - reach), stop):
                near[count], places[count] = row[place], place
                count += 1
            uncopied = stop
    near[count], places[count] = NONE, len(row) - 1
    return count + 1


@inner
def _spread(
    variables: Records, members: Records, variable: int, masks: Row, start: int, length: int
) -> bool:
    """Mask the cells at which a member is claimed or excluded. False if there can be none."""
    is_fresh = True
    for turn in range(2 * variables[variable].arity):
        member = members[turn >> 1]
        used = variables[member.variable]
        source = variables[used.group].claimed
        if turn & 1:
            source = used.excluded if member.value else -1
        if source >= 0 and used.lacks == variables[variable].lacks:  # context is never used up
            widen(masks[start:], masks[source : source + length], member.offset, is_fresh)
            is_fresh = False
    return not is_fresh


@inner
def _take(record: Any, defined: Row, free: Row, mask: Row, places: Row, commit: bool) -> float:
    lost, kept = 0, NONE if commit else ALL
    if len(places) == len(defined):  # this loop is vectorised
        for word in range(len(defined)):
            lost += popcount(defined[word] & mask[word] & free[word])
            defined[word] &= ~mask[word] | kept
    else:
        for index in range(len(places)):
            word = places[index]
            lost += popcount(defined[word] & mask[index] & free[word])
            defined[word] &= ~mask[index] | kept
    if not lost or record.watched != ALWAYS:
        return 0.0
    old, cost = record.cost, entropy(record.ones, record.zeros - lost) / record.repeats
    if commit:
        record.zeros, record.cost = record.zeros - lost, cost
    return float(old - cost)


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
