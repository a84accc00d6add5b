"""NumPy arrays as a grid: images, game logs, or any named arrays over named axes."""

import logging
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ruleweave.errors import InputError, unknown
from ruleweave.grids.bits import MISSING, Bits, Variable
from ruleweave.grids.relations import MAX_AXES

MAX_CELLS = 250_000_000
MAX_STATES = 2_000_000_000
"""The most cells times input variables."""
MAX_LEVELS = 64
IMAGE_AXES = ("image", "y", "x")
ROOMS_AXES = ("game", "turn", "y", "x")
_DEFAULT_AXES = {1: ("doc", "pos"), 2: IMAGE_AXES, 3: IMAGE_AXES}


@attrs.frozen(eq=False, slots=False)
class Cells:
    """Named arrays that broadcast to one shape. The first axis counts the samples.

    An array of zeros and one other value is a bit. One of other whole numbers or of text is a
    category, with a variable `name=level` for each level. NaN, "" and negatives are missing.
    The bits that `groups` names are one category too.
    """

    arrays: Mapping[str, NDArray[Any]]
    axes: tuple[str, ...]
    groups: Mapping[str, str] = attrs.Factory(dict)

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The size along each axis."""
        return np.broadcast_shapes(*(array.shape for array in self.arrays.values()))

    @property
    def kind(self) -> str:
        """What the cells are shown as."""
        if self.axes == ROOMS_AXES and self.groups:
            return "rooms"
        is_image = self.axes == IMAGE_AXES and [v.name for v in self.variables] == ["pixel"]
        return "image" if is_image else "arrays"

    def take(self, rows: NDArray[np.intp]) -> "Cells":
        """Some of the samples."""
        taken = {name: a[rows] if len(a) == len(self) else a for name, a in self.arrays.items()}
        return attrs.evolve(self, arrays=taken)

    def first(self, axis: str, count: int) -> "Cells":
        """Only the first steps along an axis."""
        if axis not in self.axes:
            raise InputError(unknown("axis", axis, self.axes))
        kept = tuple(slice(count if each == axis else None) for each in self.axes)
        return attrs.evolve(self, arrays={name: a[kept] for name, a in self.arrays.items()})

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The bits that the arrays stand for."""
        found = []
        for name, array in self.arrays.items():
            sizes = zip(self.axes, array.shape, self.shape, strict=True)
            lacks = tuple(axis for axis, own, whole in sizes if own == 1 != whole)
            if (levels := _levels(name, array)) is None:
                found.append(
                    Variable(name, self.groups.get(name, name), name in self.groups, lacks)
                )
            else:
                found += [Variable(f"{name}={level}", name, True, lacks) for level in levels]
        return tuple(found)

    def bits(self, variables: Sequence[Variable]) -> Bits:
        """The arrays as these variables, which may be a model's."""
        check_size(len(variables), self.shape)
        return Bits.from_arrays(variables, map(self._states, variables), self.axes, self.shape)

    def _states(self, variable: Variable) -> NDArray[np.int8]:
        name = variable.name if variable.name in self.arrays else variable.source
        if name not in self.arrays:
            raise InputError(f"the model needs an array called {name!r}")
        array = self.arrays[name]
        lacked = tuple(self.axes.index(axis) for axis in variable.lacks)
        if any(array.shape[axis] != 1 for axis in lacked):
            raise InputError(f"{name!r} should not vary along {', '.join(variable.lacks)}")
        array = array.squeeze(lacked)
        if name != variable.name:
            level = variable.name.removeprefix(f"{name}=")
            is_number = array.dtype.kind != "U" and level.isdecimal()
            ones = array == int(level) if is_number else array.astype(str) == level
        elif _levels(name, array) is None:
            ones = array > 0
        else:
            raise InputError(f"the model needs {name!r} as zeros and ones")
        return np.where(_missing(array), np.int8(MISSING), ones)


