"""What is learned: expressions over some inputs, and what the reduction rules say of each."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.grids.relations import Expression, Pairs
from ruleweave.grids.tokens import Tokens
from ruleweave_plugins.learners.reexpression.definitions import Definitions
from ruleweave_plugins.learners.reexpression.reduction import Reduction

if TYPE_CHECKING:
    from ruleweave.tables.table import Table
    from ruleweave_plugins.learners.reexpression.rows.replay import Replay
    from ruleweave_toolkit.binarise import Binariser

Ranks = NDArray[np.int64]


@attrs.frozen(eq=False, slots=False)
class Language(Definitions):
    """See `ruleweave.grids.contracts.Language`. One that was fitted on a table has a binariser."""

    binariser: "Binariser | None" = None

    @classmethod
    def of(
        cls,
        axes: Sequence[str],
        inputs: Sequence[Variable],
        expressions: Sequence[Expression] = (),
        reductions: Sequence[Reduction] = (),
    ) -> "Language":
        """The language of some expressions."""
        rows = [
            (index, is_context, variable, value, *shift)
            for index, expression in enumerate(expressions)
            for is_context, states in enumerate((expression.members, expression.context))
            for variable, shift, value in states
        ]
        members = np.array(rows, np.int32).reshape(-1, 4 + len(axes))
        saves = np.array([expression.saves for expression in expressions], np.float64)
        language = cls(tuple(axes), tuple(inputs), members, saves, tuple(reductions))
        vars(language)["expressions"] = tuple(expressions)  # as the cached property would
        return language

    @classmethod
    def of_pairs(
        cls, tokens: Tokens, pairs: Pairs, saves: NDArray[np.float64], kinds: Sequence[Reduction]
    ) -> "Language":
        """The language of some pairs. `kinds` reduce two different tokens, and one token twice."""
        members = np.zeros((len(saves), 2, 4 + len(tokens.axes)), np.int32)
        members[:, :, 0], members[:, :, 3] = np.arange(len(saves))[:, None], 1
        members[:, 0, 2], members[:, 1, 2], members[:, 1, 4:] = pairs
        reductions = tuple(map(kinds.__getitem__, (pairs.older == pairs.newer).tolist()))
        table = members.reshape(-1, members.shape[2])
        return cls(tokens.axes, tokens.alphabet, table, saves, reductions)

    def first(self, count: int) -> "Language":
        kept, members = slice(max(0, count)), self.members[self.members[:, 0] < count]
        return attrs.evolve(
            self, members=members, saves=self.saves[kept], reductions=self.reductions[kept]
        )

    def parse(self, data: "Table | Bits | Tokens") -> Bits | Tokens:
        if self.pairs is None or len(self.axes) == 1:
            return self.transform(data)
        from ruleweave_plugins.learners.reexpression.lists.replay import replay

        if not isinstance(data, Tokens):
            data = Tokens.from_bits(self._as_bits(data))
        _check_alike(data.axes, data.alphabet, self.axes, self.inputs)
        return replay(data, self.pairs, self.measures.reach.tolist())

    def transform(self, data: "Table | Bits | Tokens") -> Bits:
        return self._rows.transform(self._as_bits(data))

    def restore(self, bits: Bits) -> Bits:
        from ruleweave_plugins.learners.reexpression.rows.decoding import decode, ranks_of_ones

        _check_alike(bits.grid.axes, bits.variables, self.axes, self.variables)
        bits = bits.with_margins(self._rows.padded(bits.grid).margins)
        return decode(self, bits.grid, lambda v, _: ranks_of_ones(bits, v), bits.missing)

    def from_ranks(self, shape: Sequence[int], read: Callable[[int, int], Ranks]) -> Bits:
        """The inputs, with no missing cells, as version 1 of the compressed format holds them.

        `read(variable, limit)` says which of the variable's defined states, counted in raster
        order, are 1. There are at most `limit` such states. Raises ValueError on damage.
        """
        from ruleweave_plugins.learners.reexpression.rows.decoding import decode

        return decode(self, self._rows.padded(Grid(self.axes, tuple(shape))), read, None)

    def state(self) -> dict[str, Any]:
        implications = [
            (index, *slots)
            for index, reduction in enumerate(self.reductions)
            for slots in reduction.implications
        ]
        return {
            "axes": list(self.axes),
            "inputs": [
                [v.name, v.source, v.exclusive, list(v.lacks), v.prior] for v in self.inputs
            ],
            "members": self.members.copy(),
            "implications": np.array(implications, np.int32).reshape(-1, 5),
            "saves": self.saves.copy(),
            "excludes": self.excludes,
            **({"binariser": self.binariser.state()} if self.binariser else {}),
        }

    @cached_property
    def _rows(self) -> "Replay":
        from ruleweave_plugins.learners.reexpression.rows.replay import Replay

        return Replay(self)

    def _as_bits(self, data: "Table | Bits | Tokens") -> Bits:
        if isinstance(data, Tokens):
            self._rows.padded(data.grid)  # refuse what is too large before it is packed
            data = data.bits()
        if not isinstance(data, Bits):
            if self.binariser is None:
                raise InputError("this model was learned on bits, and cannot read a table")
            data = self.binariser.transform(data)
        _check_alike(data.grid.axes, data.variables, self.axes, self.inputs)
        return data


def _check_alike(
    found_axes: tuple[str, ...],
    found_variables: tuple[Variable, ...],
    axes: tuple[str, ...],
    variables: tuple[Variable, ...],
) -> None:
    if found_axes != axes:
        raise InputError(f"expected the axes ({', '.join(axes)}), not ({', '.join(found_axes)})")
    if len(found_variables) != len(variables):
        raise InputError(f"expected {len(variables)} bits, found {len(found_variables)}")
    for found, wanted in zip(found_variables, variables, strict=True):
        if found is not wanted and attrs.evolve(found, prior=wanted.prior) != wanted:
            raise InputError(f"expected the bit {wanted}, found {found}")
