"""The model that the agent plans in: the mean of the latest samples, made a little hopeful."""

from ruleweave.agents.observations import CUT, FAILURE, GOAL
from ruleweave_belief.memory import ONWARD, USELESS, Record, Records
from ruleweave_belief.rows import SLOTS, Row, blend, filled, inner, put, row, smaller, total
from ruleweave_belief.sampler import base


@inner
def plays_for_rewards(core: Record) -> bool:
    return bool(core.goals == 0 and core.least_reward < core.most_reward)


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
        weight = share * (core.k[38] if step < core.outdated else 1.0)
        if ending == ONWARD:
            action.forward[slot, core.slot[step + 1]] += weight
            action.backward[core.slot[step + 1], slot] += weight
        elif ending != CUT:
            action.ending[~ending, slot] += weight
        action.reward[slot] += weight * core.reward[step]


@inner
def normalise(core: Record, actions: Records) -> None:
    """Turn the gathered counts into chances and gains."""
    prior = base(core)
    put(prior, core.pull)
    start = row(core.starts) + prior * core.start_spread
    put(start * (1 / total(start)), core.start)
    by_rewards = plays_for_rewards(core)
    core.discount = core.user_discount if by_rewards else core.k[11]
    core.reward_scale = (1 - core.discount) / max(core.most_reward, -core.least_reward, 1e-30)
    jackpot = core.most_reward * core.reward_scale / (1 - core.discount) if by_rewards else 1.0
    visible = min(core.signs / max(total(smaller(row(core.entries), 1.0)), 1.0), 1.0)
    explores = core.learning and not core.scouting
    optimism = explores * (core.k[12] + core.k[13] * core.goals / (core.goals + core.k[36]) + core.k[37] * visible**2)
    PRIOR = core.k[14]
    for index in range(core.moves):
        action = actions[index]
        tries = row(action.ending, 0) + row(action.ending, 1)
        for slot in range(SLOTS):
            tries = tries + row(action.backward, slot)
        doubt = core.k[15] / (tries + row(action.told) + core.k[15])
        hope = doubt * (doubt * optimism + core.k[16] * explores)
        share = 1 / (tries + PRIOR)
        put(doubt, action.doubt)
        put(row(action.told) * 0.9, action.told)
        goal = row(action.ending, ~GOAL) * share
        put(goal, action.ending, ~GOAL)
        put(row(action.ending, ~FAILURE) * share, action.ending, ~FAILURE)
        reward = row(action.reward) / (tries + 1e-3)
        put(reward, action.reward)
        gain = (reward if by_rewards else smaller(reward, 0.0)) * core.reward_scale + goal
        put(gain * (1 - hope) + hope * jackpot, action.gain)
        share = share * (1 - hope)
        put(share, core.spare)
        for slot in range(SLOTS):
            put((row(action.forward, slot) + prior * PRIOR) * core.spare[slot], action.forward, slot)
            put((row(action.backward, slot) + core.pull[slot] * PRIOR) * share, action.backward, slot)
    for index in range(core.moves, len(actions)):  # the reset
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
            belief = belief * (row(taken.pays, payoff) + core.k[4]) / (row(taken.tries) + core.k[0])
            belief = belief * (1 / total(belief))
        ahead = blend(belief, 0.0, taken.forward)
    belief = ahead * (row(core.emission, symbol) + 1e-12) + 1e-25
    put(belief * (1 / total(belief)), core.belief)
    return total(belief)
