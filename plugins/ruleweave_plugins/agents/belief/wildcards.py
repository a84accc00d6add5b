"""Finding the shortest and most general causes that are certain to end a trip in some way.

A cause starts as the last steps of a remembered trip. It is kept if both the model and the history
say that it is certain, and each of its readings is dropped if they still say so without it.
"""

from collections import Counter

import numpy as np

from ruleweave.agents.observations import CUT, Readings, matches
from ruleweave.rules.rule import Cause, Episode
from ruleweave_plugins.agents.belief.hidden import Hidden, Weights
from ruleweave_plugins.agents.belief.memory import ONWARD

MAX_DEPTH = 12
MAX_TRIED = 300  # different endings of trips
MAX_CAUSES = 40
LEAST_SUPPORT = 8
CERTAIN = 0.96

_Steps = tuple[tuple[Readings | None, int], ...]  # (pattern, action)


def ending_causes(hidden: Hidden, ending: int) -> list[Cause]:
    """The causes, those that were met most often first."""
    judge, found = _Judge(hidden, ending), Counter[_Steps]()
    for steps, count in judge.last_steps().most_common(MAX_TRIED):
        tails = (steps[first:] for first in range(len(steps) - 1, -1, -1))
        if tail := next(filter(judge.is_certain, tails), None):
            found[judge.generalised(tail)] += count
    names = hidden.interface.actions
    return [
        Cause(tuple(Episode(pattern, names[action]) for pattern, action in steps))
        for steps, _ in found.most_common(MAX_CAUSES)
    ]


class _Judge:
    def __init__(self, hidden: Hidden, ending: int) -> None:
        self._hidden, self._ending = hidden, ending
        core = hidden.core
        self._symbols, self._actions = core.symbol[: core.steps], core.action[: core.steps]
        self._endings = core.ending[: core.steps]
        # Every slot in use counts about equally, so that a cause holds off the beaten track too.
        self._anywhere = np.minimum(hidden.visits(), 20)
        self._matching: dict[Readings, Weights] = {}
        self._verdicts: dict[_Steps, bool] = {}

    def last_steps(self) -> Counter[_Steps]:
        """The ends of the trips that ended in this way."""
        patterns = {symbol: self._hidden.pattern(symbol) for symbol in np.unique(self._symbols)}
        found = Counter[_Steps]()
        for last in np.flatnonzero(self._endings == self._ending)[-2000:]:
            first = last
            while first > max(last - MAX_DEPTH + 1, 0) and self._endings[first - 1] == ONWARD:
                first -= 1
            steps = range(first, last + 1)
            found[tuple((patterns[self._symbols[s]], int(self._actions[s])) for s in steps)] += 1
        return found

    def generalised(self, steps: _Steps) -> _Steps:
        """The same, without the readings that do not matter."""
        for at, (pattern, action) in enumerate(steps):
            for reading in pattern or ():
                fewer = tuple(each for each in steps[at][0] or () if each != reading) or None
                wider = (*steps[:at], (fewer, action), *steps[at + 1 :])
                # It must have been seen to hold with another value, too.
                if self._support(wider) >= self._support(steps) + 2 and self.is_certain(wider):
                    steps = wider
        return steps

    def is_certain(self, steps: _Steps) -> bool:
        if steps not in self._verdicts:
            self._verdicts[steps] = (
                self._model_agrees(steps) and self._support(steps) >= LEAST_SUPPORT
            )
        return self._verdicts[steps]

    def _model_agrees(self, steps: _Steps) -> bool:
        hidden = self._hidden
        weights = ahead = self._anywhere
        for pattern, action in steps:
            weights = ahead
            if pattern is not None:
                weights = ahead * (self._matches(pattern) @ hidden.core.emission[self._known()])
            ahead = hidden.ahead(weights, action)
        return hidden.ending(weights, steps[-1][1], self._ending) >= CERTAIN

    def _support(self, steps: _Steps) -> int:
        """How often a cause held in the history, or 0 if it failed too often."""
        at = np.flatnonzero(self._actions == steps[-1][1])
        at = at[(self._endings[at] != CUT) & (at >= len(steps) - 1)]
        for back, (pattern, action) in enumerate(reversed(steps)):
            if back:
                at = at[(self._actions[at - back] == action) & (self._endings[at - back] == ONWARD)]
            if pattern is not None:
                at = at[np.isin(self._symbols[at - back], self._known()[self._matches(pattern)])]
        held = np.count_nonzero(self._endings[at] == self._ending)
        return int(held) if held >= CERTAIN * len(at) else 0

    def _known(self) -> Weights:
        known: Weights = self._hidden.core.known[: self._hidden.core.symbols]
        return known

    def _matches(self, pattern: Readings) -> Weights:
        """Whether each known symbol matches."""
        if pattern not in self._matching:
            readings = map(self._hidden.symbols.readings, self._known())
            self._matching[pattern] = np.array([matches(pattern, each) for each in readings], bool)
        return self._matching[pattern]
