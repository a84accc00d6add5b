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
from ruleweave.rules.chains import contradicted, missing_links
from ruleweave.rules.conflicts import conflicts, explain_conflict
from ruleweave.rules.findings import Finding
from ruleweave.rules.names import resolved, unknown_names
from ruleweave.rules.numbers import check_rule_set
from ruleweave.rules.parser import RuleSource, read_rules
from ruleweave.rules.rule import Rules
from ruleweave.rules.truth import untrue_rules

MAX_FINDINGS = 50  # of one check; a wrong environment makes a finding of every line


def check_rules(
    rules: RuleSource,
    environment: object = None,
    observe: str | Sequence[object] | None = None,
    seed: int = 0,
) -> list[Finding]:
    """What is wrong with the rules, in the order of their lines. A syntax error is raised.

    `environment`, `observe` and `seed` are as `solve` takes them. An environment gives the names,
    and a model also what is true.
    """
    parsed = read_rules(rules)
    findings = _first(_conflicts(parsed))
    opened: Sequence[Environment] = ()
    if environment is not None:
        from ruleweave.agents import solve  # it imports numba

        functions = fill(solve.Settings, {"observe": observe, "seed": seed}).observe
        opened = solve.open_environments(choose("environment", environment), seed)
        try:
            against = (_against(parsed, *_sensed(each, functions, seed)) for each in opened)
            findings += _first(itertools.chain.from_iterable(against))
        finally:
            solve.close_environments(opened)
    if not any(isinstance(each, Machine) for each in opened):  # a model knows better what can fire
        findings += _first(contradicted(parsed))
    faulty = {finding.line for finding in findings if finding.is_error}
    findings += _first(note for note in missing_links(parsed) if note.line not in faulty)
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


def _sensed(
    environment: Environment, observe: Sequence[Choice] | None, seed: int
) -> tuple[Environment, Interface]:
    """The environment just as a run with this seed would show it."""
    rng, seen = generators(seed, environment.name)[1], Observations()
    if isinstance(sensed := sense(environment, observe, rng, seen), Machine):
        environment = sensed
    return environment, Interface(tuple(map(str, environment.actions)), seen, environment.reset)


def _against(rules: Rules, environment: Environment, interface: Interface) -> Iterator[Finding]:
    rules, misnamed = resolved(rules, interface), set()
    for error in unknown_names(rules, interface):
        misnamed.add(error.line)
        source = None if error.source is None else str(error.source)
        yield Finding("unknown", error.cause, source, error.line, error.column)
    if not isinstance(environment, Machine):
        return
    goals = [rule for rule in rules if rule.effect == GOAL and not environment.has_goal]
    if goals:
        yield Finding.on(goals[0], "note", "no goal was given, so rules about G were not judged")
    skipped = {rule.cause for rule in rules if rule.line in misnamed} | {r.cause for r in goals}
    yield from untrue_rules(rules, environment, skipped)
