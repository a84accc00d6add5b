"""Turning class scores into probabilities."""

import numpy as np
from numpy.typing import NDArray


def log_softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Natural logs of probabilities from scores of shape (rows, classes), without underflow."""
    by_class = np.array(scores.T, order="C")  # NumPy reduces a short last axis slowly
    by_class -= by_class.max(axis=0)
    by_class -= np.log(np.exp(by_class).sum(axis=0))
    return by_class.T
