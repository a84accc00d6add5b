"""The one number by which naive Bayes' evidence is divided, so that it is not overconfident."""

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.labels import Labels

_HOTTEST = 1e4
_MOST_ROWS = 100_000


def fit_temperature(
    prior: NDArray[np.float64], evidence: NDArray[np.float64], labels: Labels
) -> float:
    """The T >= 1 for which softmax(prior + evidence / T) has the least log-loss.

    The loss is convex in 1 / T, so Newton's steps are kept inside a shrinking bracket.
    """
    rows = slice(None, None, 1 + len(labels) // _MOST_ROWS)
    labels, by_class = labels.take(rows), np.array(evidence[rows].T, order="C")
    by_class -= by_class[labels.codes, np.arange(len(labels))]
    low, high, scale = 1 / _HOTTEST, 1.0, 0.5
    for _ in range(40):
        scores = prior[:, None] + scale * by_class
        chances = np.exp(scores - scores.max(axis=0))
        weighted = by_class * (chances / chances.sum(axis=0))
        mean = weighted.sum(axis=0)
        slope = (labels.weights * mean).sum()
        curve = (labels.weights * ((weighted * by_class).sum(axis=0) - mean**2)).sum()
        low, high = (low, scale) if slope > 0 else (scale, high)
        step = scale - slope / max(curve, 1e-12)
        previous, scale = scale, step if low <= step <= high else np.sqrt(low * high)
        if abs(scale - previous) < 1e-5 * scale:
            break
    return float(f"{1 / scale:.3g}")
