"""Classifying images, documents and games by the patterns that they hold."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import attrs
import numpy as np
from attrs.validators import ge, le
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Variable
from ruleweave.grids.cells import Cells, check_size
from ruleweave.grids.documents import Documents
from ruleweave.grids.inputs import Grids, as_grids
from ruleweave.grids.parse import Parse
from ruleweave.grids.patterns import Finder, Patterns, finder
from ruleweave.options import Choice, choose, fill
from ruleweave.tables.contracts import Predictor
from ruleweave.tables.evaluation import Evaluation
from ruleweave.tables.examples import check_classes
from ruleweave.tables.labels import Labels

MAX_ZONES = 64
Evidence = Literal["counts", "cells"]


@attrs.frozen(eq=False)
class Tallies:
    """Bits that each say: this variable occurs in this zone at least so many times."""

    zones: int
    variable: NDArray[np.intp]
    zone: NDArray[np.intp]
    least: NDArray[np.int64]

    @classmethod
    def fit(cls, counts: NDArray[np.int32], zones: int) -> "Tallies":
        """The powers of two that split the training samples."""
        powers = 2 ** np.arange(31)
        fewest, most = counts.min(axis=1)[..., None], counts.max(axis=1)[..., None]
        variable, zone, power = np.nonzero((fewest < powers) & (powers <= most))
        return cls(zones, variable, zone, powers[power])

    def bits(self, counts: NDArray[np.int32]) -> Bits:
        """One row for each sample."""
        found = zip(self.variable.tolist(), self.zone.tolist(), self.least.tolist(), strict=True)
        variables = [Variable(f"{v} in {zone} >= {least}", "counts") for v, zone, least in found]
        reached = counts[self.variable, :, self.zone] >= self.least[:, None]
        return Bits.from_rows(reached.T, variables)


@attrs.frozen(eq=False)
class GridClassifier:
    """Patterns, and a predictor that reads their `tallies` or, if there are none, every cell."""

    patterns: Patterns
    classes: tuple[Any, ...]
    tallies: Tallies | None
    predictor: Predictor

    def proba(self, data: Any) -> NDArray[np.float64]:
        """Probabilities of shape (samples, classes)."""
        parse = self.patterns.parse(_stacked(self.patterns.grids(data), self.tallies is None))
        if self.tallies is None:
            return np.exp(self.predictor.log_proba(parse.bits))
        return np.exp(self.predictor.log_proba(self.tallies.bits(parse.counts(self.tallies.zones))))

    def predict(self, data: Any) -> list[Any]:
        """Each sample's likeliest class."""
        return [self.classes[code] for code in self.proba(data).argmax(axis=1)]


@attrs.frozen(kw_only=True, slots=False)
class GridLearner(Finder):
    """Finds patterns without looking at the classes, and then fits a `predictor` to them.

    The `evidence` is the "counts" of each pattern in each of `zones` parts of every axis, so one
    zone means no location. Or it is the "cells" of the parse, as in the article, which takes
    naive Bayes.
    """

    evidence: Evidence = "counts"
    zones: int = attrs.field(default=1, validator=[ge(1), le(MAX_ZONES)])
    predictor: Annotated[Choice, "predictor"] | None = None

    def __attrs_post_init__(self) -> None:
        if self.evidence == "cells" and self.zones > 1:
            raise InputError('zones need evidence = "counts"')

    def fit(self, grids: Grids, classes: Sequence[Any]) -> GridClassifier:
        """Learn from samples and their classes."""
        names, labels = _labels(grids, classes)
        return self._fit(grids, labels, names)

    def cross_validate(
        self, grids: Grids, classes: Sequence[Any], folds: int = 5, seed: int = 0
    ) -> Evaluation:
        """Predict each stratified fold from the others. Patterns too come from those alone."""
        names, labels = _labels(grids, classes)
        if not 2 <= folds <= len(labels):
            raise InputError(f"{len(labels)} samples cannot be split into {folds} folds")
        fold_of, proba = labels.folds(folds, seed), np.empty((len(labels), len(names)))
        for fold in range(folds):
            kept, held = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
            model = self._fit(grids.take(kept), labels.take(kept), names)
            proba[held] = model.proba(grids.take(held))
        method = f"{folds}-fold cross-validation"
        return Evaluation(proba, labels, tuple(map(str, names)), method=method)

    def _fit(self, grids: Grids, labels: Labels, names: tuple[Any, ...]) -> GridClassifier:
        by_cell = self.evidence == "cells"
        found = self.find(_stacked(grids, by_cell))
        tallies, bits = (None, found.parse.bits) if by_cell else self._tally(found.parse)
        predictor = self.predictor or choose("predictor", "naive-bayes" if by_cell else "logistic")
        return GridClassifier(found.model, names, tallies, predictor.plugin.fit(bits, labels))

    def _tally(self, parse: Parse) -> tuple[Tallies, Bits]:
        zones = self.zones ** (len(parse.language.axes) - 1)
        check_size(len(parse.language.variables), (len(parse.data), zones, 8))
        counts = parse.counts(self.zones)
        tallies = Tallies.fit(counts, self.zones)
        return tallies, tallies.bits(counts)


def fit_grids(
    data: Any,
    classes: Sequence[Any],
    relations: object = None,
    *,
    axes: Sequence[str] | None = None,
    evidence: Evidence = "counts",
    zones: int = 1,
    predictor: object = None,
    **options: Any,
) -> GridClassifier:
    """Fit a classifier to a stack of images, a list of texts, or named arrays.

    `relations`, `axes` and `options` are as in `find_patterns`; the rest are `GridLearner`'s.
    """
    search = attrs.asdict(finder(relations, **options), recurse=False)
    reading = {"evidence": evidence, "zones": zones, "predictor": predictor}
    return fill(GridLearner, search | reading).fit(as_grids(data, axes), classes)


def _stacked(grids: Any, by_cell: bool) -> Any:
    """A predictor that reads cells takes the first axis for the samples."""
    return attrs.evolve(grids, stacked=by_cell) if isinstance(grids, Documents) else grids


def _labels(grids: Grids, classes: Sequence[Any]) -> tuple[tuple[Any, ...], Labels]:
    if not isinstance(grids, Cells | Documents):
        raise InputError("this is a table; say which column is `text`, or give its rows a `shape`")
    if np.shape(classes) != (len(grids),):
        raise InputError(f"expected {len(grids)} classes, one a sample, found {np.size(classes)}")
    names, codes = np.unique(np.asarray(classes), return_inverse=True)
    check_classes([str(name) for name in names])
    return tuple(names.tolist()), Labels(codes.astype(np.int32), len(names))
