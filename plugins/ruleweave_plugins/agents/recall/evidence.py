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
        self._kinds: Counter[tuple[int | None, str, int]] = Counter()
        self._steps: Counter[int | None] = Counter()  # by action, and under None for all

    def count(self, action: int, outcome: int, reward: float) -> None:
        if outcome != CUT:
            self._outcomes[self._symbol(outcome)] += 1
            for each in action, None:
                self._kinds[each, "ending", min(outcome, 0)] += 1
                self._kinds[each, "sign", sign(reward)] += 1
                self._steps[each] += 1

    def saving(self, action: int, outcome: int, reward: float) -> float:
        """The nats that the model saves on a step from the current state, not yet counted."""
        if outcome == CUT:
            return 0.0
        experience, symbol, paid = self._experience, self._symbol(outcome), sign(reward)
        total = same_outcome = same_sign = 0.0
        for target, count, mean in experience.model.outcomes(experience.state, action):
            total += count
            foreseen = target if target < 0 else experience.key(target).view
            same_outcome += count * (foreseen == symbol)
            same_sign += count * (sign(mean) == paid)
        novelty = experience.model.novelty(math.ceil(total)) if total else 1.0
        saved = 0.0
        for same, seen, kind in (
            (same_outcome, self._outcomes[symbol], ("ending", min(outcome, 0))),
            (same_sign, self._kinds[None, "sign", paid], ("sign", paid)),
        ):
            if seen:
                lift = same / (total or 1.0) * self._steps[None] / seen
                lift += novelty * (self._lift_of_action(action, *kind) - lift)
                saved += math.log(max(lift, FLOOR))
        return saved

    def _lift_of_action(self, action: int, kind: str, value: int) -> float:
        """How much likelier the action alone makes an ending or a sign, in whatever state."""
        frequency = self._kinds[None, kind, value] / self._steps[None]
        return (self._kinds[action, kind, value] / frequency + 1) / (self._steps[action] + 1)

    def _symbol(self, outcome: int) -> int:
        return outcome if outcome < 0 else self._experience.view(outcome)
