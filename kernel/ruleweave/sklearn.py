"""Estimators for scikit-learn. They take DataFrames and arrays, with text, dates and blanks."""

import os
import re
from typing import Any, Literal, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from ruleweave.defaults import DEFAULT_ENCODER, DEFAULT_PREDICTOR, REEXPRESSION
from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave_plugins.tasks.classify.array_scorer import FEW_ROWS, ArrayScorer
from ruleweave_plugins.tasks.classify.costs import Costs, decide
from ruleweave_plugins.tasks.classify.examples import Examples, check_classes
from ruleweave_plugins.tasks.classify.learner import Learner, informative
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.output.explain import Explanation, explain
from ruleweave_plugins.tasks.classify.output.show import show
from ruleweave_plugins.tasks.classify.reading.estimator import TableEstimator, labels_of
from ruleweave_plugins.tasks.classify.reading.frames import text_of
from ruleweave_plugins.tasks.classify.rules.findings import warn
from ruleweave_plugins.tasks.classify.saving.model_file import save_model
from ruleweave_plugins.tasks.classify.saving.rule_file import to_rules

__all__ = ["Reexpression", "RuleClassifier"]

_ARRAY_COLUMN = re.compile(r"(?:^|(?<=\()|(?<=[DRT,] ))x\d+\b")


class RuleClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """A classifier that reads like a page of rules, and takes an expert's.

    Args:
        encoder: A plugin's name with any options, as in "conjunctions:rules=10", or a list of
            them, which makes a chain.
        predictor: Likewise. "reexpression" with "naive-bayes" is the article's pipeline.
        rules: An expert's rules, as text or a `Path`. They name the classes as `fit` gets them:
            an ensemble such as `VotingClassifier` renumbers them from 0 first.
        costs: {class: cost of missing it}, {true: {predicted: cost}} or a matrix. `predict` then
            gives the cheapest class.

    Attributes:
        classes_: The classes, sorted.
        classifier_: The model, as `load_model` would give it.
        findings_: What the training rows say of each of the expert's lines.

    Example:
        >>> X, y = [[age] for age in range(60)], ["young"] * 30 + ["old"] * 30
        >>> model = RuleClassifier(rules="x0 > 90 -> old").fit(X, y)
        >>> model.predict([[5], [55]]).tolist()
        ['young', 'old']
    """

    _arrays: ArrayScorer | None = None

    def __init__(
        self,
        encoder: Any = DEFAULT_ENCODER,
        predictor: Any = DEFAULT_PREDICTOR,
        rules: str | os.PathLike[str] | None = None,
        costs: Costs | None = None,
    ) -> None:
        self.encoder, self.predictor, self.rules, self.costs = encoder, predictor, rules, costs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows and their classes.

        Args:
            X: A DataFrame, an array, a sparse matrix or a list of rows.
            y: Each row's class.
            sample_weight: Each row's weight. A row of weight 2 counts as two rows.
        """
        with self._fitting():
            self._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        learner = Learner(self.encoder, self.predictor, self.rules, self.costs)
        X, target = self._checked(X), getattr(y, "name", None)
        classes, labels = labels_of(y, sample_weight)
        check_consistent_length(X, labels.codes)
        names, counted = tuple(map(text_of, classes.tolist())), labels.weights > 0
        table = self._training_table(X, counted)
        check_classes(names)
        examples = Examples(table, labels.take(counted), names, str(target or "class"))
        self.findings_ = warn(learner.rules, examples)
        self.classifier_ = attrs.evolve(learner.fit(examples), findings=self.findings_)
        self.classes_ = classes
        model = self.classifier_.model
        self._arrays = None
        if isinstance(model, Scorecard):
            self._arrays = ArrayScorer(model, self.classifier_.expert, list(self._kinds))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Probabilities, in the order of `classes_`."""
        rows = self._plain_rows(X) if self._arrays else None
        if rows is not None and self._arrays and (proba := self._arrays.proba(rows)) is not None:
            return proba
        sheet = self._sheet(X)
        return self.classifier_.proba(sheet)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class, or with costs its cheapest."""
        codes = decide(self.predict_proba(X), self.classifier_.costs)
        return self.classes_[codes]

    def explain(self, X: Any) -> list[Explanation]:
        """Each row's reasons, which add up to its score."""
        sheet = self._sheet(X)
        return list(explain(self.classifier_, sheet))

    def show(self) -> str:
        """The model as `ruleweave show` prints it."""
        check_is_fitted(self)
        return show(self.classifier_)

    def to_rules(self) -> str:
        """The model as a rule file."""
        check_is_fitted(self)
        return to_rules(self.classifier_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for the command line or `load_model`."""
        check_is_fitted(self)
        save_model(self.classifier_, os.fspath(path))

    def _plain_rows(self, X: Any) -> NDArray[Any] | None:
        """An array as it is, or as objects a few rows of a list or of a frame like training's."""
        if type(X) is np.ndarray:
            return X
        if type(X) is list and len(X) <= FEW_ROWS:
            return np.array(X, object)
        is_alike = hasattr(X, "iloc") and X.ndim == 2 and X.columns.tolist() == self._header
        return X.to_numpy(object) if is_alike and len(X) <= FEW_ROWS else None


class Reexpression(TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Re-expression: bits for the columns' bins, and for the expressions that replace them.

    A column of 0s and 1s is one bit.

    Args:
        threshold: Learning stops once no expression scores this many bits.
        prune: Pairs that score below this are dropped.
        max_expressions: Learning also stops at this many.

    Attributes:
        expressions_: Each expression in words.
        language_: The fitted encoder.

    Example:
        >>> X = [[0, 0], [1, 1]] * 50
        >>> Reexpression(max_expressions=1).fit_transform(X).shape
        (100, 3)
    """

    def __init__(
        self,
        threshold: float | Literal["auto"] = "auto",
        prune: float | Literal["auto"] = "auto",
        max_expressions: int | None = None,
    ) -> None:
        self.threshold, self.prune, self.max_expressions = threshold, prune, max_expressions

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn expressions. The classes play no part."""
        with self._fitting():
            self._fit(X)
        return self

    def _fit(self, X: Any) -> None:
        options = {key: getattr(self, key) for key in ("threshold", "prune", "max_expressions")}
        plugin = choose("encoder", {"name": REEXPRESSION, **options}).plugin
        table = informative(self._training_table(X))
        self._needs, self._formats = table.kinds, table.formats
        self.language_ = language = plugin.fit(table)
        expressions = range(len(language.inputs), len(language.variables))
        self.expressions_ = list(map(language.describe, expressions))
        bits = language.transform(table)
        ones, zeros = bits.totals()
        is_reduced = ones + zeros + np.bitwise_count(bits.missing).sum(axis=1) < len(bits)
        self._negated = is_reduced & (ones > zeros)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """A column for each input bit, then each expression: 1 where it holds and is not implied.

        A reduced bit that is mostly 1 where it remains is negated. Otherwise the 0s that stand
        for its eliminated states would make it a copy of the expression that eliminated them.
        """
        table = self._sheet(X).table(self._needs, self._formats)
        bits = self.language_.transform(table)
        marked = np.where(self._negated[:, None], bits.zeros, bits.ones)
        return np.array(bits.grid.unpack(marked).T, np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Each output column in words. `input_features` name the columns of an array."""
        check_is_fitted(self)
        words = map(self.language_.describe, range(len(self._negated)))
        names = [f"NOT ({w})" if no else w for w, no in zip(words, self._negated, strict=True)]
        if input_features is not None:
            given = list(input_features)
            if len(given) != self.n_features_in_:
                raise InputError(f"input_features should have length equal to {len(self._kinds)}")
            if given != list(getattr(self, "feature_names_in_", given)):
                raise InputError("input_features is not equal to feature_names_in_")
            if not self._header:
                new = dict(zip(self._kinds, map(str, given), strict=True))
                names = [_ARRAY_COLUMN.sub(lambda x: new.get(x[0], x[0]), name) for name in names]
        return np.array(names, object)
