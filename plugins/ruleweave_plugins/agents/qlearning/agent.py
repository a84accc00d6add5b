"""Tabular Q-learning, whose state is the present observation and the trip's latest episodes."""

import attrs
import numpy as np
from attrs.validators import ge, gt, le, lt, optional

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT
from ruleweave.compiled import FloatMatrix, Int64s, grown, jit, struct
from ruleweave_toolkit.intmap import ABSENT, IntMap, insert, lookup, new_map
from ruleweave_toolkit.values import (
    OWN_CHOICE,
    OffPolicyAgent,
    discount_for,
    epsilon_greedy,
    highest,
    payoff,
)


@struct
class Learner:
    recent: Int64s  # the observation, then the action and observation before it, and so on
    paths: IntMap  # a tree over `recent`, whose nodes number the windows
    q: FloatMatrix
    discount: float
    learning_rate: float
    epsilon: float
    rng: np.random.Generator
    known: int = 0  # how much of `recent` belongs to this trip
    window: int = ABSENT  # where the action that awaits its update was taken
    action: int = 0
    reward: float = 0.0  # of a trip that was cut short after that action
    given: int = OWN_CHOICE
    learning: bool = True


@jit(allocates=False)
def _remember(learner: Learner, symbol: int) -> None:
    recent = learner.recent
    for index in range(len(recent) - 1, 0, -1):
        recent[index] = recent[index - 1]
    recent[0] = symbol
    learner.known = min(learner.known + 1, len(recent))


@jit
def _present_window(learner: Learner) -> int:
    paths, node = learner.paths, 0
    for index in range(learner.known):
        child = lookup(paths, node, learner.recent[index])
        if child == ABSENT:
            child = paths.size + 1
            insert(paths, node, learner.recent[index], child)
        node = child
    if node >= len(learner.q):
        learner.q = grown(learner.q, node + 1)
    return node


@jit(allocates=False)
def _update(learner: Learner, target: float) -> None:
    q, window, action = learner.q, learner.window, learner.action
    if learner.learning:
        q[window, action] += learner.learning_rate * (target - q[window, action])


@jit
def act(learner: Learner, observation: int, reward: float) -> int:
    reward, learner.reward = reward + learner.reward, 0.0
    _remember(learner, observation)
    window, discount = _present_window(learner), learner.discount
    values = learner.q[window]
    if learner.window != ABSENT:
        _update(learner, payoff(observation, reward, discount) + discount * highest(values))
    learner.window, learner.action = window, learner.given
    if learner.given == OWN_CHOICE:
        epsilon = learner.epsilon if learner.learning else 0.0
        learner.action = epsilon_greedy(values, epsilon, learner.rng)
    _remember(learner, learner.action)
    return learner.action


@jit(allocates=False)
def end(learner: Learner, ending: int, reward: float) -> None:
    learner.known = 0
    if ending == CUT:  # a reset or time-out leads to the next trip's start, so its update waits
        learner.reward = reward
    else:
        _update(learner, payoff(ending, reward, learner.discount))
        learner.window = ABSENT


class QAgent(OffPolicyAgent):
    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, state: Learner) -> None:
        self.state = state

    @property
    def learning(self) -> bool:
        return bool(self.state.learning)

    @learning.setter
    def learning(self, learning: bool) -> None:
        self.state.learning = learning


@attrs.frozen
class QLearning:
    """Learns the value of each action after each window of episodes.

    window: how many episodes before the present observation count; 0 is memoryless.
    discount: how later rewards count; by default the environment's, or else 0.9.
    learning_rate: how far a value moves towards each new estimate.
    epsilon: the chance of a random action.
    """

    window: int = attrs.field(default=3, validator=[ge(0), le(32)])
    discount: float | None = attrs.field(default=None, validator=optional([ge(0.0), lt(1.0)]))
    learning_rate: float = attrs.field(default=0.1, validator=[gt(0.0), le(1.0)])
    epsilon: float = attrs.field(default=0.05, validator=[ge(0.0), le(1.0)])

    def build(self, interface: Interface, rng: np.random.Generator) -> QAgent:
        learner = Learner(
            np.zeros(2 * self.window + 1, np.int64),
            new_map(),
            np.zeros((64, len(interface.actions))),
            float(discount_for(interface, self.discount)),
            float(self.learning_rate),
            float(self.epsilon),
            rng,
        )
        return QAgent(learner)
