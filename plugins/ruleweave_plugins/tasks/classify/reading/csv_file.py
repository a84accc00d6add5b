"""Reading a CSV file: its encoding, separator, header row and rows that are not data."""

import csv
import io
import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import attrs
import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ruleweave.errors import InputError
from ruleweave.files import read_bytes
from ruleweave_plugins.tasks.classify.reading.arrow import filled, from_strings, is_utf8, to_numpy
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet, column_names
from ruleweave_toolkit.spelling import clean, folded

MAX_CSV_BYTES = 2_000_000_000
_HEAD_BYTES = 4_000_000
_HEAD_ROWS = 60
_ENCODINGS = ("utf_8", "utf_16", "cp1252")  # Excel on Windows saves the last two
_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_TOTAL = re.compile(r"(grand )?totals?:?|sum")
_log = logging.getLogger("ruleweave")


@attrs.frozen
class _Header:
    """A row that may be the header; `fit` orders the candidates."""

    fit: tuple[int, float]
    separator: str
    cells: list[str]
    lines: range


def read_csv(path: Path, wanted: Collection[str] = ()) -> Sheet:
    """A file's raw columns. The header is the row that names the `wanted` columns."""
    data = _as_utf8(read_bytes(path, MAX_CSV_BYTES), path)
    lines = _LINE.findall(data[:_HEAD_BYTES].decode(errors="ignore"))[: 20 * _HEAD_ROWS]
    names = {folded(name) for name in wanted}
    found = (header for each in _SEPARATORS if (header := _find_header(lines, each, names)))
    header = max(found, key=lambda header: header.fit, default=None)
    if header is None:
        raise InputError("there is no table in this file", path)
    if any(line.strip() for line in lines[: header.lines[0] - 1]):
        _log.info("%s: took line %d as the header.", path, header.lines[0])
    start = len("".join(lines[: header.lines[-1]]).encode())
    body = pa.py_buffer(data)[start:]
    if _pads_quotes(lines[header.lines[-1] :], header.separator):
        body = pa.py_buffer(_unpadded(data[start:], header.separator))
    sheet = _without_repeats(_read_body(body, header, path), header)
    sheet = sheet.keep(np.arange(sheet.rows) < _end_of_data(sheet))
    if not sheet.rows:
        raise InputError("there are no rows below the header", path)
    return sheet


def _as_utf8(data: bytes, path: Path) -> bytes:
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b")):
        raise InputError("this is a workbook or other packed file; save it as CSV", path)
    if data.isascii():
        return data
    readings = charset_normalizer.from_bytes(
        data if len(data) < _HEAD_BYTES else _sample(data),
        cp_isolation=list(_ENCODINGS),
        threshold=math.inf,  # a table is no prose, so it is not judged as prose
        preemptive_behaviour=False,
    )
    possible = {name for reading in readings for name in reading.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in possible), "utf_8")
    if encoding != "utf_8":
        return data.decode(encoding, "replace").encode()
    if not is_utf8(data):
        raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252", path)
    return data.removeprefix(b"\xef\xbb\xbf")


def _sample(data: bytes) -> bytes:
    """Whole lines from the first byte that is not ASCII."""
    first = re.search(rb"[\x80-\xff]", data)
    start = first.start() if first else 0
    sample = data[start : start + _HEAD_BYTES]
    return sample[: sample.rfind(b"\n")] if b"\n" in sample else sample


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[range, list[str]]]:
    """Each row that is not blank, with the numbers of its lines."""
    reader, first = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            if len(row) > 1 or "".join(row).strip():
                yield range(first, reader.line_num + 1), row
            first = reader.line_num + 1
    except csv.Error:  # a cell of more than 128 kB
        yield range(first, first + 1), ["?"]


def _find_header(lines: list[str], separator: str, wanted: set[str]) -> _Header | None:
    """Of the rows that are about as full as the data, the first to name most wanted columns."""
    rows = list(islice(_records(lines, separator), _HEAD_ROWS))
    rows = [(span, row) for span, row in rows if "".join(row).strip()]
    if not rows:
        return None
    widths = Counter(len(row) for _, row in reversed(rows) if len(row) > 1)
    width, agreeing = widths.most_common(1)[0] if widths else (1, 0)
    fullness = [sum(bool(cell.strip()) for cell in row) for _, row in rows]
    named = [len(wanted.intersection(map(folded, row))) if wanted else 0 for _, row in rows]
    full = max(min(count, width) for count in fullness)
    best = max(range(len(rows)), key=lambda at: (2 * fullness[at] > full, named[at], -at))
    span, cells = rows[best]
    fit = (named[best], agreeing + min(width, 1000) / 1001)
    if not any(cell.strip() for _, row in rows[best:] for cell in row[min(width, len(cells)) :]):
        cells = [*cells, *[""] * width][:width]  # only the header or the data ends in separators
    return _Header(fit, separator, cells, span)


