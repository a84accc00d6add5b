"""What a row's weight counts for."""

import numpy as np
from numpy.typing import NDArray

_MOST_WHOLE, _MOST_FRACTIONAL = 1e12, 1000


def as_counts(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Users' positive weights as numbers of rows, which is how learners judge their evidence.

    Whole numbers count rows. Fractions, such as shares or survey weights, may only compare rows,
    so their sum is held between the effective sample size (Kish 1965) and a thousand rows.
    """
    shares = weights / weights.max()
    most = _MOST_FRACTIONAL if (weights % 1).any() else _MOST_WHOLE
    largest = max(shares.sum() / (shares**2).sum(), min(weights.max(), most / shares.sum()))
    return weights if largest == weights.max() else np.asarray(shares * largest)
