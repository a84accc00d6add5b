"""Fitting a classifier: an encoder and a predictor chosen by name, an expert's rules, and costs."""

import re
from typing import Any, Protocol, runtime_checkable

import attrs
import numpy as np

from ruleweave.defaults import DEFAULT_ENCODER, DEFAULT_PREDICTOR
from ruleweave.options import Choice, choose
from ruleweave.tables.conditions import Condition
from ruleweave.tables.contracts import Additive, Adopting, Readable
from ruleweave.tables.labels import Labels, as_counts
from ruleweave.tables.table import Categories, Column, Table
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import Costs, cost_matrix
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.models.folding import fold
from ruleweave_plugins.tasks.classify.models.pipeline import Pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.tally import tally_columns
from ruleweave_plugins.tasks.classify.rules.findings import consult
from ruleweave_plugins.tasks.classify.rules.vocabulary import TableRules, read_table_rules
from ruleweave_toolkit.encoders import storable

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|key)|index|idx|row|row.?(id|no|num|number)|no\.?|unnamed: 0|column 1)"
    r"|.*[a-z]I[dD]"
)
_ENOUGH_ROWS = 20


@runtime_checkable
class _Searched(Readable, Additive, Protocol):
    """An encoder that has fitted effects for its own bits."""


def _as_encoder(spec: object) -> Choice:
    return choose("encoder", spec)


def _as_predictor(spec: object) -> Choice:
    return choose("predictor", spec)


def _as_rules(rules: Any) -> TableRules:
    return rules if isinstance(rules, TableRules) else read_table_rules(rules)


@attrs.frozen(eq=False)
class Learner:
    """`encoder` and `predictor` are names, with any options. `rules` is rule text or a `Path`."""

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
        labels = attrs.evolve(examples.labels, weights=as_counts(examples.labels.weights))
        expert, findings = consult(self.rules, attrs.evolve(examples, labels=labels))
        costs = cost_matrix(self.costs, classes)
        model = self._model(informative(table), labels)
        return Classifier(
            examples.target, classes, table.kinds, model, expert, costs, findings, table.formats
        )

    def _model(self, table: Table, labels: Labels) -> Scorecard | Pipeline:
        plugin = self.predictor.plugin
        encoder = self.encoder.plugin.fit(table, labels, plugin)
        if isinstance(encoder, _Searched) and isinstance(plugin, Adopting):
            adopted: Any = plugin.adopt(encoder.effects)
            return fold(encoder, adopted.effects, table, labels)
        bits = encoder.transform(table)
        predictor = plugin.fit(bits, labels)
        if isinstance(encoder, Readable) and isinstance(predictor, Additive):
            return fold(encoder, predictor.effects, table, labels)
        if (stored := storable(encoder, table)) is not encoder:
            encoder, bits = stored, stored.transform(table)
            predictor = plugin.fit(bits, labels)
        choices = (self.encoder, self.predictor)
        texts = (name for name, kind in table.kinds.items() if kind == "text")
        tallies = tally_columns(table, labels, [(Condition(name, "is present"),) for name in texts])
        return Pipeline(choices, encoder, predictor, table.kinds, bits.totals()[0], tallies)


def informative(table: Table) -> Table:
    """The table without the columns that are empty or only identify the rows."""
    filled = (each for each in table.columns if not each.missing().all())
    return table.select(each.name for each in filled if not is_identifier(each))


def is_identifier(column: Column) -> bool:
    """Text that hardly ever repeats, or whole numbers that never do and are named like a key.

    A numbered key would give away a file that is sorted by class.
    """
    if isinstance(column, Categories):
        totals = column.totals()
        distinct = np.count_nonzero(totals)
        return bool(distinct >= _ENOUGH_ROWS and distinct > 0.9 * totals.sum())
    if column.kind != "number" or not _ID_NAME.fullmatch(column.name[-100:]):
        return False
    values = column.values
    return bool((values % 1 == 0).all() and len(np.unique(values)) == len(values) >= _ENOUGH_ROWS)
