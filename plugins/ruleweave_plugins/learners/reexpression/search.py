"""The score, the ranking of candidates and the stop, whichever way the occurrences are stored.

Scores mostly fall as states are eliminated, so a candidate is counted again only when its old
score leads. Some rise, so all are scored again in a *sweep* whenever the best has fallen far
enough. The original counts every affected relation at each step.
"""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit

Records = NDArray[Any]
Scores = NDArray[np.float64]
Winners = NDArray[np.int32]
"""A tournament over the scores: node i holds the better of 2i and 2i + 1, so node 1 leads."""
Progress = Callable[[int, float], None]
"""Is told, now and then, how many expressions there are, and what share of the work is done."""

MIN_COUNT = 2
"""A state that occurs once is no pattern."""
DROPPED = -1.0
"""The score of a candidate that was pruned."""
JOIN, SWEEP, STOP = range(3)
_SWEEP_SHARE = 0.7
"""A sweep is due when the best score has fallen to this share of the best after the last one."""
_LAST_SWEEP = np.dtype([("expressions", "i8"), ("score", "f8")])


@attrs.frozen
class Limits:
    """A state must score above `threshold` and save more than `floor` bits.

    A relation whose best state scores below `prune` is dropped. Learning stops at `expressions`.
    """

    threshold: float
    prune: float
    floor: float
    expressions: int


@jit
def bias(count: float, observed: float, expected: float) -> float:
    """The article's score of a state: how much more common it is than independence predicts.

    The article prints it with the sign reversed.
    """
    return count * math.log2(observed / expected) if observed > expected else 0.0


def record_type(fields: list[Any]) -> np.dtype[Any]:
    """A structured type whose fields are attributes of a row, also when numba is turned off."""
    return np.dtype((np.record, fields))


def first_sweep() -> Records:
    """The record that `next_move` keeps of the last sweep."""
    return np.array([(0, math.inf)], _LAST_SWEEP)


@jit
def next_move(last_sweep: Records, expressions: int, best: float, threshold: float) -> int:
    """JOIN the leading candidate, SWEEP them all, or STOP because even a sweep found none."""
    last = last_sweep[0]
    if last["expressions"] == expressions:
        last["score"] = best
    elif best <= max(threshold, _SWEEP_SHARE * last["score"]):
        last["expressions"] = expressions
        return SWEEP
    return JOIN if best > threshold else STOP


@jit
def rank(scores: Scores, winners: Winners, candidate: int) -> None:
    """Bring the tournament up to date with one candidate's score. The earlier wins a tie."""
    node = len(scores) + candidate
    while node > 1:
        left, right = winners[node & ~1], winners[node | 1]
        node >>= 1
        best = right if scores[right] > scores[left] else left
        if best == winners[node] and best != candidate:
            return
        winners[node] = best


@jit
def rank_all(scores: Scores, winners: Winners) -> None:
    """Play the whole tournament anew. The number of scores is a power of two."""
    for candidate in range(len(scores)):
        winners[len(scores) + candidate] = candidate
    for node in range(len(scores) - 1, 0, -1):
        left, right = winners[2 * node], winners[2 * node + 1]
        winners[node] = right if scores[right] > scores[left] else left


def enlarge_ranking(scores: Scores, winners: Winners, candidates: int) -> None:
    """Make room for this many candidates. Those to come score 0."""
    if candidates > len(scores):
        enlarge(scores, 1 << candidates.bit_length())
        enlarge(winners, 2 * len(scores))
        rank_all(scores, winners)


def enlarge(array: NDArray[Any], length: int) -> None:
    """Add rows of zeros in place, which spares a copy. No view of the array may be in use."""
    array.resize((length, *array.shape[1:]), refcheck=False)
