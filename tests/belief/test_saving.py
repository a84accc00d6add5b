from pathlib import Path

import numpy as np
import pytest

from ruleweave import InputError, load_agent, make_agent
from ruleweave.archive import read_archive, write_archive
from ruleweave.options import choose
from ruleweave.testing import agent as contract

STORED = Path(__file__).parents[1] / "stored" / "belief-1.agent"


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


def test_a_stored_agent_opens_and_knows_its_task():
    taken, _ = play(load_agent(STORED), 40)
    assert taken.count("up") >= 36


def test_a_damaged_agent_is_refused_or_runs(tmp_path):
    with read_archive(STORED, "saved agent", 1) as (header, arrays):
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
    write_archive(tmp_path / "short", "saved agent", 1, header, short)
    with pytest.raises(InputError, match="damaged"):
        load_agent(tmp_path / "short")
