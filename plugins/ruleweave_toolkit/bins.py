"""Cutting a column into bins, each of which is a condition on the raw cell."""

import math
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.tables.conditions import Cause, Condition
from ruleweave.tables.table import Categories, Column, Numbers

UNKNOWN = -1
MAX_LEVELS = 5_000
CROWD = 5  # a value that fewer rows share could identify one of them
_FEW_LEVELS = 10


@attrs.frozen
class Bins:
    """The bins of one column: its `levels`, or the intervals between its `cuts`.

    Interval i holds the values with cuts[i - 1] < value <= cuts[i]. If training had `blanks`,
    missing cells have a bin of their own, which is the last.
    """

    column: str
    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] | None = None
    blanks: bool = False
    dated: bool = False

    @property
    def present(self) -> int:
        """The number of bins for cells that are not missing."""
        return len(self.cuts) + 1 if self.levels is None else len(self.levels)

    def __len__(self) -> int:
        return self.present + self.blanks

    def codes(self, column: Column) -> NDArray[np.int16]:
        """Each cell's bin, or UNKNOWN for a level or a blank that has none."""
        blank = self.present if self.blanks else UNKNOWN
        if isinstance(column, Categories):
            known = {level: code for code, level in enumerate(self.levels or ())}
            return column.spread((known.get(v, UNKNOWN) for v in column.levels), blank, np.int16)
        if len(self.cuts) > 32:
            codes = np.searchsorted(self.cuts, column.values).astype(np.int16)
        else:  # comparisons vectorise, and a binary search does not
            codes = np.zeros(len(column.values), np.int16)
            for cut in self.cuts:
                codes += column.values > cut
        codes[column.missing()] = blank
        return codes

    def test(self, operator: Any, value: Any = None) -> Condition:
        """A condition on this column. A cut between moments falls on the second before it."""
        if self.dated and operator in ("<=", ">"):
            second = round(value * 86400)
            value = (second - (second / 86400 > value)) / 86400
        return Condition(self.column, operator, value, self.dated and value is not None)

    def cause(self, code: int) -> Cause:
        """The conditions that select exactly one bin."""
        if code == self.present:
            return (self.test("is missing"),)
        if self.levels is not None:
            return (self.test("=", self.levels[code]),)
        above = [self.test(">", self.cuts[code - 1])] if code else []
        below = [self.test("<=", self.cuts[code])] if code < len(self.cuts) else []
        return (*above, *below) or (self.test("is present"),)


def fit_bins(column: Column, count: int, weights: NDArray[np.float64] | None = None) -> Bins:
    """Bins for the levels, or at most `count` intervals of about equal weight."""
    present = ~column.missing()
    blanks = not present.all()
    if isinstance(column, Numbers):
        weights = None if weights is None else weights[present]
        values, totals = distinct(column.values[present], weights)
        cuts = tuple(cut_between(values[i], values[i + 1]) for i in quantile_gaps(totals, count))
        return Bins(column.name, cuts, None, blanks, column.kind == "date")
    levels = sorted(column.levels[code] for code in np.flatnonzero(_nameable(column, weights)))
    if len(levels) > MAX_LEVELS:
        cause = f"the column {column.name!r} has {len(levels):,} levels that need a bit each"
        raise InputError(f"{cause}, above the limit of {MAX_LEVELS:,}; ignore it")
    return Bins(column.name, (), tuple(levels), blanks)


def _nameable(column: Categories, weights: NDArray[np.float64] | None) -> NDArray[np.bool_]:
    """The levels that a model may hold. Many rare ones, such as addresses, identify their rows."""
    totals, rows = column.totals(weights), column.totals()
    sizes = np.where(totals > 0, np.maximum(totals, rows), 0)
    if is_personal(column, weights):
        return np.asarray(sizes >= CROWD * CROWD)  # a regular customer is still one person
    if ((sizes > 0) & (sizes < CROWD)).sum() > _FEW_LEVELS:
        return np.asarray(sizes >= CROWD)
    return np.asarray(sizes > 0)


def is_personal(column: Categories, weights: NDArray[np.float64] | None) -> bool:
    """Whether most rows have a level to themselves, or one of many that few rows share."""
    rows = column.totals()
    rare = (rows > 0) & (np.maximum(column.totals(weights), rows) < CROWD)
    telling = rare if rare.sum() > _FEW_LEVELS else rare & (rows == 1)
    return bool(rows[telling].sum() > rows.sum() / 2)


def distinct(
    values: NDArray[np.float64], weights: NDArray[np.float64] | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The distinct values in order, and the weight of each. None may be missing."""
    if weights is None or (weights == 1).all():
        found, counts = np.unique(values, return_counts=True)
        return found, counts.astype(np.float64)
    found, places = np.unique(values, return_inverse=True)
    return found, np.bincount(places, weights).astype(np.float64)


def quantile_gaps(totals: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Where to cut distinct values of these weights into `count` parts: gap i follows value i."""
    if len(totals) <= count:
        return np.arange(len(totals) - 1)
    # A value that outweighs a whole part counts as one part, so the rest are still divided.
    share = totals.sum() / count
    for _ in range(4):
        heavy = totals > share
        share = totals[~heavy].sum() / max(1, count - int(heavy.sum()))
    capped = np.minimum(totals, share)
    middles = np.cumsum(capped) - capped / 2
    gaps = np.searchsorted(middles, capped.sum() * np.arange(1, count) / count) - 1
    return np.unique(gaps.clip(0, len(totals) - 2))


def cut_between(low: float, high: float) -> float:
    """A short decimal c with low <= c < high, so that rules read well and print exactly."""
    low, high = float(low), float(high)
    half = high / 2 - low / 2
    if low.is_integer() and high == low + 1:
        return low
    if 1e-300 < half < 1e300:
        coarse = -math.ceil(math.log10(half)) - 1
        for digits in range(coarse, coarse + 4):
            cut = round(low + half, digits)
            if low <= cut < high and abs(cut - (low + half)) <= half / 2:
                return cut + 0.0
    return low
