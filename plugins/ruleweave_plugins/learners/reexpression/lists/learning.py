"""Setting up the lists, running the compiled loop, and reading the expressions off them."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import MISSING, Grid
from ruleweave.grids.relations import Pairs, Relation, reach
from ruleweave.grids.tokens import Tokens
from ruleweave_plugins.learners.reexpression.lists.cells import (
    Int32s,
    as_tokens,
    flattened,
    list_letters,
)
from ruleweave_plugins.learners.reexpression.lists.joining import advance
from ruleweave_plugins.learners.reexpression.lists.pairs import (
    PAIR,
    STATE,
    TOKEN,
    Store,
    close_up,
    list_pairs,
)
from ruleweave_plugins.learners.reexpression.lists.rims import Accepted, letter_rims
from ruleweave_plugins.learners.reexpression.search import (
    MIN_COUNT,
    Limits,
    Progress,
    enlarge,
    enlarge_ranking,
    first_sweep,
)

_FIRST_ROOM = 1024
_FIRST_CONTACTS = 8
"""The most entries that the lists have room for at first, for each letter in the data."""


def learn(
    given: Tokens, relations: Sequence[Relation], limits: Limits, progress: Progress
) -> tuple[Pairs, NDArray[np.float64], Tokens]:
    """The expressions, the bits that each saves, and the parse. The relations are pairs."""
    letters = len(given.alphabet)
    grid, cells = flattened(given, reach(relations, len(given.axes)))
    rims, accepted = letter_rims(relations, letters, grid, cells)
    store = _empty_store(cells, rims, max(limits.threshold, limits.prune))
    if limits.expressions:
        _list_letters(store, accepted, letters)
    state, last_sweep, most = store.state[0], first_sweep(), letters + limits.expressions
    first_length, first_uses = int(state["length"]), int(store.tokens["uses"].sum())
    while not advance(store, accepted, last_sweep, limits.threshold, limits.floor, most):
        _make_room(store)
        made = int(state["tokens"]) - letters
        joined = (first_length - int(state["length"])) / max(first_uses, 1)
        progress(made, max(made / limits.expressions, joined))
    new = store.tokens[letters : state["tokens"]]
    pairs = _as_pairs(store, new["pair"], grid)
    return pairs, new["saves"].copy(), as_tokens(cells, grid, given, letters + len(new))


def _empty_store(cells: Int32s, rims: list[list[int]], least_score: float) -> Store:
    state, tokens = np.zeros(1, STATE), np.zeros(len(rims) + _FIRST_ROOM, TOKEN)
    state["tokens"], state["length"] = len(rims), np.count_nonzero(cells != MISSING)
    state["least_count"] = _least_count(int(state["length"][0]), least_score)
    ends = np.cumsum([0, *map(len, rims)])
    tokens["rim_start"][: len(rims)], tokens["rim_stop"][: len(rims)] = ends[:-1], ends[1:]
    store = Store(
        state=state,
        cells=cells,
        tokens=tokens,
        rims=np.array([*chain.from_iterable(rims)], np.int64),
        pairs=np.zeros(_FIRST_ROOM, PAIR),
        anchors=np.empty(
            np.count_nonzero(cells >= 0) * min(len(rims[0]), _FIRST_CONTACTS), np.int32
        ),
        scores=np.zeros(0),
        winners=np.zeros(0, np.int32),
    )
    _make_room(store)
    return store


def _least_count(length: int, least_score: float) -> int:
    """Below this count, neither a pair nor any that inherits from it can score enough."""
    return max(MIN_COUNT, int(min(least_score / math.log2(length + 2), length + 1)))


def _list_letters(store: Store, accepted: Accepted, letters: int) -> None:
    anchors = np.empty(np.count_nonzero(store.cells >= 0), np.int32)
    starts = list_letters(store.cells, letters, anchors)
    store.tokens["uses"][:letters] = np.diff(starts)
    for letter in range(letters):
        while not list_pairs(store, accepted, letter, anchors[starts[letter] : starts[letter + 1]]):
            _make_room(store)


def _make_room(store: Store) -> None:
    """Grow what is too small. The lists first give up what they no longer need."""
    state = store.state[0]
    if state["anchors_needed"] > len(store.anchors):
        pending = store.tokens[state["tokens"] - 1]["pair"]
        end = close_up(store.pairs[: state["pairs"]], store.scores, store.anchors, pending)
        needed = end + state["anchors_needed"] - state["anchors"]
        state["anchors"], state["anchors_needed"] = end, needed + needed // 8
    for array, needed in (
        (store.tokens, state["tokens"] + 1),
        (store.rims, state["rims_needed"]),
        (store.pairs, state["pairs_needed"]),
        (store.anchors, state["anchors_needed"]),
    ):
        if needed > len(array):
            enlarge(array, needed + needed // 4 + _FIRST_ROOM)
    enlarge_ranking(store.scores, store.winners, len(store.pairs))


def _as_pairs(store: Store, numbers: NDArray[np.int64], grid: Grid) -> Pairs:
    """A shift is the difference between the two anchors of any one occurrence."""
    pairs = store.pairs[numbers]
    anchors = store.anchors[pairs["start"]]
    first = np.unravel_index(anchors, grid.padded)
    second = np.unravel_index(anchors + pairs["offset"], grid.padded)
    older, newer = (pairs[field].astype(np.int64) for field in ("older", "newer"))
    return Pairs(older, newer, np.subtract(second, first).T)
