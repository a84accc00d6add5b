"""A table as small integers, with copied columns and repeated rows merged."""

import hashlib
import math
from collections.abc import Mapping
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Floats
from ruleweave.tables.conditions import Cause
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Categories, Column, Numbers, Table
from ruleweave_toolkit.bins import CROWD, UNKNOWN, Bins, cut_between, distinct, quantile_gaps
from ruleweave_toolkit.formulas import Formula

Codes = NDArray[np.uint8]
"""Each cell's bin, shape (rows, columns). Missing cells follow the bins, then rare levels."""

CODES = 256
QUANTILES = 1.5  # times the root of the number of rows
# With two sets of quantiles, both tails and the widest gaps, a column has at most 254 bins.
MOST_QUANTILES = 108
TAIL_RANKS = 2 ** np.arange(14)
WIDEST_GAPS = 8
# Of more levels than there are bins, only those with this share of the rows have one.
MOST_LEVELS, COMMON_SHARE = 254, 0.005
FEW_LEVELS = 8  # of more, a level needs a CROWD of rows to have a bin; one row is never enough
# A curve may bend at KNOTS quantiles. It is level beyond its ends, which cut off TAIL of the rows
# each, or TAIL_ROWS. They lie within REACH times the range that BULK at each end would leave.
KNOTS, TAIL, TAIL_ROWS = 12, 0.004, 6
BULK, REACH = 0.03, 0.5
COMPARED_COLUMNS, COMPARED_ROWS = 2000, 500


@attrs.frozen(eq=False, slots=False)
class Scale:
    """The fine bins of one column. A set of bins is an integer, with one bit for each.

    `totals` is each bin's weight. For numbers, `lows` is its lowest value and `means` its mean.
    Cuts are rounded only when a condition needs them, so until then the cuts of `bins`
    are each bin's highest value.
    """

    bins: Bins
    totals: Floats
    lows: Floats = attrs.Factory(lambda: np.zeros(0))
    means: Floats = attrs.Factory(lambda: np.zeros(0))

    @property
    def ordered(self) -> bool:
        """Whether the column holds numbers."""
        return self.bins.levels is None

    @property
    def filled(self) -> int:
        """The set of all bins but that of missing cells."""
        return (1 << self.bins.present) - 1

    @cached_property
    def knots(self) -> Floats:
        """Short numbers at which a curve may bend or end. There must be three bins of numbers."""
        totals = self.totals[: self.bins.present]
        shares = totals.cumsum() / totals.sum()
        tail = min(0.1, max(TAIL, TAIL_ROWS / totals.sum()))
        first, last = shares.searchsorted([tail, 1 - tail]).tolist()
        first, last = self._within_reach(first, last, shares)
        if last - first < 2:
            first, last = 0, len(totals) - 1
        inner = first + quantile_gaps(totals[first : last + 1], KNOTS)
        places = np.unique([first, *inner, last])
        means = 2 * np.unique(self.means[places] / 2)
        gaps = np.diff(means / 2)
        slack = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)) / 3
        return np.array(list(map(_shortest, means.tolist(), slack.tolist())))

    def _within_reach(self, first: int, last: int, shares: Floats) -> tuple[int, int]:
        """The same bins, less any whose outliers would decide the slope of a line."""
        low, high = (self.means[shares.searchsorted([BULK, 1 - BULK])] / 4).tolist()
        if low == high:
            return first, last
        reach = [low - (high - low) * REACH, high + (high - low) * REACH]
        start, end = (self.means / 4).searchsorted(reach).tolist()
        return max(first, start), min(last, end - 1)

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
        return cut_between(self.bins.cuts[code - 1], self.lows[code])


def _shortest(value: float, slack: float) -> float:
    """The number with the fewest digits that is within `slack` of a value."""
    if abs(value) <= slack:
        return 0.0
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(each for each in rounded if abs(each - value) <= slack)


@attrs.frozen(eq=False)
class Coded:
    """Rows to learn from: the `rows` of `table`, whose last columns are the `derived` ones.

    `dropped` names the columns that were constant or copies.
    """

    scales: tuple[Scale, ...]
    codes: Codes
    labels: Labels
    table: Table
    rows: NDArray[np.intp]
    dropped: frozenset[str]
    derived: Mapping[str, Formula] = attrs.Factory(dict)

    def take(self, rows: NDArray[np.intp]) -> "Coded":
        """Only these rows."""
        codes, labels = self.codes.take(rows, axis=0), self.labels.take(rows)
        return attrs.evolve(self, codes=codes, labels=labels, rows=self.rows[rows])

    def like(self, other: "Coded") -> "Coded":
        """The same rows, with the derived columns of some others."""
        scales = other.scales[len(self.scales) :]
        added = [s.bins.codes(other.table[s.bins.column].take(self.rows)) for s in scales]
        codes = np.column_stack([self.codes, *(each.astype(np.uint8) for each in added)])
        return attrs.evolve(other, codes=codes, labels=self.labels, rows=self.rows)


