"""Taking a file, a folder or Python data as what it is: images, text, a table, a log or arrays."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from ruleweave.archive import read_arrays
from ruleweave.errors import InputError, unknown
from ruleweave.files import read_text
from ruleweave.tables.table import Categories, Numbers, Table
from ruleweave_plugins.tasks.patterns.reading.cells import IMAGE_AXES, Cells, as_cells, stacked
from ruleweave_plugins.tasks.patterns.reading.documents import Documents
from ruleweave_plugins.tasks.patterns.reading.rooms import is_rooms_log, parse_rooms

Grids = Cells | Documents
Format = Literal["image", "text", "table", "rooms", "arrays"]
DRAWING_MARK = "ruleweave patterns"
_PNG_HEAD_BYTES = 80
_IMAGES = ".png .gif .bmp .pbm .pgm .ppm .pnm .tif .tiff .jpg .jpeg .webp"
_FORMATS: dict[str, Format] = {
    **dict.fromkeys(_IMAGES.split(), "image"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".npy", ".npz"), "arrays"),
}


@attrs.frozen(kw_only=True)
class Source:
    """How to read a file or folder.

    `format` overrides what the suffix says. `target` is the column or array that holds each
    sample's class; in a folder, each subfolder is a class. A CSV file is a table, unless `shape`
    makes each row an image of (height, width), or `text` names a column of documents. `axes` names
    the dimensions of NumPy arrays.
    """

    format: Format | None = None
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
        """What `read` opens: a file, or a folder's images, or else its texts."""
        if not path.is_dir():
            return [path]
        files = [
            each
            for each in sorted(path.rglob("*"))
            if not any(part.startswith(".") for part in each.relative_to(path).parts)
            if each.is_file() and not is_drawing(each)
        ]
        pictures = [each for each in files if self._format(each) == "image"]
        return pictures if 2 * len(pictures) > len(files) else files

    def _format(self, path: Path) -> Format | None:
        is_csv = self.shape or self.text
        return self.format or ("table" if is_csv else _FORMATS.get(path.suffix.lower()))

    def _file(self, path: Path) -> tuple[Any, list[str] | None]:
        match self._format(path):
            case "image":
                return _images([path]), None
            case "table":
                return self._csv(path)
            case "arrays":
                return self._arrays(path)
        text = read_text(path)
        if self.format == "rooms" or (not self.format and is_rooms_log(text)):
            return parse_rooms(text, path)
        return Documents((text,)), None

    def _folder(self, folder: Path) -> tuple[Grids, list[str]]:
        if not (files := self.files(folder)):
            raise InputError("the folder holds no images or texts")
        places = (path.relative_to(folder).parts for path in files)
        classes = [parts[0] if len(parts) > 1 else "" for parts in places]
        if all(self._format(path) == "image" for path in files):
            return _images(files), classes
        return Documents(tuple(map(read_text, files))), classes

    def _arrays(self, path: Path) -> tuple[Cells, list[str] | None]:
        arrays = dict(read_arrays(path, lone="pixel"))
        classes = None
        if self.target is not None:
            if self.target not in arrays:
                raise InputError(unknown("array", self.target, arrays))
            classes = [str(each) for each in arrays.pop(self.target).ravel().tolist()]
        return as_cells(arrays, self.axes or None), classes

    def _csv(self, path: Path) -> tuple[Any, list[str] | None]:
        from ruleweave_plugins.tasks.classify.reading.csv_file import read_csv

        sheet = read_csv(path, [name for name in (self.target, self.text) if name])
        classes = None
        if self.target is not None:
            classes, target = _texts(sheet.column(self.target, "text")), sheet.find(self.target)
            sheet = attrs.evolve(sheet, cells={n: c for n, c in sheet.cells.items() if n != target})
        if self.text is not None:
            return Documents(tuple(_texts(sheet.column(self.text, "text")))), classes
        if not self.shape:
            return sheet, classes
        if min(self.shape) < 1 or np.prod(self.shape) != len(sheet.cells):
            raise InputError(f"{len(sheet.cells)} columns do not make the shape {list(self.shape)}")
        columns = sheet.table(dict.fromkeys(sheet.cells, "number")).columns
        pixels = np.array(
            [each.values for each in columns if isinstance(each, Numbers)], np.float32
        )
        return as_cells(pixels.T.reshape(-1, *self.shape), self._row_axes()), classes

    def _row_axes(self) -> Sequence[str] | None:
        return self.axes or (("doc", "pos") if len(self.shape) == 1 else None)


def as_grids(data: Any, axes: Sequence[str] | None = None) -> Any:
    """Grids from a Path, an image, texts, an array or named arrays. A DataFrame stays a table."""
    if isinstance(data, os.PathLike):
        return Source(axes=tuple(axes or ())).read(Path(data))[0]
    if isinstance(data, Grids | Table) or hasattr(data, "columns") or hasattr(data, "cells"):
        return data
    if hasattr(data, "getbands"):  # a Pillow image
        from ruleweave_plugins.tasks.patterns.reading.images import pixels_of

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


def _images(paths: Sequence[Path]) -> Cells:
    from ruleweave_plugins.tasks.patterns.reading.images import read_image

    return Cells({"pixel": stacked([read_image(path) for path in paths])}, IMAGE_AXES)


def _texts(column: Numbers | Categories) -> list[str]:
    assert isinstance(column, Categories)
    return list(column.spread(column.levels, "", object))
