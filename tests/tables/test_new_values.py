from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from ruleweave.errors import InputError
from ruleweave.sklearn import RuleClassifier
from ruleweave.tables.conditions import Condition, format_cause, matches
from ruleweave.tables.contracts import Effects
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.models.folding import fold
from ruleweave_plugins.tasks.classify.reading.frames import as_table
from ruleweave_plugins.tasks.classify.rules.vocabulary import read_table_rules
from ruleweave_plugins.tasks.classify.saving.model_file import load_model
from ruleweave_plugins.tasks.classify.saving.rule_file import from_rules

ARTICLE = ("reexpression", "naive-bayes")
HEADING = "y is target {no, yes}; a is number; b is text\n"


@pytest.fixture(scope="module")
def joint():
    """Each column acts only together with the others."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 2)), columns=["x1", "x2"])
    frame["colour"] = random.choice(["red", "green", "blue", "grey"], 2000)
    is_met = (frame.x1 > 0) & (frame.x2 > 0) & (frame.colour != "grey")
    return frame, is_met ^ (random.random(2000) < 0.03)


def log_odds(text, a, b):
    return logit(from_rules(read_table_rules(HEADING + text)).proba({"a": [a], "b": [b]})[0, 1])


@pytest.mark.parametrize(("column", "new"), [("x1", None), ("colour", None), ("colour", "pink")])
def test_an_unknown_cell_scores_as_the_training_cells_do_on_average(joint, column, new):
    model = RuleClassifier().fit(*joint)
    rows = joint[0].assign(**{"x1": 1, "x2": 1, "colour": "red", column: joint[0][column]})
    logs = np.log(model.predict_proba(pd.concat([rows, rows[:1].assign(**{column: new})])))
    *known, unknown = logs[:, 1] - logs[:, 0]
    assert unknown == pytest.approx(np.mean(known), abs=0.01)
    assert min(known) + 1 < unknown < max(known) - 1


def test_every_way_of_scoring_agrees_on_unknown_cells(joint, tmp_path):
    rules = "x1 > 1, x2 > 1 -> True -= 3; colour = red -> True : 1/2 @ weight 900"
    model = RuleClassifier(rules=rules).fit(*joint)
    assert model.classifier_.model.rules
    frame = joint[0][:300].mask(np.random.default_rng(0).random((300, 3)) < 0.3)
    frame = frame.replace({"blue": "pink"})
    proba = model.predict_proba(frame)
    model.save(tmp_path / "model.npz")
    (tmp_path / "model.rules").write_text(model.to_rules())
    for path in tmp_path.iterdir():
        assert load_model(path).proba(frame) == pytest.approx(proba, abs=1e-12)
    for row, each in enumerate(model.explain(frame)):
        total = sum(reason["effect"] for reason in each.as_json()["reasons"])
        assert total == pytest.approx(np.log(proba[row].max() / proba[row].min()))
        for one in (frame[row : row + 1], frame[row : row + 1].to_numpy()):
            assert model.predict_proba(one)[0] == pytest.approx(proba[row], abs=1e-12)


@pytest.mark.parametrize(
    ("rule", "a", "b", "expected"),
    [
        ("a > 0, b = p -> yes += 8 @ averaged", None, "p", 2),
        ("a > 0, b = p -> yes += 8 @ averaged", None, "new", 1),
        ("a > 0, b = p -> yes += 8 @ averaged", None, "q", 0),
        ("a > 0, b = p -> yes += 8 @ averaged", 1, None, 0),
        ("a > 0, b = p -> yes += 8", None, "p", 0),
        ("a > 0, b != p -> yes += 8 @ averaged", 1, "new", 2),
        ("a > 0, b not in {p} -> yes += 8", 1, "new", 8),
        ("a > 0, b = new -> yes += 8 @ averaged", 1, "new", 8),
        ("a is missing, b = p -> yes += 8 @ averaged", None, "p", 8),
        ("a > 0 -> yes += 8 @ averaged", None, "p", 2),
    ],
)
def test_what_an_averaged_line_adds(rule, a, b, expected):
    tallies = 'a had {0: 30, 5: 10}; b had {p: 20, q: 10, "": 10}\n'
    assert log_odds(tallies + rule, a, b) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("levels", "printed"),
    [("abcd", "b != e"), ("abc", "b not in {d, e}"), ("ab", "b in {a, b}")],
)
def test_a_rule_names_the_shorter_list_of_levels(levels, printed):
    table = as_table({"a": range(30), "b": [*"abcde", None] * 5})
    cause = (Condition("a", ">", 3.0), Condition("b", "in", tuple(levels)))
    effects = Effects(np.zeros(2), np.array([[0.0, 1.0]]), np.zeros((1, 2)))
    labels = Labels(np.arange(30, dtype=np.int32) % 2, 2)
    [rule] = fold(SimpleNamespace(causes=[cause]), effects, table, labels).rules
    assert format_cause(rule.cause) == f"a > 3, {printed}"
    assert np.array_equal(matches(rule.cause, table), matches(cause, table))


@pytest.mark.parametrize("tally", ["a had {1: 0}", "a had {1: 2, 1.0: 3}", "a had {1: -1}"])
def test_a_tally_must_count_rows(tally):
    with pytest.raises(InputError, match=r"line 2.*rows"):
        log_odds(tally, 1, "p")


@pytest.mark.parametrize("pair", [(), ARTICLE])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([False, True], [0, 1]),
        ([False, True], ["FALSE", "TRUE"]),
        ([0, 1], [False, True]),
        (["007", "012"], [7, 12]),
        (["red", "blue"], ["Red", "BLUE"]),
    ],
)
def test_a_known_value_may_be_written_another_way(pair, trained, given):
    model = RuleClassifier(*pair).fit(pd.DataFrame({"x": trained * 20}), ["a", "b"] * 20)
    for copies in (1, 20):
        assert model.predict(pd.DataFrame({"x": given * copies})).tolist() == ["a", "b"] * copies


def test_values_that_training_or_an_expert_tells_apart_stay_apart():
    frame = pd.DataFrame({"x": ["007", "7", "None", "none", "red", "blue"] * 20})
    model = RuleClassifier(rules="x = RED -> b").fit(frame, ["a", "b"] * 60)
    assert model.predict(frame).tolist() == ["a", "b"] * 60
    new, *others = model.predict_proba(pd.DataFrame({"x": ["new", "07", "NONE", "RED"]}))[:, 1]
    assert others == [new, new, 1]


def test_levels_that_were_too_rare_in_training_are_no_drift(caplog):
    jobs = ["clerk", "nurse"] * 100 + [f"job {number}" for number in range(100)]
    frame = pd.DataFrame({"job": jobs, "age": np.tile([20.0, 20, 60, 60], 75)})
    model = RuleClassifier().fit(frame, (frame.job == "nurse") | (frame.age > 50))
    model.predict(frame)
    assert "are new" not in caplog.text
    model.predict(frame[150:])
    assert "66.7% of the cells" in caplog.text and "33.3% were too rare" in caplog.text


def test_a_column_of_nothing_but_new_values_is_named(joint, caplog):
    RuleClassifier().fit(*joint).predict(joint[0].assign(colour="rouge"))
    assert "100% of the cells in the column 'colour' are new" in caplog.text
