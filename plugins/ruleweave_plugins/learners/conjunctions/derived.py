"""Derived columns: sums, ratios and products of columns that explain what a model gets wrong.

A candidate is a weighted sum of inputs. These are the columns and their logarithms, so that ratios
and products are sums too. It is scored by what a step for each of a few bins would gain.
"""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import permutations

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats, jit
from ruleweave.tables.table import Numbers
from ruleweave_plugins.learners.conjunctions.columns import Coded, code_column
from ruleweave_plugins.learners.conjunctions.shapes import Base, shape_of
from ruleweave_toolkit.formulas import Formula, Operation, extend, format_formula, operands
from ruleweave_toolkit.logistic.regression import Regression

MOST_INPUTS = 16
MOST_SUMMANDS = 6
FEWEST_VALUES = 5
COMMONEST = 0.3
SCORED_CELLS = 10_000  # rows times the root of the number of logits
BINS, REACH = 14, 2.45  # the bins cover this many standard deviations on each side
PRECISION = 2.0
# In nats: what naming a derived column costs, what its curve costs for each logit, and what each
# further summand costs. Chance alone gains about BINS / 2 for each logit.
COST, COST_PER_LOGIT, COST_PER_SUMMAND = 5.0, 7.0, 3.0
SHARE_PER_SUMMAND = 0.04  # and this share of the gain
LEAST_SHARE = 0.002  # of the loss: a column that saves less is not worth reading
ALIKE = 0.99  # a correlation
SEEDS = 2
STEPS = np.array([1.0, -1.0, 0.4, -0.4, 0.15, -0.15])
LONGEST_INLINE = 2
ROUNDING = 1e-10  # 0.1 + 0.2 must not be told from 0.3


@attrs.frozen(eq=False)
class Candidate:
    """A weight for each input, and the nats that their sum would gain, less its cost."""

    weights: Floats
    merit: float


class Inputs:
    """Some columns and the logarithms of those that are never negative, on a sample of rows.

    `values` are standardised, by dividing by `spreads`. `moments` has the slope and the curvature
    of each row's loss for each logit. Sampling the rows makes chance gains `noise` times as large.
    """

    def __init__(self, columns: list[Numbers], moments: FloatMatrix, noise: float) -> None:
        positive = [each for each in columns if not (each.values < 0).any()]
        self.columns, self.raw = [*columns, *positive], len(columns)
        self.moments, self.noise = moments, noise
        with np.errstate(all="ignore"):
            cells = np.array([c.values for c in columns] + [np.log(c.values) for c in positive])
            self.divisible = np.asarray(~np.isneginf(cells).any(axis=1))
            known = np.where(np.isfinite(cells), cells, np.nan)
            low, middle, high = _quantiles(known, (0.05, 0.5, 0.95))
            self.spreads: Floats = (high - low) / 3.3
            self.usable = np.isfinite(self.spreads) & (self.spreads > 0)
            self.spreads[~self.usable] = 1.0
            cells = ((cells - middle[:, None]) / self.spreads[:, None]).clip(-1e6, 1e6)
        self.values = cells.astype(np.float32)
        self._bounded = np.nan_to_num(cells).clip(-3, 3)
        self._means, self._covariance = self._bounded.mean(axis=1), np.cov(self._bounded)
        self.graded = np.array([_is_graded(each) for each in self.columns])
        self._alone = self.gains(np.eye(len(cells)))

    def gains(self, weights: FloatMatrix) -> Floats:
        """The nats that a curve on each sum would gain. `weights` has a row for each sum."""
        spreads = np.sqrt(((weights @ self._covariance) * weights).sum(axis=1).clip(0)) + 1e-9
        scaled = weights * (BINS / 2 / REACH / spreads[:, None])
        gains = np.empty(len(weights))
        _gains(self.values, scaled, BINS / 2 - scaled @ self._means, self.moments, gains)
        return gains / self.noise

    def merits(self, weights: FloatMatrix) -> Floats:
        """What each sum gains beyond its description, or beyond any one of its inputs."""
        extra = (weights != 0).sum(axis=1) - 2
        chance = COST_PER_LOGIT * self.moments.shape[1] / 2
        alone = ((weights != 0) * self._alone).max(axis=1)
        costs = COST + np.maximum(chance, alone) + COST_PER_SUMMAND * extra
        return np.asarray(self.gains(weights) * (1 - SHARE_PER_SUMMAND) ** extra - costs)

    def pairs(self) -> FloatMatrix:
        """Each standardised sum and difference of two columns, and each ratio and product."""
        first, second = np.triu_indices(len(self.values), 1)
        alike = (
            ((first < self.raw) == (second < self.raw)) & self.usable[first] & self.usable[second]
        )
        alike &= (first >= self.raw) | (self.graded[first] == self.graded[second])
        first, second = first[alike], second[alike]
        units = np.diag(np.where(np.arange(len(self.values)) < self.raw, 1.0, self.spreads))
        divisible = self.divisible[first] | self.divisible[second]
        differences = (units[first] - units[second])[divisible]
        return np.vstack([units[first] + units[second], differences])

    def grown(self, seed: Candidate) -> Candidate:
        """A sum with columns added and weights changed, one at a time, while that pays."""
        units = np.eye(len(self.values))[: self.raw][(self.usable & self.graded)[: self.raw]]
        steps = np.concatenate([step * units for step in STEPS])
        for _ in range(2 * MOST_SUMMANDS):
            options = seed.weights + steps * np.abs(seed.weights).max()
            options[np.abs(options) < 1e-6] = 0.0
            sizes = (options != 0).sum(axis=1)
            options = options[(sizes >= 2) & (sizes <= MOST_SUMMANDS)]
            merits = self.merits(options)
            if merits.max() < seed.merit + 1:
                break
            seed = Candidate(options[merits.argmax()], float(merits.max()))
        return self.plainest(seed)

    def plainest(self, found: Candidate) -> Candidate:
        """The same columns, simply added and subtracted, unless their weights pay.

        The bins are too coarse to judge between sums that are nearly the same.
        """
        plain = np.sign(found.weights) * self.spreads
        merit = float(self.merits(plain[None] / np.abs(plain).max())[0])
        saved = (COST_PER_SUMMAND + SHARE_PER_SUMMAND * found.merit) * (np.count_nonzero(plain) - 1)
        both = np.array([plain / np.abs(plain).max(), found.weights])
        spread = both @ self._covariance @ both.T
        is_alike = spread[0, 1] ** 2 > ALIKE**2 * spread[0, 0] * spread[1, 1]
        return Candidate(plain, found.merit) if is_alike or merit + saved >= found.merit else found

    def formula(self, weights: Floats) -> Formula:
        """A candidate in the columns' own units, with short coefficients."""
        places = np.flatnonzero(weights)
        names = [self.columns[place].name for place in places]
        if places[0] >= self.raw:
            if weights[places].prod() > 0:
                return Operation("*", *names)
            return Operation("/", *(names if self.divisible[places[1]] else names[::-1]))
        usual = 1 if np.sign(weights).sum() >= 0 else -1  # so that most summands are added
        lead = (usual * weights[places]).argmax()
        ratios = (weights / self.spreads)[places]
        ratios /= ratios[lead]
        others = [(n, float(f"{r:.2g}")) for n, r in zip(names, ratios, strict=True)]
        del others[lead]
        first: Formula = names[lead]
        return reduce(_plus, others, first)


