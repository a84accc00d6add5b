"""Logistic regression with Gaussian priors, and the Laplace approximation of its posterior.

Two classes have one logit, and more classes one each. All logits share the features of a `Design`,
and each may have features of its own. Each keeps only its own block of the Hessian.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave_toolkit.logistic.design import (
    BLOCK_ROWS,
    Covers,
    Design,
    add_scores,
    add_totals,
    gram,
)

INTERCEPT_PRECISION = 0.01
# Rows with a residual under SMALL_RESIDUAL are sampled, in proportion to it, and weighted up.
SMALL_RESIDUAL = 0.1
FEWEST_ROWS = 1000
MOST_ROWS = 60_000
STEPS = 8


@attrs.frozen(eq=False)
class Sample:
    """The rows that matter to a logit, what each stands for, and its share of the Hessian."""

    rows: NDArray[np.intp]
    weights: Floats
    curvature: Floats


@attrs.define(eq=False)
class Logit:
    """One class's score. Weights and precisions list the shared features, then its `own`."""

    weights: Floats
    precision: Floats
    own: Covers
    sample: Sample = attrs.field(init=False)
    covariance: FloatMatrix = attrs.field(init=False)

    @property
    def shared(self) -> int:
        """The number of shared features."""
        return len(self.weights) - len(self.own)

    def settled(self) -> Floats:
        """How far the data rather than the prior decides each weight, from 0 to 1."""
        return np.asarray((1 - self.precision * self.covariance.diagonal()).clip(0, 1))


