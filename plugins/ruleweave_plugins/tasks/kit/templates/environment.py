"""A corridor with the goal at its far end.

If you know every state and transition, return a `Machine` instead, which runs compiled.
"""

import attrs
from numpy.random import Generator

from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.observations import GOAL


class Corridor(System):
    name = "corridor"
    actions = ("left", "right")

    def __init__(self, length: int, rng: Generator) -> None:
        self._length, self._rng, self._place = length, rng, 0

    def start(self) -> str:
        self._place = int(self._rng.integers(self._length))
        return self._view()

    def step(self, action: str) -> Outcome:
        self._place = max(0, self._place + (1 if action == "right" else -1))
        return Outcome(ending=GOAL) if self._place == self._length else Outcome(self._view())

    def _view(self) -> str:
        return "wall" if self._place == 0 else "open"


@attrs.frozen
class Plugin:
    """A corridor.

    length: the steps from its wall to the goal.
    """

    length: int = attrs.field(default=5, validator=attrs.validators.ge(1))

    def open(self, rng: Generator) -> list[Corridor]:
        return [Corridor(self.length, rng)]
