"""Which slots are open to the sampler, and how readily it sends a transition somewhere new."""

from ruleweave_plugins.agents.belief.counts import move, slots_in_use
from ruleweave_plugins.agents.belief.memory import Record, Records
from ruleweave_plugins.agents.belief.rows import (
    SLOTS,
    Row,
    best,
    inlined,
    inner,
    put,
    row,
    smaller,
    total,
)

# The trials' worth of prior on where an action leads.
PRIOR = 0.3
WIDE_PRIOR = 0.7  # a long history that needs many slots is often a noisy one
LONG = 1000  # steps
BLURRED_PRIOR = 3.0  # if a sensor of many values is noisy
EMPTY_PULL = 0.024  # of an empty slot, where a slot in use has 1
BLURRED_PULL = 0.0007  # else noise in a sensor of many values would fill every slot
HALF = SLOTS // 2
SPARE = 2  # the empty slots that the lower half must have, beside one for each symbol


@inner
def occupied(core: Record) -> Row:
    return smaller(row(core.entries) + row(core.starts), 1.0)


@inner
def empty_slot(core: Record) -> int:
    """The first empty slot, or else the first of all."""
    return best(0 - occupied(core))


@inlined
def _vacate(core: Record, actions: Records, slot: int) -> None:
    empty = empty_slot(core)
    for step in range(core.steps):
        if core.slot[step] == slot:
            move(core, actions, step, empty)


@inner
def open_slots(core: Record, actions: Records) -> None:
    """Close the upper half of the slots while the lower half is enough, as that saves time."""
    used = slots_in_use(core)
    core.is_narrow = max(used + core.symbols + SPARE, total(occupied(core))) <= HALF
    prior = PRIOR if core.is_narrow or core.steps < LONG else WIDE_PRIOR
    core.prior, pull = (BLURRED_PRIOR, BLURRED_PULL) if core.is_blurred else (prior, EMPTY_PULL)
    # Together, the empty slots pull as hard as if none were closed.
    put(pull * (SLOTS - used) / (HALF - used) if core.is_narrow else pull, core.welcome)
    for slot in range(HALF, SLOTS if core.is_narrow else 0):
        core.welcome[slot] = 0.0
        if core.entries[slot] + core.starts[slot]:
            _vacate(core, actions, slot)
