"""The trace of a goal: shortened, shown with its replies, saved and replayed as a test."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from ruleweave import solve
from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.observations import GOAL

SERVER = """
import sys
print("actions: noop, open, write, close, reset", flush=True)
for word in map(str.strip, sys.stdin):
    if word == "reset":
        done, reply = [], "hello"
    elif word == ["open", "write", "close"][len(done)]:
        done.append(word)
        reply = ["opened", "WRITTEN", "G"][len(done) - 1]
    else:
        reply = "no"
    print(reply, flush=True)
"""


class Rooms(System):
    """`out` undoes `in`, so the two can only be cut together. It takes three turns outside."""

    actions, reset = ("in", "out", "turn", "wait"), "reset"

    def __init__(self, stamps=False):
        self.stamps, self.time = stamps, 0

    def start(self):
        self.is_inside, self.turns = False, 0

    def step(self, action):
        self.time += 1
        self.is_inside = {"in": True, "out": False}.get(action, self.is_inside)
        self.turns += action == "turn" and not self.is_inside
        return Outcome(
            self.time if self.stamps else action, ending=GOAL * (self.turns == 3) or None
        )


@pytest.mark.parametrize("seed", range(5))
def test_no_step_can_be_cut_and_the_history_is_untouched(seed):
    (result,) = solve(Rooms(), "random", goals=1, seed=seed)
    assert str(result.trace) == "^ _ turn, turn turn, turn turn -> G : 100%"
    assert result.steps == [len(result.history)]


def test_a_trace_whose_replies_change_is_shortened_but_not_fixed():
    (result,) = solve(Rooms(stamps=True), "random", goals=1)
    assert (len(result.trace.cause.episodes), result.trace.is_fact) == (3, False)


def test_a_system_that_cannot_begin_again_is_not_replayed():
    system = Rooms()
    system.reset = None
    (result,) = solve(system, "random", goals=1)
    assert system.time == len(result.history) == len(result.trace.cause.episodes)


def test_a_model_gets_the_same_treatment():
    (result,) = solve("knowledge:upload.dot:goal_output=stored", "random", goals=1, max_steps=10**7)
    assert result.trace.is_fact
    assert len(result.trace.cause.episodes) < 10


@pytest.mark.skipif(os.name != "posix", reason="live programs need POSIX")
def test_a_saved_trace_is_a_regression_test(cli):
    Path("server.py").write_text(SERVER)
    live = ("--command", shlex.join([sys.executable, "-S", "server.py"]))
    flags = ("solve", *live, "--agent", "aro", "--goals", 1)
    assert "    write -> WRITTEN\n    close -> G" in cli(*flags).stdout
    trace = json.loads(cli(*flags, "--json", "--save-rules", "a.rules").stdout)["trace"]
    assert trace["actions"] == ["open", "write", "close"]
    assert trace["observations"] == ["hello", "opened", "WRITTEN"]
    passed = cli("rules", "check", "a.rules", *live)
    assert (passed.exit_code, "1 of" in passed.stdout) == (0, True)

    Path("more.rules").write_text("write -> no\nopened write -> no\nopen -> no\nnoop -> x : 50%")
    checked = cli("rules", "check", "more.rules", *live).stdout
    assert "line 3: error: step 1, open, gave opened, not no" in checked
    assert "2 of 4 rules were replayed" in checked

    Path("server.py").write_text(SERVER.replace("WRITTEN", "full"))
    failed = cli("rules", "check", "a.rules", *live)
    assert failed.exit_code == 1
    assert "a.rules, line 1: error: step 2, write, gave full, not WRITTEN" in failed.stdout
