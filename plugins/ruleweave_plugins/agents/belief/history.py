"""The remembered steps, each with the hidden state that the present sample gives it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import CUT, GOAL

WINDOW = 32768
"""The most steps remembered, so that neither memory nor the time of a step keeps growing."""

MAX_REWARD = 1e30  # values are 32-bit floats
UNSEEN = -1  # in place of an observation: the step showed nothing
ONWARD = 0  # in place of an ending: the trip went on

STEP = np.dtype(
    [
        ("observation", "i4"),
        ("state", "i4"),
        ("action", "i4"),
        ("ending", "i4"),  # CUT also marks the present step, whose action has given nothing yet
        ("result", "i4"),  # the class of its ending and reward
        ("reward", "f4"),
        ("is_pinned", "i4"),  # whether the sampler must leave its state alone
    ]
)
Steps = NDArray[Any]


class History:
    """A window of the latest steps."""

    def __init__(self, steps: Steps | None = None) -> None:
        self._buffer = np.zeros(WINDOW, STEP)
        self._length = 0 if steps is None else len(steps)
        if steps is not None:
            self._buffer[: len(steps)] = steps

    def __len__(self) -> int:
        return self._length

    @property
    def steps(self) -> Steps:
        """A view, oldest first."""
        return self._buffer[: self._length]

    def open_step(self, observation: int, state: int) -> None:
        """Add a step whose action is still to come."""
        if self._length == WINDOW:
            self.forget(WINDOW // 8)
        self._buffer[self._length] = observation, state, 0, CUT, 0, 0.0, False
        self._length += 1

    def close_step(self, action: int, ending: int, reward: float) -> None:
        """Write down what the last step did and got."""
        step, reward = self._buffer[self._length - 1], min(max(reward, -MAX_REWARD), MAX_REWARD)
        step["action"], step["ending"], step["reward"] = action, ending, reward

    def forget(self, count: int) -> None:
        """Drop the oldest steps. What is left of a trip then counts as a whole one."""
        self._buffer[: self._length - count] = self._buffer[count : self._length]
        self._length -= count


def begins_trip(steps: Steps) -> NDArray[np.bool_]:
    """Whether each step is the first of its trip."""
    begins = np.ones(len(steps), np.bool_)
    begins[1:] = steps["ending"][:-1] != ONWARD
    return begins


def wins(steps: Steps) -> NDArray[np.bool_]:
    """Whether each step reached the goal, or was paid more than most are."""
    is_paid = (steps["reward"] > np.median(steps["reward"])) & (steps["ending"] != CUT)
    return np.asarray(is_paid | (steps["ending"] == GOAL))
