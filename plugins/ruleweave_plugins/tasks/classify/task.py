"""From a CSV file to a model and its evaluation: `task = "classify"`, `fit` and `evaluate`."""

import json
import logging
from functools import cached_property
from pathlib import Path
from typing import Annotated

import attrs
from attrs.validators import ge, le

from ruleweave.defaults import DEFAULT_ENCODER, DEFAULT_PREDICTOR
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice, choose
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import cost_matrix
from ruleweave_plugins.tasks.classify.evaluation import Evaluation, assess, cross_validate
from ruleweave_plugins.tasks.classify.examples import Examples, read_examples
from ruleweave_plugins.tasks.classify.learner import Learner, is_identifier
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.output import report, show
from ruleweave_plugins.tasks.classify.rules.findings import Finding, consult, warn
from ruleweave_plugins.tasks.classify.saving.model_file import load_model, save_model
from ruleweave_plugins.tasks.classify.saving.rule_file import to_rules

_OUTPUTS = ("evaluation.json", "report.html", "model.npz", "model.rules")


@attrs.frozen(slots=False)
class ClassifyTask:
    """Learn the column `target` of `data`. Measure on `test`, or else by `folds` cut by `seed`.

    `costs` gives the cost of missing a class, or of each prediction for it. `weights` names a
    column of sample weights, `ignore` columns to leave out, and `text` columns of digits that are
    codes.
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
    folds: int = attrs.field(default=5, validator=[ge(2), le(1000)])
    seed: int = attrs.field(default=0, validator=[ge(0), le(2**32 - 1)])

    @cached_property
    def learner(self) -> Learner:
        """The encoder, predictor, rules and costs."""
        return Learner(self.encoder, self.predictor, self.rules, self.costs)

    @cached_property
    def examples(self) -> Examples:
        """The training rows."""
        examples = read_examples(
            self.data, self.target, weights=self.weights, ignore=self.ignore, text=self.text
        )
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
    def evaluation(self) -> Evaluation:
        """How well it predicts rows that it has not seen."""
        if self.test is None:
            return cross_validate(self.learner, self.examples, self.folds, self.seed)
        return assess(self.classifier, self.test, self.weights)

    def check_outputs(self, *paths: Path | None) -> None:
        """Refuse outputs that cannot be written, or that would replace an input or each other."""
        _check_outputs(paths, [self.data, self.test, self.rules])

    def check(self) -> None:
        """Read the inputs, and match the rules and costs to them."""
        consult(self.learner.rules, self.examples)
        cost_matrix(self.costs, self.examples.classes)
        if self.test:
            read_examples(self.test, self.target, kinds={})

    def run(self, out: Path) -> str:
        """Write the evaluation, the report, the model and, if it has one, its rule file."""
        figures, page, model, rules = (out / name for name in _OUTPUTS)
        self.check_outputs(figures, page, model, rules)
        write_text(figures, json.dumps(self.evaluation.figures(), indent=2) + "\n")
        write_text(page, report.html_report(self.classifier, self.evaluation))
        save_model(self.classifier, model)
        if isinstance(self.classifier.model, Scorecard):
            write_text(rules, to_rules(self.classifier))
        parts = [show.headline(self.classifier), report.summary(self.evaluation)]
        return "\n\n".join([*parts, *map(str, show.expert_sections(self.classifier))]) + "\n"


@attrs.frozen(slots=False)
class ModelTest:
    """Measure a saved `model` on the rows of `data`. `target` is the model's own by default."""

    model: Path
    data: Path
    target: str | None = None
    weights: str | None = None
    findings: tuple[Finding, ...] = attrs.field(default=(), init=False)

    @cached_property
    def classifier(self) -> Classifier:
        """The model."""
        loaded = load_model(self.model)
        return attrs.evolve(loaded, target=self.target or loaded.target)

    @cached_property
    def evaluation(self) -> Evaluation:
        """How well it predicts these rows."""
        return assess(self.classifier, self.data, self.weights)

    def check_outputs(self, *paths: Path | None) -> None:
        """Refuse outputs that cannot be written, or that would replace an input or each other."""
        _check_outputs(paths, [self.model, self.data])


def _check_outputs(paths: tuple[Path | None, ...], inputs: list[Path | None]) -> None:
    outputs = [path for path in paths if path]
    for path in outputs:
        check_writable(path, *inputs)
        if [other.resolve() for other in outputs].count(path.resolve()) > 1:
            raise InputError("two outputs would be written to this file", path)
