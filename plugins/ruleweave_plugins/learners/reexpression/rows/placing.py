"""The one part of decoding that goes cell by cell: a variable's states may imply its later ones."""

import numpy as np

from ruleweave.grids.bits import Rows
from ruleweave.grids.relations import MAX_MEMBERS
from ruleweave_plugins.learners.reexpression.rows.shapes import Integers
from ruleweave_plugins.learners.reexpression.rows.words import NONE, ONE, Row, entry, inner, strike
from ruleweave_plugins.learners.reexpression.search import Records, record_type
from ruleweave_toolkit.counting import popcount

LOOP = record_type(
    [
        ("step", "i8"),
        ("value", "i8"),
        ("count", "i8"),
        ("distances", "i8", MAX_MEMBERS),
        ("values", "i8", MAX_MEMBERS),
    ]
)
"""An implication of a variable by itself: its states, `distances` back, imply `value`."""


@entry
def place(
    values: Row,
    born: Row,
    stored: Row,
    overlaps: Row,
    overlap_words: Row,
    ranks: Integers,
    loops: Records,
    before: Rows,
    targets: Rows,
) -> int:
    """Complete `values`, which has the ones that other variables imply. Returns the ranks used.

    `born` is where the variable was defined at first, and loses the cells that overlap a one.
    `stored` is where no other variable implies it. For each loop, `before` is where the variable
    was defined before that step, and `targets` is where the other states that it is given hold.
    """
    used = passed = 0
    for word in range(len(values)):
        count = popcount(stored[word] & born[word])
        if not (len(loops) or values[word] or (used < len(ranks) and ranks[used] < passed + count)):
            passed += count
            continue
        implied, values[word] = values[word], NONE
        for bit in range(64):
            cell = ONE << np.uint64(bit)
            if not born[word] & cell:
                continue
            value = _follow_loops(values, born, loops, before, targets, 64 * word + bit)
            if value < 0 and stored[word] & cell:
                value = int(used < len(ranks) and ranks[used] == passed)
                used, passed = used + value, passed + 1
            if value > 0 or (value < 0 and implied & cell):
                values[word] |= cell
                strike(born, overlaps, overlap_words, 64 * word + bit)
    return used


@inner
def _follow_loops(
    values: Row, born: Row, loops: Records, before: Rows, targets: Rows, cell: int
) -> int:
    """The value that the first loop to apply gives a cell, or -1."""
    for index in range(len(loops)):
        loop, holds = loops[index], _bit(targets[index], cell)
        for slot in range(loop["count"] if holds else 0):
            given = max(0, cell - loop.distances[slot])
            holds &= _bit(before[index], given) & _bit(born, given)
            holds &= _bit(values, given) == loop.values[slot]
        if holds:
            for later in range(index + 1, len(loops)):
                if loops[later].step > loop.step:
                    before[later, cell >> 6] &= ~(ONE << np.uint64(cell & 63))
            return int(loop.value)
    return -1


@inner
def _bit(row: Row, cell: int) -> int:
    return popcount(row[cell >> 6] >> np.uint64(cell & 63) & ONE)
