"""USM and NUSM, which differ only in whether they allow for misread sensors.

McCallum sweeps all the leaves and tests the fringe at every step, which slows as the tree grows.
Here a step updates only its own leaf, and the rest waits until the memory has grown by a tenth.
"""

import math

import attrs
import numpy as np
from attrs.validators import ge, gt, le, lt, optional

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT, GOAL, Observations
from ruleweave.compiled import jit, struct
from ruleweave_plugins.agents.usm.review import Review, new_review, review
from ruleweave_plugins.agents.usm.tree import (
    CAPACITY,
    LEAST_WEIGHT,
    NEXT,
    NOTHING,
    UNKNOWN,
    Misreadings,
    Tree,
    leaf_of,
    new_tree,
)
from ruleweave_toolkit.values import (
    OWN_CHOICE,
    OffPolicyAgent,
    discount_for,
    epsilon_greedy,
    highest,
    payoff,
)

NONE = -1
LEAST_GAP = 32  # steps between reviews
GAP_SHARE = 10
PATIENCE = 3  # a wait of this many times the mean for a goal or reward looks like a loop
LOOP_EPSILON = 0.5


@struct
class Learner:
    tree: Tree
    work: Review
    epsilon: float
    rng: np.random.Generator
    leaf: int = NONE  # where the action that awaits its result was taken
    reward: float = 0.0  # of a trip that was cut short after that action
    age: int = 0
    next_review: int = LEAST_GAP
    payments: int = 0  # goals, and steps with a reward
    last_payment: int = 0
    given: int = OWN_CHOICE


@jit(allocates=False)
def _complete(learner: Learner, outcome: int, reward: float, later: float) -> None:
    """Give the last action its result, and add that to the mean of its leaf."""
    tree, discount = learner.tree, learner.work.discount
    instance, q, visits = tree.instances[(tree.steps - 1) % CAPACITY], tree.q, tree.visits
    instance["payoff"] = payoff(outcome, reward, discount)
    instance["then"] = NEXT if outcome >= 0 else NOTHING
    cell = learner.leaf, instance["action"]
    visits[cell] += 1
    q[cell] += (instance["payoff"] + discount * later - q[cell]) / visits[cell]
    learner.leaf = NONE
    if outcome == GOAL or reward != 0:
        learner.payments, learner.last_payment = learner.payments + 1, tree.steps


@jit(allocates=False)
def _epsilon(learner: Learner) -> float:
    """A shallow tree's best actions may go round for ever, so a long wait brings more chance."""
    if learner.payments == 0:
        return 1.0
    wait, mean = learner.tree.steps - learner.last_payment, learner.last_payment / learner.payments
    return max(learner.epsilon, LOOP_EPSILON if wait > PATIENCE * mean else 0.0)


@jit(allocates=False)
def act(learner: Learner, observation: int, reward: float) -> int:
    tree, step = learner.tree, learner.tree.steps
    reward, learner.reward = reward + learner.reward, 0.0
    instance = tree.instances[step % CAPACITY]
    instance["observation"], instance["age"], instance["then"] = observation, learner.age, UNKNOWN
    leaf = leaf_of(tree, step)
    if learner.leaf != NONE:
        _complete(learner, observation, reward, highest(tree.q[leaf]))
    tree.steps += 1
    if step >= learner.next_review:
        review(learner.work, tree)
        learner.next_review = step + max(LEAST_GAP, min(step, CAPACITY) // GAP_SHARE)
        leaf = leaf_of(tree, step)
    learner.leaf, learner.age = leaf, learner.age + 1
    action = learner.given
    if action == OWN_CHOICE:
        action = epsilon_greedy(tree.q[leaf], _epsilon(learner), learner.rng)
    instance["action"] = action
    return action


@jit(allocates=False)
def end(learner: Learner, ending: int, reward: float) -> None:
    learner.age = 0
    if ending == CUT:  # a reset or time-out leads to the next trip's start, so its result waits
        learner.reward = reward
    else:
        _complete(learner, ending, reward, 0.0)


def misreadings(observations: Observations, error_rate: float) -> Misreadings:
    """What each observation may really be, if a sensor errs to each other value alike.

    Errors in two sensors at once are left out.
    """
    values = observations.values() if error_rate else {}
    offsets, truths, chances = [0], [], []
    for code, seen in enumerate(observations if error_rate else ()):
        fallible = [(at, name) for at, (name, _) in enumerate(seen) if len(values[name]) > 1]
        intact = max(math.pow(1 - error_rate, len(fallible)), LEAST_WEIGHT)
        truths.append(code)
        chances.append(intact)
        for at, name in fallible:
            chance = error_rate * (1 - error_rate) ** (len(fallible) - 1) / (len(values[name]) - 1)
            for value in values[name] if chance >= LEAST_WEIGHT else ():
                truth = (*seen[:at], (name, value), *seen[at + 1 :])
                if truth != seen and truth in observations:
                    truths.append(observations.code(truth))
                    chances.append(chance)
        offsets.append(len(truths))
    return Misreadings(np.array(offsets, np.int64), np.array(truths, np.int64), np.array(chances))


class USMAgent(OffPolicyAgent):
    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, state: Learner, observations: Observations, error_rate: float) -> None:
        self.state, self._observations, self._error_rate = state, observations, error_rate
        self._tabulated = len(observations)

    def act(self, observation: int, reward: float) -> int:
        # Observations that arrive later count as exact until there are a tenth more of them.
        if self._error_rate and len(self._observations) > 1.1 * self._tabulated:
            self._tabulated = len(self._observations)
            self.state.tree.misreadings = misreadings(self._observations, self._error_rate)
        return super().act(observation, reward)


@attrs.frozen(kw_only=True)
class USM:
    """Tells histories apart only where that predicts the returns better.

    fringe: how many more actions and observations the test looks back, below each leaf.
    significance: the level of the Kolmogorov-Smirnov test that splits a leaf.
    discount: how later rewards count; by default the environment's, or else 0.9.
    epsilon: the chance of a random action.
    """

    fringe: int = attrs.field(default=4, validator=[ge(1), le(16)])
    significance: float = attrs.field(default=0.2, validator=[gt(0.0), lt(1.0)])
    discount: float | None = attrs.field(default=None, validator=optional([ge(0.0), lt(1.0)]))
    epsilon: float = attrs.field(default=0.05, validator=[ge(0.0), le(1.0)])

    def build(self, interface: Interface, rng: np.random.Generator) -> USMAgent:
        return self._build(interface, rng, 0.0)

    def _build(self, interface: Interface, rng: np.random.Generator, error_rate: float) -> USMAgent:
        actions, discount = len(interface.actions), float(discount_for(interface, self.discount))
        tree = new_tree(actions, misreadings(interface.observations, error_rate))
        learner = Learner(
            tree,
            new_review(discount, self.fringe, float(self.significance)),
            float(self.epsilon),
            rng,
        )
        return USMAgent(learner, interface.observations, error_rate)


@attrs.frozen
class NUSM(USM):
    """USM, with each instance also entered, by weight, where misread sensors could have put it.

    It takes USM's options, and:

    error_rate: the chance that a sensor is wrong, which NUSM must be told, as in nusm:0.1.
    """

    error_rate: float = attrs.field(default=0.0, validator=[ge(0.0), le(0.5)])

    def build(self, interface: Interface, rng: np.random.Generator) -> USMAgent:
        return self._build(interface, rng, self.error_rate)
