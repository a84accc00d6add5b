"""Relations say which states may be joined; expressions join them; implications eliminate them.

A variable is known by its age: its index among the inputs, followed by the expressions.
"""

from typing import NamedTuple

from ruleweave.grids.bits import Shift

MAX_AXES = 5
MAX_MEMBERS = 6
MAX_SHIFT = 64
"""The furthest apart, along any axis, that the members of a starting relation may be."""
MAX_COMBINATIONS = 20_000_000
"""The most combinations of variables that the starting relations may stand for."""


class Member(NamedTuple):
    """Any one of some variables, at a shift."""

    variables: tuple[int, ...]
    shift: Shift


class Relation(NamedTuple):
    """Two or more members, which stand for every combination of their variables.

    The learner drops combinations that use one variable or two siblings at one cell, and merges
    those that are equal up to order and translation.
    """

    members: tuple[Member, ...]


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


class Implication(NamedTuple):
    """Wherever all of `given` hold, the state `then` need not be stored.

    It reads both ways: transforming eliminates `then`, and restoring writes its value back.
    """

    given: tuple[State, ...]
    then: State


class Exclusion(NamedTuple):
    """Wherever the new expression is 1, no other variable can be 1 by using any of its cells.

    Transforming eliminates those zeros, and restoring writes them back.
    """
