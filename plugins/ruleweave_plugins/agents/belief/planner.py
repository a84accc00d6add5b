"""Point-based value iteration (Pineau, Gordon and Thrun, 2003), carried from model to model."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ruleweave.compiled import Float32Matrix, Float32s, Int64s, jit
from ruleweave_plugins.agents.belief.counts import TINY, draw
from ruleweave_plugins.agents.belief.objective import Problem

PLANS = 256
HORIZON = 32  # the most steps of an imagined trip
NEGLIGIBLE = 0.003  # as a share of a belief
MARGIN = 1e-3  # by which a plan must beat its rival to be kept beside it
MAX_ITERATIONS, TOLERANCE = 20, 3e-4  # of policy iteration
FROM_START = 0.8  # the share of imagined trips that begin at the start
GUIDED = 0.3  # the share of their steps that act as if the state could be seen


class Plans(NamedTuple):
    """Alpha vectors: each is a first action, and the value in each state of going on as planned."""

    values: Float32Matrix  # [state, plan]
    actions: Int64s
    idle: Int64s  # the backups since each was last the best


def no_plans() -> Plans:
    """Plans that promise nothing."""
    return Plans(np.zeros((1, PLANS), np.float32), *np.zeros((2, PLANS), np.int64))


def solve_visible(problem: Problem, guess: Float32s) -> Float32Matrix:
    """Each action's value in each state if states could be seen, by policy iteration."""
    states = np.arange(len(problem.start))
    policy = (problem.gains + problem.discount * (problem.transitions @ guess)).argmax(axis=0)
    for _ in range(MAX_ITERATIONS):
        leads = np.eye(len(states)) - problem.discount * problem.transitions[policy, states]
        value = np.linalg.solve(leads, problem.gains[policy, states]).astype(np.float32)
        values: Float32Matrix = problem.gains + problem.discount * (problem.transitions @ value)
        if (values.max(axis=0) - value).max() <= TOLERANCE * np.abs(value).max():
            break
        policy = values.argmax(axis=0)
    return values


@jit(fastmath=True)
def _blend(weights: Float32s, least: float, rows: Float32Matrix, out: Float32s) -> None:
    """The weighted sum of a matrix's rows, over the weights above `least`."""
    for column in range(len(out)):
        out[column] = 0
    for row in range(len(weights)):
        weight = weights[row]
        if weight > least:
            for column in range(len(out)):
                out[column] += weight * rows[row, column]


@jit(fastmath=True)
def _product(first: Float32s, second: Float32s, out: Float32s) -> float:
    """Multiply item by item, and return the sum."""
    total = np.float32(0)
    for index in range(len(out)):
        out[index] = first[index] * second[index]
        total += out[index]
    return float(total)


@jit(fastmath=True)
def _greatest(values: Float32s) -> int:
    best, top = 0, values[0]
    for index in range(len(values)):
        if values[index] > top:
            best, top = index, values[index]
    return best


@jit(fastmath=True)
def best_plan(plans: Plans, weights: Float32s, total: float) -> int:
    """The plan that is worth most at a belief, whose weights sum to `total`."""
    worth = np.empty(PLANS, np.float32)
    _blend(weights, total * NEGLIGIBLE, plans.values, worth)
    return _greatest(worth)


@jit(fastmath=True)
def back_up(problem: Problem, plans: Plans, belief: Float32s, worth: Float32s) -> int:
    """Fill in each action's `worth` at a belief, keep the best as a plan, and return it."""
    states, rival = len(belief), best_plan(plans, belief, 1.0)
    ahead, weights = np.empty(states, np.float32), np.empty(states, np.float32)
    sequels = np.empty((len(worth), states), np.float32)  # what it is worth to arrive in each state
    for action in range(len(worth)):
        _blend(belief, 3e-4, problem.transitions[action], ahead)
        for state in range(states):
            sequels[action, state] = 0
        for symbol in range(len(problem.shows)):
            chance = _product(ahead, problem.shows[symbol], weights)
            plan = best_plan(plans, weights, chance) if chance > NEGLIGIBLE else rival
            plans.idle[plan] = 0
            for state in range(states):
                sequels[action, state] += problem.shows[symbol, state] * plans.values[state, plan]
        later = problem.discount * _product(ahead, sequels[action], weights)
        worth[action] = _product(belief, problem.gains[action], weights) + later
    action, gain = _greatest(worth), 0.0
    for state in range(states):
        later = _product(problem.transitions[action, state], sequels[action], weights)
        ahead[state] = problem.gains[action, state] + problem.discount * later
        gain += belief[state] * (ahead[state] - plans.values[state, rival])
    # A rival that promises as much as the backup is the same plan, or is out of date.
    place = plans.idle[rival] = 0
    for plan in range(PLANS):
        plans.idle[plan] += 1
        place = plan if plans.idle[plan] > plans.idle[place] else place
    place = place if gain > MARGIN * abs(worth[action]) else rival
    plans.actions[place], plans.idle[place] = action, 0
    for state in range(states):
        plans.values[state, place] = ahead[state]
    return action


@jit(fastmath=True)
def improve(
    problem: Problem,
    plans: Plans,
    guide: Int64s,
    roots: Float32Matrix,
    backups: int,
    rng: Generator,
) -> None:
    """Imagine trips and back up their beliefs, last first.

    `roots` holds the present belief, and then some with which trips have begun. `guide` is the
    best action in each state.
    """
    states, trips = len(problem.start), 0
    beliefs, worth = (
        np.empty((HORIZON, states), np.float32),
        np.empty(len(problem.gains), np.float32),
    )
    weights, shown = np.empty(states, np.float32), np.empty(len(problem.shows), np.float32)
    while backups > 0:
        is_start = trips > 1 and rng.random() < FROM_START
        root = 1 + int(rng.random() * (len(roots) - 1)) if is_start else 0
        for state in range(states):
            weights[state] = roots[root, state]
        depth, total, alive = 0, 1.0, 1.0
        while depth < HORIZON and alive > 0.1:
            belief = beliefs[depth]
            for state in range(states):
                belief[state] = weights[state] / total + TINY
            depth += 1
            action = plans.actions[best_plan(plans, belief, 1.0)]
            if trips == 0 or rng.random() < GUIDED:
                action = guide[draw(belief, states, rng.random())]
            _blend(belief, 1e-4, problem.transitions[action], weights)
            state = draw(weights, states, rng.random())
            for symbol in range(len(shown)):
                shown[symbol] = problem.shows[symbol, state]
            total = 0.0
            for state in range(states):
                total += weights[state]
            alive *= 0.9 * total
            total = _product(weights, problem.shows[draw(shown, len(shown), rng.random())], weights)
        for step in range(depth - 1, -1, -1):
            back_up(problem, plans, beliefs[step], worth)
        trips, backups = trips + 1, backups - depth
