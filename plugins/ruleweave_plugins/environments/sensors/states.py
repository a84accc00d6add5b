"""Observation functions that add a sensor of the machine's state."""

from collections.abc import Callable

import attrs
from attrs.validators import ge
from numpy.random import Generator

from ruleweave.agents.contracts import Observer, Sensors
from ruleweave.errors import InputError


def _states(sensors: Sensors) -> int:
    if sensors.states is None:
        raise InputError("this system does not show its state, so no sensor can read it")
    return sensors.states


def _sensor(name: str, sensors: Sensors, read: Callable[[int], object]) -> Observer:
    values = [str(read(state)) for state in range(_states(sensors))]
    return lambda readings, state: [(1.0, {**readings, name: values[state or 0]})]


@attrs.frozen
class Odd:
    """The paper's odd sensor, `odd`: 1 in odd-numbered states and 0 in the others."""

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        return _sensor("odd", sensors, lambda state: state % 2)


@attrs.frozen
class Modulo:
    """The sensor `modN`.

    n: what the state's number is divided by.
    """

    n: int = attrs.field(default=3, validator=ge(1))

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        return _sensor(f"mod{self.n}", sensors, lambda state: state % self.n)


@attrs.frozen
class Landmarks:
    """The sensor `landmark`: 1, 2... in a few random states, and 0 in the others.

    count: how many states are landmarks.
    """

    count: int = attrs.field(default=4, validator=ge(1))

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        chosen = rng.permutation(_states(sensors))[: self.count].tolist()
        marks = {state: mark for mark, state in enumerate(chosen, 1)}
        return _sensor("landmark", sensors, lambda state: marks.get(state, 0))


@attrs.frozen
class Full:
    """The sensor `state`: the state's number."""

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        return _sensor("state", sensors, lambda state: state)
