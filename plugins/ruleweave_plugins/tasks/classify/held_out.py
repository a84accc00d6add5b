"""Held-out predictions beside the truth, and the measures that a decision needs."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError, unknown
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.costs import decide
from ruleweave_plugins.tasks.classify.folds import Codes, Split
from ruleweave_plugins.tasks.classify.measures import Floats, Measure, Ranking, mean
from ruleweave_plugins.tasks.classify.weights import as_counts
from ruleweave_toolkit.spelling import find_name

LEAST_PROBABILITY = 1e-6
THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *(n / 10 for n in range(1, 10)), 0.95, 0.99)
_SHARES = ("error", "auc", "average_precision")


@attrs.frozen(eq=False, slots=False)
class Evaluation:
    """Held-out probabilities beside the truth. Every measure is weighted by the rows' weights.

    Attributes:
        proba: The probabilities, of shape (rows, classes).
        labels: Each row's true class and weight.
        classes: The names of the classes.
        costs: The cost of each decision, by true class and predicted class.
        method: How the rows were held out, in words.
        positive: The class that thresholds flag. With two classes it is by default the rarer.
        folds: After cross-validation, each row's fold.
        groups: Each row's group, if intervals should take a group's rows to vary together.
        periods: If each fold was predicted from earlier rows alone, its first and last time.
    """

    proba: Floats
    labels: Labels
    classes: tuple[str, ...]
    costs: Floats | None = None
    method: str = "held out"
    positive: str | None = None
    folds: Codes | None = None
    groups: Codes | None = None
    periods: tuple[tuple[str, str], ...] = ()

    @cached_property
    def confusion(self) -> Floats:
        """The weight of the rows of each true class (down) and predicted class (across)."""
        count = len(self.classes)
        pairs = self.labels.codes * count + self._decisions
        return np.bincount(pairs, self.labels.weights, count**2).reshape(count, count).astype(float)

    @property
    def error(self) -> float:
        """The share of wrong decisions."""
        return self._means["error"].value

    @property
    def log_loss(self) -> float:
        """In nats, with probabilities raised to at least 1e-6 and scaled to sum to 1."""
        return self._means["log_loss"].value

    @property
    def cost(self) -> float | None:
        """The mean cost of the decisions, if there are costs."""
        return _value(self._means.get("cost"))

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve, or None if all rows have one class.

        It is that of the positive class against the rest, or else the mean over the classes.
        """
        return _value(self._ranked.get("auc"))

    @property
    def average_precision(self) -> float | None:
        """The area under the precision-recall curve, of the same classes as `auc`."""
        return _value(self._ranked.get("average_precision"))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of each measure, for the luck of which rows were tested."""
        intervals = {}
        for name, measure in (self._means | self._ranked).items():
            low, high = measure.interval(self._counts, self.groups, name in _SHARES)
            intervals[name] = (max(0.0, low) if name == "log_loss" else low), high
        return intervals

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The measures of a model that knows only the share of each class in these rows."""
        shares = self.labels.totals() / self.labels.weights.sum()
        present = shares[shares > 0]
        figures = {"error": 1 - shares.max(), "log_loss": present @ np.log(1 / present)}
        if self.costs is not None:
            figures["cost"] = (shares @ self.costs).min()
        if self._judged:
            figures |= {"auc": 0.5, "average_precision": shares[self._judged].mean()}
        return {name: float(value) for name, value in figures.items()}

    @cached_property
    def focus(self) -> int | None:
        """The place of the positive class, or None if there are many classes and none is named."""
        if self.positive is not None:
            return class_code(self.positive, self.classes)
        if len(self.classes) != 2:
            return None
        first, second = self.labels.totals()
        return 0 if first < second else 1

    @cached_property
    def ranking(self) -> Ranking | None:
        """The rows by their probability of the positive class, if some have it and some do not."""
        if self.focus is None or not self._judged:
            return None
        return self._ranking(self.focus, self.labels.weights)

    def thresholds(self, cuts: Iterable[float] | None = None) -> list[dict[str, float | None]]:
        """The results of flagging rows whose chance of the positive class is at least each cut.

        The default cuts run from a tenth of the class's share to 0.99. The list is empty if
        there is no `ranking`.
        """
        if (ranking := self.ranking) is None:
            return []
        positives, negatives = float(ranking.hits[-1]), float(ranking.false_alarms[-1])
        total = positives + negatives
        if cuts is None:
            cuts = [cut for cut in THRESHOLDS if cut >= positives / total / 10]
        table = []
        for cut in cuts:
            hits, alarms = ranking.flagged(cut)
            row = {
                "threshold": cut,
                "flagged": (hits + alarms) / total,
                "precision": _ratio(hits, hits + alarms),
                "recall": hits / positives,
                "false_positive_rate": alarms / negatives,
                "true_positives": hits,
                "false_positives": alarms,
                "false_negatives": positives - hits,
                "true_negatives": negatives - alarms,
            }
            if self.costs is not None and len(self.classes) == 2:
                outcomes = [[negatives - alarms, alarms], [positives - hits, hits]]
                costs = self.costs if self.focus == 1 else self.costs[::-1, ::-1]
                row["cost"] = float((costs * outcomes).sum() / total)
            table.append(row)
        return table

    @cached_property
    def by_class(self) -> list[dict[str, Any]]:
        """Each class against the rest: its weight, precision, recall, and ranking measures."""
        table = []
        for code, name in enumerate(self.classes):
            true, predicted = self.confusion[code].sum(), self.confusion[:, code].sum()
            ranking = self._ranking(code, self._counts) if code in self._rankable else None
            row = {
                "class": name,
                "rows": float(true),
                "precision": _ratio(self.confusion[code, code], predicted),
                "recall": _ratio(self.confusion[code, code], true),
                "auc": ranking and ranking.auc().value,
                "average_precision": ranking and ranking.average_precision().value,
            }
            table.append(row)
        return table

    @cached_property
    def by_fold(self) -> list["Evaluation"]:
        """The evaluation of each fold alone. In time order, the earliest comes first."""
        if self.folds is None:
            return []
        positive = None if self.focus is None else self.classes[self.focus]
        parts = []
        for fold in range(int(self.folds.max()) + 1):
            rows = self.folds == fold
            proba, labels = self.proba[rows], self.labels.take(rows)
            parts.append(Evaluation(proba, labels, self.classes, self.costs, positive=positive))
        return parts

    def measures(self) -> dict[str, float | None]:
        """The error, log-loss, AUC and average precision, and the cost if there are costs."""
        measures = {
            "error": self.error,
            "log_loss": self.log_loss,
            "auc": self.auc,
            "average_precision": self.average_precision,
        }
        return measures if self.cost is None else measures | {"cost": self.cost}

    def figures(self) -> dict[str, Any]:
        """Everything, fit for JSON."""
        return self.measures() | {
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
            "baseline": self.baseline,
            "rows": len(self.labels),
            "method": self.method,
            "classes": list(self.classes),
            "positive": None if self.focus is None else self.classes[self.focus],
            "confusion": self.confusion.tolist(),
            "thresholds": self.thresholds(),
            "by_class": self.by_class,
            "periods": [list(ends) for ends in self.periods],
            "by_fold": [
                {"rows": len(each.labels), **each.measures(), "baseline": each.baseline}
                for each in self.by_fold
            ],
        }

    @cached_property
    def _decisions(self) -> NDArray[np.intp]:
        return decide(self.proba, self.costs)

    @cached_property
    def _counts(self) -> Floats:
        return as_counts(self.labels.weights)

    @cached_property
    def _means(self) -> dict[str, Measure]:
        codes, clipped = self.labels.codes, self.proba.clip(LEAST_PROBABILITY)
        by_row = {
            "error": (self._decisions != codes).astype(np.float64),
            "log_loss": -np.log(clipped[np.arange(len(codes)), codes] / clipped.sum(axis=1)),
        }
        if self.costs is not None:
            by_row["cost"] = self.costs[codes, self._decisions]
        return {name: mean(values, self._counts) for name, values in by_row.items()}

    @cached_property
    def _ranked(self) -> dict[str, Measure]:
        """The ranking measures, averaged over the judged classes."""
        sums: dict[str, Measure] = {}
        for code in self._judged:
            ranking = self._ranking(code, self._counts)
            own = {"auc": ranking.auc(), "average_precision": ranking.average_precision()}
            sums = {name: each + sums[name] if sums else each for name, each in own.items()}
        return {name: each / len(self._judged) for name, each in sums.items()}

    @cached_property
    def _rankable(self) -> list[int]:
        present: list[int] = np.flatnonzero(self.labels.totals()).tolist()
        return present if len(present) > 1 else []

    @cached_property
    def _judged(self) -> list[int]:
        return [code for code in self._rankable if self.focus in (None, code)]

    def _ranking(self, code: int, weights: Floats) -> Ranking:
        return Ranking.of(self.proba[:, code], self.labels.codes == code, weights)


