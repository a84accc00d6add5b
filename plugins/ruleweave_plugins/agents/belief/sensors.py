"""Observations as rows of numbers, one for each sensor's value."""

import logging

import numpy as np

from ruleweave.agents.observations import Observations
from ruleweave.compiled import Int32Matrix

_LOG = logging.getLogger("ruleweave")
MAX_VALUES, MAX_ALL_VALUES = 1024, 8192
"""Of one sensor, and of all. Later ones count as one: no model could tell so many apart."""


class Sensors:
    """Numbers the values of all sensors together. An absent sensor has a value too."""

    def __init__(self, observations: Observations) -> None:
        self._observations = observations
        self._table = np.zeros((16, 0), np.int32)
        self._count = 0
        self._numbers: list[dict[str | None, int]] = []
        self.names: dict[str, int] = {}
        """The number of each sensor."""
        self.overflowed: set[str] = set()
        """The sensors whose last value stands for many."""
        self.owners: list[int] = []
        """The sensor of each value."""

    @property
    def readings(self) -> Int32Matrix:
        """The value of each sensor (column) in each observation (row)."""
        while self._count < len(self._observations):
            self._add_observation(dict(self._observations[self._count]))
        return self._table[: self._count]

    def _add_observation(self, readings: dict[str, str]) -> None:
        if self._count == len(self._table):
            self._table = np.concatenate([self._table, self._table])
        for name in readings:
            if name not in self.names:
                self._add_sensor(name)
        row = [self._value(name, readings.get(name)) for name in self.names]
        self._table[self._count] = row
        self._count += 1

    def _add_sensor(self, name: str) -> None:
        self.names[name] = len(self.names)
        self._numbers.append({})
        absent = np.full((len(self._table), 1), self._value(name, None), np.int32)
        self._table = np.hstack([self._table, absent])

    def _value(self, name: str, text: str | None) -> int:
        sensor = self.names[name]
        numbers = self._numbers[sensor]
        if text not in numbers:
            if len(numbers) > MAX_VALUES or (
                len(self.owners) > MAX_ALL_VALUES and len(numbers) > 2
            ):
                if not self.overflowed:
                    cause = f"the sensor {name!r} has more values than the agent 'belief' takes"
                    _LOG.warning("%s, so it treats later ones as one; try --observe bins", cause)
                self.overflowed.add(name)
                return next(reversed(numbers.values()))
            numbers[text] = len(self.owners)
            self.owners.append(sensor)
        return numbers[text]
