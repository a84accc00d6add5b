"""Cutting a trip to the goal down, by replaying it with steps left out (delta debugging)."""

import logging
from collections.abc import Callable, Iterator

import numpy as np

from ruleweave.agents.history import Steps, trip_starts
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import GOAL
from ruleweave.agents.run import Run

MAX_REPLAYED = 100_000  # steps
SMALL_CUT = 3  # runs of steps up to this length are tried at every place

_log = logging.getLogger("ruleweave")


def shortest_win(history: Steps) -> Steps:
    """The shortest trip that reached the goal, of which there must be one."""
    ends, starts = np.flatnonzero(history["outcome"] == GOAL), trip_starts(history)
    starts = starts[np.searchsorted(starts, ends, side="right") - 1]
    best = np.argmin(ends - starts)
    return history[starts[best] : ends[best] + 1]


def shortened(run: Run, trip: Steps) -> tuple[Steps, bool]:
    """The trip with no step to spare, and whether its replies came again when it was repeated.

    It is left as it is if the system cannot begin again, or if luck took it to the goal.
    """
    if not (_can_repeat(run) and _wins(run.replay(trip["action"].tolist()))):
        return trip, False
    if not isinstance(run.environment, Machine):
        _log.info("Replaying the trace of %d steps, to shorten it.", len(trip))
    short = _minimal(trip, run.replay)
    again = run.replay(short["action"].tolist())
    return (short, np.array_equal(short, again)) if _wins(again) else (trip, False)


def _can_repeat(run: Run) -> bool:
    system = run.environment
    if isinstance(system, Machine):
        return len(system.edges.items) == len(system.edges) and system.change is None
    return system.reset is not None


def _wins(trip: Steps) -> bool:
    return bool(trip[-1]["outcome"] == GOAL)


def _minimal(trip: Steps, replay: Callable[[list[int]], Steps]) -> Steps:
    failed: set[tuple[int, ...]] = set()
    replayed, length = 0, 0
    while len(trip) != length:
        length = len(trip)
        for size in _sizes(length):
            first = 0
            while first + size < len(trip):  # the last step is the one that reaches the goal
                actions = np.delete(trip["action"], slice(first, first + size)).tolist()
                if tuple(actions) not in failed:
                    if (replayed := replayed + len(actions)) > MAX_REPLAYED:
                        _log.warning("gave up shortening the trace after %d steps", MAX_REPLAYED)
                        return trip
                    if _wins(tried := replay(actions)):
                        trip = tried
                        continue
                    failed.add(tuple(actions))
                first += size if size > SMALL_CUT else 1
    return trip


def _sizes(length: int) -> Iterator[int]:
    while (length := length // 2) > SMALL_CUT:
        yield length
    yield from range(SMALL_CUT, 0, -1)
