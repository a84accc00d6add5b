"""Splitting a slot that stands for several states.

The sampler moves one block at a time, so it cannot start a new slot against thousands of steps
that share an old one. This moves at once all the steps that enter a slot by one transition.
"""

import math

from numpy.random import Generator

from ruleweave.agents.observations import CUT
from ruleweave_belief.memory import ONWARD, Record, Records
from ruleweave_belief.model import plays_for_rewards
from ruleweave_belief.rows import best, inner, row, smaller
from ruleweave_belief.sampler import ENDING_PRIOR, PAYOFF_PRIOR, PRIOR, count, draw, slots_in_use

FREE_SLOTS = 48  # with fewer in use, an agent that plays for rewards splits without evidence
LEAST_STEPS = 8
LEAST_EVIDENCE = 6.0  # as log odds


@inner
def _chance(core: Record, actions: Records, step: int, twin: int) -> float:
    """The chance of a step's outcome, by counts that leave it out. `twin` counts as its slot."""
    action, slot, ending = actions[core.action[step]], core.slot[step], core.ending[step]
    if ending == CUT:
        return 1.0
    alike = action.ends[~min(ending, -1), slot] + ENDING_PRIOR
    if ending == ONWARD:
        target = slot if core.slot[step + 1] == twin else core.slot[step + 1]
        alike = action.leads[slot, target] + core.pull[target]
    paid = (action.pays[core.payoff[step], slot] + PAYOFF_PRIOR) / (
        action.tries[slot] + PAYOFF_PRIOR
    )
    return float(paid * alike / (action.tries[slot] + PRIOR))


@inner
def move(core: Record, actions: Records, step: int, slot: int) -> float:
    """Put a step in another slot. Returns how much likelier that makes its outcome, as a log."""
    count(core, actions, step, step + 1, -1.0)
    before = _chance(core, actions, step, slot)
    core.slot[step] = slot
    after = _chance(core, actions, step, slot)
    count(core, actions, step, step + 1, 1.0)
    return math.log(after / before)


@inner
def try_split(core: Record, actions: Records, rng: Generator) -> None:
    """Give the target of a random transition a new slot, if that predicts better."""
    action = int(rng.random() * core.moves)
    source = draw(core, smaller(row(actions[action].tries), LEAST_STEPS), rng)
    target = draw(core, smaller(row(actions[action].leads, source), LEAST_STEPS), rng)
    empty = best(0 - row(core.entries) - row(core.starts))
    is_common = actions[action].leads[source, target] >= LEAST_STEPS
    if not is_common or core.entries[target] < 2 or core.entries[empty] + core.starts[empty] > 0:
        return
    # A reward may hang on what happened several steps before, which no one split can show.
    is_free = plays_for_rewards(core) and slots_in_use(core) < FREE_SLOTS
    for sensor in range(core.sensors):  # with noise, slots split for no reason would fit the noise
        is_free &= core.error[sensor] < 0.05
    evidence = 1e9 if is_free and source != target else 0.0
    for step in range(core.steps - 2, -1, -1):
        is_alike = core.slot[step] == source and core.action[step] == action
        if is_alike and core.ending[step] == ONWARD and core.slot[step + 1] == target:
            evidence += move(core, actions, step + 1, empty)
    for step in range(core.steps if evidence < LEAST_EVIDENCE else 0):
        if core.slot[step] == empty:
            move(core, actions, step, target)
