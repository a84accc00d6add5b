"""Columns of raw text, held by Arrow.

Arrow's own converters import pandas, which doubles start-up, so arrays cross as plain buffers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts = Any
"""An Arrow array of strings with no nulls; a missing cell is empty."""


def from_strings(strings: Sequence[str]) -> Texts:
    """Python's strings as Arrow's."""
    encoded = [string.encode(errors="replace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def is_utf8(data: bytes) -> bool:
    """Whether bytes are UTF-8. Unlike decoding them, this makes no copy."""
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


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


def may_hold(texts: Texts, byte: bytes) -> bool:
    """False if no cell holds this byte. It searches the bytes behind the cells, which is quick."""
    return any(byte in bytes(chunk.buffers()[2] or b"") for chunk in _chunks(texts))
