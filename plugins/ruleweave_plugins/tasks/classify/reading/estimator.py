"""Taking X, y and weights as scikit-learn gives them, for the estimators of `ruleweave.sklearn`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ruleweave.errors import InputError
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.reading.frames import as_sheet, text_of
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet

_NO_CLASS = "y has rows with no class (NaN or blank); leave them out"
MAX_SPARSE_CELLS = 500_000_000


class TableEstimator(BaseEstimator):  # type: ignore[misc]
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


def labels_of(y: Any, sample_weight: Any) -> tuple[NDArray[Any], Labels]:
    """The sorted classes, and each row's class and weight."""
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
