"""A predictor that gives each row to the classes whose typical bits it is nearest to."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits
from ruleweave.tables.contracts import State
from ruleweave.tables.labels import Labels


def _signs(bits: Bits) -> NDArray[np.float64]:
    """Shape (rows, variables): 1 for a one, -1 for a zero, 0 where undefined; a grid's mean."""
    states = bits.states()
    signs = (states == 1).astype(np.float64) - (states == 0)
    return np.asarray(signs.mean(axis=tuple(range(2, signs.ndim))).T)


@attrs.frozen(eq=False)
class Centroids:
    centres: NDArray[np.float64]  # shape (variables, classes)

    def log_proba(self, bits: Bits) -> NDArray[np.float64]:
        scores = _signs(bits) @ self.centres
        return np.asarray(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))

    def state(self) -> State:
        return {"centres": self.centres}


@attrs.frozen
class Plugin:
    """The nearest centroid.

    sharpness: how confident its probabilities are.
    """

    sharpness: float = 1.0

    def fit(self, bits: Bits, labels: Labels) -> Centroids:
        weights = np.eye(labels.classes)[labels.codes] * labels.weights[:, None]
        return Centroids(self.sharpness * _signs(bits).T @ weights / (1 + labels.totals()))

    def load(self, state: State) -> Centroids:
        return Centroids(np.asarray(state["centres"], np.float64))
