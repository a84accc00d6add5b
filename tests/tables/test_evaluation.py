import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from ruleweave import Learner, cross_validate, read_examples
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.folds import group_splits, time_splits
from ruleweave_plugins.tasks.classify.held_out import Evaluation
from ruleweave_plugins.tasks.classify.measures import Ranking
from ruleweave_plugins.tasks.classify.output.measured import summary

EVALUATE = ("evaluate", "rows.csv", "--target", "y")


def drawn(random, rows, classes=2, **others):
    """Classes drawn from their own probabilities, which have ties."""
    scores = np.exp(random.integers(-2, 3, (rows, classes)) - np.arange(classes))
    proba = scores / scores.sum(axis=1, keepdims=True)
    codes = (random.random((rows, 1)) > proba.cumsum(axis=1)).sum(axis=1).astype(np.int32)
    return Evaluation(proba, Labels(codes, classes, **others), tuple("abc"[:classes]))


def figures(cli, *words):
    result = cli(*EVALUATE, "--json", *words)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("classes", [2, 3])
def test_ranking_measures_are_scikit_learns(classes):
    random = np.random.default_rng(0)
    weights = random.random(500) + 0.1
    found = drawn(random, 500, classes, weights=weights)
    judged = [1] if classes == 2 else range(classes)
    for ours, theirs in [
        (found.auc, metrics.roc_auc_score),
        (found.average_precision, metrics.average_precision_score),
    ]:
        pairs = [(found.labels.codes == code, found.proba[:, code]) for code in judged]
        assert ours == pytest.approx(np.mean([theirs(*p, sample_weight=weights) for p in pairs]))


@pytest.mark.parametrize("name", ["auc", "average_precision"])
def test_slopes_are_derivatives(name):
    found = drawn(np.random.default_rng(1), 40)
    chances, positive = found.proba[:, 1], found.labels.codes == 1
    start, *nudged = (
        getattr(Ranking.of(chances, positive, 1 + nudge), name)()
        for nudge in [np.zeros(40), *np.eye(40) * 1e-7]
    )
    slopes = [(each.value - start.value) / 1e-7 for each in nudged]
    assert start.slopes == pytest.approx(slopes, abs=1e-6)


def test_intervals_hold_the_truth_95_times_in_100():
    random = np.random.default_rng(2)
    truth = drawn(random, 200_000).measures()
    samples = [drawn(random, 300).intervals for _ in range(400)]
    for name, value in truth.items():
        assert 0.92 < np.mean([each[name][0] <= value <= each[name][1] for each in samples]) < 0.98


def test_copies_in_a_group_do_not_narrow_an_interval():
    once = drawn(np.random.default_rng(3), 300)
    rows = np.arange(300).repeat(10)
    copies = Evaluation(once.proba[rows], once.labels.take(rows), once.classes, groups=rows)
    for name, ends in once.intervals.items():
        assert copies.intervals[name] == pytest.approx(ends, abs=0.002)


def test_a_perfect_score_still_has_an_interval_and_one_class_has_no_auc():
    labels = Labels(np.arange(40, dtype=np.int32) % 2, 2)
    perfect = Evaluation(np.eye(2)[labels.codes], labels, ("a", "b"))
    assert perfect.intervals["error"] == pytest.approx((0, 0.0876), abs=1e-4)
    assert 0.8 < perfect.intervals["auc"][0] < 0.9
    alone = Evaluation(perfect.proba[::2], labels.take(slice(0, 40, 2)), ("a", "b")).figures()
    assert (alone["auc"], alone["thresholds"]) == (None, [])
    json.dumps(alone, allow_nan=False)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_threshold_agrees_with_the_costs_that_imply_it(positive, loans_csv):
    learner = Learner("bins", "naive-bayes", costs={positive: 4})
    found = cross_validate(learner, read_examples(loans_csv, "outcome"), positive=positive)
    [row], code = found.thresholds([0.2]), found.classes.index(positive)
    assert row["cost"] == pytest.approx(found.cost)
    assert row["false_positives"] == found.confusion[1 - code, code]
    assert row["recall"] == pytest.approx(found.by_class[code]["recall"])


