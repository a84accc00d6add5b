"""A Machine that is stepped from Python, for what cannot be worked out as tables beforehand."""

from collections.abc import Mapping

from numpy.random import Generator

from ruleweave.agents import world
from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import GOAL


class LiveMachine(System):
    """The machine as a System. Unlike other systems, it shows observation functions its state."""

    def __init__(
        self, machine: Machine, rng: Generator, endings: Mapping[str, int] | None = None
    ) -> None:
        self.name, self.actions, self.reset = machine.name, machine.actions, machine.reset
        self.discount, self.observe = machine.discount, machine.observe
        self.endings = endings or {}
        self.has_goal = machine.has_goal or GOAL in self.endings.values()
        self._numbers = {action: number for number, action in enumerate(machine.actions)}
        self._rng, self._goals = rng, 0
        self._take_up(machine)

    @property
    def by_reward(self) -> bool:
        return self.machine.by_reward if self.machine.has_goal else not self.has_goal

    @property
    def state(self) -> int:
        return self._world.state

    def start(self) -> dict[str, str]:
        return self._shown[world.start(self._world)]

    def step(self, action: str) -> Outcome:
        outcome, reward = world.step(self._world, self._numbers[action])
        if outcome >= 0:
            return Outcome(self._shown[outcome], reward)
        if outcome == GOAL:
            self._goals += 1
            if (change := self.machine.change) and self._goals == change[0]:
                self._take_up(change[1])
        return Outcome(reward=reward, ending=outcome)

    def _take_up(self, machine: Machine) -> None:
        self.machine, self._world = machine, world.world_of(machine, self._rng)
        self._shown = [dict(each) for each in machine.observations]
