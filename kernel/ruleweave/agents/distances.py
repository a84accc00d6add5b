"""How far a machine's goal is: for an agent that sees the state, and for one that guesses."""

import math

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import FAILURE, GOAL

MAX_SOLVED_STATES = 1500  # a linear solve of this size takes about 0.1 s
MAX_SOLVED_EDGES = 2_000_000
MAX_POLICIES = 50

Mask = NDArray[np.bool_]
_Floats = NDArray[np.float64]
_Integers = NDArray[np.int64]


def reachable(machine: Machine) -> Mask:
    """For each state, whether a trip can be in it."""
    reached, followed = np.zeros(len(machine.states), bool), np.zeros(len(machine.edges), bool)
    rows = [machine.start]
    while rows:
        edges = machine.edges[rows.pop()]
        targets = edges["target"][(edges["target"] >= 0) & (edges["probability"] > 0)]
        if len(targets := targets[~reached[targets]]):
            reached[targets] = True
            onward = np.unique(machine.row[targets])
            rows += onward[~followed[onward]].tolist()
            followed[onward] = True
    return reached


def dead_ends(machine: Machine) -> Mask:
    """For each state, whether a trip can be in it with no way to a goal or any other ending."""
    return reachable(machine) & np.isinf(_fewest_steps(machine, [GOAL, FAILURE]))


