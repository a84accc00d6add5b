"""Counting the bits that are set in packed rows."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from ruleweave.grids.bits import Rows


def popcount(word: Any) -> int:
    """The number of ones in a uint64. In compiled code it is one instruction, and vectorises."""
    return int(word).bit_count()


@intrinsic  # type: ignore[untyped-decorator]
def _ctpop(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, words: builder.ctpop(words[0])


@overload(popcount)  # type: ignore[untyped-decorator]
def _compiled_popcount(word: Any) -> Any:
    def count(word: Any) -> Any:
        return _ctpop(word)

    return count


def set_before(row: Rows, cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many cells of a packed row are set before each of these."""
    counts = np.bitwise_count(row).astype(np.int64)
    earlier = row[cells >> 6] & ((np.uint64(1) << (cells & 63).astype(np.uint64)) - np.uint64(1))
    return np.asarray((np.cumsum(counts) - counts)[cells >> 6] + np.bitwise_count(earlier))
