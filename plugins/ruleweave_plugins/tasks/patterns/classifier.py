"""Classifying images, documents and games by the patterns that they hold."""

import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.archive import flatten, read_archive, unflatten, write_archive
from ruleweave.defaults import DEFAULT_ENCODER, DEFAULT_PREDICTOR
from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Grid
from ruleweave.options import STORED, Choice, choose, fill
from ruleweave.tables.contracts import Predictor
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.examples import Examples, check_classes
from ruleweave_plugins.tasks.classify.folds import Split, splits
from ruleweave_plugins.tasks.classify.held_out import Evaluation, pooled
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.saving.model_file import from_state, state_of
from ruleweave_plugins.tasks.patterns.counts import count_table
from ruleweave_plugins.tasks.patterns.patterns import Finder, Patterns, finder
from ruleweave_plugins.tasks.patterns.reading.cells import Cells
from ruleweave_plugins.tasks.patterns.reading.documents import Documents
from ruleweave_plugins.tasks.patterns.reading.inputs import Grids, as_grids
from ruleweave_toolkit.spelling import MAX_COLUMNS

_USUAL_COLUMNS = {"text": 2000, "other": 250}
_FEWEST_EXPRESSIONS = 20
_FILE_KIND, _VERSION = "grid classifier", 1
_READING = ("evidence", "zones", "counts_encoder", "predictor")


@attrs.frozen(eq=False)
class GridClassifier:
    """Patterns, and a `reader`: a table's classifier of their counts, or a predictor of cells.

    `predictor` names the plugin that made it.
    """

    patterns: Patterns
    classes: tuple[Any, ...]
    zones: int
    predictor: str
    reader: Classifier | Predictor

    def proba(self, data: Any) -> NDArray[np.float64]:
        """Probabilities of shape (samples, classes)."""
        grids = self.patterns.grids(data)
        if isinstance(self.reader, Classifier):
            return self.reader.proba(count_table(self.patterns.language, grids, self.zones))
        return np.exp(self.reader.log_proba(_cells(self.patterns, grids)))

    def predict(self, data: Any) -> list[Any]:
        """Each sample's likeliest class."""
        return [self.classes[code] for code in self.proba(data).argmax(axis=1)]

    def save(self, path: Path | str) -> None:
        """Write a model file."""
        state = attrs.asdict(self, recurse=False) | {"patterns": self.patterns.state()}
        del state["reader"]
        if isinstance(reader := self.reader, Classifier):
            state["counts"] = state_of(reader)
        else:
            state["cells"] = reader.state()
        write_archive(Path(path), _FILE_KIND, _VERSION, *flatten(state))


def load_grid_classifier(path: Path | str) -> GridClassifier:
    """Read a model file that `GridClassifier.save` wrote.

    Args:
        path: The file. Reading it runs no code.

    Example:
        >>> fit_grids(["aaaa aaa", "bbb bbbb"] * 20, ["a", "b"] * 20).save("texts.model")
        >>> load_grid_classifier("texts.model").classes
        ('a', 'b')
    """
    with read_archive(Path(path), _FILE_KIND, _VERSION) as (header, arrays):
        state = unflatten(header, arrays)
        patterns, classes = Patterns.from_state(state["patterns"]), tuple(state["classes"])
        _check_zones(zones := operator.index(state["zones"]), patterns.language.axes, 1)
        predictor = choose("predictor", {"name": state["predictor"]}, STORED)
        if "counts" in state:
            found = len((reader := from_state(state["counts"])).classes)
        else:
            reader = predictor.plugin.load(state["cells"])
            grid = Grid(patterns.language.axes, (1,) * len(patterns.language.axes))
            blank = np.zeros((3, len(patterns.language.variables), 1), np.uint64)
            found = reader.log_proba(Bits(patterns.language.variables, grid, *blank)).shape[1]
        if found != len(classes):
            raise ValueError("its classes do not agree")
        return GridClassifier(patterns, classes, zones, predictor.name, reader)


