"""How an expert's rules fared in a run: for each line, how often it matched and held."""

import math
from collections.abc import Iterator
from functools import cache

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.contracts import Interface
from ruleweave.agents.history import Steps, trip_starts
from ruleweave.agents.observations import CUT
from ruleweave.rules.conflicts import precedence
from ruleweave.rules.rule import Cause, Episode, Rule, Rules

SURPRISE = math.log(1000)  # counts less likely than this, by Chernoff's bound, contradict a rule
FAR = 0.5


@attrs.frozen
class Tally:
    """A line's matches, leaving out those that a more specific rule set spoke for."""

    rule: Rule
    matched: int
    held: int

    @property
    def is_contradicted(self) -> bool:
        """Whether the counts rule out the stated probability.

        A weighted rule is itself only a sample of that size, and so may be further off, up to FAR.
        """
        stated = float(self.rule.probability)
        surprise = sum(
            count * math.log(count / (self.matched * share)) if share else math.inf
            for count, share in ((self.held, stated), (self.matched - self.held, 1 - stated))
            if count
        )
        if self.rule.weight and self.held and abs(self.held / self.matched - stated) < FAR:
            surprise *= self.rule.weight / (self.rule.weight + self.matched)
        return surprise > SURPRISE

    @property
    def verdict(self) -> str:
        return "contradicted" if self.is_contradicted else "" if self.matched else "never matched"


def tally(rules: Rules, history: Steps, interface: Interface) -> list[Tally]:
    """One tally for each line, in the order of the file."""
    code = interface.observations.code
    found: dict[Rule, Tally] = {}
    for cause, outcomes in _outcomes(rules, history, interface):
        for rule in rules.sets[cause]:
            effect = rule.effect if isinstance(rule.effect, int) else code(rule.effect)
            found[rule] = Tally(rule, len(outcomes), int(np.count_nonzero(outcomes == effect)))
    return [found[rule] for rule in rules]


def _outcomes(
    rules: Rules, history: Steps, interface: Interface
) -> Iterator[tuple[Cause, NDArray[np.int64]]]:
    """What followed each cause, each time that it spoke."""
    seen, done, outcome = (history[field].copy() for field in ("observation", "action", "outcome"))
    goes_on = np.append(outcome[:-1] >= 0, False)

    @cache
    def ends(episodes: tuple[Episode, ...], anchored: bool) -> NDArray[np.int64]:
        """The steps at which a run of these episodes ends."""
        if len(episodes) == 1:
            steps = trip_starts(history) if anchored else np.arange(len(history))
        else:
            before = ends(episodes[:-1], anchored)
            steps = before[goes_on[before]] + 1
        last = episodes[-1]
        if last.action is not None:
            steps = steps[done[steps] == interface.actions.index(last.action)]
        return np.compress(shown(last)[seen[steps]], steps)

    @cache
    def shown(episode: Episode) -> NDArray[np.bool_]:
        mask = np.zeros(len(interface.observations), np.bool_)
        mask[interface.observations.matching(episode.observation)] = True
        return mask

    spoken_depth = np.zeros(len(history), np.int64)
    for cause in sorted(rules.sets, key=precedence, reverse=True):
        if not cause.episodes:
            everything = np.concatenate([seen, outcome[(outcome < 0) & (outcome != CUT)]])
            yield cause, seen[trip_starts(history)] if cause.anchored else everything
            continue
        steps = ends(cause.episodes, cause.anchored)
        # A rule set gives way to a stronger one of its own depth; a fact, to deeper ones too.
        is_fact = any(rule.is_fact for rule in rules.sets[cause])
        taken = spoken_depth[steps] > 0 if is_fact else spoken_depth[steps] == len(cause.episodes)
        steps = steps[~taken & (outcome[steps] != CUT)]
        spoken_depth[steps] = len(cause.episodes)
        yield cause, outcome[steps]
