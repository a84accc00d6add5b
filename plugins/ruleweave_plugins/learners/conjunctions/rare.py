"""Effects for the levels that are too many, or too rare, to have bins: postcodes, for example.

They are fitted last, on what the model gets wrong, as random effects whose variance is the one
that makes the labels likeliest.
"""

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import FloatMatrix, Floats
from ruleweave.tables.conditions import Cause, Condition
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave.tables.table import Categories
from ruleweave_toolkit.bins import CROWD

VARIANCES = 4.0 ** np.arange(-3, 4)
COST, COST_PER_LEVEL = 10.0, 0.05  # in nats
GRAIN = 0.5  # effects are rounded to this many of their standard deviations, so that they group
_NEWTON_STEPS = 6


def rare_effects(
    column: Categories, binned: tuple[str, ...], scores: FloatMatrix, labels: Labels
) -> dict[Cause, Floats]:
    """Groups of levels and their effects, given the model's `scores`, shape (logits, rows)."""
    is_rare = (column.totals(labels.weights) >= CROWD) & ~np.isin(column.levels, binned)
    rows = np.flatnonzero(column.spread(is_rare, False, bool))
    if not len(rows):
        return {}
    levels, codes = np.unique(column.codes[rows], return_inverse=True)
    best, effects = COST + COST_PER_LEVEL * len(levels), None
    last = -np.inf
    for variance in VARIANCES:
        evidence, fitted = _fit(codes, scores[:, rows], labels.take(rows), variance)
        if evidence > best:
            best, effects = evidence, fitted
        if evidence < last:
            break
        last = evidence
    if effects is None:
        return {}
    grain = GRAIN * effects.std()
    groups: dict[tuple[float, ...], list[str]] = {}
    for level, effect in zip(levels, np.round(effects / grain) * grain, strict=True):
        groups.setdefault(tuple(effect), []).append(column.levels[level])
    return {
        (Condition.of(column.name, "text", "in" if own[1:] else "=", sorted(own)),): np.array(
            effect
        )
        for effect, own in groups.items()
        if any(effect)
    }


def _fit(
    codes: NDArray[np.intp], scores: FloatMatrix, labels: Labels, variance: float
) -> tuple[float, FloatMatrix]:
    """The nats of evidence that effects gain, by Laplace's method, and those of each level."""
    logits, weights = len(scores), labels.weights
    offsets = np.pad(scores.T, ((0, 0), (labels.classes - logits, 0)))
    targets = labels.codes[:, None] == np.arange(labels.classes)
    effects = np.zeros((codes.max() + 1, labels.classes))

    def by_level(values: FloatMatrix) -> FloatMatrix:
        sums = [np.bincount(codes, each * weights) for each in values.T[-logits:]]
        return np.array(sums, np.float64).T

    for _ in range(_NEWTON_STEPS):
        chances = np.exp(log_softmax(offsets + effects[codes]))
        curvature = by_level(chances * (1 - chances))
        slopes = by_level(targets - chances) - effects[:, -logits:] / variance
        damping = 1.0 if logits == 1 else 0.5  # each logit steps as if the others stood still
        effects[:, -logits:] += damping * (slopes / (curvature + 1 / variance)).clip(-3, 3)
    gained = (log_softmax(offsets + effects[codes]) - log_softmax(offsets))[targets] @ weights
    costs = (effects**2).sum() / variance + np.log1p(variance * curvature).sum()
    return float(gained - costs / 2), effects[:, -logits:]
