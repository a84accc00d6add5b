"""Moving at once all the steps that enter a state by one transition.

`gibbs` moves one block at a time, so it cannot redirect a transition that many trips share. A group
that moves to an empty state splits a state; one that moves to a state in use merges two. This is
type-based sampling (Liang, Jordan and Klein, 2010).
"""

import numpy as np
from numpy.random import Generator

from ruleweave.compiled import Float32Matrix, Int32Matrix, Int64s, jit
from ruleweave_plugins.agents.belief.counts import (
    HELD,
    TINY,
    Counts,
    Priors,
    count,
    draw,
    fill_base,
    fill_entering,
    weigh,
    weigh_leaving,
)
from ruleweave_plugins.agents.belief.history import ONWARD, Steps

LEAST_GROUP = 2
CHOOSY = 0.5  # the share of groups that hold only the steps with one observation
_NONE = -1


@jit
def regroup(
    counts: Counts, priors: Priors, steps: Steps, readings: Int32Matrix, rng: Generator
) -> None:
    """Draw a new state for one group of each action in each state."""
    actions, states = counts.onward.shape
    # The steps that took one action in one state and went on are chained, from the latest back.
    latest, earlier = np.empty(actions * states, np.int64), np.empty(len(steps), np.int64)
    for cell in range(len(latest)):
        latest[cell] = _NONE
    for at in range(len(steps)):
        if steps[at]["ending"] == ONWARD and not steps[at + 1]["is_pinned"]:
            cell = steps[at]["action"] * states + steps[at]["state"]
            earlier[at], latest[cell] = latest[cell], at
    group, rows = np.empty(len(steps), np.int64), np.empty((3, states), np.float32)
    shares = rows[0]
    for cell in range(len(latest)):
        action, source = cell // states, cell % states
        for state in range(states):
            shares[state] = min(counts.transitions[action, source, state], LEAST_GROUP)
        target, size, at = draw(shares, states, rng.random()), 0, latest[cell]
        is_choosy = rng.random() < CHOOSY
        while at != _NONE and target != source:
            seen = steps[at + 1]["observation"]
            fits = size == 0 or not is_choosy or seen == steps[group[0]]["observation"]
            if fits and steps[at]["state"] == source and steps[at + 1]["state"] == target:
                group[size] = at + 1
                size += 1
            at = earlier[at]
        if size >= LEAST_GROUP:
            _move(counts, priors, steps, readings, group[:size], rows, rng.random())


@jit(allocates=False, fastmath=True)
def _move(
    counts: Counts,
    priors: Priors,
    steps: Steps,
    readings: Int32Matrix,
    group: Int64s,
    rows: Float32Matrix,
    uniform: float,
) -> None:
    """Draw one state for a group. Its odds are those of each member, given the members before."""
    states, former = len(counts.visits), steps[group[0]]["state"]
    base, odds, entering = rows[0], rows[1], rows[2]
    for at in group:
        count(counts, steps, readings, at, at + 1, -1.0)
    fill_base(counts, priors.novelty, base)
    for state in range(states):
        odds[state] = 1
    for at in group:
        fill_entering(counts, priors, steps, at, base, entering)
        total = weigh(counts, priors, steps, readings, at, odds)
        if steps[at]["ending"] == ONWARD:
            total = weigh_leaving(counts, priors, steps, at, base, odds)
        for state in range(states):
            odds[state] = odds[state] * entering[state] / total + TINY
        odds[HELD] = 0
        steps[at]["state"] = states - 1
        count(counts, steps, readings, at, at + 1, 1.0)
    chosen = draw(odds, states - 1, uniform)
    # From one empty state to another is only a change of name, which blurs the mean of samples.
    if counts.visits[chosen] + counts.visits[former] == 0:
        chosen = former
    for at in group:
        count(counts, steps, readings, at, at + 1, -1.0)
        steps[at]["state"] = chosen
        count(counts, steps, readings, at, at + 1, 1.0)
