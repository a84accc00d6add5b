"""What relation generators, reduction rules and learned patterns promise.

`ruleweave.testing` checks a plugin against this.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Variable
from ruleweave.grids.relations import Exclusion, Expression, Implication, Relation, State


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

    def leaves(self, variable: int) -> tuple[State, ...]:
        """The inputs, and expressions required to be 0, that a variable's 1 stands for.

        They are in raster order, with shifts (perhaps negative) from the cell that holds the 1.
        """

    def describe(self, variable: int) -> str:
        """A variable in words. The complement of "a is 0 and b is 0" reads `a OR b`."""

    def first(self, count: int) -> "Language":
        """The language as it was after `count` expressions."""

    def transform(self, data: Bits) -> Bits:
        """Parse data of any size. The result is `chained`."""

    def restore(self, bits: Bits) -> Bits:
        """The inputs that `transform` was given."""

    def from_ranks(
        self, shape: Sequence[int], read: Callable[[int, int], NDArray[np.int64]]
    ) -> Bits:
        """The inputs, with no missing cells, as a compressor rebuilds them from a parse.

        `read(variable, limit)` says which of the variable's defined states, counted in raster
        order, are 1. There are at most `limit` such states. Raises ValueError on damage.
        """

    def state(self) -> Mapping[str, Any]:
        """JSON values and arrays, from which the encoder's `load` rebuilds it."""
