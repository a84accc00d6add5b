"""Relations say which states may be joined; expressions join them; implications eliminate them.

A variable is known by its age: its index among the inputs, followed by the expressions.
"""

import math
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Shift

MAX_AXES = 5
MAX_MEMBERS = 6
MAX_SHIFT = 64
"""The furthest apart, along any axis, that the members of a starting relation may be."""
MAX_COMBINATIONS = 20_000_000
"""The most combinations of variables that the starting relations may stand for."""


class Member(NamedTuple):
    """Any one of some variables, at a shift."""

    variables: Sequence[int]
    shift: Shift


class Relation(NamedTuple):
    """Two or more members, which stand for every combination of their variables.

    The learner drops combinations that use one variable or two siblings at one cell, and merges
    those that are equal up to order and translation.
    """

    members: tuple[Member, ...]

    @property
    def combinations(self) -> int:
        return math.prod([len(member.variables) for member in self.members])


class State(NamedTuple):
    """The condition that a variable, at a shift, is defined and has a value."""

    variable: int
    shift: Shift
    value: int


class Expression(NamedTuple):
    """The new `variable`, which is 1 where the parse joined all its members.

    Members are in order of age, then of shift, and the first has no shift. Its `context` lacks some
    of its axes, such as a move among a game's tiles: the expression is defined only where the
    context holds, and never uses it up. `saves` is the fall in naive entropy, in bits, on the
    training data.
    """

    variable: int
    members: tuple[State, ...]
    context: tuple[State, ...] = ()
    saves: float = 0.0

    def being(self, value: int) -> State:
        """The state of the expression itself."""
        return State(self.variable, self.members[0].shift, value)


class Pairs(NamedTuple):
    """Expressions that each join two tokens, as arrays with a row for each expression.

    `shifts` lead from the cell that holds the `older` token to the one that holds the `newer`.
    """

    older: NDArray[np.int64]
    newer: NDArray[np.int64]
    shifts: NDArray[np.int64]


class Implication(NamedTuple):
    """Wherever all of `given` hold, the state `then` need not be stored.

    It reads both ways: transforming eliminates `then`, and restoring writes its value back.
    """

    given: tuple[State, ...]
    then: State

    def fault(self, places: Container[tuple[int, Shift]]) -> str | None:
        """Why it cannot be inverted, if so, given the places of an expression and its members."""
        variable, shift, _ = self.then
        if not self.given:
            return "an implication must be given at least one state"
        for state in (*self.given, self.then):
            if state[:2] not in places or state.value not in (0, 1):
                return f"{state} is not a 0 or 1 of the expression, or of a member at its shift"
        for state in self.given:
            if state.variable < variable or (state.variable == variable and state.shift >= shift):
                return f"{state} is restored after {self.then}, so it cannot imply it"
        return None


class Exclusion(NamedTuple):
    """Wherever the new expression is 1, no other variable can be 1 by using any of its cells.

    Transforming eliminates those zeros, and restoring writes them back. This holds only if no cell
    is used twice, so it also eliminates the members. A rule gives it for every expression or none.
    """


def checked(relations: Iterable[Relation], variables: int, axes: int) -> list[Relation]:
    """The relations, once they are known to fit this many variables and axes, and the limits."""
    if axes > MAX_AXES:
        raise InputError(f"the data has {axes} axes, more than the limit of {MAX_AXES}")
    found = []
    for relation in relations:
        if not (isinstance(relation, Relation) and 2 <= len(relation.members) <= MAX_MEMBERS):
            raise InputError(f"expected a Relation of 2 to {MAX_MEMBERS} members")
        for indices, _ in relation.members:
            if len(indices) and not 0 <= min(indices) <= max(indices) < variables:
                raise InputError(f"a relation's variables must be indices below {variables}")
        found.append(relation)
    if any(steps > MAX_SHIFT for steps in reach(found, axes)):
        raise InputError(f"a relation's members are more than the limit of {MAX_SHIFT} cells apart")
    return found


def reach(relations: Iterable[Relation], axes: int) -> list[int]:
    """The furthest apart that two members of a relation are, along each axis."""
    furthest = [0] * axes
    for shifts in {tuple([member.shift for member in each.members]) for each in relations}:
        if any(len(shift) != axes for shift in shifts):
            raise InputError(f"each shift of a relation needs {axes} parts, one for each axis")
        for axis, steps in enumerate(zip(*shifts, strict=True)):
            furthest[axis] = max(furthest[axis], max(steps) - min(steps))
    return furthest
