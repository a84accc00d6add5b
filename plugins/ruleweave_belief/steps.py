"""A step of the agent: remember it, now and then think, and choose an action."""

from numpy.random import Generator

from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import jit
from ruleweave_belief import scout
from ruleweave_belief.labels import refit_start, relabel
from ruleweave_belief.memory import (
    ONWARD,
    OPENINGS,
    EMPTY,
    PINNED,
    PLANNED,
    RANDOM,
    SCOUTED,
    TRIP,
    PAYOFFS,
    UNSEEN,
    WINDOW,
    Mind,
    Record,
    Records,
)
from ruleweave_belief.model import (
    clear,
    gather,
    group_symbols,
    normalise,
    observe,
    plays_for_rewards,
)
from ruleweave_belief.planner import back_up, cap_plans, rehearse
from ruleweave_belief.rows import best, inner, row, total
from ruleweave_belief.splits import move, try_split
from ruleweave_belief.sampler import begins_trip, count, resample


MAX_INTERVAL = 256  # steps between thoughts


def set_learning(core: Record, learning: bool) -> None:
    """The next step begins with a long thought, as the model's hope depends on this."""
    core.learning, core.is_recorded, core.scripted = learning, False, 0
    core.must_think, core.fresh = True, min(core.steps, MAX_INTERVAL)


@inner
def _payoff(core: Record, reward: float) -> int:
    """The class of a reward: its own while there is room, else the nearest."""
    nearest = 0
    for payoff in range(core.payoffs):
        if abs(core.payoff_reward[payoff] - reward) < abs(core.payoff_reward[nearest] - reward):
            nearest = payoff
    is_new = core.payoffs == 0 or core.payoff_reward[nearest] != reward
    if core.learning and is_new and core.payoffs < PAYOFFS:
        nearest = core.payoffs
        core.payoff_reward[nearest] = reward
        core.payoffs += 1
    return nearest


@inner
def _close_step(core: Record, ending: int, reward: float) -> None:
    """Write down the outcome of the present step."""
    step, reward = core.steps - 1, min(max(reward, -1e30), 1e30)
    core.action[step], core.ending[step] = core.last_action, ending
    core.reward[step], core.payoff[step] = reward, _payoff(core, reward)
    core.least_reward = min(core.least_reward, reward)
    core.most_reward = max(core.most_reward, reward)


@inner
def _forget(core: Record, actions: Records, steps: int) -> None:
    """Drop the oldest steps. What is left of a trip then counts as a whole one."""
    first = 0
    for end in range(1, steps + 1):
        if end == steps or core.ending[end - 1] != ONWARD:
            count(core, actions, first, end, -1.0)
            first = end
    core.starts[core.slot[steps]] += not begins_trip(core, steps)
    core.steps -= steps
    core.cursor = core.pinned = core.calm = 0
    core.outdated -= steps
    for step in range(core.steps):
        old = step + steps
        core.symbol[step], core.slot[step] = core.symbol[old], core.slot[old]
        core.action[step], core.ending[step] = core.action[old], core.ending[old]
        core.payoff[step], core.reward[step] = core.payoff[old], core.reward[old]


@inner
def _think(core: Record, actions: Records, rng: Generator) -> None:
    """Resample, rebuild the model, find the belief again, and plan."""
    unsettled = (total(row(core.entries)) + core.k[41]) / max(core.steps, 1)
    effort = core.fresh * min(core.k[26] * unsettled, core.k[27] * (0.1 if core.scouting else 1.0))
    sweeps = int(min(effort / max(core.steps, 1), core.k[28])) + 1
    samples = min(sweeps, max(3, int(core.k[29] + core.k[30] * core.steps)))
    core.pinned *= core.goals < 10
    for _ in range(int(core.k[43]) * (core.steps > 200)):
        try_split(core, actions, rng)
    clear(actions)
    step = max(core.steps - core.fresh - 1, 0)
    for sweep in range(sweeps, -1, -1):
        relabel(core, rng)
        refit_start(core)
        if sweep < samples:
            gather(core, actions, 1 / samples)
        left = min(effort, core.steps) if sweep else 0
        while left > 0:
            end = resample(core, actions, step, rng)
            left -= end - step
            step = end
            if step == core.steps:
                step = core.cursor if effort < core.steps else 0
                core.cursor = 0
    core.cursor = step
    group_symbols(core)
    normalise(core, actions)
    first = core.steps - 1
    while first > core.steps - 64 and not begins_trip(core, first):
        first -= 1
    for step in range(max(first, 0), core.steps):
        action = core.action[step - 1] if step > first else -1
        observe(core, actions, action, core.payoff[step - 1], core.symbol[step])
    cap_plans(core, actions)
    rehearse(core, actions, int(core.k[31] + core.k[32] * core.fresh), rng)
    core.fresh = core.must_think = 0


