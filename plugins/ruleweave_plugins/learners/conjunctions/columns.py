"""A table as small integers, with copied columns and repeated rows merged."""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Floats
from ruleweave.tables.conditions import Cause
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Column, Numbers, Table
from ruleweave_toolkit.bins import Bins, cut_between, distinct, fit_bins, quantile_gaps

Codes = NDArray[np.uint8]
"""Each cell's bin, shape (rows, columns). A level that is too rare to have a bin is 255."""

CODES = 256
# With two sets of quantiles, both tails and the widest gaps, a column has at most 254 bins.
MOST_QUANTILES = 108
TAIL_RANKS = 2 ** np.arange(14)
WIDEST_GAPS = 8


@attrs.frozen(eq=False)
class Scale:
    """The fine bins of one column. A set of bins is an integer, with one bit for each.

    `totals` is each bin's weight. For numbers, `lows` is its lowest value and `means` its mean, in
    any unit. Cuts are rounded only when a condition needs them, so until then the cuts of `bins`
    are each bin's highest value.
    """

    bins: Bins
    totals: Floats
    lows: Floats | None = None
    means: Floats | None = None

    @property
    def ordered(self) -> bool:
        """Whether the column holds numbers."""
        return self.bins.levels is None

    @property
    def filled(self) -> int:
        """The set of all bins but that of missing cells."""
        return (1 << self.bins.present) - 1

    def cause(self, chosen: int) -> Cause:
        """The conditions that select a set of bins: a range, some levels, or the missing cells."""
        bins = self.bins
        if chosen > self.filled:
            return (bins.test("is missing"),)
        if bins.levels is not None:
            levels = tuple(level for code, level in enumerate(bins.levels) if chosen >> code & 1)
            return (bins.test("in", levels) if len(levels) > 1 else bins.test("=", levels[0]),)
        first, end = (chosen & -chosen).bit_length() - 1, chosen.bit_length()
        above = [bins.test(">", self._cut(first))] if first else []
        below = [bins.test("<=", self._cut(end))] if end < bins.present else []
        return (*above, *below) or (bins.test("is present"),)

    def _cut(self, code: int) -> float:
        assert self.lows is not None
        return cut_between(self.bins.cuts[code - 1], self.lows[code])


@attrs.frozen(eq=False)
class Coded:
    """Rows to learn from."""

    scales: tuple[Scale, ...]
    codes: Codes
    labels: Labels

    def take(self, rows: NDArray[np.intp]) -> "Coded":
        """Only these rows."""
        return Coded(self.scales, self.codes.take(rows, axis=0), self.labels.take(rows))


def code_table(table: Table, labels: Labels) -> Coded:
    """Code the columns that vary and are no copy of another, and merge equal rows."""
    count = int(np.clip(math.sqrt(labels.weights.sum()), 16, MOST_QUANTILES))
    kept: dict[tuple[bool, bytes], Scale] = {}
    for column in table.columns:
        scale, codes = _code_column(column, labels.weights, count)
        if len(scale.bins) > 1:
            kept.setdefault((scale.ordered, codes.tobytes()), scale)
    columns = np.frombuffer(b"".join(codes for _, codes in kept), np.uint8)
    columns = columns.reshape(len(kept), table.rows)
    firsts, groups = _equal_rows(columns, labels)
    weights = np.bincount(groups, labels.weights).astype(np.float64)
    merged = Labels(labels.codes[firsts], labels.classes, weights)
    return Coded(tuple(kept.values()), np.ascontiguousarray(columns.T[firsts]), merged)


def _code_column(column: Column, weights: Floats, count: int) -> tuple[Scale, Codes]:
    if not isinstance(column, Numbers):
        bins = fit_bins(column, count, weights)
        codes = bins.codes(column).astype(np.uint8)
        return Scale(bins, _totals(bins, codes, weights)), codes
    present = ~column.missing()
    values, totals = distinct(column.values[present], weights[present])
    if not len(values):
        return Scale(Bins(column.name), totals), np.zeros(len(present), np.uint8)
    scaled = np.nan_to_num(values)
    scaled /= np.abs(scaled).max() or 1.0
    gaps = _fine_gaps(scaled, totals, count)
    bins = Bins(column.name, tuple(values[gaps]), None, not present.all(), column.kind == "date")
    codes = bins.codes(column).astype(np.uint8)
    starts = np.append(0, gaps + 1)
    in_bins = _totals(bins, codes, weights)
    means = np.add.reduceat(scaled * totals, starts) / in_bins[: bins.present]
    return Scale(bins, in_bins, values[starts], means), codes


def _fine_gaps(values: Floats, totals: Floats, count: int) -> NDArray[np.intp]:
    """Where a rule may cut: at quantiles, and for rare classes in the tails and wide gaps."""
    size = len(values)
    if size <= 2 * count:
        return np.arange(size - 1)
    tail = TAIL_RANKS[size > TAIL_RANKS * count]
    ranks = np.concatenate([np.arange(1, count) * size // count, tail, size - tail])
    widths = np.diff(values)
    widest = np.flatnonzero(widths > np.partition(widths, -WIDEST_GAPS - 1)[-WIDEST_GAPS - 1])
    return np.unique(np.concatenate([quantile_gaps(totals, count), ranks - 1, widest]))


def _totals(bins: Bins, codes: Codes, weights: Floats) -> Floats:
    return np.bincount(codes, weights, CODES)[: len(bins)].astype(np.float64)


def _equal_rows(columns: Codes, labels: Labels) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One of each distinct row, and each row's place among them.

    They come in the order of a 64-bit hash, which is random and ignores the table's own order.
    """
    hashes = labels.codes.astype(np.uint64)
    for codes in columns:
        hashes = (hashes << np.uint64(8) | hashes >> np.uint64(56)) ^ codes
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    found, groups = np.unique(hashes, return_inverse=True)
    firsts = np.empty(len(found), np.intp)
    firsts[groups] = np.arange(len(groups))
    return firsts, groups
