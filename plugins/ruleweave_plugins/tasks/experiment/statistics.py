"""Means with 95% confidence intervals."""

import attrs
import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
CONFIDENCE = 0.95


@attrs.frozen(eq=False)
class Estimate:
    """For each column: a mean, the half-width of its interval, and the runs behind it."""

    mean: Values
    margin: Values
    runs: NDArray[np.int64]


def estimate(values: Values, machines: int) -> Estimate:
    """Student's interval for each column. Rows go by machine and then by seed; NaN is left out.

    Runs on one machine are alike, so with several machines each counts once, by its mean.
    """
    from scipy.special import stdtrit

    units = values if machines == 1 else mean_of(values.reshape(machines, -1, values.shape[1]), 1)
    mean, count = mean_of(units, 0), np.isfinite(units).sum(0)
    freedom = np.where(count > 1, count - 1, np.nan)
    error = np.sqrt(mean_of((units - mean) ** 2, 0) / freedom)
    distinct, inverse = np.unique(count, return_inverse=True)
    quantile = stdtrit(np.maximum(distinct - 1, 1), (1 + CONFIDENCE) / 2)[inverse]
    return Estimate(mean, quantile * error, np.isfinite(values).sum(0))


def mean_of(values: Values, axis: int) -> Values:
    """The mean of what is not NaN; NaN, and no warning, if there is nothing."""
    count = np.isfinite(values).sum(axis)
    return np.asarray(np.nansum(values, axis) / np.where(count > 0, count, np.nan))
