"""The base of the model: each column's own effect, as a few features that vary smoothly."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats, jit
from ruleweave_conjunctions.columns import CODES, Coded, Codes, Scale
from ruleweave_toolkit.bins import quantile_gaps
from ruleweave_toolkit.design import Design, Rows, widest
from ruleweave_toolkit.priors import Family, Prior

LEVELS, SLOPE, CURVE = range(3)
FAMILIES = [
    Family(variance=0.2, ties=6),
    Family(variance=0.015, ties=10),
    Family(variance=0.15, ties=10),
]
# A column of numbers has at most STEPS values, on a line plus WAVES waves. Rules add sharp steps.
STEPS = 16
WAVES = 4
FALSE_DISCOVERIES = 0.3


@attrs.frozen(eq=False)
class Shape:
    """A column's features in each of its fine bins, each with mean 0, and their families."""

    column: int
    features: FloatMatrix
    kinds: tuple[int, ...]


class Base:
    """The shapes of the columns, side by side after a constant feature."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes
        self.starts = np.cumsum([1, *(len(shape.kinds) for shape in shapes)])
        self.width = int(self.starts[-1])

    def design(self, codes: Codes) -> Design:
        """The features of these rows."""
        columns = np.array([shape.column for shape in self.shapes], np.int64)
        lookup = np.zeros((CODES, self.width), np.float32)
        for shape, start in zip(self.shapes, self.starts, strict=False):
            lookup[: len(shape.features), start : start + len(shape.kinds)] = shape.features

        def build(rows: Rows) -> Float32Matrix:
            chosen = codes[rows]
            features = np.empty((len(chosen), self.width), np.float32)
            _look_up(chosen, columns, self.starts, lookup, features)
            return features

        return Design(len(codes), self.width, build)

    def prior(self, rules: Family) -> Prior:
        """A prior with one group for each family of each column, and for each rule."""
        keys = [len(FAMILIES) * s.column + kind for s in self.shapes for kind in s.kinds]
        found, groups = np.unique(np.array(keys, np.intp), return_inverse=True)
        return Prior([*FAMILIES, rules], groups, found % len(FAMILIES))


def base_of(data: Coded) -> Base:
    """A shape for every column or, in a very wide table, for those that say most alone."""
    shapes = [_shape(column, scale) for column, scale in enumerate(data.scales)]
    room = widest(data.labels.classes - 1)
    if sum(len(shape.kinds) for shape in shapes) > room:
        shapes = _screen(shapes, data, room)
    return Base(shapes)


def _shape(column: int, scale: Scale) -> Shape:
    count, present = len(scale.bins), scale.bins.present
    if count == 2:
        features, kinds = np.array([[0.0], [1.0]]) * 2**0.5, [LEVELS]
    elif scale.means is None or present < 3:
        features, kinds = np.eye(count), [LEVELS] * count
    else:
        features = _curves(scale.totals[:present], scale.means)
        kinds = [SLOPE] + [CURVE] * (features.shape[1] - 1)
        if scale.bins.blanks:
            features = np.pad(features, (0, 1))
            features[-1, -1] = 1
            kinds.append(LEVELS)
    return Shape(column, features - scale.totals @ features / scale.totals.sum(), tuple(kinds))


def _curves(totals: Floats, means: Floats) -> FloatMatrix:
    """A straight line in the value and the first waves of a random walk in the rank, in steps."""
    steps = np.searchsorted(quantile_gaps(totals, STEPS), np.arange(len(totals)))
    shares = np.bincount(steps, totals) / totals.sum()
    line = np.bincount(steps, totals * means) / totals.sum() / shares
    line -= shares @ line
    line /= np.sqrt(shares @ line**2) or 1.0
    widths = (shares + 1 / len(shares)) / 2
    orders = np.arange(1, min(WAVES, len(shares) - 1) + 1)
    waves = np.cos(np.pi * np.outer(np.cumsum(widths) - widths / 2, orders)) * 2**0.5 / orders
    return np.column_stack([line, waves - shares @ waves])[steps]


def _screen(shapes: list[Shape], data: Coded, room: int) -> list[Shape]:
    """The strongest columns that pass Benjamini and Hochberg's test, in `room` features.

    Filling the room with the luckiest of the rest would pass their luck off as evidence.
    """
    chances = np.array([_chance(shape, data) for shape in shapes])
    order = np.argsort(chances, kind="stable")
    limits = FALSE_DISCOVERIES * np.arange(1, len(shapes) + 1) / len(shapes)
    passed = order[: np.flatnonzero(chances[order] <= limits).max(initial=0) + 1]
    widths = np.cumsum([len(shapes[place].kinds) for place in passed])
    return [shapes[place] for place in np.sort(passed[widths <= room])]


def _chance(shape: Shape, data: Coded) -> float:
    """How likely an idle column is to have a feature as telling, by a chi-squared test."""
    from scipy.special import chdtrc

    labels, classes = data.labels, data.labels.classes
    cells = data.codes[:, shape.column].astype(np.intp) * classes + labels.codes
    counts = np.bincount(cells, labels.weights, CODES * classes).reshape(CODES, classes)
    counts = counts[: len(shape.features)]
    features = shape.features - counts.sum(axis=1) @ shape.features / max(counts.sum(), 1e-9)
    variances = counts.sum(axis=1) @ features**2 / labels.weights.sum() + 1e-12
    statistics = ((features.T @ counts) ** 2 / labels.totals()).sum(axis=1) / variances
    return float(len(statistics) * chdtrc(classes - 1, statistics.max()))


@jit
def _look_up(
    codes: Codes,
    columns: NDArray[np.int64],
    starts: NDArray[np.int64],
    lookup: Float32Matrix,
    features: Float32Matrix,
) -> None:
    for row in range(len(codes)):
        features[row, 0] = 1
        for shape in range(len(columns)):
            code = codes[row, columns[shape]]
            for feature in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
                features[row, feature] = lookup[code, feature]
