"""Conditions on a row's raw cells. Learned rules and an expert's rules mean the same by them."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.parsing import quote
from ruleweave.tables.table import Categories, Kind, Table

Operator = Literal[
    "=", "!=", "<", "<=", ">", ">=", "in", "not in", "is missing", "is present", "from"
]
Value = float | str

EPOCH = datetime(1970, 1, 1)
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_BARE = re.compile(r"\w(?:[\w.+|]|-(?!>))*")


class Verbatim(str):
    """The name of a derived column that is its formula, which a rule file writes unquoted."""


@attrs.frozen
class Condition:
    """A test of one cell: `Condition("age", ">", 24.5)`, `Condition("job", "in", ("a", "b"))`.

    Values are floats for a column of numbers or dates, and text otherwise. A missing cell fails
    every test but `is missing`. Set `dated` on a column of dates, so that values print as dates.
    `Condition("age", "from", (18, 30))` is a ramp, which holds to a `degree` that rises in a
    straight line from 0 at 18 to 1 at 30.
    """

    column: str
    operator: Operator
    value: Value | tuple[Value, ...] | None = None
    dated: bool = False

    @classmethod
    def of(
        cls, column: str, kind: Kind, operator: Operator, values: Sequence[Value] = ()
    ) -> "Condition":
        """The condition that names these values, on a column of this kind."""
        if operator in ("is missing", "is present"):
            return cls(column, operator)
        value = tuple(values) if operator in ("in", "not in", "from") else values[0]
        return cls(column, operator, value, kind == "date")

    @property
    def values(self) -> tuple[Value, ...]:
        """Every value that the condition names."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def holds(self, table: Table) -> NDArray[np.bool_]:
        """Which rows pass, to any degree."""
        if self.operator == "from":
            return self.degree(table) > 0
        column = table[self.column]
        if self.value is None:
            return column.missing() if self.operator == "is missing" else ~column.missing()
        wanted = self.operator not in ("!=", "not in")
        if isinstance(column, Categories):
            named = set(self.values)
            return column.spread(((each in named) == wanted for each in column.levels), False, bool)
        if self.operator in _COMPARISONS:
            return np.asarray(_COMPARISONS[self.operator](column.values, self.value))
        return np.asarray((np.isin(column.values, self.values) == wanted) & ~column.missing())

    def degree(self, table: Table) -> NDArray[np.float64]:
        """How far each row passes, from 0 to 1."""
        column = table[self.column]
        if self.operator != "from" or isinstance(column, Categories):
            return self.holds(table).astype(np.float64)
        start, end = map(float, self.values)
        cells = column.values.clip(min(start, end), max(start, end))
        return np.asarray(np.fmax((cells / 2 - start / 2) / (end / 2 - start / 2), 0.0))

    def __str__(self) -> str:
        if self.operator == "from":
            start, end = (format_value(value, self.dated) for value in self.values)
            return f"{format_name(self.column)} from {start} to {end}"
        values = ", ".join(format_value(value, self.dated) for value in self.values)
        shown = f"{{{values}}}" if isinstance(self.value, tuple) else values
        return f"{format_name(self.column)} {self.operator} {shown}".rstrip()


Cause = tuple[Condition, ...]
"""Conditions that must all hold. The empty cause always holds."""


def matches(cause: Iterable[Condition], table: Table) -> NDArray[np.bool_]:
    """Which rows meet every condition."""
    met = np.ones(table.rows, np.bool_)
    for condition in cause:
        met &= condition.holds(table)
    return met


def degree(cause: Iterable[Condition], table: Table) -> NDArray[np.float64]:
    """How far each row meets a cause: the product of its conditions' degrees."""
    product = np.ones(table.rows)
    for condition in cause:
        product *= condition.degree(table)
    return product


def tested_columns(cause: Iterable[Condition]) -> tuple[str, ...]:
    """The columns that a cause tests, each once."""
    return tuple(dict.fromkeys(condition.column for condition in cause))


def format_cause(cause: Iterable[Condition]) -> str:
    """A cause as a rule file writes it."""
    return ", ".join(map(str, cause))


def format_name(name: str) -> str:
    """A column, class or level as a rule file writes it: quoted unless it is a plain word."""
    return name if isinstance(name, Verbatim) or _BARE.fullmatch(name) else quote(name)


def format_value(value: Value, dated: bool = False) -> str:
    """A value as a rule file writes it."""
    text = value if isinstance(value, str) else format_number(value, dated)
    return format_name(text) if isinstance(value, str) or ":" in text else text


def format_number(value: float, dated: bool = False) -> str:
    """The shortest text that reads back as exactly this number or date."""
    if dated and -700_000 < value < 2_900_000:
        moment = EPOCH + timedelta(seconds=round(value * 86400))
        if days(moment) == value:
            return moment.isoformat().removesuffix("T00:00:00")
    text = repr(float(value) + 0.0)
    return f"{value:.17e}" if dated else text.removesuffix(".0")


def days(moment: datetime) -> float:
    """A moment as a cell of a date column. One with a time zone is taken in UTC."""
    offset = moment.utcoffset() or timedelta()
    return (moment.replace(tzinfo=None) - EPOCH - offset).total_seconds() / 86400
