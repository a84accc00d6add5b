"""Reading one sheet of an Excel workbook."""

import io
import logging
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import attrs

from ruleweave.errors import InputError, unknown
from ruleweave.files import read_bytes
from ruleweave.readers import Columns
from ruleweave_plugins.readers.tables.layout import HEAD_ROWS, find_header, holds_totals
from ruleweave_toolkit.spelling import column_names

MAX_BYTES = 1_000_000_000
_log = logging.getLogger("ruleweave")

Rows = list[tuple[int, list[Any]]]
"""The rows that are not empty, each with its number."""


@attrs.frozen
class Xlsx:
    """Reads a sheet of a workbook. A formula gives the value that was saved with it.

    sheet: its name. By default, the one whose header names the most columns that are wanted.
    header: the number of the row that names the columns, if it is not found rightly.
    """

    sheet: str | None = None
    header: int | None = None

    def read(self, path: Path, wanted: Collection[str]) -> Columns:
        sheets = self._sheets(path)
        if not sheets:
            raise InputError("there is no table in this file", path)
        headers = {name: self._header(rows, wanted) for name, rows in sheets.items()}
        most = max(named for _, named in headers.values())
        name, *rivals = (name for name, (_, named) in headers.items() if named == most)
        if rivals:
            cause = f"the table may be on the sheet {name!r} or {rivals[0]!r}"
            raise InputError(f"{cause}; choose one with --reader xlsx:sheet=NAME", path)
        place = headers[name][0]
        (number, header), *rows = sheets[name][place:]
        if place or len(sheets) > 1:
            _log.info("%s: took row %d of the sheet %r as the header.", path, number, name)
        if len(header) == 1 and rows:  # under one column, an empty row is a missing cell
            filled = dict(rows)
            rows = [(at, filled.get(at, [""])) for at in range(number + 1, rows[-1][0] + 1)]
        return _columns(header, _data(header, rows, path), path)

    def _sheets(self, path: Path) -> dict[str, Rows]:
        data = read_bytes(path, MAX_BYTES)
        try:
            from python_calamine import CalamineError, CalamineWorkbook
        except ImportError:
            raise InputError("to read a workbook, install ruleweave's extra [xlsx]", path) from None
        try:
            unpacked = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if unpacked > MAX_BYTES:
                raise InputError(f"it unpacks to over the limit of {MAX_BYTES / 1e6:g} MB", path)
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            if self.sheet is not None and self.sheet not in book.sheet_names:
                raise InputError(unknown("sheet", self.sheet, book.sheet_names), path)
            names = book.sheet_names if self.sheet is None else [self.sheet]
            sheets = {
                name: self._rows(book.get_sheet_by_name(name, load_merged_cells=False))
                for name in names
            }
        except (CalamineError, zipfile.BadZipFile) as error:
            raise InputError(f"this cannot be read as a workbook ({error})", path) from None
        return {name: rows for name, rows in sheets.items() if rows}

    def _rows(self, sheet: Any) -> Rows:
        first = sheet.start[0] + 1 if sheet.start else 1
        rows = enumerate(sheet.to_python(), first)
        return [(at, row) for at, row in rows if _filled(row) and at >= (self.header or 0)]

    def _header(self, rows: Rows, wanted: Collection[str]) -> tuple[int, int]:
        head = [_texts(row) for _, row in rows[: 1 if self.header else HEAD_ROWS]]
        return find_header(head, len(head[0]), wanted)


def _data(header: list[Any], rows: Rows, path: Path) -> Rows:
    """The rows less repeats of the header, and the notes and totals below the table."""
    data = [(number, row) for number, row in rows if row != header]
    end = len(data)
    while end > 1 and _filled(header) > 1 and _filled(data[end - 1][1]) == 1:
        end -= 1
    if end < len(data) and data[end][0] == data[end - 1][0] + 1:
        end = len(data)  # a note stands apart from the table
    if end > 1 and holds_totals(_texts(data[end - 1][1])):
        end -= 1
    if left_out := len(rows) - end:
        _log.info("%s: left out %d row(s) of totals, notes or repeated names.", path, left_out)
    kept = [number for number, _ in rows if data and number <= data[end - 1][0]]
    if kept and (empty := kept[-1] - kept[0] + 1 - len(kept)):
        _log.info("%s: left out %d empty row(s) inside the table.", path, empty)
    return data[:end]


def _columns(header: list[Any], rows: Rows, path: Path) -> Columns:
    numbers = [number for number, _ in rows]
    cells = {}
    for place, name in enumerate(column_names(_texts(header), path)):
        column = [_value(row[place]) for _, row in rows]
        if header[place] != "" or _filled(column):
            cells[name] = column
    return Columns(cells, line=lambda row: numbers[row])


def _filled(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _value(cell: Any) -> Any:
    """A workbook stores whole numbers as floats."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e15 else cell


def _texts(row: list[Any]) -> list[str]:
    return [str(_value(cell)) for cell in row]
