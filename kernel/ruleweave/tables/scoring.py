"""A scorecard as look-up tables, and the compiled loop that scores rows with them.

Each case of a column holds the summed effects of that column's own terms, and a mask of the rules
that the case allows. A rule fires if every column allows it (Lucchese et al. 2015, QuickScorer).
"""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.errors import InputError
from ruleweave.tables.conditions import Cause
from ruleweave.tables.partition import Partition, partitions
from ruleweave.tables.table import Kind, Table

Floats = NDArray[np.float64]
MAX_LOOKUP_ENTRIES = 50_000_000
_CELLS_AT_ONCE = 500_000
_BLOCK = 128


@attrs.frozen(eq=False)
class Scorer:
    """Column j's cases are the rows from `starts[j]` of `edges`, `effects` and `allowed`."""

    partitions: tuple[Partition, ...]
    starts: NDArray[np.int64]
    edges: Floats
    effects: Floats
    allowed: NDArray[np.uint8]
    rule_effects: Floats
    base: Floats

    def proba(self, table: Table) -> Floats:
        """Probabilities, shape (rows, classes)."""
        columns = [each.positions(table[each.column]) for each in self.partitions]
        result = np.empty((table.rows, len(self.base)))
        step = max(1024, _CELLS_AT_ONCE // max(1, len(columns)))
        for start in range(0, table.rows, step):
            part = result[start : start + step]
            positions = np.array([column[start : start + step] for column in columns], float)
            part[:] = self.proba_at(positions.reshape(len(columns), len(part)))
        return result

    def proba_at(self, positions: Floats) -> Floats:
        """Probabilities from a contiguous array of `Partition.positions`, shape (columns, rows)."""
        result = np.empty((positions.shape[1], len(self.base)))
        lookup = (self.starts, self.edges, self.effects, self.allowed, self.rule_effects)
        _score(positions, *lookup, self.base, result)
        return result


def build_scorer(
    base: Floats, causes: Sequence[Cause], effects: Floats, kinds: Mapping[str, Kind]
) -> Scorer:
    """Tabulate terms: `effects[i]` is added wherever `causes[i]`, which is not empty, holds."""
    parts = partitions(causes, kinds)
    starts = np.cumsum([0, *map(len, parts.values())], dtype=np.int64)
    rows = {name: slice(starts[at], starts[at + 1]) for at, name in enumerate(parts)}
    tested = [{condition.column for condition in cause} for cause in causes]
    rules = [term for term, columns in enumerate(tested) if len(columns) > 1]
    work = sum(len(parts[name]) for columns in tested for name in columns)
    if starts[-1] * (len(base) + len(rules) // 8) + work // 10 > MAX_LOOKUP_ENTRIES:
        raise InputError(f"the model needs more than {MAX_LOOKUP_ENTRIES:,} table entries")
    summed = np.zeros((starts[-1], len(base)))
    for term, (name, *others) in enumerate(tested):
        if not others:
            summed[rows[name]][parts[name].passing(causes[term])] += effects[term]
    allowed = np.full((starts[-1], (len(rules) + 7) // 8), 255, np.uint8)
    for bit, term in enumerate(rules):
        for name in tested[term]:
            allowed[rows[name]][~parts[name].passing(causes[term]), bit // 8] &= 255 - (
                1 << bit % 8
            )
    edges = np.array([edge for part in parts.values() for edge in (*part.edges, np.inf, np.nan)])
    return Scorer(tuple(parts.values()), starts, edges, summed, allowed, effects[rules], base)


@jit
def _score(
    positions: Floats,
    starts: NDArray[np.int64],
    edges: Floats,
    effects: Floats,
    allowed: NDArray[np.uint8],
    rule_effects: Floats,
    base: Floats,
    result: Floats,
) -> None:
    columns, rows = positions.shape
    cases = np.empty((columns, _BLOCK), np.int64)
    for first in range(0, rows, _BLOCK):
        count = min(_BLOCK, rows - first)
        for column in range(columns):
            for row in range(count):
                position = positions[column, first + row]
                cases[column, row] = _case(position, edges, starts[column], starts[column + 1])
        for row in range(count):
            scores = result[first + row]
            for label in range(len(base)):
                total = base[label]
                for column in range(columns):
                    total += effects[cases[column, row], label]
                scores[label] = total
            _add_rules(cases, row, allowed, rule_effects, scores)
            _softmax(scores)


@jit(inline="always")
def _case(position: float, edges: Floats, start: int, end: int) -> int:
    """A binary search with no branch that depends on the cell."""
    low, length = start, end - 1 - start
    while length > 1:
        half = length // 2
        low += half * (edges[low + half - 1] < position)
        length -= half
    return low if position == position else end - 1


@jit(inline="always")
def _add_rules(
    cases: NDArray[np.int64], row: int, allowed: NDArray[np.uint8], effects: Floats, scores: Floats
) -> None:
    for byte in range(allowed.shape[1]):
        firing = 255
        for column in range(len(cases)):
            firing &= allowed[cases[column, row], byte]
        rule = 8 * byte
        while firing and rule < len(effects):
            if firing & 1:
                for label in range(len(scores)):
                    scores[label] += effects[rule, label]
            firing >>= 1
            rule += 1


@jit(inline="always")
def _softmax(scores: Floats) -> None:
    largest, total = -np.inf, 0.0
    for label in range(len(scores)):
        largest = max(largest, scores[label])
    for label in range(len(scores)):
        scores[label] = np.exp(scores[label] - largest)
        total += scores[label]
    for label in range(len(scores)):
        scores[label] /= total
