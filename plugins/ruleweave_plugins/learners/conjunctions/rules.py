"""Conjunctions over coded columns: which rows they cover, and what they cost to write down."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave_plugins.learners.conjunctions.columns import CODES, Codes, Scale
from ruleweave_toolkit.logistic.design import Covers

Test = tuple[int, int]
"""A column and a set of its bins."""
Rule = tuple[Test, ...]
"""Tests that must all pass, at most one for each column, in the columns' order."""

MOST_LEVELS = 16
# Nearby cuts say nearly the same, so a column of numbers is priced as if it had at most this many.
CUTS = 8


class Language:
    """The rules that can be written over some columns, with at most `longest` conditions."""

    def __init__(self, scales: Sequence[Scale], longest: int) -> None:
        self.scales, self.longest = scales, longest
        self.filled = [scale.filled for scale in scales]
        self._tests: dict[Test, tuple[int, float]] = {}

    def cost(self, rule: Rule) -> float:
        """A rule's description length in nats, or infinity if it is too long to read."""
        conditions, nats = 0, 0.0
        for test in rule:
            count, price = self._tests.get(test) or self._price(test)
            conditions += count
            nats += price
        return nats - math.lgamma(conditions + 1) if conditions <= self.longest else math.inf

    def looser(self, rule: Rule) -> list[Rule]:
        """The rule less each one of its conditions."""
        found = []
        for place, (column, chosen) in enumerate(rule):
            before, after = rule[:place], rule[place + 1 :]
            if self._price((column, chosen))[0] == 2:
                below = (chosen & -chosen) - 1
                for bound in (chosen | below, self.filled[column] ^ below):
                    found.append((*before, (column, bound), *after))
            elif len(rule) > 1:
                found.append(before + after)
        return found

    def simpler(self, rule: Rule) -> list[Rule]:
        """The rule less one condition, or with one level in place of several, cheapest first."""
        found = self.looser(rule)
        for column, chosen in rule:
            if not self.scales[column].ordered:
                levels = (1 << code for code in members(chosen))
                found += filter(None, (narrowed(rule, column, level) for level in levels))
        return sorted(found, key=self.cost)

    def _price(self, test: Test) -> tuple[int, float]:
        """How many conditions a test takes, and their description length."""
        column, chosen = test
        scale, filled = self.scales[column], self.filled[column]
        bins, size = scale.bins.present, chosen.bit_count()
        if chosen >= filled:
            count, choices = 1, 2.0
        elif scale.ordered:
            count = (chosen & 1 == 0) + (chosen.bit_length() < bins)
            choices = 2.0 * min(bins - 1, CUTS)
        else:
            count = 1
            choices = math.comb(bins, size) * min(bins - 1, 2.0 * min(size, bins - size))
            choices *= min(size, 2)  # of two tests that fit alike, prefer `=` to `in`
        if not scale.ordered and size > MOST_LEVELS:
            choices = math.inf
        self._tests[test] = count, count * math.log(len(self.scales) * choices)
        return self._tests[test]


def members(chosen: int) -> list[int]:
    """The bins in a set."""
    return [code for code in range(chosen.bit_length()) if chosen >> code & 1]


def narrowed(rule: Rule, column: int, chosen: int) -> Rule | None:
    """The rule with one more test, or None if that would cover nothing or change nothing."""
    for place, (other, bins) in enumerate(rule):
        if other == column:
            both = bins & chosen
            return (*rule[:place], (column, both), *rule[place + 1 :]) if 0 < both < bins else None
        if other > column:
            return (*rule[:place], (column, chosen), *rule[place:]) if chosen else None
    return (*rule, (column, chosen)) if chosen else None


def covers(rules: Sequence[Rule], codes: Codes) -> Covers:
    """Which rows each rule covers."""
    numbers: dict[Test, int] = {}
    tests = [numbers.setdefault(test, len(numbers)) for rule in rules for test in rule]
    owners = [owner for owner, rule in enumerate(rules) for _ in rule]
    packed = b"".join(chosen.to_bytes(CODES // 8, "little") for _, chosen in numbers)
    passes = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").reshape(-1, CODES)
    columns = np.array([column for column, _ in numbers], np.int64)
    held = np.empty((len(numbers), len(codes)), np.uint8)
    covered = np.ones((len(rules), len(codes)), np.uint8)
    _cover(codes, columns, passes, held, np.array([owners, tests], np.int64), covered)
    return covered


@jit
def _cover(
    codes: Codes,
    columns: NDArray[np.int64],
    passes: NDArray[np.uint8],
    held: Covers,
    uses: NDArray[np.int64],
    covered: Covers,
) -> None:
    """Find where each test has `held`, then narrow the rules: `uses` pairs rules with tests."""
    for test in range(len(columns)):
        column = np.uint64(columns[test])
        for row in range(len(codes)):
            held[test, row] = passes[test, codes[row, column]]
    for use in range(uses.shape[1]):
        cover, holds = covered[uses[0, use]], held[uses[1, use]]
        for row in range(len(cover)):
            cover[row] &= holds[row]
