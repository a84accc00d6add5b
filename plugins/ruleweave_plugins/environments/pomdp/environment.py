"""A .pomdp file as a Machine, played for a goal or for its rewards."""

from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ruleweave.agents.distances import dead_ends, reachable
from ruleweave.agents.machine import EDGE, EMISSION, Machine, Rows
from ruleweave.agents.observations import FAILURE, GOAL, readings_of
from ruleweave.errors import InputError
from ruleweave_plugins.environments.pomdp.entries import Pomdp, read_pomdp
from ruleweave_plugins.environments.pomdp.preamble import Names
from ruleweave_plugins.environments.pomdp.tables import Integers, Row, check_size
from ruleweave_toolkit.goals import check_goals, unused

_NEXT_STATE, _OBSERVATION = 2, 3  # axes of R
_CHUNK = 2**15  # edges whose rewards are looked up at once


@attrs.frozen
class PomdpFile:
    """A problem in Cassandra's format. With a goal, its rewards and discount are left out.

    Without one, entering an absorbing state ends the trip, and the next one begins.

    path: the .pomdp file.
    goal_state: the states that are goals. A trip starts in the rest of the start distribution.
    goal_output: the observations that are goals.
    reset: whether agents get a reset, at the cost of a step, where a goal has dead ends.
    """

    path: Path
    goal_state: tuple[str, ...] = ()
    goal_output: tuple[str, ...] = ()
    reset: bool = True

    example: ClassVar = {"path": "knowledge:hall.pomdp"}

    def open(self, rng: Generator) -> list[Machine]:
        pomdp = read_pomdp(self.path)
        try:
            if self.goal_state or self.goal_output:
                return [self._with_goal(pomdp)]
            return [_with_rewards(self.path.stem, pomdp)]
        except InputError as error:
            raise InputError(error.cause, self.path) from None

    def _with_goal(self, pomdp: Pomdp) -> Machine:
        is_goal = _named(pomdp.states, self.goal_state, "state")
        shows_goal = _named(pomdp.observations, self.goal_output, "output")
        start = np.where(is_goal, 0.0, pomdp.preamble.start)
        if not start.any():
            raise InputError("every trip would start in a goal state")
        machine, _ = _tabulate(self.path.stem, pomdp, start / start.sum(), bool(self.goal_output))
        edges = machine.edges.items
        entered = reachable(machine)
        _check_reachable(pomdp.states, is_goal, entered, "state")
        ends = is_goal[edges["target"]]
        if self.goal_output:
            steps = np.unique(machine.row[entered])
            shown = np.zeros(len(machine.observations), bool)
            shown[np.concatenate([machine.edges[step]["signal"] for step in steps])] = True
            _check_reachable(pomdp.observations, shows_goal, shown[:-1], "output")
            ends |= np.append(shows_goal, False)[edges["signal"]]
        edges["target"][ends] = GOAL
        if self.reset and dead_ends(machine).any():
            return attrs.evolve(machine, reset=unused("reset", machine.actions))
        return machine


def _named(names: Names, goals: tuple[str, ...], kind: str) -> NDArray[np.bool_]:
    unnamed = [goal for goal in goals if goal not in names.numbers]
    check_goals(kind, unnamed, (), list(names.names), None)
    return np.isin(np.arange(len(names)), [names.numbers[goal] for goal in goals])


def _check_reachable(
    names: Names, goals: NDArray[np.bool_], reached: NDArray[np.bool_], kind: str
) -> None:
    """One goal in reach is enough: a maze's goal cell has states that no move enters."""
    if not (goals & reached).any():
        every = np.array(names.names, object)
        check_goals(kind, every[goals], names.numbers, list(every[reached]), None)


def _with_rewards(name: str, pomdp: Pomdp) -> Machine:
    rewards, sign = pomdp.rewards, -1.0 if pomdp.preamble.is_cost else 1.0
    states, actions = np.indices((len(pomdp.states), len(pomdp.actions))).reshape(2, -1)
    splits = rewards.depends_on(_OBSERVATION)
    absorbing = _absorbing(pomdp)
    on_edges = splits or rewards.depends_on(_NEXT_STATE) or absorbing.any()
    kinds = rewards.kinds(actions, states) if on_edges else None
    machine, cells = _tabulate(name, pomdp, pomdp.preamble.start, splits, kinds)
    if on_edges:
        offsets = machine.edges.offsets
        for first in range(0, offsets[machine.start], _CHUNK):
            last = min(first + _CHUNK, offsets[machine.start])
            edges = machine.edges.items[first:last]
            cell = cells[np.searchsorted(offsets, np.arange(first, last), "right") - 1]
            found = rewards.at(actions[cell], states[cell], edges["target"], edges["signal"])
            edges["reward"] += sign * found
    else:
        machine.reward[states, actions] += sign * rewards.at(actions, states)
    machine = attrs.evolve(machine, discount=pomdp.preamble.discount)
    if absorbing.any():
        _end_trips(machine, absorbing)
    return machine


