"""Turning a table into bits: one for each bin of each column."""

import math
from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.tables.conditions import Cause, format_cause
from ruleweave.tables.contracts import State
from ruleweave.tables.table import Column, Numbers, Table
from ruleweave_toolkit.bins import MAX_LEVELS, UNKNOWN, Bins, fit_bins

MAX_BINS = 256
_BITS_AT_ONCE = 64


@attrs.frozen(slots=False)
class Binariser:
    """A column of two bins is one bit. Any other is a bit for each bin, and these are siblings."""

    columns: tuple[Bins, ...]

    @property
    def causes(self) -> list[Cause]:
        """The conditions under which each bit is 1."""
        return [bins.cause(code) for bins in self.columns for code in _bit_codes(bins)]

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The bits, named by their conditions."""
        return tuple(variable for bins in self.columns for variable in _variables(bins))

    def transform(self, table: Table) -> Bits:
        """A cell that falls in no bin leaves its column's bits missing."""
        variables, grid = self.variables, Grid(("row",), (table.rows,))
        ones, missing = (np.zeros((len(variables), grid.words), np.uint64) for _ in range(2))
        start = 0
        for bins in self.columns:
            codes, wanted = bins.codes(table[bins.column]), _bit_codes(bins)
            missing[start : start + len(wanted)] = grid.pack([codes == UNKNOWN])
            for first in range(0, len(wanted), _BITS_AT_ONCE):
                some = np.array(wanted[first : first + _BITS_AT_ONCE], np.int16)
                ones[start : start + len(some)] = grid.pack(codes == some[:, None])
                start += len(some)
        zeros = grid.pack(np.ones((1, table.rows), np.bool_)) & ~(ones | missing)
        return Bits(variables, grid, ones, zeros, missing)

    def state(self) -> State:
        """What `load_binariser` needs."""
        return {"columns": [attrs.asdict(bins) for bins in self.columns]}


def fit_binariser(
    table: Table, bins: int | None = None, weights: NDArray[np.float64] | None = None
) -> Binariser:
    """Cut numbers into at most `bins` intervals: by default 5 to 32, as the rows allow.

    A column of 0s and 1s is always one bit. Any other column that never varies gives none.
    """
    rows = table.rows if weights is None else weights.sum()
    count = min(32, max(5, round(math.sqrt(rows) / 6))) if bins is None else bins
    found = (_fit_column(column, count, weights) for column in table.columns)
    return Binariser(tuple(each for each in found if len(each) > 1))


def load_binariser(state: State) -> Binariser:
    """Rebuild a binariser from a file."""
    return Binariser(tuple(_load_bins(each) for each in state["columns"]))


def _fit_column(column: Column, count: int, weights: NDArray[np.float64] | None) -> Bins:
    if isinstance(column, Numbers) and column.kind == "number":
        values = column.values
        if ((values == 0) | (values == 1) | np.isnan(values)).all():
            return Bins(column.name, (0.0,))
    bins = fit_bins(column, count, weights)
    return attrs.evolve(bins, blanks=False) if bins.present == 2 else bins


def _load_bins(state: State) -> Bins:
    cuts, levels = tuple(map(float, state["cuts"])), state["levels"]
    levels = None if levels is None else tuple(map(str, levels))
    bins = Bins(str(state["column"]), cuts, levels, bool(state["blanks"]), bool(state["dated"]))
    if not 2 <= len(bins) <= MAX_LEVELS + 1 or not np.all(np.diff(cuts) > 0):
        raise ValueError(f"the bins of {bins.column!r} are too many or out of order")
    return bins


def _bit_codes(bins: Bins) -> range:
    return range(1, 2) if len(bins) == 2 else range(len(bins))


def _variables(bins: Bins) -> Iterator[Variable]:
    for code in _bit_codes(bins):
        is_flag = bins.cuts == (0.0,) and len(bins) == 2 and not bins.dated
        name = bins.column if is_flag else format_cause(bins.cause(code))
        yield Variable(name, bins.column, exclusive=len(bins) > 2)
