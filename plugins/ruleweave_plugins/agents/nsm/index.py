"""Finding the records whose histories end as the present one does, without a scan.

The index is a suffix automaton (Blumer et al. 1985) of the text: action, percept, action,
percept... A state stands for the substrings that end in the same places, and its link leads to
their longest suffix that ends in more. States that end in an action keep their latest records.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Int32Matrix, Int32s, grown, jit, struct
from ruleweave_toolkit.intmap import ABSENT, IntMap, insert, lookup, new_map

ROOT = 0
MAX_MATCH = 64  # records. The authors have no cap, so a repeating history slows every step.
SCANNED = 8  # a state's newest edges are found by a scan, and any others by hashing

STATE = np.dtype([("length", "i4"), ("link", "i4"), ("edge", "i4"), ("ring", "i4")])
EDGE = np.dtype([("symbol", "i4"), ("target", "i4"), ("next", "i4")])

States = Annotated[NDArray[Any], numba.from_dtype(STATE)[::1]]
Edges = Annotated[NDArray[Any], numba.from_dtype(EDGE)[::1]]


@struct
class Index:
    states: States
    edges: Edges
    older_edges: IntMap
    rings: Int32Matrix  # a count, and then the latest records, in a ring whose size is 2**n
    actions: int
    state_count: int = 1
    edge_count: int = 0
    ring_count: int = 0
    whole: int = ROOT  # the state of the whole text
    recent: int = ROOT  # the state of its last MAX_MATCH records


@struct
class Neighbours:
    """For each action, the nearest records that took it, nearest first."""

    records: Int32Matrix
    matches: Int32Matrix  # how many records before each equal the latest ones
    counts: Int32s


def new_index(actions: int, neighbours: int) -> Index:
    """An index of the empty text."""
    states = np.zeros(4096, STATE)
    states[ROOT] = 0, ABSENT, ABSENT, ABSENT
    rings = np.zeros((2048, 1 + 2 ** (neighbours - 1).bit_length()), np.int32)
    return Index(states, np.zeros(4096, EDGE), new_map(), rings, actions)


@jit(allocates=False)
def add_record(index: Index, record: int, action: int, percept: int) -> None:
    """Extend the text by one record."""
    _extend(index, action)
    states, rings, state = index.states, index.rings, index.recent
    mask = rings.shape[1] - 2
    while state != ROOT:
        ring = states[state]["ring"]
        rings[ring, 1 + (rings[ring, 0] & mask)] = record
        rings[ring, 0] += 1
        state = states[state]["link"]
    _extend(index, index.actions + percept)


@jit(allocates=False)
def find_neighbours(index: Index, found: Neighbours) -> None:
    """Fill in each action's records with the longest matches, of at least 1; newer wins ties."""
    states, edges, counts = index.states, index.edges, found.counts
    wanted, unfilled, state = found.records.shape[1], len(counts), index.recent
    counts.fill(0)
    while unfilled and states[state]["length"] >= 2:
        match, link = min(states[state]["length"] // 2, MAX_MATCH), states[state]["link"]
        # If the link matches as many whole records, it has these records and more.
        edge = states[state]["edge"] if match > states[link]["length"] // 2 else ABSENT
        while edge != ABSENT:
            action = edges[edge]["symbol"]
            if counts[action] < wanted:
                _take(found, action, index.rings, states[edges[edge]["target"]]["ring"], match)
                if counts[action] == wanted:
                    unfilled -= 1
            edge = edges[edge]["next"]
        state = link


@jit(allocates=False, forceinline=True)
def _take(found: Neighbours, action: int, rings: Int32Matrix, ring: int, match: int) -> None:
    """Add a ring's newest records. It also counts the nearer ones, which were taken before."""
    records, total, mask = found.records, rings[ring, 0], rings.shape[1] - 2
    nearer = count = found.counts[action]
    age = 0
    while count < min(total, records.shape[1]):
        record, is_new = rings[ring, 1 + ((total - 1 - age) & mask)], True
        for other in range(nearer):
            if records[action, other] == record:
                is_new = False
        if is_new:
            records[action, count], found.matches[action, count] = record, match
            count += 1
        age += 1
    found.counts[action] = count


@jit(allocates=False)
def _extend(index: Index, symbol: int) -> None:
    new = _new_state(index, index.states[index.whole]["length"] + 1, symbol < index.actions)
    state, edge = index.whole, ABSENT
    while state != ABSENT:
        edge = _find_edge(index, state, symbol)
        if edge != ABSENT:
            break
        _add_edge(index, state, symbol, new)
        state = index.states[state]["link"]
    link = ROOT if edge == ABSENT else index.edges[edge]["target"]
    if edge != ABSENT and index.states[link]["length"] > index.states[state]["length"] + 1:
        link = _clone(index, state, symbol, link)
    states = index.states
    states[new]["link"], index.whole = link, new
    context = _shortened(states, index.recent, 2 * MAX_MATCH)
    after = index.edges[_find_edge(index, context, symbol)]["target"]
    longest = 2 * MAX_MATCH + 1 if symbol < index.actions else 2 * MAX_MATCH
    index.recent = _shortened(states, after, longest)


@jit(inline="always")
def _shortened(states: States, state: int, length: int) -> int:
    """The state of the last `length` symbols."""
    while state != ROOT and states[states[state]["link"]]["length"] >= length:
        state = states[state]["link"]
    return state


@jit(allocates=False)
def _clone(index: Index, state: int, symbol: int, original: int) -> int:
    """Split off the shorter strings of `original`, which now end in one more place."""
    clone = _new_state(index, index.states[state]["length"] + 1, symbol < index.actions)
    states, rings = index.states, index.rings
    states[clone]["link"], states[original]["link"] = states[original]["link"], clone
    if symbol < index.actions:
        for column in range(rings.shape[1]):
            rings[states[clone]["ring"], column] = rings[states[original]["ring"], column]
    edge = states[original]["edge"]
    while edge != ABSENT:
        copied = index.edges[edge]
        symbol_after, target, edge = copied["symbol"], copied["target"], copied["next"]
        _add_edge(index, clone, int(symbol_after), int(target))
    edges = index.edges
    while state != ABSENT:
        edge = _find_edge(index, state, symbol)
        if edges[edge]["target"] != original:
            break
        edges[edge]["target"], state = clone, states[state]["link"]
    return clone


@jit(allocates=False)
def _new_state(index: Index, length: int, has_ring: bool) -> int:
    new = index.state_count
    if new == len(index.states) or index.ring_count == len(index.rings):
        _make_room(index)
    state = index.states[new]
    state["length"], state["edge"], state["ring"] = length, ABSENT, index.ring_count
    index.state_count += 1
    index.ring_count += has_ring
    return new


@jit
def _make_room(index: Index) -> None:
    index.states = grown(index.states, index.state_count + 1)
    index.edges = grown(index.edges, index.edge_count + 1)
    index.rings = grown(index.rings, index.ring_count + 1)


@jit(allocates=False)
def _find_edge(index: Index, state: int, symbol: int) -> int:
    edges = index.edges
    edge = int(index.states[state]["edge"])
    for _ in range(SCANNED):
        if edge == ABSENT or edges[edge]["symbol"] == symbol:
            return edge
        edge = edges[edge]["next"]
    return lookup(index.older_edges, state, symbol)


@jit(allocates=False)
def _add_edge(index: Index, state: int, symbol: int, target: int) -> None:
    edge = index.edge_count
    if edge == len(index.edges):
        _make_room(index)
    index.edge_count += 1
    edges, owner = index.edges, index.states[state]
    edges[edge]["symbol"], edges[edge]["target"], edges[edge]["next"] = (
        symbol,
        target,
        owner["edge"],
    )
    owner["edge"] = edge
    for _ in range(SCANNED):
        edge = edges[edge]["next"]
        if edge == ABSENT:
            return
    insert(index.older_edges, state, int(edges[edge]["symbol"]), edge)
