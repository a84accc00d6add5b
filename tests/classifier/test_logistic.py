import numpy as np
import pytest
from scipy.special import log_softmax

from ruleweave.errors import InputError
from ruleweave.grids.bits import ELIMINATED, MISSING, Bits, Variable
from ruleweave.tables.labels import Labels
from ruleweave_plugins.learners.logistic.predictor import Logistic


def sample(rows, classes=3, seed=0):
    """Bits, labels drawn from a logistic model of them, and its log-probabilities."""
    weights = np.random.default_rng(0).normal(size=(12, classes))
    random = np.random.default_rng(seed + 1)
    states = random.integers(2, size=(rows, 12))
    scores = (states - 0.5) @ weights
    codes = (scores + random.gumbel(size=scores.shape)).argmax(axis=1).astype(np.int32)
    return states, Labels(codes, classes), log_softmax(scores, axis=1)


@pytest.mark.parametrize("classes", [2, 4])
def test_it_recovers_a_logistic_model(classes):
    states, labels, truth = sample(5000, classes)
    found = Logistic().fit(Bits.from_rows(states), labels).log_proba(Bits.from_rows(states))
    assert (np.exp(truth) * (truth - found)).sum(axis=1).mean() < 0.01


def test_undefined_bits_count_for_nothing():
    states, labels, _ = sample(500)
    model = Logistic().fit(Bits.from_rows(states), labels)
    blank = model.log_proba(Bits.from_rows([[MISSING] * 12, [ELIMINATED] * 12]))
    average = model.log_proba(Bits.from_rows(states)).mean(axis=0)
    assert np.allclose(blank, log_softmax(average), atol=1e-5)


def test_a_bit_copied_fifty_times_is_no_surer():
    codes = np.arange(1000, dtype=np.int32) % 2
    states = np.repeat((codes ^ (np.arange(1000) % 10 < 2))[:, None], 50, axis=1)
    model = Logistic().fit(Bits.from_rows(states), Labels(codes, 2))
    assert np.exp(model.log_proba(Bits.from_rows([[1] * 50])))[0, 1] == pytest.approx(0.8, abs=0.02)


def test_of_too_many_bits_it_keeps_those_that_matter(monkeypatch):
    monkeypatch.setattr("ruleweave_plugins.learners.logistic.predictor.widest", lambda _: 5)
    states = np.random.default_rng(0).integers(2, size=(200, 300))
    model = Logistic().fit(Bits.from_rows(states), Labels(states[:, 250].astype(np.int32), 2))
    assert np.count_nonzero(model.effects.one[:, 1]) == 5
    assert (model.log_proba(Bits.from_rows(states)).argmax(axis=1) == states[:, 250]).all()


@pytest.mark.parametrize("codes", [[2, 2, 2], [0, 3, 3]])
def test_classes_without_rows_are_never_predicted(codes):
    bits = Bits.from_rows([[0, 1], [1, 1], [1, 1]])
    proba = np.exp(Logistic().fit(bits, Labels(np.array(codes, np.int32), 4)).log_proba(bits))
    assert np.allclose(proba[:, sorted(set(codes))].sum(axis=1), 1)


def test_its_state_loads_and_damage_is_refused():
    states, labels, _ = sample(100)
    bits = Bits.from_rows(states)
    model = Logistic().fit(bits, labels)
    state = model.state()
    assert np.array_equal(Logistic().load(state).log_proba(bits), model.log_proba(bits))
    for damage in ({"one": state["one"][1:]}, {"base": state["base"] * np.nan}, {"zero": None}):
        with pytest.raises(ValueError, match="effects"):
            Logistic().load({**state, **damage})
    with pytest.raises(InputError, match="expected 12 bits"):
        model.log_proba(Bits.from_rows(states[:, 1:]))


def test_it_refuses_grids():
    grid = Bits.from_arrays([Variable("pixel")], [np.eye(2)], axes=("image", "x"))
    with pytest.raises(InputError, match="not grids"):
        Logistic().fit(grid, Labels(np.array([0, 1], np.int32), 2))