def _absorbing(pomdp: Pomdp) -> NDArray[np.bool_]:
    """For each state, whether no action leaves it."""
    moves = pomdp.transitions
    only = np.array([row.columns[0] if len(row.columns) == 1 else -1 for row in moves.rows])
    return np.asarray((only[moves.index] == np.arange(len(pomdp.states))).all(0))


def _end_trips(machine: Machine, absorbing: NDArray[np.bool_]) -> None:
    """End trips in the absorbing states that leave nothing to play for. Rewards are on the edges.

    If such a state goes on paying, the step into it gets all that, discounted. An ending is a
    goal if it pays more than nothing, or if no other pays more.
    """
    edges, offsets, start = machine.edges.items, machine.edges.offsets, machine.edges[machine.start]
    rewards = np.add.reduceat(edges["probability"] * edges["reward"], offsets[:-1])[machine.row]
    best, discount = rewards.max(1), 1.0 if machine.discount is None else machine.discount
    is_over = absorbing & ((best == 0) | ((best == rewards.min(1)) & (discount < 1)))
    chances = np.where(is_over[start["target"]], 0.0, start["probability"])
    live_rows = np.isin(np.arange(len(machine.edges)), machine.row[~is_over])
    ends = is_over[edges["target"]] & np.repeat(live_rows, np.diff(offsets))
    if not (ends.any() and chances.any() and rewards.any()):
        return
    start["probability"] = chances / chances.sum()
    if discount < 1:
        edges["reward"][ends] += best[edges["target"][ends]] * discount / (1 - discount)
    paid = edges["reward"][ends]
    edges["target"][ends] = np.where((paid > 0) | (paid == paid.max()), GOAL, FAILURE)


def _tabulate(
    name: str, pomdp: Pomdp, start: NDArray[Any], splits: bool, kinds: Integers | None = None
) -> tuple[Machine, Integers]:
    """The machine without goals or rewards, and a cell (state by action) for each row of edges.

    Cells of one action share their edges if they have the same row of T and the same `kinds`.
    If it `splits`, each edge has one observation, and its signal is that observation's number.
    """
    shape, seen = (len(pomdp.states), len(pomdp.actions)), len(pomdp.observations)
    moves, shows = pomdp.transitions, pomdp.emissions
    keys = (moves.index.T * shape[1] + np.arange(shape[1])).ravel()
    keys = keys if kinds is None else keys * (kinds.max() + 1) + kinds
    _, cells, row = np.unique(keys, return_index=True, return_inverse=True)
    steps = [*(moves.rows[each] for each in moves.index.T.ravel()[cells]), Row.of(start)]
    moves.rows.clear()  # so that a dense T is freed as it is laid out
    # The first signals each show one observation; the last of these is the empty one.
    certain = [Row(np.array([code], np.int32), np.ones(1)) for code in range(seen + 1)]
    emissions = _laid_out([*certain, *shows.rows], EMISSION, "observation")
    edges = _laid_out(steps, EDGE, "target")
    for number, action in enumerate((cells % shape[1]).tolist()):
        edges[number]["signal"] = len(certain) + shows.index[action, edges[number]["target"]]
    edges[len(cells)]["signal"] = seen
    machine = Machine(
        name=name,
        states=pomdp.states.names,
        actions=pomdp.actions.names,
        observations=(*map(readings_of, pomdp.observations.names), ()),
        row=row.reshape(shape).astype(np.int32),
        reward=np.zeros(shape),
        start=len(cells),
        edges=_split(edges, emissions) if splits else edges,
        emissions=Rows.certain(seen + 1) if splits else emissions,
    )
    return machine, cells


def _laid_out(rows: list[Row], dtype: np.dtype[Any], column: str) -> Rows:
    """The rows end to end. The list is emptied."""
    offsets = np.cumsum([0, *(len(row.columns) for row in rows)], dtype=np.int64)
    check_size(offsets[-1])
    items = np.zeros(offsets[-1], dtype)
    while rows:
        row, end = rows.pop(), offsets[len(rows) + 1]
        items[column][end - len(row.columns) : end] = row.columns
        items["probability"][end - len(row.columns) : end] = row.chances
    return Rows(offsets, items)


def _split(edges: Rows, emissions: Rows) -> Rows:
    """An edge for each observation that each edge may show."""
    counts = np.diff(emissions.offsets)[edges.items["signal"]]
    offsets = np.append(0, np.cumsum(counts))
    check_size(offsets[-1])
    items = np.repeat(edges.items, counts)
    firsts = emissions.offsets[edges.items["signal"]] - offsets[:-1]
    shown = emissions.items[np.repeat(firsts, counts) + np.arange(len(items))]
    items["probability"] *= shown["probability"]
    items["signal"] = shown["observation"]
    return Rows(offsets[edges.offsets], items)
