"""The random machines of the ARO paper."""

import re

import attrs
import numpy as np
from attrs.validators import ge, le
from numpy.random import Generator

from ruleweave.agents.machine import Machine
from ruleweave.errors import InputError
from ruleweave_plugins.environments.machines.table import MAX_ACTIONS, MAX_CELLS, Table, Variants

MAX_TOTAL_CELLS = 10 * MAX_CELLS


@attrs.frozen
class RandomMachines(Variants):
    """Machines drawn as the ARO authors drew theirs.

    size: states x actions, such as "50x3".
    count: how many machines to draw.
    """

    size: str = "50x3"
    count: int = attrs.field(default=1, validator=[ge(1), le(100_000)])

    def __attrs_post_init__(self) -> None:
        states, actions = self._shape()
        if states < 2 or not 1 <= actions <= MAX_ACTIONS:
            raise InputError(f"a machine has at least 2 states, and 1 to {MAX_ACTIONS} actions")
        if states * actions > min(MAX_CELLS, MAX_TOTAL_CELLS / self.count):
            limits = f"{MAX_CELLS:,} transitions a machine and {MAX_TOTAL_CELLS:,} in all"
            raise InputError(f"that is past the limit of {limits}")

    def open(self, rng: Generator) -> list[Machine]:
        states, actions = self._shape()
        tables = [draw_table(states, actions, rng) for _ in range(self.count)]
        return [
            self.machine(f"{states}x{actions}-{index:02}", table, states - 1, rng)
            for index, table in enumerate(tables)
        ]

    def _shape(self) -> tuple[int, int]:
        if not (size := re.fullmatch(r"([0-9]{1,18}) ?[xX×] ?([0-9]{1,18})", self.size)):
            raise InputError(f"expected states x actions, such as 50x3, found {self.size!r}")
        return int(size[1]), int(size[2])


def draw_table(states: int, actions: int, rng: Generator) -> Table:
    """A table whose last state is the goal, reachable from every state.

    The cells are shuffled. The first few lead to the goal, and each later one leads to the state
    that owns the cell before it.
    """
    goal = states - 1
    exits = rng.integers(1, max(1, states * actions // 25), endpoint=True)
    cells = rng.permutation(goal * actions)
    table = np.full(states * actions, goal)
    table[cells[exits:]] = cells[exits - 1 : -1] // actions
    return table.reshape(states, actions)
