"""What a scorecard's terms mean, and how it is shown, explained and stored."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.datasets import load_breast_cancer

from ruleweave import Learner, load_model, read_examples
from ruleweave.sklearn import RuleClassifier
from ruleweave_plugins.tasks.classify.models.influence import Influence
from ruleweave_plugins.tasks.classify.output.explain import explain
from ruleweave_plugins.tasks.classify.output.plots import effect_plots
from ruleweave_plugins.tasks.classify.output.show import show
from ruleweave_plugins.tasks.classify.rules.vocabulary import read_table_rules
from ruleweave_plugins.tasks.classify.saving.rule_file import from_rules, to_rules

HEADING = "y is target {no, yes}; a is number; b is number; c is number\n"
HALVES = "a had {0: 5, 1: 5}; b had {0: 5, 1: 5}; c had {0: 5, 1: 5}\n"


def written(text):
    return from_rules(read_table_rules(HEADING + text))


@pytest.mark.parametrize(
    ("line", "a", "b", "expected"),
    [
        ("a from 2 to 6 -> yes += 8", [1, 2, 3, 6, 9, None], 0, [0, 0, 2, 8, 8, 0]),
        ("a from 6 to 2 -> yes += 8", [1, 3, 9], 0, [8, 6, 0]),
        ("a from 0 to 4, a > 2 -> yes += 4", [1, 2, 3], 0, [0, 0, 3]),
        ("a from 0 to 4, b from 0 to 2 -> yes += 8", [2, 4], 1, [2, 4]),
        ("a from 0 to 4 -> yes += 8 @ averaged; a had {1: 3, 3: 1}", [None], 0, [3]),
        ("a / b > 1 -> yes += 1; a / b is missing -> yes += 2", [1, 3, None], 2, [0, 1, 2]),
        ("a / b > 1 -> yes += 1; a / b is missing -> yes += 2", [1], 0, [2]),
        ("a > b -> yes += 1", [1, 2, 3], 2, [0, 0, 1]),
        ("t = a - (b - 1) * 2; t from 0 to 10 -> yes += 10", [7], 3, [3]),
    ],
)
def test_ramps_and_formulas(line, a, b, expected):
    rows = {"a": np.array(a, float), "b": np.full(len(a), float(b))}
    for model in (written(line), from_rules(read_table_rules(to_rules(written(line))))):
        assert logit(model.proba(rows)[:, 1]) == pytest.approx(expected, abs=1e-9)


def test_reasons_are_the_columns_shapley_values():
    model = written(HALVES + "a > 0, b > 0, c from 0 to 1 -> yes += 8; a > 0 -> yes -= 1")
    row = {"a": 1.0, "b": 1.0, "c": 0.75}

    def mean_score(known):
        cells = itertools.product(*([row[n]] if n in known else [0.0, 1.0] for n in row))
        return logit(model.proba(pd.DataFrame(cells, columns=[*row]))[:, 1]).mean()

    [explanation] = explain(model, pd.DataFrame([row]))
    found = {each.text: each.effect for each in explanation.reasons}
    for name in row:
        befores = [order[: order.index(name)] for order in itertools.permutations(row)]
        gains = [mean_score({*before, name}) - mean_score(before) for before in befores]
        assert found[f"{name} = {row[name]:g}"] == pytest.approx(np.mean(gains))


def test_terms_that_cancel_lead_neither_the_order_nor_the_reasons():
    model = written(
        HALVES + "a > 0 -> yes += 8; a > 0, b >= 0 -> yes -= 7.9; b > 0, c > 0 -> yes += 3"
    )
    assert list(Influence(model.model).ranked())[-1] == "a"
    assert [name for name, _ in effect_plots(model)][-1] == "a"
    [explanation] = explain(model, {"a": [1.0], "b": [1.0], "c": [1.0]})
    assert max(abs(each.effect) for each in explanation.reasons) < 1.2


def test_an_exclusive_or_has_influence():
    model = written(HALVES + "a > 0, b > 0 -> yes += 4; a > 0 -> yes -= 2; b > 0 -> yes -= 2")
    assert Influence(model.model).ranked() == pytest.approx({"a": 1, "b": 1})


def test_show_centres_a_curve_and_moves_the_base():
    text = show(written('a from 0 to 4 -> yes += 4 @ averaged; a had {2: 3, "": 1}'))
    assert "+1.50" in text.splitlines()[-2]
    assert text.endswith("0: -1.50 ~ 4: +2.50; is missing: -1.50")


def test_thirty_columns_fit_on_a_page():
    frame = load_breast_cancer(as_frame=True).frame.rename(columns=lambda n: n.replace(" ", "_"))
    lines = show(Learner().fit(read_examples(frame, "target"))).splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 100


def test_arrays_are_scored_with_derived_columns_as_tables_are():
    x = np.random.default_rng(0).lognormal(size=(1500, 3))
    model = RuleClassifier(rules="x0 + x2 > 6 -> True : 1/4").fit(x, x[:, 0] > 1.3 * x[:, 1])
    assert model.classifier_.model.derived
    x[::7, 1], x[::5, 0] = 0, np.nan
    expected = model.classifier_.proba({f"x{at}": each for at, each in enumerate(x.T)})
    assert model.predict_proba(x) == pytest.approx(expected)
    assert model.predict_proba(x[:6].astype(object)) == pytest.approx(expected[:6])


@pytest.mark.parametrize("seed", range(4))
def test_no_value_of_a_few_rows_is_stored(seed):
    random = np.random.default_rng(seed)
    amounts = np.append(random.uniform(0, 100, 199).round(2), 123456.78)
    frame = {"email": [f"person{n}@example.com" for n in random.integers(90, size=200)]}
    frame |= {"amount": amounts, "fraud": random.logistic(size=200) < (amounts - 50) / 15}
    text = to_rules(Learner().fit(read_examples(frame, "fraud")))
    assert "amount from" in text
    assert "example.com" not in text
    assert "12345" not in text


def test_a_stored_model_of_version_2_opens():
    model = load_model(Path(__file__).parents[1] / "stored" / "model-2.npz")
    rows = {"a": [3.0, 8.0, None], "b": [1.0, 1.0, 1.0], "c": [0.0, 0.0, 0.0]}
    assert logit(model.proba(rows)[:, 1]) == pytest.approx([2 + 1, logit(0.9), 4])
