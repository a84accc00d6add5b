"""Compiled operations on packed rows.

A row here begins and ends with a guard word of zeros, so a shifted read needs no special case at
either end. Reading a row "at an offset" gives, at bit i, its bit i + offset.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave_toolkit.counting import popcount

F = TypeVar("F", bound=Callable[..., Any])
Row = NDArray[np.uint64]
NONE, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
GUARD = 64


def entry(function: F) -> F:
    """Compile a function that allocates nothing. Without reference counts, slices are free."""
    return jit(allocates=False, no_cfunc_wrapper=True)(function)


def inner(function: F) -> F:
    """As `entry`, for a function that Python never calls, which halves its compile time."""
    return jit(allocates=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)(function)


def part(function: F) -> F:
    """For a part of one compiled function, which is compiled only there."""
    return jit(allocates=False, inline="always")(function)


def guarded(rows: NDArray[np.uint64], capacity: int) -> NDArray[np.uint64]:
    """A copy of some rows with their guards, and with blank rows up to `capacity`."""
    copy = np.zeros((capacity, rows.shape[1] + 2), np.uint64)
    copy[: len(rows), 1:-1] = rows
    return copy


@inner
def splice(low: np.uint64, high: np.uint64, bits: int) -> np.uint64:
    """The word that starts `bits` (0 to 63) into `low`, and runs on into `high`."""
    return (low >> np.uint64(bits)) | ((high << ONE) << np.uint64(63 - bits))


@inner
def overlap(length: int, offset: int) -> tuple[int, int]:
    """The range of words at which reading a row of this length at an offset finds anything."""
    words = offset >> 6
    start = min(max(1, -words), length - 1)
    return start, max(start, min(length - 1, length - 1 - words))


@inner
def clear(row: Row) -> None:
    for word in range(len(row)):
        row[word] = NONE


@inner
def copy_row(target: Row, source: Row) -> None:
    for word in range(len(target)):
        target[word] = source[word]


@inner
def set_run(row: Row, start: int, stop: int) -> None:
    """Set the bits from `start` up to `stop`, which is greater."""
    first, last = start >> 6, (stop - 1) >> 6
    head = ALL << np.uint64(start & 63)
    for word in range(first, last):
        row[word] |= head
        head = ALL
    row[last] |= head & (ALL >> np.uint64(63 - ((stop - 1) & 63)))


@entry
def widen(target: Row, source: Row, offset: int, is_fresh: bool) -> None:
    """Set the bits of `target` at which `source`, read at an offset, is set.

    The target may be the longer. If it `is_fresh`, what it held is forgotten.
    """
    start, stop = overlap(len(source), offset)
    written, read = target[start:stop], source[start + (offset >> 6) :]
    if is_fresh:
        clear(target[:start])
        clear(target[stop : len(source)])
    kept = NONE if is_fresh else ALL
    for word in range(len(written)):
        written[word] = written[word] & kept | splice(read[word], read[word + 1], offset & 63)


@inner
def narrow(target: Row, values: Row, defined: Row, offset: int, value: int) -> None:
    """Keep the bits of `target` at which a variable, read at an offset, is defined as `value`."""
    start, stop = overlap(len(target), offset)
    clear(target[:start])
    clear(target[stop:])
    written, flip = target[start:stop], NONE if value else ALL
    values, defined = values[start + (offset >> 6) :], defined[start + (offset >> 6) :]
    for word in range(len(written)):
        low = (values[word] ^ flip) & defined[word]
        high = (values[word + 1] ^ flip) & defined[word + 1]
        written[word] &= splice(low, high, offset & 63)


@inner
def count_shared(first: Row, second: Row) -> int:
    count = 0
    for word in range(len(first)):
        count += popcount(first[word] & second[word])
    return count


@inner
def lowest_bit(word: np.uint64) -> int:
    return popcount(~word & (word - ONE))


@inner
def strike(row: Row, pattern: Row, words: Row, position: int) -> None:
    """Clear the bits of `pattern` from `row`, counting them from `position`.

    `words` lists the pattern's words that have a bit, for a tall shape's pattern is mostly blank.
    """
    first, bits = position >> 6, np.uint64(position & 63)
    for word in words:
        at = first + np.int64(word)
        if at < len(row):
            row[at] &= ~(pattern[word] << bits)
        if at + 1 < len(row):
            row[at + 1] &= ~((pattern[word] >> ONE) >> (np.uint64(63) - bits))
