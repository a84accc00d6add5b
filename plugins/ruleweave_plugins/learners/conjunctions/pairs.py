"""Scoring every pair of simple tests at once, which finds columns that say nothing alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Floats
from ruleweave_plugins.learners.conjunctions.columns import Coded, Codes, Scale
from ruleweave_plugins.learners.conjunctions.rules import Test, covers

QUARTILES = np.array([[0.25], [0.5], [0.75]])
COMMON_LEVELS = 4
PRECISION = 5.0
# A test may be in this many times its even share of the chosen pairs.
CROWDING = 3
LOOKED_AT = 60_000


class Pairs:
    """Pairs of tests on some columns, scored by the product of the two, each less its mean.

    Neither test can imitate that product, so it measures only what they do together.
    """

    def __init__(self, data: Coded, columns: Sequence[int]) -> None:
        self.tests = [(c, chosen) for c in columns for chosen in _simple_tests(data.scales[c])]
        self._scores = np.zeros((len(self.tests), len(self.tests)), np.float32)

    def score(self, codes: Codes, slopes: Floats, curvature: Floats) -> None:
        """Add what each pair would gain for one logit, as if its tests were independent."""
        total = float(curvature.sum()) + 1e-9
        shares = (curvature / total).astype(np.float32)
        held = covers([(test,) for test in self.tests], codes).astype(np.float32)
        means = held @ shares
        held -= means[:, None]
        spreads = means * (1 - means)
        pulls = (held * slopes.astype(np.float32)) @ held.T
        self._scores += pulls**2 / (np.outer(spreads, spreads) * total + PRECISION)

    def best(self, count: int) -> list[tuple[Test, Test]]:
        """The best pairs, spread over many tests, since neighbouring pairs say the same."""
        columns = np.array([column for column, _ in self.tests])
        scores = (self._scores * (columns[:, None] < columns)).ravel()
        size = len(self.tests)
        room = [-(-CROWDING * count // max(1, size))] * size
        found: list[tuple[Test, Test]] = []
        for place in _highest(scores, min(LOOKED_AT, count * size)).tolist():
            first, second = divmod(place, size)
            if len(found) == count:
                break
            if room[first] and room[second]:
                room[first] -= 1
                room[second] -= 1
                found.append((self.tests[first], self.tests[second]))
        return found


def _highest(scores: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """The places of about `count` of the highest positive scores, best first."""
    least = np.partition(scores, -count - 1)[-count - 1] if count < len(scores) else 0.0
    places = np.flatnonzero(scores > least)
    return places[np.argsort(-scores[places], kind="stable")]


def _simple_tests(scale: Scale) -> list[int]:
    """The smaller side of each quartile of a column of numbers, or its commonest levels."""
    totals = scale.totals[: scale.bins.present]
    if len(totals) < 2:
        return [scale.filled]
    if len(totals) == 2:
        return [1 << int(totals.argmin())]
    if not scale.ordered:
        return [1 << code for code in np.argsort(-totals, kind="stable")[:COMMON_LEVELS].tolist()]
    shares = totals[:-1].cumsum() / totals.sum()
    lasts = sorted(set(np.abs(shares - QUARTILES).argmin(axis=1).tolist()))
    return [((2 << last) - 1) ^ (scale.filled if shares[last] > 0.5 else 0) for last in lasts]
