import csv
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from limits import refusal
from ruleweave import InputError, load_config, solve
from ruleweave.agents.contracts import System
from ruleweave.agents.solve import open_environments
from ruleweave.options import choose, fill
from ruleweave_plugins.tasks.experiment.grid import distinct, open_setting
from ruleweave_plugins.tasks.experiment.journal import Journal
from ruleweave_plugins.tasks.experiment.statistics import estimate
from ruleweave_plugins.tasks.experiment.task import ExperimentTask, experiment

ROOT = Path(__file__).parents[2]
SMALL = {"environments": "random:10x2:count=3", "agents": "random", "goals": 20, "floor": False}
CORRIDOR = '{"name": "=corridor", "goal": 2, "next": [[1, 0], [2, 0], [2, 2]]}\n'
PAYING = """discount: 0.9
values: reward
states: 2
actions: stay move
observations: 1
T: stay identity
T: move uniform
O: * uniform
R: * : 1 : * : * 1
"""


class Door(System):
    name, actions, has_goal = "door", ("push",), False
    start = step = None


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def played(folder, **keys):
    """The results, and how many runs were added to the journal. It draws no plots."""
    journal = folder / "journal.jsonl"
    before = len(journal.read_text().splitlines()) if journal.exists() else 0
    results = fill(ExperimentTask, {**SMALL, **keys}).results(folder)
    return results, len(journal.read_text().splitlines()) - before


