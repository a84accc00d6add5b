"""The starting relations of the article's runs on tables, images and text."""

import itertools
from collections.abc import Iterator, Sequence

import attrs
from attrs.validators import ge, le, optional

from ruleweave.errors import InputError, unknown
from ruleweave.grids.bits import Shift, Variable
from ruleweave.grids.relations import MAX_SHIFT, Member, Relation

_RADIUS = [ge(1), le(MAX_SHIFT)]


@attrs.frozen
class AllPairs:
    """Every two variables at one cell.

    of: the columns, alphabets or bits to relate. By default all.
    """

    of: tuple[str, ...] = ()

    def relations(self, variables: Sequence[Variable], axes: Sequence[str]) -> Iterator[Relation]:
        chosen, here = _choose(self.of, variables), (0,) * len(axes)
        for index in range(len(chosen) - 1):
            later = Member(chosen[index + 1 :], here)
            yield Relation((Member(chosen[index : index + 1], here), later))


@attrs.frozen
class Neighbours:
    """Each variable, and each at a nearby cell of the same sample.

    of: the columns, alphabets or bits to relate. By default all.
    radius: how many cells away they may be.
    diagonals: whether they may be apart along several axes at once.
    width: for a table whose bits are the pixels of an image, row by row: how many are in a row.
    """

    of: tuple[str, ...] = ()
    radius: int = attrs.field(default=1, validator=_RADIUS)
    diagonals: bool = True
    width: int | None = attrs.field(default=None, validator=optional(ge(1)))

    def relations(self, variables: Sequence[Variable], axes: Sequence[str]) -> Iterator[Relation]:
        chosen = _choose(self.of, variables)
        if self.width is not None:
            return self._among_columns(chosen, self.width, (0,) * len(axes))
        shifts = ((0,) * (len(axes) > 1) + s for s in self._shifts(max(1, len(axes) - 1)))
        return (_pair(chosen, variables, axes, shift) for shift in shifts)

    def _shifts(self, axes: int) -> Iterator[Shift]:
        """One of each two opposite shifts."""
        for shift in itertools.product(range(-self.radius, self.radius + 1), repeat=axes):
            if shift > (0,) * axes and (self.diagonals or shift.count(0) == axes - 1):
                yield shift

    def _among_columns(self, pixels: Sequence[int], width: int, here: Shift) -> Iterator[Relation]:
        if len(pixels) % width:
            raise InputError(f"{len(pixels)} bits do not make rows of width {width}")
        shifts = list(self._shifts(2))
        for index, pixel in enumerate(pixels):
            near = (index + y * width + x for y, x in shifts if 0 <= index % width + x < width)
            others = tuple([pixels[other] for other in near if other < len(pixels)])
            yield Relation((Member((pixel,), here), Member(others, here)))


@attrs.frozen
class Successors:
    """Each variable, and each that follows it along the last axis.

    of: the columns, alphabets or bits to relate. By default all.
    radius: how many cells later it may be.
    """

    of: tuple[str, ...] = ()
    radius: int = attrs.field(default=1, validator=_RADIUS)

    def relations(self, variables: Sequence[Variable], axes: Sequence[str]) -> Iterator[Relation]:
        chosen = _choose(self.of, variables)
        for steps in range(1, self.radius + 1):
            yield _pair(chosen, variables, axes, (0,) * (len(axes) - 1) + (steps,))


def _choose(names: Sequence[str], variables: Sequence[Variable]) -> Sequence[int]:
    if not names:
        return range(len(variables))
    known = {name: None for each in variables for name in (each.source, each.name)}
    for name in names:
        if name not in known:
            raise InputError(unknown("variable", name, known))
    wanted = set(names)
    return tuple(i for i, each in enumerate(variables) if wanted & {each.source, each.name})


def _pair(
    chosen: Sequence[int], variables: Sequence[Variable], axes: Sequence[str], shift: Shift
) -> Relation:
    """Of the chosen variables, those that vary along the shift, with each other."""
    along = {axis for axis, steps in zip(axes, shift, strict=True) if steps}
    moving = tuple(index for index in chosen if along.isdisjoint(variables[index].lacks))
    return Relation((Member(moving, (0,) * len(axes)), Member(moving, shift)))