def _is_graded(column: Numbers) -> bool:
    """A column with one very common value acts as a switch. Added to others, it mimics a rule."""
    counts = np.unique(column.values[:1000], return_counts=True, equal_nan=False)[1]
    return bool(counts.max() <= COMMONEST * counts.sum())


def _plus(total: Formula, summand: tuple[str, float]) -> Formula:
    name, factor = summand
    scaled = name if abs(factor) == 1 else Operation("*", abs(factor), name)
    return Operation("+" if factor > 0 else "-", total, scaled)


def _quantiles(cells: FloatMatrix, shares: tuple[float, ...]) -> FloatMatrix:
    """Of each row, less its NaNs. Shape (shares, rows)."""
    places = np.outer((~np.isnan(cells)).sum(axis=1), shares).astype(np.intp)
    return np.take_along_axis(np.sort(cells, axis=1), places, axis=1).T


def best_formula(data: Coded, base: Base, model: Regression) -> Formula | None:
    """The derived column that shortens the description most, if any does."""
    inputs = _sampled_inputs(data, _strongest(data, base, model), model)
    if inputs is None or not len(pairs := inputs.pairs()):
        return None
    merits, are_sums = inputs.merits(pairs), np.asarray(pairs[:, : inputs.raw].any(axis=1))
    top = Candidate(pairs[merits.argmax()], float(merits.max()))
    seeds = np.flatnonzero(are_sums & ~pairs[:, ~inputs.graded].any(axis=1) & (merits > -COST))
    seeds = seeds[np.argsort(-merits[seeds], kind="stable")[:SEEDS]]
    found = [inputs.grown(Candidate(pairs[seed], float(merits[seed]))) for seed in seeds]
    found.append(inputs.plainest(top) if are_sums[merits.argmax()] else top)
    best = max(found, key=lambda each: each.merit)
    return inputs.formula(best.weights) if best.merit > LEAST_SHARE * model.loss else None


