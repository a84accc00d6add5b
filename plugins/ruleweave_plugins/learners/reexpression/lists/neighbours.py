"""Finding the pairs that a new token makes with the tokens on its rim."""

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave_plugins.learners.reexpression.lists.cells import LINK, Int32s, anchor_of
from ruleweave_plugins.learners.reexpression.lists.rims import (
    ANY_LETTER,
    SET_BITS,
    SET_MASK,
    Accepted,
)
from ruleweave_plugins.learners.reexpression.search import Records

NEIGHBOUR = np.dtype(
    [
        ("token", "i4"),
        ("offset", "i4"),  # of its anchor, from the new token's
        ("count", "i4"),
        ("last", "i4"),  # the anchor of the new token where it was last seen
    ]
)
CONTACT = np.dtype([("neighbour", "i4"), ("anchor", "i4")])
_FIRST_ROOM = 1 << 15


@jit
def find_neighbours(
    cells: Int32s, accepted: Accepted, token: int, anchors: Int32s, rim: NDArray[np.int64]
) -> tuple[Records, Records]:
    """The distinct neighbours that are no newer than the token, and each contact with one."""
    most = len(anchors) * len(rim) + 1
    neighbour_room, contact_room = _FIRST_ROOM, max(_FIRST_ROOM, 8 * len(anchors))
    while True:
        neighbours = np.empty(min(most, neighbour_room), NEIGHBOUR)
        contacts = np.empty(min(most, contact_room), CONTACT)
        distinct, found = _scan(cells, accepted, token, anchors, rim, neighbours, contacts)
        if distinct == len(neighbours):
            neighbour_room *= 4
        elif found == len(contacts):
            contact_room *= 2
        else:
            return neighbours[:distinct], contacts[:found]


@jit
def _scan(
    cells: Int32s,
    accepted: Accepted,
    token: int,
    anchors: Int32s,
    rim: NDArray[np.int64],
    neighbours: Records,
    contacts: Records,
) -> tuple[int, int]:
    """Fill the two arrays until one is full, and return how much of each is used."""
    sets, letters = accepted
    size = 4
    while size < 2 * len(neighbours):
        size *= 2
    table = np.zeros(size, np.int32)  # open addressing; a slot holds an index plus one
    distinct = found = 0
    for anchor in anchors:
        for place in range(len(rim)):  # an iterator would count a reference for each anchor
            entry = rim[place]
            cell = anchor + (entry >> SET_BITS)
            if not 0 <= cell < len(cells):
                continue
            other = cell
            if cells[cell] <= LINK:
                other = anchor_of(cells, cell)
                cells[cell] = LINK - other  # shorten the way for the next time
            code, offset = int(cells[other]), int(other - anchor)
            if not 0 <= code <= token or (code == token and offset < 0):
                continue
            if entry & SET_MASK != ANY_LETTER and not sets[entry & SET_MASK, letters[cell]]:
                continue
            slot = ((code * 0x3779B1 + offset * 0x2545F491) >> 5) & (size - 1)
            index = table[slot] - 1
            while index >= 0 and (
                neighbours[index]["token"] != code or neighbours[index]["offset"] != offset
            ):
                slot = (slot + 1) & (size - 1)
                index = table[slot] - 1
            neighbour = neighbours[distinct if index < 0 else index]
            if index < 0:
                neighbour["token"], neighbour["offset"], neighbour["count"] = code, offset, 0
                index, distinct = distinct, distinct + 1
                table[slot] = distinct
            elif neighbour["last"] == anchor:
                continue
            neighbour["count"] += 1
            neighbour["last"] = anchor
            contacts[found]["neighbour"], contacts[found]["anchor"] = index, anchor
            found += 1
            if distinct == len(neighbours) or found == len(contacts):
                return distinct, found
    return distinct, found
