"""An expert's part in a fit: priors, derived columns, monotone columns and edited models."""

import numpy as np
import pandas as pd
import pytest

from ruleweave import InputError, Learner, cross_validate, load_model, read_examples, save_model
from ruleweave_plugins.tasks.classify.evaluation import assess
from ruleweave_plugins.tasks.classify.output.show import show
from ruleweave_plugins.tasks.classify.rules.findings import doubts
from ruleweave_plugins.tasks.classify.rules.vocabulary import read_table_rules
from ruleweave_plugins.tasks.classify.saving.rule_file import to_rules

ARTICLE = ("reexpression", "naive-bayes")


def borrowers(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(1, 9, (rows, 3)).round(2), columns=["age", "debt", "pay"])
    frame["job"] = random.choice(["fixed", "partime", "none"], rows)
    frame["day"] = random.integers(60, size=rows).astype(str)
    frame["day"] = "d" + frame.day
    risk = 1.5 * (frame.job == "none") + 0.5 * abs(frame.age - 6) + 0.3 * frame.debt - 4.5
    risk += 2 * ((frame.day == "d7") & (frame.pay > 4)) + 2 * ((frame.debt > 6) & (frame.pay < 3))
    return frame.assign(outcome=np.where(random.logistic(size=rows) < risk, "bad", "good"))


FRAME = borrowers(3000)
EXAMPLES, FRESH = (read_examples(each, "outcome") for each in (FRAME, borrowers(8000, 1)))


@pytest.fixture(scope="module")
def plain():
    return Learner().fit(EXAMPLES)


@pytest.mark.parametrize("pair", [(), ARTICLE])
@pytest.mark.parametrize(("stated", "weight"), [(0.65, 20), (0.05, 1), (0.05, 100_000)])
def test_a_weighted_rule_adds_its_weight_in_rows(pair, stated, weight):
    rules = f"day = d7, pay > 4 -> bad : {stated} @ weight {weight}"
    met = FRAME[(FRAME.day == "d7") & (FRAME.pay > 4)]
    expected = (weight * stated + (met.outcome == "bad").sum()) / (weight + len(met))
    proba = Learner(*pair, rules=rules).fit(EXAMPLES).proba(met)
    assert proba[:, 0].mean() == pytest.approx(expected, abs=0.015)


def test_a_rule_that_no_row_meets_stands_as_stated():
    model = Learner(rules="age > 50 -> bad : 70% @ weight 5").fit(EXAMPLES)
    assert model.proba(FRAME[:1].assign(age=60))[0, 0] == pytest.approx(0.7)


@pytest.mark.parametrize(("label", "verdict"), [("bad", "agrees"), ("good", "disagrees")])
def test_a_shift_is_judged_and_never_counted_twice(plain, label, verdict):
    model = Learner(rules=f"job = none -> {label} += 1.5").fit(EXAMPLES)
    assert [each.verdict for each in model.findings] == [verdict]
    assert assess(model, FRESH).log_loss < assess(plain, FRESH).log_loss + 0.002


def test_a_small_probability_can_be_contradicted():
    rare = read_examples({"x": [0.5] * 2000, "y": ["bad"] * 80 + ["good"] * 1920}, "y")
    [doubt] = doubts(read_table_rules("x > 0 -> bad : 0.3%"), rare)
    assert "disagrees" in str(doubt)


@pytest.mark.parametrize("pair", [(), ARTICLE])
def test_formulas_are_written_in_rules_and_survive_saving(pair, tmp_path):
    rules = """load = debt + 0.5 * age
               debt / pay > 5 -> bad : 90%; load - pay < -6 -> good
               debt > pay, age > 8 -> bad : 60% @ weight 50"""
    model = Learner(*pair, rules=rules).fit(EXAMPLES)
    counts = [FRAME.eval(each).sum() for each in ("debt / pay > 5", "debt > pay and age > 8")]
    assert [model.findings[0].rows, model.findings[2].rows] == counts
    rows = FRAME[:200].assign(pay=np.where(np.arange(200) % 9, FRAME.pay[:200], 0.0))
    proba = model.proba(rows)
    assert proba[(rows.debt > 5 * rows.pay) & (rows.pay > 0), 0] == pytest.approx(0.9)
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model").proba(rows) == pytest.approx(proba, abs=1e-12)
    assert show(load_model(tmp_path / "model")) == show(model)


