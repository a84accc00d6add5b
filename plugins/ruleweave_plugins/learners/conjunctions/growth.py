"""Growing a model's rules for as long as they shorten the description of the labels."""

import math
from itertools import compress
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Floats
from ruleweave_plugins.learners.conjunctions.columns import Coded
from ruleweave_plugins.learners.conjunctions.pairs import Pairs, simple_tests
from ruleweave_plugins.learners.conjunctions.rules import Language, Rule, covers
from ruleweave_plugins.learners.conjunctions.search import Search
from ruleweave_plugins.learners.conjunctions.shapes import Base
from ruleweave_plugins.learners.conjunctions.splits import Splitter
from ruleweave_plugins.learners.conjunctions.stepwise import Candidates, drop_cost, drop_feature
from ruleweave_toolkit.logistic.priors import Prior
from ruleweave_toolkit.logistic.regression import Logit, Regression


class Shares(NamedTuple):
    """The shares of its cost that a rule must gain to enter a model, and to stay in it."""

    enter: float
    stay: float


ROUNDS = 10
# The search also starts from this many pairs, which are scored on so many rows times features.
PAIR_ROOTS = 2
PAIR_CELLS = 3_000_000
# A round lets in at most BATCH rules for a logit, none with under SHARE of the best one's merit.
BATCH = 12
SHARE = 0.15
# The shares are under 1 because many rules say nearly the same, and because a rule's gain is
# measured after shrinking it.
# With more than two classes they are lower, since each logit shows only part of a rule's gain.
TWO_CLASSES = Shares(enter=0.8, stay=0.7)
MORE_CLASSES = Shares(enter=0.7, stay=0.45)
# What it costs, in nats, to name a present rule that a candidate is a small change of.
CHANGE = 3.0
# Costs shrink with the noise that is left, but to no less than this share.
LEAST_NOISE = 0.35
TOLERANCE = 0.05  # nats, for each logit


