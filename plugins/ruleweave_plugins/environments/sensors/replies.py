"""Observation functions that hide parts of a reply, or recall earlier ones."""

import re
from collections import deque
from collections.abc import Mapping
from typing import ClassVar

import attrs
from attrs.validators import ge, le
from numpy.random import Generator

from ruleweave.agents.contracts import Observer, Sensors
from ruleweave.errors import InputError


def _is_regular_expression(instance: object, field: object, pattern: str) -> None:
    try:
        matches_nothing = re.compile(pattern).fullmatch("")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is no regular expression: {error}") from None
    if matches_nothing:
        raise ValueError(f"{pattern!r} matches the empty text, and so matches everywhere")


@attrs.frozen
class Mask:
    """Replaces ids, timestamps and the like by `*`. Goals and failures may name the masked reply.

    pattern: a regular expression, as Python's `re` reads it. Join several with `|`.
    """

    pattern: str = attrs.field(validator=_is_regular_expression)

    example: ClassVar = {"pattern": "[0-9]+"}

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        hidden = re.compile(self.pattern)
        return lambda readings, state: [
            (1.0, {sensor: hidden.sub("*", value) for sensor, value in readings.items()})
        ]


@attrs.frozen
class Stack:
    """Adds the trip's earlier observations: the sensor `door-1` is `door` one step ago.

    n: how many observations are shown, the present one included.
    """

    n: int = attrs.field(default=2, validator=[ge(1), le(100)])

    example_readings: ClassVar = {"door": "open"}

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        return _Stacker(deque(maxlen=self.n - 1), frozenset(sensors.ranges))


@attrs.frozen
class _Stacker:
    earlier: deque[Mapping[str, str]]
    continuous: frozenset[str]

    def start(self) -> None:
        self.earlier.clear()

    def __call__(
        self, readings: Mapping[str, str], state: int | None
    ) -> list[tuple[float, Mapping[str, str]]]:
        if any("." in readings.get(sensor, "") for sensor in self.continuous):
            raise InputError("stack needs continuous sensors to be cut first, as in bins,stack:2")
        shown = dict(readings)
        for age, each in enumerate(self.earlier, 1):
            shown |= {f"{sensor}-{age}": value for sensor, value in each.items()}
        self.earlier.appendleft(readings)
        return [(1.0, shown)]