def _pads_quotes(lines: list[str], separator: str) -> bool:
    """Whether a space comes before a cell's opening quote, which Arrow would take as text."""
    return f'{separator} "' in re.sub(_quoted(separator), "", "".join(lines))


def _unpadded(body: bytes, separator: str) -> bytes:
    pattern = f"({_quoted(separator)})|(?<=[{separator}]) +({_QUOTED})"
    return re.sub(pattern.encode(), rb"\1\2", body)


def _quoted(separator: str) -> str:
    return rf"(?<![^\r\n{separator}]){_QUOTED}"


def _without_repeats(sheet: Sheet, header: _Header) -> Sheet:
    """Files that were joined end to end have their header again."""
    repeats = np.ones(sheet.rows, np.bool_)
    for name in set(map(clean, header.cells)) & sheet.cells.keys():
        cells = pc.utf8_trim(sheet.cells[name], " \ufeff")
        repeats &= to_numpy(pc.equal(cells, from_strings([name])[0]))
        if not repeats.any():
            return sheet
    if repeats.all() or (len(sheet.cells) <= 2 and repeats.mean() > 0.02):
        return sheet  # under a header such as x,y these may well be data
    _log.info("%s: left out %d repeat(s) of the header.", sheet.source, repeats.sum())
    return sheet.keep(~repeats)


def _read_body(body: Any, header: _Header, path: Path) -> Sheet:
    names = column_names(header.cells, path)
    skipped: list[Any] = []
    columns = _parse(body, names, header.separator, skipped, path)
    odd = [row for row in skipped if row.actual_columns > 1 or "\n" in row.text]
    if odd or (skipped and skipped[0].number <= len(columns[0])):
        row = (odd or skipped)[0]
        cause = f"expected {len(names)} cells as in the header, found {row.actual_columns}"
        line = _line_of(path, header, lambda _, record: 0 < len(record) != len(names))
        raise InputError(f"{cause}: {row.text[:60]!r}", path, line)
    if skipped:
        _log.info("%s: left out the text below the table, from %r.", path, skipped[0].text[:40])
    last = len(columns[-1]) - 1
    if (
        last >= 0
        and "\n" in columns[-1][last].as_py().strip()
        and b'"' not in body[-8:].to_pybytes()
    ):
        line = _line_of(path, header, lambda index, _: index == last)
        raise InputError("a quote opens in this row and never closes", path, line)
    kept = {
        name: column
        for name, cell, column in zip(names, header.cells, columns, strict=True)
        if cell.strip() or filled(column).any()
    }

    def line_of(row: int) -> int | None:
        return _line_of(path, header, lambda index, _: index == row)

    return Sheet(kept, len(columns[0]), path, header.separator, line_of)


def _parse(body: Any, names: list[str], separator: str, skipped: list[Any], path: Path) -> Any:
    """The columns as text. Rows of another width go to `skipped`, or end the reading."""
    blanks = 0

    def odd_row(row: Any) -> str:
        nonlocal blanks
        if not row.text.strip(f" \t\x1a{separator}"):
            blanks += 1
        else:
            skipped.append(row._replace(number=row.number - blanks))
        return "skip" if len(skipped) < _HEAD_ROWS else "error"

    if not body.size:
        raise InputError("there are no rows below the header", path)
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 24, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=odd_row
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid as error:
        if skipped:
            return [range(skipped[0].number)]
        raise InputError(f"this cannot be read as UTF-8 CSV ({str(error)[:100]})", path) from None


def _line_of(path: Path, header: _Header, test: Any) -> int | None:
    """The line of the first data row that passes `test(index, cells)`. It reads the file again."""
    if not path.is_file():
        return None
    data = io.BytesIO(_as_utf8(read_bytes(path, MAX_CSV_BYTES), path))
    text = io.TextIOWrapper(data, "utf-8", "replace", newline="")
    rows = (each for each in _records(text, header.separator) if each[0][0] > header.lines[-1])
    return next((span[0] for index, (span, row) in enumerate(rows) if test(index, row)), None)


def _end_of_data(sheet: Sheet) -> int:
    """Where the data stops: before a spreadsheet's run of empty rows, and its row of totals."""
    end = 0
    columns: list[Any] = list(sheet.cells.values())
    for column in columns:
        rows = np.flatnonzero(filled(column[-1:])) + sheet.rows - 1
        rows = rows if len(rows) else np.flatnonzero(filled(column))
        end = max(end, int(rows.max(initial=-1)) + 1)
        if end == sheet.rows:
            break
    last = [column[end - 1].as_py().strip() for column in columns] if end > 1 else [""]
    if "" in last and _TOTAL.fullmatch(next(filter(None, last), "").lower()):
        _log.info("%s: left out the last row, which holds totals.", sheet.source)
        return end - 1
    return end if sheet.rows - end > 1 else sheet.rows
