"""From a table to a model and its evaluation: `task = "classify"`, `fit` and `evaluate`."""

import json
import logging
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, cast

import attrs
from attrs.validators import ge, le

from ruleweave.defaults import DEFAULT_ENCODER, DEFAULT_PREDICTOR
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice, choose
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import cost_matrix
from ruleweave_plugins.tasks.classify.evaluation import (
    Folding,
    assess,
    plan_folds,
    validate,
    without,
)
from ruleweave_plugins.tasks.classify.examples import Examples, read_examples
from ruleweave_plugins.tasks.classify.held_out import Evaluation, class_code
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.output import measured, report, show
from ruleweave_plugins.tasks.classify.reading.files import TableFile, read_sheet
from ruleweave_plugins.tasks.classify.reading.leaks import is_identifier
from ruleweave_plugins.tasks.classify.reading.sheet import Setting, Sheet
from ruleweave_plugins.tasks.classify.rules.findings import Finding, warn
from ruleweave_plugins.tasks.classify.rules.syntax import ColumnLine
from ruleweave_plugins.tasks.classify.saving.model_file import load_model, save_model
from ruleweave_plugins.tasks.classify.saving.rule_file import to_rules
from ruleweave_toolkit.spelling import find_name


@attrs.frozen(slots=False)
class ClassifyTask:
    """Learn the column `target` of `data`. Measure on `test`, or else by `folds` cut by `seed`.

    `costs` gives the cost of missing a class, or of each prediction for it. `weights` names a
    column of sample weights, `ignore` columns to leave out, and `text` columns of digits that are
    codes. Folds keep the rows of one `group` together, or follow the columns of `time`.
    `positive` is the class that thresholds flag. `reader` reads the files, if their suffix does
    not say enough, and `formats` say what some columns hold.
    """

    data: Path
    target: str
    test: Path | None = None
    encoder: Annotated[Choice, "encoder"] = attrs.Factory(
        lambda: choose("encoder", DEFAULT_ENCODER)
    )
    predictor: Annotated[Choice, "predictor"] = attrs.Factory(
        lambda: choose("predictor", DEFAULT_PREDICTOR)
    )
    rules: Path | None = None
    costs: dict[str, float | dict[str, float]] | None = None
    weights: str | None = None
    ignore: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    reader: Annotated[Choice, "reader"] | None = None
    formats: dict[str, str] = attrs.Factory(dict)
    group: str | None = None
    time: tuple[str, ...] = ()
    positive: str | None = None
    folds: int = attrs.field(default=5, validator=[ge(2), le(1000)])
    seed: int = attrs.field(default=0, validator=[ge(0), le(2**32 - 1)])

    @cached_property
    def learner(self) -> Learner:
        """The encoder, predictor, rules and costs."""
        return Learner(self.encoder, self.predictor, self.rules, self.costs)

    @property
    def inputs(self) -> list[Path | None]:
        """The files that are read."""
        return [self.data, self.test, self.rules]

    def _sheet(self) -> Sheet:
        """The data. A model that is refitted says what its columns hold, unless `formats` do."""
        sheet = read_sheet(TableFile(self.data, self.reader, self.formats), [self.target])
        stated = {
            name: Setting(cast(Kind, line.kind), attrs.evolve(line.format, usual=None, years=None))
            for line in self.learner.rules.only(ColumnLine)
            if (name := find_name(str(line.column), sheet.cells))
            and (line.kind != "number" or line.format.decimal == ",")  # others may be identifiers
        }
        return attrs.evolve(sheet, settings={**stated, **sheet.settings})

    @cached_property
    def _rows(self) -> Examples:
        """The training rows, with the columns that only the folds use."""
        for_folds = [self.group or "", *self.time]
        return read_examples(
            self._sheet(),
            self.target,
            weights=self.weights,
            ignore=[name for name in self.ignore if not find_name(name, for_folds)],
            text=[*self.text, self.group] if self.group else self.text,
        )

    @cached_property
    def examples(self) -> Examples:
        """The training rows."""
        hidden = [name for name in self.time if find_name(name, self.ignore)]
        examples = without(self._rows, [*hidden, self.group] if self.group else hidden)
        keys = [c.name for c in examples.table.columns if is_identifier(c)]
        if keys:
            names = ", ".join(map(repr, keys))
            logging.getLogger("ruleweave").info("Left out what only identifies rows: %s.", names)
        return examples

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What the training rows say of each of the expert's lines."""
        return warn(self.learner.rules, self.examples)

    @cached_property
    def classifier(self) -> Classifier:
        """The model of all the training rows."""
        return attrs.evolve(self.learner.fit(self.examples), findings=self.findings)

    @cached_property
    def _test(self) -> Sheet | None:
        """The test file, which is opened before the fit."""
        if self.test is None:
            return None
        sheet = read_sheet(TableFile(self.test, self.reader), [self.target])
        sheet.find(self.target)
        return sheet

    @cached_property
    def _folding(self) -> Folding:
        return plan_folds(self._rows, self.folds, self.seed, self.group, self.time)

    @cached_property
    def evaluation(self) -> Evaluation:
        """How well it predicts rows that it has not seen."""
        self.check()
        if self.test is None:
            return validate(self.learner, self.examples, self._folding, self.positive)
        return assess(self.classifier, self._test, self.weights, self.positive)

    def check(self) -> None:
        """Read the inputs, and match the rules, costs and folds to them."""
        if self.test and (self.group or self.time):
            raise InputError("a test set takes the place of folds, so it takes no group or time")
        cost_matrix(self.costs, self.examples.classes)
        if self.positive is not None:
            class_code(self.positive, self.examples.classes)
        _ = self.findings
        _ = self._test or self._folding

    def run(self, out: Path) -> str:
        """Write the evaluation, the report, the model and, if it has one, its rule file."""
        names = ("evaluation.json", "report.html", "model.npz", "model.rules")
        outputs = Outputs(*(out / name for name in names))
        outputs.check(self)
        self.check()
        if not isinstance(self.classifier.model, Scorecard):
            outputs = attrs.evolve(outputs, rules=None)
        outputs.write(self)
        return f"{show.headline(self.classifier)}\n\n{summary(self)}\n"


