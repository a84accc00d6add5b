"""Texts as a grid: one alphabet of characters along the axis `pos`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import MISSING, Bits, Variable
from ruleweave.grids.relations import MAX_SHIFT
from ruleweave.grids.tokens import Tokens
from ruleweave_plugins.tasks.patterns.reading.cells import check_size

_CHUNK = 1_000_000
"""Characters are turned into numbers this many at a time, which bounds the memory."""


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
        counts: Counter[int] = Counter()
        for points in self._code_points():
            found = np.bincount(points)
            present = np.flatnonzero(found)
            counts.update(dict(zip(present.tolist(), found[present].tolist(), strict=True)))
        order = sorted(counts, key=lambda point: (-counts[point], point))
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

    def tokens(self, alphabet: Sequence[Variable]) -> Tokens:
        """The texts in an alphabet. Any other character is missing."""
        shape = self._shape()
        check_size(1, shape)
        known = [ord(variable.name) for variable in alphabet]
        kind = np.min_scalar_type(MISSING - len(known))
        code_of = np.full(max(known, default=0) + 2, MISSING, kind)
        code_of[known] = range(len(known))
        chunks = [code_of.take(points, mode="clip") for points in self._code_points()]
        letters = np.concatenate([code_of[:0], *chunks])
        gaps = np.diff(self.starts, append=shape[0] * shape[1]) - self.lengths
        is_letter = np.tile([True, False], len(self)).repeat(np.ravel([self.lengths, gaps], "F"))
        codes = np.full(len(is_letter), MISSING, kind)
        codes[is_letter] = letters
        return Tokens(tuple(alphabet), self.axes, codes.reshape(shape))

    def bits(self, variables: Sequence[Variable]) -> Bits:
        """The texts as one packed row for each character of an alphabet."""
        check_size(len(variables), self._shape())
        return self.tokens(variables).bits()

    def locate(self, cells: NDArray[np.intp]) -> NDArray[np.intp]:
        """Cells of the grid as (document, position in it)."""
        if self.stacked:
            return cells
        owners = np.searchsorted(self.starts, cells[:, 1], "right") - 1
        return np.column_stack([owners, cells[:, 1] - self.starts[owners]])

    def _shape(self) -> tuple[int, int]:
        if self.stacked:
            return len(self), int(self.lengths.max(initial=0))
        return 1, int((self.starts + self.lengths).max(initial=0))

    def _code_points(self) -> Iterator[NDArray[np.uint32]]:
        text = "".join(self.texts)
        for start in range(0, len(text), _CHUNK):
            chunk = text[start : start + _CHUNK]
            yield np.frombuffer(chunk.encode("utf-32-le", "surrogatepass"), "<u4")
