"""The model that the agent plans in: the mean of the latest samples, made a little hopeful."""

from ruleweave.agents.observations import CUT, FAILURE, GOAL
from ruleweave_plugins.agents.belief.counts import PAYOFF_PRIOR, base, slots_in_use
from ruleweave_plugins.agents.belief.memory import ONWARD, USELESS, Record, Records
from ruleweave_plugins.agents.belief.rows import (
    SLOTS,
    Row,
    blend,
    filled,
    inlined,
    inner,
    put,
    row,
    smaller,
    total,
)

# The trials' worth of prior on where an action leads.
CAUTION = 0.16
LOST_CAUTION = 0.55  # if the agent is blind, or its slots are full
FEAR = 0.05  # the trials' worth of prior on an action's reward
PAYOFF_TRIALS = 0.5  # and on its payoff
DOUBT = 0.6  # the tries after which half of the doubt about an action is gone
# The chance of the best outcome that an untried action gets; see `_hope`.
LEAST_HOPE = 0.008
RIPE_HOPE = 0.2
LASTING_HOPE = 0.033  # as that, but it fades more slowly with tries
RISE = 0.45  # the goals for each transition at which the ripe hopes have half come
FADE = 2.5  # and half gone
# The share of a goal's worth that each step before it costs.
LEAST_LOSS = 0.02
MOST_LOSS = 0.04
TRIP_LOSS = 0.3  # within those, over the mean wait for a goal
OUTDATED = 0.15  # what a step from before a change counts for


@inner
def plays_for_rewards(core: Record) -> bool:
    return bool(core.goals == 0 and core.least_reward < core.most_reward)


@inner
def only_pays_for_steps(core: Record) -> bool:
    """Whether every step had the same cost, which says no more than that a trip should be short."""
    return bool(core.mildest_reward == core.least_reward < 0 == core.most_reward)


@inlined
def _has_failed(actions: Records) -> bool:
    failures = 0.0
    for index in range(len(actions)):
        failures += total(row(actions[index].ends, ~FAILURE))
    return failures > 0


@inner
def scale_rewards(core: Record, actions: Records) -> None:
    """Rewards that all lie so far from 0 that they would look alike count from the least."""
    least, mildest = core.least_reward, abs(core.mildest_reward)
    span, core.baseline = max(core.most_reward, -least), 0.0
    has_one_sign = least == 0 or core.most_reward == 0
    if plays_for_rewards(core) and has_one_sign and mildest < span <= 2 * mildest:
        span, core.baseline = span - mildest, least if least < 0 else mildest
    elif plays_for_rewards(core) and least == 0 and mildest == span and not _has_failed(actions):
        core.baseline = mildest  # or the one reward so far would pass for the best there is
    loss = min(max(TRIP_LOSS * core.goals / (core.lived + 1), LEAST_LOSS), MOST_LOSS)
    core.discount = core.user_discount if plays_for_rewards(core) else 1 - loss
    core.reward_scale = (1 - core.discount) / max(span, 1e-30)


@inner
def clear(actions: Records) -> None:
    for index in range(len(actions)):
        action = actions[index]
        for slot in range(SLOTS):
            put(0.0, action.forward, slot)
            put(0.0, action.backward, slot)
        put(0.0, action.ending, 0)
        put(0.0, action.ending, 1)
        put(0.0, action.reward)


@inner
def gather(core: Record, actions: Records, share: float) -> None:
    """Add the present sample to the model's counts."""
    for step in range(core.steps):
        action, slot, ending = actions[core.action[step]], core.slot[step], core.ending[step]
        weight = share * (OUTDATED if step < core.outdated else 1.0)
        if ending == ONWARD:
            action.forward[slot, core.slot[step + 1]] += weight
            action.backward[core.slot[step + 1], slot] += weight
        elif ending != CUT:
            action.ending[~ending, slot] += weight
        action.reward[slot] += weight * (core.reward[step] - core.baseline * (ending != CUT))


@inner
def room(core: Record) -> float:
    """1 while half the slots are free, falling to 0: the system is then too large to learn."""
    return min(2 - 2 * slots_in_use(core) / SLOTS, 1.0)


@inlined
def _hope(core: Record, doubt: Row) -> Row:
    """The chance that the model gives a little-tried action of the best outcome there is."""
    # The better slots can be seen, the less it costs to try everything once.
    visible = min(max(core.signs - 2, 0) / max(slots_in_use(core), 1.0), 1.0)
    # Trying things pays only once the model is good enough to place what they show.
    # It stops paying when little is left, and a blurred sensor makes the agent stray enough.
    age = core.goals / (total(row(core.entries)) + 1)
    ripe = room(core) ** 3 / (1 + (RISE / age) ** 2) / (1 + (age / FADE) ** 2) if age else 0.0
    ripe *= (3 / max(core.moves, 3)) ** 3  # with many actions, most are not needed
    ripe, visible = (0.0, 0.0) if core.is_blurred else (ripe, visible)
    optimism = 3 * LEAST_HOPE + RIPE_HOPE * ripe + 0.5 * visible**2
    hope = doubt * (doubt * optimism + LEAST_HOPE + LASTING_HOPE * ripe)
    explores = core.learning and (not core.scouting or plays_for_rewards(core))
    return hope if explores else filled(0.0)


