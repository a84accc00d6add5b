"""The base of the model: each column's own effect, as a few features that vary smoothly."""

from collections.abc import Sequence
from itertools import pairwise

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats, jit
from ruleweave.tables.conditions import Cause
from ruleweave_plugins.learners.conjunctions.columns import CODES, Coded, Codes, Scale
from ruleweave_toolkit.logistic.design import Design, Rows, widest
from ruleweave_toolkit.logistic.priors import Family, Prior

LEVELS, SLOPE, CURVE, PRODUCT = range(4)
FAMILIES = [
    Family(variance=0.2, ties=6),
    Family(variance=0.015, ties=10),
    Family(variance=0.15, ties=10),
    Family(variance=0.05, ties=10),
]
# A column of numbers acts as a line plus WAVES waves. Rules add sharp steps.
WAVES = 4
COMMON_LEVELS = 4
LEAST_SPREAD = 0.2  # of a ramp's degree; a level's is taken as that of an even chance
FALSE_DISCOVERIES = 0.1


@attrs.frozen(eq=False)
class Shape:
    """A column's features in each of its fine bins, each with mean 0, and their families."""

    column: int
    features: FloatMatrix
    kinds: tuple[int, ...]


@attrs.frozen(eq=False)
class Factor:
    """One side of a product: a ramp or a level. `lookup` has its standardised degree by code."""

    column: int
    cause: Cause
    mean: float
    spread: float
    lookup: NDArray[np.float32]

    def values(self, codes: Codes) -> NDArray[np.float32]:
        """The standardised degrees of some rows."""
        return self.lookup.take(codes[:, self.column])


