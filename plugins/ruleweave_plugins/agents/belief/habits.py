"""The agent's habits as rules: what it has come to do, and what follows.

The causes are read from the history, so each was really lived. The chances are the counts, with
the model's prediction as a prior, which settles the causes that were met only a few times.
"""

import heapq
import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ruleweave.agents.observations import CUT, FAILURE, GOAL, Readings
from ruleweave.rules.rule import Cause, Effect, Episode, Rule
from ruleweave_plugins.agents.belief.hidden import WEIGHT, Hidden, Weights
from ruleweave_plugins.agents.belief.memory import ONWARD

MAX_CAUSES = 400  # that are looked at
MAX_DEPTH = 40
MAX_FLOATING_DEPTH = 3
MAX_OBSERVATION_LINES = 60
RECENT = 0.25  # the share of the history over which a step's say in a habit falls by e
MODEL_TRIALS = 3.0  # what the model's prediction is worth
STANDARD_ERROR = 0.045  # a chance that is less sure is left out
CERTAIN = 0.96


class _Context(NamedTuple):
    before: tuple[Episode, ...]
    seen: Readings | None
    steps: Weights  # the indices of the steps that were taken in it
    weights: Weights


def habits(hidden: Hidden) -> list[Rule]:
    """With a goal: the ways to it from the start. Else: short causes, from anywhere in a trip."""
    rules = list(_Habits(hidden).rules())
    endings = [rule for rule in rules if isinstance(rule.effect, int)]
    if hidden.core.goals and not hidden.core.scouting:
        return endings
    others = [rule for rule in rules if not isinstance(rule.effect, int)]
    return others[:MAX_OBSERVATION_LINES] + endings


class _Habits:
    def __init__(self, hidden: Hidden) -> None:
        self._hidden, self._core = hidden, hidden.core
        self._anchored = bool(hidden.core.goals)
        core = hidden.core
        self._say = np.exp((np.arange(core.steps) / max(core.steps, 1) - 1) / RECENT)
        self._route = hidden.route()

    def rules(self) -> Iterator[Rule]:
        """The most frequent causes first."""
        core, order = self._core, itertools.count()
        steps, weights = np.arange(max(core.outdated, 0), core.steps), self._hidden.visits()
        if self._anchored:
            steps, weights = steps[(core.ending[steps - 1] != ONWARD) | (steps == 0)], core.start
        queue = [(0, next(order), each) for each in self._contexts((), steps, weights)]
        for _ in range(MAX_CAUSES):
            if not queue:
                break
            context = heapq.heappop(queue)[-1]
            action = self._habit(context)
            steps = context.steps[core.action[context.steps] == action]
            episodes = (
                *context.before,
                Episode(context.seen, self._hidden.interface.moves[action]),
            )
            yield from self._rule_set(Cause(episodes, self._anchored), steps, context.weights)
            if len(episodes) < (MAX_DEPTH if self._anchored else MAX_FLOATING_DEPTH):
                onward = steps[core.ending[steps] == ONWARD] + 1
                ahead = self._hidden.ahead(context.weights, action)
                for each in self._contexts(episodes, onward, ahead):
                    heapq.heappush(queue, (-len(each.steps), next(order), each))

    def _contexts(
        self, before: tuple[Episode, ...], steps: Weights, weights: Weights
    ) -> Iterator[_Context]:
        """Steps by what they show. An observation that goes without saying is a wildcard."""
        hidden, steps = self._hidden, steps[self._core.ending[steps] != CUT]
        signs = hidden.sign_of[self._core.symbol[steps]]
        for sign in np.unique(signs):
            shown = weights * hidden.shows[sign] if sign >= 0 else weights
            is_implied = bool(before) and shown.sum() > CERTAIN * weights.sum()
            seen = (
                None if sign < 0 or (is_implied and np.all(signs == sign)) else hidden.signs[sign]
            )
            if seen is not None or np.all(signs == sign):
                yield _Context(before, seen, steps[signs == sign], shown / max(shown.sum(), 1e-30))

    def _habit(self, context: _Context) -> int:
        if len(context.before) < len(self._route):
            action = self._route[len(context.before)]
            if action in self._core.action[context.steps]:
                return action
        return int(np.bincount(self._core.action[context.steps], self._say[context.steps]).argmax())

    def _rule_set(self, cause: Cause, steps: Weights, weights: Weights) -> Iterator[Rule]:
        hidden, core = self._hidden, self._core
        endings, following = core.ending[steps], core.symbol[np.minimum(steps + 1, core.steps - 1)]
        cases: dict[Effect, Weights] = {each: endings == each for each in (GOAL, FAILURE)}
        for sign, readings in hidden.effects().items():
            cases[readings] = (endings == ONWARD) & (hidden.sign_of[following] == sign)
        expected = hidden.chances(weights, int(core.action[steps[0]]))
        prior, left = 0.0 if core.scouting else MODEL_TRIALS, 100
        for effect, held in cases.items():
            chance = (held.sum() + prior * expected[effect]) / (len(steps) + prior)
            is_certain = chance > CERTAIN and held.mean() > CERTAIN
            variance = chance * (1 - chance) / len(steps)
            is_sure = variance <= STANDARD_ERROR**2 and len(steps) >= 20
            if held.any() and chance >= 0.05 and (is_certain or is_sure):
                percent = min(100 if is_certain else int(100 * chance), left)
                left -= percent
                reward = hidden.stated_reward(core.reward[steps[held]].mean())
                yield Rule(cause, effect, Fraction(percent, 100), WEIGHT, reward)
