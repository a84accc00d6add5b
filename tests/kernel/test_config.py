import json
from pathlib import Path
from typing import Annotated

import attrs
import pytest

from limits import refusal
from ruleweave.config import load_config, override
from ruleweave.errors import InputError
from ruleweave.options import Choice, choose, fill, plain
from ruleweave_plugins.tasks.kit.examples import list_examples

SOLVE = 'task = "solve"\nenvironment = "random:10x2"\n'


def test_paths_start_at_the_config_and_the_output_records_the_run(cli):
    Path("in").mkdir()
    Path("in/m.jsonl").write_text('{"name": "m", "goal": 1, "next": [[0, 1], [1, 1]]}')
    Path("in/x.rules").write_text("b -> G")
    Path("in/c.toml").write_text(
        'task = "solve"\nenvironment = "m.jsonl"\nagent = "aro"\nrules = "x.rules"'
    )
    assert (
        cli(
            "run", "in/c.toml", "--out", "out", "--set", "goals=3", "--set", "environment.only=m"
        ).exit_code
        == 0
    )
    assert json.loads(Path("out/results.jsonl").read_text())["steps"] == [1, 1, 1]
    record = json.loads(Path("out/run.json").read_text())
    assert (record["config"]["seed"], record["config"]["environment"]["only"]) == (0, "m")
    assert "numba" in record["versions"]
    assert "b -> G : 100%" in Path("out/learned.rules").read_text()


def test_check_runs_and_writes_nothing(cli):
    Path("c.toml").write_text(SOLVE + 'agent = "aro"')
    assert cli("run", "c.toml", "--check").exit_code == 0
    assert list(Path().iterdir()) == [Path("c.toml")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('task = "slove"', "c.toml: unknown task 'slove' (did you mean 'solve'?)"),
        ('task = "solve"', "the key 'environment' is missing"),
        (SOLVE + "goal = 5", "unknown key 'goal' (did you mean 'goals'?)"),
        (SOLVE + "goals = 2.7", "goals: expected a whole number, found 2.7"),
        (SOLVE + "goals = true", "goals: expected a whole number, found True"),
        (SOLVE + 'agent = "ARO"', "agent: unknown agent 'ARO' (did you mean 'aro'?); choose from"),
        (SOLVE + 'observe = [{name = "flip", rate = 2}]', "observe: 'rate' must be <= 1"),
        (SOLVE + 'agent = "aro"\nrules = "none.rules"', "none.rules: cannot read it"),
        (SOLVE + "goals = ", "line 3"),
    ],
)
def test_errors_name_the_key_before_anything_runs(cli, text, message):
    Path("c.toml").write_text(text + "\n")
    result = cli("run", "c.toml")
    assert result.exit_code == 1 and message in result.stderr
    assert not Path("results").exists()


def test_the_forms_of_a_plugin_agree():
    table = {"name": "random", "size": "9x2", "slip": 0.5}
    chosen = choose("environment", "random:9x2:slip=0.5")
    assert chosen == choose("environment", table) == choose("environment", plain(chosen))
    assert chosen == choose("environment", str(chosen))


@pytest.mark.parametrize(
    ("text", "message"),
    [("a = " + "[" * 99_999, "nested"), ("#" * 2_000_000, "limit")],
    ids=["nesting", "size"],
)
def test_limits(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    assert message in refusal("run", tmp_path / "c.toml")


@pytest.mark.parametrize("name", list_examples())
def test_every_example_is_listed_and_valid_once_copied(cli, name):
    assert name in cli("examples").stdout
    assert cli("examples", name).exit_code == 0
    assert cli("examples", name).exit_code == 1  # the copy may have been edited
    checked = cli("run", f"{name}/config.toml", "--check")
    assert checked.exit_code == 0, checked.stderr


def test_a_run_does_not_overwrite_the_rules_that_it_was_given(cli):
    Path("learned.rules").write_text("a -> 1 @ weight 2  # mine")
    Path("c.toml").write_text(SOLVE + 'agent = "aro"\nrules = "learned.rules"')
    assert "is an input of the run" in cli("run", "c.toml", "--out", ".").stderr
    assert "mine" in Path("learned.rules").read_text()


def test_two_configs_called_config_keep_their_results_apart(cli):
    for name in ("first", "second"):
        Path(name).mkdir()
        Path(name, "config.toml").write_text(SOLVE + 'agent = "aro"')
        cli("run", f"{name}/config.toml")
    assert {path.parent.name for path in Path().glob("results/*/run.json")} == {"first", "second"}


def test_a_config_takes_what_the_command_line_takes(tmp_path):
    (path := tmp_path / "c.toml").write_text(
        'task = "solve"\nobserve = "odd, flip:0.2"\n[environment]\nname = "random:9x2"\nslip = 0.1'
    )
    task = load_config(path).task
    assert list(map(str, task.observe)) == ["odd", "flip:rate=0.2"]
    assert str(task.environment) == "random:slip=0.1:size=9x2"
    assert str(load_config(path, ["observe=blind,noise:2"]).task.observe[1]) == "noise:bits=2"


def test_an_option_can_be_set_on_a_default_plugin():
    noise = choose("observation", "noise")

    @attrs.frozen
    class Task:
        sensor: Annotated[Choice, "observation"] = noise

    assert str(fill(Task, override({}, ["sensor.bits=3"])).sensor) == "noise:bits=3"


def test_a_setting_may_be_a_table_that_names_a_plugin(tmp_path):
    (path := tmp_path / "c.toml").write_text(SOLVE)
    config = load_config(path, ['agent={name="nsm",timing="paper"}'])
    assert str(config.task.agent) == "nsm:timing=paper"


def test_a_schedulers_address_comes_only_from_the_caller(tmp_path):
    text = 'task = "experiment"\nenvironments = ["random:5x2"]\nagents = ["random"]\n'
    (path := tmp_path / "c.toml").write_text(text + 'cluster = "tcp://127.0.0.1:9"')
    with pytest.raises(InputError, match="a file may not name the address"):
        load_config(path)
    assert load_config(path, ["cluster=tcp://127.0.0.1:9"]).task.cluster.startswith("tcp")
