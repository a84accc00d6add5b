import math

import numpy as np
import pytest

from ruleweave import solve
from ruleweave.agents.distances import random_walk, shortest_path
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import FAILURE, GOAL


def machine(table, **fields):
    """Each cell lists its equally likely targets."""
    edges = {
        (state, action): [Edge(target, (), 1 / len(cell)) for target in cell]
        for state, row in enumerate(table)
        for action, cell in enumerate(row)
    }
    return Machine.from_edges(
        "m", list(map(str, range(len(table)))), "ab", [Edge(0)], edges, **fields
    )


def test_a_failure_restarts_for_free_and_a_reset_costs_a_step():
    assert shortest_path(machine([[[GOAL, FAILURE], [0]]])) == pytest.approx(2)
    assert random_walk(machine([[[GOAL, FAILURE], [0]]])) == pytest.approx(4)
    trap = [[[GOAL, 1], [1]], [[1], [1]]]
    assert shortest_path(machine(trap)) == random_walk(machine(trap)) == math.inf
    assert shortest_path(machine(trap, reset="r")) == pytest.approx(3)


def test_a_sure_way_beats_a_short_one_with_a_trap():
    table = [[[GOAL, 1], [2]], [[1], [1]], [[GOAL], [0]]]
    assert shortest_path(machine(table)) == pytest.approx(2)


def test_what_cannot_be_known():
    assert random_walk(machine([[[0], [0]]])) is shortest_path(machine([[[0], [0]]])) is None
    lock = [[[state + 1], [0]] for state in range(79)] + [[[GOAL], [0]]]
    assert shortest_path(machine(lock)) == pytest.approx(80)
    assert random_walk(machine(lock)) is None


def test_a_large_deterministic_machine_has_a_shortest_path():
    ladder = [[[state + 1], [min(state + 2, 3000)]] for state in range(3000)] + [[[GOAL], [0]]]
    assert shortest_path(machine(ladder, reset="r")) == 1501


def test_the_walk_is_what_the_random_agent_does():
    built = machine([[[1, 2], [0, FAILURE]], [[GOAL], [2]], [[2], [2]]], reset="r")
    (result,) = solve(built, "random", goals=20_000)
    assert np.mean(result.steps) == pytest.approx(random_walk(built), rel=0.03)
