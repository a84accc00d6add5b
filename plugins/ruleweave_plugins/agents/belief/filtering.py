"""Bayes' rule for one step, and how well the model foresaw that step."""

import math

import numpy as np

from ruleweave.compiled import Float32Matrix, Float32s, Floats, jit
from ruleweave_plugins.agents.belief.counts import TINY
from ruleweave_plugins.agents.belief.history import ONWARD, UNSEEN
from ruleweave_plugins.agents.belief.model import Model

LEAST_LIFT = 0.01  # so that no one step outweighs many


def begun(model: Model, likelihood: Float32s) -> Float32s:
    """The belief at a trip's first observation."""
    weights = model.start * likelihood
    return np.asarray(weights / weights.sum())


def updated(
    model: Model, belief: Float32s, move: int, reward: float, likelihood: Float32s
) -> tuple[Float32s, float]:
    """The belief after a move that did not end the trip, and the chance of what it showed."""
    paid, after = model.results[move, model.classes.number(ONWARD, reward)], np.zeros_like(belief)
    return after, _update(belief, paid, model.transitions[move], likelihood, after)


def result_evidence(model: Model, belief: Float32s, move: int, ending: int, reward: float) -> float:
    """The nats saved, over plain frequencies, on a move's ending and on the sign of its reward."""
    lifts = _lifts(
        belief,
        model.results[move],
        model.result_shares,
        model.classes.levels,
        -ending,
        float(reward),
    )
    return math.log(max(lifts[0], LEAST_LIFT)) + math.log(max(lifts[1], LEAST_LIFT))


def symbol_evidence(model: Model, observation: int, chance: float) -> float:
    """The same for an observation that was given a chance. A new symbol counts for nothing."""
    symbol = model.symbol_of[observation] if 0 <= observation < len(model.symbol_of) else UNSEEN
    if symbol == UNSEEN or not model.symbol_shares[symbol]:
        return 0.0
    return math.log(max(chance / float(model.symbol_shares[symbol]), LEAST_LIFT))


@jit(fastmath=True)
def _update(
    belief: Float32s, paid: Float32s, leads: Float32Matrix, likelihood: Float32s, after: Float32s
) -> float:
    before, total = 0.0, 0.0
    for source in range(len(belief)):
        weight = belief[source] * paid[source] + TINY
        before += weight
        for target in range(len(after)):
            after[target] += weight * leads[source, target]
    for state in range(len(after)):
        after[state] = after[state] / before * likelihood[state] + TINY
        total += after[state]
    for state in range(len(after)):
        after[state] /= total
    return total


@jit(fastmath=True)
def _lifts(
    belief: Float32s,
    results: Float32Matrix,
    shares: Float32s,
    levels: Floats,
    ending: int,
    reward: float,
) -> tuple[float, float]:
    """Chance over frequency, of the classes with an ending, and of those with a reward's sign."""
    ending_chance = ending_share = sign_chance = sign_share = 1e-12
    for result in range(len(results)):
        chance, level = 0.0, levels[result % len(levels)]
        for state in range(len(belief)):
            chance += belief[state] * results[result, state]
        if result // len(levels) == ending:
            ending_chance, ending_share = ending_chance + chance, ending_share + shares[result]
        if (level > 0) == (reward > 0) and (level < 0) == (reward < 0):
            sign_chance, sign_share = sign_chance + chance, sign_share + shares[result]
    return ending_chance / ending_share, sign_chance / sign_share
