"""True and false rules about a known machine, for measuring what knowledge is worth."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import attrs
from numpy.random import Generator

from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import GOAL
from ruleweave.rules.rule import Cause, Episode, Rule, Rules

MAX_CAUSES = 200_000  # the search gives up past this many, and fewer rules are drawn
MAX_DEPTH = 50

_Episodes = tuple[tuple[int, int], ...]  # (observation, action), by number
_Possible = set[tuple[int, int]]  # (observation, state), or an ending twice


def draw_rules(
    machine: Machine, count: int, rng: Generator, true: bool = True, weight: float | None = None
) -> Rules:
    """Up to `count` of the machine's shortest certain goal rules, at random among equally short.

    False rules are those with the last action changed to one that cannot reach the goal. The
    machine is as the agent senses it (`Run.environment`). For one seed, a larger count only adds.
    """
    search = _Search(machine)
    causes = search.causes(rng) if true else search.falsified(rng)
    rules = []
    for cause in islice(causes, count):
        episodes = (Episode(machine.observations[o], machine.actions[a]) for o, a in cause.episodes)
        rules.append(Rule(Cause(tuple(episodes)), GOAL, weight=weight))
    return Rules(rules)


@attrs.frozen
class Draw:
    """The arguments of `draw_rules` that are the same for every machine."""

    count: int
    true: bool
    weight: float | None

    def rules(self, machine: Machine, rng: Generator) -> Rules:
        return draw_rules(machine, self.count, rng, self.true, self.weight)


@attrs.frozen
class _Traced:
    """A cause, and the states in which its last action may be taken."""

    episodes: _Episodes
    states: set[int]


class _Search:
    """Breadth first through every cause that can occur."""

    def __init__(self, machine: Machine) -> None:
        shown = [
            [code for chance, code in machine.emissions[signal].tolist() if chance > 0]
            for signal in range(len(machine.emissions))
        ]
        self.follows: list[_Possible] = [
            {
                (target if target < 0 else code, target)
                for chance, _, target, signal in machine.edges[row].tolist()
                for code in shown[signal]
                if chance > 0
            }
            for row in range(len(machine.edges))
        ]
        self.row: list[list[int]] = machine.row.tolist()
        self.actions = range(len(machine.actions))

    def causes(self, rng: Generator) -> Iterator[_Traced]:
        """Those that are certain to reach the goal, and do not end in a shorter such cause."""
        level: list[tuple[_Episodes, _Possible]] = [((), set().union(*self.follows))]
        certain: set[_Episodes] = set()
        for _ in range(MAX_DEPTH):
            longer = list(islice(self._longer(level), MAX_CAUSES + 1))
            level, found = [], []
            for cause in longer:
                episodes = cause.episodes
                after = self._after(cause.states, episodes[-1][1])
                if after != {(GOAL, GOAL)}:
                    level.append((episodes, after))
                elif all(episodes[start:] not in certain for start in range(1, len(episodes))):
                    certain.add(episodes)
                    found.append(cause)
            yield from (found[index] for index in rng.permutation(len(found)))
            if len(longer) > MAX_CAUSES:
                return

    def falsified(self, rng: Generator) -> Iterator[_Traced]:
        """The same causes, each with a last action that fails, if it has one."""
        told: set[_Episodes] = set()
        for cause in self.causes(rng.spawn(1)[0]):
            *before, (observation, _) = cause.episodes
            wrong = [a for a in self.actions if (GOAL, GOAL) not in self._after(cause.states, a)]
            changed = [(*before, (observation, action)) for action in wrong]
            if changed := [each for each in changed if each not in told]:
                told.add(episodes := changed[rng.integers(len(changed))])
                yield _Traced(episodes, cause.states)

    def _longer(self, level: list[tuple[_Episodes, _Possible]]) -> Iterator[_Traced]:
        for episodes, possible in level:
            showing: dict[int, set[int]] = defaultdict(set)
            for observation, state in possible:
                showing[observation].add(state)
            for observation in sorted(code for code in showing if code >= 0):
                for action in self.actions:
                    yield _Traced((*episodes, (observation, action)), showing[observation])

    def _after(self, states: set[int], action: int) -> _Possible:
        return set().union(*(self.follows[self.row[state][action]] for state in states))
