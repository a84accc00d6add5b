"""Observations as the compiled code knows them: a number for each sensor's value."""

import numpy as np

from ruleweave.agents.observations import Observations, Readings
from ruleweave_plugins.agents.belief.memory import EMPTY, SENSORS, SYMBOLS, UNSEEN, VALUES, Record

_OTHER = VALUES - 1  # stands for every value that came too late to get a number


class Symbols:
    """Numbers observations in their order. Past the limits it tells fewer of them apart."""

    def __init__(self, core: Record, observations: Observations) -> None:
        self._core, self._observations = core, observations
        self._numbers: dict[frozenset[tuple[str, int]], int] = {frozenset(): EMPTY}
        self.sensors: dict[str, dict[str, int]] = {}
        self.count = 0
        self.of = np.zeros(16, np.int16)
        """The symbol of each observation. It is replaced when it has to grow."""

    def catch_up(self) -> None:
        """Give a symbol to each observation that is new."""
        if len(self._observations) > len(self.of):
            self.of = np.pad(self.of, (0, len(self._observations)))
        for code in range(self.count, len(self._observations)):
            self.of[code] = self._number(code)
        self.count = len(self._observations)

    def readings(self, symbol: int) -> Readings:
        """The first observation that had a symbol."""
        return () if symbol <= EMPTY else self._observations[self._core.observation[symbol]]

    def lumped(self, symbol: int) -> set[str]:
        """The sensors whose reading in a symbol stands for many values."""
        values = zip(self.sensors, self._core["reading"][symbol].tolist(), strict=False)
        return {sensor for sensor, value in values if value == _OTHER}

    def _number(self, code: int) -> int:
        core, readings = self._core, self._observations[code]
        values = {s: self._value(s, value) for s, value in readings if self._has_room_for(s)}
        key, symbol = frozenset(values.items()), len(self._numbers) + 1
        if not values:
            core.observation[UNSEEN] = core.observation[EMPTY] = code
        elif key not in self._numbers and symbol < SYMBOLS:
            self._numbers[key], core.observation[symbol] = symbol, code
            for index, (sensor, known) in enumerate(self.sensors.items()):
                core.reading[symbol, index] = values.get(sensor, 0)
                core.values[index] = min(len(known) + 2, VALUES)
            core.sensors = len(self.sensors)
        return self._numbers.get(key, UNSEEN)

    def _has_room_for(self, sensor: str) -> bool:
        return sensor in self.sensors or len(self.sensors) < SENSORS

    def _value(self, sensor: str, value: str) -> int:
        known = self.sensors.setdefault(sensor, {})
        if len(known) + 1 < _OTHER:
            known.setdefault(value, len(known) + 1)
        return known.get(value, _OTHER)
