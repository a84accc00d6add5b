"""How compiled code reads and sets the fields of a `@struct`.

numba's own version of this insists on reference counting, which in a short function costs more
than the work does. This one also serves functions compiled with `@jit(allocates=False)`.
"""

from typing import Any

from numba import types
from numba.core import cgutils, imputils
from numba.core.runtime.context import NRTContext
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic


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
