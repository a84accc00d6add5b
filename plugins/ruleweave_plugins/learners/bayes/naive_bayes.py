"""Naive Bayes over defined bits (Rauhala's predictors A and B), as one model of all classes.

On a grid every cell adds its own term, so a sample is a bag of patterns with no location.
"""

from typing import Literal

import attrs
import numpy as np
from attrs.validators import ge, le, optional
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits
from ruleweave.tables.contracts import Effects, State
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave_plugins.learners.bayes.counts import class_counts, sample_scores
from ruleweave_plugins.learners.bayes.temperature import fit_temperature
from ruleweave_toolkit.effects import load_effects

Floats = NDArray[np.float64]


@attrs.frozen
class NaiveBayes:
    """Options of naive Bayes.

    `smoothing` is "prior", which pulls each bit towards its prior, or the article's "alternative",
    which pulls rare evidence towards no effect. `strength` is the article's w.
    The evidence is divided by `temperature`, because bits that depend on each other vote twice.
    By default it is fitted by leaving out each training row in turn; the article's is 1.
    """

    smoothing: Literal["prior", "alternative"] = "prior"
    strength: float = attrs.field(default=2.0, validator=[ge(1e-6), le(1e6)])
    temperature: float | None = attrs.field(default=None, validator=optional([ge(1e-3), le(1e6)]))

    def fit(self, bits: Bits, labels: Labels) -> "Counted":
        """Count each state by class."""
        bits = bits.chained()
        weights = None if (labels.weights == 1).all() else labels.weights
        ones, zeros = class_counts(bits, labels.codes, labels.classes, weights)
        smoothed = self._smoothing(bits)
        one, zero = smoothed.log_likelihoods(ones, zeros)
        totals = labels.totals()
        temperature = self.temperature
        if temperature is None:
            evidence = _left_out(bits, labels, smoothed, ones, zeros)
            temperature = fit_temperature(np.log(totals + 1), evidence, labels)
        base = np.log((totals + 1) / (totals + 1).sum())
        return Counted(Effects(base, one / temperature, zero / temperature, chained=True))

    def load(self, state: State) -> "Counted":
        """Rebuild the fitted predictor."""
        return Counted(load_effects(state, chained=True))

    def _smoothing(self, bits: Bits) -> "_Smoothing":
        if self.smoothing == "alternative":
            each = np.full((len(bits.variables), 1), self.strength)
            return _Smoothing(each, each, each)
        prior = np.array([variable.prior for variable in bits.variables]).clip(1e-9, 1 - 1e-9)
        one, zero = prior, 1 - prior
        for group in bits.siblings():  # chained, these shares make a symmetric Dirichlet prior
            one[group], zero[group] = 1 / len(group), (np.arange(len(group)) + 1e-9) / len(group)
        one, zero = (self.strength / 2 * share[:, None] for share in (one, zero))
        return _Smoothing(one, zero, one + zero)


@attrs.frozen(eq=False)
class _Smoothing:
    """What is added to each bit's count of ones, of zeros, and of both."""

    one: Floats
    zero: Floats
    total: Floats

    def log_likelihoods(self, ones: Floats, zeros: Floats, less: float = 0) -> list[Floats]:
        """Of each state, given each class, once `less` is taken from that state's count."""
        pairs = ((ones, zeros, self.one), (zeros, ones, self.zero))
        counts = ((np.maximum(own - less, 0), other, added) for own, other, added in pairs)
        return [np.log((own + added) / (own + other + self.total)) for own, other, added in counts]


def _left_out(
    bits: Bits, labels: Labels, smoothed: _Smoothing, ones: Floats, zeros: Floats
) -> Floats:
    """Each training row's evidence for each class, by counts that lack that row.

    On a grid, one cell of the sample is left out at a time.
    """
    unit = min(1.0, float(labels.weights.min()))
    full, lessened = (smoothed.log_likelihoods(ones, zeros, less) for less in (0, unit))
    one, zero = (np.hstack(pair) for pair in zip(full, lessened, strict=True))
    scores = sample_scores(bits, one, zero)
    own = labels.codes[:, None] == np.arange(labels.classes)
    return np.where(own, scores[:, labels.classes :], scores[:, : labels.classes])


@attrs.frozen(eq=False)
class Counted:
    """Fitted naive Bayes."""

    effects: Effects

    def log_proba(self, bits: Bits) -> Floats:
        base, one, zero = self.effects.base, self.effects.one, self.effects.zero
        if len(bits.variables) != len(one):
            raise ValueError(f"expected {len(one)} bits, found {len(bits.variables)}")
        return log_softmax(base + sample_scores(bits.chained(), one, zero))

    def state(self) -> State:
        return {"base": self.effects.base, "one": self.effects.one, "zero": self.effects.zero}
