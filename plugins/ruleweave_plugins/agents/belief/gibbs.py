"""Blocked Gibbs sampling of hidden states: forward filtering, backward sampling.

Counts stand still inside a block, so the sampler is approximate.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, Float32s, Int32Matrix, Int64s, jit
from ruleweave_plugins.agents.belief.counts import (
    HELD,
    Counts,
    Priors,
    count,
    draw,
    fill_base,
    fill_entering,
    inlined,
    weigh,
    weigh_leaving,
)
from ruleweave_plugins.agents.belief.history import ONWARD, Steps

BLOCK = 32  # the most steps that are drawn together
LIGHT = np.float32(0.02)  # the share of a belief under which a state may be skipped
_DICE = np.random.default_rng(0).random(1024, np.float32)  # a draw for each state would be slow


class _Block(NamedTuple):
    """Room to work in. For each step: the states that its belief kept, and their weights."""

    kept: NDArray[np.uint32]
    weights: Float32Matrix
    lengths: Int64s
    base: Float32s
    ahead: Float32s


def resample(
    counts: Counts,
    priors: Priors,
    steps: Steps,
    readings: Int32Matrix,
    first: int,
    stop: int,
    rng: Generator,
) -> int:
    """Draw new states for the steps from `first` up to about `stop`. Returns where it stopped."""
    rows = np.empty((BLOCK + 2, len(counts.visits)), np.float32)
    kept, lengths = np.empty(rows.shape, np.uint32), np.empty(BLOCK, np.int64)
    block = _Block(kept, rows[2:], lengths, rows[0], rows[1])
    return _resample(counts, priors, steps, readings, first, stop, block, rng)


@jit(allocates=False, fastmath=True)
def _resample(
    counts: Counts,
    priors: Priors,
    steps: Steps,
    readings: Int32Matrix,
    first: int,
    stop: int,
    block: _Block,
    rng: Generator,
) -> int:
    kept, weights, lengths, base, ahead = block
    states = len(base)
    while first < stop:
        if steps[first]["is_pinned"]:
            first += 1
            continue
        end = _block_end(steps, first, first + BLOCK - int(rng.random() * BLOCK / 2))
        count(counts, steps, readings, first, end, -1.0)
        fill_base(counts, priors.novelty, base)
        fill_entering(counts, priors, steps, first, base, ahead)
        for row in range(end - first):
            at = first + row
            total = weigh(counts, priors, steps, readings, at, ahead)
            if at + 1 == end and steps[at]["ending"] == ONWARD:
                total = weigh_leaving(counts, priors, steps, at, base, ahead)
            lengths[row] = _thin(ahead, total, steps[at]["state"], kept[row], weights[row], rng)
            if at + 1 < end:
                for state in range(states):
                    ahead[state] = priors.transition_weight * base[state]
                leads = counts.transitions[steps[at]["action"]]
                for index in range(lengths[row]):
                    source, weight = kept[row, index], weights[row, index]
                    for state in range(states):
                        ahead[state] += weight * leads[source, state]
        for row in range(end - first - 1, -1, -1):
            at = first + row
            if at + 1 < end:
                target = np.uint32(steps[at + 1]["state"])
                leads = counts.transitions[steps[at]["action"]]
                prior = priors.transition_weight * base[target]
                for index in range(lengths[row]):
                    weights[row, index] *= leads[kept[row, index], target] + prior
            steps[at]["state"] = kept[row, draw(weights[row], lengths[row], rng.random())]
        count(counts, steps, readings, first, end, 1.0)
        first = end
    return first


@inlined
def _block_end(steps: Steps, first: int, limit: int) -> int:
    """A block stays within one trip, and stops before a pinned step."""
    end = first + 1
    while end < limit and steps[end - 1]["ending"] == ONWARD and not steps[end]["is_pinned"]:
        end += 1
    return end


@inlined
def _thin(
    belief: Float32s,
    total: np.float32,
    former: int,
    kept: NDArray[np.uint32],
    weights: Float32s,
    rng: Generator,
) -> int:
    """List a belief's heavy states, and some light ones that stand in for the rest.

    The step's former state is always listed, so this slows the chain but does not bias it.
    Returns the length of the list.
    """
    light, dice = LIGHT * total, _DICE[int(rng.random() * len(_DICE) / 2) :]
    belief[HELD], belief[former] = 0, max(belief[former], light)
    length = 0
    for state in range(len(belief)):
        kept[np.uint64(length)] = state
        length += belief[state] > light * dice[state]
    for index in range(length):
        weights[index] = max(belief[kept[index]], light) / total
    return length
