"""The smallest compiled agent."""

import attrs
import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.compiled import jit, struct


@struct
class Walker:
    actions: int
    rng: np.random.Generator


@jit(allocates=False)
def act(walker: Walker, observation: int, reward: float) -> int:
    return int(walker.rng.random() * walker.actions)


@jit(allocates=False)
def end(walker: Walker, ending: int, reward: float) -> None:
    pass


class RandomAgent(CompiledAgent):
    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, interface: Interface, rng: np.random.Generator) -> None:
        self.state = Walker(len(interface.actions), rng)


@attrs.frozen
class RandomWalk:
    """Picks every action, the reset included, with equal chance."""

    def build(self, interface: Interface, rng: np.random.Generator) -> RandomAgent:
        return RandomAgent(interface, rng)
