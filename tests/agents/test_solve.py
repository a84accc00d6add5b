import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

from ruleweave import InputError, load_agent, parse_rules, solve
from ruleweave.agents.contracts import CompiledAgent, Outcome, System
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.agents.run import Run
from ruleweave.options import Choice, choose
from ruleweave.rules.tally import Tally
from ruleweave_plugins.tasks.solve.watch import RuleWatcher

ARO = ("--agent", "aro")


class Corridor(System):
    actions = ("back", "on")

    def __init__(self, time_limit=10**9):
        self.time_limit, self.steps, self.closed = time_limit, 0, False

    def start(self):
        self.place = self.time = 0
        return 0

    def step(self, action):
        self.steps, self.time = self.steps + 1, self.time + 1
        self.place = max(0, self.place + (1 if action == "on" else -1))
        if self.place == 5:
            return Outcome(ending=GOAL)
        return Outcome(self.place, ending=CUT if self.time == self.time_limit else None)

    def close(self):
        self.closed = True


@attrs.frozen
class PlainWalk:
    """The built-in random agent, in plain Python."""

    offset: int = 0

    def build(self, interface, rng):
        class Agent:
            def act(_, observation, reward):
                return int(rng.random() * len(interface.actions)) + self.offset

            def end(_, ending, reward):
                pass

        return Agent()


def test_a_plain_agent_meets_the_same_world_as_a_compiled_one():
    runs = [
        solve("random:10x2", agent, goals=50)[0]
        for agent in ("random", Choice("agent", "x", PlainWalk()))
    ]
    assert np.array_equal(runs[0].history, runs[1].history)


def test_an_action_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match="does not exist"):
        solve("random:10x2", Choice("agent", "x", PlainWalk(5)))


def test_a_time_out_is_no_goal_and_the_run_ends_at_its_budget():
    [result] = solve(corridor := Corridor(time_limit=3), "aro", max_steps=500)
    assert (result.steps, result.stuck_since, corridor.steps, corridor.closed) == ([], 0, 500, True)
    assert all(
        isinstance(r.effect, tuple) and len(r.cause.episodes) < 3 for r in result.agent.rules()
    )


def test_aro_gets_out_of_dead_ends():
    upload = "knowledge:upload.dot:goal_output=welcome"
    assert len(solve(upload, "aro", goals=20)[0].steps) == 20


def test_the_tally_leaves_out_what_a_more_specific_rule_spoke_for():
    rules = "on -> 1 : 20%\n4 on -> G\n0 on -> 2 @ weight 1\n9 on -> G"
    [result] = solve(Corridor(), "aro", rules=rules, goals=20)
    history, (general, last, false, idle) = result.history, result.tallies
    assert general.matched + last.matched + false.matched == (history["action"] == 1).sum()
    assert (last.matched, last.held, last.verdict) == (20, 20, "")
    assert (false.held, false.verdict, idle.verdict) == (0, "contradicted", "never matched")


def test_a_watched_file_is_reloaded_and_a_bad_one_changes_nothing(tmp_path, caplog):
    (path := tmp_path / "x.rules").write_text("")
    watcher, run = RuleWatcher(path), Run(Corridor(), choose("agent", "aro"), rules=path)
    run.advance(), run.advance()
    learned = run.driver.rules()
    for text in ("4 on -> G\n", "4 on ->\n"):
        path.write_text(text)
        watcher.poll(run.driver)
        assert str(run.driver.expert) == "4 on -> G : 100%\n"
    assert "line 1, column 8" in caplog.text
    assert run.driver.rules().sets.keys() >= learned.sets.keys()


def test_json_has_one_line_for_each_machine(cli):
    result = cli("solve", "random:10x2:count=3", *ARO, "--goals", 7, "--json")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["name"] for record in records] == ["10x2-00", "10x2-01", "10x2-02"]
    assert all(
        r.keys() == {"name", "steps", "seconds", "trace"} and len(r["steps"]) == 7 for r in records
    )
    assert [record["steps"] for record in records] == [
        r.steps for r in solve("random:10x2:count=3", "aro", goals=7)
    ]


def test_the_summary_stands_beside_a_random_walk_and_tallies_the_rules(cli):
    result = cli("solve", "knowledge:machine.jsonl", *ARO, "--rules", "knowledge:machine.rules")
    assert "aro reached 1,000 goals" in result.stdout
    assert "random walk" in result.stdout and "matched" in result.stdout
    assert "contradicted" not in result.stdout


