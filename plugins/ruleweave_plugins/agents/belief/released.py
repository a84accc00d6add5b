"""Migrating agents that were saved in format versions 1 and 2.

Those hold the same history and the same sample of its states, under other names. Their model,
plans and trust in rules all follow from these, and are worked out again.
"""

import numpy as np

from ruleweave.agents.observations import CUT, Observations
from ruleweave.archive import Arrays
from ruleweave.compiled import Int64s
from ruleweave_plugins.agents.belief.history import UNSEEN
from ruleweave_plugins.agents.belief.learner import NEW_TRIP

# The limits within which those versions told observations apart.
_SENSORS, _VALUES, _SYMBOLS = 32, 254, 4096
_AS_NEW = 500  # the steps that count as new, which sets how long the first refit and planning take


def is_released(arrays: Arrays) -> bool:
    """Whether the arrays are in one of those formats."""
    return "core.steps" in arrays


def migrated(arrays: Arrays, blank: Arrays, observations: Observations) -> Arrays:
    """The arrays in the present format. `blank` is the snapshot of a new agent."""
    core = {
        name.removeprefix("core."): array[0] for name, array in arrays.items() if "core." in name
    }
    length, in_trip = int(core["steps"]), core["trip_steps"] > 0
    endings = core["ending"][:length]
    known = {
        "steps.observation": _observations_of_symbols(observations)[core["symbol"][:length]],
        "steps.state": core["slot"][:length],
        "steps.action": np.where(endings == CUT, 0, core["action"][:length]),
        "steps.ending": endings,
        "steps.result": np.zeros(length),
        "steps.reward": core["reward"][:length],
        "weights.start": core["start_spread"],
        "progress.learning": core["learning"],
        "progress.last_action": core["last_action"] if in_trip and length else NEW_TRIP,
        "progress.is_recorded": core["is_recorded"],
        "progress.new_steps": min(length, _AS_NEW),
        "life.steps": core["lived"],
        "life.goals": core["goals"],
        "life.waited": core["lived"] - core["last_goal"],
    }
    kept = {name: array for name, array in blank.items() if not name.startswith("advice.")}
    return kept | {name: np.asarray(value) for name, value in known.items()}


def _observations_of_symbols(observations: Observations) -> Int64s:
    """Symbol 0 stood for nothing seen, 1 for the empty observation, and the rest came in order."""
    sensors: dict[str, dict[str, int]] = {}
    firsts: dict[frozenset[tuple[str, int]], int] = {}
    for code, readings in enumerate(observations):
        numbered = []
        for sensor, value in readings:
            if sensor in sensors or len(sensors) < _SENSORS:
                values = sensors.setdefault(sensor, {})
                numbered.append((sensor, min(values.setdefault(value, len(values)), _VALUES)))
        firsts.setdefault(frozenset(numbered), code)
    empty = firsts.pop(frozenset(), UNSEEN)
    return np.array([UNSEEN, empty, *firsts.values()][:_SYMBOLS])
