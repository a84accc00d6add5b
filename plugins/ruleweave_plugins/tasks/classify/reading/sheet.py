"""Raw columns from a file or a frame, and how each becomes numbers, dates or categories."""

import logging
import shlex
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ruleweave.errors import InputError, unknown
from ruleweave.tables.conditions import format_number
from ruleweave.tables.formats import Format
from ruleweave.tables.table import MISSING, Categories, Column, Kind, Numbers, Table
from ruleweave_plugins.tasks.classify.reading import guessing, numbers
from ruleweave_plugins.tasks.classify.reading.dates import UNRECORDED, read_dates
from ruleweave_plugins.tasks.classify.reading.drift import with_range
from ruleweave_plugins.tasks.classify.reading.leaks import counts_rows, is_named_key
from ruleweave_plugins.tasks.classify.reading.parsed import BadCell, Parsed
from ruleweave_toolkit.arrow import Texts, factorise, from_numpy, from_strings, may_hold
from ruleweave_toolkit.spelling import clean, folded

_LARGEST = 1e308
_EXACT = 2**53
_SAMPLE_CELLS = 10_000
_NAMED = 5
_log = logging.getLogger("ruleweave")


@attrs.frozen
class Setting:
    """What the user says of a column. It overrides both guesses and a model's format."""

    kind: Kind | None = None
    format: Format = attrs.Factory(Format)


