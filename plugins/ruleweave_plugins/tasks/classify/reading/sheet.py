"""Raw columns from a file or a frame, and how each becomes numbers, dates or categories."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ruleweave.errors import InputError, unknown
from ruleweave.tables.conditions import format_number
from ruleweave.tables.table import MISSING, Categories, Column, Kind, Numbers, Table
from ruleweave_plugins.tasks.classify.reading import numbers
from ruleweave_plugins.tasks.classify.reading.arrow import (
    BadCell,
    Texts,
    factorise,
    from_numpy,
    from_strings,
)
from ruleweave_plugins.tasks.classify.reading.dates import looks_like_date, read_dates
from ruleweave_toolkit.spelling import MARKERS, clean, folded

MAX_COLUMNS = 20_000
_LARGEST = 1e308
_SAMPLE = 200
# Numbers with mistakes in them are mostly numbers, or very many beside a few words.
# "1, 2, 3, more" is text.
_MOSTLY, _MANY, _VERY_MANY, _FEW = 0.9, 10, 50, 3


@attrs.frozen(eq=False, slots=False)
class Sheet:
    """Columns that are raw text, or typed already. `lines` finds a row's line in the `source`."""

    cells: Mapping[str, Texts | Column]
    rows: int
    source: object = None
    separator: str = ","
    lines: Callable[[int], int | None] = lambda row: None

    def find(self, name: str) -> str:
        """The sheet's own spelling of a column's name."""
        if name in self.cells:
            return name
        if len(alike := self._by_folded.get(folded(name), [])) != 1:
            raise InputError(unknown("column", name, self.cells), self.source)
        return alike[0]

    def table(self, kinds: Mapping[str, Kind | None]) -> Table:
        """These columns, each read as its kind, or as what it looks like if that is None."""
        return Table(tuple(self.column(name, kind) for name, kind in kinds.items()), self.rows)

    def column(self, name: str, kind: Kind | None = None) -> Column:
        """One column."""
        cells = self.cells[self.find(name)]
        if isinstance(cells, Numbers | Categories):
            if kind in (None, cells.kind):
                return _finished(attrs.evolve(cells, name=name))
            cells = _as_texts(cells)
        if kind in (None, "number") and (quick := self._plain(cells, kind)) is not None:
            return _finished(Numbers(name, quick))
        distinct, places = factorise(cells)
        try:
            for each in ("number", "date") if kind is None else (kind,):
                if (values := self._read(distinct, places, each, kind is None)) is not None:
                    return _finished(Numbers(name, values[places], each))
        except BadCell as bad:
            text, row = distinct[bad.index].as_py(), int(np.argmax(places == bad.index))
            raise self.error(f"{text[:60]!r} in the column {name!r} {bad.reason}", row) from None
        return categories(name, distinct.to_pylist(), places)

    def keep(self, wanted: NDArray[np.bool_]) -> "Sheet":
        """The same sheet, with only these rows."""
        if wanted.all():
            return self
        rows, mask, lines = np.flatnonzero(wanted), from_numpy(wanted), self.lines
        cells = {
            name: each.take(rows) if isinstance(each, Numbers | Categories) else each.filter(mask)
            for name, each in self.cells.items()
        }
        return attrs.evolve(self, cells=cells, rows=len(rows), lines=lambda r: lines(int(rows[r])))

    def error(self, cause: str, row: int) -> InputError:
        """An error at a row."""
        line = self.lines(row)
        return InputError(cause if line else f"row {row + 1}: {cause}", self.source, line)

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells:
            names.setdefault(folded(name), []).append(name)
        return names

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark of the file as a whole, for columns that show none of their own."""
        raw = (each for each in self.cells.values() if not isinstance(each, Numbers | Categories))
        sample = [text for each in raw for text in each[:_SAMPLE].to_pylist()]
        return numbers.decimal_mark(from_strings(sample)) or {",": "."}.get(self.separator)

    def _plain(self, cells: Texts, kind: Kind | None) -> NDArray[np.float64] | None:
        if self.separator != "," and self._decimal_mark == ",":
            return None  # 1.234 may be over a thousand
        values = numbers.plain_numbers(cells)
        if values is None:
            return None
        if (np.floor(values) < values).any():
            return None if self.separator == ";" and not self._decimal_mark else values
        return None if kind is None and numbers.are_codes(cells) else values

    def _read(
        self, distinct: Texts, places: NDArray[np.int32], kind: Kind, guessing: bool
    ) -> NDArray[np.float64] | None:
        """The distinct values as numbers or dates, or None if the column holds something else."""
        if kind == "text" or (guessing and not _may_be(kind, distinct)):
            return None
        if kind == "date":
            values, bad = read_dates([text.strip() for text in distinct.to_pylist()])
        else:
            mark = numbers.decimal_mark(distinct) or self._decimal_mark
            values, bad = numbers.read_numbers(distinct, mark or ".")
            if not mark and not bad.any():
                numbers.check_unambiguous(distinct, self.separator)
        read = ~np.isnan(values)
        if not bad.any():
            return values if read.any() or not guessing else None
        share = read[places].sum() / (read | bad)[places].sum()
        is_mostly = share >= _MOSTLY and read.sum() > _MANY
        if guessing and not is_mostly and (read.sum() <= _VERY_MANY or bad.sum() > _FEW):
            return None
        advice = (
            "; mend it, or read the column as text (--text, or a frame's category)"
            if guessing
            else ""
        )
        raise BadCell(int(bad.argmax()), f"is not a {kind}{advice}")


def _may_be(kind: Kind, distinct: Texts) -> bool:
    """A quick look at the first values, so that columns of words are not parsed."""
    first = [text.strip() for text in distinct[:_SAMPLE].to_pylist()]
    first = [text for text in first if text.lower() not in MARKERS]
    shaped = sum(map(looks_like_date if kind == "date" else numbers.looks_like_number, first))
    if not shaped or (shaped < len(first) and shaped <= _MANY):
        return False
    return kind == "date" or not numbers.are_codes(distinct)


def categories(name: str, texts: Iterable[str], places: NDArray[np.integer[Any]]) -> Categories:
    """A column from its distinct texts and each cell's place among them, or -1 if it is missing."""
    cleaned = [clean(text) for text in texts]
    levels = tuple(sorted(set(cleaned) - {""}))
    code = {level: index for index, level in enumerate(levels)}
    codes = np.array([*(code.get(text, MISSING) for text in cleaned), MISSING], np.int32)
    return Categories(name, codes.take(places), levels)


def _finished(column: Column) -> Column:
    """Infinities become the largest numbers, so that a rule can name a cut beside them."""
    if isinstance(column, Numbers) and np.isinf(column.values).any():
        return attrs.evolve(column, values=column.values.clip(-_LARGEST, _LARGEST))
    return column


def _as_texts(column: Column) -> Texts:
    places: NDArray[Any]
    if isinstance(column, Categories):
        texts, places = [*column.levels, ""], column.codes % (len(column.levels) + 1)
    else:
        values, places = np.unique(column.values, return_inverse=True)
        dated = column.kind == "date"
        texts = ["" if np.isnan(value) else format_number(value, dated) for value in values]
    return from_strings(texts).take(from_numpy(places))


def column_names(header: Iterable[object], source: object = None) -> list[str]:
    """Clean names for a header's cells. An empty one is named by its place."""
    names = [clean(str(name)) or f"column {place}" for place, name in enumerate(header, 1)]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"there are more columns than the limit of {MAX_COLUMNS:,}", source)
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"two columns are called {name!r}; rename one", source)
        seen.add(name)
    return names


def release_memory() -> None:
    """Hand the memory of sheets that are no longer used back to the system."""
    pa.default_memory_pool().release_unused()
