"""The encoder's options, and what their automatic settings mean."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import attrs
import numpy as np
from attrs.validators import ge, le, optional
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.grids.relations import Expression, Relation, checked
from ruleweave.grids.tokens import Tokens, is_alphabet
from ruleweave.options import Choice, choose
from ruleweave_plugins.learners.reexpression import stored
from ruleweave_plugins.learners.reexpression.language import Language
from ruleweave_plugins.learners.reexpression.reduction import Reducer, only_uses_up
from ruleweave_plugins.learners.reexpression.search import Limits, Progress
from ruleweave_toolkit.binarise import MAX_BINS, fit_binariser

if TYPE_CHECKING:
    from ruleweave.tables.contracts import PredictorPlugin
    from ruleweave.tables.labels import Labels
    from ruleweave.tables.table import Table

_NO_LIMIT = 2**62
_PRUNE_SHARE = 0.4
"""Of the threshold. The published runs prune at 0.2 to 0.4 of it."""


def _not_negative(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
    if value not in ("auto", None) and not value >= 0:
        raise ValueError(f"{field.name} must be 0 or more, not {value}")


def _unwatched(expressions: int, share: float) -> None:
    """Nobody asked for progress."""


def _built_in_reductions() -> tuple[Choice, ...]:
    names = ("expression", "expressed-state", "exclusion")
    return tuple(choose("reduction", name) for name in names)


@attrs.frozen
class Reexpression:
    """Rauhala's re-expression. It never looks at the classes.

    threshold: the score, in bits, that a pattern must exceed. With "auto", an expression must both
        score and save more bits than it takes to write down.
    prune: a relation whose best score falls below this is dropped. "auto" is 0.4 of the threshold.
    max_expressions: stop at this many.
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
        data: "Table | Bits | Tokens",
        labels: "Labels | None" = None,
        predictor: "PredictorPlugin | None" = None,
    ) -> Language:
        if not isinstance(data, Bits | Tokens):
            binariser = fit_binariser(data, self.bins, None if labels is None else labels.weights)
            language = self.fit(binariser.transform(data), labels)
            return attrs.evolve(language, binariser=binariser)
        if isinstance(data, Bits) and labels is not None and (labels.weights != 1).any():
            data = _repeated(data, labels.weights)
        return self._learn(data, _unwatched)[0]

    def fit_parse(
        self, data: "Table | Bits | Tokens", progress: Progress = _unwatched
    ) -> tuple[Language, Bits | Tokens]:
        """As `fit`, with the language's parse of the data. `progress` is called now and then."""
        if isinstance(data, Bits | Tokens):
            language, parse = self._learn(data, progress)
        else:
            language, parse = self.fit(data), None
        return language, language.parse(data) if parse is None else parse

    def load(self, state: Mapping[str, Any]) -> Language:
        return stored.load(state)

    def build(
        self, inputs: Sequence[Variable], axes: Sequence[str], expressions: Sequence[Expression]
    ) -> Language:
        """A language of given expressions, under these reductions. Raises ValueError on damage."""
        reducer = Reducer(rule.plugin for rule in self.reductions)
        language = Language.of(axes, inputs, expressions, [reducer(each) for each in expressions])
        stored.check(language)
        return language

    def unpack(self, data: bytes, variables: Sequence[Variable], grid: Grid) -> Bits:
        """A block of a compressed file of format version 1. Raises ValueError on damage."""
        from ruleweave_plugins.learners.reexpression.version1 import codec

        return codec.unpack(self, data, variables, grid)

    def _learn(self, data: Bits | Tokens, progress: Progress) -> tuple[Language, Tokens | None]:
        """The language, and the parse if it comes for free. The data decides on the storage."""
        variables = data.variables if isinstance(data, Bits) else data.alphabet
        relations = self._relations(variables, data.grid.axes)
        reducer = Reducer(rule.plugin for rule in self.reductions)
        limits = self._limits(len(variables), data.grid)
        if (
            len(data.grid.axes) > 1
            and is_alphabet(variables)
            and all(len(relation.members) == 2 for relation in relations)
            and all(map(only_uses_up, reducer.of_pairs()))
        ):
            from ruleweave_plugins.learners.reexpression.lists import learning as lists

            tokens = data if isinstance(data, Tokens) else Tokens.from_bits(data)
            pairs, saves, parse = lists.learn(tokens, relations, limits, progress)
            return Language.of_pairs(tokens, pairs, saves, reducer.of_pairs()), parse
        from ruleweave_plugins.learners.reexpression.rows import learning as rows
        from ruleweave_plugins.learners.reexpression.rows.parse import check_size

        check_size(data.grid, len(variables))
        bits = data if isinstance(data, Bits) else data.bits()
        return rows.learn(bits, relations, reducer, limits, progress), None

    def _relations(self, variables: Sequence[Variable], axes: Sequence[str]) -> list[Relation]:
        default = "all-pairs" if len(axes) == 1 else "neighbours"
        generators = [each.plugin for each in self.relations or [choose("relations", default)]]
        relations = (each for plugin in generators for each in plugin.relations(variables, axes))
        return checked(relations, len(variables), len(axes))

    def _limits(self, variables: int, grid: Grid) -> Limits:
        if self.threshold == "auto":
            threshold = floor = _cost_of_an_expression(variables, grid)
        else:
            threshold, floor = float(self.threshold), 0.0
        prune = _PRUNE_SHARE * threshold if self.prune == "auto" else float(self.prune)
        most = _NO_LIMIT if self.max_expressions is None else min(self.max_expressions, _NO_LIMIT)
        return Limits(threshold, prune, floor, most)


def _repeated(bits: Bits, weights: NDArray[np.float64]) -> Bits:
    """Each sample as often as its weight says, to the nearest whole, up to a million cells."""
    most = max(len(bits), 1_000_000 // max(1, bits.grid.strides[0]))
    ends = np.round(np.cumsum(weights) * min(1.0, most / weights.sum())).astype(np.intp)
    return bits.take(np.repeat(np.arange(len(bits)), np.diff(ends, prepend=0)))


def _cost_of_an_expression(variables: int, grid: Grid) -> float:
    """Bits to name two states, and to give the expression's frequency as well as the data can."""
    states = 2 * max(1, variables)
    return 2 * math.log2(states) + 0.5 * math.log2(max(1, math.prod(grid.shape)))
