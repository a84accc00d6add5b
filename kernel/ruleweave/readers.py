"""What a file reader promises, and choosing one. `ruleweave.testing` checks a plugin against it."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Protocol

import attrs
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.options import Choice, choose
from ruleweave.registry import installed


@attrs.frozen(eq=False)
class Columns:
    """A table. `cells` has each column by its name: a list, a NumPy array or an Arrow array.

    Numbers and dates are taken as they are, and None or "" is a missing cell. Text is read as
    what it looks like, unless the file declares its types and so is `typed`. For messages, `line`
    finds the line of a row, which counts from 0. The `separator` of delimited text hints at its
    decimal mark.

    >>> table = Columns({"size": [1.5, None], "colour": ["red", "blue"]})
    """

    cells: Mapping[str, Any]
    typed: bool = False
    line: Callable[[int], int | None] = lambda row: None
    separator: str = ","


Contents = Columns | Mapping[str, NDArray[Any]] | str
"""A table, named arrays or a text. An image is the array "pixel", of booleans over (y, x)."""


class ReaderPlugin(Protocol):
    """A frozen attrs class of options. A class variable `sample` may hold a small file's bytes."""

    def read(self, path: Path, wanted: Collection[str]) -> Contents:
        """Everything that the file holds. Raise InputError for a file that cannot be read.

        `wanted` names columns that the caller will look for, which can help to find a header.
        """


def reader_for(path: Path, default: str) -> Choice:
    """The reader that offers the longest suffix of a file's name, or else the `default` one."""
    name = installed().for_file("reader", path, "choose one with --reader")
    return choose("reader", name or default)


def decode(data: bytes, encoding: str, path: Path, reader: str) -> str:
    """A file's text without its byte order mark, for a `reader` that has the option `encoding`."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; give one such as cp1252") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        advice = f"name its encoding, as in --reader {reader}:encoding=cp1252 (or utf-16)"
        cause = f"this is not {encoding.upper()} text; save it as UTF-8, or {advice}"
        raise InputError(cause, path, line) from None
