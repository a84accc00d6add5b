"""`learn`, from the command line, a config and Python."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import ruleweave
from mealy_samples import as_machine, changed, protocol, same_behaviour
from ruleweave.agents.contracts import Outcome, System
from ruleweave_plugins.tasks.learn.differences import differences, read_machine
from ruleweave_toolkit.mealy import Mealy

EXAMPLE = Path(__file__).parents[2] / "examples" / "login"
SERVER = shlex.join([sys.executable, str(EXAMPLE / "server.py")])
MASK = "--observe", "mask:#[0-9a-f]+"
BYPASS = ["USER guest", "PASS guest", "USER admin", "GET secret"]


def test_a_model_is_learned_and_reads_back(cli):
    machine = protocol(10, 4, 0)
    Path("true.dot").write_text(machine.to_dot())
    record = json.loads(cli("learn", "true.dot", "-o", "new.dot", "--json").stdout)
    assert Path("new.dot").read_text() == machine.to_dot()
    assert (record["states"], record["stopped"]) == (len(machine), "unrefuted")
    assert record["unrefuted"] == 300 * machine.output.size
    for each in record["outputs"]:
        assert machine.run(each["inputs"]) == each["replies"]
        assert each["replies"][-1] == each["output"] and 0 < each["step"] <= record["steps"]


def test_the_traces_are_shortest():
    learned = ruleweave.learn("knowledge:upload.dot", max_steps=5000)
    lengths = {each.output: len(each.inputs) for each in learned.outputs}
    assert lengths == {"denied": 1, "ready": 1, "ok": 1, "closed": 1, "welcome": 5, "stored": 8}
    assert (learned.steps, learned.stopped) == (5000, "budget")


def test_names_stay_text_in_dot(tmp_path):
    names = ('say "hi"', "a\\nb", "x / y", "", "<b>&amp;", "end\\")
    machine = Mealy(tuple("abcdef"), names, np.arange(6)[None], np.zeros((1, 6), int))
    ruleweave.learn(as_machine(machine), tmp_path / "m.dot", max_steps=50)
    assert read_machine(tmp_path / "m.dot").run(list("abcdef")) == list(names)


def test_a_live_program_becomes_a_regression_test(cli):
    flags = "--max-steps", 1500, *MASK
    found = cli("learn", "--command", SERVER, *flags, "-o", "old.dot", "--save-rules", "t.rules")
    assert ", ".join(f'"{each}"' for each in BYPASS) in found.stdout
    assert cli("rules", "check", "t.rules", "--command", SERVER, *MASK).exit_code == 0
    assert cli("rules", "check", "t.rules", "--command", f"{SERVER} --fixed", *MASK).exit_code == 1
    fixed = cli("learn", "--command", f"{SERVER} --fixed", *flags, "--against", "old.dot", "--json")
    found = json.loads(fixed.stdout)["differences"]
    assert any(each["inputs"] == BYPASS and each["new"][-1] == "refused" for each in found)


def test_a_system_that_does_not_repeat_itself_is_named_and_its_machine_kept(cli):
    result = cli("learn", "--command", SERVER, "-o", "m.dot")
    assert result.exit_code == 1 and "did not repeat itself" in result.stderr
    assert '"PASS guest" gave "welcome #' in result.stderr and "mask" in result.stderr
    assert 1 <= Path("m.dot").read_text().count("welcome #") <= 10


class Dying(System):
    actions, reset, has_goal, steps = ("a", "b"), "reset", False, 0

    def __init__(self, error):
        self.error = error

    def start(self):
        return None

    def step(self, action):
        self.steps += 1
        if self.steps > 20:
            raise self.error
        return Outcome(action.upper())


@pytest.mark.parametrize("error", [KeyboardInterrupt(), ruleweave.InputError("it died")])
def test_the_machine_is_written_however_it_stops(tmp_path, error):
    with pytest.raises(type(error)):
        ruleweave.learn(Dying(error), tmp_path / "m.dot")
    assert read_machine(tmp_path / "m.dot").run(["a", "b"]) == ["A", "B"]


@pytest.mark.parametrize("seed", range(8))
def test_changes_from_an_old_machine_are_found_in_few_steps(tmp_path, seed):
    old = protocol(20, 8, seed)
    new = changed(old, 3, seed)
    (tmp_path / "old.dot").write_text(old.to_dot())
    learned = ruleweave.learn(as_machine(new), against=tmp_path / "old.dot", max_steps=2500)
    assert same_behaviour(learned.machine, new) and len(learned.differences) == 3
    for each in learned.differences:
        assert (each.old, each.new) == (old.run(each.inputs), new.run(each.inputs))
        assert each.old[-1] != each.new[-1]


def test_an_unrelated_old_machine_only_costs_steps(tmp_path):
    for seed in range(6):
        (old := tmp_path / f"{seed}.dot").write_text(protocol(14, 5, seed + 50).to_dot())
        new = protocol(10, 6, seed)
        assert same_behaviour(ruleweave.learn(as_machine(new), against=old).machine, new)


def test_equal_machines_have_no_differences():
    assert differences(protocol(20, 8, 0), protocol(20, 8, 0)) == []


def test_a_wrong_weighted_rule_is_named(cli):
    Path("my.rules").write_text("^ HELLO -> ready\nHELLO, USER, PASS -> stored @ weight 8")
    shown = cli("learn", "knowledge:upload.dot", "--rules", "my.rules", "--max-steps", 3000).stdout
    assert "9 states" in shown and "line 2 is wrong" in shown and "line 1" not in shown


def test_recorded_trips_count_as_seen():
    inputs = ["HELLO", "STARTTLS", "HELLO", "USER", "PASS"]
    trip = {"actions": inputs, "observations": [None, "ready", "ok", "ready", "ok", "welcome"]}
    learned = ruleweave.learn("knowledge:upload.dot", history=[trip], max_steps=1)
    assert learned.steps == 1 and learned.machine.run(inputs)[-1] == "welcome"


def test_recorded_trips_that_contradict_each_other_are_refused():
    trips = [{"actions": ["HELLO"], "observations": [None, reply]} for reply in ("ready", "ok")]
    with pytest.raises(ruleweave.InputError, match="in the recorded trips, the system did not"):
        ruleweave.learn("knowledge:upload.dot", history=trips)


def test_the_example_runs_from_its_config(cli):
    assert cli("run", EXAMPLE / "config.toml", "--out", "out").exit_code == 0
    found = json.loads(Path("out/results.json").read_text())["differences"]
    assert BYPASS in [each["inputs"] for each in found]
    assert same_behaviour(*map(read_machine, (Path("out/machine.dot"), EXAMPLE / "fixed.dot")))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["random:5x2"], "no reset"),
        (["m.dot", "-o", "m.dot"], "is an input"),
        (["knowledge:upload.dot", "--against", "m.dot"], "none of the system's inputs"),
        (["m.dot", "-o", "x", "--save-rules", "x"], "a file of its own"),
        (["m.dot", "--max-steps", "0"], "max_steps"),
        ([], "ENV or --command"),
    ],
)
def test_bad_input_is_refused(cli, words, message):
    Path("m.dot").write_text(protocol(4, 4, 0).to_dot())
    result = cli("learn", *words)
    assert result.exit_code != 0 and message in result.stderr
