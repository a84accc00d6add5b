import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limits import refusal
from ruleweave import InputError, solve
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import GOAL
from ruleweave.options import choose
from ruleweave_plugins.environments.machines.generator import draw_table
from ruleweave_plugins.environments.machines.table import dead_ends


def sensed(observe, environment="random:12x2"):
    """For each state that an edge leads to: the chance of each observation."""
    machine = solve(environment, "random", observe=observe, goals=1)[0].environment
    return {
        int(edge["target"]): {
            machine.observations[code]: p for p, code in machine.emissions[edge["signal"]].tolist()
        }
        for edge in machine.edges.items
        if edge["target"] >= 0
    }


@given(st.integers(2, 90), st.integers(1, 9), st.integers(0, 999))
def test_the_generator_leaves_no_dead_end_and_few_exits(states, actions, seed):
    table = draw_table(states, actions, np.random.default_rng(seed))
    assert not dead_ends(table, states - 1)
    assert 1 <= (table[:-1] == states - 1).sum() <= max(1, 0.04 * states * actions)
    assert np.bincount(table[:-1].ravel())[:-1].max(initial=0) <= actions


def test_sensors_of_the_state():
    assert sensed("odd")[5] == sensed(None)[5] == {(("value", "1"),): 1}
    assert sensed("blind")[5] == {(): 1}
    assert sensed("full")[7] == {(("value", "7"),): 1}
    assert sensed("odd,modulo:3")[5] == {(("mod3", "2"), ("odd", "1")): 1}
    marks = sorted(seen[0][1] for each in sensed("landmarks:3").values() for seen in each)
    assert [mark for mark in marks if mark != "0"] in (
        ["1", "2", "3"],
        ["1", "2"],
        ["1", "3"],
        ["2", "3"],
    )


def test_noise_and_flips_compose():
    chances = sensed("odd,flip:0.1,noise:1")[4]
    assert chances == pytest.approx(
        {(("noise1", n), ("odd", o)): p for n in "01" for o, p in (("0", 0.45), ("1", 0.05))}
    )


def test_flips_happen_at_their_rate():
    [exact], [flipped] = (solve("random:2x1", "random", observe=o) for o in ("odd", "odd,flip:0.2"))
    assert len(exact.agent.interface.observations) == 1  # a sensor of one value cannot flip
    assert len(flipped.agent.interface.observations) == 1
    edges = {
        (state, 0): [Edge(1 - state, probability=0.9), Edge(GOAL, probability=0.1)]
        for state in (0, 1)
    }
    swing = Machine.from_edges("swing", "01", "a", [Edge(0)], edges)
    [result] = solve(swing, "random", observe="odd,flip:0.2", goals=4000)
    first = result.history["observation"][np.cumsum([0, *result.steps[:-1]])]
    assert first.mean() == pytest.approx(0.2, abs=0.03)


def test_slips_and_branches_share_out_each_transition():
    [plain], [varied] = (
        choose("environment", spec).plugin.open(np.random.default_rng(0))
        for spec in ("random:9x2", "random:9x2:slip=0.2:branch=0.5")
    )
    edges = varied.edges[varied.row[3, 1]]
    assert edges["probability"].tolist() == pytest.approx([0.4, 0.05, 0.05] * 2)
    assert edges["target"][:3].tolist() == [
        plain.edges[plain.row[3, a]]["target"][0] for a in (1, 0, 1)
    ]


def test_the_table_changes_after_the_given_goal():
    [result] = solve(
        "random:20x3:change_after=200:change_share=0.5", "random", observe="full", goals=400
    )
    moves = result.history[["observation", "action", "outcome"]].tolist()
    before, after = (
        {m[:2]: m[2] for m in part}
        for part in (moves[: sum(result.steps[:200])], moves[sum(result.steps[:200]) :])
    )
    assert len(set(moves[: sum(result.steps[:200])])) == len(before)
    assert 20 <= sum(before[cell] != after[cell] for cell in before.keys() & after.keys()) <= 29


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"goal": 1, "next": [[1], [1]]', "line 2, column 31: this is not one JSON object"),
        ('{"goal": 1, "next": [[2], [1]]}', "line 2: state 0 leads to 2"),
        ('{"goal": 1, "next": [[0.5], [1]]}', "line 2: state 0 leads to 0.5"),
        ('{"goal": 1, "next": [[1], [1, 0]]}', "line 2: state 1 has 2 actions"),
        ('{"goal": 1, "next": [[0], [1]]}', "line 2: the goal cannot be reached from state 0"),
        ('{"goal": -1, "next": [[1], [1]]}', 'line 2: "goal" is a state from 0 to 1'),
        ("[" * 100_000, "line 2: this is not one JSON object"),
    ],
    ids=range(7),
)
def test_a_bad_machine_names_its_line(tmp_path, line, message):
    (tmp_path / "m.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(InputError, match=message):
        solve(tmp_path / "m.jsonl", "random")


VALUES = st.recursive(
    st.integers(-1, 3) | st.none() | st.floats(), lambda inner: st.lists(inner, max_size=3)
)


@given(
    VALUES,
    VALUES | st.lists(st.lists(st.integers(-1, 3), min_size=2, max_size=2), min_size=3, max_size=3),
)
def test_fuzzed_machines_run_or_are_refused(tmp_path_factory, goal, table):
    path = tmp_path_factory.getbasetemp() / "fuzzed.jsonl"
    path.write_text(json.dumps({"goal": goal, "next": table}))
    try:
        assert len(solve(path, "random", goals=3)[0].steps) == 3
    except InputError as error:
        assert "line 1" in str(error)


def test_an_unsound_machine_never_reaches_compiled_code():
    with pytest.raises(InputError, match="wrong shape, index or sum"):
        Machine.from_edges("m", "0", "a", [Edge(0)], {(0, 0): [Edge(5)]})


def test_a_huge_machine_is_refused():
    assert "limit" in refusal("solve", "random:1000000000x9")


def test_whole_numbers_may_have_a_point_and_a_name_may_be_null(tmp_path):
    (path := tmp_path / "m.jsonl").write_text('{"name": null, "goal": 1.0, "next": [[1.0], [1]]}')
    [result] = solve(path, "aro", goals=2)
    assert (result.name, result.steps) == ("m-1", [1, 1])