def as_cells(data: ArrayLike | Mapping[str, ArrayLike], axes: Sequence[str] | None = None) -> Cells:
    """Cells from one array (called `pixel`) or from named ones, whose dimensions are `axes`.

    An array with fewer dimensions spans the first axes. By default one dimension is a sequence,
    two are an image and three are a stack of images. An array of only -1 and 1 is a bit.
    """
    named = data if isinstance(data, Mapping) else {"pixel": data}
    arrays = {str(name): _array(name, each) for name, each in named.items()}
    depth = max((array.ndim for array in arrays.values()), default=0)
    if not depth or not all(array.size for array in arrays.values()):
        raise InputError("expected arrays with cells in them")
    if axes is None and depth not in _DEFAULT_AXES:
        raise InputError(f"name the `axes` of an array of {depth} dimensions")
    if axes is None and any(map(_is_colour_image, arrays.values())):
        raise InputError(
            "this looks like one colour image, not a stack of narrow ones; "
            "pass PIL.Image.fromarray(array), or name its `axes`"
        )
    axes = tuple(_DEFAULT_AXES[depth] if axes is None else axes)
    if not 0 < len(set(axes)) == len(axes) <= MAX_AXES:
        raise InputError(f"there must be from 1 to {MAX_AXES} axes, with distinct names")
    if len(axes) - depth not in (0, 1):
        raise InputError(f"expected the axes ({', '.join(axes)}), found {depth} dimension(s)")
    lone = (1,) * (len(axes) - depth)  # one sample, given without its axis
    arrays = {n: a.reshape(lone + a.shape + (1,) * (depth - a.ndim)) for n, a in arrays.items()}
    try:
        np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"the arrays' shapes do not agree: {shapes}") from None
    return Cells(arrays, axes)


def stacked(arrays: Sequence[NDArray[Any]]) -> NDArray[np.int8]:
    """Arrays of bits along a new first axis, each padded to the largest with missing cells."""
    shape = (len(arrays), *map(int, np.max([array.shape for array in arrays], axis=0)))
    check_size(1, shape)
    stack = np.full(shape, MISSING, np.int8)
    for layer, array in zip(stack, arrays, strict=True):
        layer[tuple(map(slice, array.shape))] = array
    return stack


def check_size(variables: int, shape: Sequence[int]) -> None:
    """Refuse a grid that would not fit in memory."""
    cells, sizes = math.prod(shape), " x ".join(f"{size:,}" for size in shape)
    if cells > MAX_CELLS:
        raise InputError(f"{sizes} cells exceed the limit of {MAX_CELLS:,}")
    if variables * cells > MAX_STATES:
        raise InputError(f"{variables} bits on {sizes} cells exceed the limit of {MAX_STATES:,}")


def _array(name: str, data: Any) -> NDArray[Any]:
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"the parts of {name!r} differ in shape") from None
    if array.dtype.kind not in "biufU":
        raise InputError(f"{name!r} should hold numbers or text, not {array.dtype}")
    if array.dtype.kind not in "if" or not (negative := array < 0).any():
        return array
    if (np.abs(array) == 1).all():
        return ~negative
    message = "Read the %d negative cell(s) of %r as missing."
    logging.getLogger("ruleweave").info(message, np.count_nonzero(negative), name)
    return array


def _is_colour_image(array: NDArray[Any]) -> bool:
    return array.shape[2:] in ((3,), (4,)) and array.dtype == np.uint8 and bool(array.max() > 127)


def _missing(array: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(array == "" if array.dtype.kind == "U" else ~(array >= 0))


def _levels(name: str, array: NDArray[Any]) -> list[str] | None:
    """The values of a category, or None for a bit."""
    if array.dtype.kind == "b":
        return None
    if array.dtype.kind != "U":
        positive = array[array > 0]
        if not positive.size or positive.min() == positive.max():
            return None
    values = np.unique(array[~_missing(array)])
    if array.dtype.kind == "U" and len(values) <= MAX_LEVELS:
        return [str(value) for value in values]
    if len(values) > MAX_LEVELS or not np.isfinite(values).all() or (values % 1).any():
        raise InputError(
            f"{name!r} should hold bits, or at most {MAX_LEVELS} whole numbers or words; "
            "cut grey levels first, as in `array > 127`"
        )
    return [str(int(value)) for value in values]
