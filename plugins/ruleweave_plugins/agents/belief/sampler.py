"""Blocked Gibbs sampling of the slot of each remembered step.

Counts stand still inside a block, so the sampler is approximate.
"""

import numpy as np
from numpy.random import Generator

from ruleweave.agents.observations import CUT
from ruleweave_plugins.agents.belief.counts import PAYOFF_PRIOR, base, count, entering, leaving
from ruleweave_plugins.agents.belief.memory import BLOCK, NOISE, ONWARD, Record, Records
from ruleweave_plugins.agents.belief.rows import (
    SLOTS,
    Row,
    blend,
    halved,
    heaviest,
    inlined,
    inner,
    larger,
    like,
    put,
    row,
    total,
    where_above,
)

LIGHT = 0.008  # the share of the belief under which a slot may be skipped

_DICE = 2**32
_HOLE = (np.arange(2 * SLOTS) != SLOTS).astype(np.float32)  # from SLOTS - s on, it is 0 only at s


@inlined
def _rolled(dice: int) -> int:
    """The next number of a linear congruential generator; a call of NumPy's costs too much here."""
    return (dice * 1664525 + 1013904223) & (_DICE - 1)


@inner
def _fitted(core: Record, actions: Records, step: int, ahead: Row) -> Row:
    """Weights for a step's slot, times the chance of what it showed and paid, over its tries."""
    fit, action = like(row(core.emission, core.symbol[step]), ahead), actions[core.action[step]]
    if core.ending[step] != CUT:
        share = 1 / (like(row(action.tries), ahead) + core.prior)
        fit = fit * share
        if core.payoffs > 1:
            fit = fit * share * (row(action.pays, core.payoff[step]) + PAYOFF_PRIOR)
    return ahead * fit


@inlined
def _thinned(core: Record, weights: Row, light: np.floating, former: int, dice: int) -> Row:
    """Skip light slots at random; the survivors stand in for them.

    The step's former slot always survives, so thinning slows the chain but does not bias it.
    """
    bar = row(core.uniform, dice // (_DICE // 512)) * row(_HOLE, SLOTS - int(former)) * light
    return where_above(weights, bar, larger(weights, light), 0.0)


@inner
def _redraw(core: Record, actions: Records, first: int, end: int, prior: Row, dice: int) -> None:
    """Filter forward through a block that is not counted, and draw its slots backward."""
    put(prior, core.pull)
    ahead = entering(core, actions, first, prior)
    for step in range(first, end - 1):
        weights, dice = _fitted(core, actions, step, ahead), _rolled(dice)
        mass = total(weights)
        kept = _thinned(core, weights, mass * np.float32(LIGHT), core.slot[step], dice)
        put(kept, core.trail, step - first)
        ahead = blend(kept, 0.0, actions[core.action[step]].leads) * (1 / mass) + prior
    put(_fitted(core, actions, end - 1, ahead), core.trail, end - 1 - first)
    for step in range(end - 1, first - 1, -1):
        dice = _rolled(dice)
        noise = like(row(core.noise, dice // (_DICE // NOISE)), prior)
        weights = row(core.trail, step - first) * noise * leaving(core, actions, step)
        core.slot[step] = heaviest(weights)


@inner
def resample(core: Record, actions: Records, first: int, rng: Generator) -> int:
    """Draw new slots for a block of one trip, given all other steps. Returns the block's end."""
    dice = int(rng.random() * _DICE)
    end, limit = first + 1, first + BLOCK - dice % (BLOCK // 2)
    if core.is_pinned[first]:
        return end
    while end < limit and core.ending[end - 1] == ONWARD and not core.is_pinned[end]:
        end += 1
    count(core, actions, first, end, -1.0)
    if core.is_narrow:
        _redraw(core, actions, first, end, halved(base(core)) * core.prior, dice)
    else:
        _redraw(core, actions, first, end, base(core) * core.prior, dice)
    count(core, actions, first, end, 1.0)
    return end
