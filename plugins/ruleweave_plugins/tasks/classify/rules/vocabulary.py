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
from ruleweave.tables.syntax import MAX_TABLE_RULE_BYTES
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.models.tally import BLANK, Tally
from ruleweave_plugins.tasks.classify.models.terms import Direction, Term
from ruleweave_plugins.tasks.classify.reading.dates import read_date
from ruleweave_plugins.tasks.classify.rules.expert import MAX_RULE_SETS, Belief, RuleSet
from ruleweave_plugins.tasks.classify.rules.syntax import (
    MAX_OPERANDS,
    TABLE_RULES,
    Arithmetic,
    BeliefLine,
    CostLine,
    DefinitionLine,
    DirectionLine,
    Expression,
    Statement,
    TallyLine,
    TargetLine,
    TermLine,
    Test,
    first_name,
)
from ruleweave_toolkit.formulas import Formula, Operation, extend_kinds, format_formula, operands
from ruleweave_toolkit.spelling import as_number, clean, find_name

T = TypeVar("T")


@attrs.frozen
class TableRules:
    """The statements of a rule file, which is named by `source`."""

    statements: tuple[Statement, ...] = ()
    source: object = None

    @property
    def is_model(self) -> bool:
        """Whether the file describes a whole model, rather than what an expert believes."""
        return bool(self.only(TargetLine))

    def only(self, kind: type[T]) -> list[T]:
        """The statements of one kind."""
        return [each for each in self.statements if isinstance(each, kind)]


def read_table_rules(rules: str | os.PathLike[str] | None) -> TableRules:
    """Parse rule text, or the file at a `Path`."""
    if rules is None:
        return TableRules()
    source = None if isinstance(rules, str) else locate(rules)
    text = read_text(source, MAX_TABLE_RULE_BYTES) if source else str(rules)
    if source is None and text.strip().endswith(".rules") and "->" not in text and "#" not in text:
        raise InputError(f"rules are text or a Path; for a file, give Path({text!r})")
    return TableRules(tuple(TABLE_RULES.parse(text, source)), source)


