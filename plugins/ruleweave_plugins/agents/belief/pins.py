"""Holding the last steps before each of the first goals in states of their own.

A few goals are too little evidence for the sampler to tell the ways to them from all other steps,
and a mean of samples blurs what it does find. Ways that end alike share their states, so the pinned
steps form a suffix tree.
"""

import numpy as np

from ruleweave.agents.observations import GOAL
from ruleweave_plugins.agents.belief.history import ONWARD, Steps

PINNED_GOALS = 20  # once there are so many, all steps are free
PINNED_STEPS = 14  # before each goal
PINNED_STATES = 56  # with more in use, only the very last step is pinned


def pin(steps: Steps, states: int) -> None:
    """Mark the pinned steps, and move those that need it to other states below `states`."""
    steps["is_pinned"] = False
    goals = np.flatnonzero(steps["ending"] == GOAL)
    if len(goals) >= PINNED_GOALS:
        return
    empty = np.flatnonzero(np.bincount(steps["state"], minlength=states)[:states] == 0).tolist()
    tree: dict[tuple[int, int, int], int] = {}  # by observation, action and the next state
    for goal in goals.tolist():
        way, later = steps[max(goal + 1 - PINNED_STEPS, 0) : goal + 1][::-1], GOAL
        for back, (seen, action, ending, state) in enumerate(
            way[["observation", "action", "ending", "state"]].tolist()
        ):
            if back and (ending != ONWARD or len(tree) >= PINNED_STATES):
                break
            if (seen, action, later) not in tree:
                is_taken = state in tree.values()
                tree[seen, action, later] = empty.pop(0) if is_taken and empty else state
            later = way["state"][back] = tree[seen, action, later]
            way["is_pinned"][back] = True
