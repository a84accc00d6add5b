"""`@jit` and `@struct`: numba with a cache that is safe, and state with named fields.

With NUMBA_DISABLE_JIT=1 they give plain functions and attrs classes, for debugging.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Annotated, Any, TypeVar, cast, dataclass_transform, get_type_hints, overload

import attrs
import numba
import numpy as np
from numba import types
from numba.experimental import structref
from numpy.typing import NDArray

from ruleweave.compiling import cpu_seconds as cpu_seconds
from ruleweave.numba_internals import StructType, dispatcher

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
DISABLED = bool(numba.config.DISABLE_JIT)

# Field types for structs: contiguous arrays. Annotate any other in the same way.
Int32s = Annotated[NDArray[np.int32], types.int32[::1]]
Int64s = Annotated[NDArray[np.int64], types.int64[::1]]
Floats = Annotated[NDArray[np.float64], types.float64[::1]]
Float32s = Annotated[NDArray[np.float32], types.float32[::1]]
Flags = Annotated[NDArray[np.bool_], types.boolean[::1]]
Int32Matrix = Annotated[NDArray[np.int32], types.int32[:, ::1]]
Int64Matrix = Annotated[NDArray[np.int64], types.int64[:, ::1]]
FloatMatrix = Annotated[NDArray[np.float64], types.float64[:, ::1]]
Float32Matrix = Annotated[NDArray[np.float32], types.float32[:, ::1]]

_SCALARS = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    np.random.Generator: types.NumPyRandomGeneratorType("NumPyRandomGeneratorType"),
}


@overload
def jit(function: F, /) -> F: ...
@overload
def jit(**options: Any) -> Callable[[F], F]: ...
def jit(function: Any = None, /, allocates: bool = True, **options: Any) -> Any:
    """Compile on first use, release the GIL, and cache. Other options go to `numba.njit`.

    `allocates=False` turns off reference counting, which often makes a short function several
    times faster. Such a function cannot make, return or rebind an array or struct. It may call
    one that rebinds a field, but must then read that field anew.
    """
    if function is None:
        return partial(jit, allocates=allocates, **options)
    if DISABLED:
        return function
    return dispatcher(function, allocates, **{"nogil": True, "error_model": "numpy", **options})


def specialised(function: F, label: str, **options: Any) -> F:
    """A compiled copy of a plain function, with a cache file of its own for each label."""
    source = cast(FunctionType, function)
    copy = FunctionType(source.__code__, source.__globals__, source.__name__)
    copy.__qualname__ = f"{source.__name__}_{hashlib.sha256(label.encode()).hexdigest()[:10]}"
    return cast(F, jit(**options)(copy))


@dataclass_transform()
def struct(cls: type[T]) -> type[T]:
    """Turn an annotated class into mutable state that compiled code takes by reference.

    Fields are int, float, bool, np.random.Generator, the array types above or other structs;
    scalars may have defaults. Python and compiled code both build it by calling the class, and
    both read and set fields. From Python, each field's first use compiles a small accessor.
    """
    if DISABLED:
        return attrs.define(cls, eq=False)
    if cls.__module__ == "__main__":
        raise TypeError(f"numba must import {cls.__name__} by name; define it in a module")
    hints = get_type_hints(cls, include_extras=True)
    where = {"__module__": cls.__module__, "__doc__": cls.__doc__}
    kind = type(cls.__name__, (StructType,), where)
    kind.__qualname__ = f"{cls.__qualname__}.numba_class"  # lets the cache pickle it by name
    numba.extending.register_model(kind)(numba.extending.models.StructRefModel)
    layout = kind([(name, _field_type(hint)) for name, hint in hints.items()])
    generated = _generator(cls, layout)
    parameters = [f"{n}={getattr(cls, n)!r}" if hasattr(cls, n) else n for n in hints]
    body = "; ".join(["_self = _new(_layout)", *(f"_self.{n} = {n}" for n in hints)])
    build = generated("build", ", ".join(parameters), f"{body}; return _self")
    members = {name: _accessor(name, generated) for name in hints}
    proxy: Any = type(cls.__name__, (structref.StructRefProxy,), {**where, **members})
    proxy.__new__ = lambda _, *arguments, **named: build(*arguments, **named)
    proxy.numba_class, proxy.numba_type = kind, layout
    structref.define_boxing(kind, proxy)
    numba.extending.overload(proxy, strict=False)(lambda *arguments, **named: build.py_func)
    return cast(type[T], proxy)


def _field_type(hint: Any) -> Any:
    if hasattr(hint, "__metadata__"):
        return hint.__metadata__[0]
    return _SCALARS.get(hint) or hint.numba_type


def _generator(cls: type, layout: Any) -> Callable[[str, str, str], Any]:
    """Make one-line compiled functions that are cached beside the class's module."""
    file = getattr(sys.modules[cls.__module__], "__file__", "<struct>")

    @cache
    def generated(name: str, parameters: str, body: str) -> Any:
        scope = {"__name__": cls.__module__, "_new": structref.new, "_layout": layout}
        exec(compile(f"def {cls.__name__}_{name}({parameters}): {body}", file, "exec"), scope)
        return jit(scope[f"{cls.__name__}_{name}"])

    return generated


def _accessor(name: str, generated: Callable[[str, str, str], Any]) -> property:
    return property(
        lambda self: generated(f"get_{name}", "self", f"return self.{name}")(self),
        lambda self, new: generated(f"set_{name}", "self, new", f"self.{name} = new")(self, new),
    )


@jit
def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array itself if it has `length` rows, else a copy at least twice as long, zero-filled."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    source, target = array.reshape(-1), larger.reshape(-1)
    for index in range(source.size):  # a slice assignment takes seconds longer to compile
        target[index] = source[index]
    return larger
