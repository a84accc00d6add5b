"""`task = "classify-grids"`."""

import json
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ruleweave.errors import InputError
from ruleweave.files import write_text
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.folds import splits
from ruleweave_plugins.tasks.classify.held_out import Evaluation, on_test_set
from ruleweave_plugins.tasks.patterns.classifier import GridClassifier, GridLearner
from ruleweave_plugins.tasks.patterns.reading.cells import Cells
from ruleweave_plugins.tasks.patterns.reading.inputs import Source


@attrs.frozen(kw_only=True, slots=False)
class ClassifyGridsTask(GridLearner):
    """Measure a classifier of `data` on a `test` set, or else by cross-validation in `folds`.

    `read` says how to read both. `first` keeps only so many steps of an axis, as in {turn = 3}.
    """

    data: Path
    test: Path | None = None
    read: Source = attrs.Factory(Source)
    first: dict[str, int] = attrs.Factory(dict)
    folds: int = 5
    seed: int = attrs.field(
        default=0, validator=[attrs.validators.ge(0), attrs.validators.lt(2**32)]
    )

    def check(self) -> None:
        """Read the data and the specs."""
        grids, classes = self._samples(self.data)
        labels = self.labels(grids, classes)[1]
        self.check_relations(grids)
        if self.test:
            self._samples(self.test)
        else:
            splits(labels, self.folds, self.seed)

    def run(self, out: Path) -> str:
        """Write evaluation.json, and the classifier fitted to all of `data` as classifier.model."""
        grids, classes = self._samples(self.data)
        model = self.fit(grids, classes)
        model.save(out / "classifier.model")
        if self.test:
            evaluation = self._assess(model, *self._samples(self.test))
        else:
            evaluation = self.cross_validate(grids, classes, self.folds, self.seed)
        write_text(out / "evaluation.json", json.dumps(evaluation.figures(), indent=2) + "\n")
        return (
            f"Error {evaluation.error:.2%} and log-loss {evaluation.log_loss:.4f} "
            f"on {len(evaluation.labels):,} samples ({evaluation.method})."
        )

    def _assess(self, model: GridClassifier, test: Any, truth: list[str]) -> Evaluation:
        names, codes = np.unique(truth, return_inverse=True)
        labels = Labels(codes.astype(np.int32), len(names))
        found = on_test_set(model.proba(test), model.classes, labels, names.tolist())
        return attrs.evolve(found, method="test set")

    def _samples(self, path: Path) -> tuple[Any, list[str]]:
        """The samples that have a class, and those classes."""
        grids, classes = self.source(self.read).read(path)
        if not hasattr(grids, "kind"):
            raise InputError(
                'this is a table; set read.shape or read.text, or task = "classify"', path
            )
        if not classes or not any(classes):
            raise InputError("no sample has a class; set read.target, or use subfolders", path)
        if len(classes) != len(grids):
            raise InputError(f"there are {len(grids)} samples but {len(classes)} classes", path)
        for axis, count in self.first.items():
            if count < 1 or not isinstance(grids, Cells) or axis not in grids.axes[1:]:
                raise InputError(f"cannot keep {count} steps of {axis!r} in each sample", "first")
            grids = grids.first(axis, count)
        return grids.take(np.flatnonzero(np.array(classes) != "")), list(filter(None, classes))
