"""The Markov chain over the hidden states of the history. It is never restarted."""

import bisect
import functools

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.observations import CUT, FAILURE, GOAL
from ruleweave.compiled import Floats, Int64s
from ruleweave_plugins.agents.belief.counts import Counts, Priors, count, no_counts
from ruleweave_plugins.agents.belief.gibbs import resample
from ruleweave_plugins.agents.belief.groups import regroup
from ruleweave_plugins.agents.belief.history import ONWARD, Steps
from ruleweave_plugins.agents.belief.merges import merge
from ruleweave_plugins.agents.belief.pins import pin
from ruleweave_plugins.agents.belief.priors import Weights
from ruleweave_plugins.agents.belief.sensors import Sensors
from ruleweave_plugins.agents.belief.splits import LEAST_SPLIT, split_by_cue, split_on_trial

MAX_STATES = 256
MAX_TRANSITIONS = 1_000_000  # actions times states squared, so many actions get fewer states
SPARE_STATES = 8
STRIDE = 16  # the number of states is a multiple of this, which suits vector instructions
REWARD_CLASSES = 8
MAX_SWEEPS = 100
SAMPLES, FIRST_SAMPLES = 5, 24  # that are averaged; at first one sample is mostly invention
REGROUPS = 0.4  # for each sweep
MERGES_FROM = 250  # steps
SEARCH_INTERVAL = 200  # the mean steps between searches for a cue, and for states to merge
TRIAL = 2500  # the most steps that a split by a cue is given
NOISY = 0.3  # the noise from which states are split on trial, and loops are not merged
STATES_A_VALUE, STEPS_A_STATE = 3, 50  # up to which they are


@attrs.frozen(eq=False)
class Results:
    """Classes of what an action gives at once: an ending, and a reward near some level."""

    levels: Floats
    endings: tuple[int, ...] = (ONWARD, GOAL, FAILURE)

    @classmethod
    def fitted(cls, steps: Steps) -> "Results":
        """A level for each reward that was paid, or for some quantiles if there are many."""
        rewards = steps["reward"][steps["ending"] != CUT]
        levels = np.unique(rewards) if rewards.any() else np.zeros(1)
        if len(levels) > REWARD_CLASSES:
            levels = np.quantile(levels, np.linspace(0, 1, REWARD_CLASSES), method="nearest")
        return cls(levels.astype(np.float64))

    def __len__(self) -> int:
        return len(self.endings) * len(self.levels)

    @functools.cached_property
    def _bounds(self) -> list[float]:
        return list(((self.levels[1:] + self.levels[:-1]) / 2).tolist())

    def number(self, ending: int, reward: float) -> int:
        """The class of an ending and a reward."""
        return -ending * len(self.levels) + bisect.bisect_left(self._bounds, reward)

    def numbers(self, steps: Steps) -> Int64s:
        """The class of each step."""
        levels = np.searchsorted(self._bounds, steps["reward"])
        return np.asarray(-steps["ending"] * len(self.levels) + levels)


@attrs.frozen(eq=False)
class Sample:
    """The mean counts of the chain's latest samples."""

    counts: Counts
    priors: Priors
    results: Results
    former: Int64s
    """What each state was numbered before."""


@attrs.define
class Chain:
    """The states themselves are in the history."""

    weights: Weights = attrs.Factory(Weights)
    cursor: int = 0
    """The next step to resample."""
    trial: int = 0
    """The steps that a split by a cue still has, to gain evidence before it may be merged."""

    def run(
        self, steps: Steps, sensors: Sensors, moves: int, new: int, work: int, rng: Generator
    ) -> Sample:
        """Resample the `new` last steps, and then `work` steps of the history."""
        results, readings = Results.fitted(steps), sensors.readings
        steps["result"] = results.numbers(steps)
        most = min(MAX_STATES, int((MAX_TRANSITIONS / moves) ** 0.5)) // STRIDE * STRIDE
        may_merge = self._split(steps, sensors, most - 1, new, rng)
        pin(steps, most - 1)
        former = _renumber(steps, most)
        counts = no_counts(len(former), moves, len(results), len(sensors.owners))
        count(counts, steps, readings, 0, len(steps), 1.0)
        priors = self.weights.refit(counts, sensors)
        resample(counts, priors, steps, readings, max(len(steps) - new - 1, 0), len(steps), rng)
        if may_merge and self.weights.noise < NOISY and rng.random() < new / SEARCH_INTERVAL:
            counts = merge(counts, priors, steps, readings, rng)
        regroups = may_merge * REGROUPS * min(work / len(steps), 1)
        sweeps = min(work // len(steps), MAX_SWEEPS) + 1
        samples = min(sweeps, max(SAMPLES, FIRST_SAMPLES - len(steps) // 50))
        sums = [np.zeros_like(part) for part in counts]
        for left in range(sweeps, 0, -1):
            if rng.random() < regroups:
                regroup(counts, priors, steps, readings, rng)
            first = self.cursor % len(steps) if sweeps == 1 else 0
            stop = min(first + work, len(steps))
            self.cursor = resample(counts, priors, steps, readings, first, stop, rng)
            if left <= samples:
                sums = [total + part for total, part in zip(sums, counts, strict=True)]
        mean = Counts(*(total / np.float32(samples) for total in sums))
        return Sample(mean, priors, results, former)

    def _split(self, steps: Steps, sensors: Sensors, states: int, new: int, rng: Generator) -> bool:
        """Make the splits that are due. Returns whether merges may follow.

        They would undo a split on trial at once, and in a short history they only blur the mean.
        """
        self.trial = max(self.trial - new, -TRIAL)
        searches = self.trial <= -SEARCH_INTERVAL and rng.random() < new / SEARCH_INTERVAL
        if searches and split_by_cue(steps, sensors.readings, states, rng):
            self.trial = min(TRIAL, len(steps))
        if lacks_states := self._lacks_states(steps, sensors):
            split_on_trial(steps, states, rng)
        return self.trial <= 0 and not lacks_states and len(steps) >= MERGES_FROM

    def _lacks_states(self, steps: Steps, sensors: Sensors) -> bool:
        """Whether the surest sensor is noisy, and there are few states for each of its values."""
        if self.weights.noise < NOISY:
            return False
        values = sensors.owners.count(int(self.weights.emissions.argmin())) - 1
        wanted = min(STATES_A_VALUE * values, len(steps) / STEPS_A_STATE, MAX_STATES / 2)
        return bool(np.count_nonzero(np.bincount(steps["state"]) >= LEAST_SPLIT) < wanted)


def _renumber(steps: Steps, most: int) -> Int64s:
    """Put the states in use first, and keep a few empty ones. Returns their former numbers."""
    is_used = np.bincount(steps["state"], minlength=MAX_STATES) > 0
    order = np.argsort(~is_used, kind="stable")
    wanted = -(-(np.count_nonzero(is_used) + SPARE_STATES) // STRIDE) * STRIDE
    steps["state"] = np.minimum(np.argsort(order), most - 2)[steps["state"]]
    return order[: min(wanted, most)]