def _sampled_inputs(data: Coded, names: list[str], model: Regression) -> Inputs | None:
    """Some columns, on rows that are drawn in proportion to how far the model misses them."""
    residuals, curvature = model.targets - model.chances, model.chances * (1 - model.chances)
    mass = np.abs(residuals).max(axis=0) * model.labels.weights
    rows, weights = model.draw(mass, mass.sum() * math.sqrt(len(residuals)) / SCORED_CELLS)
    if len(names) < 2 or len(rows) < BINS:
        return None
    slopes, curvature = residuals[:, rows] * weights, curvature[:, rows] * weights
    noise = (slopes**2 / model.labels.weights[rows]).sum() / (curvature.sum() + 1e-9)
    moments = np.stack([slopes.T, curvature.T], axis=2).reshape(len(rows), -1)
    chosen = data.table.select(names).take(data.rows[rows]).columns
    columns = [each for each in chosen if isinstance(each, Numbers)]
    return Inputs(columns, np.ascontiguousarray(moments), max(1.0, float(noise)))


def _strongest(data: Coded, base: Base, model: Regression) -> list[str]:
    """The raw columns of numbers whose own effects are largest."""
    weights = np.array([logit.weights[: base.width] for logit in model.logits]).T
    sizes = {}
    for shape, table in zip(base.shapes, base.tables(weights), strict=True):
        scale = data.scales[shape.column]
        is_raw = scale.bins.column not in data.derived and not scale.bins.dated
        if scale.ordered and is_raw and scale.bins.present >= FEWEST_VALUES:
            sizes[scale.bins.column] = (scale.totals @ table**2).sum()
    kept = sorted(sizes, key=lambda name: -sizes[name])[:MOST_INPUTS]
    return [name for name in sizes if name in kept]


def cost(formula: Formula) -> float:
    """The nats that it takes to name a derived column."""
    return COST + COST_PER_SUMMAND * (len(operands(formula)) - 2)


def longest_overlapping(derived: Mapping[str, Formula]) -> str | None:
    """The longest derived column that shares two operands with another; of equals, the first."""
    sets = {name: set(operands(formula)) for name, formula in derived.items()}
    shared = [one for one, other in permutations(sets, 2) if len(sets[one] & sets[other]) > 1]
    return max(shared, key=lambda name: len(sets[name]), default=None)


def with_column(data: Coded, base: Base, formula: Formula) -> tuple[Coded, Base] | None:
    """The rows and the base with one more column, or None if it would be nothing new."""
    name: str = format_formula(formula)
    taken = data.dropped | data.table.by_name.keys()
    if formula in data.derived.values() or name in taken:
        return None
    if len(operands(formula)) > LONGEST_INLINE:
        numbered = (f"sum{number}" for number in range(1, len(taken) + 2))
        name = next(each for each in numbered if each not in taken)
    table = extend(data.table, {name: formula})
    scale, codes = code_column(table[name].take(data.rows), data.labels.weights, ROUNDING)
    if scale.bins.present < 2:
        return None
    wider = attrs.evolve(
        data,
        table=table,
        derived={**data.derived, name: formula},
        scales=(*data.scales, scale),
        codes=np.column_stack([data.codes, codes]),
    )
    return wider, Base([*base.shapes, shape_of(len(data.scales), scale)])


@jit(fastmath={"contract"})
def _gains(
    values: Float32Matrix,
    weights: FloatMatrix,
    offsets: Floats,
    moments: FloatMatrix,
    gains: Floats,
) -> None:
    """Each sum, plus its offset, is a place among the bins. Blank rows have a bin of their own."""
    places = np.empty(values.shape[1], np.float32)
    bins, sums = np.empty(len(places), np.uint8), np.empty((BINS + 1, moments.shape[1]))
    for candidate in range(len(weights)):
        places[:] = offsets[candidate]
        for column in range(len(values)):
            weight, cells = np.float32(weights[candidate, column]), values[column]
            for row in range(len(places) if weight else 0):
                places[row] += weight * cells[row]
        for row in range(len(places)):
            place = places[row]
            bins[row] = np.uint8(min(max(place, 0), BINS - 1) if place == place else BINS)
        _histogram(bins, moments, sums)
        gain = 0.0
        for place in range(BINS):
            for slope in range(0, moments.shape[1], 2):
                gain += sums[place, slope] ** 2 / (sums[place, slope + 1] + PRECISION)
        gains[candidate] = gain / 2


@jit(inline="always")
def _histogram(bins: NDArray[np.uint8], moments: FloatMatrix, sums: FloatMatrix) -> None:
    sums[:] = 0.0
    for slope in range(0, moments.shape[1], 2):
        first, second = np.uint64(slope), np.uint64(slope + 1)
        for row in range(len(bins)):
            sums[bins[row], first] += moments[row, first]
            sums[bins[row], second] += moments[row, second]