def code_table(table: Table, labels: Labels) -> Coded:
    """Code the columns that vary and are no copy of another, and merge equal rows.

    Columns are taken in the order of their names, so that their order in a file changes nothing.
    """
    kept: dict[tuple[bool, bytes], Scale] = {}
    for column in sorted(table.columns, key=lambda each: (each.name.casefold(), each.name)):
        scale, codes = code_column(column, labels.weights)
        if len(scale.bins) > 1 or scale.totals.sum() < labels.weights.sum() * (1 - 1e-9):
            kept.setdefault((scale.ordered, codes.tobytes()), scale)
    scales, names = list(kept.values()), [scale.bins.column for scale in kept.values()]
    table, dropped = table.select(names), frozenset(table.by_name) - set(names)
    columns = np.frombuffer(b"".join(codes for _, codes in kept), np.uint8)
    columns = columns.reshape(len(kept), table.rows)
    firsts, groups = _equal_rows(table, labels)
    weights = np.bincount(groups, labels.weights).astype(np.float64)
    merged = Labels(labels.codes[firsts], labels.classes, weights)
    copies = _rescaled_copies(table, columns[:, firsts[:COMPARED_ROWS]], scales)
    used = [at for at, scale in enumerate(scales) if at not in copies and len(scale.bins) > 1]
    codes = np.ascontiguousarray(columns[used].T[firsts])
    return Coded(tuple(scales[at] for at in used), codes, merged, table, firsts, dropped)


def _rescaled_copies(table: Table, codes: Codes, scales: list[Scale]) -> set[int]:
    """Columns that only restate another in other units, as a charge does the minutes."""
    places = [at for at, s in enumerate(scales) if s.ordered and s.bins.present > FEW_LEVELS]
    places, copies = places[:COMPARED_COLUMNS], set[int]()
    if len(places) < 2 or codes.shape[1] < 2:
        return copies
    with np.errstate(all="ignore"):
        alike = np.triu(np.corrcoef(codes[places]) > 0.999, 1)
    for first, second in np.array(places)[np.argwhere(alike)].tolist():
        for source, copy in ((first, second), (second, first)):
            if not copies & {source, copy} and _follows(table.columns[source], table.columns[copy]):
                copies.add(copy)
    return copies


def _follows(source: Column, copy: Column) -> bool:
    """Whether one column never falls as another rises, and is blank where that is."""
    assert isinstance(source, Numbers) and isinstance(copy, Numbers)
    values = copy.values[np.lexsort((copy.values, source.values))]
    return bool(
        np.array_equal(source.missing(), copy.missing()) and not (values[1:] < values[:-1]).any()
    )


def code_column(column: Column, weights: Floats, noise: float = 0.0) -> tuple[Scale, Codes]:
    """A column's bins, and each cell's. No cut parts numbers within a relative `noise`."""
    if not isinstance(column, Numbers):
        bins = Bins(column.name, (), _binned_levels(column, weights), bool(column.missing().any()))
        found = bins.codes(column)
        codes = np.where(found == UNKNOWN, bins.present + 1, found).astype(np.uint8)
        return Scale(bins, _totals(bins, codes, weights)), codes
    count = int(np.clip(QUANTILES * math.sqrt(weights.sum()), 16, MOST_QUANTILES))
    present = ~column.missing()
    values, totals = distinct(column.values[present], weights[present])
    if not len(values):
        return Scale(Bins(column.name), totals), np.zeros(len(present), np.uint8)
    finite = _finite(values)
    unit = np.abs(finite).max() or 1.0
    scaled = finite / unit
    gaps = _fine_gaps(scaled, totals, count)
    if noise:
        gaps = gaps[scaled[gaps + 1] - scaled[gaps] > noise * np.median(np.abs(scaled))]
    bins = Bins(column.name, tuple(values[gaps]), None, not present.all(), column.kind == "date")
    codes = bins.codes(column).astype(np.uint8)
    starts = np.append(0, gaps + 1)
    in_bins = _totals(bins, codes, weights)
    means = np.add.reduceat(scaled * totals, starts) / in_bins[: bins.present]
    lows, highs = finite[starts], finite[np.append(gaps, -1)]
    return Scale(bins, in_bins, values[starts], (means.clip(-1, 1) * unit).clip(lows, highs)), codes


def _finite(values: Floats) -> Floats:
    """Distinct values in order, with infinities brought in to just beyond the rest."""
    inner = values[np.isfinite(values)].tolist() if np.isinf(values[[0, -1]]).any() else None
    if inner is None:
        return values
    low, high = (inner[0], inner[-1]) if inner else (0.0, 0.0)
    margin = high / 16 - low / 16 or abs(high) or 1.0
    return np.asarray(np.nan_to_num(values.clip(low - margin, high + margin)))


def _binned_levels(column: Categories, weights: Floats) -> tuple[str, ...]:
    totals = column.totals(weights)
    kept = totals >= CROWD if np.count_nonzero(totals) > FEW_LEVELS else totals > 1
    if kept.sum() > MOST_LEVELS:
        kept &= totals >= COMMON_SHARE * weights.sum()
    return tuple(sorted(column.levels[code] for code in np.flatnonzero(kept)))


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


def _level_hash(level: str) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(level).encode(), digest_size=8).digest())


def _equal_rows(table: Table, labels: Labels) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One of each distinct row, and each row's place among them.

    They come in the order of a 64-bit hash, which is random and ignores the table's own order.
    """
    hashes = labels.codes.astype(np.uint64)
    for column in table.columns:
        if isinstance(column, Numbers):
            cells = np.where(column.missing(), np.nan, column.values + 0.0).view(np.uint64)
        else:
            cells = column.spread(map(_level_hash, column.levels), 0, np.uint64)
        hashes = (hashes << np.uint64(8) | hashes >> np.uint64(56)) ^ cells ^ cells >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    found, groups = np.unique(hashes, return_inverse=True)
    firsts = np.empty(len(found), np.intp)
    firsts[groups] = np.arange(len(groups))
    return firsts, groups
