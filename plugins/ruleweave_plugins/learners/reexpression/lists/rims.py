"""Inheriting relations. A token's *rim* is the cells around it that its letters are related to.

Two tokens are related if one lies on the other's rim. An entry of a rim is one integer: an offset
from the token's anchor, and in its low bits the set of letters that the relation accepts there.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.errors import InputError
from ruleweave.grids.bits import Grid
from ruleweave.grids.relations import Relation
from ruleweave_plugins.learners.reexpression.lists.cells import Int32s, anchor_of

Int64s = NDArray[np.int64]
SET_BITS = 24
SET_MASK = (1 << SET_BITS) - 1
ANY_LETTER = 0
_MAX_SET_CELLS = 1_000_000_000


class Accepted(NamedTuple):
    """Which letters are in each set, and the letter at each cell if some set leaves one out."""

    sets: NDArray[np.bool_]
    letters: Int32s


def letter_rims(
    relations: Sequence[Relation], letters: int, grid: Grid, cells: Int32s
) -> tuple[list[list[int]], Accepted]:
    """The sorted rim of each letter, from the starting relations."""
    numbers = {frozenset(range(letters)): ANY_LETTER}
    rims: list[set[int]] = [set() for _ in range(letters)]
    for (members,) in relations:
        for own, other in (members, members[::-1]):
            offset = int(np.subtract(other.shift, own.shift) @ grid.strides)
            number = numbers.setdefault(frozenset(other.variables), len(numbers))
            for letter in own.variables if offset else ():
                rims[letter].add(offset << SET_BITS | number)
    if len(numbers) > min(SET_MASK, _MAX_SET_CELLS // letters):
        raise InputError(f"the relations name too many sets of letters: {len(numbers):,}")
    sets = np.zeros((len(numbers), letters), bool)
    for row, accepted in zip(sets, numbers, strict=True):
        row[list(accepted)] = True
    return list(map(sorted, rims)), Accepted(sets, cells[: 0 if len(sets) == 1 else None].copy())


@jit
def merge_rims(
    cells: Int32s, anchor: int, older: Int64s, newer: Int64s, offset: int, merged: Int64s
) -> int:
    """Write the rim of the token just joined at `anchor`, and return its length.

    It is both members' rims, less the cells of the token itself.
    """
    moved = offset << SET_BITS
    i = j = length = 0
    while i < len(older) or j < len(newer):
        if j == len(newer) or (i < len(older) and older[i] <= newer[j] + moved):
            entry = older[i]
            i += 1
        else:
            entry = newer[j] + moved
            j += 1
        cell = anchor + (entry >> SET_BITS)
        is_own = 0 <= cell < len(cells) and anchor_of(cells, cell) == anchor
        if not is_own and (length == 0 or merged[length - 1] != entry):
            merged[length] = entry
            length += 1
    return length
