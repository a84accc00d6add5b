import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import BernoulliNB, CategoricalNB

from ruleweave.grids.bits import MISSING, Bits, Variable
from ruleweave.sklearn import RuleClassifier
from ruleweave.tables.conditions import matches
from ruleweave.tables.labels import Labels
from ruleweave_plugins.learners.bayes.naive_bayes import NaiveBayes
from ruleweave_plugins.tasks.classify.reading.frames import as_table
from ruleweave_toolkit.binarise import fit_binariser
from ruleweave_toolkit.bins import cut_between

RANDOM = np.random.default_rng(0)
CODES = RANDOM.integers(3, size=90).astype(np.int32)
LABELS = Labels(CODES, 3)
PRIOR = (np.bincount(CODES) + 1) / 93


def test_bits_are_counted_as_scikit_learn_counts_them():
    rows = (np.random.default_rng(1).random((90, 6)) < (CODES[:, None] + 1) / 5).astype(int)
    bits = Bits.from_rows(rows)
    expected = BernoulliNB(alpha=0.5, class_prior=PRIOR).fit(rows, CODES).predict_log_proba(rows)
    assert NaiveBayes(temperature=1).fit(bits, LABELS).log_proba(bits) == pytest.approx(expected)


def test_a_category_votes_once():
    levels = (CODES + np.random.default_rng(1).integers(2, size=90))[:, None]
    expected = (
        CategoricalNB(alpha=1 / 4, class_prior=PRIOR).fit(levels, CODES).predict_proba(levels)
    )
    words = np.array(list("abcd"))[levels]
    model = RuleClassifier("bins", "naive-bayes:temperature=1").fit(words, CODES)
    assert model.predict_proba(words) == pytest.approx(expected, abs=1e-4)


def test_the_alternative_smoothing_is_the_articles():
    bits, labels = Bits.from_rows([[1], [1], [0], [MISSING]]), Labels(np.int32([0, 0, 1, 1]), 2)
    fitted = NaiveBayes("alternative", 2, 1).fit(bits, labels)
    assert np.exp(fitted.effects.one[0]) == pytest.approx([4 / 4, 2 / 3])
    assert np.exp(fitted.effects.zero[0]) == pytest.approx([2 / 4, 3 / 3])


def test_a_grid_is_a_bag_of_states():
    images = np.array([[1, 1, 1, 0], [0, 0, 0, 1], [0, 1, 1, 1], [1, 0, 0, 0]])
    bits = Bits.from_arrays([Variable("ink")], [images], ("image", "x"))
    fitted = NaiveBayes(temperature=1).fit(bits, Labels(np.int32([0, 1, 0, 1]), 2))
    odds = (6.5 / 2.5) ** 2
    assert np.exp(fitted.log_proba(bits))[:, 0] * (1 + odds) == pytest.approx([odds, 1, odds, 1])


def test_thousands_of_bits_do_not_underflow():
    bits = Bits.from_rows(np.random.default_rng(1).integers(2, size=(90, 2000)))
    proba = np.exp(NaiveBayes(temperature=1).fit(bits, LABELS).log_proba(bits))
    assert proba.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "pair", [("bins", "naive-bayes"), ("reexpression", "naive-bayes:temperature=1")]
)
def test_copies_of_a_bit_vote_once(pair):
    classes = np.arange(1000) % 2
    copies = np.repeat((classes ^ (np.arange(1000) % 10 < 2))[:, None], 50, axis=1)
    proba = RuleClassifier(*pair).fit(copies, classes).predict_proba(copies)
    assert proba.max(axis=1) == pytest.approx(0.8, abs=0.05)


def test_each_bit_is_its_condition(loans):
    table = as_table(loans.assign(flag=loans.age % 2, never=0, same="x"))
    binariser = fit_binariser(table)
    bits = binariser.transform(table)
    assert [v.name for v in bits.variables[-2:]] == ["flag", "never"]
    assert len(bits.siblings()) == 5
    assert np.array_equal(bits.states(), [matches(cause, table) for cause in binariser.causes])


def test_cuts_between_moments_print_as_moments():
    table = as_table(
        {"at": np.datetime64("2024-01-01") + np.arange(50) * np.timedelta64(7001, "s")}
    )
    binariser = fit_binariser(table)
    assert all("2024-01-0" in variable.name for variable in binariser.variables)
    assert np.array_equal(
        binariser.transform(table).states(), [matches(cause, table) for cause in binariser.causes]
    )


@given(st.lists(st.floats(-1e308, 1e308), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_cut_parts_its_neighbours(pair):
    assert pair[0] <= cut_between(*pair) < pair[1]
