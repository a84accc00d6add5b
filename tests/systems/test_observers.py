"""Observation functions that keep state or mask replies, on models and on live programs."""

import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

from ruleweave import InputError, find_patterns, solve
from ruleweave.agents import observations
from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.options import Choice

RING = """digraph { __start0 -> a
  a -> b [label="go/id 17"] b -> c [label="go/id 4"] c -> a [label="go/queued as 99"]
  a -> a [label="no/error"] b -> b [label="no/error"] c -> c [label="no/error"] }"""
STAMPED = """
import sys
print("actions: go, reset", flush=True)
for count, line in enumerate(sys.stdin):
    print("queued as" if line.strip() == "go" else "hello", 100 + count, flush=True)
"""


@pytest.fixture
def ring(tmp_path):
    (tmp_path / "ring.dot").write_text(RING)
    return {"name": str(tmp_path / "ring.dot"), "goal_output": "queued as 99"}


@pytest.fixture
def stamped(tmp_path):
    (tmp_path / "stamped.py").write_text(STAMPED)
    return {"name": "program", "command": f"{sys.executable} {tmp_path / 'stamped.py'}"}


def seen_in(result):
    """The readings before and after each step that did not end a trip."""
    seen = result.agent.interface.observations
    steps = result.history[result.history["outcome"] >= 0]
    return [(dict(seen[step["observation"]]), dict(seen[step["outcome"]])) for step in steps]


def test_a_stack_shows_the_trips_earlier_observations(ring):
    [result] = solve(ring, "random", observe="full,stack:3", goals=20)
    assert len(result.steps) == 20
    for before, after in seen_in(result):
        assert (after["state-1"], after.get("state-2")) == (before["state"], before.get("state-1"))
    first = result.agent.interface.observations[result.history[0]["observation"]]
    after_goals = result.history["observation"][1:][result.history["outcome"][:-1] < 0]
    assert {result.agent.interface.observations[each] for each in after_goals} == {first}


@attrs.frozen
class Previous:
    """Keeps state without saying so."""

    def attach(self, sensors, rng):
        shown = ["none"]

        def observe(readings, state):
            shown.append(str(state))
            return [(1.0, {"now": shown[-1], "before": shown[-2]})]

        return observe


def test_a_function_that_keeps_state_unannounced_works_on_a_machine():
    observe = [Choice("observation", "previous", Previous())]
    [result] = solve("random:8x2:change_after=3", "random", observe=observe, goals=10)
    assert seen_in(result) and all(a["before"] == b["now"] for b, a in seen_in(result))


def test_an_agent_that_needs_the_tables_is_refused_a_stack(ring):
    with pytest.raises(InputError, match="needs a model"):
        solve(ring, "oracle", observe="stack:2")


def test_goals_are_matched_after_the_mask(ring, stamped):
    for system in (ring, stamped):
        masked = {**system, "goal_output": "queued as *"}
        [result] = solve(masked, "random", observe="mask:[0-9]{1,9},noise", goals=5)
        assert len(result.steps) == 5
        assert not any("1" in after["value"] for _, after in seen_in(result))
    with pytest.raises(InputError, match=r"unknown output 'queued as \*'"):
        solve({**ring, "goal_output": "queued as *"}, "random")


def test_a_models_failure_output_ends_the_trip(ring):
    [result] = solve({**ring, "failure_output": "error"}, "random", goals=5)
    refused = result.history[result.history["action"] == 1]
    assert len(refused) and set(refused["outcome"]) == {FAILURE}
    with pytest.raises(InputError, match=r"unknown failure output 'eror' .did you mean"):
        solve({**ring, "failure_output": "eror"}, "random")


def test_replies_that_never_repeat_are_refused_at_a_limit(stamped, monkeypatch):
    monkeypatch.setattr(observations, "MAX_CHARACTERS", 1000)
    with pytest.raises(InputError, match="--observe mask"):
        solve(stamped, "random")


def test_an_action_that_is_not_utf8_is_refused():
    with pytest.raises(InputError, match="must write UTF-8 to name its actions"):
        solve({"name": "program", "command": r"printf 'actions: caf\351, b\n'"}, "random")


class Sprites(System):
    """Shows one of two sprites at a random place. Naming it is the goal."""

    actions = ("ring", "cross")
    SHAPES = np.array([[[1, 1, 1], [1, 0, 1], [1, 1, 1]], [[0, 1, 0], [1, 1, 1], [0, 1, 0]]])

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def start(self):
        self.kind, (y, x) = self.rng.integers(2), self.rng.integers(21, size=2)
        screen = np.zeros((24, 24), int)
        screen[y : y + 3, x : x + 3] = self.SHAPES[self.kind]
        return screen

    def step(self, action):
        return Outcome(ending=GOAL if action == self.actions[self.kind] else FAILURE)


def test_patterns_let_an_agent_know_a_sprite_wherever_it_is(tmp_path):
    game = Sprites()
    screens = np.block([[game.start() for _ in range(10)] for _ in range(10)]).astype(bool)
    find_patterns(screens).save(tmp_path / "sprites")
    steps = [
        sum(solve(game, "aro", observe=observe, goals=100)[0].steps)
        for observe in ([], [{"name": "patterns", "model": tmp_path / "sprites"}])
    ]
    assert steps[1] < 115 and steps[0] > 150


def test_a_repeated_flag_adds_a_function_and_a_mask_may_hold_an_equals_sign(cli, ring):
    flags = ["--observe", "mask:id=1|17", "--observe", "stack:2", "--save-rules", "out.rules"]
    cli(
        "solve",
        ring["name"],
        "--goal-output",
        "queued as 99",
        "--agent",
        "aro",
        "--goals",
        "3",
        *flags,
    )
    assert 'value-1="id *"' in Path("out.rules").read_text()


def test_stack_refuses_sensors_that_are_still_continuous():
    pytest.importorskip("gymnasium")
    with pytest.raises(InputError, match="bins,stack"):
        solve("gym:CartPole-v1", "random", observe="stack:2,bins", max_steps=5)
    assert len(solve("gym:CartPole-v1", "random", observe="bins,stack:2", max_steps=5)) == 1
