"""Taking tables from Python and from readers: frames, arrays, rows, and mappings of columns."""

import numbers
import sys
from collections.abc import Mapping, Sequence, Sized
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.readers import Columns
from ruleweave.tables.conditions import format_number
from ruleweave.tables.table import Column, Numbers, Table
from ruleweave_plugins.tasks.classify.reading.leaks import counts_rows
from ruleweave_plugins.tasks.classify.reading.numbers import looks_like_number
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet, categories
from ruleweave_toolkit.arrow import Texts, factorise, from_strings, to_numpy
from ruleweave_toolkit.spelling import MARKERS, column_names

_EXACT = 2**53
_FRACTIONS = (float, np.float64, Decimal)
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())


def as_table(data: Any) -> Table:
    """A table whose columns are read as what they look like."""
    return as_sheet(data).settle()


def as_sheet(data: Any, names: Sequence[str] | None = None, source: object = None) -> Sheet:
    """Raw columns, under `names` if given. An array's columns are called x0, x1 and so on."""
    if isinstance(data, Sheet):
        return data
    if isinstance(data, Table):
        return Sheet(data.by_name, data.rows)
    file = data if isinstance(data, Columns) else Columns({}, typed=True)
    header, columns = _columns(data.cells if isinstance(data, Columns) else data)
    names = column_names(header, source) if names is None else names
    if len({len(column) for column in columns}) > 1:
        raise InputError("the columns differ in length", source)
    named = dict(zip(names, columns, strict=True))
    cells = {name: _cells(name, column) for name, column in named.items()}
    declared = frozenset(name for name, each in named.items() if file.typed and _is_text(each))
    rows = len(columns[0]) if columns else 0
    return Sheet(cells, rows, source, file.separator, file.line, declared)


def widened(array: NDArray[Any]) -> NDArray[np.float64]:
    """Numbers as contiguous float64. A float32 becomes the decimal that it stands for, as 0.1."""
    wide = np.ascontiguousarray(array, np.float64)
    if array.dtype.kind != "f" or array.itemsize >= 8:
        return wide
    # The finest decimal places that this type still tells apart, for each binary exponent.
    exponents = np.arange(-160, 160)
    places = np.floor((np.finfo(array.dtype).nmant + 1 - exponents) * np.log10(2)).clip(0)
    scale = (10**places).take(np.frexp(array)[1] + 160)
    with np.errstate(over="ignore"):
        rounded = np.rint(wide * scale) / scale
        return np.where(rounded.astype(array.dtype) == array, rounded, wide)


def _columns(data: Any) -> tuple[list[Any], list[Any]]:
    if hasattr(data, "items"):
        pairs = list(data.items())
        for name, column in pairs:
            if isinstance(column, str) or not isinstance(column, Sized):
                raise InputError(f"{name!r} is one cell, not a column; put it in a list")
        return [name for name, _ in pairs], [column for _, column in pairs]
    if hasattr(data, "columns"):  # polars and Arrow
        header = list(getattr(data, "column_names", data.columns))
        return header, [data[name] for name in header]
    array = data if isinstance(data, np.ndarray) else np.array(data, object)
    if array.ndim != 2:
        raise InputError(f"expected rows and columns, found an array of shape {array.shape}")
    if array.dtype.kind in "biuf":
        array = _transposed(array).T
    return [f"x{place}" for place in range(array.shape[1])], list(array.T)


def _transposed(array: Any) -> Any:
    """Columns as contiguous floats. Going by blocks of rows keeps the work in the cache."""
    if array.flags.f_contiguous:
        return widened(array.T)
    columns = np.empty(array.shape[::-1])
    for start in range(0, len(array), 512):
        columns[:, start : start + 512] = widened(array[start : start + 512]).T
    return columns


def _is_text(column: Any) -> bool:
    """Whether a column of Arrow, pandas or polars has a type of strings."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column.type in _STRINGS
    dtype = getattr(column, "dtype", None)
    return not isinstance(dtype, np.dtype) and "str" in str(dtype).lower()


def _cells(name: str, column: Any) -> Texts | Column:
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "name", None) == "category":
        coded = getattr(column, "cat", column)
        return categories(name, map(text_of, coded.categories), np.asarray(coded.codes))
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _arrow_cells(name, column)
    is_plain = dtype is None or (isinstance(dtype, np.dtype) and dtype.kind != "O")
    if not is_plain and (cells := _as_arrow(column)) is not None:
        return _arrow_cells(name, cells)
    array = np.array(column, object) if isinstance(column, Sequence) else np.asarray(column)
    return _array_cells(name, array)


def _as_arrow(column: Any) -> Any:
    """A column of polars, of a type of pandas' own, or of objects that are all alike; or None."""
    try:
        if hasattr(column, "to_arrow"):
            return pa.chunked_array(column)
        cells = pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):
        return None
    if column.dtype == object:
        return cells if cells.type in (*_STRINGS, pa.int64(), pa.float64(), pa.float32()) else None
    return None if isinstance(cells.type, pa.BaseExtensionType) else cells