@attrs.frozen
class Vocabulary:
    """The columns and classes that the rules of `source` may name.

    `derived` gathers the columns that the rules define, or write out as formulas, as they are read.
    """

    kinds: Mapping[str, Kind]
    classes: Sequence[str]
    source: object = None
    derived: dict[str, Formula] = attrs.field(init=False, factory=dict)

    def define(self, rules: TableRules) -> None:
        """Take in the named derived columns. Each may use those above it."""
        for line in rules.only(DefinitionLine):
            if (name := str(line.column)) in self.kinds or name in self.derived:
                raise self.error(f"there is a column {name!r} already", line.column)
            self.derived[name] = self._checked(self._formula(line.formula), line.column)

    def directions(self, rules: TableRules) -> tuple[Direction, ...]:
        """The columns that only raise, or only lower, a class."""
        found: dict[tuple[str, int], Direction] = {}
        for line in rules.only(DirectionLine):
            name, label = self._column(line.column), self.label(line.label)
            if self._kind(name) == "text":
                raise self.error(f"{name!r} holds text, which has no order", line.column)
            new = Direction(name, label, line.raises, line.label.line)
            if found.setdefault((name, label), new).raises != line.raises:
                raise self.error(f"{name!r} cannot both raise and lower a class", line.label)
        return tuple(found.values())

    def rule_sets(self, rules: TableRules) -> tuple[RuleSet, ...]:
        """The expert's lines, gathered by cause."""
        gathered: dict[frozenset[Condition], list[tuple[Cause, Belief, float]]] = {}
        for line in rules.only(BeliefLine):
            cause, label = self.cause(line.cause), self.label(line.label)
            if any(condition.operator == "from" for condition in cause):
                raise self.error("a ramp takes '+=' or '-=', not a probability", line.label)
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
            name = self._column(line.column)
            rows = {self._value(v, name) if v else BLANK: count for v, count in line.counts}
            if name in tallies or len(rows) < len(line.counts) or not any(rows.values()):
                raise self.error("count some rows, and each column and value once", line.column)
            tallies[name] = Tally(name, self._kind(name), rows)
        return tallies

    def costs(self, rules: TableRules) -> dict[str, Any]:
        """The cost of each mistake that has a line, by the true and then the predicted class."""
        costs: dict[str, Any] = {}
        for line in rules.only(CostLine):
            true, predicted = (self.classes[self.label(n)] for n in (line.true, line.predicted))
            costs.setdefault(true, {})[predicted] = line.amount
        return costs

    def label(self, name: Token) -> int:
        """A class's code."""
        return self.classes.index(self._find("class", name, self.classes))

    def cause(self, tests: Sequence[Test]) -> Cause:
        """Conditions whose values have their columns' kinds."""
        cause = tuple(dict.fromkeys(map(self._condition, tests)))
        ramps = [condition.column for condition in cause if condition.operator == "from"]
        if len(set(ramps)) < len(ramps):
            raise self.error("a line has at most one ramp on each column", tests[0].column)
        return cause

    def error(self, cause: str, place: Expression) -> InputError:
        """An error at a name or a formula."""
        return InputError(cause, self.source, first_name(place).line, first_name(place).column)

    def _rule_set(self, lines: list[tuple[Cause, Belief, float]]) -> RuleSet:
        beliefs = tuple(belief for _, belief, _ in lines)
        check_rule_set(beliefs, self.source)
        if len(beliefs) == len(self.classes) and sum(b.probability for b in beliefs) != 1:
            cause = "this cause has a line for every class, so its probabilities must sum to 1"
            raise InputError(cause, self.source, beliefs[-1].line)
        return RuleSet(lines[0][0], beliefs, max(rows for _, _, rows in lines))

    def _condition(self, test: Test) -> Condition:
        column, operator = self._column(test.column), cast(Operator, test.operator)
        kind = self._kind(column)
        if kind == "text" and (operator[0] in "<>" or operator == "from"):
            raise self.error(f"{column!r} holds text, which has no order", test.column)
        if kind != "text" and operator[0] in "<>=!" and self._is_formula(test.values[0]):
            difference = Operation("-", self._formula(test.column), self._formula(test.values[0]))
            return Condition(self._unnamed(difference, test.column), operator, 0.0)
        values = list(dict.fromkeys(self._value(each, column) for each in test.values))
        if operator == "from" and len(values) < 2:
            raise self.error("a ramp needs two different ends", test.column)
        return Condition.of(column, kind, operator, values)

    def _kind(self, column: str) -> Kind:
        return self.kinds.get(column, "number")

    def _column(self, expression: Expression) -> str:
        """The name of a raw or derived column."""
        if isinstance(expression, Arithmetic):
            return self._unnamed(self._formula(expression), expression)
        if expression in self.kinds:
            return str(expression)
        return self._find("column", expression, extend_kinds(self.kinds, self.derived))

    def _unnamed(self, formula: Formula, place: Expression) -> str:
        name = format_formula(self._checked(formula, place))
        if name in self.kinds or self.derived.setdefault(name, formula) != formula:
            raise self.error(f"a column is called {str(name)!r}; give this formula a name", place)
        return name

    def _checked(self, formula: Formula, place: Expression) -> Formula:
        if not 0 < len(operands(formula)) <= MAX_OPERANDS:
            raise self.error(f"a formula reads from 1 to {MAX_OPERANDS} columns", place)
        return formula

    def _is_formula(self, expression: Expression) -> bool:
        """Whether the right side of a comparison reads columns. A number or a date does not."""
        if isinstance(expression, Arithmetic):
            return True
        if as_number(expression) is not None or read_date(str(expression)) is not None:
            return False
        return find_name(str(expression), extend_kinds(self.kinds, self.derived)) is not None

    def _formula(self, expression: Expression) -> Formula:
        """A formula over raw columns. A bare number is a constant, and a quoted one a column."""
        if isinstance(expression, Arithmetic):
            left, right = self._formula(expression.left), self._formula(expression.right)
            return Operation(cast(Any, str(expression.operator)), left, right)
        if expression.type == "WORD" and (number := as_number(expression)) is not None:
            return number
        if self._kind(name := self._column(expression)) == "text":
            raise self.error(f"{name!r} holds text, which a formula cannot use", expression)
        return self.derived.get(name, name)

    def _value(self, token: Expression, column: str) -> Value:
        if isinstance(token, Arithmetic):
            raise self.error("a value that holds signs needs quotes", token)
        kind = self._kind(column)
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