@attrs.frozen(kw_only=True, slots=False)
class GridLearner(Finder):
    """Finds patterns without looking at the classes, and then fits a `predictor` to them.

    The `evidence` is the "counts" of each pattern in each of `zones` parts of every axis, so one
    zone means no location; `counts_encoder` turns that table into bits. Or it is the "cells" of
    the parse, as in the article, and then the predictor is by default naive Bayes.
    """

    evidence: Literal["counts", "cells"] = "counts"
    zones: int = 1
    counts_encoder: Annotated[Choice, "encoder"] | None = None
    predictor: Annotated[Choice, "predictor"] | None = None

    def fit(self, grids: Grids, classes: Sequence[Any]) -> GridClassifier:
        """Learn from samples and their classes."""
        names, labels = self.labels(grids, classes)
        return self._fit(grids, labels, names)

    def cross_validate(
        self, grids: Grids, classes: Sequence[Any], folds: int = 5, seed: int = 0
    ) -> Evaluation:
        """Predict each stratified fold from the others. Patterns too come from those alone."""
        names, labels = self.labels(grids, classes)

        def predict(split: Split) -> NDArray[np.float64]:
            model = self._fit(grids.take(split.train), labels.take(split.train), names)
            return model.proba(grids.take(split.test))

        return pooled(labels, list(map(str, names)), splits(labels, folds, seed), predict)

    def labels(self, grids: Grids, classes: Sequence[Any]) -> tuple[tuple[Any, ...], Labels]:
        """The distinct classes and each sample's, once they are known to suit these options."""
        if not isinstance(grids, Cells | Documents):
            raise InputError("this is a table, not images, texts or arrays; use RuleClassifier")
        if self.zones != 1 and (self.evidence == "cells" or grids.kind == "text"):
            raise InputError('zones are for images and arrays, with evidence = "counts"')
        _check_zones(self.zones, grids.axes, len(grids.variables))
        if np.shape(classes) != (len(grids),):
            raise InputError(f"expected {len(grids)} classes, found {np.size(classes)}")
        if any(each is None or each != each for each in classes):
            raise InputError("every sample needs a class, but one is None or NaN")
        names, codes = np.unique(np.asarray(list(classes)), return_inverse=True)
        check_classes([str(name) for name in names])
        return tuple(names.tolist()), Labels(codes.astype(np.int32), len(names))

    def _fit(self, grids: Grids, labels: Labels, names: tuple[Any, ...]) -> GridClassifier:
        if self.evidence == "cells":
            patterns = self._bounded(grids).find(_stacked(grids), as_ink=False).model
            predictor = self.predictor or choose("predictor", "naive-bayes")
            reader = predictor.plugin.fit(_cells(patterns, grids), labels)
            return GridClassifier(patterns, names, 1, predictor.name, reader)
        patterns = self._bounded(grids).find(grids).model
        _check_zones(self.zones, grids.axes, len(patterns.language.variables))
        table = count_table(patterns.language, grids, self.zones)
        learner = Learner(
            self.counts_encoder or DEFAULT_ENCODER, self.predictor or DEFAULT_PREDICTOR
        )
        reader = learner.fit(Examples(table, labels, tuple(map(str, names))))
        return GridClassifier(patterns, names, self.zones, learner.predictor.name, reader)

    def _bounded(self, grids: Grids) -> Finder:
        """Unless told how many patterns to find, keep the classifier quick to fit."""
        plugin = self.encoder.plugin
        if getattr(plugin, "max_expressions", 0) is None:
            zones = _check_zones(self.zones, grids.axes, len(grids.variables))
            columns = _USUAL_COLUMNS["text" if grids.kind == "text" else "other"]
            most = max(_FEWEST_EXPRESSIONS, columns // zones)
            plugin = attrs.evolve(plugin, max_expressions=most)
        return Finder(relations=self.relations, encoder=attrs.evolve(self.encoder, plugin=plugin))


def fit_grids(
    data: Any,
    classes: Sequence[Any],
    relations: object = None,
    *,
    axes: Sequence[str] | None = None,
    **options: Any,
) -> GridClassifier:
    """Fit a classifier to a stack of images, a list of texts, or named arrays.

    Args:
        data: The samples, as `find_patterns` takes them.
        classes: Each sample's class.
        relations: What a pattern may join, as for `find_patterns`.
        axes: The names of an array's axes.
        **options: Those of `find_patterns`, and `evidence`, `zones`, `counts_encoder` and
            `predictor`, as the task "classify-grids" has them.

    Returns:
        The classifier, with `predict`, `proba` and `save`.

    Example:
        >>> model = fit_grids(["aaaa aaa", "bbb bbbb"] * 20, ["a", "b"] * 20)
        >>> model.predict(["bbbb bbb"])
        ['b']
    """
    reading = {key: options.pop(key) for key in _READING if key in options}
    search = attrs.asdict(finder(relations, **options), recurse=False)
    return fill(GridLearner, search | reading).fit(as_grids(data, axes), classes)


def _cells(patterns: Patterns, grids: Grids) -> Bits:
    """Every state of the parse, zeros included."""
    return patterns.language.transform(_stacked(grids).bits(patterns.language.inputs))


def _stacked(grids: Any) -> Any:
    """A predictor that reads cells takes the first axis for the samples."""
    return attrs.evolve(grids, stacked=True) if isinstance(grids, Documents) else grids


def _check_zones(zones: int, axes: Sequence[str], variables: int) -> int:
    """The number of zones in a sample."""
    total = int(zones ** (len(axes) - 1))
    if zones < 1 or total * variables > MAX_COLUMNS:
        raise InputError(f"zones times patterns must be from 1 to {MAX_COLUMNS:,}")
    return total