@attrs.define(eq=False)
class Growth:
    """A regression on `base` whose logits' own features are `rules`.

    Each logit may have `most` rules that join columns.
    """

    data: Coded
    base: Base
    language: Language
    model: Regression
    prior: Prior
    rules: list[list[Rule]]
    most: int
    _tried: set[tuple[int, Rule]] = attrs.field(init=False, factory=set)
    _roots: dict[int, list[Rule]] = attrs.field(init=False, factory=dict)
    _splitter: Splitter = attrs.field(
        init=False, default=attrs.Factory(lambda self: Splitter(self.data), takes_self=True)
    )

    def settle(self, start: bool = False) -> None:
        """Fit the prior and then the weights. At the `start`, fit the weights first, and repeat."""
        tolerance = TOLERANCE * len(self.rules)
        if start:
            self.model.fit(4 * tolerance)
        for _ in range(1 + start):
            self.prior.learn(self.model.logits)
            self.model.fit(tolerance)

    def widened(self, data: Coded, base: Base) -> "Growth":
        """The same model, with a weight of 0 for each further feature of a wider base."""
        width, prior = self.base.width, base.prior(self.prior.families[-1])
        prior.resume(self.prior)
        added = prior.precision()[width:]
        logits = [
            Logit(
                np.insert(e.weights, width, 0 * added), np.insert(e.precision, width, added), e.own
            )
            for e in self.model.logits
        ]
        model = Regression(base.design(data.codes), data.labels, logits)
        language = Language(data.scales, self.language.longest)
        rules = [list(own) for own in self.rules]
        return Growth(data, base, language, model, prior, rules, self.most)

    def without(self, column: int) -> "Growth":
        """The model without a column's curve and rules. The column keeps its place, but is flat."""
        codes = self.data.codes.copy()
        codes[:, column] = 0
        data = attrs.evolve(self.data, codes=codes)
        base = Base([shape for shape in self.base.shapes if shape.column != column])
        logits, kept_rules = [], []
        for logit, rules in zip(self.model.logits, self.rules, strict=True):
            kept = ~self._using(column, rules)
            own = kept[self.base.width :]
            logits.append(Logit(logit.weights[kept], logit.precision[kept], logit.own[own]))
            kept_rules.append(list(compress(rules, own)))
        prior = base.prior(self.prior.families[-1])
        prior.resume(self.prior)
        model = Regression(base.design(codes), data.labels, logits)
        model.fit(1.0)
        return Growth(data, base, self.language, model, prior, kept_rules, self.most)

    def _using(self, column: int, rules: list[Rule]) -> NDArray[np.bool_]:
        """Which of a logit's weights depend on a column. There must be no products."""
        shared = [shape.column == column for shape in self.base.shapes for _ in shape.kinds]
        return np.array([False, *shared, *(column in dict(rule) for rule in rules)])

    def grow(self) -> None:
        """Add and drop rules in rounds, until no logit finds any more."""
        growing, tolerance = list(range(len(self.rules))), TOLERANCE * len(self.rules)
        for _ in range(ROUNDS):
            before = [set(rules) for rules in self.rules]
            growing = [index for index in growing if self._add(index)]
            if not growing:
                break
            self.model.fit(tolerance)
            self.drop()
            self.prior.learn(self.model.logits)
            self.model.descend(tolerance)
            growing = [index for index in growing if set(self.rules[index]) != before[index]]
        if self._tried:
            self.model.measure()

    def drop(self) -> None:
        """Drop the rules that do not pay for themselves, and the weakest of too many."""
        for index, rules in enumerate(self.rules):
            count = len(rules)
            self._drop_idle(index)
            self._drop_surplus(index)
            if len(rules) < count:
                self.model.set_scores(self.model.scores)

    def length(self) -> float:
        """The description length of the rules, and of the labels given the rules, in nats."""
        return self.model.description_length() + self.rule_costs()

    def rule_costs(self) -> float:
        """The description length of the rules."""
        return sum(self._cost(rule, n) for rules in self.rules for n, rule in enumerate(rules))

    @property
    def _shares(self) -> Shares:
        return TWO_CLASSES if len(self.rules) == 1 else MORE_CLASSES

    def _cost(self, rule: Rule, others: int) -> float:
        """The order of a logit's rules says nothing, so each costs less than the one before."""
        return self.language.cost(rule) - math.log(1 + others)

    def _noise(self, index: int) -> float:
        """The residuals' variance, as a share of what the model expects: chance gains scale so."""
        chances, weights = self.model.chances[index], self.data.labels.weights
        expected = chances * (1 - chances) @ weights + 1e-9
        return min(1.0, max(LEAST_NOISE, self.model.residuals(index) ** 2 @ weights / expected))

    def _add(self, index: int) -> bool:
        """Let in a batch of rules for one logit. Returns whether there were any."""
        logit, rules = self.model.logits[index], self.rules[index]
        precision, noise = self.prior.own_precision(), self._noise(index)
        search = self._search(index, self.model.residuals(index), logit.sample.curvature, precision)
        found, costs = self._propose(index, search)
        if not found:
            return False
        pool = Candidates(self.model, index, covers(found, search.codes), precision)
        least = 0.0
        while len(pool.chosen) < BATCH:
            merits = pool.gains() - noise * (costs + pool.weight_costs())
            best = int(merits.argmax())
            if merits[best] <= least:
                break
            least = least or SHARE * merits[best]
            pool.choose(best)
        chosen = [found[place] for place in pool.chosen]
        if chosen:
            pool.admit(covers(chosen, self.data.codes))
            rules += chosen
            self._tried.update((index, rule) for rule in chosen)
        return bool(chosen)

    def _propose(self, index: int, search: Search) -> tuple[list[Rule], Floats]:
        """Rules that a logit has not had, and what each must gain to enter."""
        rules, language = self.rules[index], self.language
        if index not in self._roots:
            self._roots[index] = self._marginal_roots(index) + self._pair_roots(search)
        kin = {each: rule for rule in rules for each in (*language.looser(rule), rule)}
        parents = search.candidates([*self._roots[index], *kin])
        parents.update({each: each for each in kin})
        found = [r for r in parents if (index, r) not in self._tried and r not in rules]

        def price(rule: Rule) -> float:
            afresh = self._shares.enter * self._cost(rule, len(rules))
            if parents[rule] not in kin:
                return afresh
            extra = language.cost(rule) - language.cost(kin[parents[rule]])
            return min(afresh, CHANGE + self._shares.enter * max(0.0, extra))

        return found, np.array([price(rule) for rule in found])

    def _marginal_roots(self, index: int) -> list[Rule]:
        """Conditions that matter alone. They leave no residual, yet often matter in pairs too."""
        sample, targets = self.model.logits[index].sample, self.model.targets[index]
        share = (targets[sample.rows] @ sample.weights + 0.5) / (sample.weights.sum() + 1)
        curvature = sample.weights * share * (1 - share)
        return self._search(index, targets - share, curvature, 1.0).roots()

    def _pair_roots(self, search: Search) -> list[Rule]:
        """Conditions that matter in a pair. Alone they may say nothing, as in an exclusive or."""
        if len(self.rules) > 1:  # more classes get products instead
            return []
        scales, rows = self.data.scales, slice(PAIR_CELLS // self.base.width)
        tests = [
            (s.column, bins) for s in self.base.shapes for bins in simple_tests(scales[s.column])
        ]
        pairs = Pairs([column for column, _ in tests])
        held = covers([(test,) for test in tests], search.codes[rows])
        pairs.score(held.astype(np.float32), *search.moments[rows].T)
        return [
            ((column, side),)
            for column, chosen in (tests[first] for first, _ in pairs.best(PAIR_ROOTS))
            for side in (chosen, chosen ^ self.language.filled[column])
            if side
        ]

    def _search(self, index: int, residuals: Floats, curvature: Floats, precision: float) -> Search:
        sample = self.model.logits[index].sample
        moments = np.column_stack([residuals[sample.rows] * sample.weights, curvature])
        codes = self.data.codes.take(sample.rows, axis=0)
        return Search(self.language, self._splitter, codes, moments, precision)

    def _drop_idle(self, index: int) -> None:
        """Try the rules that look weak by Wald's test, weakest first, against their exact gain."""
        logit, rules, noise = self.model.logits[index], self.rules[index], self._noise(index)
        safe: set[Rule] = set()
        while len(safe) < len(rules):
            own = slice(logit.shared, None)
            variances = logit.covariance.diagonal()[own].clip(1e-12)
            costs = self._shares.stay * np.array(
                [self._cost(rule, len(rules) - 1) for rule in rules]
            )
            costs = noise * (costs - np.log(variances * logit.precision[own]) / 2)
            margins = logit.weights[own] ** 2 / (2 * variances) - costs
            margins[[rule in safe for rule in rules]] = np.inf
            place = int(margins.argmin())
            if margins[place] > 0:
                break
            step = drop_cost(self.model, index, place)
            if step.cost < costs[place]:
                drop_feature(self.model, index, place, step)
                del rules[place]
            else:
                safe.add(rules[place])

    def _drop_surplus(self, index: int) -> None:
        logit, rules = self.model.logits[index], self.rules[index]
        while sum(joins := [len(rule) > 1 for rule in rules]) > self.most:
            strengths = (logit.weights**2 / logit.covariance.diagonal())[logit.shared :]
            place = int(np.where(joins, strengths, np.inf).argmin())
            drop_feature(self.model, index, place, drop_cost(self.model, index, place))
            del rules[place]
