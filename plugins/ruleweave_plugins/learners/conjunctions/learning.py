"""Two ways to a model, columns first or rules first. The shorter description wins."""

import attrs
import numpy as np

from ruleweave.compiled import FloatMatrix, Floats
from ruleweave_plugins.learners.conjunctions.columns import Coded
from ruleweave_plugins.learners.conjunctions.covering import cover_class
from ruleweave_plugins.learners.conjunctions.derived import (
    best_formula,
    cost,
    longest_overlapping,
    with_column,
)
from ruleweave_plugins.learners.conjunctions.growth import Growth
from ruleweave_plugins.learners.conjunctions.products import judged_loss, loosen, with_products
from ruleweave_plugins.learners.conjunctions.rules import Language, Rule, covers
from ruleweave_plugins.learners.conjunctions.shapes import Base, base_of
from ruleweave_toolkit.logistic.confidence import calibrated_weights
from ruleweave_toolkit.logistic.design import KEPT_CELLS
from ruleweave_toolkit.logistic.priors import Family
from ruleweave_toolkit.logistic.regression import Logit, Regression

# Rules that mend a fit are many and weak, and were picked for looking strong, so they are shrunk
# hard. Rules that cover a class are few and nearly exact.
MENDING = Family(variance=0.2, ties=4, doubt=8)
COVERING = Family(variance=4.0, ties=4)
# Rules go first only if the loss is under this share of the classes' entropy. They predict worse
# than their description suggests, so it must be under SHORTER times the other's, and by MARGIN
# nats. They are pursued only if they start within NEAR times that goal.
# Beside rules, a product costs PRODUCT_COST nats. Alone, they must gain PROMISE of what rules do.
PRODUCT_COST, PROMISE = 1.0, 0.4
CLEAN = 0.3
SHORTER = 0.8
NEAR = 1.4
MARGIN = 8.0
# The share of the rules' cost by which picking them flatters the fit.
OPTIMISM = 0.3
# The most rows times classes on which rules are sought, and on which weights are fitted.
SEARCHED_ROWS = 200_000
SEARCHED_CELLS = 2_000_000
FITTED_CELLS = 10_000_000


@attrs.frozen(eq=False)
class Learned:
    """For each logit, its `rules`, and the `weights` of the features of `base` and of those.

    `model` was fitted on `data`. If that was thinned, the intercepts lack the `shifts`.
    """

    data: Coded
    base: Base
    rules: list[list[Rule]]
    weights: list[Floats]
    model: Regression
    shifts: Floats

    def scores(self) -> FloatMatrix:
        """Shape (logits, rows)."""
        return self.model.scores_of(self.weights)


