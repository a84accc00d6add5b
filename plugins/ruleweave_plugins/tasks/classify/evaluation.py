"""Measuring a learner by cross-validation, or a classifier on rows that it has not seen."""

from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import cost_matrix, decide
from ruleweave_plugins.tasks.classify.examples import Examples, read_examples
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_toolkit.spelling import find_name

Floats = NDArray[np.float64]
LEAST_PROBABILITY = 1e-6


@attrs.frozen(eq=False)
class Evaluation:
    """Held-out probabilities, shape (rows, classes), beside the truth. Means are weighted."""

    proba: Floats
    labels: Labels
    classes: tuple[str, ...]
    costs: Floats | None = None
    method: str = "held out"

    @property
    def confusion(self) -> Floats:
        """The weight of the rows of each true class (down) and predicted class (across)."""
        count = len(self.classes)
        pairs = self.labels.codes * count + decide(self.proba, self.costs)
        return np.bincount(pairs, self.labels.weights, count**2).reshape(count, count).astype(float)

    @property
    def error(self) -> float:
        """The share of wrong decisions."""
        return self._mean_cost(1 - np.eye(len(self.classes)))

    @property
    def cost(self) -> float | None:
        """The mean cost of the decisions, if there are costs."""
        return None if self.costs is None else self._mean_cost(self.costs)

    @property
    def log_loss(self) -> float:
        """In nats, with probabilities raised to at least 1e-6 and scaled to sum to 1."""
        clipped = self.proba.clip(LEAST_PROBABILITY)
        true = clipped[np.arange(len(clipped)), self.labels.codes] / clipped.sum(axis=1)
        return float(np.average(-np.log(true), weights=self.labels.weights))

    def figures(self) -> dict[str, Any]:
        """The measures, fit for JSON."""
        cost = {} if self.cost is None else {"cost": self.cost}
        return {
            **{"error": self.error, "log_loss": self.log_loss, **cost},
            **{"rows": len(self.labels), "method": self.method, "classes": list(self.classes)},
            "confusion": self.confusion.tolist(),
        }

    def _mean_cost(self, costs: Floats) -> float:
        confusion = self.confusion
        return float((confusion * costs).sum() / confusion.sum())


def cross_validate(
    learner: Learner, examples: Examples, folds: int = 5, seed: int = 0
) -> Evaluation:
    """Predict each stratified fold from the others, and pool the predictions."""
    if not 2 <= folds <= len(examples.labels):
        raise InputError(f"{len(examples.labels)} rows cannot be split into {folds} folds")
    fold_of = examples.labels.folds(folds, seed)
    proba = np.empty((len(fold_of), len(examples.classes)))
    for fold in range(folds):
        held = fold_of == fold
        proba[held] = learner.fit(examples.take(~held)).proba(examples.table.take(held))
    costs, method = cost_matrix(learner.costs, examples.classes), f"{folds}-fold cross-validation"
    return Evaluation(proba, examples.labels, examples.classes, costs, method)


def assess(
    classifier: Classifier, examples: Examples | Path | str, weights: str | None = None
) -> Evaluation:
    """Test a classifier on examples, or on a CSV file that may have a column of `weights`.

    A class that it has never met has probability 0, and costs 1 to miss.
    """
    if not isinstance(examples, Examples):
        examples = read_examples(
            examples, classifier.target, weights=weights, kinds=classifier.needs
        )
    known = classifier.classes
    names = [find_name(name, known) or name for name in examples.classes]
    classes = tuple(dict.fromkeys([*known, *names]))
    if not set(names) & set(known):
        raise InputError(f"no test row has one of the model's classes, such as {known[0]!r}")
    codes = np.array([classes.index(name) for name in names], np.int32)[examples.labels.codes]
    proba = np.pad(classifier.proba(examples.table), ((0, 0), (0, len(classes) - len(known))))
    costs = classifier.costs
    if costs is not None and len(classes) > len(known):
        costs = np.pad(costs, (0, len(classes) - len(known)), constant_values=1.0)
        costs[: len(known), len(known) :] = costs.max() + 1  # so it is never predicted
    return Evaluation(proba, Labels(codes, len(classes), examples.labels.weights), classes, costs)
