"""Asking the reduction rules about an expression, and checking that their answers invert."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ruleweave.errors import InputError
from ruleweave.grids.bits import Shift
from ruleweave.grids.contracts import ReductionPlugin
from ruleweave.grids.relations import (
    MAX_MEMBERS,
    Exclusion,
    Expression,
    Implication,
    State,
)
from ruleweave_plugins.learners.reexpression.search import Records, record_type

FALSE_IMPLICATION = "a reduction rule gave an implication that is false in this data"
MAX_IMPLICATIONS = 16
IMPLICATION = record_type([("given", "i1"), ("values", "i1"), ("then", "i1"), ("value", "i1")])
ITSELF = MAX_MEMBERS
"""The slot by which an implication names the expression. Lower slots are its members."""


class Slots(NamedTuple):
    """An implication as it is stored. `given` and `values` have a bit for each slot."""

    given: int
    values: int
    then: int
    value: int


class Reduction(NamedTuple):
    """All that the rules say about one expression."""

    implications: tuple[Slots, ...]
    excludes: bool


class Reducer:
    """Asks the rules once about each kind of expression."""

    def __init__(self, rules: Iterable[ReductionPlugin]) -> None:
        self._rules = tuple(rules)
        self._answers: dict[tuple[int, ...], Reduction] = {}

    def __call__(self, expression: Expression) -> Reduction:
        kind = kind_of(expression)
        if kind not in self._answers:
            self._answers[kind] = _ask(self._rules, expression)
            if len({answer.excludes for answer in self._answers.values()}) > 1:
                raise InputError(
                    "a reduction rule must give Exclusion for every expression or none"
                )
        return self._answers[kind]

    def of_pairs(self) -> list[Reduction]:
        """The reductions of a pair of different tokens, and of one token twice."""
        pairs = (Expression(2, (State(0, (0,), 1), State(newer, (1,), 1))) for newer in (1, 0))
        return [self(pair) for pair in pairs]


def kind_of(expression: Expression) -> tuple[int, ...]:
    """All that a rule's answer may depend on: the members' values, and which are one variable."""
    variables = [member.variable for member in expression.members]
    return tuple([2 * variables.index(old) + value for old, _, value in expression.members])


def only_uses_up(reduction: Reduction) -> bool:
    """Whether a pair's reduction uses up its two tokens, and otherwise implies only true zeros."""
    return reduction.excludes and all(
        # With its 1 a pair implies two ones. With its 0 and one member's 1, the other's 0.
        (given >> ITSELF and value == values >> ITSELF and (value or values >> (1 - then) & 1))
        for given, values, then, value in reduction.implications
    )


def _ask(rules: Iterable[ReductionPlugin], expression: Expression) -> Reduction:
    members = expression.members
    slots = {member[:2]: slot for slot, member in enumerate(members)}
    slots[expression.variable, members[0].shift] = ITSELF
    found: dict[Slots, None] = {}
    excludes = False
    for rule in rules:
        for answer in rule.reduce(expression):
            if isinstance(answer, Exclusion):
                excludes = True
                found.update(dict.fromkeys(used_up(expression)))
            else:
                found[_in_slots(answer, slots, rule)] = None
    if len(found) > MAX_IMPLICATIONS:
        raise InputError(f"the reduction rules give more than {MAX_IMPLICATIONS} implications")
    return Reduction(tuple(found), excludes)


@lru_cache(1024)
def implication_row(implications: tuple[Slots, ...]) -> Records:
    """An expression's row of `Parse.implications`."""
    row = np.zeros(MAX_IMPLICATIONS, IMPLICATION)
    row[: len(implications)] = list(implications)
    return row


@lru_cache(1024)
def minded_slots(implications: tuple[Slots, ...]) -> int:
    """A bit for each member whose zeros are given, or might be mistaken for an implied one."""
    minded = 0
    for given, values, then, value in implications:
        minded |= given & ~values
        if value and not values >> ITSELF:
            minded |= 1 << then
    return minded


def used_up(expression: Expression) -> list[Slots]:
    """That the expression's 1 implies its members. No exclusion holds unless they are used up."""
    itself = 1 << ITSELF
    return [Slots(itself, itself, slot, m.value) for slot, m in enumerate(expression.members)]


def in_states(implication: Slots, expression: Expression) -> Implication:
    """The stored form, spelled out. Raises an error if it names a slot that is not there."""
    places = {slot: member[:2] for slot, member in enumerate(expression.members)}
    places[ITSELF] = (expression.variable, expression.members[0].shift)
    given = (slot for slot in range(8) if implication.given >> slot & 1)
    return Implication(
        tuple(State(*places[slot], implication.values >> slot & 1) for slot in given),
        State(*places[implication.then], implication.value),
    )


def _in_slots(
    implication: Implication, slots: dict[tuple[int, Shift], int], rule: ReductionPlugin
) -> Slots:
    name = type(rule).__name__
    if not isinstance(implication, Implication):
        raise InputError(f"{name} gave {implication!r}, not an Implication or an Exclusion")
    if fault := implication.fault(slots):
        raise InputError(f"the reduction rule {name} is faulty: {fault}")
    given = values = 0
    for state in implication.given:
        slot = slots[state[:2]]
        given |= 1 << slot
        values |= state.value << slot
    return Slots(given, values, slots[implication.then[:2]], implication.then.value)
