"""Estimators for scikit-learn. They take DataFrames and arrays, with text, dates and blanks."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ruleweave.defaults import DEFAULT_ENCODER, DEFAULT_PREDICTOR
from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.array_scorer import FEW_ROWS, ArrayScorer
from ruleweave_plugins.tasks.classify.costs import Costs, decide
from ruleweave_plugins.tasks.classify.examples import Examples, check_classes
from ruleweave_plugins.tasks.classify.learner import Learner, informative
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.output.explain import Explanation, explain
from ruleweave_plugins.tasks.classify.output.show import show
from ruleweave_plugins.tasks.classify.reading.frames import as_sheet, text_of
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet
from ruleweave_plugins.tasks.classify.rules.findings import warn
from ruleweave_plugins.tasks.classify.saving.model_file import save_model
from ruleweave_plugins.tasks.classify.saving.rule_file import to_rules

__all__ = ["Reexpression", "RuleClassifier"]

_NO_CLASS = "y has rows with no class (NaN or blank); leave them out"
MAX_SPARSE_CELLS = 500_000_000
_ARRAY_COLUMN = re.compile(r"(?:^|(?<=\()|(?<=[DRT,] ))x\d+\b")


class _TableEstimator(BaseEstimator):  # type: ignore[misc]
    """A frame's columns are found by name, in any order, and an array's by place."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """A fit that fails leaves the estimator unfitted."""
        try:
            yield
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_") or name == "_arrays"]:
                delattr(self, name)
            raise

    def _training_table(self, X: Any, rows: Any = None) -> Table:
        X = self._checked(X)
        validate_data(self, X, skip_check_array=True)
        sheet = as_sheet(X)
        if not sheet.rows or not sheet.cells:
            raise InputError(f"expected rows and columns, found the shape {X.shape}")
        table = (sheet if rows is None else sheet.keep(rows)).settle()
        self._kinds, self._header = table.kinds, list(getattr(X, "columns", ()))
        return table

    def _sheet(self, X: Any) -> Sheet:
        check_is_fitted(self)
        X = self._checked(X)
        is_named = hasattr(self, "feature_names_in_") and hasattr(X, "columns")
        if is_named or (self._header and set(self._header) <= set(getattr(X, "columns", ()))):
            return as_sheet(X)
        if X.shape[1] != self.n_features_in_:
            expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise InputError(f"X has {X.shape[1]} features, but {expected}")
        return as_sheet(X, list(self._kinds))

    def _checked(self, X: Any) -> Any:
        if hasattr(X, "columns"):
            return X
        if issparse(X):
            if X.shape[0] * X.shape[-1] > MAX_SPARSE_CELLS:
                limit = f"the limit of {MAX_SPARSE_CELLS:,} cells"
                raise InputError(f"a sparse matrix is made dense, and {X.shape} is over {limit}")
            X = X.toarray(order="F")
        X = np.array(X, object) if isinstance(X, list | tuple) else X  # numbers stay numbers
        return check_array(X, dtype=None, ensure_all_finite=False, estimator=self, input_name="X")


class RuleClassifier(ClassifierMixin, _TableEstimator):  # type: ignore[misc]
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
        classes, labels = _labels(y, sample_weight)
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


def _labels(y: Any, sample_weight: Any) -> tuple[NDArray[Any], Labels]:
    if y is None:
        raise InputError("RuleClassifier requires y to be passed, but the target y is None")
    y = column_or_1d(y, warn=True)
    classes, codes = _sorted_objects(y) if y.dtype == object else np.unique(y, return_inverse=True)
    if not all(map(text_of, classes.tolist())):
        raise InputError(_NO_CLASS)
    check_classification_targets(classes.repeat(3))  # or it warns that no class recurs
    weights = np.ones(len(y)) if sample_weight is None else np.array(sample_weight, np.float64)
    if weights.shape != y.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight needs one finite weight of 0 or more for each row")
    if len(y) and not weights.any():
        raise InputError("every sample weight is zero")
    return classes, Labels(codes.astype(np.int32), len(classes), weights)


def _sorted_objects(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """As `np.unique`, which would be slow: only the distinct objects are sorted."""
    seen = {each: place for place, each in enumerate(dict.fromkeys(y))}
    if not all(map(text_of, seen)):
        raise InputError(_NO_CLASS)
    are_text = {isinstance(each, str) for each in seen}
    if len(are_text) > 1:
        raise InputError("y mixes text with other classes; give them all as text")
    distinct = np.array(list(seen), object if True in are_text else None)
    classes, order = np.unique(distinct, return_inverse=True)
    return classes, order[np.fromiter(map(seen.__getitem__, y), np.intp, len(y))]


class Reexpression(TransformerMixin, _TableEstimator):  # type: ignore[misc]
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
        plugin = choose("encoder", {"name": "reexpression", **options}).plugin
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
