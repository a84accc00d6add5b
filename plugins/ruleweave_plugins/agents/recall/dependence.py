"""A Bayesian test of whether a feature helps to predict a target, given a context."""

import math

import numpy as np

from ruleweave.compiled import Floats, Int64s, jit

# In each context the feature either says nothing, or gives each of its values a distribution of
# its own. That is drawn from a Dirichlet around the context's, which is either loose or tight.
LOOSE, TIGHT = 0.5, 10.0
PRIOR_OF_EACH = 0.1


def combined(*columns: Int64s) -> Int64s:
    """A number for each distinct row of the columns, counted from 0."""
    joint = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys = joint * (column.max(initial=0) + 2) + column + 1
        joint = np.unique(keys, return_inverse=True)[1]
    return joint


class Dependence:
    """The steps `rows`, sorted by context and target once so that many features can be tested."""

    def __init__(self, context: Int64s, target: Int64s, rows: Int64s) -> None:
        target = target - target.min(initial=0)
        width = target.max(initial=0) + 1
        keys = context[rows] * width + target[rows]
        cells, cell, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        self.contexts, group, targets = np.unique(
            cells // width, return_inverse=True, return_counts=True
        )
        shares = sizes / np.bincount(group, sizes)[group]
        # A context with one target has nothing left to explain.
        order = np.argsort(cell)
        order = order[targets[group[cell[order]]] > 1]
        self.rows, self._cells = rows[order], cell[order]
        self._groups, self._shares = group[self._cells], shares[self._cells]

    def gain(self, feature: Int64s) -> float:
        """The log Bayes factor, in nats, in favour of the feature."""
        return float(self.gains(feature).sum())

    def gains(self, feature: Int64s) -> Floats:
        """The share of each of `contexts` in it."""
        values, gains = feature[self.rows] + 1, np.zeros(len(self.contexts))
        seen = np.zeros((values.max(initial=0) + 1, 4), np.int64)
        _log_factors(self._groups, self._cells, self._shares, values, seen, gains)
        return gains


@jit
def _log_factors(
    groups: Int64s,
    cells: Int64s,
    shares: np.ndarray,
    values: Int64s,
    seen: np.ndarray,
    gains: Floats,
) -> None:
    """`seen` holds, for each value, its last context and count there, and the same for cells."""
    log_loose, log_tight, loose, tight = 0.0, 0.0, 1.0, 1.0
    for row in range(len(values)):
        value, share = values[row], shares[row]
        in_group = seen[value, 1] if seen[value, 0] == groups[row] else 0
        in_cell = seen[value, 3] if seen[value, 2] == cells[row] else 0
        seen[value, 0], seen[value, 1] = groups[row], in_group + 1
        seen[value, 2], seen[value, 3] = cells[row], in_cell + 1
        loose *= (in_cell / share + LOOSE) / (in_group + LOOSE)
        tight *= (in_cell / share + TIGHT) / (in_group + TIGHT)
        is_last = row + 1 == len(values) or groups[row + 1] != groups[row]
        if is_last or row % 32 == 0:  # logarithms are slow, and 32 factors cannot overflow
            log_loose, log_tight = log_loose + math.log(loose), log_tight + math.log(tight)
            loose = tight = 1.0
        if is_last:
            most = max(log_loose, log_tight, 0.0)
            matters = PRIOR_OF_EACH * (math.exp(log_loose - most) + math.exp(log_tight - most))
            gains[groups[row]] = most + math.log(
                matters + (1 - 2 * PRIOR_OF_EACH) * math.exp(-most)
            )
            log_loose = log_tight = 0.0
