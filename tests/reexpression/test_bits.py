import numpy as np
import pytest

from reexpression.samples import category
from ruleweave.errors import InputError
from ruleweave.grids.bits import ELIMINATED, MISSING, Bits, Variable
from ruleweave_plugins.learners.bayes.counts import class_counts, sample_counts, sample_scores


@pytest.fixture(params=[(130,), (5, 7, 11)], ids=["table", "grid"])
def states(request):
    return np.random.default_rng(0).integers(ELIMINATED, 2, (3, *request.param))


def packed(states):
    bits = Bits.from_arrays(list(map(Variable, "abc")), states, "xyz"[: states.ndim - 1])
    return bits.with_margins((0,) + (2,) * (states.ndim - 2))


def test_states_survive_packing(states):
    bits = packed(states)
    assert (bits.states() == states).all()
    assert (bits.take([3, 0]).states() == states[:, [3, 0]]).all()
    assert (bits.positions(1) == np.argwhere(states[1] == 1)).all()


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_is_counted_as_a_bag(states, weighted):
    bits, rng = packed(states), np.random.default_rng(1)
    counts = [(states == state).reshape(3, len(bits), -1).sum(axis=2).T for state in (1, 0)]
    codes, (one, zero) = rng.integers(0, 4, len(bits)), rng.random((2, 3, 4))
    weights = 1 + weighted * rng.random(len(bits))
    by_class = [each.T @ (np.eye(4)[codes] * weights[:, None]) for each in counts]
    np.testing.assert_allclose(sample_counts(bits), counts)
    np.testing.assert_allclose(class_counts(bits, codes, 4, weights), by_class)
    np.testing.assert_allclose(sample_scores(bits, one, zero), counts[0] @ one + counts[1] @ zero)


def test_a_variable_that_lacks_an_axis_counts_once():
    variables = [Variable("wall"), Variable("move", lacks=("x",))]
    bits = Bits.from_arrays(variables, [np.ones((2, 5)), [1, 0]], ("turn", "x"))
    assert sample_counts(bits)[0].tolist() == [[5, 1], [5, 0]]
    assert bits.entropy() == 2
    with pytest.raises(InputError, match=r"'move' should have the axes \(turn\)"):
        Bits.from_arrays(variables, np.ones((2, 2, 5)), ("turn", "x"))


def test_a_later_sibling_implies_the_zeros_before_it():
    bits = Bits.from_arrays(*category("colour", np.array([0, 1, 2, MISSING]), 3))
    gone = ELIMINATED
    assert bits.chained().states().T.tolist() == [
        [1, 0, 0],
        [gone, 1, 0],
        [gone, gone, 1],
        [MISSING] * 3,
    ]
