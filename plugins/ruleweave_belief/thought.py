"""A thought: resample the history, rebuild the model, find the belief again, and plan."""

from numpy.random import Generator

from ruleweave_belief.labels import refit_start, relabel
from ruleweave_belief.memory import Record, Records
from ruleweave_belief.model import clear, gather, group_symbols, normalise, observe, scale_rewards
from ruleweave_belief.planner import cap_plans, rehearse
from ruleweave_belief.rows import inner, row, total
from ruleweave_belief.sampler import begins_trip, resample
from ruleweave_belief.splits import try_split

MAX_INTERVAL = 256  # steps between thoughts
EFFORT, MAX_EFFORT = 3500.0, 600.0  # steps resampled for each new one; see `_effort`
MAX_SWEEPS = 100
MAX_BRANCHES = 300_000  # actions times signs, over the backups of one thought
SPLITS = 6
LOOK_BACK = 64  # the steps of the present trip from which the belief is found


@inner
def is_due(core: Record) -> bool:
    """Whether to think now. In mid-trip it waits longer, so that a plan is seen through."""
    interval = 32 if core.scouting else 7 * (core.trip_steps > 0) + core.steps // 100
    return bool(core.must_think or core.fresh >= max(min(interval, MAX_INTERVAL), 1))


@inner
def _effort(core: Record) -> float:
    """The steps to resample, which fall as fewer different transitions explain the history."""
    unsettled = (total(row(core.entries)) + 100) / max(core.steps, 1)
    most = MAX_EFFORT / 10 if core.scouting else MAX_EFFORT
    return float(core.fresh * min(EFFORT * unsettled, most))


@inner
def _sample(core: Record, actions: Records, rng: Generator) -> None:
    """Run the chain on, new steps first, and gather its last samples into the model."""
    effort = _effort(core)
    sweeps = int(min(effort / max(core.steps, 1), MAX_SWEEPS)) + 1
    # At first one sample is mostly invention; later the differences between samples explore.
    samples = min(sweeps, max(2, 24 - core.steps // 50))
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


@inner
def think(core: Record, actions: Records, rng: Generator) -> None:
    core.pinned *= core.goals < 10
    for _ in range(SPLITS if core.steps > 200 else 0):
        try_split(core, actions, rng)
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
    rehearse(core, actions, min(30 + 3 * core.fresh, affordable), rng)
    core.fresh = core.must_think = 0
