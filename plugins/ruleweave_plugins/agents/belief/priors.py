"""The priors of the hidden Markov model. Those that depend on the system are fitted to it."""

import attrs
import numpy as np
from scipy.special import digamma

from ruleweave.compiled import Float32Matrix, Float32s, Floats
from ruleweave_plugins.agents.belief.counts import Counts, Priors, fill_base
from ruleweave_plugins.agents.belief.sensors import Sensors

RESULT_WEIGHT = 0.3
NOVELTY = 1.0
TRANSITION_WEIGHT = 0.3
BLUR = 2.5
# Where each fitted weight starts, and the evidence that this guess is worth.
START_GUESS = 250.0, 10.0
EMISSION_GUESS = 0.05, 0.2


@attrs.define
class Weights:
    """The fitted weights. A large one says that states hardly differ in that respect."""

    start: float = START_GUESS[0]
    transition: float = TRANSITION_WEIGHT
    emissions: Floats = attrs.Factory(lambda: np.zeros(0))  # [sensor]

    def refit(self, counts: Counts, sensors: Sensors) -> Priors:
        """Take a step of Minka's leave-one-out iteration, and return the priors."""
        owners = np.array(sensors.owners, np.int64)
        new = len(sensors.names) - len(self.emissions)
        weights = np.append(self.emissions, np.full(new, EMISSION_GUESS[0]))
        shares = counts.emissions.sum(axis=1) + 0.1
        shares /= np.bincount(owners, shares)[owners]
        values, states = np.nonzero(counts.emissions)
        tables = _tables(counts.emissions[values, states], (weights[owners] * shares)[values])
        tables = np.bincount(owners[values], tables, len(weights))
        weights = _refitted(weights, tables, counts.seen, EMISSION_GUESS)
        self.emissions = weights
        tables = _tables(counts.starts, self.start * base_of(counts)).sum(keepdims=True)
        trips = counts.starts.sum(keepdims=True)
        self.start = float(_refitted(np.array([self.start]), tables, trips, START_GUESS)[0])

        self.transition = TRANSITION_WEIGHT + BLUR * min(weights.min(initial=np.inf) if len(weights) else 0, 1.0)
        results = np.count_nonzero(counts.results, axis=(0, 2)) + 0.1
        return Priors(
            start_weight=np.float32(self.start),
            transition_weight=np.float32(self.transition),
            results=(RESULT_WEIGHT * results / results.sum()).astype(np.float32),
            result_weight=np.float32(RESULT_WEIGHT),
            emissions=(weights[owners] * shares).astype(np.float32),
            emission_weights=weights.astype(np.float32),
            novelty=np.float32(NOVELTY),
        )


def base_of(counts: Counts) -> Float32s:
    """Where a transition that was never seen is expected to lead."""
    base = np.empty_like(counts.visits)
    fill_base(counts, np.float32(NOVELTY), base)
    return base


def _tables(counts: Float32Matrix, prior: Floats) -> Floats:
    """How many of some events the prior accounts for: the tables of a Chinese restaurant."""
    return np.asarray(prior * (digamma(counts + prior + 1e-9) - digamma(prior + 1e-9)))


def _refitted(
    weights: Floats, tables: Floats, trials: Float32s, guess: tuple[float, float]
) -> Floats:
    """A step of Minka's fixed-point iteration. A first event is always the prior's, so says nothing."""
    trials = trials[trials > 0]
    chances = (digamma(trials + weights[:, None]) - digamma(1 + weights[:, None])).sum(axis=1)
    return np.asarray(
        (np.maximum(tables - len(trials), 0) + guess[1]) / (chances + guess[1] / guess[0])
    )