@attrs.frozen(slots=False)
class ModelTest:
    """Measure a saved `model` on the rows of `data`. `target` is the model's own by default."""

    model: Path
    data: Path
    target: str | None = None
    weights: str | None = None
    positive: str | None = None
    reader: str | None = None
    formats: dict[str, str] = attrs.Factory(dict)
    findings: tuple[Finding, ...] = attrs.field(default=(), init=False)

    @property
    def inputs(self) -> list[Path | None]:
        """The files that are read."""
        return [self.model, self.data]

    @cached_property
    def classifier(self) -> Classifier:
        """The model."""
        loaded = load_model(self.model)
        return attrs.evolve(loaded, target=self.target or loaded.target)

    @cached_property
    def evaluation(self) -> Evaluation:
        """How well it predicts these rows."""
        data = TableFile(self.data, self.reader, self.formats)
        found = assess(self.classifier, data, self.weights, self.positive)
        return attrs.evolve(found, method="given to a stored model")  # it may have learned them


Job = ClassifyTask | ModelTest


@attrs.frozen
class Outputs:
    """The files that a command or a config asks for. Only what they need is worked out."""

    figures: Path | None = None
    page: Path | None = None
    model: Path | None = None
    rules: Path | None = None

    def check(self, job: Job) -> None:
        """Refuse files that cannot be written, or that would replace an input or each other."""
        paths = [path for path in attrs.astuple(self) if path]
        for path in paths:
            check_writable(path, *job.inputs)
            if [other.resolve() for other in paths].count(path.resolve()) > 1:
                raise InputError("two outputs would be written to this file", path)

    def write(self, job: Job) -> None:
        """Write the files, once all are known to be possible."""
        self.check(job)
        texts = {}
        if self.figures:
            texts[self.figures] = json.dumps(figures(job), indent=2) + "\n"
        if self.page:
            texts[self.page] = report.html_report(job.classifier, job.evaluation)
        if self.rules:
            texts[self.rules] = to_rules(job.classifier)
        if self.model:
            save_model(job.classifier, self.model)
        for path, text in texts.items():
            write_text(path, text)


def figures(job: Job) -> dict[str, Any]:
    """The evaluation, and what the data says of an expert's rules, fit for JSON."""
    judged = {"rules": [each.as_json() for each in job.findings]} if job.findings else {}
    return job.evaluation.figures() | judged


def summary(job: Job) -> str:
    """The same, for people."""
    text = measured.summary(job.evaluation)
    return f"{text}\n\n{show.findings_section(job.findings)}" if job.findings else text
