"""What relation generators, reduction rules and learned patterns promise.

`ruleweave.testing` checks a plugin against this.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Variable
from ruleweave.grids.relations import Exclusion, Expression, Implication, Pairs, Relation, State
from ruleweave.grids.tokens import Tokens


class RelationsPlugin(Protocol):
    """A frozen attrs class of options."""

    def relations(self, variables: Sequence[Variable], axes: Sequence[str]) -> Iterable[Relation]:
        """The starting relations, in a fixed order. The first axis counts the samples."""


class ReductionPlugin(Protocol):
    """A frozen attrs class of options."""

    def reduce(self, expression: Expression) -> Iterable[Implication | Exclusion]:
        """What a new expression makes redundant. The learner applies it, stores it and inverts it.

        An implication speaks of the expression (at no shift) and of its members (at theirs). So
        that it can be inverted, all that is `given` must be newer than `then`, or the same
        variable at an earlier shift. It must be true: the learner refuses one that is not.

        The answer may depend only on the members' values and on which of them are one variable,
        for the learner asks once about each such kind of expression.
        """


class Language(Protocol):
    """What re-expression learns: a fitted encoder whose bits are inputs and expressions."""

    @property
    def axes(self) -> tuple[str, ...]:
        """The axes that it was learned on. Their sizes are free."""

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """The variables that it reads."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables that it writes: the inputs, then one for each expression."""

    @property
    def expressions(self) -> tuple[Expression, ...]:
        """In order of creation."""

    @property
    def members(self) -> NDArray[np.int32]:
        """The expressions as a table, with rows (expression, is context, variable, value, *shift).

        Expressions count from 0 here. This is quicker than `expressions` when there are many.
        """

    @property
    def saves(self) -> NDArray[np.float64]:
        """The bits that each expression saved on the training data."""

    @property
    def pairs(self) -> Pairs | None:
        """The expressions, if the inputs are one alphabet and each expression joins two tokens."""

    @property
    def boxes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The least and the greatest shifts of each variable's cells: (variables, axes) each."""

    def leaves(self, variable: int) -> tuple[State, ...]:
        """The inputs, and expressions required to be 0, that a variable's 1 stands for.

        They are in raster order, with shifts (perhaps negative) from the cell that holds the 1.
        """

    def describe(self, variable: int) -> str:
        """A variable in words. The complement of "a is 0 and b is 0" reads `a OR b`."""

    def first(self, count: int) -> "Language":
        """The language as it was after `count` expressions."""

    def parse(self, data: Bits | Tokens) -> Bits | Tokens:
        """Find where each variable is used, in data of any size. Pairs on a grid give Tokens."""

    def transform(self, data: Bits | Tokens) -> Bits:
        """Parse data, keeping the zeros too. The result is `chained`."""

    def restore(self, bits: Bits) -> Bits:
        """The inputs that `transform` was given."""

    def state(self) -> Mapping[str, Any]:
        """JSON values and arrays, from which the encoder's `load` rebuilds it."""
