"""What a column held in training: which cells are unknown, and what an average cell is."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import Cause, Value, matches
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import MAX_LEVELS, MISSING, Categories, Column, Kind, Numbers, Table
from ruleweave_plugins.tasks.classify.models.partition import Partition
from ruleweave_toolkit.spelling import meaning

BLANK = ""
MAX_ROWS = 1e18


@attrs.frozen(slots=False)
class Tally:
    """The `rows` that had each level, or each number and those just below it, or a BLANK.

    A cell is unknown if it is a level or a blank that is not among these.
    """

    column: str
    kind: Kind
    rows: Mapping[Value, float]

    def share(self, cause: Cause, cells: Column) -> NDArray[np.float64]:
        """How far each cell meets a cause's conditions on this column.

        That is 1 or 0, or for an unknown cell the share of the tallied rows that meet them.
        """
        own = [condition for condition in cause if condition.column == self.column]
        held = matches(own, Table.of(cells)).astype(np.float64)
        if any(condition.value is None for condition in own):  # any cell is missing or present
            return held
        unknown = self.unknown(cells, {value for condition in own for value in condition.values})
        if unknown.any():
            counts = list(self.rows.values())
            held[unknown] = np.average(matches(own, Table.of(self._cells)), weights=counts)
        return held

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
    def _cells(self) -> Column:
        if self.kind != "text":
            values = [np.nan if value == BLANK else value for value in self.rows]
            return Numbers(self.column, np.array(values, np.float64), self.kind)
        codes = [MISSING if value == BLANK else code for code, value in enumerate(self.rows)]
        return Categories(self.column, np.array(codes, np.int32), tuple(map(str, self.rows)))


def tally_columns(table: Table, labels: Labels, parts: Mapping[str, Partition]) -> dict[str, Tally]:
    """Tally the columns of text, and the columns of numbers by the cases of their `parts`.

    A column needs none if training has shown what any new cell means: numbers with blanks, and
    text whose rarest levels were taken as new ones.
    """
    tallies = {}
    for column in table.columns:
        counts = _counts(column, labels.weights, parts.get(column.name))
        if rows := {value: float(f"{count:.9g}") for value, count in counts if count}:
            tallies[column.name] = Tally(column.name, column.kind, rows)
    return tallies


def _counts(
    column: Column, weights: NDArray[np.float64], part: Partition | None
) -> Iterator[tuple[Value, float]]:
    if isinstance(column, Categories):
        if np.count_nonzero(totals := column.totals(weights)) <= MAX_LEVELS:
            yield from zip(column.levels, totals, strict=True)
            yield BLANK, weights[column.missing()].sum()
    elif part is not None and not column.missing().any():
        cases, highest = part.cases(column), np.full(len(part), -np.inf)
        np.maximum.at(highest, cases, column.values)
        yield from zip(highest.tolist(), np.bincount(cases, weights, len(part)), strict=True)
