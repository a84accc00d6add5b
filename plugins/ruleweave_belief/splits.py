"""Splitting a slot that stands for several states.

The sampler moves one block at a time, so it cannot start a new slot against thousands of steps
that share an old one. This moves at once all the steps that enter a slot by one transition.
"""

import math

from numpy.random import Generator

from ruleweave.agents.observations import CUT
from ruleweave_belief.memory import ONWARD, Record, Records
from ruleweave_belief.rows import best, inner, row
from ruleweave_belief.sampler import count

LEAST_STEPS = 8
LEAST_EVIDENCE = 6.0  # as log odds


@inner
def _chance(core: Record, actions: Records, step: int) -> float:
    """The chance of a step's outcome, by counts that leave the step out."""
    action, slot, ending = actions[core.action[step]], core.slot[step], core.ending[step]
    if ending == CUT:
        return 1.0
    alike = action.ends[~min(ending, -1), slot] + core.k[0] * core.k[6]
    if ending == ONWARD:
        alike = action.leads[slot, core.slot[step + 1]] + core.pull[core.slot[step + 1]]
    paid = (action.pays[core.payoff[step], slot] + core.k[4]) / (action.tries[slot] + core.k[4])
    return float(paid * alike / (action.tries[slot] + core.k[0]))


@inner
def move(core: Record, actions: Records, step: int, slot: int) -> float:
    """Put a step in another slot. Returns how much likelier that makes its outcome, as a log."""
    count(core, actions, step, step + 1, -1.0)
    before = _chance(core, actions, step)
    core.slot[step] = slot
    after = _chance(core, actions, step)
    count(core, actions, step, step + 1, 1.0)
    return math.log(after / before)


@inner
def try_split(core: Record, actions: Records, rng: Generator) -> None:
    """Give the target of a random step's transition a new slot, if that predicts better."""
    chosen = int(rng.random() * core.steps)
    if core.steps == 0 or core.ending[chosen] != ONWARD:
        return
    action, source, target = core.action[chosen], core.slot[chosen], core.slot[chosen + 1]
    empty = best(0 - row(core.entries) - row(core.starts))
    is_common = actions[action].leads[source, target] >= LEAST_STEPS
    if not is_common or core.entries[target] < 2 or core.entries[empty] + core.starts[empty] > 0:
        return
    evidence = 0.0
    for step in range(core.steps - 2, -1, -1):
        is_alike = core.slot[step] == source and core.action[step] == action
        if is_alike and core.ending[step] == ONWARD and core.slot[step + 1] == target:
            evidence += move(core, actions, step + 1, empty)
    for step in range(core.steps if evidence < LEAST_EVIDENCE else 0):
        if core.slot[step] == empty:
            move(core, actions, step, target)
