"""Fitting a classifier: an encoder and a predictor chosen by name, an expert's rules, and costs."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ruleweave.defaults import DEFAULT_ENCODER, DEFAULT_PREDICTOR
from ruleweave.errors import InputError
from ruleweave.options import Choice, choose
from ruleweave.tables.conditions import Condition
from ruleweave.tables.contracts import Additive, Readable
from ruleweave.tables.table import Categories, Table
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import Costs, cost_matrix
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.fitting.priors import fit_priors
from ruleweave_plugins.tasks.classify.fitting.refit import refit
from ruleweave_plugins.tasks.classify.models.folding import adopt, fold
from ruleweave_plugins.tasks.classify.models.pipeline import Pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.tally import tally_columns
from ruleweave_plugins.tasks.classify.models.terms import Term, used_by
from ruleweave_plugins.tasks.classify.reading.leaks import is_identifier
from ruleweave_plugins.tasks.classify.rules.advice import Advice, consult
from ruleweave_plugins.tasks.classify.rules.expert import Expert
from ruleweave_plugins.tasks.classify.rules.findings import judge
from ruleweave_plugins.tasks.classify.rules.vocabulary import (
    TableRules,
    Vocabulary,
)
from ruleweave_plugins.tasks.classify.saving.model_file import read_rules
from ruleweave_toolkit.bins import is_personal
from ruleweave_toolkit.encoders import storable
from ruleweave_toolkit.formulas import extend
from ruleweave_toolkit.searching import Searching


def _as_encoder(spec: object) -> Choice:
    return choose("encoder", spec)


def _as_predictor(spec: object) -> Choice:
    return choose("predictor", spec)


def _as_rules(rules: Any) -> TableRules:
    return rules if isinstance(rules, TableRules) else read_rules(rules)


@attrs.frozen(eq=False)
class Learner:
    """How to fit a classifier to a table.

    Args:
        encoder: A plugin's name, with any options, as in "conjunctions:rules=10".
        predictor: Likewise. The defaults give a scorecard, and "reexpression" with "naive-bayes"
            is the article's pipeline.
        rules: An expert's rules, as text or as the `Path` of a file. If the file is a whole
            model, its terms are kept and only their effects are fitted.
        costs: {class: cost of missing it}, {true class: {predicted class: cost}} or a matrix. The
            classifier then predicts the class of least expected cost.

    Example:
        >>> from ruleweave import Learner, read_examples
        >>> examples = read_examples({"size": [1, 2, 8, 9] * 9, "fits": [*"nnyy"] * 9}, "fits")
        >>> model = Learner(rules="size raises y; size > 20 -> n : 90%").fit(examples)
        >>> model.predict({"size": [1, 9, 30]})
        ['n', 'y', 'n']
    """

    encoder: Choice = attrs.field(
        factory=lambda: _as_encoder(DEFAULT_ENCODER), converter=_as_encoder
    )
    predictor: Choice = attrs.field(
        factory=lambda: _as_predictor(DEFAULT_PREDICTOR), converter=_as_predictor
    )
    rules: TableRules = attrs.field(default=None, converter=_as_rules)
    costs: Costs | None = None

    def fit(self, examples: Examples) -> Classifier:
        """Learn from every column but those that are empty or only identify the rows."""
        table, classes = examples.table, examples.classes
        advice = consult(self.rules, examples)
        stated = Vocabulary(table.kinds, classes, self.rules.source).costs(self.rules)
        costs = cost_matrix(stated if self.costs is None else self.costs, classes)
        if advice.is_model:
            model: Scorecard | Pipeline = _refitted([t for t, _ in advice.terms], advice, table)
        else:
            model = self._model(informative(table), advice)
        model, expert = _advised(self._monotone(model, advice, table), advice, table)
        findings = judge(advice, classes)
        return Classifier(
            examples.target, classes, table.kinds, model, expert, costs, findings, table.formats
        )

    def _monotone(
        self, model: Scorecard | Pipeline, advice: Advice, table: Table
    ) -> Scorecard | Pipeline:
        """The model, refitted if any of its terms goes against the expert's directions."""
        if not advice.directions:
            return model
        if isinstance(model, Pipeline):
            cause = f"a model of {self.encoder.name} is no scorecard, so it cannot be kept monotone"
            raise InputError(cause, self.rules.source, advice.directions[0].line)
        advice = advice.with_derived(model.derived)
        if all(map(advice.monotone.obeyed_by, model.terms)):
            return model
        return _refitted(model.terms, advice, table)

    def _model(self, table: Table, advice: Advice) -> Scorecard | Pipeline:
        plugin, labels = self.predictor.plugin, advice.labels
        if isinstance(self.encoder.plugin, Searching) and self.predictor.name == DEFAULT_PREDICTOR:
            found = self.encoder.plugin.search(extend(table, advice.derived), labels)
            return adopt(found.over(advice.derived), table, labels)
        encoder = self.encoder.plugin.fit(table, labels, plugin)
        bits = encoder.transform(table)
        predictor = plugin.fit(bits, labels)
        if isinstance(encoder, Readable) and isinstance(predictor, Additive):
            return fold(encoder, predictor.effects, table, labels)
        if (stored := storable(encoder, table)) is not encoder:
            encoder, bits = stored, stored.transform(table)
            predictor = plugin.fit(bits, labels)
        choices = (self.encoder, self.predictor)
        columns = (each for each in table.columns if isinstance(each, Categories))
        texts = (each.name for each in columns if not is_personal(each, labels.weights))
        tallies = tally_columns(table, labels, [(Condition(name, "is present"),) for name in texts])
        return Pipeline(choices, encoder, predictor, table.kinds, bits.totals()[0], tallies)


def _refitted(terms: Sequence[Term], advice: Advice, table: Table) -> Scorecard:
    fitted = refit(terms, advice.table, advice.labels, advice.monotone)
    kept = (term for term in fitted if advice.is_model or any(term.effects) or not term.cause)
    return Scorecard.counted(kept, advice.derived, table, advice.labels)


def _advised(
    model: Scorecard | Pipeline, advice: Advice, table: Table
) -> tuple[Scorecard | Pipeline, Expert]:
    """The model with a term for each of the expert's beliefs, and the rules that apply after it."""
    priors, terms, rule_sets = advice.resolved()
    if priors:
        scores = np.log(model.proba(table).clip(1e-300))
        terms += fit_priors(priors, scores, advice.table, advice.labels, advice.monotone)
    if isinstance(model, Scorecard):
        derived = {**model.derived, **advice.derived}
        if terms:
            model = Scorecard.counted([*model.terms, *terms], derived, table, advice.labels)
        usable = {*table.kinds, *model.derived}
        directions = tuple(each for each in advice.directions if each.column in usable)
        model, terms = attrs.evolve(model, directions=directions), []
    else:
        terms = [attrs.evolve(term, averaged=False) for term in terms]
    tested = used_by([t.cause for t in terms] + [s.cause for s in rule_sets], advice.derived)
    return model, Expert(table.kinds, advice.labels.classes, tuple(terms), rule_sets, tested)


def informative(table: Table) -> Table:
    """The table without the columns that are empty or only identify the rows."""
    filled = (each for each in table.columns if not each.missing().all())
    return table.select(each.name for each in filled if not is_identifier(each))
