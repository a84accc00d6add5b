"""The counts of the present sample, and the chances that they give a step in each slot.

Transition probabilities are integrated out under a Dirichlet prior whose base favours the slots
that are in use. A `prior` below is that base, times `core.prior`.
"""

from numpy.random import Generator

from ruleweave.agents.observations import CUT
from ruleweave_plugins.agents.belief.memory import NOISE, ONWARD, Record, Records
from ruleweave_plugins.agents.belief.rows import Row, filled, heaviest, inner, row, smaller, total

# Priors, in trials.
ENDING_PRIOR = 0.012
PAYOFF_PRIOR = 0.05


@inner
def draw(core: Record, weights: Row, rng: Generator) -> int:
    """A slot, with a chance in proportion to its weight."""
    return heaviest(weights * row(core.noise, int(rng.random() * NOISE)))


@inner
def begins_trip(core: Record, step: int) -> bool:
    return bool(step == 0 or core.ending[step - 1] != ONWARD)


@inner
def count(core: Record, actions: Records, first: int, end: int, change: float) -> None:
    """Add to the counts, or take from them, all that leads into, through and out of some steps."""
    if begins_trip(core, first):
        core.starts[core.slot[first]] += change
    else:
        first -= 1
    for step in range(first, end):
        ending, slot = core.ending[step], core.slot[step]
        if ending == CUT:
            break
        action = actions[core.action[step]]
        action.tries[slot] += change
        action.pays[core.payoff[step], slot] += change
        if ending == ONWARD:
            target = core.slot[step + 1]
            before = action.leads[slot, target]
            action.leads[slot, target] = action.comes[target, slot] = before + change
            core.entries[target] += change * (2 * before + change == 1)
        else:
            action.ends[~ending, slot] += change


@inner
def move(core: Record, actions: Records, step: int, slot: int) -> None:
    """Put a step in another slot."""
    count(core, actions, step, step + 1, -1.0)
    core.slot[step] = slot
    count(core, actions, step, step + 1, 1.0)


@inner
def slots_in_use(core: Record) -> float:
    return total(smaller(row(core.entries), 1.0))


@inner
def base(core: Record) -> Row:
    """Where a transition that was never seen is expected to lead."""
    pull = smaller(row(core.entries), 1.0) + row(core.welcome)
    return pull * (1 / total(pull))


@inner
def entering(core: Record, actions: Records, step: int, prior: Row) -> Row:
    """The weight of each slot for a step, given the step before it."""
    if begins_trip(core, step):
        return row(core.starts) + prior * (core.start_spread / core.prior)
    return row(actions[core.action[step - 1]].leads, core.slot[step - 1]) + prior


@inner
def leaving(core: Record, actions: Records, step: int) -> Row:
    """How often each slot has had a step's outcome. `core.pull` must hold the prior."""
    action, ending = actions[core.action[step]], core.ending[step]
    if ending == ONWARD:
        target = core.slot[step + 1]
        return row(action.comes, target) + core.pull[target]
    if ending == CUT:
        return filled(1.0)
    return row(action.ends, ~ending) + ENDING_PRIOR
