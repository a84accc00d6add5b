"""A column's fitted effect as a few terms: a line with few bends, or groups of levels.

Each simplification is judged by the nats that it would lose against the fitted effect, to second
order. `curvature` has the loss's second derivative in each bin, for each logit.
"""

from itertools import pairwise

import numpy as np

from ruleweave.compiled import FloatMatrix, Floats
from ruleweave.tables.conditions import Cause
from ruleweave_plugins.learners.conjunctions.columns import FEW_LEVELS, Scale

# A bend costs BEND nats more than its price. After FEW_BENDS, the next costs STEEPER times as much,
# and each further one twice the last.
BEND, FEW_BENDS, STEEPER = 0.04, 2, 10.0
_RIDGE = 1e-3


def simplified(
    scale: Scale, table: FloatMatrix, curvature: FloatMatrix, price: float
) -> dict[Cause, Floats]:
    """Terms that give the effects in `table`, up to a constant. Each is worth `price` nats."""
    if not scale.ordered:
        return _groups(scale, table, curvature, price)
    present, blank = scale.bins.present, (scale.bins.test("is missing"),)
    terms: dict[Cause, Floats] = {}
    start = table[0]
    if present == 2:
        terms[scale.cause(0b10)] = table[1] - table[0]
    elif present > 2:
        knots, heights = _polyline(scale, table[:present], curvature[:present], price)
        ramps = ((scale.bins.test("from", ends),) for ends in pairwise(knots.tolist()))
        terms, start = dict(zip(ramps, np.diff(heights, axis=0), strict=True)), heights[0]
    return terms | ({blank: table[-1] - start} if scale.bins.blanks else {})


def _polyline(
    scale: Scale, table: FloatMatrix, curvature: FloatMatrix, price: float
) -> tuple[Floats, FloatMatrix]:
    """Knots and their heights, by least squares. The bend that matters least goes, repeatedly."""
    knots = scale.knots
    places = (knots / 2 - knots[0] / 2) / (knots[-1] / 2 - knots[0] / 2)
    hats = np.array([np.interp(scale.means, knots, each) for each in np.eye(len(knots))])
    weighted = hats * (curvature.T[:, None, :] + _RIDGE)
    covariance = np.linalg.inv(weighted @ hats.T + 1e-9 * np.eye(len(knots)))
    heights = (covariance @ (weighted @ table.T[:, :, None]))[:, :, 0]
    slopes = np.diff(np.eye(len(knots)), axis=0) / np.diff(places).clip(1e-12)[:, None]
    bends = np.diff(np.pad(slopes, ((1, 1), (0, 0))), axis=0)  # the line is level beyond its ends
    bends /= np.abs(bends).max(axis=1, keepdims=True)
    kept = np.ones(len(knots), np.bool_)
    for count in range(len(knots), 2, -1):
        ties = covariance @ bends.T
        sizes, variances = heights @ bends.T, (ties * bends.T).sum(axis=1).clip(1e-30)
        losses = np.where(kept, (sizes**2 / variances).sum(axis=0) / 2, np.inf)
        knot = int(losses.argmin())
        further = count - 3 - FEW_BENDS
        if losses[knot] > (price + BEND) * (STEEPER * 2**further if further >= 0 else 1):
            break
        tie, variance = ties[:, :, knot], variances[:, knot, None]
        heights = heights - tie * sizes[:, knot, None] / variance
        covariance = covariance - tie[:, :, None] * (tie / variance)[:, None, :]
        kept[knot] = False
    return knots[kept], heights.T[kept]


def _groups(
    scale: Scale, table: FloatMatrix, curvature: FloatMatrix, price: float
) -> dict[Cause, Floats]:
    """Merge the two groups of levels that are most alike, repeatedly (Ward 1963).

    Of many levels, those that act as the average does are not named.
    """
    present = scale.bins.present
    table = table - scale.totals @ table / scale.totals.sum()
    effects, weights = table[:present].copy(), curvature[:present] + _RIDGE
    losses = (weights * effects**2).sum(axis=1) / 2
    kept = (losses > price / 8) | (present <= FEW_LEVELS)
    groups = [1 << code for code in range(present)]

    def distances(group: int) -> Floats:
        joint = weights * weights[group] / (weights + weights[group])
        found = (joint * (effects - effects[group]) ** 2).sum(axis=1) / 2
        return np.where(kept & kept[group] & (np.arange(present) != group), found, np.inf)

    apart = np.array([distances(group) for group in range(present)])
    while apart.size and apart.min() < price / 2:
        first, second = pair = list(divmod(int(apart.argmin()), present))
        effects[first] = np.average(effects[pair], axis=0, weights=weights[pair])
        weights[first] += weights[second]
        groups[first] |= groups[second]
        kept[second], apart[second], apart[:, second] = False, np.inf, np.inf
        apart[first] = apart[:, first] = distances(first)
    terms = {scale.cause(groups[group]): effects[group] for group in np.flatnonzero(kept)}
    return terms | ({(scale.bins.test("is missing"),): table[-1]} if scale.bins.blanks else {})
