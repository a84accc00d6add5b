import os
import subprocess
import sys

import numpy as np
import pytest

from ruleweave import make_agent, solve
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import jit
from ruleweave_plugins.agents.belief.counts import move
from ruleweave_plugins.agents.belief.groups import regroup
from ruleweave_plugins.agents.belief.memory import ONWARD
from ruleweave_plugins.agents.belief.pins import PINNED_GOALS
from ruleweave_plugins.agents.belief.rows import SLOTS


def assert_counts_match_history(agent):
    core, leads = agent.core, np.zeros_like(agent.actions["leads"])
    onward = np.flatnonzero(core.ending[: core.steps] == ONWARD)
    np.add.at(leads, (core.action[onward], core.slot[onward], core.slot[onward + 1]), 1)
    assert np.array_equal(agent.actions["leads"], leads)
    assert np.array_equal(agent.actions["comes"], leads.transpose(0, 2, 1))
    assert np.array_equal(core.entries, np.count_nonzero(leads, axis=(0, 1)))
    assert agent.actions["tries"].sum() == np.count_nonzero(core.ending[: core.steps] != CUT)


@pytest.mark.parametrize(("size", "is_narrow"), [("20x3", True), ("200x3", False)])
def test_the_upper_slots_are_open_only_to_a_system_that_needs_them(size, is_narrow):
    (result,) = solve(f"random:{size}", observe="full", goals=150)
    agent = result.agent.agent
    assert (agent.core.slot[: agent.core.steps].max() < SLOTS // 2) == is_narrow
    assert_counts_match_history(agent)


@jit(allocates=False)
def regroup_from(mind, slots, passes):
    for step in range(len(slots)):
        move(mind.core[0], mind.actions, step, slots[step])
    for _ in range(passes):
        regroup(mind.core[0], mind.actions, mind.rng)


@pytest.mark.parametrize(
    ("ends", "slots", "is_one_state"),
    [("aa", [0, 2, 1, 3], True), ("ab", [0, 2, 1, 2], False)],
)
def test_groups_merge_slots_that_act_alike_and_split_one_that_does_not(ends, slots, is_one_state):
    """Two kinds of trip meet in a hall, where one action ends both, or fails in one of them."""
    driver = make_agent(actions="a")
    for _ in range(40):
        for door, end in enumerate(ends):
            driver.act(f"door{door}")
            driver.act("hall")
            driver.goal() if end == "a" else driver.restart()
    agent, core = driver.agent, driver.agent.core
    core.emission[core.symbol[:4]] = 1e-6
    core.emission[core.symbol[0], 0] = core.emission[core.symbol[2], 1] = 1.0
    core.emission[core.symbol[1], 2:] = 1.0
    regroup_from(agent.state, np.resize(slots, core.steps), 1)
    regroup_from(agent.state, np.zeros(0, int), 3)
    halls = core.slot[1 : core.steps : 2]
    assert len(set(halls[::2])) == len(set(halls[1::2])) == 1
    assert (halls[0] == halls[1]) == is_one_state
    assert_counts_match_history(agent)


def test_the_ways_to_the_first_goals_are_pinned_as_a_tree_and_then_freed():
    (result,) = solve("random:30x3", goals=PINNED_GOALS)
    core = result.agent.agent.core
    assert core.is_pinned[np.flatnonzero(core.ending == GOAL)].all()
    meanings = {}
    for step in np.flatnonzero(core.is_pinned):
        target = GOAL if core.ending[step] == GOAL else int(core.slot[step + 1])
        meanings.setdefault(core.slot[step], set()).add((core.action[step], target))
    assert PINNED_GOALS < len(meanings) < core.is_pinned.sum()
    assert {len(each) for each in meanings.values()} == {1}
    solve("random:30x3", result.agent, goals=1)
    assert not core.is_pinned.any()


def test_it_runs_without_the_jit():
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    script = "import ruleweave; print(len(ruleweave.solve('random:4x2', goals=3)[0].steps))"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"3", b"")
