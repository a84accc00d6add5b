from pathlib import Path

import numpy as np
import pytest

from ruleweave import load_agent, make_agent
from ruleweave.archive import read_archive
from ruleweave.options import choose
from ruleweave.testing import agent as contract

FOLDER = Path(__file__).parents[1] / "stored"


def play(agent, steps, state=0):
    """A counter that `up` raises and `down` clears; only its parity shows."""
    taken = []
    for _ in range(steps):
        taken.append(agent.act({"parity": state % 2}))
        state = state + 1 if taken[-1] == "up" else 0
        if state == 4:
            agent.goal()
            state = 0
    return taken, state


def test_it_keeps_the_contract():
    contract.check(choose("agent", "belief").plugin)


@pytest.mark.parametrize("reset", [None, "reset"])
@pytest.mark.parametrize("rules", [None, "up, down -> G : 50% @ weight 4"])
@pytest.mark.parametrize("steps", [0, 43])
def test_it_resumes_exactly_in_mid_trip(tmp_path, reset, rules, steps):
    agent = make_agent("belief", actions=["down", "up"], reset=reset, rules=rules)
    _, state = play(agent, steps)
    agent.save(tmp_path / "saved")
    twin = load_agent(tmp_path / "saved")
    assert play(twin, 60, state) == play(agent, 60, state)
    assert twin.rules() == agent.rules()


@pytest.mark.parametrize("version", [1, 2])
def test_an_agent_of_an_earlier_format_keeps_its_history_and_knows_its_task(version):
    path = FOLDER / f"belief-{version}.agent"
    agent = load_agent(path)
    with read_archive(path, "saved agent", version) as (_, arrays):
        steps = agent.agent.learner.history.steps
        old = {name: arrays[f"core.{name}"][0, : len(steps)] for name in ("symbol", "ending")}
        assert len(steps) == arrays["core.steps"][0]
    assert np.array_equal(steps["observation"], np.maximum(old["symbol"] - 2, -1))
    assert np.array_equal(steps["ending"], old["ending"])
    assert "-> G" in str(agent.rules())
    assert play(agent, 40)[0].count("up") >= 36


def test_an_agent_of_format_2_that_had_a_reset_and_rules_keeps_its_route():
    """It was saved in mid-trip, with learning off, after one step."""
    agent = load_agent(FOLDER / "belief-2-advised.agent")
    assert not agent.learning
    assert play(agent, 39, state=1)[0] == ["up"] * 39
    assert "down -> FAIL : 10% @ weight 2" in str(agent.rules())


def test_an_agent_of_the_present_format_knows_its_task():
    assert play(load_agent(FOLDER / "belief-3.agent"), 40)[0].count("up") >= 36


def test_a_damaged_agent_is_refused_or_runs():
    with read_archive(stored := FOLDER / "belief-3.agent", "saved agent", 3) as (_, arrays):
        pass
    refused = 0
    for name in (name for name, array in arrays.items() if array.dtype.kind == "i"):
        for value in (-9, 99_999):
            damaged, agent = arrays[name].copy(), load_agent(stored)
            damaged.flat[:3] = value
            try:
                agent.agent.resume({**arrays, name: damaged})
            except ValueError:
                refused += 1
            else:
                play(agent, 3)
    assert refused >= 18
    short = {**arrays, "model.transitions": arrays["model.transitions"][:, :5]}
    with pytest.raises(ValueError, match="transitions"):
        load_agent(stored).agent.resume(short)
