"""Texts as a grid: one variable for each character, along the axis `pos`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.grids.relations import MAX_SHIFT
from ruleweave_plugins.tasks.patterns.reading.cells import check_size

MAX_ALPHABET = 1000
"""Characters beyond the commonest so many count as missing."""


@attrs.frozen(eq=False, slots=False)
class Documents:
    """Texts, laid end to end with `gap` missing cells between them.

    No pattern crosses a gap as wide as its relations reach. If `stacked`, each text has a row of
    its own instead, as long as the longest text.
    """

    texts: tuple[str, ...]
    gap: int = MAX_SHIFT
    stacked: bool = False
    kind: ClassVar[str] = "text"
    axes: ClassVar[tuple[str, ...]] = ("doc", "pos")

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: NDArray[np.intp]) -> "Documents":
        """Some of the texts."""
        return attrs.evolve(self, texts=tuple(self.texts[row] for row in rows))

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The alphabet, commonest first."""
        counts = np.bincount(self._points)
        order = np.argsort(-counts, kind="stable")[: min(MAX_ALPHABET, np.count_nonzero(counts))]
        return tuple(Variable(chr(point), "char", exclusive=True) for point in order)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """The characters in each text."""
        return np.array([len(text) for text in self.texts], np.int64)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Each text's first cell, in raster order."""
        if self.stacked:
            return np.arange(len(self)) * int(self.lengths.max(initial=0))
        return np.cumsum(self.lengths + self.gap) - self.lengths - self.gap

    def bits(self, variables: Sequence[Variable]) -> Bits:
        """The texts in an alphabet. Any other character is missing."""
        shape = (len(self), int(self.lengths.max(initial=0)))
        if not self.stacked:
            shape = (1, int((self.starts + self.lengths).max(initial=0)))
        check_size(len(variables), shape)
        known = [ord(variable.name) for variable in variables]
        code_of = np.full(max([self._points.max(initial=0), *known]) + 1, -1, np.int16)
        code_of[known] = range(len(known))
        skipped = self.starts - np.cumsum(self.lengths) + self.lengths
        codes = np.full(shape[0] * shape[1], -1, np.int16)
        codes[np.arange(len(self._points)) + skipped.repeat(self.lengths)] = code_of[self._points]
        return one_hot(variables, Grid(self.axes, shape), codes)

    def locate(self, cells: NDArray[np.intp]) -> NDArray[np.intp]:
        """Cells of the grid as (document, position in it)."""
        if self.stacked:
            return cells
        owners = np.searchsorted(self.starts, cells[:, 1], "right") - 1
        return np.column_stack([owners, cells[:, 1] - self.starts[owners]])

    @cached_property
    def _points(self) -> NDArray[np.uint32]:
        return np.frombuffer("".join(self.texts).encode("utf-32-le", "surrogatepass"), "<u4")


def one_hot(variables: Sequence[Variable], grid: Grid, codes: NDArray[np.integer[Any]]) -> Bits:
    """A category from each cell's variable in raster order, or a negative code if missing."""
    known = codes >= 0
    cells = np.flatnonzero(known)
    ones = np.zeros((len(variables), grid.words), np.uint64)
    words = codes[cells].astype(np.intp) * grid.words + (cells >> 6)
    np.add.at(ones.reshape(-1), words, np.uint64(1) << (cells & 63).astype(np.uint64))
    defined, missing = grid.pack([known.reshape(grid.shape), ~known.reshape(grid.shape)])
    return Bits(tuple(variables), grid, ones, defined & ~ones, np.tile(missing, (len(ones), 1)))
