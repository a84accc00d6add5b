"""Following a trip through all causes at once, as an automaton that is built as it is used."""

from collections.abc import Iterable

from ruleweave.agents.observations import Readings
from ruleweave.rules.conflicts import precedence
from ruleweave.rules.rule import Cause, Episode

Progress = frozenset[int]
"""The beginnings of causes that the latest episodes match, as nodes of a trie."""

_ANYWHERE, _AT_START = 0, 1
MID_TRIP: Progress = frozenset({_ANYWHERE})
NEW_TRIP: Progress = frozenset({_ANYWHERE, _AT_START})


class Matcher:
    """`work` counts the look-ups so far, which wildcards can multiply."""

    def __init__(self, causes: Iterable[Cause]) -> None:
        self.work = 0
        self._children: dict[tuple[int, Readings | None, str | None], int] = {}
        self._causes: dict[int, Cause] = {}
        self._named: set[frozenset[str]] = set()  # the sets of sensors that episodes name
        self._patterns: dict[Readings | None, set[Readings | None]] = {}
        self._steps: dict[tuple[Progress, Episode], Progress] = {}
        for cause in causes:
            node = _AT_START if cause.anchored else _ANYWHERE
            for episode in cause.episodes:
                key = node, episode.observation, episode.action
                node = self._children.setdefault(key, len(self._children) + 2)
                self._named.add(frozenset(sensor for sensor, _ in episode.observation or ()))
            self._causes[node] = cause

    def step(self, progress: Progress, episode: Episode) -> Progress:
        """Take in an episode. A wildcard in it is matched only by a wildcard."""
        if (after := self._steps.get((progress, episode))) is None:
            patterns = self._patterns_of(episode.observation)
            self.work += len(progress) * len(patterns)
            children = (
                self._children.get((node, pattern, action), _ANYWHERE)
                for node in progress
                for pattern in patterns
                for action in (episode.action, None)
            )
            after = self._steps[progress, episode] = MID_TRIP.union(children)
        return after

    def matched(self, progress: Progress) -> list[Cause]:
        """The causes that the latest episodes match in full, the strongest first."""
        causes = (self._causes[node] for node in sorted(progress) if node in self._causes)
        return sorted(causes, key=precedence, reverse=True)

    def _patterns_of(self, readings: Readings | None) -> set[Readings | None]:
        if readings not in self._patterns:
            self.work += len(self._named)
            parts = (tuple(r for r in readings or () if r[0] in named) for named in self._named)
            self._patterns[readings] = {None, readings, *filter(None, parts)}
        return self._patterns[readings]
