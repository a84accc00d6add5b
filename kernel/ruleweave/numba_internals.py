"""All that ruleweave takes from numba beyond its documented API. Try it before raising the cap.

There are three things: a cache that can only cost time, one compilation for all the integers that
a function is called with, and functions that count no references but can use a `@struct`. Without
the second ARO takes a quarter longer to compile, and without the third 2.5 times as long to run.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba import types
from numba.core import cgutils, imputils
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler
from numba.core.runtime.context import NRTContext
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic

from ruleweave.fingerprint import fingerprint


def dispatcher(function: Callable[..., Any], counts_references: bool, **options: Any) -> Any:
    """The function as `numba.njit` gives it, with the three changes above."""
    if not counts_references:
        options["pipeline_class"] = _Uncounted
    compiled = numba.njit(_nrt=counts_references, **options)(function)
    with suppress(RuntimeError, OSError):  # no cache folder can be written
        compiled._cache = _Cache(function)
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda given, named: resolve(tuple(map(_general, given)), named)
    return compiled


def _general(kind: Any) -> Any:
    """numba would compile a function once more for each constant or narrow integer given to it."""
    if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral):
        return kind.literal_type
    return types.int64 if kind in (types.int16, types.int32) else kind


class _Cache(FunctionCache):  # type: ignore[misc]
    """Notices an edit to anything that is built in, and treats any fault of its files as a miss."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return *super()._index_key(signature, codegen), fingerprint(self._py_func), _OWN_CODE

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            with suppress(OSError):  # the index may now name an older file of code
                self.flush()


_OWN_CODE = fingerprint(_general)  # this file shapes all compiled code


class _Uncounted(Compiler):  # type: ignore[misc]
    """Compiles a function that counts no references, but whose wrapper for Python does.

    The wrapper takes a reference to each array and struct that it is given. numba's would never
    give it back, so that whatever Python had once passed in would stay in memory for good.
    """

    def __init__(self, typing: Any, target: Any, *rest: Any) -> None:
        super().__init__(typing, target, *rest)
        plain = self.state.targetctx
        counting = plain.subtarget(enable_nrt=True)
        counting.nrt = NRTContext(counting, True)

        def wrap(library: Any, function: Any, *others: Any, **named: Any) -> None:
            # An argument that is returned comes without a reference of its own to release.
            returns_one = plain.data_model_manager[function.restype].contains_nrt_meminfo()
            context = plain if returns_one else counting
            context.create_cpython_wrapper(library, function, *others, **named)

        self.state.targetctx = plain.subtarget(create_cpython_wrapper=wrap)


class StructType(types.StructRef):  # type: ignore[misc]
    """The base of every struct's numba type."""


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return kind.field_dict.get(name)


def _payload(context: Any, builder: Any, kind: StructType, value: Any) -> Any:
    handle = cgutils.create_struct_proxy(kind)(context, builder, value=value)
    address = NRTContext(context, True).meminfo_data(builder, handle.meminfo)
    pointer = context.get_value_type(kind.get_data_type()).as_pointer()
    proxy = cgutils.create_struct_proxy(kind.get_data_type())
    return proxy(context, builder, ref=builder.bitcast(address, pointer))


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, kind: StructType, value: Any, name: str) -> Any:
    field = getattr(_payload(context, builder, kind, value), name)
    return imputils.impl_ret_borrowed(context, builder, kind.field_dict[name], field)


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, given = signature.args
    payload, wanted = _payload(context, builder, kind, arguments[0]), kind.field_dict[name]
    new = context.cast(builder, arguments[1], given, wanted)
    if not isinstance(wanted, types.Number | types.Boolean):
        context.nrt.incref(builder, wanted, new)
        context.nrt.decref(builder, wanted, getattr(payload, name))
    setattr(payload, name, new)
