"""What agents that learn action values share: what a step pays, and how they choose."""

import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.history import Steps
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.compiled import Floats, jit

# The ARO authors' rewards for NSM. A failure is worth what never arriving is.
GOAL_PAYOFF = 1.0
STEP_PAYOFF = -0.1
DEFAULT_DISCOUNT = 0.9
MAX_DISCOUNT = 0.99
OWN_CHOICE = -1


class OffPolicyAgent(CompiledAgent):
    """It learns from given trips as from its own: `act` takes `state.given`, if that is set."""

    def learn(self, steps: Steps) -> None:
        paid = 0.0
        for observation, action, outcome, reward in steps.tolist():
            self.state.given = action
            self.act(observation, paid)
            paid = reward
            if outcome < 0:
                self.end(outcome, reward)
                paid = 0.0
        self.state.given = OWN_CHOICE


def discount_for(interface: Interface, chosen: float | None) -> float:
    """The user's discount, else the environment's, else the default."""
    if chosen is not None:
        return chosen
    return min(DEFAULT_DISCOUNT if interface.discount is None else interface.discount, MAX_DISCOUNT)


@jit
def payoff(outcome: int, reward: float, discount: float) -> float:
    """What a step pays: the environment's reward, plus a share for its observation or ending."""
    if outcome == GOAL:
        return reward + GOAL_PAYOFF
    return reward + (STEP_PAYOFF / (1 - discount) if outcome == FAILURE else STEP_PAYOFF)


@jit(allocates=False)
def highest(values: Floats) -> float:
    """The greatest value. It compiles faster than NumPy's."""
    best = values[0]
    for value in values:
        best = max(best, value)
    return float(best)


@jit(allocates=False)
def epsilon_greedy(values: Floats, epsilon: float, rng: np.random.Generator) -> int:
    """A random action with chance `epsilon`, else one of the best at random."""
    if rng.random() < epsilon:
        return int(rng.random() * len(values))
    best, choice, ties = highest(values), 0, 0
    for action in range(len(values)):
        if values[action] == best:
            ties += 1
            if ties == 1 or rng.random() * ties < 1:
                choice = action
    return choice
