"""Observation functions that need no state, and so serve live systems too."""

import itertools
import math
from collections.abc import Iterator, Mapping

import attrs
from attrs.validators import ge, le
from numpy.random import Generator

from ruleweave.agents.contracts import Observer, Sensors
from ruleweave.errors import InputError

MAX_FLIPPED = 4096
_Chances = Iterator[tuple[float, Mapping[str, str]]]


@attrs.frozen
class Blind:
    """Removes every sensor before it."""

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        return lambda readings, state: [(1.0, {})]


@attrs.frozen
class Noise:
    """The sensors `noise1`, `noise2`...: fair coins, tossed at every step.

    bits: how many.
    """

    bits: int = attrs.field(default=1, validator=[ge(1), le(8)])

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        free = (name for n in itertools.count(1) if (name := f"noise{n}") not in sensors.values)
        names = list(itertools.islice(free, self.bits))
        tosses = [
            dict(zip(names, toss, strict=True))
            for toss in itertools.product("01", repeat=self.bits)
        ]
        return lambda readings, state: [(1 / len(tosses), {**readings, **each}) for each in tosses]


@attrs.frozen
class Flip:
    """Makes each sensor before it unreliable.

    rate: the chance that a sensor shows another of its values, each equally likely.
    """

    rate: float = attrs.field(default=0.1, validator=[ge(0.0), le(1.0)])

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        if not sensors.values:
            raise InputError("flip needs sensors whose values are known, as in odd,flip:0.1")
        if math.prod(map(len, sensors.values.values())) > MAX_FLIPPED:
            raise InputError(f"flip is limited to {MAX_FLIPPED} combinations of values")

        def shown(sensor: str, true: str) -> list[tuple[float, str]]:
            others = [value for value in sensors.values[sensor] if value != true]
            wrong = [(self.rate / len(others), value) for value in others]
            return [(1 - self.rate if others else 1.0, true), *wrong]

        def observe(readings: Mapping[str, str], state: int | None) -> _Chances:
            for case in itertools.product(*itertools.starmap(shown, readings.items())):
                values = (value for _, value in case)
                yield math.prod(p for p, _ in case), dict(zip(readings, values, strict=True))

        return observe


@attrs.frozen
class Bins:
    """Replaces each continuous sensor by the number, from 0, of the range that it is in.

    A sensor with bounds is cut evenly. One without is first squashed by the arc tangent.

    count: the ranges for each sensor.
    """

    count: int = attrs.field(default=6, validator=[ge(2), le(1000)])

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        if not sensors.ranges:
            raise InputError("bins needs continuous sensors, and this environment has none")

        def observe(readings: Mapping[str, str], state: int | None) -> _Chances:
            ranged = readings.keys() & sensors.ranges.keys()
            cut = {name: self._bin(float(readings[name]), *sensors.ranges[name]) for name in ranged}
            yield 1.0, {**readings, **cut}

        return observe

    def _bin(self, value: float, low: float, high: float) -> str:
        if math.isnan(value):
            return "nan"
        if not high - low < 1e30:  # some libraries write the largest float for "no bound"
            value, low, high = math.atan(value), math.atan(low), math.atan(high)
        share = min(max((value - low) / ((high - low) or 1.0), 0.0), 1.0)
        return str(min(int(share * self.count), self.count - 1))
