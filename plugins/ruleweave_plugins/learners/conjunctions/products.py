"""Products of two ramps, which all classes share, for tables where interactions are spread thin.

In handwriting or speech no one rule pays for itself, yet many products together do: they let the
boundary between any two classes curve. They are let in or left out as a whole, under one prior.
"""

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.scores import log_softmax
from ruleweave_plugins.learners.conjunctions.growth import Growth
from ruleweave_plugins.learners.conjunctions.pairs import Pairs
from ruleweave_plugins.learners.conjunctions.shapes import Base, Factor, factors_of
from ruleweave_toolkit.logistic.confidence import left_out_loss

MOST_PRODUCTS = 400
MOST_WEIGHTS = 6000
ROWS_PER_PRODUCT = 5
# Products are chosen against a fit that is this much as sure, since a sure one misses too few rows.
TEMPER = 0.4
SCORED_ROWS = 1000
# They are chosen on half of the rows and judged on the others. Since they make a model long, they
# must save this share of the loss there, and at least so many nats in all and for each row.
SHARE = 0.04
NATS = 10.0
NATS_PER_ROW = 0.005


def add_products(found: Growth) -> Growth:
    """The model with products if they help much, and otherwise as it was."""
    model, logits = found.model, len(found.rules)
    joins = sum(len(rule) > 1 for rules in found.rules for rule in rules)
    count = min(MOST_PRODUCTS, MOST_WEIGHTS // logits, found.most * logits - joins)
    count = min(count, model.design.rows // ROWS_PER_PRODUCT)
    if logits < 2 or count < 1 or found.language.longest < 2:
        return found
    judged = np.arange(model.design.rows) % 2 == 0
    loss = left_out_loss(model, judged)
    wanted = max(SHARE * loss, NATS, NATS_PER_ROW * model.labels.weights[judged].sum())
    if loss < 2 * wanted or not (pairs := _best_pairs(found, ~judged, count)):
        return found
    wider = found.widened(found.data, Base(found.base.shapes, pairs))
    wider.model.fit(0.5 * logits)
    return wider if left_out_loss(wider.model, judged) < loss - wanted else found


def _best_pairs(
    found: Growth, allowed: NDArray[np.bool_], count: int
) -> list[tuple[Factor, Factor]]:
    model, labels, scales = found.model, found.data.labels, found.data.scales
    scores = TEMPER * model.scores + (1 - TEMPER) * np.log(labels.totals())[:, None]
    factors = [
        f for each in found.base.shapes for f in factors_of(each.column, scales[each.column])
    ]
    pairs = Pairs([factor.column for factor in factors])
    for targets, chances in zip(model.targets, np.exp(log_softmax(scores.T)).T, strict=True):
        residuals = targets - chances
        mass = np.abs(residuals) * labels.weights * allowed
        rows, weights = model.draw(mass, mass.sum() / SCORED_ROWS)
        curvature, codes = (chances * (1 - chances))[rows] * weights, found.data.codes[rows]
        values = np.array([each.values(codes) for each in factors]).reshape(-1, len(rows))
        pairs.score(values, residuals[rows] * weights, curvature)
    return [(factors[first], factors[second]) for first, second in pairs.best(count)]
