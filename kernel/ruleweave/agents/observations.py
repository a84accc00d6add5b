"""What an agent perceives: observations, numbered as they are met, and the endings of trips."""

import enum
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from ruleweave.errors import InputError

# How a trip ends. Endings are negative, so that one integer holds an observation or an ending.
GOAL = -1
FAILURE = -2
CUT = -3  # a reset or a time-out: neither a goal nor a failure

PLAIN = "value"  # the sensor of an observation that is a single value
MAX_SENSORS = 1024
MAX_CHARACTERS = 200_000_000  # in the values of all the different observations of a run

Readings = tuple[tuple[str, str], ...]
"""An observation: (sensor, value) pairs, sorted. Names are text. A blind agent observes ()."""


def readings_of(observation: object) -> Readings:
    """Any value as readings. Dicts, tuples and arrays have a sensor for each item."""
    readings = tuple(sorted(_flatten(observation, "")))
    if len(readings) > MAX_SENSORS:
        raise InputError(f"an observation has {len(readings)} sensors; the limit is {MAX_SENSORS}")
    return readings


def _flatten(value: Any, sensor: str) -> Iterator[tuple[str, str]]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping | tuple | list):
        keys = value if isinstance(value, Mapping) else getattr(value, "_fields", range(len(value)))
        items = value.values() if isinstance(value, Mapping) else value
        for key, item in zip(keys, items, strict=True):
            yield from _flatten(item, f"{sensor}.{key}" if sensor else str(key))
    elif value is not None:
        yield sensor or PLAIN, _text(value)


def _text(value: object) -> str:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(_text, value))) + "}"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _key(value: Any) -> Hashable:
    """A quick stand-in for a value. A TypeError, here or on hashing it, says that there is none."""
    if isinstance(value, dict):
        return dict, *((name, _key(item)) for name, item in value.items())
    if not getattr(value, "shape", ()):
        return value  # type: ignore[no-any-return]
    if not hasattr(value, "tobytes") or value.dtype == object:
        raise TypeError  # a tensor is hashed by identity, and changes
    return value.dtype, value.shape, value.tobytes()


class Observations:
    """The observations of one run, numbered from 0. Indexing gives an observation's readings.

    If `listed`, the system named them all beforehand. Otherwise new ones keep arriving, and an
    agent knows one by its number being past those that it has met.
    """

    def __init__(self, known: Iterable[Readings] = (), listed: bool = False) -> None:
        self.listed = listed
        self._readings: list[Readings] = []
        self._codes: dict[Readings, int] = {}
        self._having: dict[tuple[str, str], list[int]] = {}
        self._met: dict[Hashable, int] = {}
        self._characters = 0
        self.extend(known)

    def extend(self, observations: Iterable[Readings]) -> None:
        """Number each of these that is new."""
        for readings in observations:
            self.code(readings)

    def code(self, readings: Readings) -> int:
        """The number of these readings, new if need be."""
        if readings not in self._codes:
            self._characters += sum(len(value) for _, value in readings)
            if self._characters > MAX_CHARACTERS:
                cause = f"the observations pass the limit of {MAX_CHARACTERS:,} characters"
                raise InputError(f"{cause}; hide what never repeats with --observe mask:REGEX")
            self._codes[readings] = len(self._readings)
            for reading in readings:
                self._having.setdefault(reading, []).append(len(self._readings))
            self._readings.append(readings)
        return self._codes[readings]

    def code_of(self, observation: Any) -> int:
        """The number of any hashable, array or dict. Equal values get the same number."""
        try:
            key = _key(observation)
            if key not in self._met:
                self._met[key] = self.code(readings_of(observation))
            return self._met[key]
        except TypeError:
            return self.code(readings_of(observation))

    def matching(self, pattern: Readings | None) -> list[int]:
        """The observations so far that an episode's observation matches; None matches all."""
        if pattern is None:
            return list(range(len(self)))
        if not pattern:
            return [self._codes[()]] if () in self._codes else []
        fewest = min((self._having.get(reading, []) for reading in pattern), key=len)
        return [code for code in fewest if matches(pattern, self._readings[code])]

    def values(self) -> dict[str, list[str]]:
        """Each sensor's values so far."""
        values: dict[str, list[str]] = {}
        for sensor, value in self._having:
            values.setdefault(sensor, []).append(value)
        return values

    def __getitem__(self, code: int) -> Readings:
        return self._readings[code]

    def __contains__(self, readings: Readings) -> bool:
        return readings in self._codes

    def __iter__(self) -> Iterator[Readings]:
        return iter(self._readings)

    def __len__(self) -> int:
        return len(self._readings)


def matches(pattern: Readings | None, readings: Readings) -> bool:
    """Whether an episode's observation matches. The empty one, `_`, matches only itself."""
    if pattern is None:
        return True
    return all(reading in readings for reading in pattern) if pattern else not readings
