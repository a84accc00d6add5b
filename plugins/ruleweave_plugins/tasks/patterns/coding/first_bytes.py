"""Coding a token's first byte, given the one, two and four bytes before it.

Each bit's chance starts from its counts with no context. Each longer context then moves it
towards its own counts, the further the more often it has been seen.
"""

from typing import Any

import numpy as np

from ruleweave.compiled import jit
from ruleweave_plugins.tasks.patterns.coding.range_coder import Bytes, Counts, code_bit

_CONTEXTS, _LONGEST = 4, 4
_PRIME = 16_777_213
"""Folds the longest context into 24 bits."""
_CERTAIN = 1 << 16
_STRENGTH, _STRENGTH_IF_UNANIMOUS = 12, 4
"""How many sightings the shorter context counts for. One that never varied is trusted sooner."""
_MEMORY = 80
"""A context's counts are halved when they reach this."""
_MOST_ROWS = 1 << 24


def byte_counts(length: int) -> Counts:
    """The table in which the contexts of a text of this length are hashed."""
    return np.zeros((min(max(1 << 16, 16 << length.bit_length()), _MOST_ROWS), 2), np.int16)


@jit
def code_byte(coder: Any, stream: Bytes, counts: Counts, text: Bytes, cell: int, byte: int) -> int:
    """The byte at a cell. The text before that cell is known."""
    before = 0
    for earlier in range(max(0, cell - _LONGEST), cell):
        before = before << 8 | int(text[earlier])
    high = _code_nibble(coder, stream, counts, before, 16, byte >> 4)
    return high << 4 | _code_nibble(coder, stream, counts, before, high, byte & 15)


@jit
def _code_nibble(
    coder: Any, stream: Bytes, counts: Counts, before: int, high: int, nibble: int
) -> int:
    """Four bits. For each context, the 15 nodes of their tree lie in one cache line."""
    rows = (
        _first_row(0, 0, high, len(counts)),
        _first_row(1, before & 0xFF, high, len(counts)),
        _first_row(2, before & 0xFFFF, high, len(counts)),
        _first_row(3, before % _PRIME, high, len(counts)),
    )
    node = 1
    for place in range(3, -1, -1):
        chance = _CERTAIN // 2
        for row in rows:
            zeros, ones = int(counts[row + node, 0]), int(counts[row + node, 1])
            strength = _STRENGTH if zeros and ones else _STRENGTH_IF_UNANIMOUS
            chance = (zeros * _CERTAIN + strength * chance) // (zeros + ones + strength)
        chance = min(max(chance, 16), _CERTAIN - 16)
        bit = code_bit(coder, stream, chance, _CERTAIN, nibble >> place & 1)
        for row in rows:
            if counts[row + node, 0] + counts[row + node, 1] >= _MEMORY:
                counts[row + node, 0] //= 2
                counts[row + node, 1] //= 2
            counts[row + node, bit] += 1
        node = 2 * node + bit
    return node - 16


@jit
def _first_row(number: int, context: int, high: int, rows: int) -> int:
    key = (context * 17 + high) * _CONTEXTS + number
    return (key * 0x9E3779B1 >> 12 << 4) & (rows - 1)
