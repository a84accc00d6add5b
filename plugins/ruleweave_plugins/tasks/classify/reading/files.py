"""Opening a table's file, by the reader that its suffix or the user chooses."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, cast, get_args

import attrs

from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave.readers import Columns, reader_for
from ruleweave.tables.formats import Format
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.reading.frames import as_sheet
from ruleweave_plugins.tasks.classify.reading.sheet import Setting, Sheet


@attrs.frozen
class TableFile:
    """A table's file, and how to read it. It is accepted wherever the path of a table is.

    Args:
        path: The file.
        reader: A reader's name, with any options. By default the suffix chooses, or else "csv".
        formats: What some columns hold, in place of a guess or of what a model has stored.

    Example:
        >>> from ruleweave import TableFile
        >>> file = TableFile("sales.csv", "csv:encoding=cp1252", {"sold": "day first"})
    """

    path: Path = attrs.field(converter=Path)
    reader: object = None
    formats: Mapping[str, str] = attrs.Factory(dict)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)


def read_sheet(data: Any, wanted: Collection[str] = ()) -> Sheet:
    """The raw columns of a file, a frame or a mapping. A file's header names `wanted` columns."""
    if not isinstance(data, str | os.PathLike):
        return as_sheet(data)
    file = data if isinstance(data, TableFile) else TableFile(data)
    reader = choose("reader", file.reader) if file.reader else reader_for(file.path, "csv")
    contents = reader.plugin.read(file.path, wanted)
    if not isinstance(contents, Columns):
        raise InputError(f"this is not a table, as the reader {reader.name!r} reads it", file.path)
    return sheet_of(contents, file.path, file.formats)


def sheet_of(columns: Columns, path: Path, formats: Mapping[str, str]) -> Sheet:
    """What a reader has found, with the user's `formats`."""
    try:
        sheet = as_sheet(columns, source=path)
    except (InputError, TypeError) as error:  # a cell holds a list, or the like
        raise InputError(getattr(error, "cause", str(error)), path) from None
    if not sheet.rows:
        raise InputError("there are no rows below the header", path)
    return attrs.evolve(sheet, settings={sheet.find(n): _setting(f) for n, f in formats.items()})


def _setting(text: str) -> Setting:
    """A kind, a format, or both: "text", "day first", "number, decimal comma"."""
    first, _, rest = text.partition(",")
    if first.strip().lower() in get_args(Kind):
        return Setting(cast(Kind, first.strip().lower()), Format.parse(rest))
    form = Format.parse(text)
    return Setting("date" if form.order or form.years else "number", form)
