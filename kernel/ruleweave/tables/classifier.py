"""A fitted classifier of tables: a model, an expert's adjustment, and costs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.costs import decide
from ruleweave.tables.examples import warn_of_lookalikes
from ruleweave.tables.models.pipeline import Pipeline
from ruleweave.tables.models.scorecard import Scorecard
from ruleweave.tables.reading.csv_file import read_csv
from ruleweave.tables.reading.frames import as_sheet
from ruleweave.tables.rules.expert import Expert
from ruleweave.tables.rules.findings import Finding
from ruleweave.tables.table import Categories, Kind, Table


@attrs.frozen(eq=False)
class Classifier:
    """Its methods take the path of a CSV file, a DataFrame, a mapping of columns, or a `Table`.

    `kinds` has every training column, in order, and `findings` judge the expert's lines.
    """

    target: str
    classes: tuple[str, ...]
    kinds: Mapping[str, Kind]
    model: Scorecard | Pipeline
    expert: Expert
    costs: NDArray[np.float64] | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def needs(self) -> dict[str, Kind]:
        """The columns that predictions depend on. Others may be absent, or hold anything."""
        used = self.model.columns | self.expert.columns
        return {name: kind for name, kind in self.kinds.items() if name in used}

    def table(self, data: Any) -> Table:
        """The columns that are needed, found by name and read as they were in training."""
        sheet = read_csv(Path(data), self.kinds) if isinstance(data, str | Path) else as_sheet(data)
        table = sheet.table(self.needs)
        if sheet.source is not None:
            self._warn_of_slips(table)
        return table

    def proba(self, data: Any) -> NDArray[np.float64]:
        """Probabilities, shape (rows, classes)."""
        table = self.table(data)
        return self.expert.adjust(self.model.proba(table), table)

    def predict(self, data: Any) -> list[str]:
        """Each row's class: the likeliest, or with costs the cheapest."""
        return [self.classes[code] for code in decide(self.proba(data), self.costs).tolist()]

    def _warn_of_slips(self, table: Table) -> None:
        """A misspelt value would count for nothing, as any new value does."""
        named: dict[str, set[str]] = {}
        for term in self.model.terms if isinstance(self.model, Scorecard) else ():
            for condition in term.cause:
                named.setdefault(condition.column, set()).update(map(str, condition.values))
        for column in table.columns:
            if isinstance(column, Categories):
                warn_of_lookalikes(column.name, {*column.levels, *named.get(column.name, ())})
