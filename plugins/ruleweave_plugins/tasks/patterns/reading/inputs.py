"""Taking a file, a folder or Python data as what it is: images, text, a table, a log or arrays."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
import numpy as np

from ruleweave.errors import InputError, unknown
from ruleweave.options import Choice, choose, fill
from ruleweave.readers import Columns, reader_for
from ruleweave.tables.table import Categories, Numbers, Table
from ruleweave_plugins.tasks.patterns.reading.cells import IMAGE_AXES, Cells, as_cells, stacked
from ruleweave_plugins.tasks.patterns.reading.documents import Documents
from ruleweave_plugins.tasks.patterns.reading.rooms import is_rooms_log, parse_rooms

Grids = Cells | Documents
DRAWING_MARK = "ruleweave patterns"
_PNG_HEAD_BYTES = 80


@attrs.frozen(kw_only=True)
class Source:
    """How to read a file or folder.

    `format`, or a `reader` with options, overrides what the suffix says, and `formats` say what
    some columns of a table hold. `target` is the column or array that holds each sample's class;
    in a folder, each subfolder is a class. In a table, `shape` makes each row an image of (height,
    width), and `text` names a column of documents. `axes` names the dimensions of NumPy arrays.
    """

    format: Literal["image", "text", "table", "rooms", "arrays"] | None = None
    reader: Annotated[Choice, "reader"] | None = None
    formats: dict[str, str] = attrs.Factory(dict)
    target: str | None = None
    shape: tuple[int, ...] = ()
    text: str | None = None
    axes: tuple[str, ...] = ()

    def read(self, path: Path) -> tuple[Any, list[str] | None]:
        """Grids, or a sheet of raw columns; and each sample's class, where known ("" if not)."""
        try:
            return self._folder(path) if path.is_dir() else self._file(path)
        except InputError as error:
            raise error if error.source else InputError(error.cause, path) from None

    def files(self, path: Path) -> list[Path]:
        """What `read` may open: a file, or all that a folder holds but our own pictures."""
        if not path.is_dir():
            return [path]
        return [
            each
            for each in sorted(path.rglob("*"))
            if not any(part.startswith(".") for part in each.relative_to(path).parts)
            if each.is_file() and not is_drawing(each)
        ]

    def _reader(self, path: Path) -> Choice:
        if self.reader:
            return self.reader
        if self.format in (None, "table"):
            return reader_for(path, "csv" if self.format or self.shape or self.text else "text")
        return choose("reader", "text" if self.format == "rooms" else self.format)

    def _file(self, path: Path) -> tuple[Any, list[str] | None]:
        wanted = [name for name in (self.target, self.text) if name]
        contents = self._reader(path).plugin.read(path, wanted)
        if isinstance(contents, Columns):
            return self._table(contents, path)
        if not isinstance(contents, str):
            return self._arrays(dict(contents))
        if self.format == "rooms" or (not self.format and is_rooms_log(contents)):
            return parse_rooms(contents, path)
        return Documents((contents,)), None

    def _folder(self, folder: Path) -> tuple[Grids, list[str]]:
        reader, files = self._samples(folder)
        places = (path.relative_to(folder).parts for path in files)
        classes = [parts[0] if len(parts) > 1 else "" for parts in places]
        contents = [reader.plugin.read(path, ()) for path in files]
        if all(isinstance(each, str) for each in contents):
            return Documents(tuple(contents)), classes
        if not all(map(_is_image, contents)):
            raise InputError("a folder should hold images or texts")
        return Cells({"pixel": stacked([each["pixel"] for each in contents])}, IMAGE_AXES), classes

    def _samples(self, folder: Path) -> tuple[Choice, list[Path]]:
        """A folder's files of the kind that is asked for, or else of the commonest kind."""
        if not (files := self.files(folder)):
            raise InputError("the folder holds no images or texts")
        by_suffix = cache(lambda suffix: reader_for(Path(f"file{suffix}"), "text").name)
        names = (by_suffix(path.suffix) for path in files)
        kinds = ["text" if name == "csv" else name for name in names]
        counts = Counter(kinds)
        commonest = max(counts, key=lambda kind: (counts[kind], kind != "text"))
        reader = self._reader(folder) if self.reader or self.format else choose("reader", commonest)
        kept = [path for path, kind in zip(files, kinds, strict=True) if kind == reader.name]
        if kept and (others := len(files) - len(kept)):
            message = "%s: left out %d file(s) that are not for the reader %r."
            logging.getLogger("ruleweave").info(message, folder, others, reader.name)
        return reader, kept or files

    def _arrays(self, arrays: dict[str, Any]) -> tuple[Cells, list[str] | None]:
        classes = None
        if self.target is not None and not _is_image(arrays):
            if self.target not in arrays:
                raise InputError(unknown("array", self.target, arrays))
            classes = [str(each) for each in arrays.pop(self.target).ravel().tolist()]
        return as_cells(arrays, self.axes or None), classes

    def _table(self, columns: Columns, path: Path) -> tuple[Any, list[str] | None]:
        from ruleweave_plugins.tasks.classify.reading.classes import unmarked
        from ruleweave_plugins.tasks.classify.reading.files import sheet_of

        sheet = sheet_of(columns, path, self.formats)
        classes = None
        if self.target is not None:
            classes, target = _texts(sheet.column(self.target, "text")), sheet.find(self.target)
            if not sheet.is_text(target):
                real = set(unmarked(list(set(classes))))
                classes = [name if name in real else "" for name in classes]
            sheet = attrs.evolve(sheet, cells={n: c for n, c in sheet.cells.items() if n != target})
        if self.text is not None:
            return Documents(tuple(_texts(sheet.column(self.text, "text")))), classes
        if not self.shape:
            return sheet, classes
        if min(self.shape) < 1 or np.prod(self.shape) != len(sheet.cells):
            raise InputError(f"{len(sheet.cells)} columns do not make the shape {list(self.shape)}")
        numbers = (sheet.column(name, "number") for name in sheet.cells)
        pixels = np.array([c.values for c in numbers if isinstance(c, Numbers)], np.float32)
        return as_cells(pixels.T.reshape(-1, *self.shape), self._row_axes()), classes

    def _row_axes(self) -> Sequence[str] | None:
        return self.axes or (("doc", "pos") if len(self.shape) == 1 else None)


