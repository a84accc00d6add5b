"""Columns of raw text, held by Arrow.

Arrow's own converters import pandas, which doubles start-up, so arrays cross as plain buffers.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts = Any
"""An Arrow array of strings with no nulls; a missing cell is empty."""

# What people and spreadsheets write for "no value". In a column of text, they are text.
MARKERS = frozenset(
    {
        *("", "?", "-", "--", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "\\n"),
        *("null", "none", "missing", "unknown"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    }
)


class BadCell(Exception):
    """The distinct value at `index` cannot be read, for the reason given."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index, self.reason = index, reason


def clean(text: str) -> str:
    """Text without the differences that nobody can see: padding, and how accents are stored."""
    return unicodedata.normalize("NFC", text.strip("\0").strip())


def folded(text: str) -> str:
    """What is left of a name if case and width do not matter."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def from_strings(strings: Sequence[str]) -> Texts:
    """Python's strings as Arrow's."""
    encoded = [string.encode(errors="replace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def from_numpy(array: NDArray[Any]) -> Any:
    """Numbers or flags as an Arrow array."""
    if array.dtype == np.bool_:
        return pc.cast(from_numpy(array.view(np.uint8)), pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(array))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def to_numpy(array: Any) -> NDArray[Any]:
    """A copy of Arrow's numbers or flags, of which none is null."""
    if array.type == pa.bool_():
        return to_numpy(pc.cast(array, pa.uint8())).view(np.bool_)
    return np.concatenate([np.from_dlpack(chunk) for chunk in _chunks(array)])


def _chunks(array: Any) -> list[Any]:
    return list(getattr(array, "chunks", [array])) or [pa.nulls(0, array.type)]


def filled(texts: Texts) -> NDArray[np.bool_]:
    """Which cells hold more than white space."""
    return to_numpy(pc.binary_length(pc.utf8_trim_whitespace(texts))).astype(np.bool_)


def factorise(texts: Texts) -> tuple[Texts, NDArray[np.int32]]:
    """The distinct values in order of appearance, and each cell's place among them."""
    chunks = _chunks(texts)
    encoded = (chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)).dictionary_encode()
    return encoded.dictionary, to_numpy(encoded.indices)


def as_number(text: str) -> float | None:
    """The finite number that text holds, written as programs write one."""
    if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text[:400]):
        return None
    return float(text[:400]) if len(text) <= 400 and abs(float(text)) <= 1e308 else None


def find_name(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that is meant: the same, or the only one to equal it as word or number."""
    if name in names:
        return name
    word, number = folded(name), as_number(name)
    alike = [
        n for n in names if folded(n) == word or (number is not None and as_number(n) == number)
    ]
    return alike[0] if len(alike) == 1 else None
