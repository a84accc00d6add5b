"""The geometry of an expression: its leaves, its bounding box, and where it overlaps itself.

A leaf is one integer: its offset, then the group of its variable. A variable's leaves are sorted.
Two leaves clash if they are equal, since one cell holds one state of each group.
"""

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.relations import MAX_AXES
from ruleweave_plugins.learners.reexpression.rows.parse import (
    MAX_EXTENT,
    Parse,
    offset_of,
    steps_along,
)
from ruleweave_plugins.learners.reexpression.rows.words import (
    GUARD,
    ONE,
    Row,
    clear,
    inner,
    part,
    set_run,
)
from ruleweave_plugins.learners.reexpression.search import Records

GROUP_BITS = 26
GROUP = (1 << GROUP_BITS) - 1
Integers = NDArray[np.int64]


@part
def outline(parse: Parse, variable: int) -> bool:
    """Work out a new expression's record from its members. False if it is too long."""
    new, members = parse.variables[variable], parse.members[variable]
    first = parse.variables[members[0].variable]
    new.group, new.lacks, new.repeats = variable, first.lacks, first.repeats
    new.leaf_start = new.leaf_stop = parse.variables[variable - 1].leaf_stop + 1
    parse.leaves[new.leaf_start - 1] = variable  # its only leaf, when it is required to be 0
    new.solid = 0
    for slot in range(new.arity):
        member = members[slot]
        old = parse.variables[member.variable]
        member.offset = offset_of(member.code, parse.axes)
        if old.lacks != new.lacks:
            continue
        new.solid |= old.solid
        added = parse.leaves[old.leaf_start : old.leaf_stop]
        if old.arity and not member.value:
            added = parse.leaves[old.leaf_start - 1 : old.leaf_start]
        new.leaf_stop += len(added)
        _merge(parse.leaves[new.leaf_start : new.leaf_stop], added, member.offset << GROUP_BITS)
    new.span = _enclose(parse.boxes, variable, members[: new.arity], parse.axes)
    return bool(new.span >= 0)


@inner
def _merge(leaves: Integers, added: Integers, moved: int) -> None:
    """Merge sorted leaves into others, which have room for them at their end."""
    old, new = len(leaves) - len(added) - 1, len(added) - 1
    while new >= 0:
        if old >= 0 and leaves[old] > added[new] + moved:
            leaves[old + new + 1] = leaves[old]
            old -= 1
        else:
            leaves[old + new + 1] = added[new] + moved
            new -= 1


@inner
def _enclose(boxes: Integers, variable: int, members: Records, axes: Records) -> int:
    """Set the bounding box, and return its span, or -1 if it is too long."""
    span = 0
    for axis in range(MAX_AXES):
        low = high = 0
        for slot in range(len(members)):
            steps = steps_along(members[slot].code, axis)
            low = min(low, boxes[members[slot].variable, 0, axis] + steps)
            high = max(high, boxes[members[slot].variable, 1, axis] + steps)
        if high - low >= MAX_EXTENT:
            return -1
        boxes[variable, 0, axis], boxes[variable, 1, axis] = low, high
        span += (high - low) * axes[axis].stride
    return span


@inner
def mark_fits(row: Row, box: Integers, axes: Records) -> None:
    """Set exactly the cells at which a bounding box lies inside the grid."""
    clear(row)
    start, stop = GUARD - box[0, 4], GUARD + axes[4].length - box[1, 4]
    planes = int(start < stop)
    for axis in range(3):
        planes *= max(0, axes[axis].length - box[1, axis] + box[0, axis])
    for plane in range(planes):
        line = -box[0, 3] * axes[3].stride
        for axis in range(3):
            plane, steps = divmod(plane, axes[axis].length - box[1, axis] + box[0, axis])
            line += (steps - box[0, axis]) * axes[axis].stride
        for _ in range(axes[3].length - box[1, 3] + box[0, 3]):
            set_run(row, line + start, line + stop)
            line += axes[3].stride


@inner
def mark_overlaps(pattern: Row, leaves: Integers) -> bool:
    """Set the distances ahead at which an expression clashes with itself. False if none."""
    clear(pattern)
    found = False
    for later in range(len(leaves)):
        for earlier in range(later):
            difference = leaves[later] - leaves[earlier]
            distance = difference >> GROUP_BITS
            if difference & GROUP == 0 and 0 < distance < 64 * len(pattern):
                pattern[distance >> 6] |= ONE << np.uint64(distance & 63)
                found = True
    return found


@inner
def clash(first: Integers, second: Integers, offset: int) -> bool:
    """Whether two variables share a leaf, when the second is at an offset from the first."""
    moved, i, j = offset << GROUP_BITS, 0, 0
    while i < len(first) and j < len(second):
        if first[i] == second[j] + moved:
            return True
        if first[i] < second[j] + moved:
            i += 1
        else:
            j += 1
    return False
