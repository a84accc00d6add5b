"""A drawing loads as the machine that it pictures."""

from collections import Counter

import numpy as np
import pytest

from ruleweave import InputError, solve
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import FAILURE, GOAL, readings_of
from ruleweave.agents.solve import open_environments
from ruleweave.options import choose
from ruleweave_toolkit.drawing import to_dot

NAMES = ['say "hi"', "a\\n/b:0.5", "&amp; <b>", "G", "0a", "...", "two\nlines", "x\\", "é; # ->"]


def awkward():
    start = [Edge(0, (), 0.25), Edge(1, readings_of({"door": "shut", "at": 1}), 0.75)]
    edges = {
        (state, action): [
            Edge(1 - state, readings_of(name), 0.5, -1.5),
            Edge(GOAL if state else FAILURE, (), 0.5, float(action)),
        ]
        for state in range(2)
        for action, name in enumerate(NAMES)
    }
    return Machine.from_edges("awkward", ["in & out", 'the "end"'], NAMES, start, edges)


def opened(spec):
    return open_environments(choose("environment", spec), 0)[0]


def chances(machine):
    found = Counter()
    cells = [(cell, row, machine.reward[cell]) for cell, row in np.ndenumerate(machine.row)]
    for (state, action), row, reward in [((-1, -1), machine.start, 0), *cells]:
        for chance, more, target, signal in machine.edges[row].tolist():
            for share, seen in machine.emissions[signal].tolist():
                shown = machine.observations[seen] if target >= 0 else ()
                name = machine.actions[action] if state >= 0 else None
                found[state, name, target, shown, reward + more] += chance * share
    return {key: chance for key, chance in found.items() if chance}


@pytest.mark.parametrize(
    "spec",
    [
        None,
        "knowledge:hall.pomdp",
        "knowledge:upload.dot:goal_output=stored",
        "random:9x3:slip=0.1",
    ],
)
def test_a_machine_reads_back_equal(tmp_path, spec):
    machine = opened(spec) if spec else awkward()
    (path := tmp_path / "m.dot").write_text(to_dot(machine), encoding="utf-8")
    again = opened(path)
    assert again.states == machine.states
    assert chances(again) == pytest.approx(chances(machine), abs=1e-3)


def test_an_output_of_a_drawing_may_be_made_the_goal(tmp_path):
    (path := tmp_path / "m.dot").write_text(to_dot(opened("knowledge:upload.dot")))
    (result,) = solve({"name": path, "goal_output": "stored"}, "oracle", goals=1)
    assert len(result.steps) == 1
    with pytest.raises(InputError, match="unknown goal output 'store'"):
        opened({"name": path, "goal_output": "store"})


@pytest.mark.parametrize(
    ("edge", "message"),
    [
        ('a -> a [label="x / y"]', "line 3: in this label"),
        ('a -> a [label="x -> G"]', "line 3: expected `action -> output`"),
        ('a -> a [label="x -> y : 0.5"]', "sum to 0.5"),
        ("", "needs an edge"),
    ],
)
def test_a_faulty_edit_is_refused(tmp_path, edge, message):
    text = f'digraph ruleweave {{\n__start0 -> a [label="-> _"]\n{edge}\n}}'
    (path := tmp_path / "m.dot").write_text(text)
    with pytest.raises(InputError, match=message):
        opened(path)


@pytest.mark.parametrize(
    ("agent", "system"),
    [
        ("exact", "knowledge:upload.dot:goal_output=stored"),
        ("recall", "random:6x2"),
        ("belief", "random:6x2"),
    ],
)
def test_what_an_agent_saves_can_be_played_to_its_goal(cli, agent, system):
    assert cli("solve", system, "--agent", agent, "--goals", 50, "--save-machine", "m.dot").stdout
    (result,) = solve("m.dot", "oracle", goals=3)
    assert len(result.steps) == 3