@inner
def _watch(core: Record, chance: float) -> None:
    """Page's cumulative sum test for a rise in shocks, which means that the system has changed."""
    is_shock, usual = chance < core.k[39], core.shock_rate + 0.005
    core.alarm = max(core.alarm + is_shock * 0.9 - 1.5 * usual, 0.0)
    core.shock_rate += (is_shock - core.shock_rate) / min(core.lived + 1, 1000)
    if core.alarm > core.k[40]:
        core.outdated, core.alarm = core.calm, 0.0
    if core.alarm == 0:
        core.calm = core.steps


@inner
def _pin(core: Record, actions: Records) -> None:
    """Hold the steps before the first goal in slots of their own.

    Slots swap meanings from sample to sample, so a mean of samples would lose so rare an event.
    """
    core.pinned = core.steps
    for back in range(min(PINNED, core.steps)):
        move(core, actions, core.steps - 1 - back, back)


@inner
def _remember(core: Record, actions: Records, symbol: int, reward: float) -> None:
    if symbol != UNSEEN and not core.is_known[symbol]:
        core.is_known[symbol], core.known[core.symbols] = True, symbol
        core.symbols += 1
        core.must_think |= core.symbols < 128
    if core.steps == WINDOW:
        _forget(core, actions, WINDOW // 8)
    if core.is_recorded:
        _close_step(core, ONWARD, reward)
    step = core.steps
    core.symbol[step], core.slot[step] = symbol, best(row(core.belief))
    core.ending[step], core.reward[step] = CUT, 0.0
    core.steps += 1
    core.fresh += 1
    core.is_recorded = True
    count(core, actions, step, step + 1, 1.0)


@inner
def perceive(mind: Mind, observation: int, reward: float) -> int:
    """Take in a step's outcome, set each action's `worth`, and return the best."""
    core, actions, symbol = mind.core[0], mind.actions, mind.symbol_of[observation]
    before = core.last_action if core.trip_steps else -1
    if before < 0:
        symbol = UNSEEN if symbol == EMPTY else symbol
    if before < 0 and core.learning:
        core.opening[core.trips % OPENINGS] = symbol
        core.trips += 1
    chance = observe(core, actions, before, _payoff(core, reward), symbol) if core.signs else 1.0
    if core.learning:
        _watch(core, chance)
        _remember(core, actions, symbol, reward)
    if core.scouting:
        scout.note(core, actions, before, symbol)
    interval = 32 if core.scouting else core.k[34] * (before >= 0) + core.k[35] * core.steps
    if core.must_think or core.fresh >= max(min(interval, MAX_INTERVAL), 1):
        _think(core, actions, mind.rng)
        if not core.learning:  # the trip is not among the steps that a thought goes over
            observe(core, actions, -1, 0, symbol)
    core.trip_observation[core.trip_steps % TRIP] = observation
    return back_up(core, actions, row(core.belief))


@inner
def choose(core: Record, actions: Records, planned: int, rng: Generator) -> int:
    """The scout's action, or now and then a random one, or else the planned one."""
    chance = 0.25 * ((core.lived - core.last_goal) * (core.goals + 1) > 10 * core.last_goal + 500)
    if plays_for_rewards(core):
        chance = core.learning * core.k[33] / (core.lived + 2 * core.k[33])
    elif core.scouting:
        core.reason, proposed = SCOUTED, scout.propose(core, actions, rng)
        if proposed >= 0:
            return proposed
    core.reason = RANDOM if rng.random() < chance else PLANNED
    return int(rng.random() * len(actions)) if core.reason == RANDOM else planned


@inner
def take(core: Record, action: int) -> int:
    core.last_action = core.trip_action[core.trip_steps % TRIP] = action
    core.trip_steps += 1
    core.lived += 1
    return action


@inner
def finish(mind: Mind, ending: int, reward: float) -> None:
    core, actions = mind.core[0], mind.actions
    is_move = core.trip_steps > 0 and core.last_action < core.moves
    if core.is_recorded and is_move and ending != CUT:
        count(core, actions, core.steps - 1, core.steps, -1.0)
        _close_step(core, ending, reward)
        count(core, actions, core.steps - 1, core.steps, 1.0)
        if ending == GOAL and core.goals == 0:
            _pin(core, actions)
    if core.scouting and is_move:
        scout.note(core, actions, core.last_action, ending)
        core.scripted = 0
    if ending == GOAL:
        core.goals += 1
        core.last_goal = core.lived
    core.trip_steps = core.is_recorded = 0


@jit(allocates=False)
def act(mind: Mind, observation: int, reward: float) -> int:
    core, planned = mind.core[0], perceive(mind, observation, reward)
    return take(core, choose(core, mind.actions, planned, mind.rng))


@jit(allocates=False)
def end(mind: Mind, ending: int, reward: float) -> None:
    finish(mind, ending, reward)
