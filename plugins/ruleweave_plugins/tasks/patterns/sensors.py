"""`patterns:MODEL`: an observation function whose sensors are the patterns of a model."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ruleweave.agents.contracts import Observer, Sensors
from ruleweave.agents.observations import PLAIN, Readings
from ruleweave.errors import InputError
from ruleweave_plugins.tasks.patterns.patterns import Patterns, load_patterns


@attrs.frozen
class PatternSensors:
    """Replaces a picture or a line of text by the patterns in it, wherever they lie.

    Each pattern that occurs is a sensor, which counts it. A text's pattern is named by its
    letters, and a picture's by its number in the model, as in `pattern12`.

    model: a file that `ruleweave patterns -o` wrote, from images or from text.
    """

    model: Path

    example: ClassVar = {"model": "knowledge:alerts.patterns"}
    example_readings: ClassVar = {PLAIN: "07:41 node-83 disk is full"}

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        model = load_patterns(self.model)
        if model.kind not in ("image", "text"):
            raise InputError("sensors need a model of images or of text", self.model)

        @lru_cache(maxsize=4096)
        def found_in(readings: Readings) -> dict[str, str]:
            return _found_in(model, dict(readings))

        return lambda readings, state: [(1.0, found_in(tuple(readings.items())))]


def _found_in(model: Patterns, readings: Mapping[str, str]) -> dict[str, str]:
    """The readings, with the patterns in place of the text or the pixels."""
    data: str | NDArray[np.bool_]
    if model.kind == "text":
        used, data = [PLAIN], readings.get(PLAIN, "")
        if readings and PLAIN not in readings:
            raise InputError("a model of text needs an observation that is one text")
    else:
        used = [sensor for sensor in readings if _place(sensor)]
        data = _picture({sensor: readings[sensor] for sensor in used}) if readings else ""
    others = {sensor: value for sensor, value in readings.items() if sensor not in used}
    if not len(data):
        return others
    parse = model.parse(data)
    name = parse.token if model.kind == "text" else "pattern{}".format
    return others | {name(each.variable): str(each.uses) for each in parse.ranked}


def _place(sensor: str) -> tuple[int, int] | None:
    """The row and column of a sensor such as `3.12` or `screen.3.12`."""
    *_, row, column = ["", *sensor.split(".")]
    return (int(row), int(column)) if row.isdecimal() and column.isdecimal() else None


def _picture(pixels: Mapping[str, str]) -> NDArray[np.bool_]:
    places = np.array([_place(sensor) for sensor in pixels]).reshape(-1, 2)
    if not len(places) or (places.max(axis=0) + 1).prod() != len(places):
        raise InputError("a model of images needs an observation with one two-dimensional array")
    if not set(pixels.values()) <= {"0", "1", "255", "False", "True"}:
        raise InputError("a model of images needs pixels that are 0 or 1")
    picture = np.zeros(places.max(axis=0) + 1, bool)
    picture[tuple(places.T)] = [value not in ("0", "False") for value in pixels.values()]
    return picture
