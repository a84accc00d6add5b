"""A fitted classifier of tables: a model, an expert's adjustment, and costs."""

import logging
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.formats import Format
from ruleweave.tables.table import Categories, Column, Kind, Table
from ruleweave_plugins.tasks.classify.costs import decide
from ruleweave_plugins.tasks.classify.models.pipeline import Pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.reading.drift import report_far_values, report_new_cells
from ruleweave_plugins.tasks.classify.reading.files import read_sheet
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet, categories
from ruleweave_plugins.tasks.classify.rules.expert import Expert
from ruleweave_plugins.tasks.classify.rules.findings import Finding

_log = logging.getLogger("ruleweave")


@attrs.frozen(eq=False, slots=False)
class Classifier:
    """Its methods take a table's path, a DataFrame, a mapping of columns, or a `Table`.

    `kinds` has every training column, in order, and `findings` judge the expert's lines.
    `formats` say how training wrote its numbers and dates.
    """

    target: str
    classes: tuple[str, ...]
    kinds: Mapping[str, Kind]
    model: Scorecard | Pipeline
    expert: Expert
    costs: NDArray[np.float64] | None = None
    findings: tuple[Finding, ...] = ()
    formats: Mapping[str, Format] = attrs.Factory(dict)

    @cached_property
    def needs(self) -> dict[str, Kind]:
        """The columns that predictions depend on. Others may be absent, or hold anything."""
        used = self.model.columns | self.expert.columns
        return {name: kind for name, kind in self.kinds.items() if name in used}

    def table(self, data: Any) -> Table:
        """The columns that are needed, found by name and read as they were in training."""
        if isinstance(data, Table):  # its columns have been read already
            return self._table(read_sheet(data))
        table = self._table(read_sheet(data, self.kinds))
        report_far_values(table, self.formats)
        tallied = {name: sum(each.rows.values()) for name, each in self.model.tallies.items()}
        training_rows = max(tallied.values(), default=0)
        for column in table.columns:
            if tally := self.model.tallies.get(column.name):
                rare = 1 - tallied[column.name] / training_rows
                report_new_cells(column, tally.unknown(column), rare)
        return table

    def proba(self, data: Any) -> NDArray[np.float64]:
        """Probabilities, shape (rows, classes)."""
        table = self.table(data)
        return self.expert.adjust(self.model.proba(table), table)

    def predict(self, data: Any) -> list[str]:
        """Each row's class: the likeliest, or with costs the cheapest."""
        return [self.classes[code] for code in decide(self.proba(data), self.costs).tolist()]

    def _table(self, sheet: Sheet) -> Table:
        columns = sheet.table(self.needs, self.formats).columns
        return Table(tuple(map(self._respelt, columns)), sheet.rows)

    def _respelt(self, column: Column) -> Column:
        """A known value, written another way, would count for nothing, as a new value does."""
        tally = self.model.tallies.get(column.name)
        if not isinstance(column, Categories) or not tally or tally.rows.keys() >= {*column.levels}:
            return column
        terms = self.model.terms if isinstance(self.model, Scorecard) else ()
        causes = [*self.expert.causes, *(term.cause for term in terms)]
        tests = (test for cause in causes for test in cause if test.column == column.name)
        named = {value for test in tests for value in test.values}
        spelt = [level if level in named else tally.spelling(level) for level in column.levels]
        for level, known, rows in zip(column.levels, spelt, column.totals(), strict=True):
            if rows and level != known:
                _log.info("Read %r in the column %r as %r.", level, column.name, known)
                break
        return categories(column.name, spelt, column.codes)
