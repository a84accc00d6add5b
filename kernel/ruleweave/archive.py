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

# What the libraries raise for a damaged zip, array or JSON text.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    ArithmeticError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def write_archive(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Arrays
) -> None:
    """Store a JSON-ready header and numeric arrays. Equal contents give equal bytes."""
    whole = json.loads(json.dumps({"kind": kind, "version": version, **header}))
    text = json.dumps({**whole, "checksum": _checksum(whole, arrays)})
    if len(text) + sum(array.nbytes + 256 for array in arrays.values()) > MAX_ARCHIVE_BYTES:
        raise InputError(f"it would pass the limit of {MAX_ARCHIVE_BYTES // 10**6} MB", path)
    entries: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, **entries)


@contextmanager
def read_archive(path: Path, kind: str, version: int) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Give the header and arrays of a `kind` file of at most format `version`.

    Rebuild and check the stored object inside the block. An error raised there is blamed on the
    file only if the file is not as it was written; otherwise it is a bug, and is passed on.
    """
    header, arrays = _open(path, kind, version)
    checksum = header.pop("checksum", None)
    is_intact = checksum == _checksum(header, arrays)
    try:
        yield header, arrays
    except InputError as error:
        raise InputError(str(error), path) from None
    except Exception as error:
        if is_intact:
            raise
        if checksum is None:  # written by version 0.1, so the cause is unknown
            raise InputError(f"cannot load this {kind} file ({error!r})", path) from error
        raise InputError(f"the {kind} file is damaged ({error})", path) from None


def _open(path: Path, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    data = read_bytes(path, MAX_ARCHIVE_BYTES)
    with _reporting_damage(path, kind):
        arrays = _unpack(data, "") if data.startswith(b"PK") else {}
        header = json.loads(arrays.pop("header").tobytes()) if "header" in arrays else None
    if not (isinstance(header, dict) and type(header.get("version")) is int):
        raise InputError(f"this is not a ruleweave {kind} file", path)
    if header.get("kind") != kind:
        raise InputError(f"expected a {kind} file, but this is a {header.get('kind')} file", path)
    if not 1 <= header["version"] <= version:
        raise InputError(f"format version {header['version']} needs a newer ruleweave", path)
    return header, arrays


def _checksum(header: Mapping[str, Any], arrays: Arrays) -> int:
    checksum = zlib.crc32(json.dumps(header).encode())
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        checksum = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum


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
    except _UNREADABLE as error:
        raise InputError(f"the {kind} file is damaged ({error})", path) from None


def _unpack(data: bytes, lone: str) -> dict[str, NDArray[Any]]:
    if not data.startswith(b"PK"):
        return {lone: np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)}
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        if sum(entry.file_size for entry in stored.zip.infolist()) > MAX_ARCHIVE_BYTES:
            raise InputError(
                f"it unpacks to more than the limit of {MAX_ARCHIVE_BYTES // 10**6} MB"
            )
        return {name: np.asarray(array) for name, array in stored.items()}
