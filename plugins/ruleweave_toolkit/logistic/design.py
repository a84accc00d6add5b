"""The features of a regression, as matrices that are multiplied quickly in little memory."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats, jit

Rows = slice | NDArray[np.intp]
Covers = NDArray[np.uint8]
"""Features that are 0 or 1, shape (features, rows)."""

KEPT_CELLS = 60_000_000
BLOCK_CELLS = 1_000_000
BLOCK_ROWS = 1024


class Design:
    """Features of shape (rows, width), which `build` makes for any rows. The first is constant.

    A small design is built once. A large one is built anew, block by block, whenever it is read.
    """

    def __init__(self, rows: int, width: int, build: Callable[[Rows], Float32Matrix]) -> None:
        self.rows, self.width, self._build = rows, width, build
        self._whole = build(slice(0, rows)) if rows * width <= KEPT_CELLS else None

    def take(self, rows: NDArray[np.intp]) -> Float32Matrix:
        """The features of some rows."""
        return self._build(rows) if self._whole is None else self._whole.take(rows, axis=0)

    def scores(self, weights: FloatMatrix) -> FloatMatrix:
        """Each row's weighted sum of features, for each row of `weights`."""
        single = weights.astype(np.float32)
        scores = np.empty((len(weights), self.rows))
        for rows, block in self._blocks():
            scores[:, rows] = single @ block.T
        return scores

    def totals(self, values: FloatMatrix) -> FloatMatrix:
        """Each feature's weighted sum over rows, for each row of `values`."""
        single = values.astype(np.float32)
        totals = np.zeros((len(values), self.width))
        for rows, block in self._blocks():
            totals += single[:, rows] @ block
        return totals

    def _blocks(self) -> Iterator[tuple[slice, Float32Matrix]]:
        step = max(64, BLOCK_CELLS // self.width)
        for start in range(0, self.rows, step):
            rows = slice(start, min(start + step, self.rows))
            yield rows, self._build(rows) if self._whole is None else self._whole[rows]


def widest(logits: int) -> int:
    """The most features to fit at once, since each logit keeps a square matrix of them."""
    return min(2000, int((25e6 / max(1, logits)) ** 0.5))


def gram(features: Float32Matrix) -> FloatMatrix:
    """The inner products of the columns, in blocks so that single precision is enough."""
    total = np.zeros((features.shape[1], features.shape[1]))
    for start in range(0, len(features), BLOCK_ROWS):
        block = features[start : start + BLOCK_ROWS]
        total += block.T @ block
    return total


@jit(fastmath=True)
def add_scores(covers: Covers, weights: Floats, scores: Floats) -> None:
    """Add each feature's weight to the scores of the rows that it covers."""
    for feature in range(len(covers)):
        cover, weight = covers[feature], weights[feature]
        for row in range(len(cover)):
            scores[row] += weight * cover[row]


@jit(fastmath=True)
def add_totals(covers: Covers, values: Floats, totals: Floats) -> None:
    """Add to each feature's total the values of the rows that it covers."""
    for feature in range(len(covers)):
        cover, total = covers[feature], 0.0
        for row in range(len(cover)):
            total += values[row] * cover[row]
        totals[feature] += total
