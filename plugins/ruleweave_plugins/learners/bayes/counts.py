"""Counting packed bits: by sample and by class.

A sample of a grid is a bag of states, and a row of a table is the bag of one cell.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.grids.bits import Bits, Rows
from ruleweave_toolkit.counting import popcount

ONE = np.uint64(1)
Floats = NDArray[np.float64]


def sample_counts(bits: Bits) -> tuple[Floats, Floats]:
    """How many ones and zeros each sample has: two arrays of shape (samples, variables)."""
    ones, zeros = np.zeros((2, len(bits.variables), len(bits)))
    _count_runs(np.ascontiguousarray(bits.ones), bits.grid.strides[0], ones)
    _count_runs(np.ascontiguousarray(bits.zeros), bits.grid.strides[0], zeros)
    repeats = _repeats(bits)
    return ones.T / repeats, zeros.T / repeats


def class_counts(
    bits: Bits, codes: NDArray[np.integer[Any]], classes: int, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """How many ones and zeros each class has: two arrays of shape (variables, classes).

    `codes` gives the class of each sample, and `weights` how many times it counts.
    """
    if len(codes) != len(bits):
        raise ValueError(f"there are {len(bits)} samples but {len(codes)} labels")
    members = np.arange(classes)[:, None] == codes
    if weights is not None and (weights != 1).any():
        ones, zeros = sample_counts(bits)
        return ones.T @ (members * weights).T, zeros.T @ (members * weights).T
    masks = bits.grid.pack(np.expand_dims(members, tuple(range(2, 1 + len(bits.grid.axes)))))
    ones, zeros = np.zeros((2, len(bits.variables), classes))
    _count_shared(np.ascontiguousarray(bits.ones), masks, ones)
    _count_shared(np.ascontiguousarray(bits.zeros), masks, zeros)
    repeats = _repeats(bits)[:, None]
    return ones / repeats, zeros / repeats


def sample_scores(bits: Bits, one: Floats, zero: Floats) -> Floats:
    """For each sample, the sum of `one[v]` over its ones and `zero[v]` over its zeros.

    Both are finite, with shape (variables, classes). The result has shape (samples, classes).
    """
    if not (one.ndim == 2 and one.shape == zero.shape and len(one) == len(bits.variables)):
        raise ValueError(f"expected terms for {len(bits.variables)} bits, found {one.shape}")
    if len(bits.grid.axes) > 1:
        ones, zeros = sample_counts(bits)
        return ones @ one + zeros @ zero
    sums = np.zeros((bits.grid.words, one.shape[1], 64))
    for rows, terms in ((bits.ones, one), (bits.zeros, zero)):
        _add_terms(np.ascontiguousarray(rows), np.array(terms, np.float64, order="C"), sums)
    return sums.transpose(0, 2, 1).reshape(-1, one.shape[1])[: len(bits)]


def _repeats(bits: Bits) -> Floats:
    """How many cells of one sample hold each value of each variable."""
    sizes = dict(zip(bits.grid.axes[1:], bits.grid.shape[1:], strict=True))
    repeats = np.ones(len(bits.variables))
    for index, variable in enumerate(bits.variables):
        for axis in variable.lacks:
            repeats[index] *= max(1, sizes.get(axis, 1))
    return repeats


@jit
def _count_runs(rows: Rows, length: int, counts: Floats) -> None:
    for row in range(counts.shape[0]):
        for run in range(counts.shape[1]):
            bit, stop, count = run * length, (run + 1) * length, 0
            while bit < stop:
                width = min(64 - bit % 64, stop - bit)
                word = rows[row, bit // 64] >> np.uint64(bit % 64)
                count += popcount(word << np.uint64(64 - width))
                bit += width
            counts[row, run] = count


@jit
def _count_shared(rows: Rows, masks: Rows, counts: Floats) -> None:
    for row in range(len(rows)):
        for mask in range(len(masks)):
            count = 0
            for word in range(rows.shape[1]):
                count += popcount(rows[row, word] & masks[mask, word])
            counts[row, mask] = count


@jit
def _add_terms(rows: Rows, terms: Floats, sums: Floats) -> None:
    for word in range(rows.shape[1]):
        for row in range(len(rows)):
            cells = rows[row, word]
            if cells:
                for column in range(terms.shape[1]):
                    term, lanes = terms[row, column], sums[word, column]
                    for lane in range(64):  # a fixed length, which becomes masked vector adds
                        lanes[lane] += term if cells & (ONE << np.uint64(lane)) else 0.0
