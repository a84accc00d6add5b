"""Checking a rule file before it is used, alone or against an environment."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ruleweave.agents.contracts import Environment, Interface
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import GOAL, Observations
from ruleweave.agents.sensing import generators, sense
from ruleweave.errors import InputError
from ruleweave.options import Choice, choose, fill
from ruleweave.rules.chains import contradicted
from ruleweave.rules.conflicts import conflicts, explain_conflict
from ruleweave.rules.findings import Finding
from ruleweave.rules.names import resolved, unknown_names
from ruleweave.rules.numbers import check_rule_set
from ruleweave.rules.parser import RuleSource, read_rules
from ruleweave.rules.replay import replayed
from ruleweave.rules.rule import Rules
from ruleweave.rules.truth import untrue_rules

MAX_FINDINGS = 50  # of one check; a wrong environment makes a finding of every line


def check_rules(
    rules: RuleSource,
    environment: object = None,
    observe: str | Sequence[object] | None = None,
    seed: int = 0,
) -> list[Finding]:
    """Find what is wrong with an agent's rules. A syntax error is raised as an `InputError`.

    Args:
        rules: Rule text, or the `Path` of a rule file.
        environment: As `solve` names it. It gives the names; a model also says what is true, and
            a live system with a reset has the fixed rules replayed on it.
        observe: The observation functions, as for `solve`.
        seed: Draws a random machine or sensor, as for `solve`.

    Returns:
        The findings, in the order of their lines.

    Example:
        >>> [finding.kind for finding in check_rules("*a -> 0; 1* -> 1")]
        ['conflict']
    """
    parsed = read_rules(rules)
    if environment is None:
        findings = _first(_conflicts(parsed)) + _first(contradicted(parsed))
    else:
        from ruleweave.agents import solve  # it imports numba

        functions = fill(solve.Settings, {"observe": observe, "seed": seed}).observe
        opened = solve.open_environments(choose("environment", environment), seed)
        try:
            against = (_against(parsed, each, functions, seed) for each in opened)
            findings = _first(itertools.chain.from_iterable(against))
        finally:
            solve.close_environments(opened)
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line or math.inf)


def _first(findings: Iterator[Finding]) -> list[Finding]:
    """The first errors and the first other findings, so that warnings never hide an error."""
    kept, counts = [], Counter[bool]()
    for finding in findings:
        counts[finding.is_error] += 1
        if counts[finding.is_error] <= MAX_FINDINGS:
            kept.append(finding)
        elif finding.is_error:
            return [
                *kept,
                Finding("note", f"a check stopped at {MAX_FINDINGS} errors", finding.source),
            ]
    if (more := counts[False] - MAX_FINDINGS) > 0:
        kept.append(
            Finding("note", f"{more:,} more warnings and notes are not shown", kept[0].source)
        )
    return kept


def _conflicts(rules: Rules) -> Iterator[Finding]:
    for lines in rules.sets.values():
        try:
            check_rule_set(lines)
        except InputError as error:
            yield Finding("conflict", error.cause, lines[0].source, error.line)
    for first, second in conflicts(rules):
        yield Finding.on(second, "conflict", explain_conflict(first, second))


def _against(
    rules: Rules, environment: Environment, observe: Sequence[Choice] | None, seed: int
) -> Iterator[Finding]:
    """Findings on the environment just as a run with this seed would show it."""
    rng, seen = generators(seed, environment.name)[1], Observations()
    sensed = sense(environment, observe, rng, seen)
    interface = Interface(tuple(map(str, environment.actions)), seen, environment.reset)
    rules, misnamed = resolved(rules, interface), set()
    yield from _conflicts(rules)
    for error in unknown_names(rules, interface):
        misnamed.add(error.line)
        source = None if error.source is None else str(error.source)
        yield Finding("unknown", error.cause, source, error.line, error.column)
    if not isinstance(sensed, Machine):
        yield from contradicted(rules)  # a model would know better what can fire
        if isinstance(environment, Machine):
            cause = "an observation function keeps state, so the model cannot say what is true"
            yield Finding("note", cause)
        if environment.reset is not None:
            yield from replayed(rules, sensed, interface)
        return
    goals = [rule for rule in rules if rule.effect == GOAL and not environment.has_goal]
    if goals:
        yield Finding.on(goals[0], "note", "no goal was given, so rules about G were not judged")
    skipped = {rule.cause for rule in rules if rule.line in misnamed} | {r.cause for r in goals}
    yield from untrue_rules(rules, sensed, skipped)
