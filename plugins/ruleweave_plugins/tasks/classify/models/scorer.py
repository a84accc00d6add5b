"""A scorecard as look-up tables, and the compiled loop that scores rows with them.

A column's conditions divide its cells into cases, and within a case every term is a straight line
in the cell. So the tables hold a value at the start of each case and its rise across the case: for
the sum of the column's own terms, and for each factor, which is what one rule asks of one column.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave_plugins.tasks.classify.models.partition import Partition
from ruleweave_plugins.tasks.classify.models.tally import Tally
from ruleweave_plugins.tasks.classify.models.terms import Factor, Term

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Cases = NDArray[np.uint64]  # unsigned indices need no test for wrapping round
START, RISE = 0, 1
_BLOCK = 128


class Tables(NamedTuple):
    """Column j's cases are the rows from `starts[j]` of `edges`, `origins`, `scales` and `effects`.

    A cell is the fraction (cell - origin) * scale of the way across its case. Factor f reads the
    column `sources[f]`, and its cases are the rows of `degrees` from `offsets[f]`. Rule r is the
    product of the factors `members[firsts[r] : firsts[r + 1]]`.
    """

    starts: Indices
    edges: Floats
    origins: Floats
    scales: Floats
    effects: Floats  # (cases, classes, 2)
    sources: Indices
    offsets: Indices
    degrees: Floats  # (cases of all factors, 2)
    firsts: Indices
    members: Indices
    rule_effects: Floats  # (rules, classes)
    base: Floats


@attrs.frozen(eq=False)
class Scorer:
    """Sums of terms, for cells that are given as their `Partition.positions`."""

    tables: Tables

    def scores(self, positions: Floats) -> Floats:
        """Scores of shape (rows, classes), from a contiguous array of shape (partitions, rows)."""
        result = np.empty((len(self.tables.base), positions.shape[1]))
        _score(positions, self.tables, result)
        return result.T


def build_scorer(
    terms: Sequence[Term], columns: Sequence[Partition], classes: int, tallies: Mapping[str, Tally]
) -> Scorer:
    """Tabulate some terms, given a partition of each column that they test."""
    parts = {part.column: part for part in columns}
    starts = np.cumsum([0, *map(len, parts.values())], dtype=np.int64)
    places = {name: place for place, name in enumerate(parts)}
    rules = [term for term in terms if len(term.columns) > 1]
    factors = list(dict.fromkeys(factor for term in rules for factor in term.factors))
    offsets = np.cumsum([0, *(len(parts[each.column]) for each in factors)], dtype=np.int64)

    def degrees(factor: Factor) -> Floats:
        part = parts[factor.column]
        start, end = (factor.degree(cells, tallies) for cells in (part.lowest, part.examples))
        return np.column_stack([start, end - start])

    base, effects = np.zeros(classes), np.zeros((starts[-1], classes, 2))
    for term in terms:
        if not term.cause:
            base += term.effects
        elif len(term.columns) == 1:
            place, own = places[term.columns[0]], np.array(term.effects)[:, None]
            effects[starts[place] : starts[place + 1]] += degrees(term.factors[0])[:, None] * own
    numbers = {factor: number for number, factor in enumerate(factors)}
    tables = Tables(
        starts=starts,
        edges=_joined(np.append(part.edges, [np.inf, np.nan]) for part in parts.values()),
        origins=_joined(part.positions(part.lowest) for part in parts.values()),
        scales=_joined(part.scales for part in parts.values()),
        effects=effects,
        sources=np.array([places[factor.column] for factor in factors], np.int64),
        offsets=offsets,
        degrees=np.concatenate([np.zeros((0, 2)), *map(degrees, factors)]),
        firsts=np.cumsum([0, *(len(term.factors) for term in rules)], dtype=np.int64),
        members=np.array([numbers[each] for term in rules for each in term.factors], np.int64),
        rule_effects=np.array([term.effects for term in rules], float).reshape(-1, classes),
        base=base,
    )
    return Scorer(tables)


def _joined(arrays: Iterable[Floats]) -> Floats:
    return np.concatenate([np.zeros(0), *arrays])


@jit
def _score(positions: Floats, tables: Tables, result: Floats) -> None:
    """Score a block of rows at a time, so that its cases stay in the processor's cache."""
    cases = np.empty((len(positions), _BLOCK), np.uint64)
    fractions = np.empty((len(positions), _BLOCK))
    factors = np.empty((len(tables.sources), _BLOCK))
    sums, product = np.empty((len(result), _BLOCK)), np.empty(_BLOCK)
    for first in range(0, result.shape[1], _BLOCK):
        count = min(_BLOCK, result.shape[1] - first)
        for label in range(len(sums)):
            for row in range(count):
                sums[label, row] = tables.base[label]
        for column in range(len(positions)):
            cells = positions[column, first : first + count]
            _find_cases(cells, tables, column, cases[column], fractions[column])
            _add_column(tables, column, cases[column, :count], fractions[column], sums)
        _find_factors(tables, cases, fractions, count, factors)
        _add_rules(tables, factors, product[:count], sums)
        for label in range(len(sums)):
            for row in range(count):
                result[label, first + row] = sums[label, row]


@jit(inline="always")
def _find_cases(cells: Floats, tables: Tables, column: int, cases: Cases, across: Floats) -> None:
    """Binary searches in step with each other, and with no branch that depends on a cell."""
    start, end = tables.starts[column], tables.starts[column + 1]
    for row in range(len(cells)):
        cases[row] = 0
    length = end - 1 - start
    while length > 1:
        half = np.uint64(length // 2)
        ahead = tables.edges[start + length // 2 - 1 :]
        for row in range(len(cells)):
            cases[row] += half * np.uint64(ahead[cases[row]] < cells[row])
        length -= length // 2
    origins, scales = tables.origins[start:end], tables.scales[start:end]
    for row in range(len(cells)):
        case = cases[row] if cells[row] == cells[row] else np.uint64(end - start - 1)
        fraction = (cells[row] - origins[case]) * scales[case]
        cases[row], across[row] = case, fraction if fraction == fraction else 0.0


@jit(inline="always")
def _add_column(tables: Tables, column: int, cases: Cases, across: Floats, sums: Floats) -> None:
    effects = tables.effects[tables.starts[column] :]
    for label in range(len(sums)):
        for row in range(len(cases)):
            case = cases[row]
            sums[label, row] += (
                effects[case, label, START] + effects[case, label, RISE] * across[row]
            )


@jit(inline="always")
def _find_factors(tables: Tables, cases: Cases, across: Floats, count: int, found: Floats) -> None:
    for factor in range(len(found)):
        column, degrees = tables.sources[factor], tables.degrees[tables.offsets[factor] :]
        own_cases, own_across = cases[column], across[column]
        for row in range(count):
            case = own_cases[row]
            found[factor, row] = degrees[case, START] + degrees[case, RISE] * own_across[row]


@jit(inline="always")
def _add_rules(tables: Tables, factors: Floats, product: Floats, sums: Floats) -> None:
    for rule in range(len(tables.rule_effects)):
        for row in range(len(product)):
            product[row] = 1.0
        for member in range(tables.firsts[rule], tables.firsts[rule + 1]):
            degrees = factors[tables.members[member]]
            for row in range(len(product)):
                product[row] *= degrees[row]
        for label in range(len(sums)):
            effect, scores = tables.rule_effects[rule, label], sums[label]
            for row in range(len(product) if effect else 0):
                scores[row] += effect * product[row]
