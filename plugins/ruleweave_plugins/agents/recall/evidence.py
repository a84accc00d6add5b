"""How much better than plain frequencies the model has predicted each step before seeing it."""

import math
from collections import Counter

from ruleweave.agents.observations import CUT
from ruleweave_plugins.agents.recall.experience import Experience
from ruleweave_plugins.agents.recall.model import sign

FLOOR = 0.01  # of a symbol's frequency


class Frequencies:
    """How often each outcome, as the kept sensors read it, and each sign of reward has come."""

    def __init__(self, experience: Experience) -> None:
        self._experience = experience
        self._outcomes: Counter[int] = Counter()
        self._signs: Counter[int] = Counter()
        self._steps = 0

    def count(self, outcome: int, reward: float) -> None:
        if outcome != CUT:
            self._outcomes[self._symbol(outcome)] += 1
            self._signs[sign(reward)] += 1
            self._steps += 1

    def saving(self, action: int, outcome: int, reward: float) -> float:
        """The nats that the model saves on a step from the current state, not yet counted."""
        experience, symbol, paid = self._experience, self._symbol(outcome), sign(reward)
        total = same_outcome = same_sign = 0.0
        for target, count, mean in experience.model.outcomes(experience.state, action):
            total += count
            same_outcome += count * (
                symbol == (target if target < 0 else experience.key(target).view)
            )
            same_sign += count * (sign(mean) == paid)
        if outcome == CUT or total == 0:
            return 0.0
        novelty = experience.model.novelty(math.ceil(total))
        saved = 0.0
        for same, seen in (same_outcome, self._outcomes[symbol]), (same_sign, self._signs[paid]):
            if seen:
                ratio = (1 - novelty) * (same / total) / (seen / self._steps) + novelty
                saved += math.log(max(ratio, FLOOR))
        return saved

    def _symbol(self, outcome: int) -> int:
        return outcome if outcome < 0 else self._experience.view(outcome)
