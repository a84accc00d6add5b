"""Scoring the rows of an array without building a table, so that one row takes microseconds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.convert import text_of
from ruleweave.tables.partition import Partition
from ruleweave.tables.scorecard import Scorecard
from ruleweave.tables.texts import clean

_FEW_ROWS = 50
_CELLS_AT_ONCE = 50_000
_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


class ArrayScorer:
    """A scorecard, for arrays whose columns are `names`."""

    def __init__(self, card: Scorecard, names: Sequence[str]) -> None:
        self._scorer = card.scorer
        places = {name: place for place, name in enumerate(names)}
        self._columns = [(places[part.column], part) for part in self._scorer.partitions]
        self._used = np.array([place for place, _ in self._columns], np.intp)
        self._all_numbers = all(part.kind == "number" for _, part in self._columns)

    def proba(self, array: NDArray[Any]) -> NDArray[np.float64] | None:
        """Probabilities, or None if the cells need reading as a table's do."""
        if array.dtype.kind in "fiub" and self._all_numbers:
            step = max(128, _CELLS_AT_ONCE // max(1, array.shape[1]))
            parts = [self._numbers(array[at : at + step]) for at in range(0, len(array), step)]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)
        if len(array) > _FEW_ROWS or array.dtype.kind not in "OU":
            return None
        rows = array.tolist()
        positions = [_position(row[at], part) for at, part in self._columns for row in rows]
        if None in positions:
            return None
        return self._scorer.proba_at(np.array(positions, float).reshape(-1, len(rows)))

    def _numbers(self, array: NDArray[Any]) -> NDArray[np.float64]:
        return self._scorer.proba_at(np.ascontiguousarray(array.T[self._used], np.float64))


def _position(cell: Any, part: Partition) -> float | None:
    if part.kind != "text":
        if cell is None:
            return np.nan
        return cell if type(cell) in _NUMBERS and part.kind == "number" else None
    if type(cell) is str and cell in part.places:
        return part.places[cell]
    text = clean(text_of(cell))
    return part.places.get(text, len(part.levels)) if text else np.nan
