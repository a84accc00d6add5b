"""What monotone constraints ask of a model's terms.

A term is a product of degrees from 0 to 1. If it only grows with a column, the model is monotone in
that column as long as the term's effects have the right signs.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import Cause, Condition
from ruleweave.tables.table import Numbers, Table
from ruleweave_plugins.tasks.classify.models.terms import Direction, Term
from ruleweave_toolkit.bins import fit_bins
from ruleweave_toolkit.formulas import Formula, Operation, operands

Trend = frozenset[int]
"""The ways that something may move as a column grows: 1 is up and -1 down."""

FLAT, UP, DOWN, EITHER = Trend(), Trend({1}), Trend({-1}), Trend({1, -1})
_TRENDS = {">": UP, ">=": UP, "<": DOWN, "<=": DOWN, "is missing": FLAT, "is present": FLAT}
_KNOTS = 6


@attrs.frozen(eq=False)
class Monotone:
    """Some directions. `table` has the training rows, with the `derived` columns."""

    directions: Sequence[Direction]
    derived: Mapping[str, Formula]
    table: Table
    classes: int

    def signs(self, cause: Cause) -> NDArray[np.bool_]:
        """Whether a term's effect may be negative, and whether positive: shape (2, classes)."""
        allowed = np.ones((2, self.classes), np.bool_)
        for direction in self.directions:
            named = np.arange(self.classes) == direction.label
            for way in self._trend(cause, direction.column):
                gains = named == ((way > 0) == direction.raises)
                allowed &= [~gains, gains]
        return allowed

    def obeyed_by(self, term: Term) -> bool:
        """Whether a term moves each class only in its direction, against every other class."""
        effects = np.array(term.effects)
        return all(
            (way * (1 if each.raises else -1) * (effects[each.label] - effects) >= 0).all()
            for each in self.directions
            for way in self._trend(term.cause, each.column)
        )

    def usable(self, terms: Sequence[Term]) -> list[Term]:
        """The terms that can be monotone. The columns of any that cannot get curves instead."""
        kept = [term for term in terms if self.signs(term.cause).any()]
        lost = {name for term in set(terms) - set(kept) for name in term.columns}
        lost |= {raw for name in lost for raw in operands(self.derived.get(name, name))}
        lost -= {term.columns[0] for term in kept if term.is_ramp}
        columns = (each for each in self.table.columns if each.name in lost)
        added = [ramp for each in columns if isinstance(each, Numbers) for ramp in _ramps(each)]
        curves = [Term((ramp,), (0.0,) * self.classes, averaged=True) for ramp in added]
        return kept + [term for term in curves if self.signs(term.cause).any()]

    def _trend(self, cause: Cause, column: str) -> Trend:
        """How a cause's degree moves."""
        ways: set[int] = set()
        for condition in cause:
            formula = self.derived.get(condition.column, condition.column)
            inner = UP if condition.column == column else self._formula_trend(formula, column)
            ways |= _composed(_condition_trend(condition), inner)
        return Trend(ways)

    def _formula_trend(self, formula: Formula, column: str) -> Trend:
        if not isinstance(formula, Operation):
            return UP if formula == column else FLAT
        left, right = (self._formula_trend(each, column) for each in (formula.left, formula.right))
        if formula.operator in "-/":
            right = _composed(right, DOWN)
        if formula.operator in "+-":
            return left | right
        return _composed(left, self._sign(formula.right)) | _composed(
            right, self._sign(formula.left)
        )

    def _sign(self, formula: Formula) -> Trend:
        """A column that was never negative in training is taken to stay so."""
        if isinstance(formula, Operation):
            return EITHER
        if not isinstance(formula, str):
            return UP if formula >= 0 else DOWN
        column = self.table[formula]
        return UP if isinstance(column, Numbers) and not (column.values < 0).any() else EITHER


def _condition_trend(condition: Condition) -> Trend:
    if condition.operator == "from":
        start, end = map(float, condition.values)
        return UP if start < end else DOWN
    return _TRENDS.get(condition.operator, EITHER)


def _composed(outer: Trend, inner: Trend) -> Trend:
    return Trend(first * second for first in outer for second in inner)


def _ramps(column: Numbers) -> list[Condition]:
    """Ramps between a few quantiles of a column."""
    cuts = fit_bins(column, 4 * _KNOTS).cuts
    knots = sorted({cuts[at * (len(cuts) - 1) // (_KNOTS - 1)] for at in range(_KNOTS) if cuts})
    if len(knots) == 1:
        return [Condition.of(column.name, column.kind, ">", knots)]
    return [Condition.of(column.name, column.kind, "from", pair) for pair in pairwise(knots)]
