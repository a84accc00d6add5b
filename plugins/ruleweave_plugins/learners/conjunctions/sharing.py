"""Many weak pair rules that all classes share, for tables where interactions are spread thin.

In handwriting or speech no one rule pays for itself, yet hundreds of them together do. They are
let in or left out as a whole, under one prior.
"""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave_plugins.learners.conjunctions.growth import Growth
from ruleweave_plugins.learners.conjunctions.pairs import Pairs
from ruleweave_plugins.learners.conjunctions.rules import Test
from ruleweave_plugins.learners.conjunctions.shapes import Base, product_of
from ruleweave_toolkit.logistic.confidence import left_out_loss
from ruleweave_toolkit.logistic.regression import Logit, Regression

MOST_PAIRS = 400
MOST_WEIGHTS = 6000
ROWS_PER_PAIR = 5
# Pairs are chosen against a fit that is this much as sure, since a sure one misses too few rows.
TEMPER = 0.4
SCORED_ROWS = 1000
# They are chosen on half of the rows and judged on the others. Since they make a model long, they
# must save this share of the loss there, and at least so many nats in all and for each row.
SHARE = 0.08
NATS = 10.0
NATS_PER_ROW = 0.005


def share_pairs(found: Growth) -> Growth:
    """The model with shared pairs if they help much, and otherwise as it was."""
    model, classes = found.model, len(found.rules)
    joins = sum(len(rule) > 1 for rules in found.rules for rule in rules)
    count = min(MOST_PAIRS, MOST_WEIGHTS // classes, found.most * classes - joins)
    count = min(count, model.design.rows // ROWS_PER_PAIR)
    if classes < 3 or count < 1 or found.language.longest < 2:
        return found
    judged = np.arange(model.design.rows) % 2 == 0
    loss = left_out_loss(model, judged)
    wanted = max(SHARE * loss, NATS, NATS_PER_ROW * model.labels.weights[judged].sum())
    if loss < 2 * wanted or not (pairs := _best_pairs(found, ~judged, count)):
        return found
    wider = _widened(found, pairs)
    wider.model.fit(0.5 * classes)
    return wider if left_out_loss(wider.model, judged) < loss - wanted else found


def _best_pairs(found: Growth, allowed: NDArray[np.bool_], count: int) -> list[tuple[Test, Test]]:
    model, labels = found.model, found.data.labels
    scores = TEMPER * model.scores + (1 - TEMPER) * np.log(labels.totals())[:, None]
    odds = np.exp(scores - scores.max(axis=0))
    pairs = Pairs(found.data, [shape.column for shape in found.base.shapes])
    for targets, chances in zip(model.targets, odds / odds.sum(axis=0), strict=True):
        residuals = targets - chances
        mass = np.abs(residuals) * labels.weights * allowed
        rows, weights = model.draw(mass, mass.sum() / SCORED_ROWS)
        curvature = (chances * (1 - chances))[rows] * weights
        pairs.score(found.data.codes[rows], residuals[rows] * weights, curvature)
    return pairs.best(count)


def _widened(found: Growth, pairs: list[tuple[Test, Test]]) -> Growth:
    data, width = found.data, found.base.width
    base = Base(found.base.shapes, [product_of(pair, data.scales) for pair in pairs])
    prior = base.prior(found.prior.families[-1])
    prior.resume(found.prior)
    added = prior.precision()[width:]
    logits = [
        Logit(np.insert(e.weights, width, 0 * added), np.insert(e.precision, width, added), e.own)
        for e in found.model.logits
    ]
    model = Regression(base.design(data.codes), data.labels, logits)
    return attrs.evolve(found, base=base, model=model, prior=prior)
