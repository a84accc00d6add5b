"""How often each pattern occurs in each sample, as a table for a classifier.

Every match counts, whether or not the parse used it: which of two overlapping shapes the parse
takes turns on a single pixel, and is poor evidence. The article counts only those that it used.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Grid, Rows
from ruleweave.grids.contracts import Language
from ruleweave.tables.table import Numbers, Table
from ruleweave_plugins.tasks.patterns.parse import token_of
from ruleweave_plugins.tasks.patterns.reading.cells import check_size
from ruleweave_plugins.tasks.patterns.reading.documents import Documents
from ruleweave_plugins.tasks.patterns.reading.inputs import Grids
from ruleweave_toolkit.counting import set_before


def count_table(language: Language, grids: Grids, zones: int = 1) -> Table:
    """A column for each variable in each zone. Each axis of a sample is cut into `zones`."""
    states = (state for each in language.expressions for state in each.members + each.context)
    shifts = [(0,) * len(grids.axes), *(state.shift for state in states)]
    bits = grids.bits(language.inputs).with_margins(tuple(np.abs(shifts).max(axis=0).tolist()))
    grid = bits.grid
    check_size(len(language.variables), grid.shape)
    is_text = isinstance(grids, Documents)
    starts = (
        grids.starts if isinstance(grids, Documents) else np.arange(len(grids)) * grid.strides[0]
    )
    masks = dict(_zones(grid, zones))
    columns: dict[str, Numbers] = {}
    for index, ones in enumerate(_matches(language, bits)):
        name = _token_name(language, index) if is_text else language.variables[index].name
        for zone, mask in masks.items():
            counts = _between(ones & mask, starts).astype(np.float64)
            columns.setdefault(name + zone, Numbers(name + zone, counts))
    return Table(tuple(columns.values()), len(grids))


def _token_name(language: Language, variable: int) -> str:
    """A column's name keeps no space at its ends, so spaces are made to show."""
    return repr(token_of(language, variable))[1:-1].replace(" ", "␣")


def _matches(language: Language, bits: Bits) -> Iterator[Rows]:
    """The cells at which each variable is 1, with no state eliminated."""
    ones, zeros = list(bits.ones), dict(enumerate(bits.zeros))
    inside = bits.grid.pack(np.ones((1,) * (1 + len(bits.grid.axes)), bool))[0]
    yield from ones
    for expression in language.expressions:
        found = inside
        for variable, shift, value in expression.members + expression.context:
            row = ones[variable] if value else zeros.get(variable, inside & ~ones[variable])
            found = found & _shifted(row, int(np.dot(shift, bits.grid.strides)))
        ones.append(found)
        yield found


def _shifted(row: Rows, offset: int) -> Rows:
    """Cell i takes the value of cell i + offset."""
    words, places = divmod(offset, 64)
    margin = abs(words) + 1
    moved = np.pad(row, margin)[margin + words :][: len(row) + 1]
    low, high = moved[:-1] >> np.uint64(places), moved[1:] << np.uint64(63 - places)
    return np.asarray(low | high << np.uint64(1))


def _between(row: Rows, starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ones from each start to the next, or to the end."""
    ranks = set_before(np.append(row, np.uint64(0)), np.append(starts, 64 * len(row)))
    return np.diff(ranks)


def _zones(grid: Grid, zones: int) -> Iterator[tuple[str, Rows]]:
    """The suffix and the cells of each zone."""
    cut: Sequence[int] = range(1, len(grid.axes)) if zones > 1 else ()
    steps = np.ogrid[tuple(map(slice, grid.shape))]
    for zone in itertools.product(range(zones), repeat=len(cut)):
        cells = np.ones((1,) * len(grid.axes), bool)
        suffix = ""
        for axis, part in zip(cut, zone, strict=True):
            cells = cells & (steps[axis] * zones // grid.shape[axis] == part)
            suffix += f"_{grid.axes[axis]}{part}"
        yield suffix, grid.pack(cells[None])[0]
