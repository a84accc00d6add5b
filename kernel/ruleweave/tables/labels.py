"""What supervised learning is told about each row."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.table import Rows


@attrs.frozen(eq=False)
class Labels:
    """Each row's class, from 0 to `classes - 1`, and its positive weight. A class may have no rows.

    A row of weight 2 counts as two rows.
    """

    codes: NDArray[np.int32]
    classes: int
    weights: NDArray[np.float64] = attrs.Factory(
        lambda self: np.ones(len(self.codes)), takes_self=True
    )

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> "Labels":
        """The labels of these rows."""
        return Labels(self.codes[rows], self.classes, self.weights[rows])

    def totals(self) -> NDArray[np.float64]:
        """The weight of each class."""
        return np.bincount(self.codes, self.weights, self.classes).astype(np.float64)
