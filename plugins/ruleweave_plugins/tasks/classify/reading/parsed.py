"""The result of reading a column's distinct texts as numbers or as dates."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.formats import Format


class BadCell(Exception):
    """The distinct value at `index` cannot be read. Each of the `settings` would settle it."""

    def __init__(self, index: int, reason: str, *settings: str) -> None:
        super().__init__(reason)
        self.index, self.reason, self.settings = index, reason, settings


class OtherUnit(BadCell):
    """The value is a number, but not in the column's unit."""


@attrs.frozen(eq=False)
class Parsed:
    """The `values` (NaN for none), which texts were `bad`, and the `format` that read them.

    `doubt` is a cell that stands in the way, if the column is taken to be of this kind.
    """

    values: NDArray[np.float64]
    bad: NDArray[np.bool_]
    format: Format
    doubt: BadCell | None = None
