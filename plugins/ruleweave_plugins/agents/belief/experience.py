"""Remembering steps, forgetting the oldest, and noticing that the system has changed."""

from ruleweave.agents.observations import CUT, GOAL
from ruleweave_plugins.agents.belief.counts import begins_trip, count
from ruleweave_plugins.agents.belief.memory import ONWARD, PAYOFFS, UNSEEN, WINDOW, Record, Records
from ruleweave_plugins.agents.belief.model import room
from ruleweave_plugins.agents.belief.pins import pin
from ruleweave_plugins.agents.belief.rows import SLOTS, best, inlined, inner, row
from ruleweave_plugins.agents.belief.schedule import MAX_INTERVAL

SHOCK = 0.1  # an outcome that was held less likely than this
ALARM = 10.0  # the log odds at which a change is believed
WELCOMES = 1024  # over the number of actions: the first symbols, which each set off a thought


def set_learning(core: Record, learning: bool) -> None:
    """The next step begins with a long thought, as the model's hope depends on this."""
    core.learning, core.is_recorded, core.scripted = learning, False, 0
    core.must_think, core.fresh = True, min(core.steps, MAX_INTERVAL)


@inner
def payoff_of(core: Record, reward: float) -> int:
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
    core.reward[step], core.payoff[step] = reward, payoff_of(core, reward)
    if abs(reward) < abs(core.mildest_reward):
        core.mildest_reward = reward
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
    core.cursor = core.calm = 0
    core.outdated -= steps
    for step in range(core.steps):
        old = step + steps
        core.symbol[step], core.slot[step] = core.symbol[old], core.slot[old]
        core.action[step], core.ending[step] = core.action[old], core.ending[old]
        core.payoff[step], core.reward[step] = core.payoff[old], core.reward[old]
        core.is_pinned[step] = core.is_pinned[old]


@inlined
def watch(core: Record, chance: float) -> None:
    """Page's cumulative sum test for a rise in shocks, which means that the system has changed."""
    is_shock, usual = chance < SHOCK, core.shock_rate + 0.005
    core.alarm = max(core.alarm + is_shock * 0.9 - 1.5 * usual, 0.0)
    core.shock_rate += (is_shock - core.shock_rate) / min(core.lived + 1, 1000)
    if core.alarm > ALARM:
        # A crowded model is shocked whenever the agent leaves its usual ways.
        core.outdated = core.calm if room(core) > 0.3 else core.outdated
        core.alarm = 0.0
    if core.alarm == 0:
        core.calm = core.steps


@inner
def remember(core: Record, actions: Records, symbol: int, reward: float) -> None:
    """Add a step, in the likeliest slot until the next thought."""
    if symbol != UNSEEN and not core.is_known[symbol]:
        core.is_known[symbol], core.known[core.symbols] = True, symbol
        core.symbols += 1
        core.must_think |= core.symbols < min(SLOTS, WELCOMES // len(actions))
    if core.steps == WINDOW:
        _forget(core, actions, WINDOW // 8)
    if core.is_recorded:
        _close_step(core, ONWARD, reward)
    step = core.steps
    core.symbol[step], core.slot[step] = symbol, best(row(core.belief))
    core.ending[step], core.reward[step], core.is_pinned[step] = CUT, 0.0, False
    core.steps += 1
    core.fresh += 1
    core.is_recorded = True
    count(core, actions, step, step + 1, 1.0)


@inlined
def remember_ending(core: Record, actions: Records, ending: int, reward: float) -> None:
    count(core, actions, core.steps - 1, core.steps, -1.0)
    _close_step(core, ending, reward)
    count(core, actions, core.steps - 1, core.steps, 1.0)
    if ending == GOAL:
        pin(core, actions)
