"""The contract of predictors, as a check that a plugin's tests can run."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import ELIMINATED, MISSING, Bits
from ruleweave.tables.contracts import Additive
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave.testing.samples import require, trying
from ruleweave.testing.tables import through_file

_CLASSES = 3


def check(plugin: Any) -> None:
    """Raise AssertionError, saying what to fix, unless `plugin` is a sound `PredictorPlugin`."""
    (bits, labels), (fresh, _) = _sample(300, 0), _sample(70, 1)
    with trying("fit(), with a class that has no rows,"):
        predictor = plugin.fit(bits, labels)
    require(hasattr(predictor, "log_proba"), "fit() must return an object that has log_proba()")
    require(bits == _sample(300, 0)[0], "fit() must not change the bits that it is given")
    proba = _proba(predictor, fresh)
    require(
        np.array_equal(_proba(plugin.fit(bits, labels), fresh), proba),
        "two fits on the same rows differ; take a seed as an option, and keep no state",
    )
    for rows in (np.array([5]), np.arange(len(fresh))[::-1]):
        require(
            np.allclose(_proba(predictor, fresh.take(rows)), proba[rows]),
            "a row's probabilities must not depend on the other rows given to log_proba()",
        )
    blanks = Bits.from_rows([[state] * len(bits.variables) for state in (MISSING, ELIMINATED)])
    require(np.allclose(*_proba(predictor, blanks)), "ignore missing and eliminated bits alike")
    heavy = attrs.evolve(labels, weights=np.where(labels.codes == 1, 20.0, 1.0))
    require(
        not np.allclose(_proba(plugin.fit(bits, heavy), fresh), proba),
        "fit() must count each row `labels.weights` times",
    )
    with trying("load(state())"):
        loaded = plugin.load(through_file(predictor))
    require(np.allclose(_proba(loaded, fresh), proba), "load(state()) must predict the same")
    if isinstance(predictor, Additive):
        _check_effects(predictor, fresh, proba)


def _sample(rows: int, seed: int) -> tuple[Bits, Labels]:
    """Noisy copies of the class, a constant and some gaps. The last class has no rows."""
    random = np.random.default_rng(seed)
    codes = random.integers(2, size=rows).astype(np.int32)
    states = codes[:, None] ^ (random.random((rows, 5)) < [0.15, 0.3, 0.3, 0.5, 0.5])
    states[:, 4] = 0
    states[random.random(rows) < 0.2, 1] = MISSING
    states[random.random(rows) < 0.2, 2] = ELIMINATED
    return Bits.from_rows(states), Labels(codes, _CLASSES)


def _proba(predictor: Any, bits: Bits) -> NDArray[np.float64]:
    with trying("log_proba()"):
        logs = predictor.log_proba(bits)
    require(
        isinstance(logs, np.ndarray) and logs.shape == (len(bits), _CLASSES),
        "log_proba() must return an array of shape (rows, labels.classes); a class may be empty",
    )
    require(
        np.allclose(np.exp(logs).sum(axis=1), 1),
        "log_proba() must return natural logs of probabilities that sum to 1, and no NaN",
    )
    return np.asarray(np.exp(logs))


def _check_effects(predictor: Additive, bits: Bits, proba: NDArray[np.float64]) -> None:
    effects, states = predictor.effects, bits.states().T
    shape = (len(bits.variables), _CLASSES)
    require(
        effects.one.shape == effects.zero.shape == shape and effects.base.shape == shape[1:],
        "`effects` needs a base of shape (classes,), and terms of shape (bits, classes)",
    )
    scores = effects.base + (states == 1) @ effects.one + (states == 0) @ effects.zero
    require(
        np.allclose(np.exp(log_softmax(scores)), proba, atol=1e-5),
        "the softmax of the summed `effects` must be what log_proba() gives",
    )
