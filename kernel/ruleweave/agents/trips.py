"""Trips as people log them: tables of observations, actions, rewards and an ending."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.history import STEP, Steps, trips
from ruleweave.agents.observations import CUT, FAILURE, GOAL, PLAIN, Readings, readings_of
from ruleweave.errors import InputError, unknown
from ruleweave.files import locate, read_text
from ruleweave.rules.names import unknown_observation

MAX_LOG_BYTES = 1_000_000_000
ENDINGS = {"goal": GOAL, "failure": FAILURE, "cut": CUT}

TripSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
"""Trips, or the path of a file that has one on each line, in JSON."""


def plain_trips(history: Steps, interface: Interface) -> Iterator[dict[str, Any]]:
    """Each trip in names. An unfinished one has one more observation, and no ending."""
    seen, actions = [plain_observation(each) for each in interface.observations], interface.actions
    words = {ending: word for word, ending in ENDINGS.items()}
    for trip in trips(history):
        codes = [int(trip[0]["observation"]), *trip["outcome"].tolist()]
        yield {
            "observations": [seen[code] for code in codes if code >= 0],
            "actions": [actions[action] for action in trip["action"].tolist()],
            "rewards": trip["reward"].tolist(),
            "ending": words.get(codes[-1]),
        }


def plain_observation(readings: Readings) -> str | dict[str, str] | None:
    """The inverse of `readings_of`."""
    sensors = dict(readings)
    return sensors[PLAIN] if list(sensors) == [PLAIN] else sensors or None


def numbered_trips(given: TripSource, interface: Interface) -> Steps:
    """The trips in the interface's numbers. An error names the line, or the trip's number."""
    path = locate(given) if isinstance(given, str | os.PathLike) else None
    lines: Iterable[Any] = read_text(path, MAX_LOG_BYTES).split("\n") if path else given  # type: ignore[assignment]
    steps: list[tuple[int, int, int, float]] = []
    for number, trip in enumerate(lines, 1):
        try:
            if not path or trip.strip():
                steps += _numbered(json.loads(trip) if path else trip, interface)
        except (InputError, json.JSONDecodeError, RecursionError) as error:
            cause = str(error) if isinstance(error, InputError) else "expected one trip, in JSON"
            where = (path, number) if path else (f"trip {number}", None)
            raise InputError(cause, *where) from None
    return np.array(steps, STEP)


def _numbered(trip: Any, interface: Interface) -> Iterable[tuple[int, int, int, float]]:
    try:
        if any(isinstance(trip[key], str | Mapping) for key in ("observations", "actions")):
            raise TypeError
        seen, done = list(trip["observations"]), [str(action) for action in trip["actions"]]
        rewards = [float(reward) for reward in trip.get("rewards", [0] * len(done))]
    except (TypeError, LookupError, ValueError, OverflowError):
        raise InputError("a trip has lists of observations, actions and perhaps rewards") from None
    if others := trip.keys() - {"observations", "actions", "rewards", "ending"}:
        raise InputError(unknown("key", min(map(str, others)), ["rewards", "ending"]))
    if (ending := str(trip.get("ending") or "cut")) not in ENDINGS:
        raise InputError(unknown("ending", ending, ENDINGS))
    if len(seen) - len(done) not in (0, 1) or len(rewards) != len(done):
        raise InputError("each action needs an observation before it, and a reward after it")
    if not all(map(math.isfinite, rewards)):
        raise InputError("a reward is a finite number")
    if ending == "cut" and len(seen) > len(done) and interface.reset is not None:
        done, rewards = [*done, interface.reset], [*rewards, 0.0]  # so that the last reply counts
    allowed = interface.actions if ending == "cut" else interface.moves
    wrong = {*done[:-1]}.difference(interface.moves) | {*done[-1:]}.difference(allowed)
    if interface.reset in wrong:
        raise InputError(f"{interface.reset} cuts a trip, so it comes last, with no other ending")
    if wrong:
        raise InputError(unknown("action", min(wrong), interface.actions))
    codes = [_code(each, interface) for each in seen[: len(done)]]
    actions = map(interface.actions.index, done)
    return zip(codes, actions, [*codes[1:], ENDINGS[ending]], rewards, strict=False)


def _code(observation: object, interface: Interface) -> int:
    known = interface.observations
    if known.listed and (readings := readings_of(observation)) not in known:
        raise InputError(unknown_observation(readings, known))
    return known.code_of(observation)
