"""Observations as the compiled code knows them: a number for each sensor's value."""

from ruleweave.agents.observations import Readings
from ruleweave_belief.memory import SENSORS, SYMBOLS, UNSEEN, VALUES, Record

EMPTY = 1  # the symbol of the observation with no sensors
_OTHER = VALUES - 1  # stands for every value that came too late to get a number


class Symbols:
    """Numbers observations as they come. Past the limits it tells fewer of them apart."""

    def __init__(self, core: Record) -> None:
        self._core = core
        self.sensors: dict[str, dict[str, int]] = {}
        self.readings: list[Readings] = [(), ()]
        self._numbers: dict[frozenset[tuple[str, int]], int] = {frozenset(): EMPTY}

    def number(self, readings: Readings) -> int:
        """The symbol of an observation, new if need be."""
        kept = [(sensor, value) for sensor, value in readings if self._has_room_for(sensor)]
        key = frozenset((sensor, self._value(sensor, value)) for sensor, value in kept)
        if key not in self._numbers:
            if len(self.readings) == SYMBOLS:
                return UNSEEN
            self._numbers[key] = len(self.readings)
            values = dict(key)
            for index, (sensor, known) in enumerate(self.sensors.items()):
                self._core.reading[len(self.readings), index] = values.get(sensor, 0)
                self._core["values"][index] = min(len(known) + 2, VALUES)
            self._core.sensors = len(self.sensors)
            self.readings.append(readings)
        return self._numbers[key]

    def _has_room_for(self, sensor: str) -> bool:
        return sensor in self.sensors or len(self.sensors) < SENSORS

    def _value(self, sensor: str, value: str) -> int:
        known = self.sensors.setdefault(sensor, {})
        if len(known) + 1 < _OTHER:
            known.setdefault(value, len(known) + 1)
        return known.get(value, _OTHER)