class Regression:
    """A model that is being fitted. At least two classes, and every class, must have rows."""

    def __init__(self, design: Design, labels: Labels, logits: Sequence[Logit]) -> None:
        self.design, self.labels, self.logits = design, labels, logits
        self.targets = labels.codes == np.arange(labels.classes)[-len(logits) :, None]
        self._lots = np.random.default_rng(0).random(design.rows)
        self.set_scores(self.scores_of([logit.weights for logit in logits]))

    @classmethod
    def start(cls, design: Design, labels: Labels, precision: Floats) -> "Regression":
        """The model that knows only how common each class is."""
        logs = np.log(labels.totals() + 0.5)
        intercepts = [logs[1] - logs[0]] if labels.classes == 2 else logs - logs.mean()
        none = np.zeros((0, design.rows), np.uint8)
        first = np.arange(design.width) == 0
        return cls(design, labels, [Logit(first * b, precision.copy(), none) for b in intercepts])

    def set_scores(self, scores: FloatMatrix) -> None:
        """Take new scores, of shape (logits, rows), and what follows from them."""
        self.scores = scores
        top = np.maximum(scores[0], 0) if len(scores) == 1 else scores.max(axis=0)
        odds = np.exp(scores - top)
        total = odds[0] + np.exp(-top) if len(scores) == 1 else odds.sum(axis=0)
        odds /= total
        self.chances = odds
        losses = np.log(total) + top - (scores * self.targets).sum(axis=0)
        self.loss = float(losses @ self.labels.weights)

    def objective(self) -> float:
        """The negative log of the posterior, up to a constant."""
        return self.loss + sum(float(e.precision @ e.weights**2) for e in self.logits) / 2

    def description_length(self) -> float:
        """The negative log of the evidence: the labels' description length, in nats."""
        volumes = (
            np.linalg.slogdet(each.covariance)[1] + np.log(each.precision).sum()
            for each in self.logits
        )
        return self.objective() - float(sum(volumes)) / 2

    def tempered(self, scores: FloatMatrix, share: float) -> FloatMatrix:
        """Each logit's chances, if the scores were only this share of the way from the prior's."""
        padded = np.pad(scores, ((self.labels.classes - len(scores), 0), (0, 0)))
        mixed = share * padded.T + (1 - share) * np.log(self.labels.totals())
        return np.exp(log_softmax(mixed).T[-len(scores) :])

    def residuals(self, index: int) -> Floats:
        """Each row's target less its probability, for one logit."""
        return np.asarray(self.targets[index] - self.chances[index])

    def scores_along(self, index: int, direction: Floats) -> Floats:
        """How a change in one logit's weights would change its scores."""
        shared = self.design.width
        scores: Floats = self.design.scores(direction[None, :shared])[0]
        add_scores(self.logits[index].own, direction[shared:], scores)
        return scores

    def loss_change(self, index: int, change: Floats) -> float:
        """What the loss would gain if one logit's scores changed."""
        change = change.clip(-30, 30)
        losses = np.log1p(self.chances[index] * np.expm1(change)) - self.targets[index] * change
        return float(losses @ self.labels.weights)

    def move(self, index: int, direction: Floats, change: Floats) -> None:
        """Change one logit's weights, given the `scores_along` that direction.

        The other logits' chances and the loss are stale until `set_scores` is called.
        """
        self.logits[index].weights = self.logits[index].weights + direction
        self.scores[index] += change
        raised = self.chances[index] * np.exp(change.clip(-30, 30))
        self.chances[index] = raised / (1 - self.chances[index] + raised)

    def sampled_features(self, logit: Logit) -> Float32Matrix:
        """A logit's features on its sample, scaled so that their `gram` is the Hessian."""
        rows, roots = logit.sample.rows, np.sqrt(logit.sample.curvature).astype(np.float32)
        features = np.empty((len(rows), len(logit.weights)), np.float32)
        for start in range(0, len(rows), BLOCK_ROWS):  # a block stays in the processor's cache
            part = slice(start, start + BLOCK_ROWS)
            block = features[part]
            block[:, : logit.shared] = self.design.take(rows[part])
            block[:, logit.shared :] = logit.own.take(rows[part], axis=1).T
            block *= roots[part, None]
        return features

    def draw(self, mass: Floats, level: float) -> tuple[NDArray[np.intp], Floats]:
        """Rows drawn with a chance of `mass / level`, and weights that make up for the rest."""
        rows = np.flatnonzero(mass > level * self._lots + 1e-30)
        return rows, self.labels.weights[rows] * np.maximum(1, level / mass[rows])

    def measure(self) -> None:
        """Renew each logit's sample and covariance."""
        for index, logit in enumerate(self.logits):
            logit.sample = self._sample(index)
            logit.covariance = inverse(gram(self.sampled_features(logit)), logit.precision)

    def fit(self, tolerance: float = 0.05) -> None:
        """Descend to within about `tolerance` nats of the mode, and `measure` there."""
        if not all(hasattr(logit, "covariance") for logit in self.logits):
            self.measure()
        for _ in range(10):
            arrived = self.descend(tolerance)
            self.measure()
            if arrived:
                return

    def descend(self, tolerance: float) -> bool:
        """Take a few steps of conjugate gradients, preconditioned by the last covariances."""
        direction: list[Floats] = []
        last: list[Floats] = []
        last_decrement = 0.0
        for _ in range(STEPS):
            slopes = self._slopes()
            newton = [e.covariance @ slope for e, slope in zip(self.logits, slopes, strict=True)]
            decrement = _dot(slopes, newton)
            if direction:  # Polak and Ribiere's update
                carry = max(0.0, (decrement - _dot(last, newton)) / last_decrement)
                direction = [new + carry * old for new, old in zip(newton, direction, strict=True)]
            if not direction or _dot(slopes, direction) <= 0:
                direction = newton
            if decrement < 1e-12 or self._step(direction, _dot(slopes, direction)) < tolerance:
                return True
            last, last_decrement = slopes, decrement
        return False

    def _step(self, direction: list[Floats], slope: float) -> float:
        """Take Newton's step along a line, halved until it helps. Returns what it gained."""
        change = self.scores_of(direction)
        weighted = self.chances * change
        variance = (weighted * change).sum(axis=0) - weighted.sum(axis=0) ** 2
        stiffness = [e.precision * d for e, d in zip(self.logits, direction, strict=True)]
        size = slope / (float(variance @ self.labels.weights) + _dot(stiffness, direction))
        before, scores, starts = self.objective(), self.scores, [e.weights for e in self.logits]
        for length in (*(size / 2**halvings for halvings in range(16)), 0.0):
            for logit, start, step in zip(self.logits, starts, direction, strict=True):
                logit.weights = start + length * step
            self.set_scores(scores + length * change)
            if (gain := before - self.objective()) >= 0.2 * length * slope:
                break
        return gain

    def scores_of(self, weights: list[Floats]) -> FloatMatrix:
        """The scores, of shape (logits, rows), that some weights would give."""
        shared = self.design.width
        scores = self.design.scores(np.array([each[:shared] for each in weights]))
        for logit, each, score in zip(self.logits, weights, scores, strict=True):
            add_scores(logit.own, each[shared:], score)
        return scores

    def _slopes(self) -> list[Floats]:
        """The gradient of the log of the posterior."""
        residuals = (self.targets - self.chances) * self.labels.weights
        slopes = [-logit.precision * logit.weights for logit in self.logits]
        totals = self.design.totals(residuals)
        for logit, slope, total, values in zip(self.logits, slopes, totals, residuals, strict=True):
            slope[: len(total)] += total
            add_totals(logit.own, values, slope[len(total) :])
        return slopes

    def _sample(self, index: int) -> Sample:
        misses = np.abs(self.residuals(index))
        mass = misses * self.labels.weights
        total = mass.sum() + 1e-9
        level = max(min(SMALL_RESIDUAL, total / FEWEST_ROWS), total / MOST_ROWS)
        rows, weights = self.draw(mass, level)
        miss = misses[rows].clip(1e-12, 1 - 1e-12)
        # A row that is badly missed has almost no curvature, so a quadratic would promise to gain
        # more from it than its whole loss. The second term is the least that prevents this.
        curvature = np.maximum(miss * (1 - miss), miss**2 / (-2 * np.log1p(-miss)))
        return Sample(rows, weights, weights * curvature)


def _dot(first: list[Floats], second: list[Floats]) -> float:
    return float(sum(a @ b for a, b in zip(first, second, strict=True)))


def inverse(hessian: FloatMatrix, precision: Floats) -> FloatMatrix:
    """The covariance of weights with this Hessian, which is overwritten, and this prior."""
    diagonal = hessian.diagonal().copy()
    for slack in (1e-6, 1e-4, 1e-2, 1.0):  # rounding can leave copied features indefinite
        np.fill_diagonal(hessian, diagonal * (1 + slack) + precision)
        factor, failed = lapack.dpotrf(hessian.T, lower=True)
        if not failed:
            break
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return np.asarray(root.T @ root)


def one_thread() -> AbstractContextManager[Any]:
    """Hold linear algebra to one thread, so that rounding is the same in every process."""
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _controller() -> Any:
    return ThreadpoolController()
