"""The ways in which some conditions on one column can fall, as a finite list of cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import Cause, Condition, matches
from ruleweave.tables.table import MISSING, Categories, Column, Kind, Numbers, Table


@attrs.frozen(slots=False)
class Partition:
    """Cases within which the conditions cannot tell two cells apart, except along a ramp.

    Case i ends at `bounds[i]`, a (value, included) pair, or is `levels[i]`. Two more cases follow:
    any larger number or other text, and a missing cell.
    """

    column: str
    kind: Kind
    bounds: tuple[tuple[float, bool], ...] = ()
    levels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.bounds) + len(self.levels) + 2

    @cached_property
    def edges(self) -> NDArray[np.float64]:
        """The largest `position` of each case but the last two."""
        if self.kind == "text":
            return np.arange(len(self.levels), dtype=np.float64)
        return np.array([v if shut else np.nextafter(v, -np.inf) for v, shut in self.bounds], float)

    @cached_property
    def places(self) -> dict[str, int]:
        """The case of each level."""
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def examples(self) -> Column:
        """One cell of each case: the highest."""
        if self.kind != "text":
            return Numbers(self.column, np.array([*self.edges, np.inf, np.nan]), self.kind)
        codes = np.array([*range(len(self) - 1), MISSING], np.int32)
        return Categories(self.column, codes, (*self.levels, " no cell is padded "))

    @cached_property
    def lowest(self) -> Column:
        """The lowest cell of each case. No ramp crosses an unbounded case, so there any will do."""
        if self.kind == "text" or not self.bounds:
            return self.examples
        starts = np.nextafter(self.edges[:-1], np.inf)
        return Numbers(self.column, np.array([self.edges[0], *starts, np.inf, np.nan]), self.kind)

    @cached_property
    def scales(self) -> NDArray[np.float64]:
        """One over the distance from each case's lowest cell to its highest, or else 0."""
        with np.errstate(all="ignore"):
            scales = 1 / (self.positions(self.examples) - self.positions(self.lowest))
        return np.where(np.isfinite(scales), scales, 0.0)

    def passing(self, cause: Cause) -> NDArray[np.bool_]:
        """Which cases meet a cause's conditions on this column."""
        own = (condition for condition in cause if condition.column == self.column)
        return matches(own, Table.of(self.examples))

    def positions(self, column: Column) -> NDArray[np.float64]:
        """The cells as numbers to compare with `edges`; NaN where they are missing."""
        if isinstance(column, Numbers):
            return column.values
        other = len(self.levels)
        return column.spread((self.places.get(v, other) for v in column.levels), np.nan, float)

    def cases(self, column: Column) -> NDArray[np.intp]:
        """Each cell's case."""
        return self.cases_at(self.positions(column))

    def cases_at(self, positions: NDArray[np.float64]) -> NDArray[np.intp]:
        """The case of each position."""
        return self._ends.searchsorted(positions)

    def with_levels(self, levels: Iterable[str]) -> "Partition":
        """The same partition, with a case for each of these levels too."""
        return attrs.evolve(self, levels=tuple(sorted({*self.levels, *levels})))

    @cached_property
    def _ends(self) -> NDArray[np.float64]:
        return np.append(self.edges, np.inf)

    def span(self, first: int, last: int) -> Cause:
        """The conditions that select a run of cases of a column of numbers."""
        dated = self.kind == "date"
        cause = []
        if first > 0:
            low, shut = self.bounds[first - 1]
            if last < len(self.bounds) and self.bounds[last][0] == low:
                return (Condition(self.column, "=", low, dated),)
            cause.append(Condition(self.column, ">" if shut else ">=", low, dated))
        if last < len(self.bounds):
            high, shut = self.bounds[last]
            cause.append(Condition(self.column, "<=" if shut else "<", high, dated))
        return tuple(cause) or (Condition(self.column, "is present"),)


def positions(
    parts: Sequence[Partition], table: Table, step: int
) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    """At least one block of up to `step` rows, with their positions: shape (partitions, rows)."""
    columns = [part.positions(table[part.column]) for part in parts]
    for start in range(0, max(1, table.rows), step):
        rows = slice(start, min(start + step, table.rows))
        block = np.array([column[rows] for column in columns], np.float64)
        yield rows, block.reshape(len(columns), rows.stop - start)


def partitions(causes: Iterable[Cause], kinds: Mapping[str, Kind]) -> dict[str, Partition]:
    """A partition of each column that the causes test, in the order of `kinds`."""
    tested: dict[str, list[Condition]] = {}
    for cause in causes:
        for condition in cause:
            tested.setdefault(condition.column, []).append(condition)
    return {n: _partition(n, kind, tested[n]) for n, kind in kinds.items() if n in tested}


def _partition(column: str, kind: Kind, conditions: list[Condition]) -> Partition:
    if kind == "text":
        levels = {str(value) for condition in conditions for value in condition.values}
        return Partition(column, kind, levels=tuple(sorted(levels)))
    ends = {"<=": (True,), ">": (True,), "<": (False,), ">=": (False,), "from": (True,)}
    bounds = {
        (float(value), shut)
        for condition in conditions
        for value in condition.values
        for shut in ends.get(condition.operator, (False, True))
    }
    return Partition(column, kind, tuple(sorted(bounds)))
