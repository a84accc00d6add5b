"""A fitted classifier of tables: a model, an expert's adjustment, and costs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.convert import as_sheet
from ruleweave.tables.costs import decide
from ruleweave.tables.expert import Expert
from ruleweave.tables.findings import Finding
from ruleweave.tables.pipeline import Pipeline
from ruleweave.tables.read import read_csv
from ruleweave.tables.scorecard import Scorecard
from ruleweave.tables.table import Kind, Table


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
        is_path = isinstance(data, str | Path)
        return (read_csv(Path(data), self.kinds) if is_path else as_sheet(data)).table(self.needs)

    def proba(self, data: Any) -> NDArray[np.float64]:
        """Probabilities, shape (rows, classes)."""
        table = self.table(data)
        return self.expert.adjust(self.model.proba(table), table)

    def predict(self, data: Any) -> list[str]:
        """Each row's class: the likeliest, or with costs the cheapest."""
        return [self.classes[code] for code in decide(self.proba(data), self.costs).tolist()]
