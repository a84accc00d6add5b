"""A hash of all that numba builds into a function, so that an edit anywhere renews its cache.

numba itself watches only the function's own file. But compiled code also holds a copy of each
function that it calls and of each global value that it reads.
"""

import enum
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# numba brings its own version of these libraries' functions.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


def fingerprint(function: Any) -> str:
    """The hash of the source files and values that the function reaches, directly or not."""
    digest, reached = hashlib.sha256(), [function]
    for each in reached:
        digest.update(_file_digest(each.__code__.co_filename))
        for value in _values_used(each):
            callee = getattr(value, "py_func", None) or getattr(value, "__wrapped__", value)
            if not isinstance(callee, FunctionType):
                digest.update(_describe(value))
            elif callee not in reached and not _is_library(callee.__module__):
                reached.append(callee)
    return digest.hexdigest()


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


@cache
def _file_digest(name: str) -> bytes:
    return hashlib.sha256(Path(name).read_bytes()).digest() if Path(name).is_file() else b""


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _values_used(function: Any) -> list[Any]:
    """The defaults and globals that a function names, and the members of modules among them."""
    names = list(dict.fromkeys(_names(function.__code__)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = []
    for value in values:
        if isinstance(value, ModuleType) and value not in modules:
            modules.append(value)
            if not _is_library(value.__name__):
                values += [vars(value)[name] for name in names if name in vars(value)]
    return [*values, function.__defaults__]


def _describe(value: object) -> bytes:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    if isinstance(value, tuple):
        return b"(" + b",".join(map(_describe, value)) + b")"
    if isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype):
        return repr(value).encode()
    if isinstance(value, enum.EnumType):
        return repr(value.__members__).encode()
    if isinstance(value, type) and not _is_library(value.__module__):  # a struct or a named tuple
        file = getattr(sys.modules.get(value.__module__), "__file__", None) or ""
        return _file_digest(file) + str(getattr(value, "numba_type", "")).encode()
    return b""
