"""What each kind of mistake costs, and the decision of least expected cost."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError, unknown
from ruleweave_toolkit.spelling import find_name

Floats = NDArray[np.float64]
Costs = Mapping[Any, Any] | Sequence[Sequence[float]] | Floats
"""{true: cost of missing it}, {true: {predicted: cost}}, or a matrix by true class."""


def cost_matrix(costs: Costs | None, classes: Sequence[str]) -> Floats | None:
    """Costs by true and predicted class. A mistake that is not named costs 1."""
    if costs is None or not len(costs):
        return None
    if not isinstance(costs, Mapping):
        if np.shape(costs) != (len(classes), len(classes)):
            raise InputError(f"a matrix of costs needs {len(classes)} rows and as many columns")
        return np.array([[_amount(each) for each in row] for row in costs])
    matrix = 1 - np.eye(len(classes))
    for true, entry in costs.items():
        row = _code(true, classes)
        if isinstance(entry, Mapping):
            for predicted, amount in entry.items():
                matrix[row, _code(predicted, classes)] = _amount(amount)
        else:
            matrix[row] = _amount(entry) * (np.arange(len(classes)) != row)
    return matrix


def decide(proba: Floats, costs: Floats | None) -> NDArray[np.intp]:
    """Each row's likeliest class, or with costs the one that is cheapest to predict."""
    return np.asarray(proba.argmax(axis=1) if costs is None else (proba @ costs).argmin(axis=1))


def _code(label: object, classes: Sequence[str]) -> int:
    if (name := find_name(str(label), classes)) is None:
        raise InputError(unknown("class", str(label), classes), "costs")
    return classes.index(name)


def _amount(value: object) -> float:
    if not isinstance(value, numbers.Real) or not math.fabs(value) <= 1e15:
        raise InputError(f"expected a number of at most 1e15, found {value!r}", "costs")
    return float(value)
