"""The hidden machine as plain arrays, for reading it out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import Readings
from ruleweave_belief.memory import UNSEEN, USELESS, Record, Records
from ruleweave_belief.symbols import Symbols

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
        self.shows: Weights = core.shows[: core.signs]
        self.signs = [self.pattern(symbol) for symbol in core.sign_symbol[: core.signs]]
        """What each row of `shows` stands for."""

    def pattern(self, symbol: int) -> Readings | None:
        """A symbol's readings without the useless sensors; None if that leaves nothing to say."""
        readings = self.symbols.readings(symbol)
        if not readings and symbol != UNSEEN and self.useful:
            return ()
        return tuple(each for each in readings if each[0] in self.useful) or None

    def openings(self) -> list[tuple[Readings | None, Weights]]:
        """What a trip may show first, and the weights that go with it."""
        if self.core.opening[0] == UNSEEN:
            return [(None, self.core.start)]
        return list(zip(self.signs, self.core.start * self.shows, strict=True))

    def best_action(self, weights: Weights) -> int:
        return int(self.core.plan_action[np.argmax(self.core.plan @ weights)])

    def ahead(self, weights: Weights, action: int) -> Weights:
        """The weights after an action, where the trip goes on."""
        result: Weights = weights @ self.actions["forward"][action]
        return result

    def ending(self, weights: Weights, action: int, ending: int) -> float:
        """The chance that an action ends the trip in some way."""
        return self.mean(weights, self.actions["ending"][action, ~ending])

    def mean(self, weights: Weights, values: Weights) -> float:
        return float(weights @ values) / max(float(weights.sum()), 1e-30)