@attrs.frozen(eq=False, slots=False)
class Sheet:
    """Columns that are raw text, or typed already. `line` finds a row's line in the `source`.

    The source has `declared` some of the raw columns to be text.
    """

    cells: Mapping[str, Texts | Column]
    rows: int
    source: object = None
    separator: str = ","
    line: Callable[[int], int | None] = lambda row: None
    declared: frozenset[str] = frozenset()
    settings: Mapping[str, Setting] = attrs.Factory(dict)

    def find(self, name: str) -> str:
        """The sheet's own spelling of a column's name."""
        if name in self.cells:
            return name
        if len(alike := self._by_folded.get(folded(name), [])) != 1:
            raise InputError(unknown("column", name, self.cells), self.source)
        return alike[0]

    def settle(self, names: Iterable[str] | None = None) -> Table:
        """Columns for training, by default all. Each gets a kind and a format; guesses are said."""
        columns: list[Column] = []
        guesses: dict[str, list[str]] = {}
        wanted = list(self.cells if names is None else map(self.find, names))
        for name in wanted:
            column, guess = self._guessed(name)
            if isinstance(column, Numbers):
                may_go = len(wanted) > 1 and name not in self.settings
                is_key = may_go and (column.identifier or is_named_key(column))
                column = attrs.evolve(column, format=with_range(column), identifier=is_key)
            columns.append(column)
            if guess:
                guesses.setdefault(guess, []).append(name)
        for guess, alike in guesses.items():
            more = f" and {len(alike) - _NAMED} more" if len(alike) > _NAMED else ""
            _log.info("Read %s%s as %s.", ", ".join(map(repr, alike[:_NAMED])), more, guess)
        return Table(tuple(columns), self.rows)

    def table(self, kinds: Mapping[str, Kind], formats: Mapping[str, Format]) -> Table:
        """These columns, read as training read them. A cell that does not fit is refused."""
        columns = []
        for name, kind in kinds.items():
            if (setting := self.settings.get(self.find(name))) and setting.kind != kind:
                raise InputError(f"the model reads the column {name!r} as {kind}", self.source)
            form = formats.get(name)
            if kind == "date" and form in (None, Format()):
                form = UNRECORDED
            columns.append(self.column(name, kind, form))
        return Table(tuple(columns), self.rows)

    def column(self, name: str, kind: Kind, form: Format | None = None) -> Column:
        """One column as this kind, by what `form` settles."""
        own = self.find(name)
        cells = self.cells[own]
        form = form or Format()
        if own in self.settings:
            form = form.updated(self.settings[own].format)
        if isinstance(cells, Numbers | Categories) and cells.kind == kind:
            if form.unit == "%" and self.source:  # a workbook stores 5% as 0.05
                cause = f"the column {name!r} had percentages in training, and has bare numbers"
                advice = f"if 5 means 5%, give --format {shlex.quote(f'{name}=no unit')}"
                other = "if 0.05 does, as in a workbook's cells of %, save the sheet as CSV"
                raise InputError(f"{cause}; {advice}; {other}", self.source)
            return _finished(cells if cells.name == name else attrs.evolve(cells, name=name))
        texts = self.texts(own)
        if kind == "number" and (plain := self._plain(name, texts, form)):
            return _finished(plain)
        distinct, places = factorise(texts)
        if kind == "text":
            return categories(name, distinct.to_pylist(), places)
        parsed = self._parse(distinct, kind, form)
        problem = parsed.doubt
        if parsed.bad.any():
            words = str(Format(decimal=parsed.format.decimal, order=parsed.format.order))
            reason = f"is not a {kind}" + (f" ({words})" if words else "")
            problem = BadCell(int(parsed.bad.argmax()), reason)
        if problem:
            raise self._refusal(name, problem, distinct, places)
        return _finished(Numbers(name, parsed.values[places], kind, parsed.format))

    def texts(self, name: str) -> Texts:
        """A column's cells as text."""
        cells = self.cells[self.find(name)]
        if isinstance(cells, Numbers | Categories):
            return _as_texts(cells)
        if cells.type not in (pa.string(), pa.large_string()):
            cause = f"the column {name!r} holds neither real numbers, dates nor text"
            raise InputError(cause, self.source)
        return cells

    def is_text(self, name: str) -> bool:
        """Whether the source or the user says that a column is text."""
        if name in self.settings:
            return self.settings[name].kind == "text"
        return name in self.declared or isinstance(self.cells[name], Categories)

    def keep(self, wanted: NDArray[np.bool_]) -> "Sheet":
        """The same sheet, with only these rows."""
        if wanted.all():
            return self
        rows, mask, line = np.flatnonzero(wanted), from_numpy(wanted), self.line
        cells = {
            name: each.take(rows) if isinstance(each, Numbers | Categories) else each.filter(mask)
            for name, each in self.cells.items()
        }
        return attrs.evolve(self, cells=cells, rows=len(rows), line=lambda r: line(int(rows[r])))

    def error(self, cause: str, row: int) -> InputError:
        """An error at a row."""
        line = self.line(row)
        return InputError(cause if line else f"row {row + 1}: {cause}", self.source, line)

    def _guessed(self, name: str) -> tuple[Column, str]:
        """A column as what it looks like, and in words what was not plain to see."""
        cells = self.cells[name]
        if kind := self.settings.get(name, Setting()).kind:
            return self.column(name, kind), ""
        if isinstance(cells, Numbers | Categories):
            return _finished(cells), ""
        texts = self.texts(name)
        plain = None if name in self.declared else self._plain(name, texts, Format())
        if plain and not _may_be_codes(plain, texts):
            if counts_rows(plain.values):
                plain = attrs.evolve(plain, identifier=True)
            is_guess = plain.format.decimal and not self._around.mark
            return _finished(plain), "numbers (decimal point)" if is_guess else ""
        distinct, places = factorise(texts)
        try:
            return self._guessed_from(name, distinct, places)
        except BadCell as bad:
            raise self._refusal(name, bad, distinct, places) from None

    def _guessed_from(
        self, name: str, distinct: Texts, places: NDArray[np.int32]
    ) -> tuple[Column, str]:
        guess = ""
        for kind in ("number", "date"):
            if not guessing.may_be(kind, distinct):
                continue
            if kind == "number" and name in self.declared:
                _log.warning("The column %r looks like numbers, but its type is text.", name)
                continue
            if kind == "number" and guessing.are_codes(distinct):
                guess = "text, since the digits look like codes"
                continue
            parsed = self._parse(distinct, kind, Format())
            if not guessing.is_convincing(kind, parsed, places):
                guess = f"text, since only some cells are {kind}s of one form"
                continue
            if parsed.doubt:
                raise parsed.doubt
            values = parsed.values[places]
            is_counter = kind == "number" and counts_rows(values)
            column = Numbers(name, values, kind, parsed.format, is_counter)
            return _finished(column), _in_words(column, distinct)
        return categories(name, distinct.to_pylist(), places), guess

    def _plain(self, name: str, texts: Texts, form: Format) -> Numbers | None:
        """The quick case: numbers as programs write them, where nothing says otherwise."""
        if form.unit == "%" or (values := numbers.plain_numbers(texts)) is None:
            return None
        mark = form.decimal or self._around.mark
        if may_hold(texts, b"."):
            is_point = mark == "." or (mark is None and self.separator == ",")
            if not is_point or self._around.mark == ",":
                return None
            mark = "."
        return Numbers(name, values, format=Format(mark, form.unit or "", form.usual))

    def _parse(self, distinct: Texts, kind: Kind, form: Format) -> Parsed:
        if kind == "date":
            return read_dates([text.strip() for text in distinct.to_pylist()], form)
        return numbers.read_numbers(distinct, form, self._around)

    def _refusal(
        self, name: str, bad: BadCell, distinct: Texts, places: NDArray[np.int32]
    ) -> InputError:
        cause = f"{distinct[bad.index].as_py()[:60]!r} in the column {name!r} {bad.reason}"
        if options := [f"--format {shlex.quote(f'{name}={each}')}" for each in bad.settings]:
            cause += f"; mend it, or give {' or '.join(options)}"
        return self.error(cause, int(np.argmax(places == bad.index)))

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells:
            names.setdefault(folded(name), []).append(name)
        return names

    @cached_property
    def _around(self) -> numbers.Surroundings:
        rows = _SAMPLE_CELLS // len(self.cells) + 1
        raw: Iterable[Any] = (
            each for name, each in self.cells.items() if name not in self.declared
        )
        sample = [
            text
            for each in raw
            if getattr(each, "type", None) in (pa.string(), pa.large_string())
            for text in each[:rows].to_pylist()
            if len(text) < 60
        ]
        shown = list(numbers.marks_shown(from_strings(sample)))
        return numbers.Surroundings(shown[0] if len(shown) == 1 else None, self.separator)


