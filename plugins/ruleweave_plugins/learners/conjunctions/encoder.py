"""The plugin: its options, and the fitted encoder."""

from collections.abc import Iterator

import attrs
import numpy as np
from attrs.validators import ge, le
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import MISSING, Bits, Variable
from ruleweave.tables.conditions import Cause, format_cause, matches
from ruleweave.tables.contracts import Effects, PredictorPlugin
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_plugins.learners.conjunctions.columns import code_table
from ruleweave_plugins.learners.conjunctions.learning import learn
from ruleweave_plugins.learners.conjunctions.terms import terms
from ruleweave_toolkit.encoders import as_table
from ruleweave_toolkit.logistic.classes import class_effects, seen_classes
from ruleweave_toolkit.logistic.regression import one_thread


@attrs.frozen(eq=False)
class Terms:
    """One bit for each cause, with the `effects` that were fitted during the search."""

    causes: tuple[Cause, ...]
    effects: Effects

    def transform(self, data: Table | Bits) -> Bits:
        """Which causes hold. A cell that is in none of its column's bins leaves them undefined."""
        table = as_table(data)
        variables = [
            Variable(format_cause(cause), column, exclusive=True)
            if (column := _only_column(cause)) is not None
            else Variable(format_cause(cause))
            for cause in self.causes
        ]
        return Bits.from_arrays(variables, self._states(table), shape=(table.rows,))

    def _states(self, table: Table) -> Iterator[NDArray[np.int8]]:
        known: dict[str, NDArray[np.bool_]] = {}
        for cause in self.causes:
            if (column := _only_column(cause)) is not None:
                known[column] = known.get(column, False) | matches(cause, table)
        for cause in self.causes:
            held, column = matches(cause, table).astype(np.int8), _only_column(cause)
            yield held if column is None else np.where(known[column], held, np.int8(MISSING))


@attrs.frozen
class Conjunctions:
    """Bins of each column, and conjunctions that shorten the description of the classes.

    `rules` is the most rules that join columns: in all with two classes, and otherwise that many
    times the number of classes. With 0, every column acts alone. `conditions` is the most that one
    rule may have.
    """

    rules: int = attrs.field(default=40, validator=[ge(0), le(1000)])
    conditions: int = attrs.field(default=4, validator=[ge(1), le(16)])

    def fit(
        self,
        data: Table | Bits,
        labels: Labels | None = None,
        predictor: PredictorPlugin | None = None,
    ) -> Terms:
        """Search for the terms, fitting a logistic model over them on the way."""
        if labels is None:
            raise InputError("the encoder 'conjunctions' needs each row's class")
        table, seen = as_table(data), seen_classes(labels)
        if seen.classes < 2:
            return Terms((), class_effects(labels, np.zeros(1), np.zeros((0, 1))))
        with one_thread():
            coded = code_table(table, seen)
            intercepts, effects = terms(coded, learn(coded, self.rules, self.conditions))
        weights = np.array(list(effects.values())).reshape(len(effects), len(intercepts))
        return Terms(tuple(effects), class_effects(labels, intercepts, weights))


def _only_column(cause: Cause) -> str | None:
    return cause[0].column if all(each.column == cause[0].column for each in cause) else None
