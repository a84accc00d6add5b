from pathlib import Path

import numpy as np
import pytest

from damage import damaged_archives
from ruleweave import InputError, load_agent, make_agent, solve
from ruleweave.agents.contracts import Interface
from ruleweave.agents.driver import Driver
from ruleweave.agents.observations import FAILURE, GOAL, Observations
from ruleweave.options import Choice

STORED = Path(__file__).parents[1] / "stored"


def test_plain_values_are_observations():
    agent = make_agent("aro", actions="ba", rules="1a -> G")
    for seen in [(1, "open"), {"door": 1}, np.array([[1.5], [2]]), None, frozenset("xy")]:
        assert agent.act(seen) in "ab"
    assert [agent.act(seen) for seen in (np.int64(1), 1, "1", 1.0, np.array(1))] == ["a"] * 5
    assert "{0=1, 1=open} b -> {door=1}" in str(agent.rules())


def test_actions_come_back_as_they_were_given(tmp_path):
    agent = make_agent("aro", actions=range(3), rules="* 2 -> G")
    agent.save(tmp_path / "agent")
    assert agent.act() == load_agent(tmp_path / "agent").act() == 2


def test_rules_come_from_a_path(tmp_path):
    (tmp_path / "x.rules").write_bytes("\ufeff1b → G\r\n".encode())
    assert make_agent("aro", actions="ab", rules=tmp_path / "x.rules").act(1) == "b"


def test_bad_rules_leave_the_old_ones():
    agent = make_agent("aro", actions=["left", "right"], rules="right -> G")
    with pytest.raises(InputError, match=r"line 1, column 1: unknown action 'lfet' .*'left'"):
        agent.tell("lfet -> G")
    assert agent.act() == "right"


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("random", {"rules": "a -> G"}, "the agent 'random' cannot use rules"),
        ("arro", {}, "did you mean 'aro'"),
        ("aro", {"actions": []}, "1 to 1000 actions"),
        ("aro", {"actions": [1, "1"]}, "different names"),
        ("aro", {"seed": -1}, "'seed' must be >= 0"),
        ("aro", {"discount": 2}, "'discount' must be <= 1"),
        ("aro", {"depth": 3}, "unknown key 'depth'"),
        ("aro", {"reset": "r", "rules": "r -> G"}, "is the reset"),
    ],
)
def test_refusals(name, given, message):
    with pytest.raises(InputError, match=message):
        make_agent(name, **{"actions": "ab", **given})


def test_the_first_format_of_saved_agents_opens():
    agent = load_agent(STORED / "aro-1.agent")
    assert str(agent.expert) == "1a, 0b -> G : 100% @ weight 8\n"
    assert "-> G : 20/" in str(agent.rules())


def test_the_second_format_goes_on_as_it_would_have():
    (result,) = solve("random:30x3", load_agent(STORED / "aro-2.agent"), goals=12)
    assert result.steps == [5, 9, 2, 7, 2, 5, 2, 2, 6, 9, 4, 2]


def test_arrays_and_dicts_are_told_apart_by_their_content():
    known, cells = Observations(), np.zeros(2, int)
    first = known.code_of({"view": cells})
    cells[0] = 1
    assert known.code_of({"view": cells}) != first == known.code_of({"view": [0, 0]})
    assert known.code_of(cells) != known.code_of(cells.reshape(2, 1))


def test_damaged_files_are_refused_or_harmless(tmp_path):
    refused = 0
    for path in damaged_archives(STORED / "aro-1.agent", tmp_path / "agent"):
        try:
            agent = load_agent(path)
            assert agent.act(0) in agent.actions
            agent.rules()
        except InputError:
            refused += 1
    assert refused > 30


def test_a_set_of_actions_is_put_in_order():
    assert make_agent("aro", actions=set("qwertyuiop")).actions == sorted("qwertyuiop")


def test_observations_that_rules_name_do_not_each_rebuild_the_agent():
    agent = make_agent("aro", actions="ab", rules="x b -> G; y b -> G")
    state = agent.agent.state
    assert [agent.act(seen) for seen in "xyz"] == ["b", "b", "a"]
    assert agent.agent.state is state


class Listener(list):
    """A plugin and its agent in one, which notes all that it is told."""

    def build(self, interface, rng):
        return self

    def act(self, observation, reward):
        self.append(("act", reward))
        return 0

    def end(self, ending, reward):
        self.append((ending, reward))


def test_the_last_reward_of_a_trip_is_counted_once_whichever_call_brings_it():
    heard, interface = Listener(), Interface(("a",), Observations())
    agent = Driver(Choice("agent", "listener", heard), interface, np.random.default_rng(0))
    agent.act(0)
    agent.restart()
    agent.act(0, reward=-5)
    agent.goal(reward=2)
    agent.act(0, reward=2)
    assert heard == [("act", 0), (FAILURE, -5), ("act", 0), (GOAL, 2), ("act", 0)]


def test_a_buffer_that_is_hashed_by_identity_is_read_anew():
    class Tensor(np.ndarray):
        __hash__ = object.__hash__

    seen, buffer = Observations(), np.zeros(2).view(Tensor)
    first = seen.code_of(buffer)
    buffer[0] = 1
    assert seen.code_of(buffer) != first
