"""A table in memory: named columns of numbers or of categories, with missing cells."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError, unknown
from ruleweave.tables.formats import Format

Kind = Literal["number", "date", "text"]
Rows = NDArray[np.integer[Any]] | NDArray[np.bool_] | slice
MISSING = -1


@attrs.frozen(eq=False)
class Numbers:
    """A column of numbers, or of dates as days since 1970. A missing cell is NaN.

    `format` says how its source wrote it. An `identifier` only numbers the rows.
    """

    name: str
    values: NDArray[np.float64]
    kind: Kind = "number"
    format: Format = attrs.Factory(Format)
    identifier: bool = False

    def missing(self) -> NDArray[np.bool_]:
        """Which cells are missing."""
        return np.isnan(self.values)

    def take(self, rows: Rows) -> "Numbers":
        """The same column, with only these rows."""
        return Numbers(self.name, self.values[rows], self.kind, self.format, self.identifier)


@attrs.frozen(eq=False)
class Categories:
    """A column of text. Each code indexes `levels` or is MISSING; a level may go unused."""

    name: str
    codes: NDArray[np.int32]
    levels: tuple[str, ...]
    kind: Kind = attrs.field(default="text", init=False)

    def missing(self) -> NDArray[np.bool_]:
        """Which cells are missing."""
        return np.less(self.codes, 0)

    def take(self, rows: Rows) -> "Categories":
        """The same column, with only these rows."""
        return Categories(self.name, self.codes[rows], self.levels)

    def totals(self, weights: NDArray[np.float64] | None = None) -> NDArray[Any]:
        """How many rows, or how much weight, each level has."""
        return np.bincount(self.codes + 1, weights, len(self.levels) + 1)[1:]

    def spread(self, by_level: Iterable[Any], missing: Any, dtype: Any) -> NDArray[Any]:
        """One value per row, from one value per level and one for missing cells."""
        return np.array([*by_level, missing], dtype).take(self.codes)


Column = Numbers | Categories


@attrs.frozen(eq=False, slots=False)
class Table:
    """Columns of `rows` cells each, with distinct names."""

    columns: tuple[Column, ...]
    rows: int

    @classmethod
    def of(cls, column: Column) -> "Table":
        """A table of one column."""
        return cls((column,), len(column.values if isinstance(column, Numbers) else column.codes))

    @cached_property
    def by_name(self) -> dict[str, Column]:
        """The columns, in order."""
        return {column.name: column for column in self.columns}

    @property
    def kinds(self) -> dict[str, Kind]:
        """What each column holds."""
        return {column.name: column.kind for column in self.columns}

    @property
    def formats(self) -> dict[str, Format]:
        """How each column of numbers or dates was written."""
        return {each.name: each.format for each in self.columns if isinstance(each, Numbers)}

    def __getitem__(self, name: str) -> Column:
        if name not in self.by_name:
            raise InputError(unknown("column", name, self.by_name))
        return self.by_name[name]

    def take(self, rows: Rows) -> "Table":
        """The same columns, with only these rows."""
        count = len(np.empty(self.rows, np.bool_)[rows])
        return Table(tuple(column.take(rows) for column in self.columns), count)

    def select(self, names: Iterable[str]) -> "Table":
        """Only these columns, in this order."""
        return Table(tuple(self[name] for name in names), self.rows)
