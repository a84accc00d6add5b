"""A step of the agent: remember it, now and then think, and choose an action."""

from numpy.random import Generator

from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import jit
from ruleweave_plugins.agents.belief import scout
from ruleweave_plugins.agents.belief.experience import payoff_of, remember, remember_ending, watch
from ruleweave_plugins.agents.belief.memory import (
    EMPTY,
    OPENINGS,
    PLANNED,
    RANDOM,
    SCOUTED,
    TRIP,
    UNSEEN,
    Mind,
    Record,
    Records,
)
from ruleweave_plugins.agents.belief.model import observe, only_pays_for_steps, plays_for_rewards
from ruleweave_plugins.agents.belief.planner import back_up
from ruleweave_plugins.agents.belief.rows import inlined, inner, row
from ruleweave_plugins.agents.belief.schedule import is_due
from ruleweave_plugins.agents.belief.thought import think

RESTLESS = 200  # playing for rewards, about this many moves in every e-fold of time are random
LOST = 0.25  # the share of random moves once a goal is ten times overdue


@inlined
def perceive(mind: Mind, observation: int, reward: float) -> int:
    """Take in a step's outcome, set each action's `worth`, and return the best."""
    core, actions, symbol = mind.core[0], mind.actions, mind.symbol_of[observation]
    before = core.last_action if core.trip_steps else -1
    if before < 0:
        symbol = UNSEEN if symbol == EMPTY else symbol
    if before < 0 and core.learning:
        core.opening[core.trips % OPENINGS] = symbol
        core.trips += 1
    chance = observe(core, actions, before, payoff_of(core, reward), symbol) if core.signs else 1.0
    if core.learning:
        watch(core, chance)
        remember(core, actions, symbol, reward)
    if core.scouting:
        scout.note(core, actions, before, symbol)
    if is_due(core):
        think(core, actions, mind.rng)
        if not core.learning:  # the trip is not among the steps that a thought goes over
            observe(core, actions, -1, 0, symbol)
    core.trip_observation[core.trip_steps % TRIP] = observation
    return back_up(core, actions, row(core.belief))


@inner
def is_overdue(core: Record) -> bool:
    return bool((core.lived - core.last_goal) * (core.goals + 1) > 10 * core.last_goal + 500)


@inlined
def choose(core: Record, actions: Records, planned: int, rng: Generator) -> int:
    """The scout's action, or now and then a random one, or else the planned one."""
    chance = LOST * is_overdue(core)
    if plays_for_rewards(core) and not (core.scouting and only_pays_for_steps(core)):
        chance = core.learning * RESTLESS / (core.lived + 2 * RESTLESS)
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


@inlined
def finish(mind: Mind, ending: int, reward: float) -> None:
    core, actions = mind.core[0], mind.actions
    is_move = core.trip_steps > 0 and core.last_action < core.moves
    if core.is_recorded and is_move and ending != CUT:
        remember_ending(core, actions, ending, reward)
    elif core.is_recorded and is_move:  # a time-out: the action went on, to somewhere unseen
        remember(core, actions, UNSEEN, reward)
    if core.scouting and is_move:
        scout.note(core, actions, core.last_action, ending)
        core.scripted = 0
    if ending == GOAL and core.learning:
        core.goals += 1
        core.last_goal = core.lived
    elif ending == GOAL:  # if such waits counted, each would put the next overdue goal further off
        core.lived = max(core.last_goal, 1)
    core.trip_steps = core.is_recorded = 0


@jit(allocates=False)
def act(mind: Mind, observation: int, reward: float) -> int:
    core, planned = mind.core[0], perceive(mind, observation, reward)
    return take(core, choose(core, mind.actions, planned, mind.rng))


@jit(allocates=False)
def end(mind: Mind, ending: int, reward: float) -> None:
    finish(mind, ending, reward)
