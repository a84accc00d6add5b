"""Point-based value iteration over beliefs, carried on from one model to the next."""

from numpy.random import Generator

from ruleweave.agents.observations import FAILURE
from ruleweave_plugins.agents.belief.counts import draw
from ruleweave_plugins.agents.belief.memory import BLOCK, OPENINGS, PAGES, Record, Records
from ruleweave_plugins.agents.belief.model import plays_for_rewards
from ruleweave_plugins.agents.belief.rows import (
    SLOTS,
    Row,
    best,
    blend,
    filled,
    inner,
    larger,
    peak,
    put,
    row,
    smaller,
    total,
    where_above,
)

EVERY = -1e30  # as the least weight of a blend
MARGIN = 1e-3  # by which a plan must beat its rival to be kept beside it
FROM_START = 0.8  # the share of imagined trips that begin at the start
GUIDED = 0.3  # the share of their steps that act as if the slot could be seen
LEAST_ALIVE = 0.1  # an imagined trip stops when it has most likely ended


@inner
def step_gain(core: Record, action: Record) -> Row:
    return row(action.gain) + row(action.ending, ~FAILURE) * (core.discount * core.restart_value)


@inner
def _values(core: Record, action: Record, after: Row) -> Row:
    """What an action is worth in each slot, given the value of each slot that it may lead to."""
    after = where_above(row(core.pull), 0.0, after, EVERY)  # closed slots are skipped
    return step_gain(core, action) + blend(after, EVERY, action.backward) * core.discount


@inner
def cap_plans(core: Record, actions: Records) -> None:
    """Solve the model as if slots could be seen; no plan of an older model may promise more."""
    value, restart = filled(0.0), 0.0 if plays_for_rewards(core) else core.restart_value
    for _ in range(200):
        core.restart_value = 0.0 if plays_for_rewards(core) else total(value * row(core.start))
        before, value = value, filled(EVERY)
        for index in range(len(actions)):
            action = actions[index]
            ceiling = _values(core, action, before)
            put(ceiling, action.ceiling)
            value = larger(value, ceiling)
        if peak(larger(value - before, before - value)) < 1e-3 * peak(larger(value, 0 - value)):
            break
    core.restart_value = min(restart, core.restart_value)
    for plan in range(PAGES * SLOTS):
        put(smaller(row(core.plan, plan), value), core.plan, plan)
    put(value, core.spare)
    for page in range(PAGES):
        for slot in range(SLOTS):
            capped = smaller(row(core.plan_page, page, slot), core.spare[slot])
            put(capped, core.plan_page, page, slot)


@inner
def best_plan(core: Record, weights: Row) -> int:
    """The plan that is worth most at a belief, which need not sum to 1."""
    chosen, top, least = 0, EVERY, total(weights) * 0.003
    for page in range(PAGES):
        values = blend(weights, least, core.plan_page, page)
        if peak(values) > top:
            chosen, top = page * SLOTS + best(values), peak(values)
    core.plan_used[chosen] = core.plan_clock
    return chosen


@inner
def back_up(core: Record, actions: Records, belief: Row) -> int:
    """Set each action's `worth` at a belief, keep the best as a plan, and return it."""
    core.plan_clock += 1
    rival = best_plan(core, belief)
    chosen, sequel = 0, filled(0.0)
    for index in range(len(actions)):
        action = actions[index]
        ahead, after = blend(belief, 3e-4, action.forward), filled(0.0)
        for sign in range(core.signs):
            shows = row(core.shows, sign)
            plan = best_plan(core, ahead * shows) if total(ahead * shows) > 0.003 else rival
            after = after + shows * row(core.plan, plan)
        action.worth = total(belief * step_gain(core, action) + ahead * after * core.discount)
        if index == 0 or action.worth > actions[chosen].worth:
            chosen, sequel = index, after
    action = actions[chosen]
    values = _values(core, action, sequel)
    # A rival that promises as much as the backup is the same plan, or is out of date.
    place = rival
    if total(belief * (values - row(core.plan, rival))) > MARGIN * abs(action.worth):
        oldest = core.plan_clock
        for plan in range(PAGES * SLOTS):
            if core.plan_used[plan] < oldest:
                place, oldest = plan, core.plan_used[plan]
    put(values, core.plan, place)
    core.plan_action[place], core.plan_used[place] = chosen, core.plan_clock
    for slot in range(SLOTS):
        core.plan_page[place // SLOTS, slot, place % SLOTS] = core.plan[place, slot]
    return chosen


@inner
def rehearse(core: Record, actions: Records, backups: int, rng: Generator) -> None:
    """Imagine trips, from here and from the start, and back up their beliefs, last first."""
    trial = 0
    while backups > 0:
        belief = row(core.belief)
        from_start = trial > 1 and rng.random() < FROM_START
        if from_start:
            opening = core.opening[int(rng.random() * min(core.trips, OPENINGS))]
            belief = row(core.start) * row(core.emission, opening)
        depth, alive = 0, 1.0
        while depth < BLOCK and alive > LEAST_ALIVE:
            belief = belief * (1 / total(belief))
            put(belief, core.trail, depth)
            depth += 1
            chosen = core.plan_action[best_plan(core, belief)]
            if trial == 0 or rng.random() < GUIDED:
                slot = draw(core, belief, rng)
                for index in range(len(actions)):
                    if actions[index].ceiling[slot] > actions[chosen].ceiling[slot]:
                        chosen = index
            ahead = blend(belief, 1e-4, actions[chosen].forward)
            alive *= total(ahead) * 0.9
            slot, left, sign = draw(core, ahead, rng), rng.random(), 0
            while sign < core.signs - 1 and left > core.shows[sign, slot]:
                left -= core.shows[sign, slot]
                sign += 1
            belief = ahead * row(core.shows, sign) + 1e-20
        for step in range(depth - 1, -1, -1):
            chosen = back_up(core, actions, row(core.trail, step))
        if from_start and not plays_for_rewards(core):
            core.restart_value += 0.2 * (actions[chosen].worth - core.restart_value)
        trial, backups = trial + 1, backups - depth
