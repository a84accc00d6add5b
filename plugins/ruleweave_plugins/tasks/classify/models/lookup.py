"""A scorecard as look-up tables, and the compiled loop that scores rows with them.

Each case of a column holds the summed effects of that column's own terms, and a mask of the rules
that the case blocks. A rule fires if no column blocks it (Lucchese et al. 2015, QuickScorer).
One more bit of the mask marks a row with an unknown cell, whose rules count only in part.
"""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.errors import InputError
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.models.partition import Partition, partitions, positions
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard, Term
from ruleweave_plugins.tasks.classify.models.tally import Tally

Floats = NDArray[np.float64]
Words = NDArray[np.uint64]
MAX_LOOKUP_ENTRIES = 50_000_000
_CELLS_AT_ONCE = 500_000
_BLOCK = 128


@attrs.frozen(eq=False)
class Scorer:
    """Column j's cases are the rows from `starts[j]` of `edges`, `effects`, `blocks` and `doubts`.

    A case's doubt is its row of `shares`, which has a factor for each rule. Row 0 holds only ones.
    """

    partitions: tuple[Partition, ...]
    starts: NDArray[np.int64]
    edges: Floats
    effects: Floats
    blocks: Words
    doubts: NDArray[np.int64]
    shares: Floats
    rule_effects: Floats
    base: Floats

    def proba(self, table: Table) -> Floats:
        """Probabilities, shape (rows, classes)."""
        result = np.empty((table.rows, len(self.base)))
        step = max(1024, _CELLS_AT_ONCE // max(1, len(self.partitions)))
        for rows, block in positions(self.partitions, table, step):
            result[rows] = self.proba_at(block)
        return result

    def proba_at(self, positions: Floats) -> Floats:
        """Probabilities from a contiguous array of `Partition.positions`, shape (columns, rows)."""
        result = np.empty((positions.shape[1], len(self.base)))
        by_case = (self.starts, self.edges, self.effects, self.blocks, self.doubts)
        _score(positions, *by_case, self.shares, self.rule_effects, self.base, result)
        return result


def build_scorer(card: Scorecard) -> Scorer:
    """Tabulate a scorecard's terms."""
    parts = partitions((term.cause for term in card.terms), card.kinds)
    for name, tally in card.tallies.items():
        if name in parts and tally.kind == "text":
            parts[name] = parts[name].with_levels(filter(None, map(str, tally.rows)))
    rules = [term for term in card.terms if _is_rule(term)]
    starts = np.cumsum([0, *map(len, parts.values())], dtype=np.int64)
    unknown = {n: t.unknown(parts[n].examples) for n, t in card.tallies.items() if n in parts}
    work = sum(len(parts[name]) for term in card.terms for name in term.columns)
    work += 10 * len(rules) * sum(map(np.count_nonzero, unknown.values()))
    if starts[-1] * (card.classes + len(rules) // 64) + work // 10 > MAX_LOOKUP_ENTRIES:
        raise InputError(f"the model needs more than {MAX_LOOKUP_ENTRIES:,} table entries")
    rows = {name: slice(starts[at], starts[at + 1]) for at, name in enumerate(parts)}
    effects, doubts = np.zeros((starts[-1], card.classes)), np.zeros(starts[-1], np.int64)
    for term in card.terms:
        if term.cause and not _is_rule(term):
            [name] = term.columns
            effects[rows[name]][parts[name].passing(term.cause)] += term.effects
    for name, cases in unknown.items():
        doubts[rows[name]] = cases
    doubts *= np.cumsum(doubts)
    shares = np.ones((1 + doubts.max(initial=0), len(rules)))
    blocks = np.zeros((starts[-1], len(rules) // 64 + 1), np.uint64)
    blocks[doubts > 0, -1] = 1 << len(rules) % 64
    for bit, term in enumerate(rules):
        for name in term.columns:
            share = _share(term, parts[name], card.tallies.get(name))
            blocks[rows[name]][share == 0, bit // 64] |= np.uint64(1 << bit % 64)
            shares[doubts[rows[name]], bit] = share
    shares[0] = 1.0
    edges = np.array([edge for part in parts.values() for edge in (*part.edges, np.inf, np.nan)])
    by_rule = np.array([term.effects for term in rules], float).reshape(-1, card.classes)
    return Scorer(
        tuple(parts.values()), starts, edges, effects, blocks, doubts, shares, by_rule, card.base
    )


def _is_rule(term: Term) -> bool:
    return len(term.columns) > 1 or (term.averaged and bool(term.cause))


def _share(term: Term, part: Partition, tally: Tally | None) -> Floats:
    if term.averaged and tally:
        return tally.share(term.cause, part.examples)
    return part.passing(term.cause).astype(np.float64)


@jit
def _score(
    positions: Floats,
    starts: NDArray[np.int64],
    edges: Floats,
    effects: Floats,
    blocks: Words,
    doubts: NDArray[np.int64],
    shares: Floats,
    rule_effects: Floats,
    base: Floats,
    result: Floats,
) -> None:
    cases = np.empty(_BLOCK, np.uint64)  # unsigned indices need no test for wrapping round
    blocked = np.empty((blocks.shape[1], _BLOCK), np.uint64)
    sums = np.empty((len(base), _BLOCK))
    factors, doubtful = np.empty(len(rule_effects)), np.uint64(1 << len(rule_effects) % 64)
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
            if blocked[-1, row] & doubtful:
                _find_factors(positions, first + row, starts, edges, doubts, shares, factors)
                _lessen_rules(blocked, row, factors, rule_effects, sums)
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


@jit
def _find_factors(
    positions: Floats,
    row: int,
    starts: NDArray[np.int64],
    edges: Floats,
    doubts: NDArray[np.int64],
    shares: Floats,
    factors: Floats,
) -> None:
    """What a row's unknown cells leave of each rule."""
    case = np.empty(1, np.uint64)
    for rule in range(len(factors)):
        factors[rule] = 1.0
    for column in range(len(positions)):
        cell = positions[column, row : row + 1]
        _find_cases(cell, edges, starts[column], starts[column + 1], case)
        for rule in range(len(factors) if doubts[case[0]] else 0):
            factors[rule] *= shares[doubts[case[0]], rule]


@jit
def _lessen_rules(blocked: Words, row: int, factors: Floats, effects: Floats, sums: Floats) -> None:
    for rule in range(len(effects)):
        if not blocked[rule // 64, row] >> np.uint64(rule % 64) & np.uint64(1):
            for label in range(len(sums)):
                sums[label, row] -= (1 - factors[rule]) * effects[rule, label]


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
