"""Logistic regression over any encoder's bits."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats
from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits
from ruleweave.tables.contracts import Effects, State
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave_toolkit.effects import load_effects
from ruleweave_toolkit.logistic.classes import class_effects, seen_classes
from ruleweave_toolkit.logistic.confidence import calibrated_weights
from ruleweave_toolkit.logistic.design import BLOCK_CELLS, Design, Rows, widest
from ruleweave_toolkit.logistic.priors import Family, Prior
from ruleweave_toolkit.logistic.regression import Regression, one_thread

FAMILY = Family(variance=0.3, ties=4)
PRIOR_UPDATES = 4


@attrs.frozen(eq=False)
class Weighted:
    """A fitted logistic model."""

    effects: Effects

    def log_proba(self, bits: Bits) -> FloatMatrix:
        """Natural logs of each class's probability, shape (rows, classes)."""
        one, zero = self.effects.one, self.effects.zero
        if len(bits.variables) != len(one):
            raise InputError(f"expected {len(one)} bits in a row, found {len(bits.variables)}")
        scores = np.empty((len(bits), len(self.effects.base)))
        ones, zeros = _by_row(bits, bits.ones), _by_row(bits, bits.zeros)
        step = 1 + BLOCK_CELLS // (1 + len(one))
        for start in range(0, len(bits), step):
            rows = slice(start, start + step)
            scores[rows] = _unpack(ones[rows], len(one)) @ one + self.effects.base
            scores[rows] += _unpack(zeros[rows], len(one)) @ zero
        return log_softmax(scores)

    def state(self) -> State:
        """The effects."""
        return attrs.asdict(self.effects)


@attrs.frozen
class Logistic:
    """Logistic regression. The evidence sets how far the bits of each column are shrunk."""

    def fit(self, bits: Bits, labels: Labels) -> Weighted:
        """Fit a weight for each bit that varies or, of thousands, for those that say most alone."""
        seen = seen_classes(labels)
        means, used = _useful_bits(bits, seen)
        if seen.classes < 2:
            return Weighted(class_effects(labels, np.zeros(1), np.zeros((len(means), 1))))
        sources = np.array([bits.variables[bit].source for bit in used], object)
        found, groups = np.unique(sources, return_inverse=True)
        prior = Prior([FAMILY], groups, np.zeros(len(found), np.intp))
        with one_thread():
            model = Regression.start(_design(bits, used, means[used]), seen, prior.precision())
            for _ in range(PRIOR_UPDATES):
                model.fit()
                prior.learn(model.logits)
            model.fit(0.002)
            fitted = np.array(calibrated_weights(model)).T
        weights = np.zeros((len(means), len(model.logits)))
        weights[used] = fitted[1:]
        return Weighted(class_effects(labels, fitted[0], weights, means))

    def load(self, state: State) -> Weighted:
        """Rebuild a fitted model from its `state`."""
        return Weighted(load_effects(state))


def _useful_bits(bits: Bits, labels: Labels) -> tuple[Floats, NDArray[np.intp]]:
    """Each bit's mean where it is defined, and the bits that are worth a weight."""
    _check_rows(bits)
    means, statistics = np.zeros(len(bits.variables)), np.zeros(len(bits.variables))
    distinct: dict[int, int] = {}
    for bit in range(len(means)):
        planes = np.array([bits.ones[bit], bits.zeros[bit]])
        ones, zeros = (
            np.bincount(labels.codes, labels.weights * cells, labels.classes)
            for cells in bits.grid.unpack(planes)
        )
        means[bit] = mean = ones.sum() / max(ones.sum() + zeros.sum(), 1e-300)
        if 0 < mean < 1 and distinct.setdefault(hash((*planes.ravel().tolist(),)), bit) == bit:
            totals = np.maximum(ones + zeros, 1e-300)
            statistics[bit] = 1 + ((ones - mean * totals) ** 2 / totals).sum() / (mean * (1 - mean))
    best = np.argsort(-statistics, kind="stable")[: widest(labels.classes - 1)]
    return means, np.sort(best[statistics[best] > 0])


def _design(bits: Bits, used: NDArray[np.intp], means: Floats) -> Design:
    """Bits less their means, and 0 where they are undefined."""
    ones, zeros = _by_row(bits, bits.ones[used]), _by_row(bits, bits.zeros[used])
    centres = means.astype(np.float32)

    def build(rows: Rows) -> Float32Matrix:
        on, off = _unpack(ones[rows], len(used)), _unpack(zeros[rows], len(used))
        features = np.ones((len(on), 1 + len(used)), np.float32)
        features[:, 1:] = on - (on | off) * centres
        return features

    return Design(len(bits), 1 + len(used), build)


def _by_row(bits: Bits, plane: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """Some variables' packed cells, packed the other way: shape (rows, variables / 8)."""
    _check_rows(bits)
    octets = np.zeros((len(bits), -(-len(plane) // 8)), np.uint8)
    for start in range(0, len(plane), 64):
        cells = bits.grid.unpack(plane[start : start + 64])
        octets[:, start // 8 : start // 8 + 8] = np.packbits(cells, axis=0).T
    return octets


def _unpack(octets: NDArray[np.uint8], count: int) -> NDArray[np.uint8]:
    return np.unpackbits(octets, axis=1, count=count)


def _check_rows(bits: Bits) -> None:
    if len(bits.grid.axes) != 1:
        raise InputError("the predictor 'logistic' reads rows of bits, not grids")
