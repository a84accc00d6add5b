"""What each slot shows, how far each sensor can be trusted, and how widely trips start."""

import math

from numpy.random import Generator

from ruleweave_belief.memory import NOISE, UNSEEN, Record
from ruleweave_belief.rows import (
    SLOTS,
    filled,
    inner,
    larger,
    put,
    row,
    total,
    where_above,
)
from ruleweave_belief.sampler import base


@inner
def relabel(core: Record, rng: Generator) -> None:
    """Draw each slot's label given its steps, refit the error rates, and tabulate emissions."""
    for index in range(core.symbols):
        put(1.0, core.emission, core.known[index])
    offset = int(rng.random() * core.symbols)
    # A model that trusts no sensor has no reason to tell slots apart, and so would never recover.
    surest = 0
    for sensor in range(core.sensors):
        surest = sensor if core.error[sensor] < core.error[surest] else surest
    for sensor in range(core.sensors):
        values, error = core.values[sensor], core.error[sensor]
        for value in range(values):
            put(0.0, core.tally, value)
        seen = 0.0
        for step in range(core.steps):
            if core.symbol[step] != UNSEEN:
                core.tally[core.reading[core.symbol[step], sensor], core.slot[step]] += 1
                seen += 1
        # An empty slot takes a whole observation, so that any new step finds a slot that fits.
        for slot in range(SLOTS):
            core.spare[slot] = core.reading[core.known[(slot + offset) % max(core.symbols, 1)], sensor]
        seen = max(seen, 1.0)
        label, top, visits, honest = filled(0.0), filled(-1e9), filled(0.0), filled(0.0)
        for value in range(values):
            tally = row(core.tally, value)
            if total(tally) > 0:
                chance = error * total(tally) / seen
                score = tally * math.log(1 + (1 - error) / chance) + math.log(chance)
                score = score + row(core.log_noise, int(rng.random() * NOISE))
                label = where_above(score, top, value, label)
                truthful = tally * ((1 - error) / (1 - error + chance))
                honest = where_above(score, top, truthful, honest)
                top, visits = larger(score, top), visits + tally
        label = where_above(visits, 0.0, label, row(core.spare))
        put(label, core.label, sensor)
        error = (seen - total(honest) + core.k[7]) / (seen + core.k[8])
        core.error[sensor] = error = min(max(error, 1e-5), 0.5 if sensor == surest else 0.95)
        for index in range(core.symbols):
            symbol = core.known[index]
            value = core.reading[symbol, sensor]
            chance = error * (total(row(core.tally, value)) + 0.1) / (seen + 1)
            apart = label - value
            shown = where_above(apart * apart, 0.0, chance, chance + 1 - error)
            put(larger(row(core.emission, symbol) * shown, 1e-15), core.emission, symbol)


@inner
def refit_start(core: Record) -> None:
    """One step of Minka's leave-one-out iteration for the weight of a Dirichlet prior."""
    starts, prior = row(core.starts), base(core) * core.start_spread
    trips = total(starts)
    novel = total(starts * prior / (larger(starts - 1, 0.0) + prior))
    core.start_spread = (novel + core.k[9]) / (
        trips / (max(trips - 1, 0.0) + core.start_spread) + core.k[9] / core.k[10]
    )
