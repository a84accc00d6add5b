import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave.sklearn import Reexpression, RuleClassifier
from ruleweave_plugins.tasks.classify.evaluation import cross_validate
from ruleweave_plugins.tasks.classify.examples import read_examples
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.saving.model_file import load_model

ARTICLE = ("reexpression", "naive-bayes")
PAIRS = [
    ("conjunctions", "logistic"),
    ("bins", "naive-bayes"),
    ARTICLE,
    ("reexpression", "logistic"),
]
FOLDED = [*PAIRS[:2], ("bins", "logistic"), ("conjunctions", "naive-bayes")]


@pytest.fixture
def rows(loans):
    return loans.drop(columns="outcome"), loans.outcome


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [RuleClassifier(), RuleClassifier(*ARTICLE), Reexpression()])
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_cross_validation_is_scikit_learns(rows, loans_csv):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    proba = cross_val_predict(RuleClassifier(), *rows, cv=folds, method="predict_proba")
    ours = cross_validate(Learner(), read_examples(loans_csv, "outcome"))
    assert ours.proba == pytest.approx(proba)
    assert ours.log_loss == pytest.approx(log_loss(rows[1], proba))
    assert ours.log_loss < 0.45


@pytest.mark.parametrize("pair", FOLDED[1:])
def test_a_scorecard_predicts_as_its_encoder_and_predictor(pair, loans_csv):
    examples = read_examples(loans_csv, "outcome")
    table, labels = examples.table, examples.labels
    encoder, plugin = (
        choose("encoder", pair[0]).plugin.fit(table, labels),
        choose("predictor", pair[1]).plugin,
    )
    bits = encoder.transform(table)
    predictor = plugin.fit(bits, labels)
    proba = Learner(*pair).fit(examples).proba(table)
    assert proba == pytest.approx(np.exp(predictor.log_proba(bits)), abs=1e-3)


@pytest.mark.parametrize("pair", PAIRS)
def test_what_training_never_saw_counts_for_nothing(pair):
    train = pd.DataFrame({"colour": ["red", "blue", "red"] * 40, "size": np.arange(120) % 10 + 1})
    classes = (train["size"] > 5) | ((train.colour == "blue") & (train["size"] > 3))
    model = RuleClassifier(*pair).fit(train, classes)

    def chance(colour, size):
        return model.predict_proba(pd.DataFrame({"size": [size], "colour": [colour]}))[0, 1]

    assert chance("green", 5) == chance(None, 5)
    assert (chance("red", -1e9), chance("red", 1e9)) == (chance("red", 1), chance("red", 10))
    low, blank, high = logit([chance("red", size) for size in (1, None, 10)])
    assert low + 0.5 < blank < high - 0.5
    if pair[1] == "naive-bayes":
        assert chance(None, None) == pytest.approx(classes.mean(), abs=0.01)


@pytest.mark.parametrize("labels", [["yes", "no"], [7, -3, 100], [False, True], [2.0, 100.0]])
def test_labels_come_back_as_they_were_given(labels):
    y = np.array(labels * 20)
    frame = pd.DataFrame({"x": (["a", "b"] * 30)[: len(y)], "y": [f"is {each}" for each in y]})
    assert np.array_equal(RuleClassifier().fit(frame, y).predict(frame), y)
    ruled = RuleClassifier(rules=f"x = a -> {labels[-1]}").fit(frame, y)
    assert (ruled.predict(frame[frame.x == "a"]) == labels[-1]).all()


def test_arrays_rows_and_shuffled_frames_agree(rows):
    frame = rows[0].drop(columns="opened")
    model = RuleClassifier().fit(frame, rows[1])
    expected, array = model.predict_proba(frame), frame.to_numpy()
    assert np.array_equal(model.predict_proba(frame.iloc[:, ::-1].assign(extra=1)), expected)
    assert np.array_equal(model.predict_proba(array), expected)
    assert np.array_equal(model.predict_proba(array[:40]), expected[:40])
    assert np.array_equal(model.predict_proba(array[:3].tolist()), expected[:3])
    with pytest.raises(InputError, match="unknown column 'age'"):
        model.predict(frame.drop(columns="age"))


def test_identifiers_do_not_give_away_a_sorted_file(loans):
    frame = loans.sort_values("outcome").assign(
        loan_id=range(600), name=[f"n{n}" for n in range(600)]
    )
    model = RuleClassifier().fit(frame.drop(columns="outcome"), frame.outcome)
    assert {"age"} <= set(model.classifier_.needs) <= set(loans)


@pytest.mark.parametrize("pair", PAIRS)
def test_a_table_that_says_nothing_gives_the_prior(pair):
    frame = pd.DataFrame({"name": [f"n{n}" for n in range(40)]})
    for table in (frame, frame.assign(blank=np.nan, same=3)):
        proba = RuleClassifier(*pair).fit(table, [0, 0, 0, 1] * 10).predict_proba(table)
        assert proba[:, 0] == pytest.approx(0.75, abs=0.02)


def test_costs_move_the_decision(rows):
    for costs in ({"bad": 5}, {"bad": {"good": 5}}, [[0, 5], [1, 0]]):
        model = RuleClassifier(costs=costs).fit(*rows)
        is_bad = model.predict(rows[0]) == "bad"
        assert np.array_equal(is_bad, model.predict_proba(rows[0])[:, 0] > 1 / 6)