def pooled(
    labels: Labels,
    classes: Sequence[str],
    splits: Sequence[Split],
    predict: Callable[[Split], Floats],
) -> Evaluation:
    """Cross-validate: `predict` learns from a split's training rows and scores its test rows.

    The tested rows keep their order.
    """
    proba, fold_of = np.empty((len(labels), len(classes))), np.full(len(labels), -1)
    for fold, split in enumerate(splits):
        proba[split.test], fold_of[split.test] = predict(split), fold
    tested, method = fold_of >= 0, f"{len(splits)}-fold cross-validation"
    return Evaluation(
        proba[tested], labels.take(tested), tuple(classes), method=method, folds=fold_of[tested]
    )


def on_test_set(
    proba: Floats,
    known: Sequence[str],
    labels: Labels,
    names: Sequence[str],
    costs: Floats | None = None,
) -> Evaluation:
    """Measure probabilities of the `known` classes on rows whose classes are called `names`.

    A class that the model has never met has probability 0, and costs 1 to miss.
    """
    if not set(names) & set(known):
        raise InputError(f"no test row has one of the model's classes, such as {known[0]!r}")
    classes = tuple(dict.fromkeys([*known, *names]))
    codes = np.array([classes.index(name) for name in names], np.int32)[labels.codes]
    new = len(classes) - len(known)
    if costs is not None and new:
        costs = np.pad(costs, (0, new), constant_values=1.0)
        costs[: len(known), len(known) :] = costs.max() + 1  # so it is never predicted
    labels = Labels(codes, len(classes), labels.weights)
    return Evaluation(np.pad(proba, ((0, 0), (0, new))), labels, classes, costs)


def class_code(name: str, classes: Sequence[str]) -> int:
    """The place of the positive class that a user has named."""
    if (found := find_name(str(name), classes)) is None:
        raise InputError(unknown("class", str(name), classes), "positive")
    return classes.index(found)


def _value(measure: Measure | None) -> float | None:
    return None if measure is None else measure.value


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
