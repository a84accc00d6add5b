"""The encoder's options, and what their automatic settings mean."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import attrs
import numpy as np
from attrs.validators import ge, le, optional
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.grids.relations import Expression, checked
from ruleweave.options import Choice, choose
from ruleweave_plugins.learners.reexpression import stored
from ruleweave_plugins.learners.reexpression.language import Language
from ruleweave_plugins.learners.reexpression.learning import Limits, learn
from ruleweave_plugins.learners.reexpression.parse import MAX_EXPRESSIONS
from ruleweave_plugins.learners.reexpression.reduction import Reducer
from ruleweave_toolkit.binarise import MAX_BINS, fit_binariser

if TYPE_CHECKING:
    from ruleweave.tables.contracts import PredictorPlugin
    from ruleweave.tables.labels import Labels
    from ruleweave.tables.table import Table


def _not_negative(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
    if value not in ("auto", None) and not value >= 0:
        raise ValueError(f"{field.name} must be 0 or more, not {value}")


def _built_in_reductions() -> tuple[Choice, ...]:
    names = ("expression", "expressed-state", "exclusion")
    return tuple(choose("reduction", name) for name in names)


@attrs.frozen
class Reexpression:
    """Rauhala's re-expression. It never looks at the classes.

    threshold: the score, in bits, that a pattern must exceed. With "auto", an expression must both
        score and save more bits than it takes to write down.
    prune: a relation whose best score falls below this is dropped. "auto" is 0.4 of the score at
        which learning is likely to stop.
    max_expressions: stop at this many. With no threshold either, large data stops at a number
        that takes about ten seconds.
    relations: what may be joined. By default all pairs in a table, and neighbours on a grid.
    reductions: the rules that say which states an expression makes redundant.
    bins: the most intervals that a number in a table is cut into; by default 5 to 32, by the rows.
    """

    threshold: Literal["auto"] | float = attrs.field(default="auto", validator=_not_negative)
    prune: Literal["auto"] | float = attrs.field(default="auto", validator=_not_negative)
    max_expressions: int | None = attrs.field(default=None, validator=_not_negative)
    relations: tuple[Annotated[Choice, "relations"], ...] = ()
    reductions: tuple[Annotated[Choice, "reduction"], ...] = attrs.Factory(_built_in_reductions)
    bins: int | None = attrs.field(default=None, validator=optional([ge(2), le(MAX_BINS)]))

    def fit(
        self,
        data: "Table | Bits",
        labels: "Labels | None" = None,
        predictor: "PredictorPlugin | None" = None,
    ) -> Language:
        if not isinstance(data, Bits):
            binariser = fit_binariser(data, self.bins, None if labels is None else labels.weights)
            language = self.fit(binariser.transform(data), labels)
            return attrs.evolve(language, binariser=binariser)
        if labels is not None and (labels.weights != 1).any():
            data = _repeated(data, labels.weights)
        axes = data.grid.axes
        default = "all-pairs" if len(axes) == 1 else "neighbours"
        generators = [each.plugin for each in self.relations or [choose("relations", default)]]
        relations = checked(
            (each for plugin in generators for each in plugin.relations(data.variables, axes)),
            len(data.variables),
            len(axes),
        )
        return learn(data, relations, [rule.plugin for rule in self.reductions], self._limits(data))

    def load(self, state: Mapping[str, Any]) -> Language:
        return stored.load(state)

    def build(
        self, inputs: Sequence[Variable], axes: Sequence[str], expressions: Sequence[Expression]
    ) -> Language:
        """A language of given expressions, under these reductions. Raises ValueError on damage."""
        stored.check_expressions(axes, inputs, expressions)
        reductions = tuple(map(Reducer(rule.plugin for rule in self.reductions), expressions))
        language = Language(tuple(axes), tuple(inputs), tuple(expressions), reductions)
        stored.check(language)
        return language

    def pack(self, bits: Bits) -> bytes:
        """The bits, compressed."""
        from ruleweave_plugins.learners.reexpression.coding import codec

        return codec.pack(self, bits)

    def unpack(self, data: bytes, variables: Sequence[Variable], grid: Grid) -> Bits:
        """The bits that `pack` was given."""
        from ruleweave_plugins.learners.reexpression.coding import codec

        return codec.unpack(self, data, variables, grid)

    def _limits(self, bits: Bits) -> Limits:
        prune, most = None if self.prune == "auto" else self.prune, self.max_expressions
        if self.threshold == "auto":
            cost = _cost_of_an_expression(bits)
            return Limits(cost, prune, cost, most)
        return Limits(float(self.threshold), prune, 0.0, MAX_EXPRESSIONS if most is None else most)


def _repeated(bits: Bits, weights: NDArray[np.float64]) -> Bits:
    """Each sample as often as its weight says, to the nearest whole, up to a million cells."""
    most = max(len(bits), 1_000_000 // max(1, bits.grid.strides[0]))
    ends = np.round(np.cumsum(weights) * min(1.0, most / weights.sum())).astype(np.intp)
    return bits.take(np.repeat(np.arange(len(bits)), np.diff(ends, prepend=0)))


def _cost_of_an_expression(bits: Bits) -> float:
    """Bits to name two states, and to give the expression's frequency as well as the data can."""
    states = 2 * max(1, len(bits.variables))
    return 2 * math.log2(states) + 0.5 * math.log2(max(1, math.prod(bits.grid.shape)))
