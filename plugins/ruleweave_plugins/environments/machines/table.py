"""A transition table as a Machine, with the variants that make it harder."""

import string

import attrs
import numpy as np
from attrs.validators import ge, le, optional
from numpy.random import Generator
from numpy.typing import NDArray

from ruleweave.agents.machine import EDGE, Machine, Rows
from ruleweave.agents.observations import GOAL
from ruleweave.errors import InputError

MAX_CELLS = 1_000_000
MAX_ACTIONS = len(string.ascii_lowercase)
_SHARE = [ge(0.0), le(1.0)]

Table = NDArray[np.int64]
"""The next state for each state and action."""


@attrs.frozen(kw_only=True)
class Variants:
    """Ways to make a machine harder.

    slip: the chance that a uniformly random action is taken in place of the chosen one.
    branch: the chance that a transition goes to its second target, drawn once for each.
    change_after: the number of goals after which part of the table is redrawn.
    change_share: that part.
    """

    slip: float = attrs.field(default=0.0, validator=_SHARE)
    branch: float = attrs.field(default=0.0, validator=_SHARE)
    change_after: int | None = attrs.field(default=None, validator=optional(ge(1)))
    change_share: float = attrs.field(default=0.1, validator=_SHARE)

    def machine(self, name: str, table: Table, goal: int, rng: Generator) -> Machine:
        """The machine of a table. Trips start in any state but the goal, with equal chance."""
        second = _ordinary_states(table, goal, table.shape, rng) if self.branch else table
        machine = self._tabulate(name, table, second, goal)
        if self.change_after is None:
            return machine
        later = self._tabulate(name, self._redrawn(table, goal, rng), second, goal)
        return attrs.evolve(machine, change=(self.change_after, later))

    def _tabulate(self, name: str, table: Table, second: Table, goal: int) -> Machine:
        states, actions = table.shape
        ways = []  # (targets, probability)
        for targets, share in ((table, 1 - self.branch), (second, self.branch)):
            ways.append((targets, share * (1 - self.slip)))
            ways += [(targets[:, [each]], share * self.slip / actions) for each in range(actions)]
        ways = [way for way in ways if way[1] > 0]
        edges = np.zeros(table.size * len(ways) + states - 1, EDGE)
        cells, starts = edges[: 1 - states].reshape(states, actions, -1), edges[1 - states :]
        for index, (targets, probability) in enumerate(ways):
            cells["target"][..., index] = np.where(targets == goal, GOAL, targets)
            cells["probability"][..., index] = probability
        starts["target"], starts["probability"] = (
            np.delete(np.arange(states), goal),
            1 / len(starts),
        )
        return Machine(
            name=name,
            states=tuple(map(str, range(states))),
            actions=tuple(string.ascii_lowercase[:actions]),
            observations=((),),
            row=np.arange(table.size, dtype=np.int32).reshape(table.shape),
            reward=np.zeros(table.shape),
            start=table.size,
            edges=Rows(np.append(np.arange(table.size + 1) * len(ways), len(edges)), edges),
            emissions=Rows.certain(1),
            observe=("odd",),
        )

    def _redrawn(self, table: Table, goal: int, rng: Generator) -> Table:
        """New uniform targets for a share of the cells, such that no dead end appears."""
        cells = np.flatnonzero(np.arange(table.size) // table.shape[1] != goal)
        for _ in range(1000):
            chosen = rng.choice(cells, round(self.change_share * len(cells)), replace=False)
            redrawn = table.copy()
            redrawn.flat[chosen] = rng.integers(len(table), size=len(chosen))
            if not dead_ends(redrawn, goal):
                return redrawn
        raise InputError("every redrawn table has dead ends; lower change_share")


def _ordinary_states(table: Table, goal: int, shape: tuple[int, ...], rng: Generator) -> Table:
    return rng.choice(np.delete(np.arange(len(table)), goal), shape)


def dead_ends(table: Table, goal: int) -> list[int]:
    """The states from which the goal cannot be reached."""
    sources: list[list[int]] = [[] for _ in table]
    for state, targets in enumerate(table.tolist()):
        for target in targets:
            sources[target].append(state)
    dead, frontier = set(range(len(table))) - {goal}, [goal]
    while frontier:
        found = dead.intersection(sources[frontier.pop()])
        dead -= found
        frontier += found
    return sorted(dead)
