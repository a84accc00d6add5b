"""Scoring the rows of an array without building a table, so that one row takes microseconds."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.models.partition import Partition
from ruleweave.tables.models.scorecard import Scorecard
from ruleweave.tables.reading.frames import text_of
from ruleweave.tables.spelling import clean

_FEW_ROWS = 50
_CELLS_AT_ONCE = 50_000
_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


@attrs.frozen(slots=False)
class ArrayScorer:
    """A scorecard, for arrays whose columns are `names`."""

    card: Scorecard
    names: Sequence[str]

    def proba(self, array: NDArray[Any]) -> NDArray[np.float64] | None:
        """Probabilities, or None if the array needs checking and reading as a table does."""
        if array.shape[1] != len(self.names):
            return None
        scorer = self.card.scorer
        if array.dtype.kind in "fiub" and self._all_numbers:
            step = max(128, _CELLS_AT_ONCE // array.shape[1])
            blocks = (array[at : at + step].T[self._used] for at in range(0, len(array), step))
            parts = [scorer.proba_at(np.ascontiguousarray(each, np.float64)) for each in blocks]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)
        if len(array) > _FEW_ROWS or array.dtype.kind not in "OU":
            return None
        columns = zip(array.T[self._used].tolist(), scorer.partitions, strict=True)
        positions = [_position(cell, part) for cells, part in columns for cell in cells]
        if None in positions:
            return None
        return scorer.proba_at(np.array(positions, float).reshape(len(self._used), len(array)))

    @cached_property
    def _used(self) -> NDArray[np.intp]:
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([places[part.column] for part in self.card.scorer.partitions], np.intp)

    @cached_property
    def _all_numbers(self) -> bool:
        return all(part.kind == "number" for part in self.card.scorer.partitions)


def _position(cell: Any, part: Partition) -> float | None:
    if part.kind != "text":
        if cell is None:
            return np.nan
        return cell if type(cell) in _NUMBERS and part.kind == "number" else None
    if type(cell) is str and cell in part.places:
        return part.places[cell]
    text = clean(text_of(cell))
    return part.places.get(text, len(part.levels)) if text else np.nan
