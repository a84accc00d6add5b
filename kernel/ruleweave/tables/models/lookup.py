"""A scorecard as look-up tables, and the compiled loop that scores rows with them.

Each case of a column holds the summed effects of that column's own terms, and a mask of the rules
that the case blocks. A rule fires if no column blocks it (Lucchese et al. 2015, QuickScorer).
"""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.errors import InputError
from ruleweave.tables.conditions import Cause
from ruleweave.tables.models.partition import Partition, partitions
from ruleweave.tables.table import Kind, Table

Floats = NDArray[np.float64]
Words = NDArray[np.uint64]
MAX_LOOKUP_ENTRIES = 50_000_000
_CELLS_AT_ONCE = 500_000
_BLOCK = 128


@attrs.frozen(eq=False)
class Scorer:
    """Column j's cases are the rows from `starts[j]` of `edges`, `effects` and `blocks`."""

    partitions: tuple[Partition, ...]
    starts: NDArray[np.int64]
    edges: Floats
    effects: Floats
    blocks: Words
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
        lookup = (self.starts, self.edges, self.effects, self.blocks, self.rule_effects)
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
    if starts[-1] * (len(base) + len(rules) // 64) + work // 10 > MAX_LOOKUP_ENTRIES:
        raise InputError(f"the model needs more than {MAX_LOOKUP_ENTRIES:,} table entries")
    summed = np.zeros((starts[-1], len(base)))
    for term, (name, *others) in enumerate(tested):
        if not others:
            summed[rows[name]][parts[name].passing(causes[term])] += effects[term]
    blocks = np.zeros((starts[-1], (len(rules) + 63) // 64), np.uint64)
    for bit, term in enumerate(rules):
        for name in tested[term]:
            failing = ~parts[name].passing(causes[term])
            blocks[rows[name]][failing, bit // 64] |= np.uint64(1 << bit % 64)
    edges = np.array([edge for part in parts.values() for edge in (*part.edges, np.inf, np.nan)])
    return Scorer(tuple(parts.values()), starts, edges, summed, blocks, effects[rules], base)


@jit
def _score(
    positions: Floats,
    starts: NDArray[np.int64],
    edges: Floats,
    effects: Floats,
    blocks: Words,
    rule_effects: Floats,
    base: Floats,
    result: Floats,
) -> None:
    cases = np.empty(_BLOCK, np.uint64)  # unsigned indices need no test for wrapping round
    blocked = np.empty((blocks.shape[1], _BLOCK), np.uint64)
    sums = np.empty((len(base), _BLOCK))
    for first in range(0, len(result), _BLOCK):
        count = min(_BLOCK, len(result) - first)
        for row in range(count):
            for label in range(len(base)):
                sums[label, row] = base[label]
            for word in range(len(blocked)):
                blocked[word, row] = 0
        for column in range(len(positions)):
            cells = positions[column, first : first + count]
            _find_cases(cells, edges, starts[column], starts[column + 1], cases)
            for label in range(len(base)):
                for row in range(count):
                    sums[label, row] += effects[cases[row], label]
            for word in range(len(blocked)):
                for row in range(count):
                    blocked[word, row] |= blocks[cases[row], word]
        _add_rules(blocked, count, rule_effects, sums)
        for row in range(count):
            _softmax(sums, row, result, first + row)


@jit
def _find_cases(cells: Floats, edges: Floats, start: int, end: int, cases: Words) -> None:
    """Binary searches in step with each other, and with no branch that depends on a cell."""
    for row in range(len(cells)):
        cases[row] = start
    length = end - 1 - start
    while length > 1:
        half = np.uint64(length // 2)
        ahead = edges[length // 2 - 1 :]
        for row in range(len(cells)):
            cases[row] += half * np.uint64(ahead[cases[row]] < cells[row])
        length -= length // 2
    for row in range(len(cells)):
        cases[row] = cases[row] if cells[row] == cells[row] else np.uint64(end - 1)


@jit
def _add_rules(blocked: Words, count: int, effects: Floats, sums: Floats) -> None:
    for rule in range(len(effects)):
        words, bit = blocked[rule // 64], np.uint64(1) << np.uint64(rule % 64)
        for label in range(len(sums)):
            effect, scores = effects[rule, label], sums[label]
            for row in range(count if effect else 0):
                scores[row] += effect * ((words[row] & bit) == 0)


@jit(inline="always")
def _softmax(sums: Floats, row: int, result: Floats, at: int) -> None:
    largest, total = -np.inf, 0.0
    for label in range(len(sums)):
        largest = max(largest, sums[label, row])
    for label in range(len(sums)):
        result[at, label] = np.exp(sums[label, row] - largest)
        total += result[at, label]
    for label in range(len(sums)):
        result[at, label] /= total
