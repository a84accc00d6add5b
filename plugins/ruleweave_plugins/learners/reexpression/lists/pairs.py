"""The candidates: pairs of tokens at an offset, each with a list of where it occurs.

A pair's list is written once, when its newer token is made. It holds the anchors of the older
token in raster order. Joins leave stale entries in it, which are dropped when the pair leads.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave_plugins.learners.reexpression.lists.cells import Int32s
from ruleweave_plugins.learners.reexpression.lists.neighbours import find_neighbours
from ruleweave_plugins.learners.reexpression.lists.rims import Accepted
from ruleweave_plugins.learners.reexpression.search import (
    DROPPED,
    Records,
    Scores,
    Winners,
    bias,
    rank,
)

PAIR = np.dtype(
    [
        ("start", "i8"),  # of its list in Store.anchors
        ("count", "i4"),  # the length of its list
        ("counted", "i4"),  # how many tokens there were when the list was last cleaned
        ("older", "i4"),
        ("newer", "i4"),
        ("offset", "i4"),  # of the newer token's anchor, from the older one's
    ],
    align=True,
)
TOKEN = np.dtype(
    [
        ("uses", "i8"),
        ("changed", "i8"),  # how many tokens there were when it last lost some uses
        ("rim_start", "i8"),
        ("rim_stop", "i8"),
        ("pair", "i8"),  # the pair that it joined, whose list is now its own
        ("saves", "f8"),
    ]
)
STATE = np.dtype(
    [
        ("tokens", "i8"),  # how much of each array is in use
        ("pairs", "i8"),
        ("anchors", "i8"),
        ("pairs_needed", "i8"),  # what a step that found no room asks for
        ("anchors_needed", "i8"),
        ("rims_needed", "i8"),
        ("listed", "i8"),  # the tokens before this one have had their pairs listed
        ("length", "i8"),  # the tokens and blanks on the grid
        ("least_count", "i8"),  # a rarer pair can never score enough
    ]
)


class Store(NamedTuple):
    """All that the learner keeps. Its arrays grow in place, between calls of compiled code."""

    state: Records
    cells: Int32s
    tokens: Records
    rims: NDArray[np.int64]
    pairs: Records
    anchors: Int32s
    scores: Scores
    winners: Winners


@jit
def score(count: int, older_uses: int, newer_uses: int, length: int) -> float:
    """The score of a pair. A cell holds one token, so a token's uses are its marginal count."""
    count = min(count, older_uses, newer_uses)
    return bias(float(count), float(count) * length, float(older_uses) * newer_uses)


@jit
def saving(joins: int, older_uses: int, newer_uses: int, is_twice: bool, length: int) -> float:
    """The exact fall in the tokens' entropy that so many joins bring."""
    if is_twice:
        members = _n_log_n(older_uses) - _n_log_n(older_uses - 2 * joins)
    else:
        members = _n_log_n(older_uses) - _n_log_n(older_uses - joins)
        members += _n_log_n(newer_uses) - _n_log_n(newer_uses - joins)
    return _n_log_n(length) - _n_log_n(length - joins) - members + _n_log_n(joins)


@jit
def _n_log_n(count: int) -> float:
    return count * math.log2(count) if count else 0.0


@jit
def list_pairs(store: Store, accepted: Accepted, token: int, own: Int32s) -> bool:
    """Rank the pairs of a token, held at the anchors `own`, with itself and with older tokens.

    Returns False, having changed nothing, if the store first needs more room.
    """
    state, tokens, pairs, anchors = store.state[0], store.tokens, store.pairs, store.anchors
    rim = store.rims[tokens[token]["rim_start"] : tokens[token]["rim_stop"]]
    neighbours, contacts = find_neighbours(store.cells, accepted, token, own, rim)
    state["pairs_needed"] = state["pairs"] + len(neighbours)
    state["anchors_needed"] = state["anchors"] + len(contacts)
    if state["pairs_needed"] > len(pairs) or state["anchors_needed"] > len(anchors):
        return False
    ends = np.empty(len(neighbours), np.int64)
    for index in range(len(neighbours)):
        neighbour, ends[index] = neighbours[index], -1
        other, count = neighbour["token"], neighbour["count"]
        if other == token:  # of two uses of one token, the earlier is the older member
            neighbour["offset"], offset = 0, neighbour["offset"]
        else:
            offset = -neighbour["offset"]
        if count >= state["least_count"]:
            number = state["pairs"]
            pair = pairs[number]
            pair["older"], pair["newer"], pair["offset"] = other, token, offset
            pair["start"], pair["count"], pair["counted"] = state["anchors"], count, state["tokens"]
            store.scores[number] = score(count, tokens[other]["uses"], len(own), state["length"])
            rank(store.scores, store.winners, number)
            ends[index] = state["anchors"]
            state["anchors"] += count
            state["pairs"] += 1
    for contact in contacts:
        index = contact["neighbour"]
        if ends[index] >= 0:
            anchors[ends[index]] = contact["anchor"] + neighbours[index]["offset"]
            ends[index] += 1
    state["listed"] = token + 1
    return True


@jit
def drop_stale(cells: Int32s, anchors: Int32s, older: int, newer: int, offset: int) -> int:
    """Keep the anchors at which a pair still occurs, at the start of its list. Returns how many."""
    count = 0
    for anchor in anchors:
        anchors[count] = anchor
        count += (cells[anchor] == older) & (cells[anchor + offset] == newer)
    return count


@jit
def close_up(pairs: Records, scores: Scores, anchors: Int32s, pending: int) -> int:
    """Move the lists together, and return where they end.

    A pair that was joined or dropped keeps one occurrence, which gives its shift. The `pending`
    one keeps them all, for the token that it made has yet to list its pairs.
    """
    end = 0
    for number in range(len(pairs)):
        pair = pairs[number]
        if scores[number] == DROPPED and number != pending:
            pair["count"] = min(pair["count"], 1)
        for place in range(pair["count"]):
            anchors[end + place] = anchors[pair["start"] + place]
        pair["start"] = end
        end += pair["count"]
    return end


@jit
def count_apart(anchors: Int32s, offset: int) -> int:
    """How many pairs of one token a parse would join: "aaa" holds two pairs, and gives one."""
    is_used = np.zeros(len(anchors), np.bool_)
    count = ahead = 0
    for index, anchor in enumerate(anchors):
        if not is_used[index]:
            count += 1
            while ahead < len(anchors) and anchors[ahead] <= anchor + offset:
                is_used[ahead] |= anchors[ahead] == anchor + offset
                ahead += 1
    return count
