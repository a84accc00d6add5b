"""Merging two states together with all that follows from them, as automata learners fold a tree.

Two copies of a loop cannot be merged a transition at a time, so `groups` leaves them for good.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from ruleweave.compiled import Float32s, Int32Matrix, Int64s
from ruleweave_plugins.agents.belief.counts import Counts, Priors, count
from ruleweave_plugins.agents.belief.history import Steps
from ruleweave_plugins.agents.belief.priors import base_of

STATES_A_TRY = 8  # the states in use for each merge that is tried


def merge(
    counts: Counts, priors: Priors, steps: Steps, readings: Int32Matrix, rng: Generator
) -> Counts:
    """Try some merges, and keep those that make the history likelier. Returns the new counts."""
    if not readings.shape[1]:  # all states would look alike, so nothing would stop a fold
        return counts
    score = _log_likelihood(counts, priors)
    values = np.unique(readings[:, priors.emission_weights.argmin()])
    looks = counts.emissions[values].argmax(axis=0)  # each state's usual value of the surest sensor
    for _ in range(np.count_nonzero(counts.visits) // STATES_A_TRY):
        first = int(rng.choice(np.flatnonzero(counts.visits)))
        odds = np.sqrt(counts.visits, dtype=np.float64) * (looks == looks[first])
        odds[first] = 0
        if not odds.any():
            continue
        merged = steps.copy()
        second = int(rng.choice(len(odds), p=odds / odds.sum()))
        merged["state"] = _folded(counts, looks, first, second)[steps["state"]]
        trial = Counts(*map(np.zeros_like, counts))
        count(trial, merged, readings, 0, len(steps), 1.0)
        if (new_score := _log_likelihood(trial, priors)) > score:
            steps["state"], counts, score = merged["state"], trial, new_score
    return counts


def _folded(counts: Counts, looks: Int64s, first: int, second: int) -> Int64s:
    """What each state becomes if two are one, and so are their usual successors that look alike."""
    names, pairs = np.arange(len(looks)), [(first, second)]
    successors = np.where(counts.onward > 0, counts.transitions.argmax(axis=2), -1).T.tolist()
    while pairs:
        lesser, greater = sorted(names[list(pairs.pop())], key=lambda state: counts.visits[state])
        if lesser != greater and looks[lesser] == looks[greater]:
            names[names == lesser] = greater
            both = zip(successors[lesser], successors[greater], strict=True)
            pairs += [pair for pair in both if min(pair) >= 0]
    return names


def _log_likelihood(counts: Counts, priors: Priors) -> float:
    """Of the history and its states, with every distribution integrated out."""
    base = base_of(counts)
    rising = (
        _log_rising(counts.starts, priors.start_weight * base)
        + _log_rising(counts.transitions, priors.transition_weight * base)
        + _log_rising(counts.results, priors.results[:, None])
        + _log_rising(counts.emissions, priors.emissions[:, None])
    )
    totals = _log_rising(counts.onward, priors.transition_weight)
    totals += _log_rising(counts.tries, priors.result_weight)
    # The actions count too. Once the agent acts on a cue it never fails, so they alone show it.
    rising += _log_rising(counts.tries, np.float32(1))
    totals += _log_rising(counts.tries.sum(axis=0), np.float32(len(counts.tries)))
    return rising - totals - _log_rising(counts.seen, priors.emission_weights[:, None])


def _log_rising(counts: Float32s, priors: Float32s | np.float32) -> float:
    """The log of the product of prior, prior + 1, ..., with as many factors as each count."""
    counts, spread = np.broadcast_arrays(counts, priors)
    prior = spread[is_met := counts > 0].astype(np.float64)
    return float((gammaln(counts[is_met] + prior) - gammaln(prior)).sum())
