"""A thought: resample the history, rebuild the model, find the belief again, and plan."""

from numpy.random import Generator

from ruleweave_plugins.agents.belief.counts import begins_trip, slots_in_use
from ruleweave_plugins.agents.belief.groups import regroup, split
from ruleweave_plugins.agents.belief.labels import refit_start, relabel
from ruleweave_plugins.agents.belief.memory import Record, Records
from ruleweave_plugins.agents.belief.model import (
    clear,
    gather,
    group_symbols,
    normalise,
    observe,
    plays_for_rewards,
    scale_rewards,
)
from ruleweave_plugins.agents.belief.planner import cap_plans, rehearse
from ruleweave_plugins.agents.belief.rows import inlined, inner
from ruleweave_plugins.agents.belief.sampler import resample
from ruleweave_plugins.agents.belief.schedule import backups, effort, samples
from ruleweave_plugins.agents.belief.slots import open_slots

MAX_SWEEPS = 100
GROUPS_FROM = 250  # steps; with fewer, moving groups only blurs the mean of samples
REGROUPS = 0.4  # for each sweep
FREE_SLOTS = 60  # up to which slots may be split without evidence
NOISY_SLOTS = 20  # the same, where more would fit a sensor's noise
BLIND_SLOTS = 4  # or the chance in rewards, with nothing to see
LOOK_BACK = 64  # the steps of the present trip from which the belief is found


@inner
def _free_slots(core: Record) -> int:
    """The slots up to which busy ones are split without evidence.

    A reward, or a place behind a blurred sensor, may hang on what happened several steps before.
    Only a chain of splits can show that, and none of them has evidence by itself.
    """
    if core.is_blurred:
        return FREE_SLOTS
    if not plays_for_rewards(core):
        return 0
    most = FREE_SLOTS
    for sensor in range(core.sensors):
        most = NOISY_SLOTS if core.error[sensor] > 0.05 else most
    return most if core.symbols > 1 else BLIND_SLOTS


@inlined
def _sample(core: Record, actions: Records, rng: Generator) -> None:
    """Run the chain on, new steps first, and gather its last samples into the model."""
    work = effort(core)
    sweeps = int(min(work / max(core.steps, 1), MAX_SWEEPS)) + 1
    kept = min(samples(core), sweeps)
    regroups = core.steps > GROUPS_FROM and slots_in_use(core) >= _free_slots(core)
    clear(actions)
    step = max(core.steps - core.fresh - 1, 0)
    for sweep in range(sweeps, -1, -1):
        if regroups and sweep and rng.random() < REGROUPS:
            regroup(core, actions, rng)
        relabel(core, rng)
        refit_start(core)
        if sweep < kept:
            gather(core, actions, 1 / kept)
        left = min(work, core.steps) if sweep else 0
        while left > 0:
            end = resample(core, actions, step, rng)
            left -= end - step
            step = end
            if step == core.steps:
                step = core.cursor if work < core.steps else 0
                core.cursor = 0
    core.cursor = step


@inlined
def _find_belief(core: Record, actions: Records) -> None:
    first = core.steps - 1
    while first > core.steps - LOOK_BACK and not begins_trip(core, max(first, 0)):
        first -= 1
    for step in range(max(first, 0), core.steps):
        action = core.action[step - 1] if step > first else -1
        observe(core, actions, action, core.payoff[step - 1], core.symbol[step])


@inlined
def think(core: Record, actions: Records, rng: Generator) -> None:
    free = _free_slots(core)
    if core.learning and core.steps > GROUPS_FROM and slots_in_use(core) < free:
        # Without a sure sensor all steps may lie in one slot, where every transition is a loop.
        split(core, actions, free < FREE_SLOTS, rng)
    open_slots(core, actions)
    scale_rewards(core, actions)
    _sample(core, actions, rng)
    group_symbols(core)
    normalise(core, actions)
    _find_belief(core, actions)
    cap_plans(core, actions)
    rehearse(core, actions, backups(core, actions), rng)
    core.fresh = core.must_think = 0