def learn(data: Coded, most: int, longest: int, derived: int) -> Learned:
    """Learn at most `derived` columns, and for each logit `most` rules of `longest` conditions."""
    base, classes = base_of(data), data.labels.classes
    room = min(SEARCHED_ROWS, SEARCHED_CELLS // classes, KEPT_CELLS // base.width)
    searched, fitted = _thinned(data, room), _thinned(data, FITTED_CELLS // classes)
    found = _search(searched, base, Language(data.scales, longest), most, derived)
    if found.base.products:
        loosen(found)
    else:
        found.settle()
    if fitted is searched:
        fitted, model = found.data, found.model
    else:
        fitted = fitted.like(found.data)
        model = _refit(found, fitted)
    model.descend(0.002)
    weights = calibrated_weights(model, OPTIMISM * found.rule_costs())
    return Learned(fitted, found.base, found.rules, weights, model, _shifts(fitted, data))


def _search(data: Coded, base: Base, language: Language, most: int, derived: int) -> Growth:
    prior = base.prior(MENDING)
    model = Regression.start(base.design(data.codes), data.labels, prior.precision())
    best = Growth(data, base, language, model, prior, [[] for _ in model.logits], most)
    best.settle(start=True)
    best = _derive(best, derived)
    if not most or not data.scales:
        return best
    plain, totals, curved = best.length(), data.labels.totals(), with_products(best)
    if curved and data.labels.classes > 2:
        curved.grow()
        return curved
    before = judged_loss(best) if curved else 0.0
    best.grow()
    if curved and _beats_rules(curved, best, before):
        return curved
    best = _underive(best)
    if data.labels.classes > 2 or best.model.loss > CLEAN * -totals @ np.log(totals / totals.sum()):
        return best
    # Where columns nearly separate the classes, no one rule can pay for itself beside them, even
    # if a few rules together are the whole truth.
    rival, length = best, min(plain, best.length())
    shortest = min(SHORTER * length, length - MARGIN)
    for label in (0, 1):
        for each in _rules_first(rival, label, NEAR * shortest):
            if (length := each.length()) < shortest:
                best, shortest = each, length - 2  # a near tie is no reason for more terms
    return best


def _beats_rules(curved: Growth, ruled: Growth, before: float) -> bool:
    """Whether products, with rules of their own, do better than rules alone.

    Half of the rows judge, and lost `before` with neither. Products get rules only if they promise.
    """
    goal = judged_loss(ruled) + ruled.rule_costs() / 2
    if before - judged_loss(curved) < PROMISE * (before - goal):
        return False
    curved.grow()
    return (
        judged_loss(curved) + (curved.rule_costs() + PRODUCT_COST * len(curved.base.products)) / 2
        < goal
    )


def _derive(found: Growth, most: int) -> Growth:
    """Add derived columns, one at a time, while they shorten the description."""
    for _ in range(most):
        formula = best_formula(found.data, found.base, found.model)
        if formula is None or not (wider := with_column(found.data, found.base, formula)):
            break
        found = found.widened(*wider)
        found.model.fit(1.0)
        found.prior.learn(found.model.logits)
    if found.data.derived:
        found.settle()
    return found


def _underive(found: Growth) -> Growth:
    """Drop the longest sums while rules on the shorter ones describe the labels as briefly.

    A sum that was found before any rule may only have stood in for one.
    """
    places = {scale.bins.column: place for place, scale in enumerate(found.data.scales)}
    derived = dict(found.data.derived)
    while name := longest_overlapping(derived):
        rival = found.without(places[name])
        rival.grow()
        if rival.length() > found.length() + cost(derived.pop(name)):
            break
        found = rival
    return found


def _rules_first(rival: Growth, label: int, limit: float) -> list[Growth]:
    """Rules alone that cover a class, and the same with the columns let in, if they promise."""
    data, none = rival.data, Base([])
    rules = cover_class(data, rival.language, label, rival.most)
    prior = none.prior(COVERING)
    precision = np.append(prior.precision(), np.full(len(rules), 1 / COVERING.variance))
    logit = Logit(np.zeros(1 + len(rules)), precision, covers(rules, data.codes))
    model = Regression(none.design(data.codes), data.labels, [logit])
    alone = attrs.evolve(rival, base=none, model=model, prior=prior, rules=[rules])
    alone.settle(start=True)
    alone.drop()
    if alone.length() > limit:
        return []
    alone.grow()
    prior = rival.base.prior(COVERING)
    weights = np.insert(logit.weights, 1, np.zeros(rival.base.width - 1))
    widened = Logit(weights, np.append(prior.precision(), logit.precision[1:]), logit.own)
    model = Regression(rival.model.design, data.labels, [widened])
    both = attrs.evolve(rival, model=model, prior=prior, rules=[list(rules)])
    both.settle(start=True)
    both.drop()
    both.grow()
    return [alone, both]


def _thinned(data: Coded, room: int) -> Coded:
    """About `room` rows, thinning only the commonest classes. The rows' order is random."""
    codes = data.labels.codes
    if len(codes) <= room:
        return data
    counts = np.sort(np.bincount(codes))
    shares = (room - np.cumsum(counts) + counts) // np.arange(len(counts), 0, -1)
    kept = [np.flatnonzero(codes == label)[: max(1, shares.max())] for label in range(len(counts))]
    return data.take(np.sort(np.concatenate(kept)))


def _shifts(thinned: Coded, whole: Coded) -> Floats:
    """What thinning took from each logit's intercept. It changes nothing else in the model."""
    shifts: Floats = np.log(whole.labels.totals() / thinned.labels.totals())
    return np.diff(shifts) if len(shifts) == 2 else shifts


def _refit(found: Growth, data: Coded) -> Regression:
    """The same terms, fitted on more rows."""
    logits = []
    shifts = _shifts(found.data, data)
    for logit, rules, shift in zip(found.model.logits, found.rules, shifts, strict=True):
        logit.weights[0] += shift
        logits.append(Logit(logit.weights, logit.precision, covers(rules, data.codes)))
    model = Regression(found.base.design(data.codes), data.labels, logits)
    model.measure()
    return model
