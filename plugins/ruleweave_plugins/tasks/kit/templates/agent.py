"""An agent that repeats, for each observation, the action that last led towards a goal.

It is compiled. For plain Python, return any object with the methods `act` and `end` from `build`.
"""

import attrs
import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.observations import GOAL
from ruleweave.compiled import Int64s, grown, jit, struct


@struct
class Memory:
    favourite: Int64s  # observation -> 1 + its action, or 0 for none yet
    actions: int
    explore: float
    rng: np.random.Generator
    observation: int = 0
    action: int = 0


@jit
def make_room(memory: Memory, observation: int) -> None:
    memory.favourite = grown(memory.favourite, observation + 1)


@jit(allocates=False)
def act(memory: Memory, observation: int, reward: float) -> int:
    if observation >= len(memory.favourite):  # a live system may show a new one at any time
        make_room(memory, observation)
    memory.observation, memory.action = observation, memory.favourite[observation] - 1
    if memory.action < 0 or memory.rng.random() < memory.explore:
        memory.action = int(memory.rng.random() * memory.actions)
    return memory.action


@jit(allocates=False)
def end(memory: Memory, ending: int, reward: float) -> None:
    if ending == GOAL:
        memory.favourite[memory.observation] = memory.action + 1


class Repeater(CompiledAgent):
    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, state: Memory) -> None:
        self.state = state


@attrs.frozen
class Plugin:
    """Repeats what worked.

    explore: the chance of a random move.
    """

    explore: float = 0.5

    def build(self, interface: Interface, rng: np.random.Generator) -> Repeater:
        return Repeater(Memory(np.zeros(1, np.int64), len(interface.actions), self.explore, rng))
