"""The shortest model that predicts nearly as the fitted one does.

The simplified terms are fitted to the model's own scores, not to the labels, so they keep its
shrinkage (projection predictive selection: Piironen, Paasiniemi and Vehtari 2020). Columns and
products that others can stand in for are then left out, one at a time.
"""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats
from ruleweave_toolkit.logistic.design import gram
from ruleweave_toolkit.logistic.regression import inverse

PAGE = 20  # the columns and products that fit on one page
_RIDGE = 0.02  # ties the weights to their first values, where the rows say nothing


@attrs.frozen(eq=False)
class Target:
    """One logit's `scores` on some `rows` of a sample, and the `curvature` of the loss there."""

    rows: NDArray[np.intp]
    scores: Floats
    curvature: Floats


def project(
    features: Float32Matrix,
    start: FloatMatrix,
    targets: Sequence[Target],
    groups: Sequence[slice],
    prices: Floats,
    surcharge: float,
) -> FloatMatrix:
    """Weights of shape (features, logits), near `start`. A group that is left out has zeros.

    It is left out if that loses fewer nats than its price. That is higher by the `surcharge` for as
    long as the model has more groups than fit on a PAGE.
    """
    fits = [_least_squares(features, *each) for each in zip(start.T, targets, strict=True)]
    weights, covariance = (np.array(each) for each in zip(*fits, strict=True))
    kept = list(range(len(groups)))
    while kept:
        asked = prices + surcharge * (len(kept) > PAGE)
        losses = _losses(weights, covariance, [groups[each] for each in kept]) / asked[kept]
        cheap = [kept[place] for place in np.argsort(losses, kind="stable") if losses[place] < 1]
        if not cheap:
            break
        count, limit = len(kept), 0.1 + 2 * losses.min()  # several go in a pass, the cheapest first
        for group in cheap:
            price = prices[group] + surcharge * (len(kept) > PAGE)
            if _losses(weights, covariance, [groups[group]])[0] <= min(limit, 1) * price:
                _leave_out(weights, covariance, groups[group])
                kept.remove(group)
        if len(kept) == count:
            break
    for group in set(range(len(groups))) - set(kept):
        weights[:, groups[group]] = 0.0
    return np.asarray(weights.T)


def _least_squares(
    features: Float32Matrix, start: Floats, target: Target
) -> tuple[Floats, FloatMatrix]:
    roots = np.sqrt(target.curvature)
    scaled = features[target.rows] * roots.astype(np.float32)[:, None]
    covariance = inverse(gram(scaled), np.full(len(start), _RIDGE))
    misses = roots * target.scores - scaled @ start.astype(np.float32)
    return start + covariance @ (misses.astype(np.float32) @ scaled), covariance


def _losses(weights: FloatMatrix, covariance: Floats, groups: Sequence[slice]) -> Floats:
    """The nats that each group's zeroing would lose, with the other weights making up for it."""
    alone = (weights**2 / covariance.diagonal(axis1=1, axis2=2).clip(1e-30)).sum(axis=0)
    losses = alone[[group.start for group in groups]]
    for place, group in enumerate(groups):
        if group.stop - group.start > 1:
            own = weights[:, group, None]
            losses[place] = (own * np.linalg.solve(covariance[:, group, group], own)).sum()
    return np.asarray(losses / 2)


def _leave_out(weights: FloatMatrix, covariance: Floats, group: slice) -> None:
    ties = covariance[:, group].copy()
    shares = np.linalg.solve(ties[:, :, group], ties)
    weights -= (weights[:, None, group] @ shares)[:, 0]
    for own, tie, share in zip(covariance, ties, shares, strict=True):
        blas.dgemm(-1.0, share, tie, 1.0, own.T, trans_a=True, overwrite_c=True)  # in place
