"""Table rules: reading a file of them, and giving its names their meaning in one table."""

import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeVar, cast

import attrs
from lark import Token

from ruleweave.errors import InputError, unknown
from ruleweave.files import locate, read_text
from ruleweave.rules.numbers import check_rule_set
from ruleweave.tables.conditions import Cause, Condition, Operator, Value
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.models.scorecard import Term
from ruleweave_plugins.tasks.classify.models.tally import BLANK, Tally
from ruleweave_plugins.tasks.classify.reading.dates import read_date
from ruleweave_plugins.tasks.classify.rules.expert import MAX_RULE_SETS, Belief, RuleSet
from ruleweave_plugins.tasks.classify.rules.syntax import (
    TABLE_RULES,
    BeliefLine,
    Statement,
    TallyLine,
    TermLine,
    Test,
)
from ruleweave_toolkit.spelling import as_number, clean, find_name

T = TypeVar("T")
MAX_RULE_BYTES = 8_000_000


@attrs.frozen
class TableRules:
    """The statements of a rule file, which is named by `source`."""

    statements: tuple[Statement, ...] = ()
    source: object = None

    def only(self, kind: type[T]) -> list[T]:
        """The statements of one kind."""
        return [each for each in self.statements if isinstance(each, kind)]


def read_table_rules(rules: str | os.PathLike[str] | None) -> TableRules:
    """Parse rule text, or the file at a `Path`."""
    if rules is None:
        return TableRules()
    source = None if isinstance(rules, str) else locate(rules)
    text = read_text(source, MAX_RULE_BYTES) if source else str(rules)
    if source is None and text.strip().endswith(".rules") and "->" not in text and "#" not in text:
        raise InputError(f"rules are text or a Path; for a file, give Path({text!r})")
    return TableRules(tuple(TABLE_RULES.parse(text, source)), source)


@attrs.frozen
class Vocabulary:
    """The columns and classes that the rules of `source` may name."""

    kinds: Mapping[str, Kind]
    classes: Sequence[str]
    source: object = None

    def rule_sets(self, rules: TableRules) -> tuple[RuleSet, ...]:
        """The expert's lines, gathered by cause."""
        gathered: dict[frozenset[Condition], list[tuple[Cause, Belief, float]]] = {}
        for line in rules.only(BeliefLine):
            cause, label = self.cause(line.cause), self.label(line.label)
            belief = Belief(label, Fraction(line.probability), line.weight, line.label.line)
            gathered.setdefault(frozenset(cause), []).append((cause, belief, line.rows))
        if len(gathered) > MAX_RULE_SETS:
            raise InputError(f"more causes than the limit of {MAX_RULE_SETS:,}", self.source)
        return tuple(self._rule_set(lines) for lines in gathered.values())

    def terms(self, rules: TableRules) -> list[tuple[Term, int | None]]:
        """The additive lines, each with its line number."""
        terms = []
        for line in rules.only(TermLine):
            effects = [0.0] * len(self.classes)
            for label, effect in line.changes:
                effects[self.label(label)] += effect
            term = Term(self.cause(line.cause), tuple(effects), averaged=line.averaged)
            terms.append((term, line.changes[0][0].line))
        return terms

    def tallies(self, rules: TableRules) -> dict[str, Tally]:
        """What each column had in training."""
        tallies = {}
        for line in rules.only(TallyLine):
            name = self._find("column", line.column, self.kinds)
            rows = {self._value(v, name) if v else BLANK: count for v, count in line.counts}
            if name in tallies or len(rows) < len(line.counts) or not any(rows.values()):
                raise self.error("count some rows, and each column and value once", line.column)
            tallies[name] = Tally(name, self.kinds[name], rows)
        return tallies

    def label(self, name: Token) -> int:
        """A class's code."""
        return self.classes.index(self._find("class", name, self.classes))

    def cause(self, tests: Sequence[Test]) -> Cause:
        """Conditions whose values have their columns' kinds."""
        return tuple(dict.fromkeys(map(self._condition, tests)))

    def error(self, cause: str, token: Token) -> InputError:
        """An error at a name."""
        return InputError(cause, self.source, token.line, token.column)

    def _rule_set(self, lines: list[tuple[Cause, Belief, float]]) -> RuleSet:
        beliefs = tuple(belief for _, belief, _ in lines)
        check_rule_set(beliefs, self.source)
        if len(beliefs) == len(self.classes) and sum(b.probability for b in beliefs) != 1:
            cause = "this cause has a line for every class, so its probabilities must sum to 1"
            raise InputError(cause, self.source, beliefs[-1].line)
        return RuleSet(lines[0][0], beliefs, max(rows for _, _, rows in lines))

    def _condition(self, test: Test) -> Condition:
        column = self._find("column", test.column, self.kinds)
        kind, operator = self.kinds[column], cast(Operator, test.operator)
        if kind == "text" and operator[0] in "<>":
            raise self.error(f"{column!r} holds text, which has no order", test.column)
        values = dict.fromkeys(self._value(each, column) for each in test.values)
        return Condition.of(column, kind, operator, list(values))

    def _value(self, token: Token, column: str) -> Value:
        kind = self.kinds[column]
        if kind == "text":
            if not clean(str(token)):
                raise self.error("write 'is missing' to test for an empty cell", token)
            return clean(str(token))
        number = read_date(str(token)) if kind == "date" else as_number(str(token))
        if number is None and kind == "date" and "e" in token:  # days, as we print an odd moment
            number = as_number(str(token))
        if number is None:
            wanted = "a date such as 2024-01-31" if kind == "date" else "a number"
            raise self.error(f"{column!r} needs {wanted}, not {str(token)!r}", token)
        return number

    def _find(self, what: str, token: Token, names: Any) -> str:
        if (name := find_name(str(token), names)) is None:
            raise self.error(unknown(what, str(token), names), token)
        return name
