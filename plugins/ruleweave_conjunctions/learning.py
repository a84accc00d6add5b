"""Two ways to a model, columns first or rules first. The shorter description wins."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.labels import Labels
from ruleweave_conjunctions.columns import Coded
from ruleweave_conjunctions.growth import Growth
from ruleweave_conjunctions.rules import Language, Rule, covers
from ruleweave_conjunctions.shapes import RULES, Base, base_of
from ruleweave_toolkit.design import KEPT_CELLS
from ruleweave_toolkit.regression import Logit, Regression

SEARCHED_ROWS = 200_000
CLEAN = 0.15
WARM = 2
FINAL = 1
MULTI = 0


@attrs.frozen(eq=False)
class Learned:
    """Logits whose shared features are those of `base`, and whose own are their `rules`."""

    base: Base
    logits: list[Logit]
    rules: list[list[Rule]]


def learn(data: Coded, most: int, longest: int) -> Learned:
    """Learn at most `most` rules for each logit, each of at most `longest` conditions."""
    base, language = base_of(data), Language(data.scales, longest)
    room = min(SEARCHED_ROWS, KEPT_CELLS // int(base.starts[-1]))
    searched = data.take(_balanced(data.labels, room)) if len(data.labels) > room else data
    best = _start(searched, base, language, most)
    blind = best.model.loss
    best.settle(WARM)
    if most and data.scales:
        best.grow()
        if best.model.loss < CLEAN * blind and (MULTI or data.labels.classes == 2):
            for sign in (1, -1) if data.labels.classes == 2 else (1,):
                best = _rules_first(best, base, sign)
    best.settle(FINAL)
    model = best.model if searched is data else _refit(best, base, data)
    model.descend(0.002)
    return Learned(base, list(model.logits), best.rules)


def _start(data: Coded, base: Base, language: Language, most: int) -> Growth:
    prior = base.prior()
    model = Regression.start(base.design(data.codes), data.labels, prior.precision())
    model.fit(0.1 * len(model.logits))
    return Growth(data, language, model, prior, [[] for _ in model.logits], most)


def _rules_first(rival: Growth, base: Base, sign: int) -> Growth:
    """Cover a class with rules alone, then let the columns in. Returns the better model.

    Where columns alone nearly separate the classes, no single rule can pay for itself beside
    them, even if a few rules together are the whole truth.
    """
    alone = _start(rival.data, Base([]), rival.language, rival.most)
    alone.sign = sign
    alone.grow()
    prior = base.prior()
    prior.variances[RULES] = alone.prior.variances[RULES]
    blank = np.zeros(len(prior.groups))
    logits = [
        Logit(
            np.insert(each.weights, 1, blank),
            np.append(prior.precision(), each.precision[1:]),
            each.own,
        )
        for each in alone.model.logits
    ]
    if alone.length() > 1.5 * rival.length():
        return rival
    model = Regression(rival.model.design, rival.data.labels, logits)
    both = Growth(rival.data, rival.language, model, prior, alone.rules, rival.most)
    model.fit()
    both.settle(WARM)
    both.drop()
    both.grow()
    return min(rival, both, key=Growth.length)


def _balanced(labels: Labels, room: int) -> NDArray[np.intp]:
    """About `room` rows, taken from the commonest classes only. The rows' order is random."""
    counts = np.bincount(labels.codes)
    limits = np.linspace(1, room, 1000).astype(np.intp)
    limit = limits[max(0, np.searchsorted(np.minimum(counts, limits[:, None]).sum(1), room) - 1)]
    kept = [np.flatnonzero(labels.codes == label)[:limit] for label in range(labels.classes)]
    return np.sort(np.concatenate(kept))


def _refit(found: Growth, base: Base, data: Coded) -> Regression:
    """Fit the weights on all rows. Thinning a class only lowered its intercept, by a known sum."""
    thinned = np.log(data.labels.totals() / found.data.labels.totals())
    shifts = np.diff(thinned) if data.labels.classes == 2 else thinned
    logits = []
    for logit, rules, shift in zip(found.model.logits, found.rules, shifts, strict=True):
        logit.weights[0] += shift
        logits.append(Logit(logit.weights, logit.precision, covers(rules, data.codes)))
    model = Regression(base.design(data.codes), data.labels, logits)
    model.measure()
    return model
