"""True and false rules about a known machine, for measuring what knowledge is worth."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import attrs
from numpy.random import Generator

from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import GOAL
from ruleweave.rules.rule import Cause, Episode, Rule, Rules

MAX_SEARCHED = 500_000  # states, over all causes; past this, fewer rules are drawn
MAX_DEPTH = 50

_Episodes = tuple[tuple[int, int], ...]  # (observation, action), by number
_States = frozenset[int]
_Outcomes = dict[int, _States]  # each observation or ending that may follow, and its states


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


class _Traced(NamedTuple):
    """A cause, and the states in which its last action may be taken."""

    episodes: _Episodes
    states: _States
    suffix_states: _States | None
    """The same for the cause without its first episode; None if that leaves nothing."""


class _Search:
    """Breadth first through the causes that can occur."""

    def __init__(self, machine: Machine) -> None:
        shown = [
            [code for chance, code in machine.emissions[signal].tolist() if chance > 0]
            for signal in range(len(machine.emissions))
        ]
        self._follows = [
            [
                (target if target < 0 else code, target)
                for chance, _, target, signal in machine.edges[row].tolist()
                for code in shown[signal]
                if chance > 0
            ]
            for row in range(len(machine.edges))
        ]
        self._row: list[list[int]] = machine.row.tolist()
        self._actions = range(len(machine.actions))
        self._anywhere = self._outcomes(range(len(machine.edges)))
        self._after = cache(lambda states, a: self._outcomes(self._row[s][a] for s in states))

    def causes(self, rng: Generator) -> Iterator[_Traced]:
        """Those that are certain to reach the goal, and do not end in a shorter such cause."""
        level, searched = self._longer((), self._anywhere, {}), 0
        for _ in range(MAX_DEPTH):
            found, longer = [], []
            for cause in level:
                action, suffix = cause.episodes[-1][1], cause.suffix_states
                after = self._after(cause.states, action)
                after_suffix = self._anywhere if suffix is None else self._after(suffix, action)
                if after.keys() == {GOAL} != after_suffix.keys():
                    found.append(cause)
                longer.append(self._longer(cause.episodes, after, after_suffix))
                if (searched := searched + len(cause.states)) > MAX_SEARCHED:
                    break
            yield from (found[index] for index in rng.permutation(len(found)))
            if searched > MAX_SEARCHED:
                return
            level = chain.from_iterable(longer)

    def falsified(self, rng: Generator) -> Iterator[_Traced]:
        """The same causes, each with a last action that fails, if it has one."""
        told: set[_Episodes] = set()
        for cause in self.causes(rng.spawn(1)[0]):
            *before, (observation, _) = cause.episodes
            wrong = [a for a in self._actions if GOAL not in self._after(cause.states, a)]
            changed = [(*before, (observation, action)) for action in wrong]
            if changed := [each for each in changed if each not in told]:
                told.add(episodes := changed[rng.integers(len(changed))])
                yield cause._replace(episodes=episodes)

    def _longer(
        self, episodes: _Episodes, after: _Outcomes, after_suffix: _Outcomes
    ) -> Iterator[_Traced]:
        for observation, states in after.items():
            suffix_states = after_suffix.get(observation)
            if observation >= 0 and states != suffix_states:  # else the first episode adds nothing
                for action in self._actions:
                    yield _Traced((*episodes, (observation, action)), states, suffix_states)

    def _outcomes(self, rows: Iterable[int]) -> _Outcomes:
        showing: dict[int, list[int]] = defaultdict(list)
        for row in rows:
            for outcome, state in self._follows[row]:
                showing[outcome].append(state)
        return {outcome: frozenset(showing[outcome]) for outcome in sorted(showing)}
