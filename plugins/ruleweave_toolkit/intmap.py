"""A hash map for compiled code, from pairs of integers to integers: the edges of a tree."""

import numpy as np

from ruleweave.compiled import Int64Matrix, jit, struct

ABSENT = -1
_KEY, _VALUE = 0, 1
_GOLDEN = 0x61C8864680B583EB  # 2**64 over the golden ratio squared, which scatters the keys


@struct
class IntMap:
    """Open addressing. Both parts of a key, and the values, lie between 0 and 2**31."""

    slots: Int64Matrix  # a key of 0 marks a free slot
    size: int


@jit
def new_map() -> IntMap:
    """An empty map."""
    return IntMap(np.zeros((64, 2), np.int64), 0)


@jit(inline="always")
def _slot(slots: Int64Matrix, key: int) -> int:
    mask = len(slots) - 1
    slot = (key * _GOLDEN >> 32) & mask
    while slots[slot, _KEY] != key and slots[slot, _KEY] != 0:
        slot = (slot + 1) & mask
    return slot


@jit(inline="always")
def _key(first: int, second: int) -> int:
    return (int(first) << 31) + int(second) + 1


@jit(allocates=False)
def lookup(table: IntMap, first: int, second: int) -> int:
    """The pair's value, or ABSENT."""
    slots = table.slots
    slot = _slot(slots, _key(first, second))
    return int(slots[slot, _VALUE]) if slots[slot, _KEY] else ABSENT


@jit
def insert(table: IntMap, first: int, second: int, value: int) -> None:
    """Give a value to a pair that has none."""
    if 2 * table.size >= len(table.slots):
        old, table.slots = table.slots, np.zeros((2 * len(table.slots), 2), np.int64)
        for index in range(len(old)):
            if old[index, _KEY]:
                _fill(table.slots, old[index, _KEY], old[index, _VALUE])
    _fill(table.slots, _key(first, second), value)
    table.size += 1


@jit(allocates=False)
def _fill(slots: Int64Matrix, key: int, value: int) -> None:
    slot = _slot(slots, key)
    slots[slot, _KEY], slots[slot, _VALUE] = key, value
