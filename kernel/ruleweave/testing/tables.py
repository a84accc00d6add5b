"""What the checks of encoders and predictors share: sample rows, and a trip through a file."""

import json
from typing import Any

import numpy as np

from ruleweave.archive import flatten, unflatten
from ruleweave.tables.contracts import State
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Categories, Numbers, Table
from ruleweave.testing.samples import require


def sample_rows(rows: int, seed: int = 0) -> tuple[Table, Labels]:
    """Numbers, text, blanks and a constant, with three classes of which the last has no rows."""
    random = np.random.default_rng(seed)
    size, flag = random.normal(size=rows), random.integers(2, size=rows)
    colour = random.integers(3, size=rows).astype(np.int32)
    gappy = np.where(random.random(rows) < 0.2, np.nan, size + random.normal(size=rows))
    codes = (((size > 0) & (flag == 1)) | (colour == 0)) ^ (random.random(rows) < 0.05)
    columns = (
        Numbers("size", size),
        Numbers("flag", flag.astype(np.float64)),
        Categories("colour", colour, ("blue", "green", "red")),
        Numbers("gappy", gappy),
        Numbers("constant", np.full(rows, 7.0)),
    )
    return Table(columns, rows), Labels(codes.astype(np.int32), 3)


def through_file(fitted: Any) -> State:
    """A fitted object's state, as a model file gives it back."""
    require(hasattr(fitted, "state"), "the fitted object needs state(), for model files")
    header, arrays = flatten(fitted.state())
    numeric = all(array.dtype.kind in "biuf" for array in arrays.values())
    require(numeric, "state() may hold only numeric arrays; give text as lists")
    try:
        text = json.dumps(header)
    except TypeError as error:
        raise AssertionError(f"state() may hold only JSON values and arrays: {error}") from None
    state: State = unflatten(json.loads(text), {name: a.copy() for name, a in arrays.items()})
    return state
