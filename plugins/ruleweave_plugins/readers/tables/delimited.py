"""Reading delimited text: its separator, its header, and the rows that are not data."""

import csv
import gzip
import io
import logging
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.files import read_bytes, read_past
from ruleweave.readers import Columns, decode
from ruleweave_plugins.readers.tables.layout import HEAD_ROWS, find_header, holds_totals
from ruleweave_toolkit.arrow import (
    Texts,
    filled,
    from_numpy,
    from_strings,
    is_utf8,
    may_hold,
    to_numpy,
)
from ruleweave_toolkit.spelling import clean, column_names

MAX_BYTES = 2_000_000_000
_HEAD_BYTES = 4_000_000
_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_log = logging.getLogger("ruleweave")


@attrs.frozen
class _Header:
    """A row that may be the header; `fit` orders the candidates."""

    fit: tuple[int, float]
    separator: str
    cells: list[str]
    lines: range


@attrs.frozen
class Csv:
    """Reads delimited text, which may be gzipped.

    encoding: the name of a codec, such as cp1252 or utf-16.
    separator: by default, the one that gives the most rows of one width.
    header: the line that names the columns, if it is not found rightly.
    quotes: whether quotes enclose cells. By default they do, unless they would swallow rows.
    """

    encoding: str = "utf-8"
    separator: Literal[",", ";", "tab", "|"] | None = None
    header: int | None = None
    quotes: bool | None = None
    sample: ClassVar[bytes] = b'size;colour\n1,5;red\n2;"blue"\n'

    def read(self, path: Path, wanted: Collection[str]) -> Columns:
        data = self._utf8(path)
        lines = _LINE.findall(data[:_HEAD_BYTES].decode(errors="ignore"))
        lines = lines[: (self.header or 0) + 20 * HEAD_ROWS]
        separators = self.separator.replace("tab", "\t") if self.separator else _SEPARATORS
        found = (header for each in separators if (header := self._header(lines, each, wanted)))
        header = max(found, key=lambda header: header.fit, default=None)
        if header is None:
            raise InputError("there is no table in this file", path)
        if not self.header and any(line.strip() for line in lines[: header.lines[0] - 1]):
            _log.info("%s: took line %d as the header.", path, header.lines[0])
        start = len("".join(lines[: header.lines[-1]]).encode())
        body = pa.py_buffer(data)[start:]
        if self.quotes is not False and _pads_quotes(lines[header.lines[-1] :], header.separator):
            body = pa.py_buffer(_unpadded(data[start:], header.separator))
        cells = self._cells(body, header, path)
        is_data = _data_rows(cells, header, path)
        if not is_data.all():
            cells = {name: each.filter(from_numpy(is_data)) for name, each in cells.items()}

        def line(row: int) -> int | None:
            place = np.flatnonzero(is_data)[row]
            return self._line(path, header, lambda index, _: index == place)

        return Columns(cells, line=line, separator=header.separator)

    def _utf8(self, path: Path) -> bytes:
        data = read_bytes(path, MAX_BYTES)
        if data.startswith(b"\x1f\x8b"):
            data = _gunzip(data, path)
        if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1")):
            raise InputError("this is not text; give it its suffix, or save it as CSV", path)
        if self.encoding == "utf-8" and is_utf8(data):
            return data.removeprefix(b"\xef\xbb\xbf")
        return decode(data, self.encoding, path, "csv").encode(errors="replace")

    def _records(self, lines: Iterable[str], separator: str) -> Iterator[tuple[range, list[str]]]:
        """Each row, with the numbers of its lines."""
        quoting: Any = csv.QUOTE_NONE if self.quotes is False else csv.QUOTE_MINIMAL
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
        first = 1
        try:
            for row in reader:
                yield range(first, reader.line_num + 1), row
                first = reader.line_num + 1
        except csv.Error:  # a cell of more than 128 kB
            yield range(first, first + 1), ["?"]

    def _header(self, lines: list[str], separator: str, wanted: Collection[str]) -> _Header | None:
        records = self._records(lines, separator)
        below = (each for each in records if each[0][0] >= (self.header or 0))
        rows = list(islice((each for each in below if "".join(each[1]).strip()), HEAD_ROWS))
        if not rows:
            return None
        widths = Counter(len(row) for _, row in reversed(rows) if len(row) > 1)
        width, agreeing = widths.most_common(1)[0] if widths else (1, 0)
        candidates = rows[:1] if self.header else rows
        best, named = find_header([row for _, row in candidates], width, wanted)
        span, cells = rows[best]
        beyond = (cell for _, row in rows[best:] for cell in row[min(width, len(cells)) :])
        if not any(cell.strip() for cell in beyond):
            cells = [*cells, *[""] * width][:width]  # the header or the data ends in separators
        return _Header((named, agreeing + min(width, 1000) / 1001), separator, cells, span)

    def _cells(self, body: Any, header: _Header, path: Path) -> dict[str, Texts]:
        names = column_names(header.cells, path)
        skipped: list[Any] = []
        columns = self._parse(body, names, header.separator, skipped, path)
        odd = [row for row in skipped if row.actual_columns > 1 or "\n" in row.text]
        if odd or (skipped and skipped[0].number <= len(columns[0])):
            row = (odd or skipped)[0]
            cause = f"expected {len(names)} cells as in the header, found {row.actual_columns}"
            line = self._line(path, header, lambda _, record: 0 < len(record) != len(names))
            raise InputError(f"{cause}: {row.text[:60]!r}", path, line)
        if skipped:
            _log.info("%s: left out the text below the table, from %r.", path, skipped[0].text[:40])
        suspects = (_swallowing(column, header) for column in columns if self.quotes is None)
        if (first := min((row for row in suspects if row is not None), default=None)) is not None:
            line = self._line(path, header, lambda index, _: index == first)
            advice = "say whether quotes enclose cells, with --reader csv:quotes=false or true"
            raise InputError(f"a quote opens here and takes in rows; {advice}", path, line)
        return {
            name: column
            for name, cell, column in zip(names, header.cells, columns, strict=True)
            if cell.strip() or filled(column).any()
        }

    def _parse(
        self, body: Any, names: list[str], separator: str, skipped: list[Any], path: Path
    ) -> Any:
        """The columns as text. Rows of another width go to `skipped`, or end the reading."""
        blanks = 0

        def odd_row(row: Any) -> str:
            nonlocal blanks
            if not row.text.strip(f" \t\x1a{separator}"):
                blanks += 1
            else:
                skipped.append(row._replace(number=row.number - blanks))
            return "skip" if len(skipped) < HEAD_ROWS else "error"

        if not body.size:
            raise InputError("there are no rows below the header", path)
        dialect = pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=False if self.quotes is False else '"',
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,  # under one column, an empty line is a row
            invalid_row_handler=odd_row,
        )
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 24, column_names=names),
                dialect,
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).columns
        except pa.ArrowInvalid as error:
            if skipped:
                return [range(skipped[0].number)]
            raise InputError(f"this cannot be read as CSV ({str(error)[:100]})", path) from None

    def _line(
        self, path: Path, header: _Header, test: Callable[[int, list[str]], bool]
    ) -> int | None:
        """The line of the first row that passes `test(index, cells)`. It reads the file again."""
        if not path.is_file():
            return None
        text = io.TextIOWrapper(io.BytesIO(self._utf8(path)), "utf-8", newline="")
        rows = (
            (span, row)
            for span, row in self._records(text, header.separator)
            if span[0] > header.lines[-1]
            if len(header.cells) == 1 or len(row) > 1 or "".join(row).strip()
        )
        return next((span[0] for index, (span, row) in enumerate(rows) if test(index, row)), None)


