"""The leaves and bounding boxes of a language's variables, whatever the size of the grid."""

from collections.abc import Sequence
from functools import cached_property
from operator import add

from ruleweave.grids.bits import Shift
from ruleweave.grids.relations import Expression, State


class Geometry:
    def __init__(self, axes: int, inputs: int, expressions: Sequence[Expression]) -> None:
        self.origin, self.inputs, self.expressions = (0,) * axes, inputs, expressions

    def leaves(self, variable: int, with_context: bool = True) -> tuple[State, ...]:
        """The parts that are not opened further: inputs, and whatever is required to be 0."""
        if variable < self.inputs:
            return (State(variable, self.origin, 1),)
        parts = self.parts(variable, with_context)
        found = {part for part in parts if part.variable < self.inputs or not part.value}
        return tuple(sorted(found, key=lambda leaf: (leaf.shift, leaf.variable)))

    def parts(self, variable: int, with_context: bool = False) -> set[State]:
        """An expression's members and, for each that is required to be 1, its parts."""
        found: set[State] = set()
        waiting = [(variable, self.origin)]
        while waiting:
            variable, shift = waiting.pop()
            _, members, context, _ = self.expressions[variable - self.inputs]
            for member in members + context if with_context else members:
                part = State(member.variable, moved(shift, member.shift), member.value)
                if part.value and part.variable >= self.inputs and part not in found:
                    waiting.append(part[:2])
                found.add(part)
        return found

    @cached_property
    def boxes(self) -> list[tuple[Shift, Shift]]:
        """Each variable's least and greatest shifts. It exists only where they fit the grid."""
        boxes = [(self.origin, self.origin)] * self.inputs
        for expression in self.expressions:
            lows, highs = _member_boxes(boxes, expression)
            boxes.append((tuple(map(min, *lows)), tuple(map(max, *highs))))
        return boxes

    @cached_property
    def reach(self) -> Shift:
        """The widest gap along each axis between the boxes of an expression's members."""
        reach = self.origin
        for expression in self.expressions:
            lows, highs = _member_boxes(self.boxes, expression)
            gaps = map(int.__sub__, map(max, *lows), map(min, *highs))
            reach = tuple(map(max, reach, gaps))
        return reach


def moved(shift: Shift, by: Shift) -> Shift:
    return tuple(map(add, shift, by))


def _member_boxes(
    boxes: Sequence[tuple[Shift, Shift]], expression: Expression
) -> tuple[list[Shift], list[Shift]]:
    states = expression.members + expression.context
    return (
        [moved(boxes[state.variable][0], state.shift) for state in states],
        [moved(boxes[state.variable][1], state.shift) for state in states],
    )
