"""Observations as rows of a table, so that any set of sensors can be read on its own."""

from collections import defaultdict

import numpy as np

from ruleweave.agents.observations import Observations, Readings
from ruleweave.compiled import Int64s

Columns = tuple[int, ...]
"""Some sensors, by their numbers in a `SensorTable`."""


class SensorTable:
    """Gives each observation a code for what a set of sensors reads in it.

    The code is 1 + the number of the first observation that reads the same, or 0 if a lone sensor
    is absent. So a code never changes, and the readings can be had back from it.
    """

    def __init__(self, observations: Observations) -> None:
        self.observations = observations
        self.columns: dict[str, int] = {}
        self._table = np.zeros((64, 0), np.int32)
        self._rows = 0
        self._first: dict[tuple[str, str], int] = {}
        self._first_of_row: dict[Columns, dict[bytes, int]] = defaultdict(dict)
        self._joint: dict[Columns, list[int]] = defaultdict(list)

    def catch_up(self) -> None:
        """Take in the observations that are new."""
        for row in range(self._rows, len(self.observations)):
            readings = self.observations[row]
            columns = [self.columns.setdefault(name, len(self.columns)) for name, _ in readings]
            height, width = self._table.shape
            if row == height or len(self.columns) > width:
                more = (0, height if row == height else 0), (0, len(self.columns) - width)
                self._table = np.pad(self._table, more)
            self._table[row, columns] = [self._first.setdefault(each, row + 1) for each in readings]
        self._rows = len(self.observations)

    def code(self, sensors: Columns, observation: int) -> int:
        """The code of what the sensors read in one observation."""
        if observation >= self._rows:
            self.catch_up()
        if len(sensors) == 1:
            return int(self._table[observation, sensors[0]])
        return self._joint_codes(sensors)[observation]

    def codes(self, sensors: Columns) -> Int64s:
        """The code of every observation so far."""
        self.catch_up()
        if len(sensors) == 1:
            return self._table[: self._rows, sensors[0]].astype(np.int64)
        return np.array(self._joint_codes(sensors), np.int64)

    def readings(self, sensors: Columns, code: int) -> Readings:
        """What a code stands for."""
        wanted = set(sensors)
        whole = self.observations[code - 1] if code else ()
        return tuple(reading for reading in whole if self.columns[reading[0]] in wanted)

    def _joint_codes(self, sensors: Columns) -> list[int]:
        codes = self._joint[sensors]
        if len(codes) < self._rows:
            first = self._first_of_row[sensors]
            for row in self._table[len(codes) : self._rows, list(sensors)]:
                codes.append(first.setdefault(row.tobytes(), len(codes) + 1))
        return codes
