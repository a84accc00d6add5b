"""Value iteration over the model, a little at each step."""

import math
from typing import Any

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


class Plan:
    """The value of each state.

    An action that was tried n times is worth `optimism[n, KEPT]` times what the model expects of
    it, plus `optimism[n, ADDED]`. One without edges is worth `untried`.
    """

    def __init__(self, model: Model, discount: float) -> None:
        self._model, self._discount = model, discount
        self.values = np.zeros(64)
        self.valued = 0
        """The number of states that have been given a first value."""
        self.aim, self.untried = STEPS, 0.0
        self.optimism = np.tile([1.0, 0.0], (MAX_TRIES + 2, 1))
        self.is_settled = False
        self._estimates = np.zeros((2, model.actions))

    def improve(self, work: int = 10**9) -> int:
        """Sweep until the values settle or `work` updates are spent, and return how many were."""
        model = self._model
        size = model.edge_count + len(model.keys) * model.actions
        sweeps = min(work // size, MAX_SWEEPS)
        if self.is_settled or sweeps == 0:
            return 0
        scale = max(model.highest_reward, -model.lowest_reward) if self.aim == RETURN else 1.0
        left = _sweep(*self._arguments(), len(model.keys), sweeps, TOLERANCE * scale)
        self.is_settled = left > 0
        return (sweeps - left) * size

    def action_values(self, state: int) -> tuple[Floats, Floats]:
        """The value of each action, and its standard error. The state's own value is renewed."""
        _estimate(*self._arguments(), state, self._estimates)
        return self._estimates[0], self._estimates[1]

    def _arguments(self) -> tuple[Any, Any, Floats, FloatMatrix, float, float, int]:
        model = self._model
        if self.valued < len(model.keys):
            self.values = with_room(self.values, len(model.keys))
            self.values[self.valued :] = self.untried
            self.valued = len(model.keys)
        terms = self.optimism, self.untried, self._discount, self.aim
        return model.pairs, model.edges, self.values, *terms


def greedy_plan(model: Model, discount: float) -> Plan:
    """The settled plan that takes whatever is unknown to be as bad as can be."""
    plan = Plan(model, discount)
    plan.aim, plan.untried = RETURN if model.pays else STEPS, model.lowest_reward / (1 - discount)
    plan.improve()
    return plan


@jit(inline="always")
def _worth(edge: Any, values: Floats, discount: float, aim: int) -> float:
    target, reward = edge["target"], edge["reward"]
    if aim == RETURN:
        return reward + discount * values[target] if target >= 0 else reward  # type: ignore[no-any-return]
    if target == GOAL or reward > 0:
        return 1.0
    if target >= 0:
        return discount * values[target]  # type: ignore[no-any-return]
    return discount * values[START] if aim == STEPS else 0.0


@jit
def _sweep(
    pairs: NDArray[Any],
    edges: NDArray[Any],
    values: Floats,
    optimism: FloatMatrix,
    untried: float,
    discount: float,
    aim: int,
    states: int,
    sweeps: int,
    tolerance: float,
) -> int:
    """Gauss-Seidel sweeps in alternate directions. Returns how many were not needed."""
    for sweep in range(sweeps):
        change = 0.0
        for index in range(states):
            state = index if sweep % 2 else states - 1 - index
            best = -math.inf
            for action in range(1 if state == START else pairs.shape[1]):
                pair, value = pairs[state, action], untried
                if pair["first"] != NO_EDGE:
                    number, total = pair["first"], 0.0
                    while number != NO_EDGE:
                        edge = edges[number]
                        total += edge["count"] * _worth(edge, values, discount, aim)
                        number = edge["next"]
                    tries = min(int(pair["tries"]), MAX_TRIES + 1)
                    value = optimism[tries, KEPT] * total / pair["total"] + optimism[tries, ADDED]
                best = max(best, value)
            change = max(change, abs(best - values[state]))
            values[state] = best
        if change < tolerance:
            return max(sweeps - sweep - 1, 1)
    return 0


@jit
def _estimate(
    pairs: NDArray[Any],
    edges: NDArray[Any],
    values: Floats,
    optimism: FloatMatrix,
    untried: float,
    discount: float,
    aim: int,
    state: int,
    estimates: FloatMatrix,
) -> None:
    best = -math.inf
    for action in range(pairs.shape[1]):
        pair, value, error = pairs[state, action], untried, 0.0
        if pair["first"] != NO_EDGE:
            number, mean, square = pair["first"], 0.0, 0.0
            while number != NO_EDGE:
                edge = edges[number]
                worth, share = _worth(edge, values, discount, aim), edge["count"] / pair["total"]
                mean += share * worth
                square += share * (worth * worth + edge["square"] - edge["reward"] * edge["reward"])
                number = edge["next"]
            tries = min(int(pair["tries"]), MAX_TRIES + 1)
            value = optimism[tries, KEPT] * mean + optimism[tries, ADDED]
            error = math.sqrt(max(square - mean * mean, 0.0) / pair["total"])
        estimates[0, action], estimates[1, action] = value, error
        best = max(best, value)
    values[state] = best
