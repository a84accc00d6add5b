"""Whether a finer state would change what the agent does, by enough to matter."""

import numpy as np

from ruleweave.agents.history import Steps
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import Int64s
from ruleweave_plugins.agents.recall.dependence import combined
from ruleweave_plugins.agents.recall.facts import Past
from ruleweave_plugins.agents.recall.model import START, Model
from ruleweave_plugins.agents.recall.planning import Plan, greedy_plan

MARGIN = 0.05  # of a trip's value


def has_succeeded(steps: Steps) -> bool:
    """Whether a goal or a positive reward has been met."""
    return bool((steps["outcome"] == GOAL).any() or (steps["reward"] > 0).any())


def is_useful(past: Past, coarse: Int64s, fine: Int64s, discount: float) -> bool:
    """Whether, in the finer model, its own best policy clearly beats that of the coarser one.

    Both give each step's state, counted from 0.
    """
    every = np.ones(len(coarse), bool)
    plan = _plan(past, coarse, every, discount)
    policy = np.array([np.argmax(plan.action_values(s + 1)) for s in range(coarse.max() + 1)])
    agrees = past.steps["action"] == policy[coarse]
    never_agrees = np.bincount(fine, agrees)[fine] == 0
    bound, free = (_plan(past, fine, rows, discount) for rows in (agrees | never_agrees, every))
    values = bound.values[START], free.values[START]
    return bool(values[1] - values[0] > MARGIN * max(map(abs, values)))


def _plan(past: Past, states: Int64s, rows: np.ndarray, discount: float) -> Plan:
    """The best plan in the model that some of the steps make."""
    steps, model = past.steps, Model(past.actions)
    for state in range(states.max() + 1):
        model.state(state)
    targets = np.where(steps["outcome"] < 0, steps["outcome"], np.roll(states, -1) + 1)
    taken = np.flatnonzero((rows & (steps["outcome"] != CUT))[:-1])
    edge = combined(states[taken], steps["action"][taken], targets[taken])
    _, examples, counts = np.unique(edge, return_index=True, return_counts=True)
    rewards = np.bincount(edge, steps["reward"][taken]) / counts
    for step, reward, count in zip(taken[examples], rewards.tolist(), counts, strict=True):
        model.add(states[step] + 1, steps["action"][step], targets[step], reward, count)
    for first, count in enumerate(np.bincount(states[past.trip_start == past.index])):
        if count:
            model.add(START, 0, first + 1, 0.0, count)
    return greedy_plan(model, discount)
