"""Fitting new effects to a scorecard's terms, by logistic regression."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix
from ruleweave.errors import InputError
from ruleweave.tables.conditions import degree
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.fitting.monotone import Monotone
from ruleweave_plugins.tasks.classify.models.terms import Term, rounded
from ruleweave_toolkit.logistic.classes import class_effects, seen_classes
from ruleweave_toolkit.logistic.confidence import embolden
from ruleweave_toolkit.logistic.design import Design, Rows
from ruleweave_toolkit.logistic.priors import Family, Prior
from ruleweave_toolkit.logistic.regression import Regression, one_thread

COLUMN, RULE = 0, 1
FAMILIES = [Family(variance=1.0, ties=4), Family(variance=0.5, ties=4, doubt=2)]
PRIOR_UPDATES = 4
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
    weights = np.zeros((1 + len(terms), len(fitted)))
    if seen.classes > 1:
        with one_thread():
            weights = _fit(_design(terms, table, means), seen, _prior(terms), allowed[:, :, fitted])
    effects = class_effects(labels, weights[0] - means @ weights[1:], weights[1:])
    rarer = int(labels.totals().argmin())
    pairs = zip((Term((), ()), *terms), (effects.base, *effects.one), strict=True)
    return [attrs.evolve(term, effects=rounded(each, rarer)) for term, each in pairs]


def _allowed(term: Term, monotone: Monotone) -> NDArray[np.bool_]:
    is_free = len(term.effects) == 2 or len(term.columns) == 1 or not any(term.effects)
    return np.asarray(monotone.signs(term.cause) & (is_free | (np.array(term.effects) != 0)))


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
    design: Design, labels: Labels, prior: Prior, allowed: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Weights of shape (features, logits). One that takes a sign not `allowed` is pinned at 0."""
    model = Regression.start(design, labels, prior.precision())
    may_fall, may_rise = np.insert(allowed, 0, True, axis=0).transpose(1, 2, 0)
    pinned, updates = ~(may_fall | may_rise), PRIOR_UPDATES
    while True:
        for logit, own in zip(model.logits, pinned, strict=True):
            logit.precision[own], logit.weights[own] = _PINNED, 0.0
        model = Regression(design, labels, model.logits)
        model.measure()
        model.fit(0.02)
        weights = np.array([logit.weights for logit in model.logits])
        wrong = np.where(weights > 0, ~may_rise, ~may_fall) & ~pinned
        pinned |= wrong
        if updates:
            prior.learn(model.logits)
            updates -= 1
        elif not wrong.any():
            weights = np.array(embolden(model))
            return np.where(np.where(weights > 0, may_rise, may_fall) & ~pinned, weights, 0.0).T
