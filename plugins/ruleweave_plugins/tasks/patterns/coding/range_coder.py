"""A binary range coder, and adaptive flags and numbers on top of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit

Bytes = NDArray[np.uint8]
Counts = NDArray[np.int16]
"""A row for each context: how often it was followed by 0, and by 1."""

CODER = np.dtype(
    [
        ("is_reading", "i8"),
        ("low", "i8"),  # a writer's lower bound; a reader's distance above it
        ("range", "i8"),
        ("position", "i8"),  # in the stream
    ]
)
NUMBER_CONTEXTS = 32 * 9
"""The rows of counts that `code_number` uses."""
_RANGE_BYTES = 7
_TOP, _BOTTOM = 1 << 8 * _RANGE_BYTES, 1 << 8 * (_RANGE_BYTES - 1)
_MEMORY = 1000


def start(stream: Bytes, is_reading: bool) -> NDArray[Any]:
    """An array of one coder, at the start of a stream."""
    if not is_reading:
        return np.array([(False, 0, _TOP, 0)], CODER)
    first = stream[:_RANGE_BYTES].tobytes().ljust(_RANGE_BYTES, b"\0")
    return np.array([(True, int.from_bytes(first), _TOP, _RANGE_BYTES)], CODER)


@jit
def finish(coder: Any, stream: Bytes) -> int:
    """Write the last byte, and return how many the stream needed. A reader adds zeros to it."""
    coder["low"] += _BOTTOM - 1
    _shift(coder, stream)
    return int(coder["position"])


@jit
def code_bit(coder: Any, stream: Bytes, zero_weight: int, total: int, bit: int) -> int:
    """A bit whose chance of being 0 is `zero_weight / total`."""
    split = coder["range"] // total * zero_weight
    if coder["is_reading"]:
        bit = int(coder["low"] >= split)
    if bit:
        coder["low"] += -split if coder["is_reading"] else split
        coder["range"] -= split
    else:
        coder["range"] = split
    while coder["range"] < _BOTTOM:
        _shift(coder, stream)
    return bit


@jit
def _shift(coder: Any, stream: Bytes) -> None:
    """Move on by one byte. A writer whose stream is full only counts."""
    position = coder["position"]
    if coder["is_reading"]:
        coder["low"] = coder["low"] << 8 | (int(stream[position]) if position < len(stream) else 0)
    else:
        if position < len(stream):
            top, earlier = coder["low"] // _BOTTOM, position
            while top > 255:  # carry into the bytes already written
                stream[earlier] = top & 255
                earlier -= 1
                top = int(stream[earlier]) + 1
            stream[earlier] = top
        coder["low"] = coder["low"] % _BOTTOM << 8
    coder["range"] <<= 8
    coder["position"] += 1


@jit
def code_flag(coder: Any, stream: Bytes, counts: Counts, context: int, bit: int) -> int:
    """A bit that is as likely as it has lately been common in its context."""
    zeros, ones = int(counts[context, 0]), int(counts[context, 1])
    bit = code_bit(coder, stream, 2 * zeros + 1, 2 * (zeros + ones) + 2, bit)
    if zeros + ones >= _MEMORY:
        counts[context, 0], counts[context, 1] = zeros // 2, ones // 2
    counts[context, bit] += 1
    return bit


@jit
def code_number(coder: Any, stream: Bytes, counts: Counts, number: int) -> int:
    """A number below 2**31, in an Elias gamma code whose length and first three digits adapt."""
    digits = 0
    while digits < 31 and code_flag(coder, stream, counts, digits, int(number + 1 >> digits > 1)):
        digits += 1
    found = 1
    for place in range(digits - 1, -1, -1):
        bit = number + 1 >> place & 1
        if found < 8:
            bit = code_flag(coder, stream, counts, 32 + 8 * digits + found, bit)
        else:
            bit = code_bit(coder, stream, 1, 2, bit)
        found = 2 * found + bit
    return found - 1
