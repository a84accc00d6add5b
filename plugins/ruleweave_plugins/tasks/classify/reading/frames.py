"""Taking tables from Python: DataFrames, arrays, lists of rows, and mappings of columns."""

import numbers
import sys
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ruleweave.errors import InputError
from ruleweave.tables.conditions import format_number
from ruleweave.tables.table import Column, Numbers, Table
from ruleweave_plugins.tasks.classify.reading.arrow import Texts, from_strings, to_numpy
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet, categories, column_names


def as_table(data: Any) -> Table:
    """A table whose columns are read as what they look like."""
    sheet = as_sheet(data)
    return sheet.table(dict.fromkeys(sheet.cells))


def as_sheet(data: Any, names: Sequence[str] | None = None) -> Sheet:
    """Raw columns, under `names` if given. An array's columns are called x0, x1 and so on."""
    if isinstance(data, Sheet):
        return data
    if isinstance(data, Table):
        return Sheet(data.by_name, data.rows)
    header, columns = _columns(data)
    names = column_names(header) if names is None else names
    if len({len(column) for column in columns}) > 1:
        raise InputError("the columns differ in length")
    cells = {name: _cells(name, column) for name, column in zip(names, columns, strict=True)}
    return Sheet(cells, len(columns[0]) if columns else 0)


def _columns(data: Any) -> tuple[list[Any], list[Any]]:
    if hasattr(data, "items"):
        pairs = list(data.items())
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
        return np.asarray(array.T, np.float64)
    columns = np.empty(array.shape[::-1])
    for start in range(0, len(array), 512):
        columns[:, start : start + 512] = array[start : start + 512].T
    return columns


def _cells(name: str, column: Any) -> Texts | Column:
    dtype = getattr(column, "dtype", None)
    if str(dtype) == "category":
        return categories(name, map(text_of, column.cat.categories), column.cat.codes.to_numpy())
    if str(dtype) in ("str", "string", "object") and (cells := _uniform(name, column)) is not None:
        return cells
    if getattr(dtype, "tz", None):
        column = column.dt.tz_convert(None)
    array = np.array(column, object) if isinstance(column, Sequence) else np.asarray(column)
    return _array_cells(name, array)


def _uniform(name: str, column: Any) -> Texts | Column | None:
    """The quick case of a column of objects: they are all text, or all numbers."""
    try:
        cells = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    if cells.type in (pa.string(), pa.large_string()):
        return pc.fill_null(cells, "")
    if cells.type in (pa.int64(), pa.float64()):
        return Numbers(name, to_numpy(pc.fill_null(cells.cast(pa.float64(), safe=False), np.nan)))
    return None


def _array_cells(name: str, array: Any) -> Texts | Column:
    if array.dtype.kind == "c" or array.ndim != 1:
        raise InputError(f"the column {name!r} holds neither real numbers, dates nor text")
    if array.dtype.kind in "iuf":
        return Numbers(name, np.ascontiguousarray(array, np.float64))
    if array.dtype.kind == "b":
        return categories(name, ["False", "True"], array.astype(np.int8))
    if array.dtype.kind in "Mm":
        since = array - np.datetime64(0, "D") if array.dtype.kind == "M" else array
        values = since / np.timedelta64(1, "s") / 86400
        return Numbers(name, values, "date" if array.dtype.kind == "M" else "number")
    values = array.tolist()
    if set(map(type, values)) <= {int, float, type(None)}:
        return Numbers(name, np.array(values, np.float64))
    return from_strings([text_of(value) for value in values])


def text_of(value: object) -> str:
    """A Python value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return ""
    if isinstance(value, numbers.Real | date) and value != value:
        return ""
    if isinstance(value, float | np.floating):
        return format_number(float(value))
    if isinstance(value, Mapping | list | set):
        raise TypeError(f"argument must be a string or a number, not {type(value).__name__}")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