@inner
def _normalise_move(core: Record, action: Record) -> None:
    tries = row(action.ending, ~GOAL) + row(action.ending, ~FAILURE)
    for slot in range(SLOTS):
        tries = tries + row(action.backward, slot)
    put(DOUBT / (DOUBT + tries + row(action.told)), action.doubt)
    put(row(action.told) * 0.9, action.told)
    caution = LOST_CAUTION + (CAUTION - LOST_CAUTION) * room(core) * (core.signs > 1)
    hope, share = _hope(core, row(action.doubt)), 1 / (tries + caution)
    put(row(action.ending, ~GOAL) * share, action.ending, ~GOAL)
    put(row(action.ending, ~FAILURE) * share, action.ending, ~FAILURE)
    # An untried action counts as free while the agent learns, and then as the worst there is.
    feared = 0.0 if core.learning else core.least_reward - core.baseline
    put((row(action.reward) + feared * FEAR) / (tries + FEAR), action.reward)
    # Values are scaled so that a goal, or the greatest reward for ever, is worth 1.
    gain, jackpot = row(action.reward) * core.reward_scale, 1.0
    if core.baseline:  # a trip that ends loses the baseline of all later steps
        lost = core.baseline * core.reward_scale * core.discount / (1 - core.discount)
        gain = gain - row(action.ending, ~FAILURE) * lost
        put(row(action.reward) + core.baseline, action.reward)
    elif plays_for_rewards(core):
        jackpot = core.most_reward * core.reward_scale / (1 - core.discount)
    else:  # only penalties count, or it would pay to put the goal off
        gain = smaller(gain, 0.0) + row(action.ending, ~GOAL)
    put(gain * (1 - hope) + hope * jackpot, action.gain)
    share, prior = share * (1 - hope), row(core.pull) * caution
    put(share, core.spare)
    for slot in range(SLOTS):
        put((row(action.forward, slot) + prior) * core.spare[slot], action.forward, slot)
        put((row(action.backward, slot) + core.pull[slot] * caution) * share, action.backward, slot)


@inlined
def normalise(core: Record, actions: Records) -> None:
    """Turn the gathered counts into chances and gains."""
    put(base(core), core.pull)
    anywhere = row(core.pull)
    if plays_for_rewards(core):  # trips are few, so a start is taken to be like any other step
        for index in range(core.moves):
            anywhere = anywhere + row(actions[index].tries)
    start = row(core.starts) + anywhere * (core.start_spread / total(anywhere))
    put(start * (1 / total(start)), core.start)
    for index in range(core.moves):
        _normalise_move(core, actions[index])
    for index in range(core.moves, len(actions)):  # the reset
        # If it were free where steps cost, the best plan would be to reset for ever.
        put((core.least_reward - core.baseline) * core.reward_scale, actions[index].gain)
        for slot in range(SLOTS):
            put(row(core.start), actions[index].forward, slot)
            put(core.start[slot], actions[index].backward, slot)


@inner
def sign_of(core: Record, symbol: int) -> int:
    """The sign that a symbol belongs to, or the number of signs if it belongs to none."""
    for sign in range(core.signs):
        differences = 0
        for sensor in range(core.sensors):
            differs = core.reading[symbol, sensor] != core.reading[core.sign_symbol[sign], sensor]
            differences += differs and core.error[sensor] < USELESS
        if differences == 0:
            return sign
    return int(core.signs)


@inner
def group_symbols(core: Record) -> None:
    """Find the signs, so that plans do not branch on sensors that say nothing."""
    core.signs = 0
    summed = filled(0.0)
    for index in range(max(core.symbols, 1)):
        symbol = core.known[index]
        sign = min(sign_of(core, symbol), SLOTS - 1)
        if sign == core.signs:
            core.signs += 1
            core.sign_symbol[sign] = symbol
            put(0.0, core.shows, sign)
        put(row(core.shows, sign) + row(core.emission, symbol), core.shows, sign)
        summed = summed + row(core.emission, symbol)
    for sign in range(core.signs):
        put(row(core.shows, sign) / summed, core.shows, sign)


@inner
def observe(core: Record, actions: Records, action: int, payoff: int, symbol: int) -> float:
    """Update the belief after an action, or -1 for a new trip. Returns the symbol's chance."""
    ahead: Row = row(core.start)
    if action >= 0:
        belief, taken = row(core.belief), actions[action]
        if core.payoffs > 1:
            paid = row(taken.pays, payoff) + PAYOFF_PRIOR
            belief = belief * paid / (row(taken.tries) + PAYOFF_TRIALS)
            belief = belief * (1 / total(belief))
        ahead = blend(belief, 0.0, taken.forward)
    belief = ahead * (row(core.emission, symbol) + 1e-12) + 1e-25
    put(belief * (1 / total(belief)), core.belief)
    return total(belief)
