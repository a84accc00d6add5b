"""The record of a run: one STEP for each action."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import GOAL

# What was seen, what was done, and the observation or ending and the reward that followed.
STEP = np.dtype([("observation", "i4"), ("action", "i4"), ("outcome", "i8"), ("reward", "f8")])
Steps = NDArray[Any]


def steps_per_goal(history: Steps) -> NDArray[np.int64]:
    """The steps from each goal to the next, those of failed trips and resets included."""
    return np.diff(np.flatnonzero(history["outcome"] == GOAL), prepend=-1)


def trip_starts(history: Steps) -> NDArray[np.int64]:
    """The index of each trip's first step."""
    return np.flatnonzero(np.append(True, history["outcome"] < 0)[:-1])


def trips(history: Steps) -> list[Steps]:
    """The steps of each trip. The last trip may be unfinished."""
    return np.split(history, trip_starts(history))[1:]
