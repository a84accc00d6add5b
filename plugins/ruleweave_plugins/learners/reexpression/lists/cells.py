"""The grid of tokens as one flat array, in which a join is two writes.

A token is held at one of its cells, its *anchor*, which is that of its older member. Each of its
other cells links to a cell nearer the anchor, as in a union-find forest.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.errors import InputError
from ruleweave.grids.bits import ELIMINATED, MISSING, Grid
from ruleweave.grids.tokens import BLANK, Tokens

Int32s = NDArray[np.int32]
MAX_CELLS = 1_000_000_000
LINK = BLANK - 1
"""A link to cell i is stored as `LINK - i`."""


def flattened(tokens: Tokens, reach: Sequence[int]) -> tuple[Grid, Int32s]:
    """A copy of the cells, with margins that keep shifts of up to `reach` from wrapping."""
    grid = tokens.grid.reaching(reach)
    if math.prod(grid.padded) > MAX_CELLS:
        raise InputError(f"with its margins, the grid exceeds the limit of {MAX_CELLS:,} cells")
    if tokens.codes.min(initial=0) < BLANK or tokens.codes.max(initial=0) >= len(tokens.alphabet):
        raise InputError("a cell holds a code that is not a letter; are the tokens parsed already?")
    cells = np.full(grid.padded, MISSING, np.int32)
    cells[tuple(map(slice, grid.shape))] = tokens.codes
    return grid, cells.reshape(-1)


def as_tokens(cells: Int32s, grid: Grid, given: Tokens, size: int) -> Tokens:
    """The parse that the cells hold. It takes over their memory."""
    cells[cells <= LINK] = ELIMINATED
    codes = cells.reshape(grid.padded)[tuple(map(slice, grid.shape))]
    return Tokens(given.alphabet, given.axes, codes, size)


@jit
def list_letters(cells: Int32s, letters: int, anchors: Int32s) -> NDArray[np.int64]:
    """Fill `anchors` with the cells of each letter in turn. Returns where each letter's start."""
    starts = np.zeros(letters + 2, np.int64)
    for code in cells:
        if code >= 0:
            starts[code + 2] += 1
    for letter in range(letters):
        starts[letter + 2] += starts[letter + 1]
    for cell, code in enumerate(cells):
        if code >= 0:
            anchors[starts[code + 1]] = cell
            starts[code + 1] += 1
    return starts[:-1]


@jit
def anchor_of(cells: Int32s, cell: int) -> int:
    """The anchor of the token that covers a cell. A cell that none covers is its own."""
    while cells[cell] <= LINK:
        cell = LINK - cells[cell]
    return cell


@jit
def join(cells: Int32s, anchor: int, absorbed: int, token: int) -> None:
    """Make one token of those at two anchors."""
    cells[anchor], cells[absorbed] = token, LINK - anchor