def test_weights_that_are_shares_have_no_scale(rows):
    weights = np.linspace(1, 2, 600)
    small, large = (RuleClassifier().fit(*rows, sample_weight=weights * k) for k in (2**-10, 2**-2))
    assert small.predict_proba(rows[0]) == pytest.approx(large.predict_proba(rows[0]))


@pytest.mark.parametrize("pair", PAIRS)
def test_reasons_add_up_and_a_saved_model_agrees(pair, rows, tmp_path):
    rules = "age < 20 -> bad : 90% @ weight 30; age > 68 -> good"
    model = RuleClassifier(*pair, rules=rules).fit(*rows)
    proba = model.predict_proba(rows[0])
    for each, chances, age in zip(model.explain(rows[0]), proba, rows[0].age, strict=True):
        reasons = each.as_json()["reasons"]
        assert sum(reason["effect"] for reason in reasons) == pytest.approx(each.score)
        assert 1 / (1 + np.exp(-each.score)) == pytest.approx(chances.max())
        assert ("age > 68 -> good" in reasons[-1]["text"]) == (age > 68)
    model.save(tmp_path / "model")
    assert np.array_equal(load_model(tmp_path / "model").proba(rows[0]), proba)


def test_reexpression_feeds_a_pipeline(rows):
    frame = rows[0].assign(copy=rows[0].security)
    pipeline = make_pipeline(Reexpression(max_expressions=2), RuleClassifier()).fit(frame, rows[1])
    assert len(pipeline[0].expressions_) == 2
    assert "copy" in pipeline[0].expressions_[0]
    assert pipeline.score(frame, rows[1]) > 0.75
    flags = np.random.default_rng(0).integers(2, size=(50, 4))
    assert np.array_equal(Reexpression(max_expressions=0).fit_transform(flags), flags)


def test_numbered_columns_are_found_by_their_numbers(rows):
    frame = rows[0].set_axis(range(5), axis=1)
    model = RuleClassifier().fit(frame, rows[1])
    assert np.array_equal(model.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(frame))


def test_classes_may_be_objects_of_one_sort():
    frame = pd.DataFrame({"x": [0, 1] * 20})
    model = RuleClassifier().fit(frame, pd.Series([3, 10] * 20, dtype=object))
    assert model.predict(frame[:2]).tolist() == [3, 10]
    for odd, message in [("a", "mixes text"), (np.nan, "no class")]:
        with pytest.raises(InputError, match=message):
            model.fit(frame, pd.Series([3, odd] * 20))


@pytest.mark.parametrize("flipped", [0, 1])
def test_reexpression_leaves_one_of_fifty_copies(flipped):
    classes = np.arange(1001) % 2
    bit = classes ^ (np.arange(1001) % 10 < 2) ^ flipped
    copies = np.repeat(bit[:, None], 50, axis=1)
    pipeline = make_pipeline(Reexpression(), BernoulliNB()).fit(copies, classes)
    assert pipeline.predict_proba(copies).max(axis=1) == pytest.approx(0.8, abs=0.02)
    assert np.count_nonzero(pipeline[0].transform(copies).std(axis=0)) == 1
    names = pipeline[0].get_feature_names_out([f"c{n}" for n in range(50)])
    assert names[0] in ("c0", "NOT (c0)")


def test_reexpression_keeps_rows_apart_and_leaves_out_identifiers():
    flags = pd.DataFrame(np.random.default_rng(0).random((900, 9)).cumsum(axis=1) % 1.5 > 0.7)
    transformer = Reexpression().fit(flags.add_prefix("f").assign(key=range(900)))
    bits = transformer.transform(flags.add_prefix("f"))
    assert bits.shape[1] == 9 + len(transformer.expressions_) > 9
    assert len(np.unique(bits, axis=0)) == len(flags.drop_duplicates())


def test_a_sparse_matrix_is_read_as_its_array():
    X = sparse.random(200, 4, density=0.4, format="csr", random_state=0)
    y = X.toarray()[:, 0] > 0
    dense = RuleClassifier().fit(X.toarray(), y).predict_proba(X.toarray())
    assert np.array_equal(RuleClassifier().fit(X, y).predict_proba(X), dense)
    with pytest.raises(InputError, match="over the limit"):
        Reexpression().fit(sparse.csr_array((10**6, 10**4)))


def test_a_failed_fit_leaves_no_model():
    X, y = np.arange(40.0)[:, None], [0, 1] * 20
    model = RuleClassifier().fit(X, y).set_params(rules="x9 > 1 -> 1")
    with pytest.raises(InputError, match="x9"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_inside_a_voting_classifier_rules_name_classes_by_their_places():
    X, y = np.arange(40.0)[:, None], ["no", "yes"] * 20
    voting = VotingClassifier([("ours", RuleClassifier(rules="x0 > 30 -> 1"))])
    assert set(voting.fit(X, y).predict(X[31:])) == {"yes"}
    with pytest.raises(InputError, match="unknown class 'yes'"):
        voting.set_params(ours__rules="x0 > 30 -> yes").fit(X, y)
