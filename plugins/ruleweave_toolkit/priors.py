"""Priors that learn their own width from the evidence (MacKay 1992), with no cross-validation.

Features come in groups that share a variance, and groups in families. A group's variance is drawn
around its family's, so that weights are heavy-tailed: a few groups may be large, and the rest are
shrunk hard.
"""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Floats
from ruleweave_toolkit.regression import INTERCEPT_PRECISION, Logit

TRUST = 1.0


@attrs.frozen
class Family:
    """A first guess at a variance, and how many weights' worth of evidence ties a group to it."""

    variance: float
    ties: float


@attrs.define(eq=False)
class Prior:
    """The prior of a regression. Each of a logit's own features is a group of the last family.

    `groups` has the group of each shared feature after the constant, and `kinds` each group's
    family. `variances` are the families' present ones.
    """

    families: Sequence[Family]
    groups: NDArray[np.intp]
    kinds: NDArray[np.intp]
    variances: Floats = attrs.Factory(
        lambda self: np.array([family.variance for family in self.families]), takes_self=True
    )

    def precision(self) -> Floats:
        """The shared features' precisions, if each group had its family's variance."""
        return np.append(INTERCEPT_PRECISION, 1 / self.variances[self.kinds[self.groups]])

    def learn(self, logits: Sequence[Logit]) -> None:
        """Move the logits' precisions towards those that make the labels likeliest."""
        groups, count = [], len(self.kinds)
        for logit in logits:
            groups.append(np.append(self.groups, count + np.arange(len(logit.own))))
            count += len(logit.own)
        kinds = np.append(self.kinds, np.full(count - len(self.kinds), len(self.families) - 1))
        settled = [(1 - e.precision * e.covariance.diagonal())[1:].clip(0) for e in logits]
        squares = [logit.weights[1:] ** 2 for logit in logits]
        members = np.concatenate(groups)
        precision = self._precisions(
            kinds,
            np.bincount(members, np.concatenate(settled), count),
            np.bincount(members, np.concatenate(squares), count),
        )
        for logit, each in zip(logits, groups, strict=True):
            logit.precision = np.append(INTERCEPT_PRECISION, precision[each])

    def _precisions(self, kinds: NDArray[np.intp], settled: Floats, squares: Floats) -> Floats:
        """Each group's precision, from how many of its weights the data settles and their size."""
        guesses = np.array([family.variance for family in self.families])
        ties = np.array([family.ties for family in self.families])[kinds]
        for _ in range(3):
            pull = ties * self.variances[kinds]
            say = pull / (squares + pull)  # a group that is far out says little about its family
            self.variances = (np.bincount(kinds, say * squares, len(guesses)) + TRUST * guesses) / (
                np.bincount(kinds, say * settled, len(guesses)) + TRUST
            )
        return np.asarray((settled + ties) / (squares + ties * self.variances[kinds]))