@given(st.lists(st.integers(1, 200), min_size=6, max_size=30), st.integers(2, 5))
def test_folds_split_no_group_and_never_look_ahead(sizes, folds):
    keys = np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))
    by_group, by_time = group_splits(keys, folds, 0), time_splits(keys, folds)
    assert sorted(np.concatenate([test for _, test in by_group])) == list(range(len(keys)))
    assert all(len(test) and not {*keys[train]} & {*keys[test]} for train, test in by_group)
    assert all(keys[train].max() + 1 == keys[test].min() for train, test in by_time)
    assert (len(by_time), sum(map(len, by_time[-1]))) == (folds, len(keys))


def test_folds_by_group_show_that_a_model_only_knows_its_customers(cli):
    random = np.random.default_rng(0)
    customers = pd.DataFrame({"town": [f"t{n}" for n in range(60)], "y": ["a", "b"] * 30})
    customers["customer"] = [str(10**17 + n) for n in range(60)]  # as floats, these would merge
    customers.iloc[random.integers(60, size=900)].to_csv("rows.csv", index=False)
    assert figures(cli, "--ignore", "customer")["error"] < 0.05
    grouped = figures(cli, "--group", "customer")
    assert grouped["error"] > 0.35
    assert grouped["intervals"]["error"][1] - grouped["intervals"]["error"][0] > 0.2


def test_a_confusion_matrix_of_long_names_fits_the_page():
    names = tuple(letter * 30 for letter in "abc")
    evaluation = Evaluation(np.eye(3), Labels(np.arange(3, dtype=np.int32), 3), names)
    assert max(map(len, summary(evaluation).splitlines())) <= 100


def test_folds_in_time_order_show_drift_in_every_interface(cli):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"year": random.integers(3, size=900), "half": random.integers(2, size=900)}
    )
    frame["x"] = random.integers(2, size=900)
    frame["y"] = np.where(frame.x == (frame.year == 2), "a", "b")
    frame.to_csv("rows.csv", index=False)
    assert figures(cli)["error"] < 0.05
    found = figures(cli, "--time", "year", "--time", "half", "--ignore", "half")
    assert [round(each["error"]) for each in found["by_fold"]][:4] == [0, 0, 0, 1]
    assert found["periods"][3] == ["2, 0", "2, 0"]
    Path("job.toml").write_text(
        'task = "classify"\ndata = "rows.csv"\ntarget = "y"\n'
        'time = ["year", "half"]\nignore = "half"'
    )
    assert "Each period" in cli("run", "job.toml", "--out", "out").stdout
    assert json.loads(Path("out/evaluation.json").read_text()) == found
    page = Path("out/report.html").read_text()
    assert all(each in page for each in ("Each period", "95% interval", "ROC curve", "threshold"))
    python = cross_validate(Learner(), read_examples("rows.csv", "y"), time=["year", "half"])
    assert len(python.labels) == found["rows"] == ((frame.year > 0) | (frame.half > 0)).sum()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--time", "security"), "holds text"),
        (("--time", "income"), "is blank in"),
        (("--time", "opend"), "did you mean 'opened'"),
        (("--group", "security"), "3 groups cannot be split into 5 folds"),
        (("--group", "age", "--time", "opened"), "not both"),
        (("--group", "age", "--test", "rows.csv"), "takes no group"),
        (("--positive", "bda"), "did you mean 'bad'"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(cli, loans, words, message):
    loans.rename(columns={"outcome": "y"}).to_csv("rows.csv", index=False)
    result = cli(*EVALUATE, *words)
    assert (result.exit_code, message in result.stderr) == (1, True), result.output
