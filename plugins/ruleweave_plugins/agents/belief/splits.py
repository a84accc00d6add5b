"""Splitting states where neither `gibbs` nor `groups` would, as no single split has evidence."""

import numpy as np
from numpy.random import Generator
from scipy.special import xlogy

from ruleweave.agents.observations import CUT
from ruleweave.compiled import Flags, Floats, Int64s
from ruleweave_plugins.agents.belief.history import ONWARD, Steps, begins_trip

MAX_EVENTS = 500  # the latest times that the action was taken in the state
MAX_CUES = 48  # the states that one test tries
LEAST_GAIN = 12.0  # in nats; one test compares some thousands of pairs of cues
TRIALS = 6  # the transitions that are tried at one time
LEAST_SPLIT = 8  # the steps that each part must have
_NEVER = -1


def split_by_cue(steps: Steps, states: int, rng: Generator) -> None:
    """Pick a surprising result, and look for two states whose order of last visits predicts it.

    If there are such, all the states between the cue and the result get a copy, which carries it.
    """
    cells = np.where(steps["ending"] == CUT, _NEVER, steps["action"] * states + steps["state"])
    surprise = np.log(_frequency(cells) / _frequency(cells * 64 + steps["result"]))
    if surprise.sum() < LEAST_GAIN:
        return
    picked = rng.choice(len(steps), p=surprise / surprise.sum())
    events = np.flatnonzero(cells == cells[picked])[-MAX_EVENTS:]
    cues = rng.permutation(np.unique(steps["state"]))[:MAX_CUES]
    visits = [begins_trip(steps), *(steps["state"] == cue for cue in cues)]
    latest = np.array([_latest(each, events) for each in visits])
    # Nothing is remembered from one trip to the next.
    latest[1:] = np.where(latest[1:] < latest[0], _NEVER, latest[1:] + 1)
    is_later = latest[:, None] > latest[None, :]
    gains = _gain(is_later, steps["result"][events] == steps["result"][picked])
    gains[0] = 0
    sets, clears = np.unravel_index(gains.argmax(), gains.shape)
    if gains[sets, clears] > LEAST_GAIN:
        everywhere = np.arange(len(steps))
        cleared = _latest(visits[clears] | visits[0], everywhere)
        is_cued = (_latest(visits[sets], everywhere) >= cleared) & ~visits[sets]
        _copy_states(steps, is_cued, events, states)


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

    hits, trials = features[..., outcomes].sum(axis=-1), features.sum(axis=-1)
    all_hits, all_trials = outcomes.sum(), np.array(len(outcomes))
    return (
        cost(all_hits, all_trials) - cost(hits, trials) - cost(all_hits - hits, all_trials - trials)
    )


def _copy_states(steps: Steps, is_cued: Flags, events: Int64s, states: int) -> None:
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
