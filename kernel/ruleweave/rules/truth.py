"""Judging rules against a model: which never fire, and which are false, with a counter-example."""

import math
from collections.abc import Iterator

from ruleweave.agents.machine import Machine
from ruleweave.rules.coverage import Case, Coverage
from ruleweave.rules.findings import Finding
from ruleweave.rules.numbers import show_number, show_probability
from ruleweave.rules.rule import Cause, Effect, Rule, Rules, show_effect

ROUNDING = 0.005  # 33% may stand for a third

_Fault = tuple[str, Case, Effect]  # what is wrong, and a case with an effect that shows it


def untrue_rules(rules: Rules, machine: Machine, skipped: set[Cause]) -> Iterator[Finding]:
    """A chance depends on how the agent came to a step, so it is false only if no way gives it."""
    coverage = Coverage(rules, machine)
    if not coverage.is_complete:
        yield Finding("note", f"{machine.name} has too many histories; the shortest were checked")
    for cause, lines in rules.sets.items():
        if cause in skipped:
            continue
        if cases := list(coverage.cases[cause].values()):
            yield from _false_lines(lines, cases, coverage)
        elif coverage.is_complete:
            why = f"no trip in {machine.name} goes that way"
            if stronger := coverage.overruled.get(cause):
                why = f"stronger rules, such as line {rules.sets[stronger][0].line}, always win"
            yield Finding.on(lines[0], "never", f"`{cause}` can never fire: {why}")


def _false_lines(lines: list[Rule], cases: list[Case], coverage: Coverage) -> Iterator[Finding]:
    for rule in lines:
        fault = _left_out(lines, cases) if rule is lines[0] else None
        if fault := fault or _wrong_chance(rule, cases) or _wrong_reward(rule, cases):
            what, case, effect = fault
            state, history = coverage.history(case)
            machine = coverage.machine
            start = (
                f" from state {state}"
                if case.step and len(machine.edges[machine.start]) > 1
                else ""
            )
            example = f"counter-example{start}: {history} -> {show_effect(effect)}"
            message = f"`{rule}` is false in {machine.name}: {what}\n    {example}"
            yield Finding.on(rule, "false" if rule.weight is None else "doubtful", message)


def _left_out(lines: list[Rule], cases: list[Case]) -> _Fault | None:
    """An effect for which a rule set that sums to 1 leaves no room."""
    is_count = lines[0].weight is not None and len(lines) > 1  # a sample may miss a rare effect
    if not is_count and sum(rule.probability for rule in lines) == 1:
        for case in cases:
            for effect in case.results.chances:
                if not any(rule.foretells(effect) for rule in lines):
                    return f"{show_effect(effect)} can follow", case, effect
    return None


def _foretold(rule: Rule, case: Case) -> list[Effect]:
    return [effect for effect in case.results.chances if rule.foretells(effect)]


def _wrong_chance(rule: Rule, cases: list[Case]) -> _Fault | None:
    chances = [sum(case.results.chances[each] for each in _foretold(rule, case)) for case in cases]
    low, high, name = min(chances), max(chances), show_effect(rule.effect)
    if rule.probability == 0:
        case = next((case for case, chance in zip(cases, chances, strict=True) if chance), None)
        return (f"{name} can follow", case, rule.effect) if case else None
    usual = max(cases[0].results.chances, key=cases[0].results.chances.__getitem__)
    if high == 0:
        return f"{name} never follows", cases[0], usual
    # A weighted rule may be a count of that many trials; allow three standard errors.
    slack = ROUNDING + (1.5 / math.sqrt(rule.weight) if rule.weight else 0)
    if low - slack <= rule.probability <= high + slack:
        return None
    span = " to ".join(dict.fromkeys(f"{100 * chance:.3g}%" for chance in (low, high)))
    return (
        f"the chance of {name} is {span}, not {show_probability(rule.probability)}",
        cases[0],
        usual,
    )


def _wrong_reward(rule: Rule, cases: list[Case]) -> _Fault | None:
    if rule.reward is None or not (cases := [case for case in cases if _foretold(rule, case)]):
        return None
    outcomes = ((case, effect) for case in cases for effect in _foretold(rule, case))
    paid = [
        case.reward + each for case, effect in outcomes for each in case.results.rewards[effect]
    ]
    slack = ROUNDING * max(map(abs, paid))
    if min(paid) - slack <= rule.reward <= max(paid) + slack:
        return None
    span = " to ".join(dict.fromkeys(f"{each:g}" for each in (min(paid), max(paid))))
    return f"the reward is {span}, not {show_number(rule.reward)}", cases[0], rule.effect