def _arrow_cells(name: str, cells: Any) -> Texts | Column:
    """A type that is none of ours stays as it is, and is refused only if the column is used."""
    kind = cells.type
    if kind in _STRINGS or pa.types.is_null(kind) or pa.types.is_time(kind):
        return _strings(cells)
    if pa.types.is_dictionary(kind) and "binary" not in str(kind.value_type):
        distinct, places = factorise(_strings(_decoded(cells)))
        return categories(name, distinct.to_pylist(), places)
    if pa.types.is_boolean(kind):
        return categories(name, ["False", "True"], _or_missing(cells.cast(pa.int8()), -1))
    if pa.types.is_integer(kind):
        return _whole_numbers(name, _or_missing(cells, np.nan)) or _strings(cells)
    if pa.types.is_floating(kind):
        return Numbers(name, widened(_or_missing(cells, np.nan, kind.to_pandas_dtype())))
    if pa.types.is_decimal(kind):
        return Numbers(name, _or_missing(cells.cast(pa.string()).cast(pa.float64()), np.nan))
    if pa.types.is_date(kind):
        return _arrow_cells(name, cells.cast(pa.timestamp("ms")))
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        seconds = _or_missing(cells.cast(pa.int64()), np.nan) / _PER_SECOND[kind.unit]
        return Numbers(name, seconds / 86400, "date" if pa.types.is_timestamp(kind) else "number")
    return cells


def _whole_numbers(name: str, values: NDArray[np.float64]) -> Numbers | None:
    """None if floats cannot keep them apart. Their digits then decide what they are."""
    if (np.abs(values) >= _EXACT).any():
        return None
    return Numbers(name, values, identifier=counts_rows(values))


def _decoded(cells: Any) -> Any:
    """A dictionary's values. Arrow cannot pick from the string views that polars gives."""
    texts = pa.dictionary(cells.type.index_type, pa.large_string())
    return cells.cast(texts).cast(pa.large_string())


def _strings(cells: Any) -> Texts:
    if cells.type in (pa.string(), pa.large_string()) and not cells.null_count:
        return cells
    return pc.coalesce(cells.cast(pa.large_string()), from_strings([""])[0])


def _or_missing(cells: Any, missing: float, dtype: Any = None) -> NDArray[Any]:
    values = np.full(len(cells), missing, dtype)
    values[to_numpy(cells.is_valid())] = to_numpy(cells.drop_null())
    return values


def _array_cells(name: str, array: Any) -> Texts | Column:
    if array.dtype.kind == "c" or array.ndim != 1:
        raise InputError(f"the column {name!r} holds neither real numbers, dates nor text")
    if array.dtype.kind == "f":
        return Numbers(name, widened(array))
    if array.dtype.kind in "iu" and (whole := _whole_numbers(name, widened(array))):
        return whole
    if array.dtype.kind == "b":
        return categories(name, ["False", "True"], array.astype(np.int8))
    if array.dtype.kind in "Mm":
        since = array - np.datetime64(0, "D") if array.dtype.kind == "M" else array
        values = since / np.timedelta64(1, "s") / 86400
        return Numbers(name, values, "date" if array.dtype.kind == "M" else "number")
    return _object_cells(name, array.tolist())


def _object_cells(name: str, values: list[Any]) -> Texts | Column:
    """Fractions stay numbers where they can, since as text 1.234 may be read as 1234."""
    types = set(map(type, values))
    if types.isdisjoint(_FRACTIONS):
        return from_strings([text_of(value) for value in values])
    words = {each.strip().lower() for each in values if type(each) is str}
    has_number = any(type(each) in _FRACTIONS and each == each for each in values)
    if has_number and types <= {*_FRACTIONS, int, str, type(None)} and words <= MARKERS:
        return Numbers(name, np.array([None if type(v) is str else v for v in values], np.float64))
    if all(map(looks_like_number, words)):
        values = [_unambiguous(each) if type(each) in _FRACTIONS else each for each in values]
    return from_strings([text_of(value) for value in values])


def _unambiguous(fraction: object) -> str:
    """With a fourth decimal, the point cannot be taken for a thousands mark."""
    text = text_of(fraction)
    return f"{text}0" if len(text.partition(".")[2]) == 3 else text


def text_of(value: object) -> str:
    """A Python value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return ""
    if isinstance(value, numbers.Real | date) and value != value:
        return ""
    if isinstance(value, float | np.floating):
        return format_number(float(str(value)))
    if isinstance(value, Mapping | list | set):
        raise TypeError(f"argument must be a string or a number, not {type(value).__name__}")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
