"""Turning a spec's statements into relations among the variables of some data."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import attrs
from lark import Token

from ruleweave.errors import InputError, unknown
from ruleweave.grids.bits import Shift, Variable
from ruleweave.grids.relations import MAX_COMBINATIONS, MAX_MEMBERS, MAX_SHIFT, Member, Relation
from ruleweave.grids.spec import EVERYTHING, Definition, Reference, Spec, Use, parse_spec
from ruleweave.options import STORED, choose

MAX_RELATIONS = 100_000


@attrs.frozen(slots=False)
class SpecRelations:
    """The relations of a spec, given as a `file` or as `text`."""

    file: Path | None = None
    text: str = ""
    example: ClassVar = {"text": "pairs(t) = (*(t), *(t))"}

    @cached_property
    def spec(self) -> Spec:
        """The parsed spec."""
        return parse_spec(self.file or self.text)

    def relations(self, variables: Sequence[Variable], axes: Sequence[str]) -> list[Relation]:
        """The spec's relations, with shifts in the order of the data's axes."""
        return _Scope(self.spec, variables, axes).relations()


class _Scope:
    """What a spec's names mean for one set of variables and axes."""

    def __init__(self, spec: Spec, variables: Sequence[Variable], axes: Sequence[str]) -> None:
        self.spec, self.variables, self.axes = spec, variables, axes
        self.places = self._place_axes()
        self.sets: dict[str, tuple[int, ...]] = {v.name: (at,) for at, v in enumerate(variables)}
        sources: dict[str, list[int]] = {}
        for index, variable in enumerate(variables):
            sources.setdefault(variable.source, []).append(index)
        self.sets |= {source: tuple(members) for source, members in sources.items()}
        target = self.sets.pop(spec.target or "", ())
        self.everything = tuple(at for at in range(len(variables)) if at not in target)
        for name, members in spec.groups.items():
            self.sets[name.value] = self._union(members)
        for name, span in spec.spans.items():
            self._check_span(name, span)

    def relations(self) -> list[Relation]:
        found: list[Relation] = []
        combinations = 0
        for statement in self.spec.statements:
            is_use = isinstance(statement, Use)
            name = statement.generator if isinstance(statement, Use) else statement.name
            made = self._use(statement) if isinstance(statement, Use) else self._define(statement)
            for relation in made:
                found.append(relation)
                combinations += math.prod(len(member.variables) for member in relation.members)
                if combinations > MAX_COMBINATIONS or (len(found) > MAX_RELATIONS and not is_use):
                    raise self.spec.error(
                        f"a spec may stand for at most {MAX_RELATIONS:,} relations and "
                        f"{MAX_COMBINATIONS:,} combinations of variables",
                        name,
                    )
        if not self.spec.statements:
            raise InputError("the spec names no relation", self.spec.source)
        return found

    def _place_axes(self) -> dict[str, int]:
        """The data's axis for each of the spec's. New names take the others, innermost first."""
        inward = list(reversed(self.axes))
        unnamed = (axis for axis in inward if axis not in self.spec.axes)
        places = {}
        for name in self.spec.axes:
            axis = name if name in self.axes else next(unnamed, None)
            if axis is None:
                raise self.spec.error(f"the data has only the axes {', '.join(inward)}", name)
            places[name.value] = self.axes.index(axis)
        return places or {axis: self.axes.index(axis) for axis in inward}

    def _axis(self, name: Token) -> int:
        if name not in self.places:
            raise self.spec.error(unknown("axis", name.value, self.places), name)
        return self.places[name]

    def _check_span(self, name: Token, span: Sequence[Token]) -> None:
        declared = {self._axis(axis) for axis in span}
        for index in self._set(name) if name != self.spec.target else ():
            lacks = self.variables[index].lacks
            own = {axis: at for axis, at in self.places.items() if self.axes[at] not in lacks}
            if declared != set(own.values()):
                raise self.spec.error(f"in the data, {name.value!r} is over {', '.join(own)}", name)

    def _set(self, name: Token) -> tuple[int, ...]:
        if name.type == EVERYTHING:
            return self.everything
        if name == self.spec.target:
            raise self.spec.error(f"the target {name.value!r} cannot be part of a relation", name)
        if name not in self.sets:
            known = [v.source for v in self.variables] + [n.value for n in self.spec.groups]
            raise self.spec.error(unknown("variable", name.value, known), name)
        return self.sets[name]

    def _union(self, names: Sequence[Token]) -> tuple[int, ...]:
        return tuple(sorted({index for name in names for index in self._set(name)}))

    def _define(self, definition: Definition) -> Iterator[Relation]:
        if len(definition.members) > MAX_MEMBERS:
            raise self.spec.error(f"a relation has at most {MAX_MEMBERS} members", definition.name)
        shifts = [self._shift(member) for member in definition.members]
        if any(max(steps) - min(steps) > MAX_SHIFT for steps in zip(*shifts, strict=True)):
            cause = f"the members of a relation are at most {MAX_SHIFT} steps apart"
            raise self.spec.error(cause, definition.name)
        looped = [loop.name for loop in definition.loops]
        for values in itertools.product(*(self._values(loop.values) for loop in definition.loops)):
            bound = dict(zip(looped, values, strict=True))
            members = (
                self._member(member.name, bound.get(member.name) or self._set(member.name), shift)
                for member, shift in zip(definition.members, shifts, strict=True)
            )
            yield Relation(tuple(members))

    def _values(self, names: Sequence[Token]) -> list[tuple[int, ...]]:
        """What a loop runs over: the names listed, or the members of the one name."""
        if len(names) > 1:
            return [self._set(name) for name in names]
        if names[0] in self.spec.groups:
            return [self._set(name) for name in self.spec.groups[names[0]]]
        return [(index,) for index in self._set(names[0])]

    def _shift(self, member: Reference) -> Shift:
        steps = [0] * len(self.axes)
        for term in member.terms:
            if isinstance(term.direction, Token):
                steps[self._axis(term.direction)] += term.times
                continue
            if len(term.direction) > len(self.places):
                cause = f"this shift has more parts than the axes {', '.join(self.places)}"
                raise self.spec.error(cause, member.name)
            for place, step in zip(self.places.values(), term.direction, strict=False):
                steps[place] += term.times * step
        return tuple(steps)

    def _member(self, name: Token, variables: tuple[int, ...], shift: Shift) -> Member:
        moved = {axis for axis, steps in zip(self.axes, shift, strict=True) if steps}
        for variable in (self.variables[index] for index in variables if moved):
            for axis in sorted(moved.intersection(variable.lacks)):
                raise self.spec.error(f"{variable.name!r} has no axis {axis} to shift along", name)
        return Member(variables, shift)

    def _use(self, use: Use) -> Iterator[Relation]:
        """A generator sees only the variables named, so any generator can be restricted."""
        chosen = self._union(use.names) if use.names else self.everything
        try:
            if use.generator == "spec":
                raise InputError("a spec cannot use another spec")
            generator = choose("relations", {**use.options, "name": use.generator.value}, STORED)
            made = generator.plugin.relations([self.variables[at] for at in chosen], self.axes)
            for relation in made:
                yield Relation(
                    tuple(
                        Member(tuple(chosen[at] for at in member.variables), member.shift)
                        for member in relation.members
                    )
                )
        except InputError as error:
            raise self.spec.error(str(error), use.generator) from None
