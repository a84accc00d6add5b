"""Probabilities and weights, which agents' rules and table rules write alike."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import Protocol

from lark import Token

from ruleweave.errors import InputError
from ruleweave.parsing import syntax_error

MAX_DIGITS = 60
MAX_WEIGHT = 1e15


class Line(Protocol):
    """One line of a rule set."""

    @property
    def effect(self) -> object: ...
    @property
    def probability(self) -> Fraction: ...
    @property
    def weight(self) -> float | None: ...
    @property
    def line(self) -> int | None: ...


@lru_cache(maxsize=1024)  # exact arithmetic is slow, and a file repeats its probabilities
def read_probability(number: Token, rest: Token | None) -> Fraction:
    """`0.25`, `23%` or `3/7`, exactly. `rest` is the percent sign or the denominator."""
    divisor = Fraction(1) if rest is None else Fraction(100) if rest == "%" else _exact(rest)
    if divisor == 0 or not 0 <= (probability := _exact(number) / divisor) <= 1:
        hint = f"; write {number}% for a percentage" if rest is None else ""
        raise syntax_error(f"a probability lies between 0 and 1{hint}", number)
    return probability


def read_weight(number: Token) -> float:
    """A positive number of trials."""
    if not 1 / MAX_WEIGHT <= float(number) <= MAX_WEIGHT:
        raise syntax_error(f"a weight is a positive number, at most {MAX_WEIGHT:g}", number)
    return float(number)


def read_number(number: Token) -> float:
    """Any finite number."""
    if not math.isfinite(float(number)):
        raise syntax_error("this number is too large", number)
    return float(number)


def _exact(number: Token) -> Fraction:
    if len(number) > MAX_DIGITS:
        raise syntax_error(f"a probability has at most {MAX_DIGITS} digits", number)
    return Fraction(str(number))


def show_probability(probability: Fraction, weight: float | None = None) -> str:
    """A short percentage where that is exact, else a fraction: of the weight, if it can be."""
    if 10**4 % probability.denominator == 0:
        return f"{float(probability * 100):g}%"
    if weight and weight % probability.denominator == 0:
        return f"{probability * int(weight)}/{int(weight)}"
    return str(probability)


def show_number(number: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(number)).removesuffix(".0")


def check_rule_set(lines: Iterable[Line], source: object = None) -> None:
    """Lines with one cause sum to at most 1, repeat no effect and share a weight."""
    total = Fraction(0)
    seen: dict[object, Line] = {}
    for rule in lines:
        first = next(iter(seen.values()), rule)
        total += rule.probability
        if rule.effect in seen:
            cause = f"line {seen[rule.effect].line} has this cause and effect already"
        elif rule.weight != first.weight:
            cause = f"line {first.line} has this cause with another weight; give them the same"
        elif total > 1:
            cause = f"this cause's probabilities, from line {first.line} on, sum to more than 1"
        else:
            seen[rule.effect] = rule
            continue
        raise InputError(cause, source, rule.line)
