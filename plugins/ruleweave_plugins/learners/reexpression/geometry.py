"""The leaves and bounding boxes of a language's variables, whatever the size of the grid."""

from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.grids.bits import Shift
from ruleweave.grids.relations import State

Int64s = NDArray[np.int64]


class Measures(NamedTuple):
    """Each variable's least and greatest shifts along each axis, and its number of leaves.

    `reach` is the widest gap along each axis between the boxes of an expression's members.
    """

    lows: Int64s
    highs: Int64s
    leaves: Int64s
    reach: Int64s


def measure(members: NDArray[np.int32], inputs: int, expressions: int) -> Measures:
    """The measures of the variables, from a table of members: see `Language.members`."""
    size, axes = inputs + expressions, members.shape[1] - 4
    lows, highs = np.zeros((2, size, axes), np.int64)
    measures = Measures(lows, highs, np.zeros(size, np.int64), np.zeros(axes, np.int64))
    measures.leaves[:inputs] = 1
    _measure(members, inputs, *measures)
    return measures


@jit
def _measure(
    members: NDArray[np.int32],
    inputs: int,
    lows: Int64s,
    highs: Int64s,
    leaves: Int64s,
    reach: Int64s,
) -> None:
    first = 0
    for row in range(len(members)):
        new, old = inputs + members[row, 0], members[row, 2]
        if members[row, 0] != members[first, 0]:
            first = row
        if not members[row, 1]:  # the count saturates, so that a damaged file cannot overflow it
            leaves[new] = min(leaves[new] + (leaves[old] if members[row, 3] else 1), 2**40)
        for axis in range(len(reach)):
            low = lows[old, axis] + members[row, 4 + axis]
            high = highs[old, axis] + members[row, 4 + axis]
            lows[new, axis], highs[new, axis] = (
                min(lows[new, axis], low),
                max(highs[new, axis], high),
            )
            for earlier in range(first, row):
                other, steps = members[earlier, 2], members[earlier, 4 + axis]
                gap = max(low - highs[other, axis] - steps, lows[other, axis] + steps - high)
                reach[axis] = max(reach[axis], gap)


class Geometry:
    """Opens expressions into their parts."""

    def __init__(self, axes: int, inputs: int, members: NDArray[np.int32]) -> None:
        self.origin, self.inputs, self._table = (0,) * axes, inputs, members
        self._starts = np.append(np.flatnonzero(np.diff(members[:, 0], prepend=-1)), len(members))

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
            index = variable - self.inputs
            rows = self._table[self._starts[index] : self._starts[index + 1]].tolist()
            for _, is_context, member, value, *steps in rows:
                if is_context and not with_context:
                    continue
                part = State(member, moved(shift, tuple(steps)), value)
                if part.value and part.variable >= self.inputs and part not in found:
                    waiting.append(part[:2])
                found.add(part)
        return found


def moved(shift: Shift, by: Shift) -> Shift:
    return tuple(map(add, shift, by))
