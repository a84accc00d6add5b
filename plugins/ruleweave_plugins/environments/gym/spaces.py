"""Gymnasium's spaces, as lists of values and as ranges of sensors."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ruleweave.agents.observations import MAX_SENSORS, readings_of
from ruleweave.errors import InputError


def members(space: Space[Any], limit: int) -> list[Any] | None:
    """Every value of a space; None if it is not discrete, or has more than `limit`."""
    if isinstance(space, spaces.Discrete):
        start, count = int(space.start), int(space.n)  # whose sum may overflow their dtype
        return list(range(start, start + count)) if count <= limit else None
    if isinstance(space, spaces.Tuple):
        return _combinations([members(part, limit) for part in space.spaces], limit)
    if isinstance(space, spaces.Dict):
        found = _combinations([members(part, limit) for part in space.values()], limit)
        return found and [dict(zip(space.keys(), each, strict=True)) for each in found]
    if (cells := _cells(space)) is None:
        return None
    found = _combinations(cells, limit)
    return found and [np.array(each, space.dtype).reshape(space.shape or ()) for each in found]


def _cells(space: Space[Any]) -> list[range] | None:
    """The values of each cell of an array of whole numbers."""
    if math.prod(space.shape or ()) > MAX_SENSORS:
        raise InputError(f"a space of shape {space.shape} is past the limit of {MAX_SENSORS} cells")
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + (space.nvec - 1)
    elif isinstance(space, spaces.Box) and space.low.dtype.kind in "iu":
        low, high = space.low, space.high
    else:
        return None
    pairs = zip(low.ravel().tolist(), high.ravel().tolist(), strict=True)
    return [range(first, min(last + 1, first + 2**31)) for first, last in pairs]


def _combinations(parts: Sequence[Sequence[Any] | None], limit: int) -> list[Any] | None:
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or math.prod(map(len, known)) > limit:
        return None
    return list(itertools.product(*known))


def ranges(space: Space[Any]) -> dict[str, tuple[float, float]]:
    """The bounds of each continuous sensor."""
    lows, highs = (dict(readings_of(_bound(space, side))) for side in ("low", "high"))
    return {sensor: (float(low), float(highs[sensor])) for sensor, low in lows.items()}


def _bound(space: Space[Any], side: str) -> Any:
    if isinstance(space, spaces.Tuple):
        return [_bound(part, side) for part in space.spaces]
    if isinstance(space, spaces.Dict):
        return {key: _bound(part, side) for key, part in space.items()}
    is_continuous = isinstance(space, spaces.Box) and space.low.dtype.kind == "f"
    return getattr(space, side) if is_continuous else None


def conformed(space: Space[Any], value: Any) -> Any:
    """A value as `members` lists it. Environments may give True for 1, or a list for a tuple."""
    if isinstance(space, spaces.Discrete):
        return int(value)
    if isinstance(space, spaces.Tuple):
        return tuple(map(conformed, space.spaces, value))
    if isinstance(space, spaces.Dict):
        return {key: conformed(part, value[key]) for key, part in space.items()}
    is_array = isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete)
    return np.asarray(value, space.dtype) if is_array else value
