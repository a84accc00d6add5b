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
from ruleweave_toolkit.logistic.regression import INTERCEPT_PRECISION, Logit


@attrs.frozen
class Family:
    """A first guess at a variance, and how many weights' worth of evidence `ties` a group to it.

    Features that were picked for their gain look stronger than they are. With `doubt`, the
    variance is that many times smaller than the weights suggest.
    """

    variance: float
    ties: float
    doubt: float = 1.0


class Prior:
    """The prior of a regression. Each of a logit's own features is a group of the last family.

    `groups` has the group of each shared feature after the constant, and `kinds` each group's
    family.
    """

    def __init__(
        self, families: Sequence[Family], groups: NDArray[np.intp], kinds: NDArray[np.intp]
    ) -> None:
        self.families, self._groups, self._kinds = families, groups, kinds
        self._guesses, self._ties, self._doubts = np.array([attrs.astuple(f) for f in families]).T
        self._variances: Floats = self._guesses

    def resume(self, other: "Prior") -> None:
        """Start from the variances that another prior has learned for the same families."""
        self._variances = other._variances

    def precision(self) -> Floats:
        """The shared features' precisions, if each group had its family's variance."""
        return np.append(INTERCEPT_PRECISION, 1 / self._variances[self._kinds[self._groups]])

    def own_precision(self) -> float:
        """The precision of a logit's next own feature."""
        return 1 / float(self._variances[-1])

    def learn(self, logits: Sequence[Logit]) -> None:
        """Move the logits' precisions towards those that make the labels likeliest."""
        groups, count = [], len(self._kinds)
        for logit in logits:
            groups.append(np.append(self._groups, count + np.arange(len(logit.own))))
            count += len(logit.own)
        kinds = np.append(self._kinds, np.full(count - len(self._kinds), len(self._guesses) - 1))
        members = np.concatenate(groups)
        settled = np.bincount(members, np.concatenate([e.settled()[1:] for e in logits]), count)
        squares = np.bincount(members, np.concatenate([e.weights[1:] ** 2 for e in logits]), count)
        precision = self._precisions(kinds, settled * self._doubts[kinds], squares.astype(float))
        for logit, each in zip(logits, groups, strict=True):
            logit.precision = np.append(INTERCEPT_PRECISION, precision[each])

    def _precisions(self, kinds: NDArray[np.intp], settled: Floats, squares: Floats) -> Floats:
        """Each group's precision, from how many of its weights the data settles and their size."""
        ties, count = self._ties[kinds], len(self._guesses)
        for _ in range(3):
            pull = ties * self._variances[kinds]
            say = pull / (squares + pull)  # a group that is far out says little about its family
            total = np.bincount(kinds, say * squares, count) + self._guesses
            self._variances = total / (np.bincount(kinds, say * settled, count) + 1)
        return np.asarray((settled + ties) / (squares + ties * self._variances[kinds]))