def as_grids(data: Any, axes: Sequence[str] | None = None) -> Any:
    """Grids from a Path, an image, texts, an array or named arrays. A DataFrame stays a table."""
    if isinstance(data, os.PathLike):
        reader, formats = getattr(data, "reader", None), getattr(data, "formats", {})  # a TableFile
        source = fill(Source, {"reader": reader, "formats": formats, "axes": tuple(axes or ())})
        return source.read(Path(data))[0]
    if isinstance(data, Grids | Table) or hasattr(data, "columns") or hasattr(data, "cells"):
        return data
    if hasattr(data, "getbands"):  # a Pillow image
        from ruleweave_toolkit.images import pixels_of

        data = pixels_of(data)
    if isinstance(data, str):
        if names_a_file(data) and Path(data).suffix:
            raise InputError(f"a string is taken as text; to read the file, pass Path({data!r})")
        return Documents((data,))
    is_list = isinstance(data, Sequence) or getattr(data, "ndim", 0) == 1
    if is_list and all(isinstance(each, str) for each in data):
        return Documents(tuple(map(str, data)))
    return as_cells(data, axes)


def is_drawing(path: Path) -> bool:
    """Whether a file is a picture of patterns that we drew, and so neither input nor the user's."""
    if path.suffix != ".png" or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return DRAWING_MARK.encode() in file.read(_PNG_HEAD_BYTES)
    except OSError:
        return False


def names_a_file(text: str) -> bool:
    """Whether a string, of any length and content, is the path of a file."""
    return os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises on a name that is too long)


def _is_image(contents: Any) -> bool:
    if not isinstance(contents, Mapping) or list(contents) != ["pixel"]:
        return False
    return bool(contents["pixel"].ndim == 2 and contents["pixel"].dtype == np.bool_)


def _texts(column: Numbers | Categories) -> list[str]:
    assert isinstance(column, Categories)
    return list(column.spread(column.levels, "", object))