def test_the_trace_names_the_rules(cli):
    Path("x.rules").write_text("*b -> G : 90% @ weight 9")
    result = cli("solve", "random:10x2", *ARO, "--rules", "x.rules", "--trace", "--goals", 1)
    assert "did b; expects 1.2 steps: " in result.stdout.splitlines()[0]
    assert "b -> G : 90% @ weight 9" in result.stdout.splitlines()[0]


def test_a_run_that_never_reaches_its_goal_fails(cli):
    Path("m.jsonl").write_text('{"goal": 1, "next": [[0, 1], [1, 1]]}')
    Path("x.rules").write_text("a -> G")
    result = cli("solve", "m.jsonl", *ARO, "--rules", "x.rules", "--max-steps", 99)
    assert result.exit_code == 1
    assert "stuck since step 0" in result.stderr and "held 0 of 99 times" in result.stderr


def test_by_default_a_run_gives_up_long_after_its_last_goal():
    [result] = solve(
        "knowledge:upload.dot:goal_output=ready:reset=false", "aro", goals=10**6, rules="QUIT -> G"
    )
    assert len(result.history) == sum(result.steps) + 100_000


def test_no_reset_is_accepted_where_there_is_none(cli):
    assert cli("solve", "random:10x2", *ARO, "--no-reset").exit_code == 0


def test_saving_and_resuming(cli):
    words = ("solve", "random:30x3", "--goals", 200, "--json")
    first = cli(*words, *ARO, "--save-agent", "a", "--save-rules", "r")
    second = cli(*words, "--resume", "a", "--save-agent", "a")
    assert sum(json.loads(second.stdout)["steps"]) < sum(json.loads(first.stdout)["steps"])
    assert len(load_agent("a").rules()) > len(parse_rules(Path("r"))) > 100
    assert "other actions" in cli("solve", "random:30x2", "--resume", "a").stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--rules", "x.rules", "--save-rules", "x.rules"], "an input of the run"),
        (["--save-rules", "no/such/folder"], "its folder is missing"),
        (["--save-machine", "m.dot"], "'aro' cannot draw"),
        (["--observe", "od"], "did you mean 'odd'"),
        (
            ["--observe", "blind", "--rules", "x.rules"],
            "x.rules, line 1, column 1: unknown observation",
        ),
        (["--goals", "0"], "'goals' must be >= 1"),
        (["--set", "environment.slop=1"], "did you mean 'slip'"),
    ],
)
def test_refusals(cli, words, message):
    Path("x.rules").write_text("0a -> G # mine")
    result = cli("solve", "random:10x2", *ARO, *words)
    assert result.exit_code == 1 and message in result.stderr
    assert Path("x.rules").read_text() == "0a -> G # mine"


def test_the_same_seed_gives_the_same_bytes_in_any_process(tmp_path):
    for name in "12":
        words = ["solve", "random:20x3", *ARO, "--observe", "odd,noise:1", "--goals", "99"]
        words += ["--save-rules", f"{name}.rules", "--save-agent", f"{name}.agent"]
        variables = {**os.environ, "PYTHONHASHSEED": name}
        subprocess.run(
            [sys.executable, "-m", "ruleweave", *words], cwd=tmp_path, env=variables, check=True
        )
    for kind in ("rules", "agent"):
        assert (tmp_path / f"1.{kind}").read_bytes() == (tmp_path / f"2.{kind}").read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="signals need POSIX")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_ctrl_c_or_a_hang_up_saves_what_was_learned(tmp_path, name):
    words = ["solve", "random:20x3", *ARO, "--trace", "--goals", "99999", "--save-rules", "r"]
    with subprocess.Popen(
        [sys.executable, "-m", "ruleweave", *words],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.Signals[name], signal.SIG_DFL),
    ) as process:
        for _ in range(300):
            process.stdout.readline()
        process.send_signal(signal.Signals[name])
        process.communicate(timeout=100)
    assert process.returncode == 130
    assert len(parse_rules(tmp_path / "r")) > 50


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"goals": 0}, "'goals' must be >= 1"),
        ({"goals": 2.5}, "goals: expected a whole number"),
        ({"goals": 10**30}, "'goals' must be <="),
        ({"max_steps": 0}, "'max_steps' must be >= 1"),
        ({"seed": -1}, "'seed' must be >= 0"),
        ({"rules": "hints.rules"}, "for a file, give Path"),
        ({"rules": "age < 25 -> bad"}, "these are rules for tables"),
    ],
)
def test_python_is_checked_as_a_config_is(given, message):
    with pytest.raises(InputError, match=message):
        solve("random:5x2", "aro", **given)


