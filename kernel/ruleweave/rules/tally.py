"""How an expert's rules fared in a run: for each line, how often it matched and held."""

import math
from collections import Counter, defaultdict
from functools import cache

import attrs

from ruleweave.agents.contracts import Interface
from ruleweave.agents.history import Steps, trip_starts
from ruleweave.agents.observations import CUT, FAILURE, GOAL
from ruleweave.rules.matcher import NEW_TRIP, Matcher, Progress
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
    followed, known = _outcomes(rules, history, interface) if rules else {}, interface.observations
    tallies = []
    for rule in rules:
        counts = followed[rule.cause]
        codes = [rule.effect] if isinstance(rule.effect, int) else known.matching(rule.effect)
        tallies.append(Tally(rule, counts.total(), sum(counts[code] for code in codes)))
    return tallies


def _outcomes(rules: Rules, history: Steps, interface: Interface) -> dict[Cause, Counter[int]]:
    """What followed each cause, each time that it spoke."""
    matcher, known, actions = Matcher(rules.sets), interface.observations, interface.actions
    step = cache(lambda at, seen, action: matcher.step(at, Episode(known[seen], actions[action])))
    seen, outcomes = history["observation"].tolist(), history["outcome"].tolist()
    visits: dict[tuple[Progress, int], int] = defaultdict(int)
    progress = NEW_TRIP
    for code, action, outcome in zip(seen, history["action"].tolist(), outcomes, strict=True):
        progress = step(progress, code, action)
        visits[progress, outcome] += 1
        if outcome < 0:
            progress = NEW_TRIP
    followed: dict[Cause, Counter[int]] = defaultdict(Counter)
    for (progress, outcome), count in visits.items():
        for cause, speaker in matcher.speakers(progress).items():
            if speaker is cause and outcome != CUT:
                followed[cause][outcome] += count
    followed[Cause()] = Counter(seen + [each for each in outcomes if each in (GOAL, FAILURE)])
    followed[Cause(anchored=True)] = Counter(seen[start] for start in trip_starts(history))
    return followed