def categories(name: str, texts: Iterable[str], places: NDArray[np.integer[Any]]) -> Categories:
    """A column from its distinct texts and each cell's place among them, or -1 if it is missing."""
    cleaned = [clean(text) for text in texts]
    levels = tuple(sorted(set(cleaned) - {""}))
    code = {level: index for index, level in enumerate(levels)}
    codes = np.array([*(code.get(text, MISSING) for text in cleaned), MISSING], np.int32)
    return Categories(name, codes.take(places), levels)


def release_memory() -> None:
    """Hand the memory of sheets that are no longer used back to the system."""
    pa.default_memory_pool().release_unused()


def _may_be_codes(column: Numbers, texts: Texts) -> bool:
    if (np.floor(column.values[:1000]) < column.values[:1000]).any():
        return False
    return bool((column.values >= _EXACT).any() or numbers.zero_padded(texts).any())


def _in_words(column: Numbers, distinct: Texts) -> str:
    """How a column was read, unless it is as programs write numbers and dates."""
    form = with_range(column)
    if column.kind == "date":
        return f"dates ({form})" if form.order or not may_hold(distinct, b"-") else ""
    is_plain = not form.unit and form.decimal != "," and not may_hold(distinct, b",")
    return "" if is_plain else f"numbers ({Format(form.decimal, form.unit or None)})"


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
