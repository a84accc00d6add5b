"""The counts of a sample, and the chances that they give a step in each hidden state.

Every distribution of the model has a Dirichlet prior and is integrated out, so each chance is
(count + prior count) / (all counts + all prior counts).

The last state is a holding place. It is never drawn, and what is counted there is added to every
other state, which is how `groups` asks "what if all these steps were in that state?".
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import CUT
from ruleweave.compiled import F, Float32Matrix, Float32s, Int32Matrix, jit
from ruleweave_plugins.agents.belief.history import ONWARD, UNSEEN, Steps

Float32Cube = NDArray[np.float32]
HELD = -1  # the holding place, as an index
ESTABLISHED = np.float32(5)  # the arrivals from which a state is as likely a target as any
TINY = np.float32(1e-20)  # added to weights, which so never become subnormal and slow

inlined: Callable[[F], F] = jit(allocates=False, fastmath=True, forceinline=True)


class Counts(NamedTuple):
    """How often each thing happened. The last axis is always a state."""

    starts: Float32s
    transitions: Float32Cube  # [action, from, to]
    onward: Float32Matrix  # [action]: the sum of its transitions
    results: Float32Cube  # [action, class of ending and reward]
    tries: Float32Matrix  # [action]: the sum of its results
    emissions: Float32Matrix  # [value of a sensor]
    seen: Float32s  # the steps that showed anything
    visits: Float32s


class Priors(NamedTuple):
    """Prior counts. Each `weight` is their sum over one distribution, in trials."""

    start_weight: np.float32
    transition_weight: np.float32
    results: Float32s
    result_weight: np.float32
    emissions: Float32s
    emission_weights: Float32s  # [sensor]
    novelty: np.float32  # all empty states together are as likely a target as so many in use


def no_counts(states: int, actions: int, results: int, values: int) -> Counts:
    """Zeros."""
    shapes = (), (actions, states), (actions,), (actions, results), (actions,), (values,), (), ()
    return Counts(*(np.zeros((*shape, states), np.float32) for shape in shapes))


@inlined
def count(
    counts: Counts, steps: Steps, readings: Int32Matrix, first: int, end: int, change: float
) -> None:
    """Add to the counts, or take from them, all that leads into, through and out of some steps."""
    before = steps[first - 1]
    if first > 0 and before["ending"] == ONWARD:
        counts.transitions[before["action"], before["state"], steps[first]["state"]] += change
    for at in range(first, end):
        step = steps[at]
        state, action = step["state"], step["action"]
        counts.visits[state] += change
        if at == 0 or steps[at - 1]["ending"] != ONWARD:
            counts.starts[state] += change
        if step["observation"] != UNSEEN:
            counts.seen[state] += change
            for sensor in range(readings.shape[1]):
                counts.emissions[readings[step["observation"], sensor], state] += change
        if step["ending"] != CUT:
            counts.tries[action, state] += change
            counts.results[action, step["result"], state] += change
        if step["ending"] == ONWARD:
            counts.onward[action, state] += change
            counts.transitions[action, state, steps[at + 1]["state"]] += change


@inlined
def fill_base(counts: Counts, novelty: np.float32, base: Float32s) -> None:
    """Where a transition that was never seen leads: mostly to any of the states in use."""
    used, empty = np.float32(0), np.float32(0)
    for state in range(len(base) - 1):
        base[state] = min(counts.visits[state] - counts.starts[state], ESTABLISHED)
        used += base[state]
        empty += np.float32(base[state] == 0)
    spare = novelty * ESTABLISHED / max(empty, np.float32(1))
    scale = np.float32(1) / (used + spare * empty)
    for state in range(len(base)):
        base[state] = (base[state] if base[state] > 0 else spare) * scale
    base[HELD] = 0


@inlined
def fill_entering(
    counts: Counts, priors: Priors, steps: Steps, at: int, base: Float32s, weights: Float32s
) -> None:
    """The weight of each state for a step, given the step before it."""
    before = steps[at - 1]
    if at == 0 or before["ending"] != ONWARD:
        row, prior = counts.starts, priors.start_weight
    else:
        row, prior = counts.transitions[before["action"], before["state"]], priors.transition_weight
    held = row[HELD]
    for state in range(len(weights)):
        weights[state] = row[state] + held + prior * base[state]


@inlined
def weigh(
    counts: Counts, priors: Priors, steps: Steps, readings: Int32Matrix, at: int, weights: Float32s
) -> np.float32:
    """Multiply by the chance of what a step showed and got, and return the new sum.

    Of the chance of its transition this takes the denominator, and `weigh_leaving` the numerator.
    """
    step, total = steps[at], np.float32(0)
    if step["ending"] != CUT:
        hits, tries = counts.results[step["action"], step["result"]], counts.tries[step["action"]]
        onward, goes_on = counts.onward[step["action"]], np.float32(step["ending"] == ONWARD)
        prior_hits = priors.results[step["result"]] + hits[HELD]
        prior_tries = priors.result_weight + tries[HELD]
        prior_onward = priors.transition_weight + onward[HELD] * goes_on
        for state in range(len(weights)):
            trials = (tries[state] + prior_tries) * (onward[state] * goes_on + prior_onward)
            weights[state] *= (hits[state] + prior_hits) / trials
    scale = np.float32(1)  # of each sum before the last, so that many chances do not underflow
    for sensor in range(readings.shape[1] if step["observation"] != UNSEEN else 0):
        value = readings[step["observation"], sensor]
        hits, total = counts.emissions[value], np.float32(0)
        prior_hits = priors.emissions[value] + hits[HELD]
        prior_seen = priors.emission_weights[sensor] + counts.seen[HELD]
        for state in range(len(weights)):
            chance = (hits[state] + prior_hits) / (counts.seen[state] + prior_seen)
            weights[state] = weights[state] * scale * chance + TINY
            total += weights[state]
        scale = np.float32(1) / total
    if total == 0:
        for state in range(len(weights)):
            total += weights[state]
    return total


@inlined
def weigh_leaving(
    counts: Counts, priors: Priors, steps: Steps, at: int, base: Float32s, weights: Float32s
) -> np.float32:
    """Multiply by how often each state has led where a step leads, and return the new sum."""
    leads, target = counts.transitions[steps[at]["action"]], np.uint32(steps[at + 1]["state"])
    prior, total = priors.transition_weight * base[target] + leads[HELD, target], np.float32(0)
    for state in range(len(weights)):
        weights[state] *= leads[state, target] + prior
        total += weights[state]
    return total


@inlined
def draw(weights: Float32s, length: int, uniform: float) -> int:
    """An index below `length`, with a chance in proportion to its weight."""
    total = np.float32(0)
    for index in range(length):
        total += weights[index]
    left = np.float32(uniform) * total
    for index in range(length - 1):
        left -= weights[index]
        if left < 0:
            return index
    return length - 1
