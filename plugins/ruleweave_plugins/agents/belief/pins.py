"""Holding the last steps before each of the first goals in their slots.

Slots swap meanings from sample to sample, so a mean of samples would lose such rare events.
Ways to the goal that end alike share their slots, so the pinned steps form a tree.
"""

from ruleweave.agents.observations import GOAL
from ruleweave_plugins.agents.belief.counts import begins_trip, move, slots_in_use
from ruleweave_plugins.agents.belief.memory import Record, Records
from ruleweave_plugins.agents.belief.rows import inlined, inner
from ruleweave_plugins.agents.belief.slots import empty_slot

PINNED_GOALS = 20
PINNED_STEPS = 14
PINNED_SLOTS = 56  # with more in use, only the very last step is pinned


@inlined
def _ends_alike(core: Record, step: int, other: int) -> bool:
    """Whether two steps showed and did the same, and led to the goal or to the same slot."""
    if core.symbol[step] != core.symbol[other] or core.action[step] != core.action[other]:
        return False
    if core.ending[step] != core.ending[other]:
        return False
    return bool(core.ending[step] == GOAL or core.slot[step + 1] == core.slot[other + 1])


@inlined
def _slot_for(core: Record, step: int) -> int:
    """The slot of a pinned step that ends alike; else the step's own, unless that is taken."""
    is_taken = False
    for other in range(core.steps):
        if core.is_pinned[other] and _ends_alike(core, step, other):
            return int(core.slot[other])
        is_taken |= core.is_pinned[other] and core.slot[other] == core.slot[step]
    return empty_slot(core) if is_taken else int(core.slot[step])


@inner
def pin(core: Record, actions: Records) -> None:
    """Pin the steps that have just reached a goal, or free all once there are enough goals."""
    if core.goals >= PINNED_GOALS:
        for step in range(core.steps):
            core.is_pinned[step] = False
    for back in range(PINNED_STEPS if core.goals < PINNED_GOALS else 0):
        step = core.steps - 1 - back
        move(core, actions, step, _slot_for(core, step))
        core.is_pinned[step] = True
        if begins_trip(core, step) or slots_in_use(core) >= PINNED_SLOTS:
            break