def test_a_config_gives_tables_and_plots_that_agree_with_solve(cli, tmp_path):
    (tmp_path / "grid.toml").write_text("""
        task = "experiment"
        environments = ["random:10x2:count=3", "random:8x3:count=3:change_after=10"]
        sensors = ["blind", "odd,flip:0.2"]
        agents = ["random", {name = "nsm", timing = "paper"}]
        goals = 30
        seeds = 2
        seed = 5
    """)
    done = cli("run", "grid.toml", "--out", out := tmp_path / "out")
    assert done.exit_code == 0, done.output
    runs, summary = table(out / "runs.csv"), table(out / "summary.csv")
    assert (len(runs), len(summary), len(table(out / "curves.csv"))) == (72, 12, 12 * 30)
    cell = {"environment": "random:10x2:count=3", "sensors": "odd,flip:0.2"}
    cell["agent"] = "nsm:timing=paper"
    ours = [int(run["steps"]) for run in runs if cell.items() <= run.items()]
    alone = solve(cell["environment"], cell["agent"], observe=cell["sensors"], goals=30, seed=5)
    assert ours[::2] == [sum(result.steps) for result in alone]
    [row] = [row for row in summary if cell.items() <= row.items()]
    assert float(row["total_low"]) < float(row["total"]) == pytest.approx(np.mean(ours))
    assert "oracle" in done.output
    for name in ("curves", "totals"):
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (out / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_intervals_count_each_machine_once():
    values = np.array([[1.0], [3], [4], [6], [7], [np.nan]])
    by_machine, by_seed = estimate(values, 3), estimate(values, 1)
    assert by_machine.mean[0] == pytest.approx(14 / 3)
    assert by_machine.margin[0] == pytest.approx(4.303 * np.std([2, 5, 7], ddof=1) / 3**0.5, 1e-3)
    assert by_seed.margin[0] == pytest.approx(
        2.776 * np.std([1, 3, 4, 6, 7], ddof=1) / 5**0.5, 1e-3
    )


def test_only_runs_that_nothing_has_changed_are_reused(tmp_path):
    machines, rules = tmp_path / "m.jsonl", tmp_path / "a.rules"
    machines.write_text(CORRIDOR)
    rules.write_text("0a, 1a -> G")
    keys = {"environments": machines, "agents": "aro", "rules": ["none", rules]}
    assert played(tmp_path, **keys)[1] == 2
    assert played(tmp_path, **keys, workers=1)[1] == 0
    assert played(tmp_path, **keys, seeds=2)[1] == 2
    for change in ({"goals": 21}, {"sensors": "full"}, {"max_steps": 9}):
        assert played(tmp_path, **keys, **change)[1] == 2
    rules.write_text("1b -> G @ weight 1")
    assert played(tmp_path, **keys)[1] == 1
    machines.write_text(CORRIDOR.replace("[1, 0]", "[0, 1]"))
    results, added = played(tmp_path, **keys)
    assert added == 2
    assert results.summary() == experiment(**{**SMALL, **keys}).summary()


def test_a_torn_journal_costs_only_its_last_line(tmp_path):
    first, _ = played(tmp_path)
    journal = tmp_path / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    again, added = played(tmp_path)
    assert (added, again.summary(), again.curves()) == (1, first.summary(), first.curves())
    assert played(tmp_path)[1] == 0


def test_the_stored_journal_opens_and_damage_to_it_raises_nothing(tmp_path):
    whole, path = (ROOT / "tests/stored/journal-1.jsonl").read_bytes(), tmp_path / "journal"
    rng = random.Random(0)
    for attempt in range(300):
        at, junk = rng.randrange(len(whole)), rng.choice([b"", b"-", b"e999", b"[", b'"', b"\xff"])
        path.write_bytes(whole[:at] + junk + whole[at + rng.randrange(9) :] if attempt else whole)
        journal = Journal(path)
        records = journal.read({"a" * 32, "b" * 32})
        journal.close()
        assert attempt or records["a" * 32].curve.tolist() == [7, 3, 2]
        assert all(record.goals <= len(record.curve) for record in records.values())


def test_runs_that_use_up_their_steps_are_marked(tmp_path):
    results, _ = played(tmp_path, max_steps=30)
    assert results.summary()[0]["short"] == 3
    assert "3 ran out of steps" in str(results)


def test_rewards_and_odd_names_reach_the_tables_as_text(tmp_path):
    (machines := tmp_path / "$\\bad{$.jsonl").write_text(CORRIDOR)
    (paying := tmp_path / "paying.pomdp").write_text(PAYING)
    keys = {"environments": [machines, paying], "max_steps": 1000, "seed": 12345678901}
    experiment(tmp_path, **{**SMALL, **keys})
    corridor, by_reward = table(tmp_path / "runs.csv")
    assert (corridor["machine"], corridor["seed"]) == ("'=corridor", "12345678901")
    assert float(by_reward["return"]) == pytest.approx(500, abs=150)
    assert table(tmp_path / "curves.csv")[-1]["step"] == "1000"


def test_labels_are_printable_and_distinct():
    labels = [label for label, _ in distinct([("é\udce9\n", 0), ("a", 1), ("a", 2)])]
    assert labels == ["é\\udce9\\n", "a", "a (2)"]


def test_an_agent_that_ignores_rewards_is_marked_where_there_is_no_goal(tmp_path):
    (paying := tmp_path / "paying.pomdp").write_text(PAYING)
    results, _ = played(tmp_path, environments=paying, agents=["random", "aro"], max_steps=9)
    assert ["ignores rewards" in line for line in str(results).splitlines()[1:3]] == [False, True]


def test_steps_and_rewards_are_never_averaged_together():
    opened = [open_environments(choose("environment", "random:5x2"), 0)[0], Door()]
    plugin = SimpleNamespace(open=lambda rng: opened)
    with pytest.raises(InputError, match="has a goal, so they have no mean"):
        open_setting("mixed", SimpleNamespace(plugin=plugin), 0)


def test_a_live_system_is_opened_for_each_run_and_gets_no_floor():
    pytest.importorskip("gymnasium")
    lake = "gym:FrozenLake-v1:rewards=false"
    keys = {**SMALL, "environments": lake, "goals": 1, "floor": True, "seeds": 2}
    assert [(row["agent"], row["goals"]) for row in experiment(**keys).runs()] == [
        ("random", 1)
    ] * 2
    with pytest.raises(InputError, match="'oracle' needs a model"):
        experiment(**{**keys, "agents": "oracle"})


def test_an_agent_that_takes_no_rules_runs_without_or_is_refused(tmp_path):
    (rules := tmp_path / "a.rules").write_text("0a -> G @ weight 1")
    results = experiment(**{**SMALL, "agents": ["aro", "random"], "rules": ["none", rules]})
    cells = [(row["agent"], row["rules"]) for row in results.summary()]
    assert cells == [("aro", "none"), ("aro", "a.rules"), ("random", "none")]
    with pytest.raises(InputError, match="'random' cannot use rules"):
        experiment(**SMALL, rules=rules)
    rules.write_text("\n0z -> G")
    with pytest.raises(InputError, match=r"a\.rules, line 2"):
        experiment(**{**SMALL, "agents": "aro", "rules": rules})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agents": "nms"}, "did you mean 'nsm'"),
        ({"agents": []}, "agents"),
        ({"sensors": "odd,flop"}, "did you mean 'flip'"),
        ({"sensors": "blind,flip"}, "flip needs sensors"),
        ({"seeds": 0}, "seeds"),
        ({"drawn_rules": {"kind": "ture", "counts": 1}}, "did you mean 'true'"),
        ({"cluster": "nonsense://127.0.0.1:1"}, "cluster"),
    ],
)
def test_mistakes_are_named_before_anything_runs(keys, message):
    with pytest.raises(InputError, match=message):
        experiment(**{**SMALL, **keys})


def test_an_input_is_never_written_to(tmp_path):
    (machines := tmp_path / "journal.jsonl").write_text(CORRIDOR)
    with pytest.raises(InputError, match="an input of the run"):
        experiment(tmp_path, **{**SMALL, "environments": machines})
    assert machines.read_text() == CORRIDOR


def test_a_huge_grid_is_refused():
    config = ROOT / "examples/aro-figures/config.toml"
    assert "past the limit" in refusal("run", config, "--check", "--set", "seeds=1000")


@pytest.mark.parametrize("name", ["aro-figures", "aro-sweep", "knowledge"])
def test_the_examples_are_valid(name):
    task = load_config(ROOT / "examples" / name / "config.toml").task
    task.check()
    assert "aro" in map(str, task.agents)


def test_sensors_that_keep_state_have_no_floor_and_no_drawn_rules():
    keys = SMALL | {"sensors": ["odd", "odd,stack:2"], "floor": True, "workers": 1}
    rows = experiment(**keys).summary()
    cells = [(row["sensors"], row["agent"], row["failed"]) for row in rows]
    assert cells == [("odd", "random", 0), ("odd", "oracle", 0), ("odd,stack:2", "random", 0)]
    with pytest.raises(InputError, match="drawing rules needs a model, and the sensors odd,stack"):
        experiment(**keys, drawn_rules=[{"kind": "true", "counts": [1]}])
