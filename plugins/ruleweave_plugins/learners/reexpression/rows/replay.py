"""Parsing new bits, by creating each expression of a language in turn."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Grid
from ruleweave.grids.relations import MAX_MEMBERS
from ruleweave_plugins.learners.reexpression.definitions import Definitions
from ruleweave_plugins.learners.reexpression.reduction import (
    FALSE_IMPLICATION,
    implication_row,
    minded_slots,
)
from ruleweave_plugins.learners.reexpression.rows.exclusion import exclude_at_last
from ruleweave_plugins.learners.reexpression.rows.joining import REPLAY, join
from ruleweave_plugins.learners.reexpression.rows.parse import (
    MAX_EXTENT,
    MAX_LEAVES,
    MEMBER,
    SHIFT_BITS,
    begin,
    check_size,
    finish,
)
from ruleweave_plugins.learners.reexpression.search import Records

_WORDS_A_CALL = 50_000_000
"""After about this many words, return to Python so that Ctrl-C is seen."""


class Replay:
    """A language, laid out for compiled code."""

    def __init__(self, language: Definitions) -> None:
        self.language, self.measures = language, language.measures
        lows, highs, leaves, _ = self.measures
        is_too_large = ((highs - lows).max(axis=1) >= MAX_EXTENT) | (leaves > MAX_LEAVES)
        if is_too_large.any():
            raise InputError(
                f"a pattern is longer than {MAX_EXTENT:,} cells or has over {MAX_LEAVES:,}, the "
                "limits for a parse that keeps every zero; "
                f"set max_expressions to {is_too_large.argmax() - len(language.inputs)}"
            )

    def padded(self, grid: Grid) -> Grid:
        """The grid, with the margins that the expressions need. Refuses one that is too large."""
        grid = grid.reaching(self.measures.reach.tolist())
        check_size(grid, len(self.measures.leaves))
        return grid

    def transform(self, bits: Bits) -> Bits:
        """Every state that is left when the expressions have been created."""
        language, leaves = self.language, self.measures.leaves
        start, stop = len(language.inputs), len(leaves)
        bits = bits.with_margins(self.padded(bits.grid).margins)
        parse = begin(bits, stop - start, int(leaves.sum()) + stop)
        parse.variables["arity"][start:], parse.members[start:] = self._members
        parse.implications[start:], parse.variables["watched"] = self._implications, self._watched
        batch = 1 + _WORDS_A_CALL // ((bits.grid.words + 1) * (stop + 1))
        for first in range(start, stop, batch):
            if math.isnan(join(parse, first, min(first + batch, stop), REPLAY, language.excludes)):
                raise InputError(FALSE_IMPLICATION)
        if language.excludes:
            parse.variables["claimed"], waiting = -1, np.zeros((leaves.max() + 1, 2), np.int64)
            for last in range(stop, 0, -batch):
                exclude_at_last(parse, max(0, last - batch), last, waiting)
        return finish(parse, language.variables, bits.grid)

    @cached_property
    def _members(self) -> tuple[NDArray[np.intp], Records]:
        """Each expression's arity, and its row of `Parse.members`."""
        table, count = self.language.members, len(self.language.saves)
        arities, members = np.bincount(table[:, 0]), np.zeros((count, MAX_MEMBERS), MEMBER)
        is_used = np.arange(MAX_MEMBERS) < arities[:, None]
        places = 1 << SHIFT_BITS * np.arange(len(self.language.axes))[::-1]
        members["variable"][is_used], members["value"][is_used] = table[:, 2], table[:, 3]
        members["code"][is_used] = table[:, 4:] @ places
        return arities, members

    @cached_property
    def _implications(self) -> Records:
        reductions = self.language.reductions
        distinct = {each: index for index, each in enumerate(dict.fromkeys(reductions))}
        rows = [*(implication_row(each.implications) for each in distinct), implication_row(())]
        return np.array(rows)[[distinct[each] for each in reductions]]

    @cached_property
    def _watched(self) -> NDArray[np.int64]:
        """For each variable, the last expression for which its excluded zeros must be gone."""
        watched = [0] * len(self.measures.leaves)
        steps = zip(self.language.expressions[::-1], self.language.reductions[::-1], strict=True)
        for expression, reduction in steps:
            step, minded = expression.variable, minded_slots(reduction.implications)
            for slot, (old, _, value) in enumerate(expression.members + expression.context):
                until = max(watched[step], step if minded >> slot & 1 or not value else 0)
                watched[old] = max(watched[old], until)
        return np.array(watched, np.int64)
