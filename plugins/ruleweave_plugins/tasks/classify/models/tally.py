"""What a column held in training: which cells are unknown, and what an average cell is."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import Cause, Condition, Value, degree
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import MISSING, Categories, Column, Kind, Numbers, Table
from ruleweave_plugins.tasks.classify.models.partition import partitions
from ruleweave_toolkit.bins import CROWD
from ruleweave_toolkit.spelling import meaning

BLANK = ""
MAX_ROWS = 1e18


@attrs.frozen(slots=False)
class Tally:
    """The `rows` that had each level, or a number like each of these, or a BLANK.

    A cell is unknown if it is a level or a blank that is not among these.
    """

    column: str
    kind: Kind
    rows: Mapping[Value, float]

    def share(self, cause: Cause, cells: Column) -> NDArray[np.float64]:
        """How far each cell meets a cause's conditions on this column.

        For an unknown cell, that is their `mean`.
        """
        own = [condition for condition in cause if condition.column == self.column]
        held = degree(own, Table.of(cells))
        if any(condition.value is None for condition in own):  # any cell is missing or present
            return held
        unknown = self.unknown(cells, {value for condition in own for value in condition.values})
        if unknown.any():
            held[unknown] = self.mean(own)
        return held

    def mean(self, conditions: Sequence[Condition]) -> float:
        """How far the tallied rows meet some conditions on this column, on average."""
        return float(degree(conditions, Table.of(self.cells)) @ self.shares)

    def unknown(self, cells: Column, named: set[Value] | None = None) -> NDArray[np.bool_]:
        """Which cells are unknown. A level that a rule has `named` is known to that rule."""
        if isinstance(cells, Numbers):
            return cells.missing() & (BLANK not in self.rows)
        known = self.rows.keys() | (named or set())
        return cells.spread((each not in known for each in cells.levels), BLANK not in known, bool)

    def spelling(self, text: str) -> str:
        """The one level that a new one is another way of writing, or else the text itself."""
        return text if text in self.rows else self._by_meaning.get(meaning(text), text)

    @cached_property
    def _by_meaning(self) -> dict[str | float, str]:
        meanings = {str(level): meaning(str(level)) for level in self.rows}
        counts = Counter(meanings.values())
        return {key: level for level, key in meanings.items() if counts[key] == 1}

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """The share of the rows that each of `cells` stands for."""
        counts = np.array(list(self.rows.values()), np.float64)
        return np.asarray(counts / counts.sum())

    @cached_property
    def cells(self) -> Column:
        """The tallied values."""
        if self.kind != "text":
            values = [np.nan if value == BLANK else value for value in self.rows]
            return Numbers(self.column, np.array(values, np.float64), self.kind)
        codes = [MISSING if value == BLANK else code for code, value in enumerate(self.rows)]
        return Categories(self.column, np.array(codes, np.int32), tuple(map(str, self.rows)))


def tally_columns(table: Table, labels: Labels, causes: Sequence[Cause]) -> dict[str, Tally]:
    """Tally the columns that some causes test, finely enough to give each condition's mean.

    A tally holds only values that the causes name, and values and means of a CROWD of rows.
    """
    tested: dict[str, list[Condition]] = {}
    for cause in causes:
        for condition in cause:
            tested.setdefault(condition.column, []).append(condition)
    tallies = {}
    for column in table.columns:
        if conditions := tested.get(column.name):
            if isinstance(column, Categories):
                counts = [*_levels(column, labels.weights, conditions)]
            else:
                counts = [*_numbers(column, labels.weights, conditions)]
            counts.append((BLANK, labels.weights[column.missing()].sum()))
            if rows := {value: float(f"{count:.9g}") for value, count in counts if count}:
                tallies[column.name] = Tally(column.name, column.kind, rows)
    return tallies


def _levels(
    column: Categories, weights: NDArray[np.float64], conditions: list[Condition]
) -> Iterator[tuple[Value, float]]:
    named = {value for condition in conditions for value in condition.values}
    for level, total in zip(column.levels, column.totals(weights).tolist(), strict=True):
        if total >= CROWD or level in named:
            yield level, total


def _numbers(
    column: Numbers, weights: NDArray[np.float64], conditions: list[Condition]
) -> Iterator[tuple[Value, float]]:
    """The mean and the rows of each case. A ramp's middle divides it, to show the spread there."""
    ramps = [[float(end) for end in each.values] for each in conditions if each.operator == "from"]
    middles = [Condition(column.name, ">", start / 2 + end / 2) for start, end in ramps]
    part = partitions([(*conditions, *middles)], {column.name: column.kind})[column.name]
    cases = part.cases(column)
    totals = np.bincount(cases, weights, len(part))[:-1].tolist()
    with np.errstate(all="ignore"):
        sums = np.bincount(cases, weights * column.values, len(part)).tolist()
    edges = [-np.inf, *part.edges.tolist(), np.inf]
    for low, high, total, summed in zip(edges, edges[1:], totals, sums, strict=False):
        if total:
            middle = low / 2 + high / 2  # not finite for the outer cases, which no ramp crosses
            guess = summed / total if total >= CROWD and np.isfinite(middle) else middle
            yield _within(guess, low, high, column.kind == "date"), total


def _within(guess: float, low: float, high: float, dated: bool) -> float:
    """A short number near the guess, above `low` and at most `high`."""
    if not np.isfinite(guess):
        beyond = 1 if dated else abs(low) / 8 or 1
        guess = high if high < np.inf else low + beyond if low > -np.inf else 0.0
    slack = min(high - low, abs(guess)) / 100
    for rounded in (float(f"{guess:.{digits}g}") for digits in range(5 if dated else 1, 18)):
        if low < rounded <= high and abs(rounded - guess) <= slack:
            return rounded
    return high if high < np.inf else float(np.nextafter(low, np.inf))
