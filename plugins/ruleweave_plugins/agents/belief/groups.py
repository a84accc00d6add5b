"""Moving at once all the steps that enter a slot by one transition.

The sampler moves one block at a time, so it cannot redirect a transition that many trips share.
A group that moves to an empty slot splits a state; one that moves to a slot in use merges two.
This is type-based sampling (Liang, Jordan and Klein, 2010).
"""

from numpy.random import Generator

from ruleweave.agents.observations import CUT
from ruleweave_plugins.agents.belief.counts import (
    PAYOFF_PRIOR,
    base,
    count,
    draw,
    entering,
    leaving,
    move,
)
from ruleweave_plugins.agents.belief.memory import ONWARD, PAYOFFS, Record, Records
from ruleweave_plugins.agents.belief.rows import (
    SLOTS,
    Row,
    filled,
    inlined,
    inner,
    larger,
    peak,
    put,
    row,
    smaller,
    where_above,
)
from ruleweave_plugins.agents.belief.slots import empty_slot, occupied

LEAST_GROUP = 2
LEAST_SPLIT = 8  # the steps of a group that is split off without evidence
SPLITS = 6
_NONE = -1


@inner
def _link(core: Record, actions: Records) -> None:
    """Chain together the steps that took each action in each slot and went on."""
    for index in range(len(actions)):
        for slot in range(SLOTS):
            actions[index].latest[slot] = _NONE
    for step in range(core.steps):
        if core.ending[step] == ONWARD:
            latest, slot = actions[core.action[step]].latest, core.slot[step]
            core.earlier[step], latest[slot] = latest[slot], step


@inner
def _collect(core: Record, action: Record, source: int, target: int) -> int:
    """Fill `core.group` with the steps that a transition enters. Returns their number."""
    size, step = 0, action.latest[source]
    while step != _NONE:
        if core.slot[step] == source and core.slot[step + 1] == target:
            if core.is_pinned[step + 1]:
                return 0
            core.group[size] = step + 1
            size += 1
        step = core.earlier[step]
    return size


@inlined
def _outcome_chance(core: Record, actions: Records, step: int) -> Row:
    """The chance of a step's outcome in each slot, if the group's earlier steps are there too."""
    action, ending, payoff = actions[core.action[step]], core.ending[step], core.payoff[step]
    if ending == CUT:
        return filled(1.0)
    outcome = core.slot[step + 1] if ending == ONWARD else SLOTS + ~int(ending)
    share = 1 / (row(action.tries) + (action.group_tries + core.prior))
    chance = (leaving(core, actions, step) + action.group_outcomes[outcome]) * share
    if core.payoffs > 1:
        paid = row(action.pays, payoff) + (action.group_pays[payoff] + PAYOFF_PRIOR)
        chance = chance * paid * share
    action.group_tries += 1
    action.group_outcomes[outcome] += 1
    action.group_pays[payoff] += 1
    return chance


@inner
def _weigh(core: Record, actions: Records, size: int) -> Row:
    """The odds of each slot for a group that is not counted."""
    put(base(core) * core.prior, core.pull)
    entries, odds = entering(core, actions, core.group[0], row(core.pull)), filled(1.0)
    used = occupied(core)
    for index in range(size):
        step = core.group[index]
        # An empty slot will show what the group shows, as the former slot does.
        shown = core.emission[core.symbol[step], core.slot[step]]
        fit = where_above(used, 0.0, row(core.emission, core.symbol[step]), shown)
        odds = odds * (entries + index) * fit * _outcome_chance(core, actions, step)
        odds = larger(odds * (1 / peak(odds)), smaller(entries, 1e-15))
    for index in range(size):
        action = actions[core.action[core.group[index]]]
        if action.group_tries:
            put(0.0, action.group_outcomes)
            action.group_tries = action.group_outcomes[SLOTS] = action.group_outcomes[SLOTS + 1] = 0
            for payoff in range(PAYOFFS):
                action.group_pays[payoff] = 0
    return odds


@inlined
def _resample(core: Record, actions: Records, size: int, rng: Generator) -> None:
    former = core.slot[core.group[0]]
    for index in range(size):
        count(core, actions, core.group[index], core.group[index] + 1, -1.0)
    slot = draw(core, _weigh(core, actions, size), rng)
    # From one empty slot to another is only a change of name, which blurs the mean of samples.
    slot = slot if core.entries[slot] + core.entries[former] else former
    for index in range(size):
        core.slot[core.group[index]] = slot
        count(core, actions, core.group[index], core.group[index] + 1, 1.0)


@inner
def regroup(core: Record, actions: Records, rng: Generator) -> None:
    """Draw a new slot for one group of each action in each slot."""
    _link(core, actions)
    for index in range(core.moves):
        action = actions[index]
        for source in range(SLOTS):
            if action.tries[source] >= LEAST_GROUP:
                target = draw(core, smaller(row(action.leads, source), LEAST_GROUP), rng)
                size = _collect(core, action, source, target) if target != source else 0
                if size >= LEAST_GROUP:
                    _resample(core, actions, size, rng)


@inner
def split(core: Record, actions: Records, loops: bool, rng: Generator) -> None:
    """Give the groups of some random steps empty slots, whatever the evidence.

    With `loops`, that includes steps that stay in their slot.
    """
    _link(core, actions)
    for _ in range(SPLITS):
        step = int(rng.random() * core.steps)
        if core.ending[step] != ONWARD:
            continue
        source, target, empty = core.slot[step], core.slot[step + 1], empty_slot(core)
        if core.entries[target] > 1 and (loops or source != target):
            size = _collect(core, actions[core.action[step]], source, target)
            for index in range(size if size >= LEAST_SPLIT else 0):
                move(core, actions, core.group[index], empty)
