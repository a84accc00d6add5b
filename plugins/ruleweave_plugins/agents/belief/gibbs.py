"""Blocked Gibbs sampling of hidden states: forward filtering, backward sampling.

Counts stand still inside a block, so the sampler is approximate.
"""

import numpy as np
from numpy.random import Generator

from ruleweave.compiled import Int32Matrix, jit
from ruleweave_plugins.agents.belief.counts import (
    Counts,
    Priors,
    count,
    draw,
    fill_base,
    fill_entering,
    leaving,
    weigh,
)
from ruleweave_plugins.agents.belief.history import ONWARD, Steps

BLOCK = 32  # the most steps that are drawn together
LIGHT = np.float32(0.008)  # the share of a belief under which a state may be skipped
_DICE = np.random.default_rng(0).random(1024, np.float32)  # a draw for each state would be slow


@jit(fastmath=True)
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
    states = len(counts.visits)
    base, ahead = np.empty(states, np.float32), np.empty(states, np.float32)
    # For each step of a block: the states that its filter kept, and their weights.
    kept, weights = np.empty((BLOCK, states), np.int64), np.empty((BLOCK, states), np.float32)
    lengths = np.empty(BLOCK, np.int64)
    while first < stop:
        end, limit = first + 1, first + BLOCK - int(rng.random() * BLOCK / 2)
        while end < limit and steps[end - 1]["ending"] == ONWARD:
            end += 1
        count(counts, steps, readings, first, end, -1.0)
        fill_base(counts.visits, priors.novelty, base)
        fill_entering(counts, priors, steps, first, base, ahead)
        for row in range(end - first):
            step = steps[first + row]
            total = weigh(counts, priors, steps, readings, first + row, ahead)
            # Light states are skipped at random, and the survivors stand in for them. The step's
            # former state always survives, so this slows the chain but does not bias it.
            light = LIGHT * total if first + row + 1 < end else np.float32(0)
            dice, length = int(rng.random() * (len(_DICE) - states)), 0
            ahead[step["state"]] = max(ahead[step["state"]], light)
            for state in range(states - 1):
                kept[row, length] = state
                length += ahead[state] >= light * _DICE[np.uint64(dice + state)]
            lengths[row] = length
            for index in range(length):
                weights[row, index] = max(ahead[kept[row, index]], light) / total
            if first + row + 1 < end:
                for target in range(states):
                    ahead[target] = priors.transition_weight * base[target]
                for index in range(length):
                    weight, source, action = weights[row, index], kept[row, index], step["action"]
                    for target in range(states):
                        ahead[target] += weight * counts.transitions[action, source, target]
        for row in range(end - first - 1, -1, -1):
            for index in range(lengths[row]):
                state = kept[row, index]
                weights[row, index] *= leaving(counts, priors, steps, first + row, base, state)
            steps[first + row]["state"] = kept[row, draw(weights[row], lengths[row], rng.random())]
        count(counts, steps, readings, first, end, 1.0)
        first = end
    return first
