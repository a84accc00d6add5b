"""Parsing new tokens, by joining each expression's pairs in order of creation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.grids.relations import Pairs
from ruleweave.grids.tokens import Tokens
from ruleweave_plugins.learners.reexpression.lists.cells import (
    Int32s,
    as_tokens,
    flattened,
    join,
    list_letters,
)

Int64s = NDArray[np.int64]


def replay(tokens: Tokens, pairs: Pairs, reach: Sequence[int]) -> Tokens:
    """The parse of some letters. `reach` is the widest gap between two members, on each axis."""
    grid, cells = flattened(tokens, reach)
    letters, size = len(tokens.alphabet), len(tokens.alphabet) + len(pairs.older)
    anchors = np.empty(2 * np.count_nonzero(tokens.codes >= 0), np.int32)
    starts, stops = np.zeros((2, size), np.int64)
    bounds = list_letters(cells, letters, anchors)
    starts[:letters], stops[:letters] = bounds[:-1], bounds[1:]
    offsets = pairs.shifts @ np.array(grid.strides)
    _join_all(cells, anchors, starts, stops, pairs.older, pairs.newer, offsets)
    return as_tokens(cells, grid, tokens, size)


@jit
def _join_all(
    cells: Int32s,
    anchors: Int32s,
    starts: Int64s,
    stops: Int64s,
    olders: Int64s,
    newers: Int64s,
    offsets: Int64s,
) -> None:
    """Each token has a list in `anchors`. A join walks the shorter of two, and cleans it."""
    letters = len(starts) - len(offsets)
    end = stops[letters - 1]
    for index, offset in enumerate(offsets):
        older, newer, token = olders[index], newers[index], letters + index
        walked, back = older, 0
        if stops[newer] - starts[newer] < stops[older] - starts[older]:
            walked, back = newer, offset
        starts[token], kept = end, starts[walked]
        for place in range(starts[walked], stops[walked]):
            cell = anchors[place]
            if cells[cell] != walked:
                continue
            first, second = cell - back, cell - back + offset
            is_inside = 0 <= first < len(cells) and 0 <= second < len(cells)
            if is_inside and cells[first] == older and cells[second] == newer:
                join(cells, first, second, token)
                anchors[end] = first
                end += 1
            else:
                anchors[kept] = cell
                kept += 1
        stops[walked], stops[token] = kept, end
