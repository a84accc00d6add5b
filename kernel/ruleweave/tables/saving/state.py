"""Splitting a nested state into the JSON header and the arrays of an archive, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.archive import Arrays

_ARRAY = "$array"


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
