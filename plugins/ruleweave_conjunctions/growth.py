"""Growing a model's rules for as long as they shorten the description of the labels."""

import math

import attrs
import numpy as np

from ruleweave.compiled import Floats
from ruleweave_conjunctions.columns import Coded
from ruleweave_conjunctions.rules import Language, Rule, covers
from ruleweave_conjunctions.search import Search
from ruleweave_conjunctions.shapes import RULES
from ruleweave_conjunctions.splits import Splitter
from ruleweave_toolkit.priors import Prior
from ruleweave_toolkit.regression import Regression
from ruleweave_toolkit.stepwise import Candidates, drop_cost, drop_feature

ROUNDS = 10
BATCH = 12
ADMIT = 0.7
KEEP = 0.7
CROWD = 1.0
SHARE = 0.15
TOL = 0.05
STOP = 0.01


@attrs.define(eq=False)
class Growth:
    """A regression whose logits' own features are `rules`, of which each may have `most`.

    If `sign` is 1 or -1, only rules that raise or lower their logit are let in.
    """

    data: Coded
    language: Language
    model: Regression
    prior: Prior
    rules: list[list[Rule]]
    most: int
    sign: int = 0
    _tried: set[tuple[int, Rule]] = attrs.field(init=False, factory=set)
    _roots: dict[int, list[Rule]] = attrs.field(init=False, factory=dict)
    _splitter: Splitter = attrs.field(
        init=False, default=attrs.Factory(lambda self: Splitter(self.data), takes_self=True)
    )

    def settle(self, times: int) -> None:
        """Fit the weights and the prior in turn."""
        for _ in range(times):
            self.prior.learn(self.model.logits)
            self.model.fit(TOL * len(self.rules))

    def grow(self) -> None:
        """Add and drop rules in rounds, until no logit finds any more."""
        growing = list(range(len(self.rules)))
        for _ in range(ROUNDS):
            counts = [set(rules) for rules in self.rules]
            growing = [index for index in growing if self._add(index)]
            if not growing:
                return
            self.model.fit(TOL * len(self.rules))
            self.drop()
            self.settle(1)
            growing = [index for index in growing if set(self.rules[index]) != counts[index]]

    def length(self) -> float:
        """The description length of the rules, and of the labels given the rules, in nats."""
        costs = (
            self._cost(rule, count) for rules in self.rules for count, rule in enumerate(rules)
        )
        return self.model.surprise() + KEEP * sum(costs)

    def drop(self) -> None:
        """Drop the rules that do not pay for themselves, and the weakest of too many."""
        for index, rules in enumerate(self.rules):
            logit, safe = self.model.logits[index], set()
            while len(safe) < len(rules):
                variances = logit.covariance.diagonal()[logit.shared :]
                weights = logit.weights[logit.shared :]
                costs = KEEP * np.array([self._cost(rule, len(rules) - 1) for rule in rules])
                costs -= np.log(variances * logit.precision[logit.shared :]) / 2
                margins = weights**2 / (2 * variances) - costs
                margins[[rule in safe for rule in rules]] = np.inf
                place = int(margins.argmin())
                if margins[place] > 0:
                    break
                step = drop_cost(self.model, index, place)
                if step.cost < costs[place] or weights[place] * self.sign < 0:
                    drop_feature(self.model, index, place, step)
                    del rules[place]
                else:
                    safe.add(rules[place])
            self._trim(index)

    def _trim(self, index: int) -> None:
        logit, rules = self.model.logits[index], self.rules[index]
        while sum(len(rule) > 1 for rule in rules) > self.most:
            strengths = (logit.weights**2 / logit.covariance.diagonal())[logit.shared :]
            place = int(np.where([len(rule) > 1 for rule in rules], strengths, np.inf).argmin())
            drop_feature(self.model, index, place, drop_cost(self.model, index, place))
            del rules[place]

    def _cost(self, rule: Rule, others: int) -> float:
        """The order of a logit's rules says nothing, so each costs less than the one before."""
        return self.language.cost(rule) - CROWD * math.log(1 + others)

    def _add(self, index: int) -> bool:
        """Let in a batch of rules for one logit. Returns whether there were any."""
        logit, rules = self.model.logits[index], self.rules[index]
        precision = 1 / float(self.prior.variances[RULES])
        search = self._search(index, self.model.residuals(index), logit.sample.curvature, precision)
        looser = [each for rule in rules for each in self.language.looser(rule)]
        found = search.candidates([*self._marginal_roots(index), *rules, *looser])
        found = [r for r in dict.fromkeys(found + looser) if (index, r) not in self._tried]
        if not found:
            return False
        pool = Candidates(self.model, index, covers(found, search.codes), precision)
        costs = ADMIT * np.array([self._cost(rule, len(rules)) for rule in found])
        first = 0.0
        for _ in range(BATCH):
            merits = np.where(pool.slopes * self.sign < 0, 0, pool.gains() - costs)
            best = int(merits.argmax())
            first = first or merits[best]
            if merits[best] <= max(0, SHARE * first):
                break
            pool.choose(best)
        chosen = [found[place] for place in pool.chosen]
        if chosen:
            pool.admit(covers(chosen, self.data.codes))
            rules += chosen
            self._tried.update((index, rule) for rule in chosen)
        return bool(chosen)

    def _marginal_roots(self, index: int) -> list[Rule]:
        """Conditions that matter alone. They leave no residual, yet often matter in pairs too."""
        if index not in self._roots:
            sample, targets = self.model.logits[index].sample, self.model.targets[index]
            share = (
                np.average(targets[sample.rows], weights=sample.weights) if len(sample.rows) else 0
            )
            curvature = sample.weights * share * (1 - share)
            self._roots[index] = self._search(index, targets - share, curvature, 1.0).roots()
        return self._roots[index]

    def _search(self, index: int, residuals: Floats, curvature: Floats, precision: float) -> Search:
        sample = self.model.logits[index].sample
        moments = np.column_stack([residuals[sample.rows] * sample.weights, curvature])
        codes = self.data.codes.take(sample.rows, axis=0)
        return Search(self.language, self._splitter, codes, moments, precision)
