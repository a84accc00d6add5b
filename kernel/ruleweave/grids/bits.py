"""Binary variables on a grid, packed 64 cells to a word. A table is a grid of one axis."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ruleweave.errors import InputError

MISSING = -1
"""The state of a cell whose value was never known."""
ELIMINATED = -2
"""The state of a cell whose value follows from other variables."""

Shift = tuple[int, ...]
"""Steps along each axis of a grid, in the grid's order."""
Rows = NDArray[np.uint64]


@attrs.frozen
class Variable:
    """One bit at each cell.

    `source` is the column or alphabet that it came from. `exclusive` variables of one source are
    siblings, of which at most one is 1 at a cell. It is constant along the axes that it `lacks`.
    `prior` is its chance of being 1, before any data is seen.
    """

    name: str
    source: str = attrs.field(default=attrs.Factory(lambda self: self.name, takes_self=True))
    exclusive: bool = False
    lacks: tuple[str, ...] = ()
    prior: float = 0.5


@attrs.frozen
class Grid:
    """Named axes and their sizes, in NumPy's order. The first axis counts the samples.

    `margins` are blank cells after the end of each axis, which keep a shift from wrapping.
    """

    axes: tuple[str, ...]
    shape: tuple[int, ...]
    margins: tuple[int, ...] = attrs.field(
        default=attrs.Factory(lambda self: (0,) * len(self.axes), takes_self=True)
    )

    @property
    def padded(self) -> tuple[int, ...]:
        """The shape, with the margins."""
        return tuple(size + margin for size, margin in zip(self.shape, self.margins, strict=True))

    @property
    def strides(self) -> tuple[int, ...]:
        """The number of bits in one step along each axis."""
        return tuple(math.prod(self.padded[axis + 1 :]) for axis in range(len(self.axes)))

    @property
    def words(self) -> int:
        """The length of a packed row."""
        return -(-math.prod(self.padded) // 64)

    @property
    def _inside(self) -> tuple[slice, ...]:
        return (slice(None), *map(slice, self.shape))

    def reaching(self, reach: Sequence[int]) -> "Grid":
        """With margins that keep shifts of up to `reach` from wrapping into the next line."""
        margins, has_next = [], False
        for size, margin, steps in zip(self.shape, self.margins, reach, strict=True):
            margins.append(max(margin, int(steps) if has_next else 0))
            has_next = has_next or size > 1 or steps > 0
        return Grid(self.axes, self.shape, tuple(margins))

    def repeats(self, variable: Variable) -> int:
        """How many cells hold each value of a variable: more than one if it lacks axes."""
        return max(1, math.prod(self.shape[self.axes.index(axis)] for axis in variable.lacks))

    def pack(self, cells: ArrayLike) -> Rows:
        """Booleans that broadcast to (count, *shape), as packed rows."""
        cells = np.asarray(cells, bool)
        if any(self.margins) or cells.shape[1:] != self.shape:
            given, cells = cells, np.zeros((len(cells), *self.padded), bool)
            cells[self._inside] = given
        flat = np.ascontiguousarray(cells).reshape(len(cells), math.prod(self.padded))
        packed = np.packbits(flat, axis=1, bitorder="little")
        rows = np.zeros((len(cells), self.words), np.uint64)
        rows.view(np.uint8)[:, : packed.shape[1]] = packed
        return rows

    def unpack(self, rows: Rows) -> NDArray[np.bool_]:
        """Packed rows as booleans of shape (count, *shape)."""
        octets = np.ascontiguousarray(rows).view(np.uint8)
        flat = np.unpackbits(octets, axis=1, count=math.prod(self.padded), bitorder="little")
        return flat.view(bool).reshape(len(rows), *self.padded)[self._inside]


@attrs.frozen(eq=False)
class Bits:
    """Variables on a grid. Each array has one packed row per variable: cell i is bit i % 64 of
    word i // 64, counting in raster order over `grid.padded`.

    A cell is in `ones` or `zeros` (it is defined), in `missing`, or in none (it is eliminated).
    A variable is repeated along the axes that it lacks.
    """

    variables: tuple[Variable, ...]
    grid: Grid
    ones: Rows
    zeros: Rows
    missing: Rows

    def __attrs_post_init__(self) -> None:
        shape = (len(self.variables), self.grid.words)
        for rows in (self.ones, self.zeros, self.missing):
            if rows.shape != shape or rows.dtype != np.uint64:
                raise ValueError(f"expected uint64 rows of shape {shape}, found {rows.shape}")

    @classmethod
    def from_arrays(
        cls,
        variables: Sequence[Variable],
        arrays: Iterable[ArrayLike],
        axes: Sequence[str] = ("row",),
        shape: Sequence[int] | None = None,
    ) -> "Bits":
        """Pack one array of 0, 1, MISSING and ELIMINATED for each variable.

        An array has the `axes` that its variable does not lack. With `shape`, the arrays may come
        from a generator, and only one is held at a time.
        """
        if shape is None:
            arrays = list(arrays)
            sizes = [_spread(*pair, axes).shape for pair in zip(variables, arrays, strict=True)]
            shape = np.broadcast_shapes((1,) * len(axes), *sizes)
        grid = Grid(tuple(axes), tuple(map(int, shape)))
        ones, zeros, missing = (np.zeros((len(variables), grid.words), np.uint64) for _ in range(3))
        for index, (variable, array) in enumerate(zip(variables, arrays, strict=True)):
            states = _spread(variable, array, axes)
            ones[index], zeros[index], missing[index] = grid.pack(
                [states == 1, states == 0, states == MISSING]
            )
        return cls(tuple(variables), grid, ones, zeros, missing)

    @classmethod
    def from_rows(cls, matrix: ArrayLike, variables: Sequence[Variable] | None = None) -> "Bits":
        """A table from a (rows, variables) matrix of 0, 1, MISSING and ELIMINATED."""
        states = np.ascontiguousarray(np.asarray(matrix).T)
        variables = variables or [Variable(f"x{index}") for index in range(len(states))]
        grid = Grid(("row",), states.shape[1:])
        return cls(tuple(variables), grid, *(grid.pack(states == s) for s in (1, 0, MISSING)))

    def __len__(self) -> int:
        """The number of samples."""
        return self.grid.shape[0]

    def __eq__(self, other: Any) -> bool:
        """Whether the variables and all their states agree, whatever the margins."""
        return (
            isinstance(other, Bits)
            and (self.variables, self.grid.axes) == (other.variables, other.grid.axes)
            and np.array_equal(self.states(), other.states())
        )

    def states(self, which: Sequence[int] | slice = slice(None)) -> NDArray[np.int8]:
        """0, 1, MISSING or ELIMINATED at each cell: shape (variables, *grid.shape)."""
        picked = which if isinstance(which, slice) else np.array(which, np.intp)
        ones, zeros, missing = (
            self.grid.unpack(rows[picked]).view(np.int8)
            for rows in (self.ones, self.zeros, self.missing)
        )
        return (3 * ones + 2 * zeros + missing + ELIMINATED).astype(np.int8, copy=False)

    def positions(self, variable: int) -> NDArray[np.intp]:
        """The cells where a variable is 1, in raster order: shape (count, axes)."""
        if not len(cells := cells_of(self.ones[variable])):
            return np.zeros((0, len(self.grid.axes)), np.intp)
        return np.transpose(np.unravel_index(cells, self.grid.padded))

    def totals(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """How many ones and zeros each variable has, counting a repeated value once."""
        repeats = np.array([self.grid.repeats(variable) for variable in self.variables], np.int64)
        ones, zeros = (
            np.bitwise_count(rows).sum(axis=1, dtype=np.int64) for rows in (self.ones, self.zeros)
        )
        return ones // repeats, zeros // repeats

    @property
    def uses(self) -> NDArray[np.int64]:
        """How often each variable is 1."""
        return self.totals()[0]

    def entropy(self) -> float:
        """The naive entropy in bits: what the defined states cost, each variable coded alone."""
        ones, zeros = self.totals()
        whole, *parts = (n * np.log2(np.maximum(n, 1)) for n in (ones + zeros, ones, zeros))
        return float(np.sum(whole - parts[0] - parts[1]))

    def siblings(self) -> list[list[int]]:
        """The groups of variables that exclude each other."""
        groups: dict[str, list[int]] = {}
        for index, variable in enumerate(self.variables):
            if variable.exclusive:
                groups.setdefault(variable.source, []).append(index)
        return list(groups.values())

    def chained(self) -> "Bits":
        """With each 0 eliminated that a later sibling's 1 implies.

        Taken as independent, the bits of a category then give exactly its own distribution.
        """
        groups = self.siblings()
        if not groups:
            return self
        zeros = self.zeros.copy()
        for group in groups:
            zeros[group[-2::-1]] &= ~np.bitwise_or.accumulate(self.ones[group[:0:-1]])
        return attrs.evolve(self, zeros=zeros)

    def take(self, samples: ArrayLike) -> "Bits":
        """Some of the samples, chosen by their indices or by a mask."""
        chosen = np.arange(len(self))[np.asarray(samples)] if np.size(samples) else np.arange(0)
        grid = Grid(self.grid.axes, (len(chosen), *self.grid.shape[1:]))
        return self._repacked(grid, chosen)

    def with_margins(self, margins: Shift) -> "Bits":
        """The same states, packed with other margins."""
        if margins == self.grid.margins:
            return self
        return self._repacked(attrs.evolve(self.grid, margins=margins), slice(None))

    def _repacked(self, grid: Grid, samples: NDArray[np.intp] | slice) -> "Bits":
        planes = [np.zeros((len(self.variables), grid.words), np.uint64) for _ in range(3)]
        batch = 1 + 2**16 // (1 + self.grid.words)  # unpacked, a batch takes about 4 MB
        for target, source in zip(planes, (self.ones, self.zeros, self.missing), strict=True):
            for start in range(0, len(source), batch):
                if (rows := source[start : start + batch]).any():
                    target[start : start + batch] = grid.pack(self.grid.unpack(rows)[:, samples])
        return Bits(self.variables, grid, *planes)


def cells_of(row: Rows) -> NDArray[np.int64]:
    """The cells that are set in a packed row."""
    words = np.flatnonzero(row)
    found = np.flatnonzero(np.unpackbits(row[words].view(np.uint8), bitorder="little"))
    return np.asarray(words[found >> 6] * 64 + (found & 63))


def _spread(variable: Variable, array: ArrayLike, axes: Sequence[str]) -> NDArray[Any]:
    """The array, with a length of 1 along each axis that its variable lacks."""
    states, own = np.asarray(array), [axis for axis in axes if axis not in variable.lacks]
    if states.ndim != len(own) or len(own) + len(variable.lacks) != len(axes):
        raise InputError(
            f"{variable.name!r} should have the axes ({', '.join(own)}), "
            f"but its array has the shape {states.shape}"
        )
    return np.expand_dims(states, [axes.index(axis) for axis in variable.lacks])