def steps_along(model, column, label=0):
    """How the chance of a class changes as one column grows, in each of some rows."""
    grid = np.linspace(0, 10, 81)
    rows = FRAME[:60].loc[np.arange(60).repeat(len(grid))].assign(**{column: np.tile(grid, 60)})
    return np.diff(model.proba(rows)[:, label].reshape(60, -1))


def test_a_monotone_column_never_goes_the_other_way(plain):
    assert steps_along(plain, "age").max() > 1e-3
    rules = "age lowers bad; debt raises bad; age > 8 -> bad : 90% @ weight 500"
    model = Learner(rules=rules).fit(EXAMPLES)
    assert steps_along(model, "age").max() < 1e-12 < -steps_along(model, "age").min()
    assert steps_along(model, "debt").min() > -1e-12
    again = Learner(rules=to_rules(model)).fit(EXAMPLES)
    assert steps_along(again, "age").max() < 1e-12


def test_monotone_holds_for_one_of_many_classes_and_through_formulas():
    noise = np.random.default_rng(2).normal(size=len(FRAME))
    grade = pd.cut(abs(FRAME.age * FRAME.debt - 20) / 8 + noise, [-9, 1, 2, 99], labels=[*"abc"])
    examples = read_examples(FRAME.assign(outcome=grade.astype(str)), "outcome")
    assert steps_along(Learner().fit(examples), "age", 2).min() < -1e-3
    steps = steps_along(Learner(rules="age raises c").fit(examples), "age", 2)
    assert steps.min() > -1e-12 < 1e-3 < steps.max()


def test_a_pipeline_cannot_be_monotone():
    with pytest.raises(InputError, match=r"line 1.*cannot be kept monotone"):
        Learner(*ARTICLE, rules="age lowers bad").fit(EXAMPLES)


def test_an_edited_model_keeps_its_terms_and_is_refitted(plain, tmp_path):
    lines = [line for line in to_rules(plain).splitlines() if not line.startswith("age from")]
    text = "\n".join([*lines, "age from 1 to 6 -> bad += 0", "bad as good costs 3"])
    (tmp_path / "edited.rules").write_text(text)
    edited, refitted = load_model(tmp_path / "edited.rules"), Learner(rules=text).fit(EXAMPLES)
    assert set(refitted.model.causes) == set(edited.model.causes)
    assert assess(refitted, FRESH).log_loss < assess(edited, FRESH).log_loss - 0.01
    assert refitted.costs[0, 1] == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("job = parttime -> bad += 1", "did you mean 'partime'"),
        ("age > 1, age <= 5 -> bad += 1; age > 4, age <= 8 -> bad += 2", "overlaps line"),
        ("pay from 20 to 25 -> bad += 1; pay from 24 to 30 -> bad += 2", "ramp overlaps line"),
    ],
)
def test_slips_in_a_model_file_are_named(plain, line, message, tmp_path, caplog):
    (tmp_path / "sound.rules").write_text(to_rules(plain))
    load_model(tmp_path / "sound.rules")
    assert not caplog.text
    (tmp_path / "edited.rules").write_text(to_rules(plain) + line)
    load_model(tmp_path / "edited.rules")
    assert message in caplog.text
    assert message in str(doubts(read_table_rules(tmp_path / "edited.rules"), EXAMPLES)[0])


def test_a_stored_model_is_refitted_as_its_rule_file_is(plain, tmp_path):
    save_model(plain, tmp_path / "model.npz")
    stored, text = (Learner(rules=r).fit(FRESH) for r in (tmp_path / "model.npz", to_rules(plain)))
    assert to_rules(stored) == to_rules(text) != to_rules(plain)


def test_a_learned_model_is_not_measured_by_folds(plain):
    with pytest.raises(InputError, match="would flatter"):
        cross_validate(Learner(rules=to_rules(plain)), EXAMPLES)
    written = "outcome is target {bad, good}; job is text; job = none -> bad += 0"
    assert cross_validate(Learner(rules=written), EXAMPLES, 2).auc > 0.55


def test_survey_weights_do_not_make_a_few_rows_contradict_a_rule():
    examples = read_examples(FRAME.assign(w=500.5), "outcome", weights="w")
    share = (FRAME.outcome[FRAME.day == "d1"] == "bad").mean()
    assert not doubts(read_table_rules(f"day = d1 -> bad : {share + 0.08:.2f}"), examples)


def test_one_row_is_no_table(plain):
    with pytest.raises(InputError, match="put it in a list"):
        plain.predict(FRAME.iloc[0].to_dict())
