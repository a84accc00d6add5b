"""When the agent thinks, and how hard."""

import math

from ruleweave_plugins.agents.belief.counts import slots_in_use
from ruleweave_plugins.agents.belief.memory import Record, Records
from ruleweave_plugins.agents.belief.rows import inlined, row, total

SHORTEST_INTERVAL = 4  # steps between thoughts in mid-trip, so that a plan is seen through
MAX_INTERVAL = 256
HISTORY_SHARE = 240  # the interval grows by one step for so many remembered ones
# Steps resampled for each new one.
LEAST_EFFORT = 25.0
EFFORT = 48000.0  # added to that, if no two steps shared a transition
FEW_SLOTS = 52  # with more in use, it grows with their square
EFFORT_GROWTH = 36.0  # times the root of the steps: the most that a short history repays
MAX_EFFORT = 3000.0
SCOUT_EFFORT = 60.0
LEAST_SAMPLES = 5
FIRST_SAMPLES = 24
LEAST_BACKUPS = 12
BACKUPS = 0.15  # for each new step, times the steps of a trip
MAX_BRANCHES = 300_000  # actions times signs, over the backups of one thought


@inlined
def is_due(core: Record) -> bool:
    interval = SHORTEST_INTERVAL * (core.trip_steps > 0) + int(core.steps / HISTORY_SHARE)
    interval = 32 if core.scouting else min(max(interval, 1), MAX_INTERVAL)
    return bool(core.must_think or core.fresh >= interval)


@inlined
def effort(core: Record) -> float:
    """The steps to resample, which fall as fewer different transitions explain the history."""
    unsettled = (total(row(core.entries)) + 100) / max(core.steps, 1)
    needed = LEAST_EFFORT + EFFORT * (unsettled * max(slots_in_use(core) / FEW_SLOTS, 1.0)) ** 2
    most = SCOUT_EFFORT if core.scouting else min(EFFORT_GROWTH * math.sqrt(core.steps), MAX_EFFORT)
    return float(core.fresh * min(needed, most))


@inlined
def samples(core: Record) -> int:
    """At first one sample is mostly invention; later the differences between samples explore."""
    return int(max(FIRST_SAMPLES - core.steps / 50, LEAST_SAMPLES))


@inlined
def backups(core: Record, actions: Records) -> int:
    """The beliefs to back up. Longer trips need deeper plans."""
    trip = min(core.lived / max(core.trips, 1), 20)
    wanted = LEAST_BACKUPS + BACKUPS * trip * core.fresh
    return int(min(wanted, MAX_BRANCHES / (len(actions) * core.signs)))
