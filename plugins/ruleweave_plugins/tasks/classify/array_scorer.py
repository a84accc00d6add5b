"""Scoring the rows of an array without building a table, so that one row takes microseconds."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import days
from ruleweave.tables.scores import log_softmax
from ruleweave_plugins.tasks.classify.models.partition import Partition
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.reading.frames import text_of, widened
from ruleweave_plugins.tasks.classify.rules.expert import Expert
from ruleweave_toolkit.formulas import Formula, evaluate, operands
from ruleweave_toolkit.spelling import clean

Floats = NDArray[np.float64]
FEW_ROWS = 10
_CELLS_AT_ONCE = 50_000
_NUMBERS = frozenset({float, int, bool, np.float64, np.int64, np.int32})


@attrs.frozen(slots=False)
class ArrayScorer:
    """A scorecard and an expert, for arrays whose columns are `names`."""

    card: Scorecard
    expert: Expert
    names: Sequence[str]

    def proba(self, array: NDArray[Any]) -> Floats | None:
        """Probabilities, or None if the array needs checking and reading as a table does."""
        if array.ndim != 2 or not len(array) or array.shape[1] != len(self.names):
            return None
        if array.dtype.kind in "fiub" and self._all_numbers:
            step = max(128, _CELLS_AT_ONCE // array.shape[1])
            blocks = (array[at : at + step].T[self._used] for at in range(0, len(array), step))
            parts = [self._proba_at(np.ascontiguousarray(widened(each))) for each in blocks]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)
        if len(array) > FEW_ROWS or array.dtype.kind not in "OU":
            return None
        columns = zip(array.T[self._used].tolist(), self._inputs, strict=True)
        positions = [self._position(cell, part) for cells, part in columns for cell in cells]
        if None in positions:
            return None
        return self._proba_at(np.array(positions, float).reshape(len(self._used), len(array)))

    def _proba_at(self, positions: Floats) -> Floats:
        """Probabilities from the positions of the `_inputs`."""
        own, tested = len(self.card.partitions), len(self._partitions)
        for place, formula in self._formulas.items():
            positions[place] = evaluate(formula, lambda name: positions[self._operands[name]])
        proba = np.exp(log_softmax(self.card.scorer.scores(positions[:own])), order="C")
        return self.expert.adjust_at(proba, positions[own:tested])

    def _position(self, cell: Any, part: Partition) -> float | None:
        if part.kind == "text":
            if type(cell) is str and cell in part.places:
                return part.places[cell]
            text, tally = clean(text_of(cell)), self.card.tallies.get(part.column)
            if tally and tally.spelling(text) != text:
                return None
            return part.places.get(text, len(part.levels)) if text else np.nan
        if cell is None:
            return np.nan
        if part.kind == "date":
            return days(cell) if isinstance(cell, datetime) and cell == cell else None
        if type(cell) is np.float32:
            return float(str(cell))
        return cell if type(cell) in _NUMBERS else None

    @cached_property
    def _partitions(self) -> tuple[Partition, ...]:
        return (*self.card.partitions, *self.expert.partitions)

    @cached_property
    def _formulas(self) -> dict[int, Formula]:
        """The formula of each partition whose column is derived."""
        derived = {**self.card.derived, **self.expert.derived}
        names = (part.column for part in self._partitions)
        return {place: derived[name] for place, name in enumerate(names) if name in derived}

    @cached_property
    def _operands(self) -> dict[str, int]:
        """The place among the `_inputs` of each column that a formula reads."""
        names = dict.fromkeys(name for each in self._formulas.values() for name in operands(each))
        return {name: len(self._partitions) + place for place, name in enumerate(names)}

    @cached_property
    def _inputs(self) -> list[Partition]:
        """The partitions, with an operand standing in for each derived one, then the operands."""
        kinds = {**self.card.kinds, **self.expert.kinds}
        read = [Partition(name, kinds[name]) for name in self._operands]
        own = [read[0] if at in self._formulas else p for at, p in enumerate(self._partitions)]
        return own + read

    @cached_property
    def _used(self) -> NDArray[np.intp]:
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([places[part.column] for part in self._inputs], np.intp)

    @cached_property
    def _all_numbers(self) -> bool:
        return all(part.kind == "number" for part in self._inputs)
