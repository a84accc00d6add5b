"""What each slot shows, how far each sensor can be trusted, and how widely trips start."""

import math

from numpy.random import Generator

from ruleweave_plugins.agents.belief.counts import base, slots_in_use
from ruleweave_plugins.agents.belief.memory import NOISE, UNSEEN, Record
from ruleweave_plugins.agents.belief.rows import (
    SLOTS,
    filled,
    inlined,
    inner,
    larger,
    put,
    row,
    total,
    where_above,
)

ERROR, ERROR_TRIALS = 0.1, 5.0  # the prior on a sensor's error rate, and its weight
START_SPREAD = 250.0
SPREAD_TRIALS = 50.0
MANY_VALUES = 6
LABEL_TRIALS = 10.0  # what its label is worth against a slot's own counts, for a blurred sensor


@inlined
def _tally(core: Record, sensor: int) -> float:
    """Count each value in each slot. Returns the steps counted, or 1 if there are none."""
    for value in range(core.values[sensor]):
        put(0.0, core.tally, value)
    seen = 0
    for step in range(core.steps):
        if core.symbol[step] != UNSEEN:
            core.tally[core.reading[core.symbol[step], sensor], core.slot[step]] += 1
            seen += 1
    return max(seen, 1.0)


@inlined
def _draw_labels(core: Record, sensor: int, seen: float, offset: int, rng: Generator) -> float:
    """Draw the value that each slot shows. Returns how many steps are expected to show it truly."""
    # An empty slot takes a whole observation, so that any new step finds a slot that fits.
    for slot in range(SLOTS):
        symbol = core.known[(slot + offset) % max(core.symbols, 1)]
        core.label[sensor, slot] = core.reading[symbol, sensor]
    error = core.error[sensor]
    label, top, visits, honest = filled(0.0), filled(-1e9), filled(0.0), filled(0.0)
    for value in range(core.values[sensor]):
        tally = row(core.tally, value)
        if total(tally) > 0:
            chance = error * total(tally) / seen
            score = tally * math.log(1 + (1 - error) / chance) + math.log(chance)
            score = score + row(core.log_noise, int(rng.random() * NOISE))
            label = where_above(score, top, value, label)
            honest = where_above(score, top, tally * ((1 - error) / (1 - error + chance)), honest)
            top, visits = larger(score, top), visits + tally
    put(where_above(visits, 0.0, label, row(core.label, sensor)), core.label, sensor)
    put(visits, core.spare)
    return total(honest)


@inlined
def _emit(core: Record, sensor: int, seen: float) -> None:
    """Multiply each symbol's emission by one sensor's part."""
    error = core.error[sensor]
    # A noisy sensor of many values confuses each with a few others, which only counts can tell.
    is_blurred = core.values[sensor] > MANY_VALUES and error > 0.05
    core.is_blurred |= is_blurred
    for index in range(core.symbols):
        symbol = core.known[index]
        tally = row(core.tally, core.reading[symbol, sensor])
        apart = row(core.label, sensor) - core.reading[symbol, sensor]
        chance = error * (total(tally) + 0.1) / (seen + 1)
        shown = where_above(apart * apart, 0.0, chance, chance + 1 - error)
        if is_blurred:
            shown = (shown * LABEL_TRIALS + tally) / (row(core.spare) + LABEL_TRIALS)
        put(larger(row(core.emission, symbol) * shown, 1e-15), core.emission, symbol)


@inner
def relabel(core: Record, rng: Generator) -> None:
    """Draw each slot's label given its steps, refit the error rates, and tabulate emissions."""
    for index in range(core.symbols):
        put(1.0, core.emission, core.known[index])
    # A model that trusts no sensor has no reason to tell slots apart, and so would never recover.
    surest = 0
    for sensor in range(core.sensors):
        surest = sensor if core.error[sensor] < core.error[surest] else surest
    # Slots that are filled by as many different observations are no sign of noise, while they last.
    is_explained = core.symbols < 0.9 * SLOTS and slots_in_use(core) < core.symbols + 0.4 * SLOTS
    core.was_crowded |= slots_in_use(core) > 0.6 * SLOTS and not is_explained
    core.is_blurred, offset = False, int(rng.random() * core.symbols)
    for sensor in range(core.sensors):
        seen = _tally(core, sensor)
        errors = seen - _draw_labels(core, sensor, seen, offset, rng)
        error = (errors + ERROR * ERROR_TRIALS) / (seen + ERROR_TRIALS)
        most = 0.5 if sensor == surest else 0.95
        # Every new value would pass for an error, so many values count as exact while slots last.
        if core.values[sensor] > MANY_VALUES and not core.was_crowded:
            most = 0.002
        core.error[sensor] = min(max(error, 1e-5), most)
        _emit(core, sensor, seen)


@inner
def refit_start(core: Record) -> None:
    """One step of Minka's leave-one-out iteration for the weight of a Dirichlet prior."""
    starts, prior = row(core.starts), base(core) * core.start_spread
    trips = total(starts)
    novel = total(starts * prior / (larger(starts - 1, 1e-9) + prior))
    chances = trips / (max(trips - 1, 0.0) + core.start_spread)
    core.start_spread = (novel + SPREAD_TRIALS) / (chances + SPREAD_TRIALS / START_SPREAD)
