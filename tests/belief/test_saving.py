from pathlib import Path

import numpy as np
import pytest

from ruleweave import InputError, load_agent, make_agent
from ruleweave.archive import read_archive, write_archive
from ruleweave.options import choose
from ruleweave.testing import agent as contract

FOLDER = Path(__file__).parents[1] / "stored"
STORED = FOLDER / "belief-2.agent"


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
    agent = make_agent(actions=["down", "up"], reset=reset, rules=rules)
    _, state = play(agent, steps)
    agent.save(tmp_path / "saved")
    twin = load_agent(tmp_path / "saved")
    assert play(twin, 150, state) == play(agent, 150, state)
    assert twin.rules() == agent.rules()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_agent_opens_whole_and_knows_its_task(version):
    path = FOLDER / f"belief-{version}.agent"
    agent = load_agent(path)
    with read_archive(path, "saved agent", version) as (_, arrays):
        held = agent.agent.snapshot()
        assert all(np.array_equal(arrays[name], held[name]) for name in {*arrays} - {"core.pinned"})
    assert play(agent, 40)[0].count("up") >= 36


def test_the_steps_that_version_1_pinned_stay_pinned():
    with read_archive(FOLDER / "belief-1.agent", "saved agent", 1) as (_, arrays):
        agent = load_agent(FOLDER / "belief-1.agent").agent
        agent.resume({**arrays, "core.pinned": np.array([10])})
    assert np.flatnonzero(agent.core.is_pinned).tolist() == [4, 5, 6, 7, 8, 9]


def test_a_damaged_agent_is_refused_or_runs(tmp_path):
    with read_archive(STORED, "saved agent", 2) as (header, arrays):
        pass
    rng, refused = np.random.default_rng(0), 0
    for name in (name for name, array in arrays.items() if array.dtype.kind in "iu"):
        damaged = arrays[name].copy()
        limits = np.iinfo(damaged.dtype)
        damaged.flat[: rng.integers(1, 4)] = rng.choice([limits.min, limits.max])
        agent = load_agent(STORED)
        try:
            agent.agent.resume({**arrays, name: damaged})
        except ValueError:
            refused += 1
        else:
            play(agent, 30)
    assert refused > 30
    short = {**arrays, "core.slot": arrays["core.slot"][:, :5]}
    write_archive(tmp_path / "short", "saved agent", 2, header, short)
    with pytest.raises(InputError, match="damaged"):
        load_agent(tmp_path / "short")
