"""The compiled loop: recount the leading pair, join it if it saves bits, and list its new pairs."""

from ruleweave.compiled import jit
from ruleweave_plugins.learners.reexpression.lists.cells import join
from ruleweave_plugins.learners.reexpression.lists.pairs import (
    Store,
    count_apart,
    drop_stale,
    list_pairs,
    saving,
    score,
)
from ruleweave_plugins.learners.reexpression.lists.rims import Accepted, merge_rims
from ruleweave_plugins.learners.reexpression.search import (
    DROPPED,
    JOIN,
    SWEEP,
    Records,
    next_move,
    rank,
    rank_all,
)

_WORK_A_CALL = 2_000_000
"""After about this many occurrences, return to Python, to show progress and to see Ctrl-C."""


@jit
def advance(
    store: Store, accepted: Accepted, last_sweep: Records, threshold: float, floor: float, most: int
) -> bool:
    """Learn for a while, or until the store needs room. True once there is nothing left to do.

    `most` is the number of tokens to stop at, letters included.
    """
    state, tokens, pairs, scores = store.state[0], store.tokens, store.pairs, store.scores
    letters, work = accepted.sets.shape[1], 0
    while work < _WORK_A_CALL and state["tokens"] < min(most, len(tokens)):
        if state["listed"] < state["tokens"]:
            pair = pairs[tokens[state["listed"]]["pair"]]
            own = store.anchors[pair["start"] : pair["start"] + pair["count"]]
            if not list_pairs(store, accepted, state["listed"], own):
                return False
        best, counted = _leader(store)
        work += counted + 20
        move = next_move(last_sweep, state["tokens"] - letters, scores[best], threshold)
        if move == JOIN:
            if not _attempt(store, best, floor):
                return False
            work += pairs[best]["count"]
        elif move == SWEEP:
            _sweep(store)
        else:
            return True
    return bool(state["tokens"] >= most)


@jit
def _leader(store: Store) -> tuple[int, int]:
    """The best pair whose count is up to date, and how many occurrences were checked."""
    state, cells, tokens, _, pairs, anchors, scores, winners = store
    checked = 0
    while True:
        best = int(winners[1])
        pair = pairs[best]
        older, newer = tokens[pair["older"]], tokens[pair["newer"]]
        if scores[best] <= 0 or pair["counted"] >= max(older["changed"], newer["changed"]):
            return best, checked
        checked += pair["count"]
        listed = anchors[pair["start"] : pair["start"] + pair["count"]]
        pair["count"] = drop_stale(cells, listed, pair["older"], pair["newer"], pair["offset"])
        pair["counted"] = state[0]["tokens"]
        scores[best] = DROPPED
        if pair["count"] >= state[0]["least_count"]:
            scores[best] = score(pair["count"], older["uses"], newer["uses"], state[0]["length"])
        rank(scores, winners, best)


@jit
def _sweep(store: Store) -> None:
    """Score every pair anew by its last count, which is at least its true one."""
    state, tokens, pairs, scores = store.state[0], store.tokens, store.pairs, store.scores
    for number in range(state["pairs"]):
        if scores[number] != DROPPED:
            pair = pairs[number]
            older, newer = tokens[pair["older"]]["uses"], tokens[pair["newer"]]["uses"]
            if min(older, newer) < state["least_count"]:
                scores[number] = DROPPED
            else:
                scores[number] = score(pair["count"], older, newer, state["length"])
    rank_all(scores, store.winners)


@jit
def _attempt(store: Store, number: int, floor: float) -> bool:
    """Join a pair if that saves more than `floor`, or else set it aside until the next sweep.

    Returns False, having changed nothing, if the store first needs more room.
    """
    state, cells, tokens, rims, pairs, anchors, scores, winners = store
    pair, token = pairs[number], state[0]["tokens"]
    older, newer, new = tokens[pair["older"]], tokens[pair["newer"]], tokens[token]
    older_rim = rims[older["rim_start"] : older["rim_stop"]]
    newer_rim = rims[newer["rim_start"] : newer["rim_stop"]]
    start = tokens[token - 1]["rim_stop"]
    state[0]["rims_needed"] = start + len(older_rim) + len(newer_rim)
    if state[0]["rims_needed"] > len(rims):
        return False
    listed, offset = anchors[pair["start"] : pair["start"] + pair["count"]], int(pair["offset"])
    is_twice = pair["older"] == pair["newer"]
    joins = count_apart(listed, offset) if is_twice else len(listed)
    saves = saving(joins, older["uses"], newer["uses"], is_twice, state[0]["length"])
    scores[number] = DROPPED if saves > floor else 0.0
    rank(scores, winners, number)
    if saves <= floor:
        return True
    pair["count"] = 0
    for anchor in listed:
        if not is_twice or cells[anchor] == pair["older"]:
            join(cells, anchor, anchor + offset, token)
            listed[pair["count"]] = anchor
            pair["count"] += 1
    length = merge_rims(cells, listed[0], older_rim, newer_rim, offset, rims[start:])
    new["rim_start"], new["rim_stop"] = start, start + length
    new["uses"], new["pair"], new["saves"] = joins, number, saves
    older["uses"] -= joins
    newer["uses"] -= joins
    state[0]["length"] -= joins
    state[0]["tokens"] = older["changed"] = newer["changed"] = token + 1
    return True
