"""The best way to divide a rule's rows by each column, from histograms of the residuals."""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import FloatMatrix, Int64s, jit
from ruleweave_plugins.learners.conjunctions.columns import CODES, Coded, Codes
from ruleweave_plugins.learners.conjunctions.rules import Rule, covers

BLANKS = -1
SLOPE, CURVATURE = 0, 1
CELLS_PER_CALL = 50_000_000  # compiled code hears Ctrl-C only when it returns


@attrs.frozen(eq=False)
class Splits:
    """For each (parent, column), the nats that its best split gains, and where that lies.

    A `cut` is the first bin of the upper side, or BLANKS to set missing cells apart. For levels,
    the lower side is the set in `sets`, 8 bins to a byte.
    """

    gains: FloatMatrix
    cuts: NDArray[np.int64]
    sets: NDArray[np.uint8]


class Splitter:
    """Splits some rows, given the slope and curvature of each one's loss.

    If `raising`, a split gains only from a side whose score should rise.
    """

    def __init__(self, data: Coded, raising: bool = False) -> None:
        self.floor = 0.0 if raising else -math.inf
        self.present = np.array([scale.bins.present for scale in data.scales], np.int64)
        self.ordered = np.array([scale.ordered for scale in data.scales], np.bool_)
        # After a column's bins come a slot for missing cells and one for levels without a bin.
        self.starts = np.append(0, np.cumsum(self.present + 2))

    def split(
        self, parents: list[Rule], codes: Codes, moments: FloatMatrix, precision: float
    ) -> Splits:
        """`moments` has a row of (slope, curvature) for each row of `codes`."""
        shape = len(parents), len(self.present)
        sets = np.zeros((*shape, CODES // 8), np.uint8)
        found = Splits(np.zeros(shape), np.zeros(shape, np.int64), sets)
        sums, order = np.empty((self.starts[-1], 2)), np.empty(CODES, np.int64)
        step = 1 + CELLS_PER_CALL // (codes.size + sums.size)
        for start in range(0, len(parents), step):
            part = slice(start, start + step)
            _split_all(
                covers(parents[part], codes), codes, moments, precision, self.floor,
                self.starts, self.ordered, sums, order,
                found.gains[part], found.cuts[part], found.sets[part],
            )  # fmt: skip
        return found

    def sides(self, found: Splits, parent: int, column: int) -> tuple[int, int]:
        """The two sets of bins of a split."""
        cut, filled = int(found.cuts[parent, column]), (1 << int(self.present[column])) - 1
        if cut == BLANKS:
            return filled + 1, filled
        if self.ordered[column]:
            return (1 << cut) - 1, filled >> cut << cut
        lower = int.from_bytes(found.sets[parent, column].tobytes(), "little")
        return lower, filled ^ lower


@jit
def _split_all(
    covered: NDArray[np.uint8],
    codes: Codes,
    moments: FloatMatrix,
    precision: float,
    floor: float,
    starts: Int64s,
    ordered: NDArray[np.bool_],
    sums: FloatMatrix,
    order: Int64s,
    gains: FloatMatrix,
    cuts: NDArray[np.int64],
    sets: NDArray[np.uint8],
) -> None:
    for parent in range(len(covered)):
        slope, curvature = _histogram(covered[parent], codes, moments, starts, sums)
        for column in range(len(ordered)):
            bins = sums[starts[column] : starts[column + 1]]
            count = _arrange(bins, ordered[column], precision, order)
            gain, place = _best_cut(
                bins, order, count, ordered[column], slope, curvature, precision, floor
            )
            gains[parent, column] = gain
            if place == BLANKS:
                cuts[parent, column] = BLANKS
            elif ordered[column]:  # midway across bins where the parent has no rows
                cuts[parent, column] = (order[place - 1] + order[place] + 1) // 2
            else:  # levels where the parent has no rows join the longer side
                first, end = (0, place) if 2 * place <= count else (place, count)
                for at in range(first, end):
                    sets[parent, column, order[at] >> 3] |= 1 << (order[at] & 7)


@jit
def _histogram(
    cover: NDArray[np.uint8], codes: Codes, moments: FloatMatrix, starts: Int64s, sums: FloatMatrix
) -> tuple[float, float]:
    """Sum the covered rows' moments by column and bin. Returns their totals."""
    for slot in range(len(sums)):
        sums[slot, SLOPE] = sums[slot, CURVATURE] = 0.0
    slopes = curvatures = 0.0
    for row in range(len(cover)):
        if cover[row]:
            slope, curvature = moments[row, SLOPE], moments[row, CURVATURE]
            slopes += slope
            curvatures += curvature
            for column in range(codes.shape[1]):
                place = np.uint64(starts[column] + codes[row, column])
                sums[place, SLOPE] += slope
                sums[place, CURVATURE] += curvature
    return slopes, curvatures


@jit
def _arrange(bins: FloatMatrix, ordered: bool, precision: float, order: Int64s) -> int:
    """List the bins that have rows: numbers in their order, and levels by their residual."""
    count = 0
    for code in range(len(bins) - 2):
        order[count] = code
        count += bins[code, CURVATURE] > 0
    for end in range(1, 0 if ordered else count):
        code, at = order[end], end
        key = bins[code, SLOPE] / (bins[code, CURVATURE] + precision)
        while at and bins[order[at - 1], SLOPE] > key * (
            bins[order[at - 1], CURVATURE] + precision
        ):
            order[at] = order[at - 1]
            at -= 1
        order[at] = code
    return count


@jit
def _best_cut(
    bins: FloatMatrix,
    order: Int64s,
    count: int,
    ordered: bool,
    slope: float,
    curvature: float,
    precision: float,
    floor: float,
) -> tuple[float, int]:
    """The gain of the best cut in `order`, if each side had a weight of its own, and its place."""
    blank_slope, blank_curvature = bins[len(bins) - 2, SLOPE], bins[len(bins) - 2, CURVATURE]
    slope -= blank_slope
    curvature -= blank_curvature
    best, place = 0.0, BLANKS
    if blank_curvature > 0:
        best = max(blank_slope, floor) ** 2 / (blank_curvature + precision)
        best += max(slope, floor) ** 2 / (curvature + precision)
    level_cost = 0.0 if ordered or count < 4 else math.log(count)
    low_slope = low_curvature = 0.0
    for at in range(1, count):
        low_slope += bins[order[at - 1], SLOPE]
        low_curvature += bins[order[at - 1], CURVATURE]
        gain = max(low_slope, floor) ** 2 / (low_curvature + precision)
        gain += max(slope - low_slope, floor) ** 2 / (curvature - low_curvature + precision)
        gain -= level_cost * (min(at, count - at) - 1)
        if gain > best:
            best, place = gain, at
    return best / 2, place
