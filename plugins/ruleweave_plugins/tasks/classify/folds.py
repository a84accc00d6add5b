"""Splitting rows into folds: stratified, by group, or in time order."""

import heapq
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.tables.labels import Labels

Codes = NDArray[np.integer[Any]]


class Split(NamedTuple):
    """The rows that a model learns from, and the rows that it is tested on."""

    train: NDArray[np.intp]
    test: NDArray[np.intp]


def splits(labels: Labels, folds: int, seed: int) -> list[Split]:
    """The folds of scikit-learn's `StratifiedKFold(folds, shuffle=True, random_state=seed)`."""
    _check(folds, folds, len(labels), "rows")
    random = np.random.RandomState(seed)
    fold_of = np.empty(len(labels), np.int32)
    dealt = 0
    for first in np.sort(np.unique(labels.codes, return_index=True)[1]):
        rows = np.flatnonzero(labels.codes == labels.codes[first])
        hand = np.sort(np.arange(dealt, dealt + len(rows)) % folds)
        random.shuffle(hand)
        fold_of[rows] = hand
        dealt += len(rows)
    return _each_against_the_rest(fold_of, folds)


def group_splits(groups: Codes, folds: int, seed: int) -> list[Split]:
    """Folds that keep each group whole. The largest group goes first, to the emptiest fold.

    `groups` numbers each row's group, from 0 and with no gaps.
    """
    sizes = np.bincount(groups)
    _check(folds, folds, len(sizes), "groups")
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    filled = [(0, fold) for fold in range(folds)]
    fold_of = np.empty(len(sizes), np.intp)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
        rows, fold = filled[0]
        fold_of[group] = fold
        heapq.heapreplace(filled, (rows + int(sizes[group]), fold))
    return _each_against_the_rest(fold_of[groups], folds)


def time_splits(times: Codes, folds: int) -> list[Split]:
    """Cut the rows into `folds + 1` periods, and test each but the first on all before it.

    `times` ranks each row's time, from 0 and with no gaps. Rows of one time share a period.
    """
    ends = np.cumsum(np.bincount(times))
    _check(folds, folds + 1, len(ends), "distinct times")
    starts = [0]
    for left in range(folds, 0, -1):  # each period takes an even share of the rows that remain
        done = ends[starts[-1] - 1] if starts[-1] else 0
        wanted = done + (ends[-1] - done) / (left + 1)
        nearest = int(np.abs(ends - wanted).argmin()) + 1
        starts.append(min(max(nearest, starts[-1] + 1), len(ends) - left))
    period = np.searchsorted(starts, times, side="right") - 1
    return [
        Split(np.flatnonzero(period < fold), np.flatnonzero(period == fold))
        for fold in range(1, folds + 1)
    ]


def _each_against_the_rest(fold_of: Codes, folds: int) -> list[Split]:
    return [
        Split(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(folds)
    ]


def _check(folds: int, needed: int, found: int, what: str) -> None:
    if folds < 2:
        raise InputError(f"there must be at least 2 folds, not {folds}")
    if found < needed:
        raise InputError(f"{found:,} {what} cannot be split into {folds} folds; ask for fewer")
