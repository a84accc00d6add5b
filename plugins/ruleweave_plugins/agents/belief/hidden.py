"""The hidden machine as plain arrays, for reading it out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import FAILURE, GOAL, Readings
from ruleweave.rules.rule import Effect
from ruleweave_plugins.agents.belief.memory import SYMBOLS, UNSEEN, USELESS, Record, Records
from ruleweave_plugins.agents.belief.rows import SLOTS
from ruleweave_plugins.agents.belief.symbols import Symbols

WEIGHT = 20.0  # of every learned rule; if they differed, rules that overlap would disagree
_LEAST_TRIES = np.float32(0.01)

Weights = NDArray[Any]
"""A weight for each slot: a belief, times the chance of having come that way."""


class Hidden:
    """A view of an agent's model."""

    def __init__(
        self, core: Record, actions: Records, symbols: Symbols, interface: Interface
    ) -> None:
        self.core, self.actions, self.symbols, self.interface = core, actions, symbols, interface
        errors = zip(symbols.sensors, core.error, strict=False)
        self.useful = {sensor for sensor, error in errors if error < USELESS}
        # Plain counts: the prior that makes plans cautious would make no rule certain.
        tries = actions["tries"] + _LEAST_TRIES
        self.forward = (actions["leads"] + _LEAST_TRIES * core.pull) / tries[:, :, None]
        self.endings = actions["ends"] / tries[:, None, :]
        self.shows: Weights = core.shows[: core.signs]
        self.signs = [self.pattern(symbol) for symbol in core.sign_symbol[: core.signs]]
        """What each row of `shows` stands for."""
        numbers = {pattern: sign for sign, pattern in enumerate(self.signs)}
        self.sign_of = np.full(SYMBOLS, -1)
        """By symbol; -1 for one that says nothing."""
        for symbol in core.known[: core.symbols]:
            self.sign_of[symbol] = numbers.get(self.pattern(symbol), -1)

    def pattern(self, symbol: int) -> Readings | None:
        """A symbol's readings without the useless sensors; None if that leaves nothing to say."""
        if self._is_lumped(symbol):
            return None
        readings = self.symbols.readings(symbol)
        if not readings and symbol != UNSEEN and self.useful:
            return ()
        return tuple(each for each in readings if each[0] in self.useful) or None

    def effects(self) -> dict[int, Readings]:
        """The signs that a rule can have as its effect, which must give every sensor a value."""
        is_whole = self.useful and self.useful == set(self.symbols.sensors)
        symbols = enumerate(self.core.sign_symbol[: len(self.signs) if is_whole else 0])
        return {sign: self.signs[sign] or () for sign, each in symbols if not self._is_lumped(each)}

    def visits(self) -> Weights:
        """The remembered steps in each slot."""
        return np.bincount(self.core.slot[: self.core.steps], minlength=SLOTS)

    def route(self) -> list[int]:
        """The actions of the scout's shortest way to the goal, if it has one."""
        node, actions = self.core.route * self.core.scouting, []
        while node:
            actions.append(int(self.core.move[node]))
            node = self.core.parent[node]
        return actions[::-1]

    def chances(self, weights: Weights, action: int) -> dict[Effect, float]:
        """What the model expects of an action."""
        ahead, mass = self.ahead(weights, action), max(float(weights.sum()), 1e-30)
        chances: dict[Effect, float] = {e: self.ending(weights, action, e) for e in (GOAL, FAILURE)}
        for sign, readings in self.effects().items():
            chances[readings] = float(self.shows[sign] @ ahead) / mass
        return chances

    def stated_reward(self, reward: float) -> float | None:
        """A reward as a rule states it: not at all, if there never were any."""
        return float(f"{reward:.3g}") if self.core.least_reward < self.core.most_reward else None

    def best_action(self, weights: Weights) -> int:
        return int(self.core.plan_action[np.argmax(self.core.plan @ weights)])

    def ahead(self, weights: Weights, action: int) -> Weights:
        """The weights after an action, where the trip goes on."""
        result: Weights = weights @ self.forward[action]
        return result

    def ending(self, weights: Weights, action: int, ending: int) -> float:
        """The chance that an action ends the trip in some way."""
        return self.mean(weights, self.endings[action, ~ending])

    def mean(self, weights: Weights, values: Weights) -> float:
        return float(weights @ values) / max(float(weights.sum()), 1e-30)

    def _is_lumped(self, symbol: int) -> bool:
        """Whether naming a symbol's first observation would claim what was seen of others."""
        return not self.useful.isdisjoint(self.symbols.lumped(symbol))
