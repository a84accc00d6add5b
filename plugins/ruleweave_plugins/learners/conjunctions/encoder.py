"""The plugin: its options, its whole model, and its bits for any other predictor."""

import attrs
import numpy as np
from attrs.validators import ge, le

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Variable
from ruleweave.tables.conditions import Cause, format_cause, tested_columns
from ruleweave.tables.contracts import Encoder, PredictorPlugin, State
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Numbers, Table
from ruleweave_plugins.learners.conjunctions.columns import code_table
from ruleweave_plugins.learners.conjunctions.learning import learn
from ruleweave_plugins.learners.conjunctions.terms import terms
from ruleweave_toolkit.bins import fit_bins
from ruleweave_toolkit.encoders import StoredCauses, as_table, load_causes
from ruleweave_toolkit.logistic.classes import class_effects, seen_classes
from ruleweave_toolkit.logistic.regression import one_thread
from ruleweave_toolkit.searching import Found

INTERVALS = 8


@attrs.frozen
class Conjunctions:
    """A curve or table for each column, and the rules and sums that shorten the description.

    `rules` is the most rules that join columns: in all with two classes, and otherwise that many
    times the number of classes. With 0, every column acts alone. `conditions` is the most that one
    rule may have. `derived` is the most sums, ratios and products of columns.
    """

    rules: int = attrs.field(default=40, validator=[ge(0), le(1000)])
    conditions: int = attrs.field(default=4, validator=[ge(1), le(16)])
    derived: int = attrs.field(default=8, validator=[ge(0), le(100)])

    def search(self, table: Table, labels: Labels) -> Found:
        """Search for the terms, fitting a logistic model over them on the way."""
        seen = seen_classes(labels)
        if seen.classes < 2:
            return Found(class_effects(labels, np.zeros(1), np.zeros((0, 1))).base, {}, {})
        joins = self.rules > 0 and self.conditions > 1
        with one_thread():
            learned = learn(
                code_table(table, seen), self.rules, self.conditions, self.derived * joins
            )
            found = terms(learned)
        intercepts = found.pop(())
        weights = np.array(list(found.values())).reshape(len(found), len(intercepts))
        effects = class_effects(labels, intercepts, weights)
        return Found(effects.base, dict(zip(found, effects.one, strict=True)), learned.data.derived)

    def fit(
        self,
        data: Table | Bits,
        labels: Labels | None = None,
        predictor: PredictorPlugin | None = None,
    ) -> Encoder:
        """A bit for each group of levels, interval and rule of a model with no derived columns."""
        if labels is None:
            raise InputError("the encoder 'conjunctions' needs each row's class")
        table = as_table(data)
        found = attrs.evolve(self, derived=0).search(table, labels).effects
        own: dict[Cause, str] = {}
        for cause in found:
            if len(tested_columns(cause)) > 1:
                continue
            if isinstance(column := table[cause[0].column], Numbers):
                bins = fit_bins(column, INTERVALS, labels.weights)
                own |= dict.fromkeys(map(bins.cause, range(len(bins))), column.name)
            else:
                own[cause] = column.name
        joint = (cause for cause in found if len(tested_columns(cause)) > 1)
        rules = [cause for cause in joint if all(each.operator != "from" for each in cause)]
        variables = [Variable(format_cause(c), name, exclusive=True) for c, name in own.items()]
        variables += map(Variable, map(format_cause, rules))
        return StoredCauses((*own, *rules), tuple(variables), tuple(dict.fromkeys(own.values())))

    def load(self, state: State) -> Encoder:
        """Rebuild the bits."""
        return load_causes(state)
