"""A column's full effect: its own terms, and its part in the rules.

The other columns are taken as independent of it, and as distributed in their tallies. That gives
closed forms for partial dependence (Friedman 2001) and for Shapley values.
"""

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.table import Column, Table
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.terms import Factor

Floats = NDArray[np.float64]


class Influence:
    """What each column, raw or derived, does to the scores of a scorecard."""

    def __init__(self, card: Scorecard) -> None:
        self.card = card
        self.partitions = {part.column: part for part in card.partitions}
        self._means: dict[Factor, float] = {}

    def mean(self, factor: Factor) -> float:
        """A factor's mean degree in training, or 0 if its column has no tally."""
        if factor not in self._means:
            tally = self.card.tallies.get(factor.column)
            self._means[factor] = tally.mean(factor.conditions) if tally else 0.0
        return self._means[factor]

    def sample(self, name: str) -> tuple[Column, Floats]:
        """Cells that stand for a column's training rows, and the share of each."""
        if tally := self.card.tallies.get(name):
            return tally.cells, tally.shares
        cells = self.partitions[name].examples.take(slice(-1))
        count = len(self.partitions[name]) - 1
        return cells, np.full(count, 1 / count)

    def dependence(self, cells: Column) -> Floats:
        """The mean scores of rows with these cells, less those of all rows: (cells, classes)."""
        total = np.zeros((Table.of(cells).rows, self.card.classes))
        for term in self.card.terms:
            if cells.name in term.columns:
                own = term.factors[term.columns.index(cells.name)]
                others = np.prod([self.mean(each) for each in term.factors if each is not own])
                change = own.degree(cells, self.card.tallies) - self.mean(own)
                total += np.outer(change * others, term.effects)
        return total

    def ranked(self) -> dict[str, float]:
        """The standard deviation of the log-odds that each column causes, largest first.

        A rule adds what the column's dependence misses of it, so that an exclusive or counts.
        """
        variances = {}
        for name in self.partitions:
            cells, shares = self.sample(name)
            scores = self.dependence(cells)
            variances[name] = float(shares @ _spread(scores - shares @ scores))
        squares: dict[Factor, float] = {}
        for term in self.card.rules:
            for factor in set(term.factors) - squares.keys():
                cells, shares = self.sample(factor.column)
                squares[factor] = float(shares @ factor.degree(cells, self.card.tallies) ** 2)
            for own in term.factors:
                others = [each for each in term.factors if each is not own]
                joint = np.prod([squares[each] for each in others])
                joint -= np.prod([self.mean(each) for each in others]) ** 2
                alone = squares[own] - self.mean(own) ** 2
                variances[own.column] += max(
                    0.0, float(alone * joint * _spread(np.array(term.effects)))
                )
        order = sorted(variances, key=lambda name: -variances[name])
        return {name: float(np.sqrt(variances[name])) for name in order}

    def shapley(self, table: Table, contrast: Floats) -> tuple[Floats, dict[str, Floats]]:
        """Each row's base, and each column's Shapley value, for the score `contrast @ scores`.

        `table` has the derived columns too, and `contrast` has shape (rows, classes).
        """
        base = np.zeros(table.rows)
        values = {name: np.zeros(table.rows) for name in self.partitions}
        for term in self.card.terms:
            effect = contrast @ term.effects
            means = np.array([self.mean(factor) for factor in term.factors])
            base += effect * means.prod()
            if term.cause:
                degrees = [f.degree(table[f.column], self.card.tallies) for f in term.factors]
                for name, part in zip(term.columns, _parts(np.array(degrees), means), strict=True):
                    values[name] += effect * part
        return base, values


def _parts(degrees: Floats, means: Floats) -> Floats:
    """The Shapley values of a product: its gradient, integrated from the means to the degrees."""
    changes, parts = degrees - means[:, None], np.zeros_like(degrees)
    nodes, weights = np.polynomial.legendre.leggauss((len(means) + 1) // 2)
    for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        between = means[:, None] + node * changes
        for place in range(len(means)):
            parts[place] += weight * changes[place] * np.delete(between, place, 0).prod(axis=0)
    return parts


def _spread(scores: Floats) -> Floats:
    """The mean square of the log-odds between two different classes."""
    return np.asarray(2 * scores.var(axis=-1, ddof=1))
