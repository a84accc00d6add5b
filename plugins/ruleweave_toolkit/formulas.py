"""Derived columns: sums, differences, products and ratios of a table's columns of numbers."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.parsing import quote
from ruleweave.tables.conditions import Verbatim, format_name, format_number
from ruleweave.tables.table import Kind, Numbers, Table
from ruleweave_toolkit.spelling import as_number

Floats = NDArray[np.float64]
_FUNCTIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2}


@attrs.frozen
class Operation:
    """Arithmetic on two formulas."""

    operator: Literal["+", "-", "*", "/"]
    left: "Formula"
    right: "Formula"


Formula = str | float | Operation
"""The name of a column, a constant, or an operation."""


def operands(formula: Formula) -> list[str]:
    """The columns that a formula reads, in order, with any repeats."""
    if isinstance(formula, Operation):
        return operands(formula.left) + operands(formula.right)
    return [formula] if isinstance(formula, str) else []


def substitute(formula: Formula, derived: Mapping[str, Formula]) -> Formula:
    """The formula with each `derived` column replaced by its own formula."""
    if isinstance(formula, Operation):
        left, right = substitute(formula.left, derived), substitute(formula.right, derived)
        return Operation(formula.operator, left, right)
    return derived.get(formula, formula) if isinstance(formula, str) else formula


def evaluate(formula: Formula, values_of: Callable[[str], Floats]) -> Floats:
    """Each row's value. It is NaN if an operand is, or if any step is not finite, as 1 / 0 is."""
    with np.errstate(all="ignore"):
        return np.asarray(_evaluate(formula, values_of), np.float64)


def _evaluate(formula: Formula, values_of: Callable[[str], Floats]) -> Any:
    if not isinstance(formula, Operation):
        return values_of(formula) if isinstance(formula, str) else formula
    left, right = _evaluate(formula.left, values_of), _evaluate(formula.right, values_of)
    result = _FUNCTIONS[formula.operator](left, right)
    return np.where(np.isfinite(result), result, np.nan)


def extend(table: Table, derived: Mapping[str, Formula]) -> Table:
    """The table, followed by the derived columns."""

    def values_of(name: str) -> Floats:
        column = table[name]
        assert isinstance(column, Numbers)
        return column.values

    added = (Numbers(name, evaluate(formula, values_of)) for name, formula in derived.items())
    return Table((*table.columns, *added), table.rows) if derived else table


def extend_kinds(kinds: Mapping[str, Kind], derived: Mapping[str, Formula]) -> dict[str, Kind]:
    """The kinds of an extended table's columns."""
    return {**kinds, **dict.fromkeys(sorted(derived), "number")}


def format_formula(formula: Formula) -> Verbatim:
    """A formula as a rule file writes it. This text also names a derived column with no name."""
    if isinstance(formula, str):
        return Verbatim(format_name(formula) if as_number(formula) is None else quote(formula))
    if not isinstance(formula, Operation):
        return Verbatim(format_number(formula))
    binding = _BINDING[formula.operator]
    left, right = _enclosed(formula.left, binding), _enclosed(formula.right, binding + 1)
    return Verbatim(f"{left} {formula.operator} {right}")


def _enclosed(formula: Formula, binding: int) -> str:
    is_loose = isinstance(formula, Operation) and _BINDING[formula.operator] < binding
    return f"({format_formula(formula)})" if is_loose else format_formula(formula)
