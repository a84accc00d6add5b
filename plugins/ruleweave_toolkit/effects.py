"""The stored state of a predictor that is a sum over bits."""

import numpy as np

from ruleweave.tables.contracts import Effects, State


def load_effects(state: State, chained: bool = False) -> Effects:
    """The effects under the keys `base`, `one` and `zero`. Raises ValueError if damaged."""
    base, one, zero = (np.array(state.get(key), np.float64) for key in ("base", "one", "zero"))
    if base.ndim != 1 or not base.size or one.shape != zero.shape or one.shape[1:] != base.shape:
        raise ValueError("the predictor's effects have the wrong shapes")
    if not all((np.abs(each) < 1e100).all() for each in (base, one, zero)):
        raise ValueError("the predictor's effects are not all finite")
    return Effects(base, one, zero, chained=chained)
