"""One alphabet on a grid, held as one code for each cell: text, tiles, or the ink of an image."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import MISSING, Bits, Grid, Variable, cells_of

BLANK = -3
"""The code of a cell that is known to hold no letter, such as the paper of a page."""


def is_alphabet(variables: tuple[Variable, ...]) -> bool:
    """Whether the variables all exclude each other, and vary along every axis."""
    sources = {each.source for each in variables}
    return len(sources) == 1 and all(each.exclusive and not each.lacks for each in variables)


@attrs.frozen(eq=False, slots=False)
class Tokens:
    """The letters of an `alphabet` on a grid and, after a parse, the tokens that they make.

    `codes` has the grid's shape. A cell holds the variable that is 1 there, which is below `size`,
    or else BLANK, MISSING, or ELIMINATED where a token that is held elsewhere covers it.
    """

    alphabet: tuple[Variable, ...]
    axes: tuple[str, ...]
    codes: NDArray[np.signedinteger[Any]]
    size: int = attrs.field(default=attrs.Factory(lambda self: len(self.alphabet), takes_self=True))

    @classmethod
    def from_bits(cls, bits: Bits) -> "Tokens":
        """The same letters, from bits whose variables are an alphabet."""
        grid = bits.grid
        codes = np.full(grid.padded, BLANK, np.min_scalar_type(BLANK - len(bits.variables)))
        flat = codes.reshape(-1)
        flat[cells_of(np.bitwise_or.reduce(bits.missing))] = MISSING
        for letter, ones in enumerate(bits.ones):
            cells = cells_of(ones)
            if letter and (flat[cells] >= 0).any():
                source = bits.variables[0].source
                raise InputError(
                    f"the bits of {source!r} exclude each other, but two are 1 at once"
                )
            flat[cells] = letter
        return cls(bits.variables, grid.axes, codes[tuple(map(slice, grid.shape))])

    @property
    def grid(self) -> Grid:
        """The axes and their sizes."""
        return Grid(self.axes, self.codes.shape)

    def bits(self) -> Bits:
        """The letters of tokens that are not yet parsed, as one packed row for each."""
        grid, codes = self.grid, self.codes.reshape(-1)
        cells = np.flatnonzero(codes >= 0)
        ones = np.zeros((len(self.alphabet), grid.words), np.uint64)
        words = codes[cells].astype(np.intp) * grid.words + (cells >> 6)
        np.add.at(ones.reshape(-1), words, np.uint64(1) << (cells & 63).astype(np.uint64))
        known, missing = grid.pack([self.codes != MISSING, self.codes == MISSING])
        return Bits(self.alphabet, grid, ones, known & ~ones, np.tile(missing, (len(ones), 1)))

    @cached_property
    def uses(self) -> NDArray[np.int64]:
        """How often each variable occurs."""
        return np.bincount(self.codes[self.codes >= 0], minlength=self.size)

    def positions(self, variable: int) -> NDArray[np.intp]:
        """The cells that hold a variable, in raster order: shape (count, axes)."""
        cells, starts = self._by_variable
        found = cells[starts[variable] : starts[variable + 1]]
        return np.transpose(np.unravel_index(found, self.codes.shape))

    def entropy(self) -> float:
        """The bits that the tokens and blanks cost, each coded by its frequency."""
        counts = np.append(self.uses, np.count_nonzero(self.codes == BLANK))
        counts = counts[counts > 0]
        return float(counts @ np.log2(counts.sum() / counts))

    @cached_property
    def _by_variable(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        is_held = self.codes >= 0
        order = np.argsort(self.codes[is_held], kind="stable")
        return np.flatnonzero(is_held)[order], np.append(0, np.cumsum(self.uses))
