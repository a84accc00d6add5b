"""The contract of observation functions."""

import math

import numpy as np

from ruleweave.agents.contracts import ObservationPlugin, Sensors
from ruleweave.testing.samples import require, trying

SENSORS = Sensors(6, {"door": ["open", "shut"], "heat": ["0.25", "0.75"]}, {"heat": (0.0, 1.0)})


def check(plugin: ObservationPlugin) -> None:
    """It gives a distribution over readings, which depends only on its arguments."""
    with trying("attach"):
        first, second = (plugin.attach(SENSORS, np.random.default_rng(0)) for _ in range(2))
    for state in range(6):
        given = {sensor: values[state % 2] for sensor, values in SENSORS.values.items()}
        with trying("the observer"):
            cases, *others = (
                [(float(p), dict(shown)) for p, shown in observer(dict(given), state)]
                for observer in (first, first, second)
            )
        require(
            all(p >= 0 for p, _ in cases) and math.isclose(sum(p for p, _ in cases), 1),
            "the probabilities that the observer returns must sum to 1",
        )
        require(
            all(isinstance(name, str) for _, shown in cases for name in shown),
            "a sensor's name must be text",
        )
        require(
            all(cases == other for other in others),
            "the observer must draw nothing itself; return every case with its probability",
        )
