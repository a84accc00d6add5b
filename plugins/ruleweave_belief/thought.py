"""A thought: resample the history, rebuild the model, find the belief again, and plan."""

from numpy.random import Generator

from ruleweave_belief.counts import begins_trip, slots_in_use
from ruleweave_belief.groups import regroup, split
from ruleweave_belief.labels import refit_start, relabel
from ruleweave_belief.memory import Record, Records
from ruleweave_belief.model import (
    clear,
    gather,
    group_symbols,
    normalise,
    observe,
    plays_for_rewards,
    scale_rewards,
)
from ruleweave_belief.planner import cap_plans, rehearse
from ruleweave_belief.rows import inner, row, total
from ruleweave_belief.sampler import resample
from ruleweave_belief.slots import open_slots

MAX_INTERVAL = 256  # steps between thoughts
EFFORT = 1300.0  # steps resampled for each new one; see `_effort`
LEAST_EFFORT = 25.0
MAX_EFFORT = 1600.0
FIRST_EFFORT = 300.0
EFFORT_POWER = 2.0
EFFORT_RISE = 600.0
REGROUPS = 0.5
REGROUP_FROM = 300
SAMPLES = 3
FIRST_SAMPLES = 24
THINK_SHARE = 240
MID_TRIP = 4
BACKUPS = 0.18
FIRST_BACKUPS = 12
NOISY_SLOTS = 20
FREE_SLOTS = 60  # with fewer in use, an agent that plays for rewards splits without evidence
MAX_SWEEPS = 100
MAX_BRANCHES = 300_000  # actions times signs, over the backups of one thought
LOOK_BACK = 64  # the steps of the present trip from which the belief is found


@inner
def is_due(core: Record) -> bool:
    """Whether to think now. In mid-trip it waits longer, so that a plan is seen through."""
    interval = (
        32 if core.scouting else int(MID_TRIP * (core.trip_steps > 0) + core.steps / THINK_SHARE)
    )
    return bool(core.must_think or core.fresh >= max(min(interval, MAX_INTERVAL), 1))


@inner
def _effort(core: Record) -> float:
    """The steps to resample, which fall as fewer different transitions explain the history."""
    unsettled = (total(row(core.entries)) + 100) / max(core.steps, 1)
    most = MAX_EFFORT + (FIRST_EFFORT - MAX_EFFORT) / (1 + (core.steps / EFFORT_RISE) ** 2)
    most = 60.0 if core.scouting else most
    return float(core.fresh * min(LEAST_EFFORT + EFFORT * (unsettled / 0.15) ** EFFORT_POWER, most))


@inner
def _splits_freely(core: Record) -> bool:
    """A reward may hang on what happened several steps before, which no one split can show."""
    is_exact = True
    for sensor in range(core.sensors):  # with noise, slots split for no reason would fit the noise
        is_exact &= core.error[sensor] < 0.05
    most = FREE_SLOTS if is_exact or core.is_blurred else NOISY_SLOTS
    return bool((plays_for_rewards(core) or core.is_blurred) and slots_in_use(core) < most)


@inner
def _sample(core: Record, actions: Records, rng: Generator) -> None:
    """Run the chain on, new steps first, and gather its last samples into the model."""
    effort = _effort(core)
    sweeps = int(min(effort / max(core.steps, 1), MAX_SWEEPS)) + 1
    # At first one sample is mostly invention; later the differences between samples explore.
    samples = min(sweeps, int(max(SAMPLES, FIRST_SAMPLES * (1 - core.steps / 1200))))
    regroups = core.steps > REGROUP_FROM and not _splits_freely(core)
    clear(actions)
    step = max(core.steps - core.fresh - 1, 0)
    for sweep in range(sweeps, -1, -1):
        if regroups and 0 < sweep and rng.random() < REGROUPS:
            regroup(core, actions, rng)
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


@inner
def think(core: Record, actions: Records, rng: Generator) -> None:
    if core.learning and core.steps > 200 and _splits_freely(core):
        split(core, actions, rng)
    open_slots(core, actions)
    scale_rewards(core)
    _sample(core, actions, rng)
    group_symbols(core)
    normalise(core, actions)
    first = core.steps - 1
    while first > core.steps - LOOK_BACK and not begins_trip(core, max(first, 0)):
        first -= 1
    for step in range(max(first, 0), core.steps):
        action = core.action[step - 1] if step > first else -1
        observe(core, actions, action, core.payoff[step - 1], core.symbol[step])
    cap_plans(core, actions)
    affordable = MAX_BRANCHES // (len(actions) * core.signs)
    rehearse(core, actions, min(int(FIRST_BACKUPS + BACKUPS * core.fresh * min(core.lived / max(core.trips, 1), 20)), affordable), rng)
    core.fresh = core.must_think = 0
