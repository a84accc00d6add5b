"""Splitting states where neither `gibbs` nor `groups` would, as no single split has evidence."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import xlogy

from ruleweave.agents.observations import CUT
from ruleweave.compiled import Flags, Floats, Int32Matrix, Int64s
from ruleweave_plugins.agents.belief.history import ONWARD, Steps, begins_trip

MAX_EVENTS = 2000  # the latest times that the action was taken in the state
MAX_CUES = 24  # of each sort, that one test tries
LEAST_GAIN = 12.0  # in nats; one test compares some thousands of pairs of cues
TRIALS = 6  # the transitions that are tried at one time
LEAST_SPLIT = 8  # the steps that each part must have
_NEVER = -1


def split_by_cue(steps: Steps, readings: Int32Matrix, states: int, rng: Generator) -> bool:
    """Pick a surprising result, and look for two cues whose order of last sightings predicts it.

    If there are such, all the states between the cue and the result get a copy, which carries it.
    Returns whether they did.
    """
    cells = np.where(steps["ending"] == CUT, _NEVER, steps["action"] * states + steps["state"])
    surprise = np.log(_frequency(cells) / _frequency(cells * 64 + steps["result"]))
    if surprise.sum() < LEAST_GAIN:
        return False
    picked = steps[rng.choice(len(steps), p=surprise / surprise.sum())]
    is_alike = (steps["state"] == picked["state"]) & (steps["result"] == picked["result"])
    is_event = np.isin(cells, cells[is_alike & (cells != _NEVER)])
    events, begins = np.flatnonzero(is_event)[-MAX_EVENTS:], begins_trip(steps)
    is_unusual = steps["result"] != np.bincount(steps["result"]).argmax()
    cues = [begins, np.roll(is_event, 1), np.roll(is_unusual, 1), *_cues(steps, readings, rng)]
    latest = _sightings(cues, events)
    is_later = latest[:, None] > latest[None, :]
    gains = _gain(is_later, steps["result"][events] == picked["result"])
    gains[0] = 0
    gains -= 0.1 * is_later.mean(axis=-1)  # of a pair's two orders, the rarer moves fewer steps
    sets, clears = np.unravel_index(gains.argmax(), gains.shape)
    if gains[sets, clears] < LEAST_GAIN:
        return False
    _, since_set, since_cleared = _sightings(
        [begins, cues[sets], cues[clears]], np.arange(len(steps))
    )
    is_cued = since_set > (since_cleared if clears else _NEVER)
    return _copy_states(steps, is_cued, events, states)


def _cues(steps: Steps, readings: Int32Matrix, rng: Generator) -> Iterator[Flags]:
    """Some things that may decide a later result: a state, or a sensor's reply to an action."""
    values = np.zeros(len(steps), np.int64)
    if readings.shape[1]:
        values += readings[steps["observation"], rng.integers(readings.shape[1])]
    replies = values * (steps["action"].max() + 2) + np.roll(steps["action"] + 1, 1) * ~begins_trip(
        steps
    )
    for kinds in (steps["state"], replies):
        common = np.unique(kinds[_frequency(kinds) >= LEAST_SPLIT])
        yield from (kinds == kind for kind in rng.permutation(common)[:MAX_CUES])


def split_on_trial(steps: Steps, states: int, rng: Generator) -> None:
    """Give an empty state to the steps that some busy transitions enter, whatever the evidence.

    Behind a noisy sensor, places that look alike differ only over several steps. Once they have
    states to spare, `gibbs` sorts them out.
    """
    sources, targets = steps["state"].copy(), np.roll(steps["state"], -1)
    transitions = (steps["action"] * states + sources) * states + targets
    leaves = (steps["ending"] == ONWARD) & (sources != targets)
    for empty in np.setdiff1d(np.arange(states), sources)[:TRIALS]:
        at = rng.integers(len(steps))
        group = np.flatnonzero(leaves & (transitions == transitions[at])) + 1
        if LEAST_SPLIT <= len(group) < np.count_nonzero(sources == targets[at]) - LEAST_SPLIT:
            steps["state"][group] = empty


def _frequency(keys: Int64s) -> Int64s:
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[numbers]


def _sightings(cues: list[Flags], times: Int64s) -> Int64s:
    """When each cue last came, within the trip. The first is the trip's start, before all."""
    latest = np.array([_latest(cue, times) for cue in cues])
    latest[1:] = np.where(latest[1:] < latest[0], _NEVER, latest[1:] + 1)
    return latest


def _latest(holds: Flags, times: Int64s) -> Int64s:
    """The last step, up to each time, at which something held."""
    found = np.append(_NEVER, np.flatnonzero(holds))
    return found[np.searchsorted(found, times, side="right") - 1]


def _gain(features: Flags, outcomes: Flags) -> Floats:
    """The nats that each feature saves in stating the outcomes."""

    def cost(hits: Floats, trials: Floats) -> Floats:
        return np.asarray(
            xlogy(trials, trials) - xlogy(hits, hits) - xlogy(trials - hits, trials - hits)
        )

    hits = np.count_nonzero(features & outcomes, axis=-1)
    trials = np.count_nonzero(features, axis=-1)
    all_hits, all_trials = outcomes.sum(), np.array(len(outcomes))
    return (
        cost(all_hits, all_trials) - cost(hits, trials) - cost(all_hits - hits, all_trials - trials)
    )


def _copy_states(steps: Steps, is_cued: Flags, events: Int64s, states: int) -> bool:
    """Move the cued steps to copies of the states that lie between a cue and an event."""
    runs = np.cumsum(~is_cued)
    last_event = np.full(runs[-1] + 1, _NEVER)
    last_event[runs[events]] = events
    between = np.unique(steps["state"][is_cued & (np.arange(len(steps)) <= last_event[runs])])
    empty = np.setdiff1d(np.arange(states), steps["state"])
    if len(between) <= len(empty):
        copies = np.arange(states)
        copies[between] = empty[: len(between)]
        steps["state"][is_cued] = copies[steps["state"][is_cued]]
    return len(between) <= len(empty)
