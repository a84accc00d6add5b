"""From the classes that a user declared to those that a regression can fit, and back."""

import numpy as np

from ruleweave.compiled import FloatMatrix, Floats
from ruleweave.tables.contracts import Effects
from ruleweave.tables.labels import Labels

UNSEEN_SCORE = -50.0


def seen_classes(labels: Labels) -> Labels:
    """The same labels, numbering only the classes that have rows."""
    seen = labels.totals() > 0
    numbers = (np.cumsum(seen) - 1).astype(np.int32)
    return Labels(numbers[labels.codes], int(seen.sum()), labels.weights)


def class_effects(
    labels: Labels, intercepts: Floats, weights: FloatMatrix, means: Floats | None = None
) -> Effects:
    """The effects on all declared classes, from `weights` of shape (bits, logits).

    With `means`, the weights are those of bits that were centred on these.
    """
    seen = np.flatnonzero(labels.totals())
    base = np.full(labels.classes, UNSEEN_SCORE)
    spread = np.zeros((len(weights), labels.classes))
    base[seen] = 0.0
    base[seen[-len(intercepts) :]] = intercepts
    spread[:, seen[-len(intercepts) :]] = weights
    zero = np.zeros_like(spread) if means is None else -spread * means[:, None]
    return Effects(base, spread + zero, zero)
