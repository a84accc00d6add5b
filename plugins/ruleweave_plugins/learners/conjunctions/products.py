"""Products of two ramps, which all classes share, for tables where interactions are spread thin.

In handwriting or speech no one rule pays for itself, yet many products together do: they let the
boundary between any two classes curve. They are let in or left out as a whole, under one prior.
"""

import numpy as np
from numpy.typing import NDArray

from ruleweave_plugins.learners.conjunctions.growth import Growth
from ruleweave_plugins.learners.conjunctions.pairs import Pairs
from ruleweave_plugins.learners.conjunctions.shapes import SLOPE, Base, Factor, factors_of
from ruleweave_toolkit.logistic.confidence import left_out_loss

# The prior variance of a column's line, of all products together, and of any one. The evidence
# would set them too low where the classes are nearly separable.
LINE_VARIANCE, TOTAL_VARIANCE, MOST_VARIANCE = 1.0, 10.0, 0.3
MOST_PRODUCTS = 400
MOST_WEIGHTS = 6000
ROWS_PER_PRODUCT = 5
# With many classes and few columns, a ramp for each half of a column is tried too. That is when the
# square of the number of columns is under this many times the number of products.
HALVED_ROOM = 4
# Products are chosen against a fit that is this much as sure, since a sure one misses too few rows.
TEMPER = 0.4
SCORED_ROWS = 1000
# They are chosen on half of the rows and judged on the others. Since they make a model long, they
# must save this share of the loss there, or PLENTY nats; and at least NATS, and so many a row.
SHARE = 0.06
NATS, PLENTY = 10.0, 100.0
NATS_PER_ROW = 0.005


def with_products(found: Growth) -> Growth | None:
    """A model that has no rules yet, with products, if they help much."""
    model, logits = found.model, len(found.rules)
    count = min(MOST_PRODUCTS, MOST_WEIGHTS // logits, found.most * logits * 3 // 4)
    count = min(count, model.design.rows // ROWS_PER_PRODUCT)
    has_numbers = any(scale.ordered for scale in found.data.scales)  # or rules say it better
    if count < 1 or not has_numbers or found.language.longest < 2:
        return None
    best, loss = None, judged_loss(found)
    least = max(NATS, NATS_PER_ROW * model.labels.weights[_judged(found)].sum())
    has_room = logits > 1 and len(found.base.shapes) ** 2 < HALVED_ROOM * count
    for halved in (False, True)[: 1 + has_room]:
        wanted = max(min(SHARE * loss, PLENTY), least)
        if loss > 2 * wanted and (pairs := _best_pairs(found, count, halved)):
            wider = found.widened(found.data, Base(found.base.shapes, pairs))
            wider.most -= -(-len(pairs) // logits)
            loosen(wider)
            if (lower := judged_loss(wider)) < loss - wanted:
                best, loss = wider, lower
    return best


def judged_loss(found: Growth) -> float:
    """The left-out loss of the rows that had no say in choosing the products."""
    return left_out_loss(found.model, _judged(found))


def _judged(found: Growth) -> NDArray[np.bool_]:
    return np.asarray(np.arange(found.model.design.rows) % 2 == 0)


def loosen(found: Growth) -> None:
    """Refit a model that has products, under the prior that suits them."""
    base = found.base
    lines = 1 + np.flatnonzero([kind == SLOPE for shape in base.shapes for kind in shape.kinds])
    variance = min(MOST_VARIANCE, TOTAL_VARIANCE / len(base.products))
    for logit in found.model.logits:
        logit.precision[lines] = np.minimum(logit.precision[lines], 1 / LINE_VARIANCE)
        logit.precision[base.starts[-1] : base.width] = 1 / variance
    found.model.fit(0.5 * len(found.rules))


def _best_pairs(found: Growth, count: int, halved: bool) -> list[tuple[Factor, Factor]]:
    model, labels, scales = found.model, found.data.labels, found.data.scales
    columns = (shape.column for shape in found.base.shapes)
    factors = [each for at in columns for each in factors_of(at, scales[at], halved)]
    pairs = Pairs([factor.column for factor in factors])
    for targets, chances in zip(model.targets, model.tempered(model.scores, TEMPER), strict=True):
        residuals = targets - chances
        mass = np.abs(residuals) * labels.weights * ~_judged(found)
        rows, weights = model.draw(mass, mass.sum() / SCORED_ROWS)
        curvature, codes = (chances * (1 - chances))[rows] * weights, found.data.codes[rows]
        values = np.array([each.values(codes) for each in factors]).reshape(-1, len(rows))
        pairs.score(values / 2, residuals[rows] * weights, curvature)
    return [(factors[first], factors[second]) for first, second in pairs.best(count)]
