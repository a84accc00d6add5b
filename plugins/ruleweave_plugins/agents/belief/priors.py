"""The priors of the hidden Markov model. Those that depend on the system are fitted to it.

A *weight* is the concentration of a Dirichlet prior, in trials. Under a small one each state has
few outcomes, and under a large one all states are alike.
"""

from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import digamma

from ruleweave.compiled import Float32s, Floats
from ruleweave_plugins.agents.belief.counts import Counts, Priors, fill_base
from ruleweave_plugins.agents.belief.sensors import Sensors


class _Guess(NamedTuple):
    """A gamma prior on a weight."""

    mean: float
    shape: float


START, EMISSION = _Guess(250.0, 10.0), _Guess(0.05, 0.2)
RESULT_WEIGHT = 0.3
# With an exact sensor, and with a noisy one. There, sharp transitions would blur the states.
SHARP_TRANSITIONS, SOFT_TRANSITIONS = 0.3, 3.0
NOVELTY = 1.0  # with soft transitions it falls, so that new states come no more often


@attrs.define
class Weights:
    """The fitted weights."""

    start: float = START.mean
    emissions: Floats = attrs.Factory(lambda: np.zeros(0))  # [sensor]

    @property
    def noise(self) -> float:
        """Of the surest sensor: 0 if it is exact, and at most 1."""
        return min(float(self.emissions.min()), 1.0) if len(self.emissions) else 0.0

    def refit(self, counts: Counts, sensors: Sensors) -> Priors:
        """Move each weight towards its likeliest value, and return the priors."""
        owners, new = np.array(sensors.owners, np.int64), len(sensors.names) - len(self.emissions)
        weights = np.append(self.emissions, np.full(new, EMISSION.mean))
        shares = counts.emissions.sum(axis=1) + 0.1
        shares /= np.bincount(owners, shares)[owners]
        values, states = np.nonzero(counts.emissions)
        tables = _tables(counts.emissions[values, states], (weights[owners] * shares)[values])
        by_sensor = np.bincount(owners[values], tables, len(weights)).astype(np.float64)
        self.emissions = _refitted(weights, by_sensor, counts.seen, EMISSION)

        tables = _tables(counts.starts, self.start * base_of(counts)).sum(keepdims=True)
        trips = counts.starts.sum(keepdims=True)
        self.start = float(_refitted(np.array([self.start]), tables, trips, START)[0])

        transition = SHARP_TRANSITIONS + self.noise * (SOFT_TRANSITIONS - SHARP_TRANSITIONS)
        results = np.count_nonzero(counts.results, axis=(0, 2)) + 1e-4
        return Priors(
            start_weight=np.float32(self.start),
            transition_weight=np.float32(transition),
            results=(RESULT_WEIGHT * results / results.sum()).astype(np.float32),
            result_weight=np.float32(RESULT_WEIGHT),
            emissions=(self.emissions[owners] * shares).astype(np.float32),
            emission_weights=self.emissions.astype(np.float32),
            novelty=np.float32(NOVELTY * SHARP_TRANSITIONS / transition),
        )


def base_of(counts: Counts, novelty: float = NOVELTY) -> Float32s:
    """Where a transition that was never seen is expected to lead."""
    base = np.empty_like(counts.visits)
    fill_base(counts, np.float32(novelty), base)
    return base


def _tables(counts: Float32s, prior: Floats | Float32s) -> Floats:
    """How many of some events the prior accounts for: the tables of a Chinese restaurant."""
    return np.asarray(prior * (digamma(counts + prior + 1e-9) - digamma(prior + 1e-9)))


def _refitted(weights: Floats, tables: Floats, trials: Float32s, guess: _Guess) -> Floats:
    """A step of Minka's fixed-point iteration, less each state's first event, which is new."""
    trials = trials[trials > 0]
    chances = (digamma(trials + weights[:, None]) - digamma(1 + weights[:, None])).sum(axis=1)
    new = np.maximum(tables - len(trials), 0)
    return np.asarray((new + guess.shape) / (chances + guess.shape / guess.mean))
