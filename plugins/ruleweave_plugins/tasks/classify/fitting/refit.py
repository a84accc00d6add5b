"""Fitting new effects to a scorecard's terms, by logistic regression.

The prior is centred on the effects that the terms have, and the evidence sets its width. So sound
effects stay nearly as they are, and those that an edit or new rows have made wrong move freely.
If a prior that is centred on 0 explains the labels better, the old effects are ignored.
"""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, FloatMatrix, Floats
from ruleweave.errors import InputError
from ruleweave.tables.conditions import degree
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.fitting.monotone import Monotone
from ruleweave_plugins.tasks.classify.models.terms import Term, rounded
from ruleweave_toolkit.logistic.classes import class_effects, seen_classes
from ruleweave_toolkit.logistic.confidence import calibrated_weights
from ruleweave_toolkit.logistic.design import Design, Rows
from ruleweave_toolkit.logistic.priors import Family, Prior
from ruleweave_toolkit.logistic.regression import Regression, one_thread

COLUMN, RULE = 0, 1
FAMILIES = [Family(variance=0.3, ties=2), Family(variance=0.2, ties=2, doubt=2)]
PRIOR_UPDATES = 5
MOST_EFFECT = 50.0
MAX_ENTRIES = 100_000_000  # of the Hessians
_PINNED = 1e12  # the precision of an effect that must stay 0


def refit(terms: Sequence[Term], table: Table, labels: Labels, monotone: Monotone) -> list[Term]:
    """A new base, and the same causes with new effects. `table` has any derived columns.

    With more than two classes, a rule keeps to the classes that it has effects on.
    """
    terms, seen = monotone.usable([term for term in terms if term.cause]), seen_classes(labels)
    fitted = np.flatnonzero(labels.totals())[seen.classes == 2 :]
    if len(terms) ** 2 * len(fitted) > MAX_ENTRIES:
        raise InputError(f"{len(terms):,} terms are too many to refit for so many classes")
    allowed = np.array([_allowed(term, monotone) for term in terms]).reshape(-1, 2, labels.classes)
    means = np.array([np.average(degree(t.cause, table), weights=labels.weights) for t in terms])
    old = np.array(list(map(_centre, terms, allowed))).reshape(-1, labels.classes)
    if seen.classes == 2:
        old -= old[:, np.flatnonzero(labels.totals())[:1]]
    weights = np.zeros((1 + len(terms), len(fitted)))
    if seen.classes > 1:
        design, weights[1:] = _design(terms, table, means), old[:, fitted]
        with one_thread():
            centres = (weights.T, np.zeros_like(weights.T))
            fits = [_fit(design, seen, _prior(terms), c, allowed[:, :, fitted]) for c in centres]
        weights = min(fits, key=lambda fit: fit[0])[1].T
    effects = class_effects(labels, weights[0] - means @ weights[1:], weights[1:])
    rarer = int(labels.totals().argmin())
    pairs = zip((Term((), ()), *terms), (effects.base, *effects.one), strict=True)
    return [attrs.evolve(term, effects=rounded(each, rarer)) for term, each in pairs]


def _allowed(term: Term, monotone: Monotone) -> NDArray[np.bool_]:
    named = np.array(term.effects) != 0
    is_narrow = len(term.columns) > 1 and len(named) > 2 and 0 < named.sum() <= len(named) // 2
    return np.asarray(monotone.signs(term.cause) & (named | (not is_narrow)))


def _centre(term: Term, allowed: NDArray[np.bool_]) -> Floats:
    """A term's effects, shifted for all classes alike so as to have the `allowed` signs."""
    effects, (may_fall, may_rise) = np.array(term.effects), allowed
    rising, falling = effects[may_rise & ~may_fall], effects[may_fall & ~may_rise]
    if len(rising) and len(falling) and (may_fall | may_rise).all():
        effects -= (rising.min() + falling.max()) / 2
    return effects.clip(-MOST_EFFECT, MOST_EFFECT)


def _design(terms: Sequence[Term], table: Table, means: NDArray[np.float64]) -> Design:
    def build(rows: Rows) -> Float32Matrix:
        chosen = table.take(rows)
        features = np.ones((1 + len(terms), chosen.rows), np.float32)
        for place, term in enumerate(terms):
            features[1 + place] = degree(term.cause, chosen) - means[place]
        return np.ascontiguousarray(features.T)

    return Design(table.rows, 1 + len(terms), build)


def _prior(terms: Sequence[Term]) -> Prior:
    """The terms on the same columns share a variance."""
    numbers: dict[tuple[str, ...], int] = {}
    groups = [numbers.setdefault(term.columns, len(numbers)) for term in terms]
    kinds = [RULE if len(columns) > 1 else COLUMN for columns in numbers]
    return Prior(FAMILIES, np.array(groups, np.intp), np.array(kinds, np.intp))


def _fit(
    design: Design, labels: Labels, prior: Prior, old: FloatMatrix, allowed: NDArray[np.bool_]
) -> tuple[float, FloatMatrix]:
    """The labels' description length, and weights near the `old`, of shape (logits, features).

    A weight whose sign is not `allowed` is pinned at 0.
    """
    logits = Regression.start(design, labels, prior.precision()).logits
    may_fall, may_rise = np.insert(allowed, 0, True, axis=0).transpose(1, 2, 0)
    pinned, updates = ~(may_fall | may_rise), PRIOR_UPDATES
    while True:
        for logit, own in zip(logits, pinned, strict=True):
            logit.precision[own], logit.weights[own] = _PINNED, 0.0
        model = Regression(design, labels, logits)
        model.set_scores(model.scores + design.scores(old * ~pinned))
        model.measure()
        model.fit(0.02)
        weights = (old + [logit.weights for logit in logits]) * ~pinned
        wrong = np.where(weights > 0, ~may_rise, ~may_fall) & ~pinned
        pinned |= wrong
        if updates:
            prior.learn(logits)
            updates -= 1
        elif not wrong.any():
            length = model.description_length()
            final = weights if old.any() else np.array(calibrated_weights(model))
            return length, final * (np.where(final > 0, may_rise, may_fall) & ~pinned)
