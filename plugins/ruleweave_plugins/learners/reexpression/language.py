"""What re-expression learns: a list of expressions, with what each of them implies."""

import math
from collections.abc import Callable, MutableSequence, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.grids.relations import MAX_MEMBERS, Expression, State
from ruleweave_plugins.learners.reexpression.exclusion import exclude_at_last
from ruleweave_plugins.learners.reexpression.geometry import Geometry
from ruleweave_plugins.learners.reexpression.joining import FALSE_IMPLICATION, REPLAY, join
from ruleweave_plugins.learners.reexpression.parse import (
    MAX_LEAVES,
    MEMBER,
    Records,
    begin,
    finish,
    padded,
    shift_code,
)
from ruleweave_plugins.learners.reexpression.reduction import (
    Reduction,
    implication_row,
    minded_slots,
)
from ruleweave_plugins.learners.reexpression.wording import describe

if TYPE_CHECKING:
    from ruleweave.tables.table import Table
    from ruleweave_toolkit.binarise import Binariser

Ranks = NDArray[np.int64]
_WORDS_A_CALL = 50_000_000


@attrs.frozen(eq=False)
class Language:
    """See `ruleweave.grids.contracts.Language`. One that was fitted on a table has a binariser."""

    axes: tuple[str, ...]
    inputs: tuple[Variable, ...]
    expressions: tuple[Expression, ...] = ()
    reductions: tuple[Reduction, ...] = ()
    binariser: "Binariser | None" = None

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        priors = [variable.prior for variable in self.inputs] + [0.0] * len(self.expressions)
        lacks = [variable.lacks for variable in self.inputs]
        for expression in self.expressions:
            pass_on_priors(priors, expression)
            lacks.append(lacks[expression.members[0].variable])
        inputs = (
            Variable(each.name, each.source, each.exclusive, each.lacks, prior)
            for each, prior in zip(self.inputs, priors, strict=False)
        )
        made = (
            Variable(name := f"e{number}", name, False, lacks[each.variable], priors[each.variable])
            for number, each in enumerate(self.expressions, 1)
        )
        return (*inputs, *made)

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(len(self.axes), len(self.inputs), self.expressions)

    @property
    def excludes(self) -> bool:
        """Whether the exclusion rule applies."""
        return bool(self.reductions) and self.reductions[0].excludes

    def leaves(self, variable: int) -> tuple[State, ...]:
        return self.geometry.leaves(variable)

    def describe(self, variable: int) -> str:
        return describe(self.variables, self.axes, self.geometry, variable)

    def first(self, count: int) -> "Language":
        kept = slice(max(0, count))
        return attrs.evolve(
            self, expressions=self.expressions[kept], reductions=self.reductions[kept]
        )

    def transform(self, data: "Table | Bits") -> Bits:
        bits = self._as_bits(data)
        bits = bits.with_margins(self._padded(bits.grid).margins)
        parse = begin(bits, len(self.expressions))
        start, stop = len(self.inputs), len(self.variables)
        parse.variables["arity"][start:], parse.members[start:], parse.implications[start:] = (
            self._records
        )
        parse.variables["watched"] = self._watched
        batch = 1 + _WORDS_A_CALL // ((bits.grid.words + 1) * max(stop, MAX_LEAVES))
        for first in range(start, stop, batch):
            if math.isnan(join(parse, first, min(first + batch, stop), REPLAY, self.excludes)):
                raise InputError(FALSE_IMPLICATION)
        if self.excludes:
            parse.variables["claimed"], waiting = -1, np.zeros((MAX_LEAVES + 1, 2), np.int64)
            for last in range(stop, 0, -batch):
                exclude_at_last(parse, max(0, last - batch), last, waiting)
        return finish(parse, self.variables, bits.grid)

    def restore(self, bits: Bits) -> Bits:
        from ruleweave_plugins.learners.reexpression.decoding import decode, ranks_of_ones

        bits = self._as_parse(bits)
        return decode(self, bits.grid, lambda v, _: ranks_of_ones(bits, v), bits.missing)

    def from_ranks(self, shape: Sequence[int], read: Callable[[int, int], Ranks]) -> Bits:
        from ruleweave_plugins.learners.reexpression.decoding import decode

        return decode(self, self._padded(Grid(self.axes, tuple(shape))), read, None)

    def state(self) -> dict[str, Any]:
        from ruleweave_plugins.learners.reexpression.stored import state_of

        return state_of(self)

    def _padded(self, grid: Grid) -> Grid:
        """The grid, with the margins that these expressions need."""
        reach = self.geometry.reach if len(self.axes) > 1 else (0,)
        return padded(grid, reach, len(self.inputs), len(self.expressions))

    @cached_property
    def _records(self) -> tuple[list[int], Records, Records]:
        """The expressions' rows of a parse: their arities, members and implications."""
        states = [each.members + each.context for each in self.expressions]
        arities = [len(each) for each in states]
        members = np.zeros((len(states), MAX_MEMBERS), MEMBER)
        members[np.arange(MAX_MEMBERS) < np.array(arities)[:, None]] = [
            (variable, shift_code(shift), value, 0)
            for each in states
            for variable, shift, value in each
        ]
        distinct = {each: index for index, each in enumerate(dict.fromkeys(self.reductions))}
        rows = np.array([implication_row(each.implications) for each in [*distinct, _NOTHING]])
        return arities, members, rows[[distinct[each] for each in self.reductions]]

    @cached_property
    def _watched(self) -> NDArray[np.int64]:
        """For each variable, the last expression for which its excluded zeros must be gone."""
        watched = [0] * len(self.variables)
        for expression, reduction in zip(
            self.expressions[::-1], self.reductions[::-1], strict=True
        ):
            step, minded = expression.variable, minded_slots(reduction.implications)
            for slot, (old, _, value) in enumerate(expression.members + expression.context):
                until = max(watched[step], step if minded >> slot & 1 or not value else 0)
                watched[old] = max(watched[old], until)
        return np.array(watched, np.int64)

    def _as_bits(self, data: "Table | Bits") -> Bits:
        if not isinstance(data, Bits):
            if self.binariser is None:
                raise InputError("this model was learned on bits, and cannot read a table")
            data = self.binariser.transform(data)
        _check_alike(data, self.axes, self.inputs)
        return data

    def _as_parse(self, bits: Bits) -> Bits:
        _check_alike(bits, self.axes, self.variables)
        return bits.with_margins(self._padded(bits.grid).margins)


_NOTHING = Reduction((), False)


def pass_on_priors(priors: MutableSequence[float] | NDArray[Any], expression: Expression) -> None:
    """Give a new expression its prior, and take that share out of its members'."""
    prior = 1.0
    for variable, _, value in expression.members + expression.context:
        prior *= priors[variable] if value else 1.0 - priors[variable]
    priors[expression.variable] = prior
    for variable, _, value in expression.members:
        old = priors[variable] if value else 1.0 - priors[variable]
        new = max(0.0, old - prior) / (1.0 - prior) if prior < 1.0 else old
        priors[variable] = new if value else 1.0 - new


def _check_alike(bits: Bits, axes: tuple[str, ...], variables: tuple[Variable, ...]) -> None:
    if bits.grid.axes != axes:
        raise InputError(
            f"expected the axes ({', '.join(axes)}), not ({', '.join(bits.grid.axes)})"
        )
    if len(bits.variables) != len(variables):
        raise InputError(f"expected {len(variables)} bits, found {len(bits.variables)}")
    for found, wanted in zip(bits.variables, variables, strict=True):
        if found is not wanted and attrs.evolve(found, prior=wanted.prior) != wanted:
            raise InputError(f"expected the bit {wanted}, found {found}")
