"""The container of stored models and agents: an .npz with a versioned JSON header, no pickle."""

import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.files import read_bytes, replacing

MAX_ARCHIVE_BYTES = 1_000_000_000
Arrays = Mapping[str, NDArray[Any]]
_ARRAY = "$array"

# What reading a damaged zip, array or header raises, and what code that trusts its shape raises.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    TypeError,
    ValueError,
)


def write_archive(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Arrays
) -> None:
    """Store a JSON-ready header and numeric arrays. Equal contents give equal bytes."""
    text = json.dumps({"kind": kind, "version": version, **header})
    entries: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, **entries)


@contextmanager
def read_archive(path: Path, kind: str, version: int) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Give the header and arrays of a `kind` file of at most format `version`.

    Rebuild and check the stored object inside the block: a ValueError, KeyError or the like
    raised there is reported as damage to the file.
    """
    data = read_bytes(path, MAX_ARCHIVE_BYTES)
    if not data.startswith(b"PK"):
        raise InputError(f"this is not a ruleweave {kind} file", path)
    with _reporting_damage(path, kind):
        arrays = _unpack(data, "")
        header = json.loads(arrays.pop("header").tobytes())
        if header["kind"] != kind:
            raise InputError(f"expected a {kind} file, but this is a {header['kind']} file")
        if not 1 <= header["version"] <= version:
            raise InputError(f"format version {header['version']} needs a newer ruleweave")
        yield header, arrays


def read_arrays(path: Path, lone: str) -> Arrays:
    """Every array of a user's .npz file, or the one of an .npy file under the name `lone`."""
    data = read_bytes(path, MAX_ARCHIVE_BYTES)
    with _reporting_damage(path, "NumPy"):
        return _unpack(data, lone)


def flatten(state: Mapping[str, Any]) -> tuple[dict[str, Any], Arrays]:
    """A header in which each array is replaced by its name, and the arrays by name."""
    arrays: dict[str, NDArray[Any]] = {}

    def replace(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {_ARRAY: name}
        if isinstance(value, Mapping):
            return {key: replace(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [replace(each) for each in value]
        return value.item() if isinstance(value, np.generic) else value

    return replace(state), arrays


def unflatten(header: Any, arrays: Arrays) -> Any:
    """The state that `flatten` was given, with lists for tuples."""
    if isinstance(header, list):
        return [unflatten(each, arrays) for each in header]
    if not isinstance(header, dict):
        return header
    if set(header) == {_ARRAY}:
        return arrays[header[_ARRAY]]
    return {key: unflatten(each, arrays) for key, each in header.items()}


@contextmanager
def _reporting_damage(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error), path) from None
    except _DAMAGE as error:
        raise InputError(f"the {kind} file is damaged ({error})", path) from None


def _unpack(data: bytes, lone: str) -> dict[str, NDArray[Any]]:
    if not data.startswith(b"PK"):
        return {lone: np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)}
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        if sum(entry.file_size for entry in stored.zip.infolist()) > MAX_ARCHIVE_BYTES:
            raise InputError(
                f"it unpacks to more than the limit of {MAX_ARCHIVE_BYTES // 10**6} MB"
            )
        return dict(stored)
