"""Value iteration over the model, a little at each step."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import GOAL
from ruleweave.compiled import FloatMatrix, Floats, jit
from ruleweave_plugins.agents.recall.model import MAX_TRIES, NO_EDGE, START, Model, with_room

# What a plan is for.
RETURN = 0  # the discounted sum of rewards, up to the trip's end
STEPS = 1  # the goal in the fewest steps, those of failed trips included
SUCCESS = 2  # the goal or a positive reward, within this trip

TOLERANCE = 1e-6  # of the largest reward
MAX_SWEEPS = 1000
KEPT, ADDED = 0, 1  # the columns of `Plan.optimism`


class Terms(NamedTuple):
    aim: int
    discount: float
    untried: float
    confidence: float
    drifts: bool


class Plan:
    """The value of each state.

    An action that was tried n times is worth `optimism[n, KEPT]` times what the model expects of
    it, plus `optimism[n, ADDED]`. One without edges is worth `untried`. One that has had less
    than its share of the state's tries gets a bonus that grows with its variance and with
    `confidence`, as in the bandit algorithm MOSS.
    """

    def __init__(self, model: Model, discount: float, confidence: float = 0.0) -> None:
        self._model, self._discount, self._confidence = model, discount, confidence
        self.values = np.zeros(64)
        self.valued = 0
        """The number of states that have been given a first value."""
        self.aim, self.untried = STEPS, 0.0
        self.optimism = np.tile([1.0, 0.0], (MAX_TRIES + 2, 1))
        self.is_settled = False
        self._action_values = np.zeros(model.actions)

    def improve(self, work: int = 10**9) -> int:
        """Sweep until the values settle or `work` updates are spent, and return how many were."""
        model = self._model
        size = model.edge_count + len(model.keys) * model.actions
        sweeps = min(work // size, MAX_SWEEPS)
        if self.is_settled or sweeps == 0:
            return 0
        scale = max(model.highest_reward, -model.lowest_reward) if self.aim == RETURN else 1.0
        left = self._sweep((0, len(model.keys)), sweeps, TOLERANCE * scale)
        self.is_settled = left > 0
        return (sweeps - left) * size

    def action_values(self, state: int) -> list[float]:
        """The value of each action. The state's own value is renewed."""
        self._sweep((state, state + 1), 1, 0.0)
        return list(self._action_values.tolist())

    def _sweep(self, states: tuple[int, int], sweeps: int, tolerance: float) -> int:
        model = self._model
        if self.valued < len(model.keys):
            self.values = with_room(self.values, len(model.keys))
            self.values[self.valued :] = self.untried
            self.valued = len(model.keys)
        terms = Terms(self.aim, self._discount, self.untried, self._confidence, model.drifts)
        arrays = model.pairs, model.edges, self.values, self._action_values, self.optimism
        return _sweep(*arrays, terms, states, sweeps, tolerance)


def greedy_plan(model: Model, discount: float) -> Plan:
    """The settled plan that takes whatever is unknown to be as bad as can be."""
    plan = Plan(model, discount)
    plan.aim, plan.untried = RETURN if model.pays else STEPS, model.lowest_reward / (1 - discount)
    plan.improve()
    return plan


@jit(inline="always")
def _worth(edge: Any, values: Floats, discount: float, aim: int) -> Any:
    target, reward = edge["target"], edge["reward"]
    if aim == RETURN:
        return reward + discount * values[target] if target >= 0 else reward
    if target == GOAL or reward > 0:
        return 1.0
    if target >= 0:
        return discount * values[target]
    return discount * values[START] if aim == STEPS else 0.0


@jit
def _sweep(
    pairs: NDArray[Any],
    edges: NDArray[Any],
    values: Floats,
    action_values: Floats,
    optimism: FloatMatrix,
    terms: Terms,
    states: tuple[int, int],
    sweeps: int,
    tolerance: float,
) -> int:
    """Gauss-Seidel sweeps over a range of states, to and fro. Returns how many were left over."""
    for sweep in range(sweeps):
        change = 0.0
        for index in range(states[1] - states[0]):
            state = states[0] + index if sweep % 2 else states[1] - 1 - index
            actions = 1 if state == START else pairs.shape[1]
            best, visits = -math.inf, 0.0
            for action in range(actions):
                visits += pairs[state, action]["total"]
            for action in range(actions):
                pair, value = pairs[state, action], terms.untried
                if pair["first"] != NO_EDGE:
                    number, mean, square, total = pair["first"], 0.0, 0.0, pair["total"]
                    while number != NO_EDGE:
                        edge = edges[number]
                        worth = _worth(edge, values, terms.discount, terms.aim)
                        weight = edge["lately"] * total if terms.drifts else edge["count"]
                        mean += weight * worth
                        square += weight * (worth * worth + edge["variance"])
                        number = edge["next"]
                    mean /= total
                    tries = min(int(pair["tries"]), MAX_TRIES + 1)
                    value = optimism[tries, KEPT] * mean + optimism[tries, ADDED]
                    best = max(best, value)
                    variance = terms.confidence * (square / total - mean * mean)
                    if variance > tolerance * tolerance and visits > actions * total:
                        value += math.sqrt(variance / total * math.log(visits / actions / total))
                else:
                    best = max(best, value)
                action_values[action] = value
            change = max(change, abs(best - values[state]))
            values[state] = best
        if change < tolerance:
            return max(sweeps - sweep - 1, 1)
    return 0
