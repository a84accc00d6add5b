"""Measures of weighted predictions, and their 95% intervals.

Each measure comes with its slope in each row's weight: the influence function. The spread of the
slopes gives the standard error in one pass, with no resampling. For AUC that is DeLong's method.
"""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_Z = 1.959964


@attrs.frozen(eq=False)
class Measure:
    """A value, its slope in each row's weight, and how many rows it rests on."""

    value: float
    slopes: Floats
    rows: float

    def __add__(self, other: "Measure") -> "Measure":
        return Measure(self.value + other.value, self.slopes + other.slopes, self.rows + other.rows)

    def __truediv__(self, count: int) -> "Measure":
        return Measure(self.value / count, self.slopes / count, self.rows)

    def interval(
        self, weights: Floats, groups: NDArray[np.integer[Any]] | None, is_share: bool
    ) -> tuple[float, float]:
        """The 95% interval. Rows of one group vary together, and a weight counts rows.

        A share gets Wilson's interval at the number of rows that has its variance, so that the
        interval stays within 0 and 1, and has width even when no row was wrong.
        """
        if groups is None:
            variance, z, most = float(weights @ self.slopes**2), _Z, self.rows
        else:
            sums = np.bincount(groups, weights * self.slopes)
            count = len(np.unique(groups))
            freedom = max(1, count - 1)
            variance, most = float(sums @ sums) * count / freedom, min(self.rows, count)
            z = _student(freedom)
        if not is_share:
            return self.value - z * math.sqrt(variance), self.value + z * math.sqrt(variance)
        spread = max(0.0, self.value * (1 - self.value))
        rows = spread / variance if spread > 1e-12 and variance > 1e-24 else most
        middle = (self.value * rows + z**2 / 2) / (rows + z**2)
        half = z * math.sqrt(spread * rows + z**2 / 4) / (rows + z**2)
        return max(0.0, min(self.value, middle - half)), min(1.0, max(self.value, middle + half))


def _student(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def mean(values: Floats, weights: Floats) -> Measure:
    """The weighted mean of one value for each row."""
    total = float(weights.sum())
    value = float((weights * values).sum() / total)
    return Measure(value, (values - value) / total, total)


@attrs.frozen(eq=False, slots=False)
class Ranking:
    """Rows in the order of their probability of one class.

    `scores` are the distinct probabilities, highest first, and `places` has each row's among them.
    Some rows must be of the class (`positive`), and some not.
    """

    scores: Floats
    places: NDArray[np.intp]
    positive: NDArray[np.bool_]
    weights: Floats

    @classmethod
    def of(cls, chances: Floats, positive: NDArray[np.bool_], weights: Floats) -> "Ranking":
        """Sort the rows."""
        negated, places = np.unique(-chances, return_inverse=True)
        return cls(-negated, places, positive, weights)

    @cached_property
    def hits(self) -> Floats:
        """For each score, the weight of the positive rows that have at least that score."""
        return np.cumsum(np.bincount(self.places, self.weights * self.positive), dtype=np.float64)

    @cached_property
    def false_alarms(self) -> Floats:
        """For each score, the weight of the other rows that have at least that score."""
        return np.cumsum(np.bincount(self.places, self.weights * ~self.positive), dtype=np.float64)

    def auc(self) -> Measure:
        """The chance that a positive row outranks another. A tie counts as a half."""
        positives, negatives = self.hits[-1], self.false_alarms[-1]
        above = (self.hits - _steps(self.hits) / 2) / positives
        below = 1 - (self.false_alarms - _steps(self.false_alarms) / 2) / negatives
        value = float(_steps(self.hits) @ below / positives)
        slopes = self._by_row((below - value) / positives, (above - value) / negatives)
        return Measure(value, slopes, min(positives, negatives))

    def average_precision(self) -> Measure:
        """The mean, over the positive rows, of the precision at their scores."""
        positives, flagged = self.hits[-1], self.hits + self.false_alarms
        precision, gained = self.hits / flagged, _steps(self.hits)
        value = float(gained @ precision / positives)
        raised = np.cumsum((gained * (1 - precision) / flagged)[::-1])[::-1]
        lowered = np.cumsum((gained * precision / flagged)[::-1])[::-1]
        slopes = self._by_row(precision + raised - value, -lowered) / positives
        return Measure(value, slopes, positives)

    def flagged(self, threshold: float) -> tuple[float, float]:
        """The weights of the positive rows, and of the others, whose score is at least this."""
        count = np.count_nonzero(self.scores >= threshold)
        if not count:
            return 0.0, 0.0
        return float(self.hits[count - 1]), float(self.false_alarms[count - 1])

    def _by_row(self, if_positive: Floats, otherwise: Floats) -> Floats:
        return np.where(self.positive, if_positive[self.places], otherwise[self.places])


def _steps(totals: Floats) -> Floats:
    return np.diff(totals, prepend=0.0)