def _fewest_steps(machine: Machine, endings: list[int]) -> _Floats:
    """From each state, the fewest steps in which a trip can have one of these endings."""
    edges, offsets = machine.edges.items, machine.edges.offsets
    possible, ends = edges["probability"] > 0, [edges["target"] == each for each in endings]
    followed = np.logical_or.reduceat(possible & np.any(ends, 0), offsets[:-1])
    # Only the other rows are indexed, which in a dense machine are few.
    others = np.flatnonzero(possible & np.repeat(~followed, np.diff(offsets)))
    rows_into = _Groups(edges["target"][others], np.searchsorted(offsets, others, "right") - 1)
    users = _Groups(machine.row.ravel(), np.arange(machine.row.size) // len(machine.actions))
    steps, rows, level = np.full(len(machine.states), np.inf), np.flatnonzero(followed), 1
    while len(rows):
        states = users.of(rows)
        states = states[steps[states] == np.inf]
        rows = rows_into.of(states)
        rows = rows[~followed[rows]]
        steps[states], followed[rows], level = level, True, level + 1
    return steps


class _Groups:
    """Values, looked up by many keys at once."""

    def __init__(self, keys: NDArray[np.integer], values: _Integers) -> None:
        order = np.argsort(keys, kind="stable")
        self._keys, self._values = keys[order], values[order]

    def of(self, keys: _Integers) -> _Integers:
        wanted = keys.astype(self._keys.dtype)
        firsts, ends = (np.searchsorted(self._keys, wanted, side) for side in ("left", "right"))
        return np.unique(self._values[_ranges(firsts, ends)])


def _ranges(firsts: _Integers, ends: _Integers) -> _Integers:
    counts = ends - firsts
    return np.repeat(ends - np.cumsum(counts), counts) + np.arange(counts.sum())


class _Chain:
    """The reachable states, numbered from 0; then `restart`, a step of no cost; then the goal."""

    def __init__(self, machine: Machine, states: Mask) -> None:
        rows, offsets = machine.row[states], machine.edges.offsets
        self.restart, self.actions = len(rows), len(machine.actions) + (1 if machine.reset else 0)
        number = np.append(np.cumsum(states) - 1, [self.restart, self.restart + 1])  # FAILURE, GOAL
        table = np.full((self.restart + 1, self.actions), machine.start)  # a reset is a start
        table[:-1, : rows.shape[1]] = rows
        firsts, ends = offsets[table.ravel()], offsets[table.ravel() + 1]
        edges = machine.edges.items[_ranges(firsts, ends)]
        self.cell = np.repeat(np.arange(table.size), ends - firsts)
        self.target, self.probability = number[edges["target"]], edges["probability"]
        self.cost = np.append(np.ones(self.restart), 0.0)

    def steps(self, policy: _Floats) -> _Floats:
        """The mean steps from each state, given the chance of each action. All must arrive."""
        size = len(self.cost)
        weights = self.probability * policy.ravel()[self.cell]
        places = self.cell // self.actions * (size + 1) + self.target
        moves = np.bincount(places, weights, size * (size + 1)).reshape(size, -1)[:, :-1]
        return np.asarray(np.linalg.solve(np.eye(size) - moves, self.cost), np.float64)

    def mean(self, values: _Floats, at_goal: float = 0.0) -> _Floats:
        """For each state and action, the mean of the values of where it leads."""
        weights = self.probability * np.append(values, at_goal)[self.target]
        return np.bincount(self.cell, weights).reshape(-1, self.actions).astype(np.float64)

    def safe_actions(self) -> tuple[Mask, _Integers]:
        """The actions that keep the goal certain, and for each state one that leads nearer.

        This is the usual fixed point for almost-sure reachability in an MDP.
        """
        winning = np.ones(len(self.cost), bool)
        while True:
            safe = self.mean(np.where(winning, 0.0, 1.0)) == 0
            found, nearer = np.zeros_like(winning), np.zeros(len(winning), np.int64)
            while True:
                chances = np.where(safe, self.mean(found.astype(np.float64), at_goal=1.0), 0.0)
                if not (new := chances.any(1) & ~found).any():
                    break
                nearer[new], found = chances.argmax(1)[new], found | new
            if (found == winning).all():
                return safe & found[:, None], nearer
            winning = found


def _chain(machine: Machine) -> _Chain | None:
    if not machine.has_goal or machine.change or machine.row.size > MAX_SOLVED_EDGES // 10:
        return None
    states = reachable(machine)
    edges = np.diff(machine.edges.offsets)
    size = edges[machine.row[states]].sum()
    if machine.reset:
        size += edges[machine.start] * states.sum()
    if states.sum() > MAX_SOLVED_STATES or size > MAX_SOLVED_EDGES:
        return None
    return _Chain(machine, states)


def random_walk(machine: Machine) -> float | None:
    """The mean steps to a goal when every action, the reset too, is equally likely.

    Infinite if the walk may never arrive. None if there is no goal, or the machine changes, is
    too large, or takes so many steps that rounding would decide the figure.
    """
    if (chain := _chain(machine)) is None:
        return None
    states = reachable(machine)
    if np.isinf(_fewest_steps(machine, [GOAL])[states]).all():
        return math.inf
    if machine.reset is None and dead_ends(machine).any():
        return math.inf
    return _solved(chain, np.full((len(chain.cost), chain.actions), 1 / chain.actions))


def _solved(chain: _Chain, policy: _Floats) -> float | None:
    try:
        steps = float(chain.steps(policy)[chain.restart])
    except np.linalg.LinAlgError:
        return None
    return steps if 0 < steps < 1e13 else None


def _has_no_chance(machine: Machine) -> bool:
    """Whether every move is certain, and beginning again can never be a short cut."""
    sizes = np.diff(machine.edges.offsets)
    restarts = machine.reset is not None or (machine.edges.items["target"] == FAILURE).any()
    return bool((sizes[machine.row] == 1).all() and (sizes[machine.start] == 1 or not restarts))


def shortest_path(machine: Machine) -> float | None:
    """The least mean steps to a goal with the state visible. Infinite or None as `random_walk`."""
    if machine.has_goal and not machine.change and _has_no_chance(machine):
        start = machine.edges[machine.start]
        start = start[start["probability"] > 0]
        return float(start["probability"] @ _fewest_steps(machine, [GOAL])[start["target"]])
    if (chain := _chain(machine)) is None:
        return None
    safe, choice = chain.safe_actions()
    if not safe[chain.restart].any():
        return math.inf
    states = np.arange(len(choice))
    for _ in range(MAX_POLICIES):  # policy iteration, from a policy that is sure to arrive
        policy = np.zeros(safe.shape)
        policy[states, choice] = safe[states, choice]
        try:
            steps = chain.steps(policy)
        except np.linalg.LinAlgError:
            return None
        ahead = np.where(safe, chain.mean(steps), np.inf)
        better = ahead.min(1) < ahead[states, choice] * (1 - 1e-10)
        if not better.any():
            return float(steps[chain.restart])
        choice[better] = ahead.argmin(1)[better]
    return None
