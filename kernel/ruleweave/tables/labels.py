"""What supervised learning is told about each row, and how rows are split into folds."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.table import Rows

_MOST_WHOLE, _MOST_FRACTIONAL = 1e12, 1000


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

    def folds(self, count: int = 5, seed: int = 0) -> NDArray[np.int32]:
        """Each row's fold: those of scikit-learn's `StratifiedKFold(count, shuffle=True)`."""
        random = np.random.RandomState(seed)
        folds = np.empty(len(self), np.int32)
        dealt = 0
        for first in np.sort(np.unique(self.codes, return_index=True)[1]):
            rows = np.flatnonzero(self.codes == self.codes[first])
            hand = np.sort(np.arange(dealt, dealt + len(rows)) % count)
            random.shuffle(hand)
            folds[rows] = hand
            dealt += len(rows)
        return folds


def as_counts(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Users' positive weights as numbers of rows, which is how learners judge their evidence.

    Whole numbers count rows. Fractions, such as shares or survey weights, may only compare rows,
    so their sum is held between the effective sample size (Kish 1965) and a thousand rows.
    """
    shares = weights / weights.max()
    most = _MOST_FRACTIONAL if (weights % 1).any() else _MOST_WHOLE
    largest = max(shares.sum() / (shares**2).sum(), min(weights.max(), most / shares.sum()))
    return weights if largest == weights.max() else np.asarray(shares * largest)