def _gunzip(data: bytes, path: Path) -> bytes:
    try:
        data = read_past(gzip.GzipFile(fileobj=io.BytesIO(data)), MAX_BYTES)
    except (OSError, EOFError, zlib.error):
        raise InputError("this gzip file is damaged or cut short", path) from None
    if len(data) > MAX_BYTES:
        raise InputError(f"it unpacks to over the limit of {MAX_BYTES / 1e6:g} MB", path)
    return data


def _pads_quotes(lines: list[str], separator: str) -> bool:
    """Whether a space comes before a cell's opening quote, which Arrow would take as text."""
    return f'{separator} "' in re.sub(_quoted(separator), "", "".join(lines))


def _unpadded(body: bytes, separator: str) -> bytes:
    pattern = f"({_quoted(separator)})|(?<=[{separator}]) +({_QUOTED})"
    return re.sub(pattern.encode(), rb"\1\2", body)


def _quoted(separator: str) -> str:
    return rf"(?<![^\r\n{separator}]){_QUOTED}"


def _swallowing(column: Texts, header: _Header) -> int | None:
    """The first cell of several lines, if every such cell has a row's separators on each line.

    That is what a lone quote leaves. In a file of one column, only a single such cell is suspect.
    """
    if not (may_hold(column, b"\n") or may_hold(column, b"\r")):
        return None
    column = pc.utf8_rtrim(column, "\r\n")
    breaks = to_numpy(pc.count_substring_regex(column, r"\r\n?|\n"))
    rows, per_row = np.flatnonzero(breaks), len(header.cells) - 1
    separators = to_numpy(pc.count_substring(column, header.separator))
    if not len(rows) or (separators[rows] != per_row * breaks[rows]).any():
        return None
    return int(rows[0]) if per_row or len(rows) == 1 else None


def _data_rows(cells: dict[str, Texts], header: _Header, path: Path) -> NDArray[np.bool_]:
    """All but repeats of the header, a spreadsheet's run of empty rows, and its row of totals."""
    columns = list(cells.values())
    is_data = ~_repeats(cells, header)
    if not is_data.all():
        _log.info("%s: left out %d repeat(s) of the header.", path, (~is_data).sum())
    end = len(is_data)
    if end and not any(filled(column[-1:])[0] for column in columns):
        end = max(int(np.flatnonzero(filled(column)).max(initial=-1)) + 1 for column in columns)
    if end > 1 and holds_totals([column[end - 1].as_py() for column in columns]):
        _log.info("%s: left out the last row, which holds totals.", path)
        is_data[end - 1 :] = False
    elif end and len(is_data) - end > 1:  # one empty row is a row of missing cells
        _log.info("%s: left out %d empty rows at the end.", path, len(is_data) - end)
        is_data[end:] = False
    return is_data


def _repeats(cells: dict[str, Texts], header: _Header) -> NDArray[np.bool_]:
    """Files that were joined end to end have their header again."""
    repeats = np.ones(len(next(iter(cells.values()))), np.bool_)
    for name in set(map(clean, header.cells)) & cells.keys():
        repeats &= to_numpy(pc.equal(pc.utf8_trim(cells[name], " \ufeff"), from_strings([name])[0]))
        if not repeats.any():
            return repeats
    if repeats.all() or (len(cells) <= 2 and repeats.mean() > 0.02):
        repeats[:] = False  # under a header such as x,y these may well be data
    return repeats
