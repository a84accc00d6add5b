"""An expert's weighted rules, each as a prior on a term of its own.

A rule of weight w adds w imagined rows, whose classes are in the stated shares. They are evidence
about the mean probabilities of the training rows that meet its cause. The terms are fitted to
those and to the real rows, on top of the model's scores, so that each term makes up only what the
model lacks: a cause of n rows comes out at (w stated + n observed) / (w + n).
"""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import Cause, matches
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.fitting.monotone import Monotone
from ruleweave_plugins.tasks.classify.models.terms import Term, rounded

Floats = NDArray[np.float64]
PRECISION = 0.05  # keeps a term finite where the rule and every row name the same class
_TINY = 1e-100


@attrs.frozen(eq=False)
class RulePrior:
    """`weight` imagined rows meet the cause. `shares` has those of the `named` classes, else 0."""

    cause: Cause
    named: NDArray[np.bool_]
    shares: Floats
    weight: float


def fit_priors(
    priors: Sequence[RulePrior], scores: Floats, table: Table, labels: Labels, monotone: Monotone
) -> list[Term]:
    """A change of the base, and a term for each prior, to add to the model that gave `scores`."""
    from scipy.optimize import Bounds, minimize

    posterior = _Posterior(priors, scores, table, labels)
    allowed = [monotone.signs(()), *(monotone.signs(each.cause) & each.named for each in priors)]
    may_fall, may_rise = np.array(allowed).transpose(1, 0, 2).reshape(2, -1)
    bounds = Bounds(np.where(may_fall, -np.inf, 0), np.where(may_rise, np.inf, 0))
    options = {"ftol": 1e-13, "gtol": 1e-4, "maxiter": 300}
    start = np.zeros(may_rise.size)
    found = minimize(posterior, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    rarer, causes = int(labels.totals().argmin()), [(), *(each.cause for each in priors)]
    pairs = zip(causes, posterior.effects(found.x), strict=True)
    return [Term(cause, rounded(each, rarer), averaged=bool(cause)) for cause, each in pairs]


class _Posterior:
    """The negative log of the posterior, of effects that are scaled to have like curvatures."""

    def __init__(
        self, priors: Sequence[RulePrior], scores: Floats, table: Table, labels: Labels
    ) -> None:
        from scipy.sparse import csr_array

        rows = [np.arange(table.rows), *(np.flatnonzero(matches(p.cause, table)) for p in priors)]
        starts = np.cumsum([0, *map(len, rows)])
        self._covers = csr_array((np.ones(starts[-1]), np.concatenate(rows), starts))
        self._scores, self._labels = scores, labels
        self._sizes = (self._covers @ labels.weights)[:, None]
        self._named = np.array([np.zeros(labels.classes, np.bool_), *(p.named for p in priors)])
        self._stated = np.array([np.zeros(labels.classes), *(p.weight * p.shares for p in priors)])
        weights = np.array([0.0, *(p.weight for p in priors)])[:, None]
        self._rest = (weights - self._stated.sum(axis=1, keepdims=True)).clip(0)
        self._scales = 1 / np.sqrt(1 + self._sizes + weights)

    def effects(self, scaled: Floats) -> Floats:
        """Shape (terms, classes)."""
        return np.asarray(scaled.reshape(self._named.shape) * self._scales)

    def __call__(self, scaled: Floats) -> tuple[float, Floats]:
        """The value and its gradient."""
        effects, codes, weights = self.effects(scaled), self._labels.codes, self._labels.weights
        logs = log_softmax(self._scores + self._covers.T @ effects)
        own, weighted = (np.arange(len(codes)), codes), np.exp(logs) * weights[:, None]
        means = np.maximum(self._covers @ weighted / self._sizes, _TINY)
        others = np.maximum((means * ~self._named).sum(axis=1, keepdims=True), _TINY)
        value = PRECISION * (effects**2).sum() / 2 - logs[own] @ weights
        value -= (self._stated * np.log(means)).sum() + (self._rest * np.log(others)).sum()
        by_mean = np.where(self._named, self._stated / means, self._rest / others) / self._sizes
        pulls = self._covers.T @ by_mean
        slopes = weighted * (1 - pulls + (pulls * np.exp(logs)).sum(axis=1, keepdims=True))
        slopes[own] -= weights
        gradient = self._covers @ slopes + PRECISION * effects
        return float(value), (gradient * self._scales).ravel()
