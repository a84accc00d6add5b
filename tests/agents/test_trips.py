"""Recording trips, learning from them, and playing with learning off."""

import json
from pathlib import Path

import numpy as np
import pytest

from ruleweave import InputError, load_agent, load_config, make_agent, solve
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import FAILURE, GOAL, readings_of
from ruleweave.agents.trips import numbered_trips

CODE = "cabbacab"
DEMONSTRATION = {"observations": list(range(len(CODE))), "actions": list(CODE), "ending": "goal"}


def lock():
    """A wrong key fails, so chance opens it once in 6,561 trips."""
    edges = {(at, key): [Edge(FAILURE)] for at in range(len(CODE)) for key in range(3)}
    for at, key in enumerate(CODE):
        onward = Edge(at + 1, readings_of(at + 1)) if at + 1 < len(CODE) else Edge(GOAL)
        edges[at, "abc".index(key)] = [onward]
    states = [str(at) for at in range(len(CODE))]
    return Machine.from_edges("lock", states, "abc", [Edge(0, readings_of(0))], edges)


@pytest.mark.parametrize("agent", ["aro", "q-learning:0", "nsm", "usm"])
def test_demonstrations_open_a_lock_sooner(agent):
    (taught,) = solve(lock(), agent, history=[DEMONSTRATION] * 60, max_steps=80)
    (alone,) = solve(lock(), agent, max_steps=80)
    assert len(taught.steps) >= len(alone.steps) + 3


@pytest.mark.parametrize(
    "arguments",
    [
        {"environment": "random:9x3", "observe": "odd,noise:2"},
        {"environment": "random:9x3", "observe": "blind"},
        {"environment": "knowledge:hall.pomdp"},
        {"environment": "knowledge:upload.dot:goal_output=stored"},
    ],
)
def test_a_record_reads_back_as_the_history(tmp_path, arguments):
    (result,) = solve(agent="random", max_steps=300, record=tmp_path / "a.jsonl", **arguments)
    steps = numbered_trips(tmp_path / "a.jsonl", result.agent.interface)
    assert np.array_equal(steps[:299], result.history[:299])
    assert len((tmp_path / "a.jsonl").read_text().splitlines()) == len(result.trips())


def test_aro_learns_from_its_record_what_it_learned_by_playing(cli):
    flags = ("solve", "random:9x3", "--agent", "aro")
    cli(*flags, "--goals", 20, "--record", "a.jsonl", "--save-agent", "played.agent")
    agent = make_agent("aro", actions="abc", rules="1a -> 0 @ weight 1")
    agent.learn("a.jsonl")
    agent.advise(None)
    assert set(agent.rules()) == set(load_agent("played.agent").rules())
    assert cli(*flags, "--history", "a.jsonl", "--goals", 2).exit_code == 0
    assert "is an input" in cli(*flags, "--history", "a.jsonl", "--record", "a.jsonl").stderr


def test_a_config_records_among_its_results_and_reads_beside_itself(tmp_path):
    config = tmp_path / "c.toml"
    config.write_text('task = "solve"\nenvironment = "random:9x3"\nagent = "aro"\ngoals = 5\n')
    load_config(config, ["record=trips.jsonl"]).run(tmp_path / "one")
    load_config(config, ["history=one/trips.jsonl", "record=trips.jsonl"]).run(tmp_path / "two")
    one, two = ((tmp_path / name / "trips.jsonl").read_text() for name in ("one", "two"))
    assert (one.count("\n"), two.count("\n")) == (5, 5)
    assert one != two
    with pytest.raises(InputError, match="with no folder"):
        load_config(config, ["record=../trips.jsonl"])


def test_the_last_reply_of_an_unfinished_trip_counts_if_there_is_a_reset():
    agent = make_agent("aro", actions=["a"], reset="again")
    agent.learn([{"observations": ["x", "y"], "actions": ["a"]}])
    assert "x a -> y" in str(agent.rules())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": list("cabbacaz")}, "unknown action 'z'"),
        ({"actions": ["a"]}, "needs an observation before it"),
        ({"actions": "cabbacab"}, "has lists of"),
        ({"observations": [99] * 8}, "unknown observation '99'"),
        ({"ending": "gaol"}, "unknown ending 'gaol'"),
        ({"reward": [0] * 8}, "unknown key 'reward'"),
        ({"rewards": [float("nan")] * 8}, "finite"),
        ({"rewards": ["x"] * 8}, "has lists of"),
        (None, "expected one trip, in JSON"),
    ],
)
def test_a_faulty_trip_is_refused_by_line(tmp_path, change, message):
    faulty = json.dumps({**DEMONSTRATION, **change}) if change else "{oops"
    Path(tmp_path, "a.jsonl").write_text(f"{json.dumps(DEMONSTRATION)}\r\n\r\n{faulty}")
    with pytest.raises(InputError, match=f"a.jsonl, line 3: .*{message}"):
        solve(lock(), "aro", history=tmp_path / "a.jsonl")


def test_with_learning_off_an_agent_neither_explores_nor_changes():
    (trained,) = solve(lock(), "q-learning:0", goals=100)
    assert max(trained.steps[50:]) > len(CODE)
    (result,) = solve(lock(), trained.agent, learning=False, goals=100)
    assert result.steps == [len(CODE)] * 100
    values = result.agent.agent.state.q.copy()
    solve(lock(), result.agent, goals=5)
    assert np.array_equal(values, result.agent.agent.state.q)
    solve(lock(), result.agent, goals=5, history=result.trips()[:1])
    assert not result.agent.learning


def test_an_agent_that_cannot_is_named(cli):
    said = cli("solve", "random:9x3", "--agent", "aro", "--no-learning").stderr
    assert "'aro' cannot turn learning off" in said
    with pytest.raises(InputError, match="'marz' cannot learn from trips"):
        solve(lock(), "marz", history=[DEMONSTRATION])
