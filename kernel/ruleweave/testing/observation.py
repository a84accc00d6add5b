"""The contract of observation functions."""

import math

import numpy as np

from ruleweave.agents.contracts import ObservationPlugin, Sensors, StatefulObserver
from ruleweave.testing.samples import require, trying

SENSORS = Sensors(6, {"door": ["open", "shut"], "heat": ["0.25", "0.75"]}, {"heat": (0.0, 1.0)})


def check(plugin: ObservationPlugin) -> None:
    """It gives a distribution over readings, which depends only on what it has been shown."""
    require(
        _answers(plugin) == _answers(plugin),
        "the observer must draw nothing itself; return every case with its probability",
    )


def _answers(plugin: ObservationPlugin) -> object:
    with trying("attach"):
        observer = plugin.attach(SENSORS, np.random.default_rng(0))
    given = getattr(plugin, "example_readings", None)
    answers = []
    for state in [*range(6)] * 3:
        readings = given or {name: values[state % 2] for name, values in SENSORS.values.items()}
        with trying("the observer"):
            if state == 0 and isinstance(observer, StatefulObserver):
                observer.start()
            cases = [(float(p), dict(shown)) for p, shown in observer(dict(readings), state)]
        require(
            all(p >= 0 for p, _ in cases) and math.isclose(sum(p for p, _ in cases), 1),
            "the probabilities that the observer returns must sum to 1",
        )
        require(
            all(isinstance(name, str) for _, shown in cases for name in shown),
            "a sensor's name must be text",
        )
        answers.append(cases)
    return answers
