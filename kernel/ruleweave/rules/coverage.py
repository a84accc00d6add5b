"""The steps of a machine that each rule covers, by a search of its product with the matcher."""

from collections import defaultdict
from collections.abc import Iterator

import attrs

from ruleweave.agents.machine import Machine
from ruleweave.rules.matcher import NEW_TRIP, Matcher, Progress
from ruleweave.rules.rule import Cause, Effect, Episode, Rules

MAX_WORK = 2_000_000

_Place = tuple[Progress, int, int]  # with a state and an observation
_Step = tuple[_Place, int]  # with an action


@attrs.frozen
class Results:
    """What one row of edges can give."""

    chances: dict[Effect, float]
    rewards: dict[Effect, list[float]]
    onward: list[tuple[int, int]]
    """Each next state, with an observation that it may show."""


@attrs.frozen
class Case:
    """A step for which a rule set speaks; None stands for the beginning of a trip."""

    step: _Step | None
    results: Results
    reward: float = 0.0


class Coverage:
    """For each cause, a shortest case of each different way that its last step can go."""

    def __init__(self, rules: Rules, machine: Machine) -> None:
        self.machine = machine
        self.cases: dict[Cause, dict[tuple[int, float], Case]] = defaultdict(dict)
        self.overruled: dict[Cause, Cause] = {}
        """For a cause that matched but gave way, one that it gave way to."""
        self._matcher = Matcher(rules.sets)
        self._results: dict[int, Results] = {}
        self._speakers: dict[Progress, list[Cause]] = {}
        self._before: dict[_Place, _Step | None] = {}
        self.is_complete = self._walk()

    def history(self, case: Case) -> tuple[str, Cause]:
        """The state that a trip starts in, and the episodes by which it comes to this case."""
        step, episodes, state = case.step, [], 0
        while step is not None:
            place, action = step
            _, state, seen = place
            episodes.append(Episode(self.machine.observations[seen], self.machine.actions[action]))
            step = self._before[place]
        return self.machine.states[state], Cause(tuple(reversed(episodes)), anchored=True)

    def _walk(self) -> bool:
        machine, matcher = self.machine, self._matcher
        for empty in (Cause(), Cause(anchored=True)):
            self.cases[empty][machine.start, 0] = Case(None, self._of(machine.start))
        episodes: dict[int, list[Episode]] = {}
        followed: set[tuple[Progress, int, float]] = set()
        places = list(self._arrive(NEW_TRIP, machine.start, None))
        for place in places:  # the list grows
            progress, state, seen = place
            if seen not in episodes:
                episodes[seen] = [Episode(machine.observations[seen], a) for a in machine.actions]
            cells = zip(machine.row[state].tolist(), machine.reward[state].tolist(), strict=True)
            for action, (row, reward) in enumerate(cells):
                after = matcher.step(progress, episodes[seen][action])
                if (after, row, reward) not in followed:
                    followed.add((after, row, reward))
                    case = Case((place, action), self._of(row), reward)
                    for cause in self._speaking(after):
                        self.cases[cause].setdefault((row, reward), case)
                    places += self._arrive(after, row, case.step)
                matcher.work += 1
                if matcher.work > MAX_WORK:
                    return False
        return True

    def _arrive(self, progress: Progress, row: int, step: _Step | None) -> Iterator[_Place]:
        self._matcher.work += len(onward := self._of(row).onward)
        for state, seen in onward:
            if (place := (progress, state, seen)) not in self._before:
                self._before[place] = step
                yield place

    def _speaking(self, progress: Progress) -> list[Cause]:
        if progress not in self._speakers:
            speakers = self._matcher.speakers(progress)
            self._speakers[progress] = [cause for cause in speakers if speakers[cause] is cause]
            self.overruled |= {cause: by for cause, by in speakers.items() if by is not cause}
        return self._speakers[progress]

    def _of(self, row: int) -> Results:
        if row not in self._results:
            results = self._results[row] = Results(defaultdict(float), defaultdict(list), [])
            for chance, reward, target, signal in self.machine.edges[row].tolist():
                shown = self.machine.emissions[signal].tolist() if target >= 0 else [(1.0, -1)]
                for share, seen in (each for each in shown if chance * each[0] > 0):
                    effect = self.machine.observations[seen] if target >= 0 else target
                    results.chances[effect] += chance * share
                    results.rewards[effect].append(reward)
                    if target >= 0:
                        results.onward.append((target, seen))
        return self._results[row]
