"""Judging rules against a live system, by replaying them."""

from collections.abc import Iterator
from typing import Any

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.rules.findings import Finding
from ruleweave.rules.matcher import NEW_TRIP, Matcher
from ruleweave.rules.rule import Effect, Episode, Rule, Rules, foretells, show_effect, show_name


def replayed(rules: Rules, world: Any, interface: Interface) -> Iterator[Finding]:
    """Take the actions of each fact from a start, and give the first reply that differs.

    A fact without `^` is judged only if the start of a trip happens to match it.
    """
    from ruleweave.agents.loop import replay  # it imports numba

    matcher, known, judged = Matcher(rules.sets), interface.observations, 0
    for rule in rules:
        cause, names = rule.cause, [each.action for each in rule.cause.episodes]
        if not (rule.is_fact and names and set(names) <= set(interface.moves)) or cause.gaps:
            continue
        trip = replay(world, [interface.moves.index(str(name)) for name in names])
        codes = [int(trip[0]["observation"]), *trip["outcome"].tolist()]
        replies = [code if code < 0 else known[code] for code in codes]
        progress = NEW_TRIP
        for seen, action, _, _ in trip.tolist():
            progress = matcher.step(progress, Episode(known[seen], interface.moves[action]))
        speaker = matcher.speakers(progress).get(cause)
        if speaker == cause or (speaker is None and cause.anchored):
            judged += 1
            yield from _first_difference(rule, replies)
    yield Finding("note", f"{judged:,} of {len(rules):,} rules were replayed")


def _first_difference(rule: Rule, replies: list[Effect]) -> Iterator[Finding]:
    episodes = rule.cause.episodes
    for step, reply in enumerate(replies):
        wanted = episodes[step].observation if step < len(episodes) else rule.effect
        if not foretells(wanted, reply):
            done = [show_name(each.action or "") for each in episodes[:step]]
            place = f"step {step}, {done[-1]}," if done else "the start"
            got = "a time-out" if reply == CUT else show_effect(reply)
            expected = "a reply" if wanted is None else show_effect(wanted)
            message = f"{place} gave {got}, not {expected}"
            if wanted == GOAL:
                message += "; is the goal named as it was?"
            if done:
                message += f"\n    trace: {', '.join(done)}"
            yield Finding.on(rule, "false", message)
            return
