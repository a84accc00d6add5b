"""The priors of the hidden Markov model. Those that depend on the system are fitted to it."""

import attrs
import numpy as np

from ruleweave.compiled import Float32Matrix, Float32s, Floats
from ruleweave_plugins.agents.belief.counts import Counts, Priors, fill_base
from ruleweave_plugins.agents.belief.sensors import Sensors

TRANSITION_WEIGHT = 0.3
RESULT_WEIGHT = 0.3
NOVELTY = 2.0
# Where each fitted weight starts, and the evidence that this guess is worth.
START_WEIGHT, START_EVIDENCE = 250.0, 50.0
EMISSION_WEIGHT, EMISSION_EVIDENCE = 0.02, 1.0
SUREST_WEIGHT = 0.05
"""The most for the surest sensor. A model that trusts none has no reason to tell states apart."""


@attrs.define
class Weights:
    """The fitted weights. A large one says that states hardly differ in that respect."""

    start: float = START_WEIGHT
    emissions: Floats = attrs.Factory(lambda: np.zeros(0))  # [sensor]

    def refit(self, counts: Counts, sensors: Sensors) -> Priors:
        """Take a step of Minka's leave-one-out iteration, and return the priors."""
        owners = np.array(sensors.owners, np.int64)
        new = len(sensors.names) - len(self.emissions)
        weights = np.append(self.emissions, np.full(new, EMISSION_WEIGHT))
        shares = counts.emissions.sum(axis=1) + 0.1
        shares /= np.bincount(owners, shares)[owners]
        novel = _novel(counts.emissions, (weights[owners] * shares)[:, None]).sum(axis=1)
        chances = _novel(counts.seen, weights[:, None]).sum(axis=1) / weights
        weights = np.bincount(owners, novel, len(weights)) + EMISSION_EVIDENCE
        weights = weights / (chances + EMISSION_EVIDENCE / EMISSION_WEIGHT)
        if len(weights):
            weights[weights.argmin()] = min(weights.min(), SUREST_WEIGHT)
        self.emissions = weights

        novel = _novel(counts.starts, self.start * base_of(counts)).sum() + START_EVIDENCE
        chances = _novel(counts.starts.sum(), self.start) / self.start
        self.start = float(novel / (chances + START_EVIDENCE / START_WEIGHT))

        results = np.count_nonzero(counts.results, axis=(0, 2)) + 0.1
        return Priors(
            start_weight=np.float32(self.start),
            transition_weight=np.float32(TRANSITION_WEIGHT),
            results=(RESULT_WEIGHT * results / results.sum()).astype(np.float32),
            result_weight=np.float32(RESULT_WEIGHT),
            emissions=(weights[owners] * shares).astype(np.float32),
            emission_weights=weights.astype(np.float32),
            novelty=np.float32(NOVELTY),
        )


def base_of(counts: Counts) -> Float32s:
    """Where a transition that was never seen is expected to lead."""
    base = np.empty_like(counts.visits)
    fill_base(counts.visits, np.float32(NOVELTY), base)
    return base


def _novel(counts: Float32Matrix, prior: Floats | float) -> Floats:
    """How many of some events the prior accounts for, if each is predicted from the others."""
    return counts * prior / (np.maximum(counts - 1, 1e-9) + prior)