@attrs.frozen
class Given:
    """A plugin that opens or builds what it holds."""

    held: object

    def open(self, *_):
        return self.held

    build = open


@attrs.frozen
class Stubborn:
    action: object

    def act(self, observation, reward):
        return self.action

    end = act


@pytest.mark.parametrize("action", [None, "a", -1, 0.7])
def test_only_the_number_of_an_action_is_taken_from_an_agent(action):
    agent = Choice("agent", "stubborn", Given(Stubborn(action)))
    with pytest.raises(InputError, match=r"'stubborn' chose .* return a number from 0 to 1"):
        solve("random:5x2", agent)


@pytest.mark.parametrize(
    ("agent", "rules"), [("aro", "sideways -> G"), (Choice("agent", "none", Given(None)), None)]
)
def test_every_system_is_closed_when_the_first_run_fails(agent, rules):
    systems = [Corridor(), Corridor()]
    with pytest.raises(InputError):
        solve(Choice("environment", "two", Given(systems)), agent, rules=rules)
    assert all(system.closed for system in systems)


def test_an_environment_that_opens_nothing_is_refused():
    with pytest.raises(InputError, match="must open a list"):
        solve(Choice("environment", "none", Given([])), "aro")


def test_a_fact_is_not_blamed_where_a_deeper_rule_speaks():
    rules = "* on -> 1; 0 on, * on -> 2; 1 on, * on -> 3; 2 on, * on -> 4; 3 on, * on -> G"
    [result] = solve(Corridor(), "aro", rules=rules, goals=20)
    assert result.tallies[0].matched < sum(result.steps) / 3


def test_every_machine_gets_the_watched_file_as_it_now_is(cli, monkeypatch):
    Path("x.rules").write_text("a -> 1 : 50% @ weight 1")
    monkeypatch.setattr(Run, "close", lambda _: Path("x.rules").write_text("b -> 0 @ weight 22"))
    words = "random:9x2:count=3", "--rules", "x.rules", "--watch", "--goals", 3
    assert cli("solve", *words, *ARO).stdout.count("weight 22") == 2


def test_a_compiled_agent_whose_functions_are_not_compiled_is_told_so():
    class Forgetful(CompiledAgent):
        act_function = end_function = staticmethod(lambda *_: 0)

    with pytest.raises(InputError, match="@jit function"):
        solve("random:5x2", Choice("agent", "forgetful", Given(Forgetful())))


@pytest.mark.parametrize(("held", "verdict"), [(131, "contradicted"), (400, "")])
def test_a_light_rule_may_be_off_but_not_far_off(held, verdict):
    [rule] = parse_rules("c -> 1 : 90% @ weight 4")
    assert Tally(rule, 546, held).verdict == verdict


def test_a_run_by_reward_reports_its_return_and_the_share_won(cli):
    pytest.importorskip("gymnasium")
    flags = ("solve", "gym:FrozenLake-v1", "--agent", "random", "--max-steps", 2000)
    record = json.loads(cli(*flags, "--json").stdout)
    assert record["won"] == np.mean(record["returns"]) > 0
    assert (record["return"], record["total_steps"]) == (len(record["steps"]), 2000)
    assert "trips won: " in cli(*flags).stdout


def test_the_first_reward_makes_a_run_one_for_the_return():
    class Paying(Corridor):
        def step(self, action):
            return attrs.evolve(super().step(action), reward=-1.0)

    (paid,), (unpaid,) = (solve(each(), "random", max_steps=60_000) for each in (Paying, Corridor))
    assert (paid.by_reward, len(paid.history), paid.trace) == (True, 60_000, None)
    assert (unpaid.by_reward, len(unpaid.steps)) == (False, 1000)


def test_a_table_may_be_set_whole(cli):
    said = cli("solve", "random:9x2", "--set", 'agent={name="nsm",timing="paper"}', "--goals", 1)
    assert "nsm:timing=paper reached 1 goal " in said.stdout
