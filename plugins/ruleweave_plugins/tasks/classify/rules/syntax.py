"""Parsing table rules into statements. Names stay tokens, so that errors can point at them."""

from fractions import Fraction
from typing import Any

import attrs
from lark import Token, Transformer

from ruleweave.errors import InputError
from ruleweave.parsing import syntax_error, unquote
from ruleweave.rules.numbers import read_number, read_probability, read_weight
from ruleweave.tables.formats import Format
from ruleweave.tables.syntax import TABLE_SYNTAX
from ruleweave_plugins.tasks.classify.models.tally import MAX_ROWS
from ruleweave_plugins.tasks.classify.models.terms import MAX_EFFECT

_OPERATORS = {"≤": "<=", "≥": ">=", "≠": "!="}
MAX_OPERANDS = 100


@attrs.frozen
class Arithmetic:
    """An operation on `size` names in all, before they are known to be columns or numbers."""

    operator: Token
    left: "Expression"
    right: "Expression"
    size: int


Expression = Token | Arithmetic


def first_name(expression: Expression) -> Token:
    """Where an expression starts."""
    return first_name(expression.left) if isinstance(expression, Arithmetic) else expression


@attrs.frozen
class Test:
    """A condition, before its column's kind says what its values mean."""

    column: Expression
    operator: str
    values: tuple[Expression, ...] = ()


@attrs.frozen
class BeliefLine:
    """`cause -> class : probability @ weight w rows n`."""

    cause: tuple[Test, ...]
    label: Token
    probability: Fraction
    weight: float | None
    rows: float


@attrs.frozen
class TermLine:
    """`cause -> class += effect @ averaged`."""

    cause: tuple[Test, ...]
    changes: tuple[tuple[Token, float], ...]
    averaged: bool


@attrs.frozen
class DirectionLine:
    """`column raises class`, or `lowers`."""

    column: Expression
    raises: bool
    label: Token


@attrs.frozen
class DefinitionLine:
    """`column = formula`."""

    column: Token
    formula: Expression


@attrs.frozen
class ColumnLine:
    """`column is kind "format"`."""

    column: Token
    kind: str
    format: Format


@attrs.frozen
class TargetLine:
    """`column is target {classes}`."""

    column: Token
    classes: tuple[Token, ...]


@attrs.frozen
class CostLine:
    """`true as predicted costs amount`."""

    true: Token
    predicted: Token
    amount: float


@attrs.frozen
class TallyLine:
    """`column had {value: rows}`."""

    column: Expression
    counts: tuple[tuple[Token, float], ...]


Statement = (
    BeliefLine
    | TermLine
    | DirectionLine
    | DefinitionLine
    | ColumnLine
    | TargetLine
    | CostLine
    | TallyLine
)


class _Builder(Transformer[Token, list[Statement]]):
    def start(self, statements: list[Statement]) -> list[Statement]:
        return statements

    def belief(self, parts: list[Any]) -> BeliefLine:
        cause, _, label, number, rest, weight, rows = parts
        probability = Fraction(1) if number is None else read_probability(number, rest)
        count = 0.0 if rows is None else _rows(rows)
        return BeliefLine(cause, _name(label), probability, weight and read_weight(weight), count)

    def term(self, parts: list[Any]) -> TermLine:
        cause, _, changes, averaged = parts
        return TermLine(cause, changes, bool(averaged))

    def changes(self, changes: list[tuple[Token, float]]) -> tuple[tuple[Token, float], ...]:
        return tuple(changes)

    def change(self, parts: list[Token]) -> tuple[Token, float]:
        label, sign, number = parts
        if abs(read_number(number)) > MAX_EFFECT:
            raise syntax_error(f"an effect is at most {MAX_EFFECT:g}", number)
        return _name(label), float(number) if sign == "+=" else -float(number)

    def direction(self, parts: list[Any]) -> DirectionLine:
        return DirectionLine(_expression(parts[0]), parts[1] == "raises", _name(parts[2]))

    def definition(self, parts: list[Any]) -> DefinitionLine:
        column, operator, formula = parts
        if operator != "=" or not isinstance(column, Token) or isinstance(formula, Token):
            raise syntax_error("a rule needs '->' and a class after its conditions", operator)
        return DefinitionLine(_name(column), formula)

    def operation(self, parts: list[Any]) -> Arithmetic:
        left, operator, right = parts
        size = sum(each.size if isinstance(each, Arithmetic) else 1 for each in (left, right))
        if size > MAX_OPERANDS:
            raise syntax_error(f"a formula has at most {MAX_OPERANDS} operands", operator)
        return Arithmetic(operator, _expression(left), _expression(right), size)

    def column(self, parts: list[Token]) -> ColumnLine:
        column, kind, words = parts
        try:
            form = Format.parse(unquote(words) if words else "")
        except InputError as error:
            raise syntax_error(error.cause, words) from None
        return ColumnLine(_name(column), str(kind), form)

    def target(self, parts: list[Any]) -> TargetLine:
        return TargetLine(_name(parts[0]), parts[1])

    def cost(self, parts: list[Token]) -> CostLine:
        return CostLine(_name(parts[0]), _name(parts[1]), read_number(parts[2]))

    def tally(self, parts: list[Any]) -> TallyLine:
        return TallyLine(_expression(parts[0]), tuple(parts[1:]))

    def count(self, parts: list[Token]) -> tuple[Token, float]:
        return _name(parts[0]), _rows(parts[1])

    def cause(self, tests: list[Test]) -> tuple[Test, ...]:
        return tuple(tests)

    def comparison(self, parts: list[Token]) -> Test:
        column, operator, value = parts
        return Test(
            _expression(column), _OPERATORS.get(operator, str(operator)), (_expression(value),)
        )

    def membership(self, parts: list[Any]) -> Test:
        return Test(_expression(parts[0]), "not in" if parts[1] else "in", parts[2])

    def presence(self, parts: list[Token]) -> Test:
        return Test(_expression(parts[0]), f"is {parts[1]}")

    def ramp(self, parts: list[Token]) -> Test:
        return Test(_expression(parts[0]), "from", (_name(parts[1]), _name(parts[2])))

    def values(self, names: list[Token]) -> tuple[Token, ...]:
        return tuple(map(_name, names))


def _rows(token: Token) -> float:
    if not 0 <= read_number(token) <= MAX_ROWS:
        raise syntax_error(f"a number of rows is from 0 to {MAX_ROWS:g}", token)
    return float(token)


def _expression(part: Expression) -> Expression:
    return part if isinstance(part, Arithmetic) else _name(part)


def _name(token: Expression) -> Token:
    if isinstance(token, Arithmetic):
        raise syntax_error("a name that holds signs needs quotes", token.operator)
    return token.update(value=unquote(token)) if token.type == "STRING" else token


TABLE_RULES = attrs.evolve(TABLE_SYNTAX, builder=_Builder())
