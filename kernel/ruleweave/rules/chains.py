"""Whether each step inside a cause is allowed by the file's other rules."""

import itertools
from collections.abc import Iterator

from ruleweave.agents.observations import Readings
from ruleweave.rules.conflicts import precedence
from ruleweave.rules.findings import Finding
from ruleweave.rules.matcher import MID_TRIP, NEW_TRIP, Matcher
from ruleweave.rules.rule import Cause, Episode, Rule, Rules, show_effect

MAX_WORK = 3_000_000


def contradicted(rules: Rules) -> Iterator[Finding]:
    """Causes that the file's own facts rule out."""
    matcher = Matcher({cause: lines for cause, lines in rules.sets.items() if lines[0].is_fact})
    for cause, lines in rules.sets.items():
        if matcher.work > MAX_WORK:
            yield Finding.on(lines[0], "note", "from here on, causes were not checked for facts")
            return
        if why := _contradiction(cause, rules, matcher):
            yield Finding.on(lines[0], "never", f"`{cause}` can never fire: {why}")


def _contradiction(cause: Cause, rules: Rules, facts: Matcher) -> str | None:
    progress = NEW_TRIP if cause.anchored else MID_TRIP
    for depth, (episode, following) in enumerate(itertools.pairwise(cause.episodes), 1):
        if depth in cause.gaps:  # whatever follows a gap may yet come
            return None
        progress = facts.step(progress, episode)
        for fact in (rules.sets[each][0] for each in facts.matched(progress)[:1]):
            if _allows(fact, following.observation):
                continue
            facts.work += len(rules.sets)
            before = Cause(cause.episodes[:depth], cause.anchored)
            if not _has_exception(fact, before, following.observation, rules):
                return f"line {fact.line} says that `{before}` gives {show_effect(fact.effect)}"
    return None


def _allows(fact: Rule, wanted: Readings | None) -> bool:
    return isinstance(fact.effect, tuple) and _overlap(
        Episode(wanted, None), Episode(fact.effect, None)
    )


def _has_exception(fact: Rule, before: Cause, wanted: Readings | None, rules: Rules) -> bool:
    """Whether a stronger rule set could speak in place of the fact, and allow what is wanted."""
    return any(
        (cause.gaps or all(map(_overlap, reversed(cause.episodes), reversed(before.episodes))))
        and precedence(cause) > precedence(fact.cause)
        and (not lines[0].is_fact or _allows(lines[0], wanted))
        for cause, lines in rules.sets.items()
        if len(cause.episodes) <= len(before.episodes) or not before.anchored
    )


def _overlap(first: Episode, second: Episode) -> bool:
    if None not in (first.action, second.action) and first.action != second.action:
        return False
    if first.observation is None or second.observation is None:
        return True
    values = dict(first.observation)
    agree = all(values.get(sensor, value) == value for sensor, value in second.observation)
    return agree and bool(values) == bool(second.observation)