def factors_of(column: int, scale: Scale, halved: bool) -> list[Factor]:
    """A ramp over a column of numbers, or over each half of it; or a column's commonest levels."""
    present, degrees = scale.bins.present, dict[Cause, Floats]()
    if scale.ordered and present > 2:
        knots = scale.knots.tolist()
        cuts = sorted({knots[0], knots[len(knots) // 2 if halved else 0], knots[-1]})
        for ends in pairwise(cuts):
            degrees[(scale.bins.test("from", ends),)] = np.interp(scale.means, ends, [0, 1])
    elif present > 1:
        common = np.argsort(-scale.totals[:present], kind="stable")[:COMMON_LEVELS].tolist()
        for code in [1] if present == 2 else common:
            degrees[scale.cause(1 << code)] = (np.arange(present) == code).astype(np.float64)
    factors, shares = [], scale.totals / scale.totals.sum()
    for cause, each in degrees.items():
        by_code = np.pad(each, (0, CODES - present))
        mean = float(shares @ by_code[: len(shares)])
        spread = float(shares @ (by_code[: len(shares)] - mean) ** 2) ** 0.5
        spread = max(spread, LEAST_SPREAD if cause[0].operator == "from" else 0.5)
        lookup = ((by_code - mean) / spread).astype(np.float32)
        factors.append(Factor(column, cause, mean, spread, lookup))
    return factors


class Base:
    """What all logits share: a constant feature, the shapes of the columns, and any products."""

    def __init__(
        self, shapes: Sequence[Shape], products: Sequence[tuple[Factor, Factor]] = ()
    ) -> None:
        self.shapes, self.products = shapes, products
        self.starts = np.cumsum([1, *(len(shape.kinds) for shape in shapes)])
        self.width = int(self.starts[-1]) + len(products)

    def design(self, codes: Codes) -> Design:
        """The features of these rows."""
        columns = np.array([shape.column for shape in self.shapes], np.int64)
        lookup = np.zeros((CODES, self.width), np.float32)
        for shape, start in zip(self.shapes, self.starts, strict=False):
            lookup[: len(shape.features), start : start + len(shape.kinds)] = shape.features

        factors = {factor for pair in self.products for factor in pair}

        def build(rows: Rows) -> Float32Matrix:
            chosen = codes[rows]
            features = np.empty((len(chosen), self.width), np.float32)
            _look_up(chosen, columns, self.starts, lookup, features)
            if self.products:
                values = {each: each.values(chosen) for each in factors}
                products = [values[first] * values[second] for first, second in self.products]
                features[:, self.starts[-1] :] = np.array(products).T
            return features

        return Design(len(codes), self.width, build)

    def tables(self, weights: FloatMatrix) -> list[FloatMatrix]:
        """Each shape's effects by bin and logit, from weights of shape (features, logits)."""
        pairs = zip(self.shapes, self.starts, strict=False)
        return [each.features @ weights[start : start + len(each.kinds)] for each, start in pairs]

    def prior(self, rules: Family) -> Prior:
        """A prior with a group for each family of each column, each rule, and all the products."""
        keys = [len(FAMILIES) * s.column + kind for s in self.shapes for kind in s.kinds]
        keys += [PRODUCT] * len(self.products)
        found, groups = np.unique(np.array(keys, np.intp), return_inverse=True)
        return Prior([*FAMILIES, rules], groups, found % len(FAMILIES))


def base_of(data: Coded) -> Base:
    """A shape for every column or, in a very wide table, for those that say most alone."""
    shapes = [shape_of(column, scale) for column, scale in enumerate(data.scales)]
    room = widest(data.labels.classes - 1)
    if sum(len(shape.kinds) for shape in shapes) > room:
        shapes = _screen(shapes, data, room)
    return Base(shapes)


def shape_of(column: int, scale: Scale) -> Shape:
    """The features of one column."""
    count, present = len(scale.bins), scale.bins.present
    if count == 2:
        features, kinds = np.array([[0.0], [1.0]]) * 2**0.5, [LEVELS]
    elif not scale.ordered or present < 3:
        features, kinds = np.eye(count), [LEVELS] * count
    else:
        features = _curves(scale)
        kinds = [SLOPE] + [CURVE] * (features.shape[1] - 1)
        if scale.bins.blanks:
            features = np.pad(features, (0, 1))
            features[-1, -1] = 1
            kinds.append(LEVELS)
    return Shape(column, features - scale.totals @ features / scale.totals.sum(), tuple(kinds))


def _curves(scale: Scale) -> FloatMatrix:
    """A straight line in the value, and the first waves of a random walk in the knots' rank."""
    knots, totals = scale.knots, scale.totals[: scale.bins.present]
    shares = totals / totals.sum()
    line = np.interp(scale.means, knots[[0, -1]], [0, 1])
    line -= shares @ line
    line /= np.sqrt(shares @ line**2) or 1.0
    ranks = np.interp(knots, scale.means, shares.cumsum() - shares / 2)
    ranks = (ranks + (np.arange(len(knots)) + 0.5) / len(knots)) / 2
    orders = np.arange(1, min(WAVES, len(knots) - 1) + 1)
    waves = np.array([np.interp(scale.means, knots, np.cos(np.pi * k * ranks)) for k in orders]).T
    return np.column_stack([line, (waves - shares @ waves) * 2**0.5 / orders])


def _screen(shapes: list[Shape], data: Coded, room: int) -> list[Shape]:
    """The strongest columns that pass Benjamini and Hochberg's test, in `room` features.

    Filling the room with the luckiest of the rest would pass their luck off as evidence.
    """
    chances = np.array([_chance(shape, data) for shape in shapes])
    order = np.argsort(chances, kind="stable")
    limits = FALSE_DISCOVERIES * np.arange(1, len(shapes) + 1) / len(shapes)
    passed = order[: np.flatnonzero(chances[order] <= limits).max(initial=-1) + 1]
    widths = np.cumsum([len(shapes[place].kinds) for place in passed])
    return [shapes[place] for place in np.sort(passed[widths <= room])]


def _chance(shape: Shape, data: Coded) -> float:
    """How likely an idle column is to have a feature as telling, by a chi-squared test."""
    from scipy.special import chdtrc

    return float(len(shape.kinds) * chdtrc(data.labels.classes - 1, _chi_squared(shape, data)))


def is_idle(shape: Shape, data: Coded) -> bool:
    """Whether no feature of a column tells of the class, at about the 5% level."""
    freedom = data.labels.classes - 1
    limit = freedom + 2 * np.sqrt(2 * freedom) + 2 * np.log(len(shape.kinds))
    return bool(_chi_squared(shape, data) < limit)


def _chi_squared(shape: Shape, data: Coded) -> float:
    """The statistic of the feature whose mean differs most between the classes."""
    labels, classes = data.labels, data.labels.classes
    cells = data.codes[:, shape.column].astype(np.intp) * classes + labels.codes
    counts = np.bincount(cells, labels.weights, CODES * classes).reshape(CODES, classes)
    counts = counts[: len(shape.features)]
    features = shape.features - counts.sum(axis=1) @ shape.features / max(counts.sum(), 1e-9)
    variances = counts.sum(axis=1) @ features**2 / labels.weights.sum() + 1e-12
    statistics = ((features.T @ counts) ** 2 / labels.totals()).sum(axis=1) / variances
    return float(statistics.max())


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
