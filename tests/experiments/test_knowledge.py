import numpy as np
import pytest

from ruleweave import solve
from ruleweave.rules.tally import tally
from ruleweave_plugins.tasks.experiment.knowledge import draw_rules
from ruleweave_plugins.tasks.experiment.task import experiment


@pytest.fixture(scope="module")
def walk():
    return solve("random:20x3", "random", goals=5000)[0]


def drawn(walk, count, seed=0, **keys):
    return draw_rules(walk.environment, count, np.random.default_rng(seed), **keys)


@pytest.mark.parametrize("true", [True, False])
def test_true_rules_always_hold_and_false_ones_never(walk, true):
    tallies = tally(drawn(walk, 10, true=true), walk.history, walk.agent.interface)
    assert len(tallies) == 10
    assert all(each.matched > 0 and each.held == each.matched * true for each in tallies)


def test_the_shortest_come_first_at_random_and_none_ends_in_another(walk):
    many = drawn(walk, 40, weight=8).lines
    causes = [rule.cause.episodes for rule in many]
    assert causes == sorted(causes, key=len)
    assert not any(cause[start:] in causes for cause in causes for start in range(1, len(cause)))
    assert drawn(walk, 5, weight=8).lines == many[:5]
    assert drawn(walk, 40, seed=1, weight=8).lines != many
    assert {rule.weight for rule in many} == {8}


def test_an_experiment_plots_steps_against_the_rules_drawn(tmp_path):
    drawn = [{"kind": "true", "counts": [2, 20]}, {"kind": "false", "counts": 20, "weight": 8}]
    keys = {"environments": "random:20x3:count=30", "agents": "aro", "goals": 10, "floor": False}
    results = experiment(tmp_path, **keys, drawn_rules=drawn)
    totals = {row["rules"]: row["total"] for row in results.summary()}
    assert list(totals) == ["none", "2 true, fixed", "20 true, fixed", "20 false, weight 8"]
    assert totals["20 true, fixed"] < totals["20 false, weight 8"]
    assert {row["rules_given"] for row in results.runs()} == {0, 2, 20}
    assert (tmp_path / "totals.png").exists()
