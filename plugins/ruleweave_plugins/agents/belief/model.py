"""The learned POMDP: the posterior mean of the hidden Markov model, with its rewards."""

import functools

import attrs
import numpy as np

from ruleweave.agents.observations import CUT
from ruleweave.compiled import Flags, Float32Matrix, Float32s, Floats, Int32Matrix, Int64s
from ruleweave_plugins.agents.belief.chain import Results, Sample
from ruleweave_plugins.agents.belief.counts import TINY, Float32Cube
from ruleweave_plugins.agents.belief.history import UNSEEN, Steps
from ruleweave_plugins.agents.belief.priors import base_of
from ruleweave_plugins.agents.belief.sensors import Sensors

CAUTION = 0.2  # the trials' worth of prior on what an action does
LEAST_INFORMATION = 0.05  # the share of a sensor's entropy that the state must explain
MAX_SYMBOLS = 256


@attrs.frozen(eq=False, kw_only=True)
class Model:
    """Chances, whose last axis is a state. A symbol is an observation less its useless sensors."""

    start: Float32s
    transitions: Float32Cube  # [move, from, to], if the trip goes on
    results: Float32Cube  # [move, class]
    classes: Results
    result_shares: Float32s  # [class]: how frequent it is
    rewards: Float32Matrix  # [move]: the mean
    tries: Float32Matrix  # [move]: a count
    visits: Float32s  # a count
    emissions: Float32Matrix  # [value of a sensor]
    useful: Flags  # [sensor]
    symbols: Int64s  # an observation for each, the most frequent first
    symbol_shares: Floats
    symbol_of: Int64s  # [observation], or UNSEEN
    shows: Float32Matrix  # [symbol]
    edges: int  # how many different transitions the history has

    @functools.cached_property
    def by_reward(self) -> bool:
        """Whether any reward was paid."""
        return bool(self.classes.levels.any())

    def ending(self, ending: int) -> Float32Matrix:
        """The chance of GOAL, FAILURE or ONWARD, for each move in each state."""
        levels = len(self.classes.levels)
        return np.asarray(self.results[:, -ending * levels : (1 - ending) * levels].sum(axis=1))

    def likelihood(self, observation: int, sensors: Sensors) -> Float32s:
        """The chance of an observation in each state, up to a factor."""
        if observation == UNSEEN:
            return np.ones_like(self.start)
        if observation < len(self.symbol_of) and self.symbol_of[observation] != UNSEEN:
            return np.asarray(self.shows[self.symbol_of[observation]] + TINY)
        values = sensors.readings[observation, : len(self.useful)][self.useful]
        logs = np.log(self.emissions[values[values < len(self.emissions)]]).sum(axis=0)
        return np.asarray(np.exp(logs - logs.max()) + TINY)


def build_model(sample: Sample, steps: Steps, sensors: Sensors) -> Model:
    """The model that a sample's counts give."""
    counts, priors, base = (
        sample.counts,
        sample.priors,
        base_of(sample.counts, float(sample.priors.novelty)),
    )
    owners = np.array(sensors.owners, np.int64)
    weights = priors.emission_weights[owners, None]
    emissions = (counts.emissions + priors.emissions[:, None]) / (counts.seen + weights)
    useful = _useful(emissions, counts.seen, owners)
    symbols, symbol_counts, symbol_of = _symbols(steps, sensors.readings, useful)
    logs = np.log(emissions[sensors.readings[symbols][:, useful]]).sum(axis=1)
    shows = np.exp(logs - logs.max(axis=0)) + TINY
    results = counts.results.sum(axis=(0, 2)) + priors.results
    # Where rewards are paid, trips may be few, so a start is taken to be like any other step.
    anywhere = counts.visits / counts.visits.sum() if sample.results.levels.any() else base
    start = counts.starts + priors.start_weight * anywhere
    prior_results = priors.results[:, None] * (CAUTION / priors.result_weight)
    return Model(
        start=start / start.sum(),
        transitions=(counts.transitions + CAUTION * base) / (counts.onward + CAUTION)[:, :, None],
        results=(counts.results + prior_results) / (counts.tries + CAUTION)[:, None],
        classes=sample.results,
        result_shares=results / results.sum(),
        rewards=_mean_rewards(steps, *counts.tries.shape),
        tries=counts.tries,
        visits=counts.visits,
        emissions=emissions,
        useful=useful,
        symbols=symbols,
        symbol_shares=symbol_counts / max(symbol_counts.sum(), 1),
        symbol_of=symbol_of,
        shows=shows / shows.sum(axis=0),
        edges=int(np.count_nonzero(counts.transitions > 0.5)),
    )


def _useful(emissions: Float32Matrix, seen: Float32s, owners: Int64s) -> Flags:
    """Whether each sensor says anything about the state."""
    share = (seen + TINY) / (seen + TINY).sum()
    overall = emissions @ share
    entropy = np.bincount(owners, -overall * np.log(overall))
    left = np.bincount(owners, -(emissions * np.log(emissions)) @ share)
    return np.asarray(entropy - left > LEAST_INFORMATION * entropy)


def _symbols(steps: Steps, readings: Int32Matrix, useful: Flags) -> tuple[Int64s, Floats, Int64s]:
    """An observation for each symbol, how often the symbol was seen, and each one's symbol."""
    seen = steps["observation"]
    times = np.bincount(seen[seen != UNSEEN], minlength=len(readings))
    hashes = readings @ (useful * np.cumprod(np.full(len(useful), 0x9E3779B1)))
    _, examples, groups = np.unique(hashes, return_index=True, return_inverse=True)
    times = np.bincount(groups, times)
    kept = np.argsort(-times, kind="stable")[: min(max(np.count_nonzero(times), 1), MAX_SYMBOLS)]
    numbers = np.full(len(times), UNSEEN)
    numbers[kept] = np.arange(len(kept))
    return examples[kept], times[kept].astype(np.float64), numbers[groups]


def _mean_rewards(steps: Steps, moves: int, states: int) -> Float32Matrix:
    """A move that was never tried in a state is expected to pay what it pays elsewhere."""
    if not steps["reward"].any():
        return np.zeros((moves, states), np.float32)
    steps = steps[steps["ending"] != CUT]
    cells = steps["action"] * states + steps["state"]
    tries = np.bincount(cells, minlength=moves * states).reshape(moves, states)
    paid = np.bincount(cells, steps["reward"], moves * states).reshape(moves, states)
    usual = (paid.sum(axis=1) + steps["reward"].mean()) / (tries.sum(axis=1) + 1)
    return np.asarray((paid + CAUTION * usual[:, None]) / (tries + CAUTION), np.float32)
