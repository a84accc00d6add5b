"""Blocked Gibbs sampling of the slot of each remembered step.

Transition probabilities are integrated out under a Dirichlet prior whose base favours the slots
that are in use. Counts stand still inside a block, so the sampler is approximate.
"""

from numpy.random import Generator

from ruleweave.agents.observations import CUT
from ruleweave_belief.memory import BLOCK, NOISE, ONWARD, PINNED, Record, Records
from ruleweave_belief.rows import (
    Row,
    best,
    blend,
    inner,
    larger,
    put,
    row,
    smaller,
    total,
    where_above,
)

# Priors, in trials.
PRIOR = 0.6  # on where an action leads
ENDING_PRIOR = 0.012
PAYOFF_PRIOR = 0.05
EMPTY_PULL = 0.035  # of an empty slot, where a slot in use has 1
LIGHT = 0.004  # the share of the belief under which a slot may be skipped


@inner
def draw(core: Record, weights: Row, rng: Generator) -> int:
    """A slot, with a chance in proportion to its weight."""
    return best(weights * row(core.noise, int(rng.random() * NOISE)))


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
def slots_in_use(core: Record) -> float:
    return total(smaller(row(core.entries), 1.0))


@inner
def base(core: Record) -> Row:
    """Where a transition that was never seen is expected to lead."""
    # Noise in a sensor of many values would fill every slot, if an empty one were as easy to enter.
    pull = smaller(row(core.entries), 1.0) + EMPTY_PULL * (0.15 if core.is_blurred else 1.0)
    return pull * (1 / total(pull))


@inner
def resample(core: Record, actions: Records, first: int, rng: Generator) -> int:
    """Draw new slots for a block of one trip, given all other steps. Returns the block's end."""
    end, limit = first + 1, first + BLOCK - int(rng.random() * BLOCK / 2)
    if core.pinned - PINNED <= first < core.pinned:
        return end
    while end < limit and end != core.pinned - PINNED and core.ending[end - 1] == ONWARD:
        end += 1
    count(core, actions, first, end, -1.0)
    prior = base(core) * PRIOR
    put(prior, core.pull)
    if begins_trip(core, first):
        ahead = row(core.starts) + prior * (core.start_spread / PRIOR)
    else:
        ahead = row(actions[core.action[first - 1]].leads, core.slot[first - 1]) + prior
    for step in range(first, end):
        weights = ahead * row(core.emission, core.symbol[step])
        action = actions[core.action[step]]
        if core.ending[step] != CUT:
            share = 1 / (row(action.tries) + PRIOR)
            weights = weights * share
            if core.payoffs > 1:
                weights = weights * share * (row(action.pays, core.payoff[step]) + PAYOFF_PRIOR)
        mass = total(weights)
        put(weights, core.trail, step - first)
        if step < end - 1:
            # Light slots are skipped at random, and the survivors stand in for them.
            light = mass * LIGHT
            bar = larger(row(core.uniform, int(rng.random() * NOISE)), 0.1) * light
            kept = where_above(weights, bar, larger(weights, light), 0.0)
            ahead = blend(kept, 0.0, action.leads) * (1 / mass) + prior
    for step in range(end - 1, first - 1, -1):
        weights = row(core.trail, step - first)
        action, ending = actions[core.action[step]], core.ending[step]
        if ending == ONWARD:
            target = core.slot[step + 1]
            weights = weights * (row(action.comes, target) + core.pull[target])
        elif ending != CUT:
            weights = weights * (row(action.ends, ~ending) + ENDING_PRIOR)
        core.slot[step] = draw(core, weights, rng)
    count(core, actions, first, end, 1.0)
    return end
