"""Scoring every pair of simple features at once, which finds columns that say nothing alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, Floats
from ruleweave_plugins.learners.conjunctions.columns import Scale

QUARTILES = np.array([[0.25], [0.5], [0.75]])
COMMON_LEVELS = 4
PRECISION = 5.0
# A feature may be in this many times its even share of the chosen pairs.
CROWDING = 3
LOOKED_AT = 60_000


class Pairs:
    """Pairs of features on different `columns`, scored by the product of the two, less their means.

    Neither feature can imitate that product, so it measures only what they do together.
    """

    def __init__(self, columns: Sequence[int]) -> None:
        self.columns = np.array(columns)
        self._scores = np.zeros((len(columns), len(columns)), np.float32)

    def score(self, values: Float32Matrix, slopes: Floats, curvature: Floats) -> None:
        """Add what each pair would gain for one logit, as if its features were independent."""
        total = float(curvature.sum()) + 1e-9
        shares = (curvature / total).astype(np.float32)
        centred = values - (values @ shares)[:, None]
        variances = centred**2 @ shares
        balanced = (slopes - shares * slopes.sum()).astype(np.float32)  # as if by an intercept
        pulls = (centred * balanced) @ centred.T
        self._scores += pulls**2 / (np.outer(variances, variances) * total + PRECISION)

    def best(self, count: int) -> list[tuple[int, int]]:
        """The best pairs, spread over many features, since neighbouring pairs say the same."""
        columns = self.columns
        scores = (self._scores * (columns[:, None] < columns)).ravel()
        size = len(columns)
        room = [-(-CROWDING * count // max(1, size))] * size
        found: list[tuple[int, int]] = []
        for place in _highest(scores, min(LOOKED_AT, count * size)).tolist():
            first, second = divmod(place, size)
            if len(found) == count:
                break
            if room[first] and room[second]:
                room[first] -= 1
                room[second] -= 1
                found.append((first, second))
        return found


def _highest(scores: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """The places of about `count` of the highest positive scores, best first."""
    least = np.partition(scores, -count - 1)[-count - 1] if count < len(scores) else 0.0
    places = np.flatnonzero(scores > least)
    return places[np.argsort(-scores[places], kind="stable")]


def simple_tests(scale: Scale) -> list[int]:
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
