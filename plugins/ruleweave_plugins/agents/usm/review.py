"""A review of the remembered instances: value iteration, and the test that deepens the tree."""

import math
from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Floats, grown, jit, struct
from ruleweave_plugins.agents.usm.tree import (
    CAPACITY,
    MAX_DEPTH,
    NEXT,
    TRIP_START,
    UNKNOWN,
    Tree,
    child_of,
    spread,
    symbol_at,
)
from ruleweave_toolkit.intmap import ABSENT, IntMap, insert, lookup, new_map
from ruleweave_toolkit.values import highest

SWEEPS = 8
LEAST_TESTED = 4  # instances of a leaf and action
NEGLIGIBLE = 1e-3  # a difference between returns
BINS = 16  # a leaf's returns are compared only at its latest few, which saves sorting them

# At full weight, misread instances blur even well-tried leaves, and half the gain over USM is
# lost. So together they count for at most this many of a leaf's own.
MOST_LENT = 2.0
AS_SEEN, MISREAD = 0, 1

MEMBER = np.dtype(
    [("weight", "f8"), ("step", "i8"), ("leaf", "i8"), ("peer", "i4"), ("reading", "i4")]
)
FRINGE = np.dtype([("weights", "f8", BINS), ("member", "i8"), ("levels", "i8")])

Members = Annotated[NDArray[Any], numba.from_dtype(MEMBER)[::1]]
Fringes = Annotated[NDArray[Any], numba.from_dtype(FRINGE)[::1]]
_Sums = NDArray[np.float64]  # by reading, node and action


@struct
class Review:
    members: Members  # each instance in each of its leaves; peers share a leaf and an action
    returns: Floats  # of each instance, in a ring like theirs
    fringe: Fringes  # the nodes below one leaf, for one action; the first is the leaf itself
    discount: float
    levels: int
    significance: float
    size: int = 0


def new_review(discount: float, levels: int, significance: float) -> Review:
    """The settings of a review, and room for its work."""
    members, fringe = np.zeros(1024, MEMBER), np.zeros(64, FRINGE)
    return Review(members, np.zeros(CAPACITY), fringe, discount, levels, significance)


@jit
def review(work: Review, tree: Tree) -> None:
    """Revalue the leaves, and split those whose fringe predicts the returns better."""
    _revalue(work, tree)
    if _split_leaves(work, tree):
        _revalue(work, tree)


@jit
def _revalue(work: Review, tree: Tree) -> None:
    """Value iteration straight over the instances, which stand for the transition frequencies."""
    first = max(0, tree.steps - CAPACITY + MAX_DEPTH)
    _enrol(work, tree, first)
    nodes, actions = tree.children.size + 1, tree.q.shape[1]
    sums, weights = np.zeros((2, nodes, actions)), np.zeros((2, nodes, actions))
    values = np.zeros(nodes)
    for _ in range(SWEEPS):
        _add_up_returns(work, tree, values, sums, weights)
        _take_means(tree, sums, weights)


@jit(allocates=False)
def _add_up_returns(work: Review, tree: Tree, values: Floats, sums: _Sums, weights: _Sums) -> None:
    members, returns, instances, q = work.members, work.returns, tree.instances, tree.q
    for node in range(len(values)):
        values[node] = highest(q[node])
    later = 0.0  # the value of the next instance's own leaf
    for index in range(work.size - 1, -1, -1):
        member, slot = members[index], members[index]["step"] % CAPACITY
        instance = instances[slot]
        returns[slot] = instance["payoff"] + work.discount * later * (instance["then"] == NEXT)
        if instance["then"] != UNKNOWN:
            cell = member["reading"], member["leaf"], instance["action"]
            sums[cell] += member["weight"] * returns[slot]
            weights[cell] += member["weight"]
        if member["reading"] == AS_SEEN:  # an instance's first member, and so the last here
            later = values[member["leaf"]]


@jit(allocates=False)
def _take_means(tree: Tree, sums: _Sums, weights: _Sums) -> None:
    """Set each q, and clear the sums."""
    q, visits = tree.q, tree.visits
    for node in range(sums.shape[1]):
        for action in range(sums.shape[2]):
            own, lent = (AS_SEEN, node, action), (MISREAD, node, action)
            share = MOST_LENT / (MOST_LENT + weights[lent])
            visits[node, action] = weights[own] + share * weights[lent]
            if visits[node, action] > 0:
                q[node, action] = (sums[own] + share * sums[lent]) / visits[node, action]
            sums[own] = sums[lent] = weights[own] = weights[lent] = 0.0


@jit
def _enrol(work: Review, tree: Tree, first: int) -> None:
    work.size = 0
    for step in range(first, tree.steps):
        count = spread(tree, step)
        if work.size + count > len(work.members):
            work.members = grown(work.members, work.size + count)
        for index in range(count):
            member, share = work.members[work.size + index], tree.shares[index]
            member["weight"], member["leaf"], member["step"] = share["weight"], share["node"], step
            member["reading"] = MISREAD if index else AS_SEEN
        work.size += count


@jit
def _split_leaves(work: Review, tree: Tree) -> bool:
    members, instances = work.members, tree.instances
    heads = np.zeros(tree.q.shape, np.int64)  # one past the latest member of each leaf and action
    for index in range(work.size):
        member, slot = members[index], members[index]["step"] % CAPACITY
        if instances[slot]["then"] != UNKNOWN:
            cell = member["leaf"], instances[slot]["action"]
            member["peer"], heads[cell] = heads[cell] - 1, index + 1
    paths, has_split = new_map(), False
    for leaf in range(len(heads)):
        for action in range(tree.q.shape[1]):
            if heads[leaf, action] and tree.visits[leaf, action] >= LEAST_TESTED:
                size = _grow_fringe(work, tree, paths, heads[leaf, action] - 1)
                utile = work.fringe[_most_utile(work, size)]
                if utile["levels"]:
                    _promote(tree, members[utile["member"]], utile["levels"])
                    has_split = True
    return has_split


@jit
def _grow_fringe(work: Review, tree: Tree, paths: IntMap, head: int) -> int:
    """Tally the returns of one leaf and action in each fringe node, and count the nodes."""
    members, instances, returns, fringe = work.members, tree.instances, work.returns, work.fringe
    leaf = members[head]["leaf"]
    depth, size, index = tree.nodes[leaf]["depth"], 1, head
    cuts = _cuts(work, head)
    _clear(fringe[0], head, 0)
    while index != ABSENT:
        weight, step = members[index]["weight"], members[index]["step"]
        bin_, value = 0, returns[step % CAPACITY]
        for cut in cuts:
            if value > cut:
                bin_ += 1
        fringe[0]["weights"][bin_] += weight
        node = 0
        for level in range(min(work.levels, MAX_DEPTH - depth)):
            if symbol_at(instances, step, depth + level - 1) == TRIP_START:
                break
            # A node's first member and level name it among the fringes of all the leaves.
            name = fringe[node]["member"] * work.levels + level
            symbol = symbol_at(instances, step, depth + level)
            node = lookup(paths, name, symbol)
            if node == ABSENT:
                node, size = size, size + 1
                insert(paths, name, symbol, node)
                fringe = work.fringe = grown(fringe, size)
                _clear(fringe[node], index, level + 1)
            fringe[node]["weights"][bin_] += weight
        index = members[index]["peer"]
    return size


@jit
def _cuts(work: Review, member: int) -> Floats:
    cuts = np.full(BINS - 1, math.inf)
    for index in range(BINS - 1):
        if member != ABSENT:
            cuts[index] = work.returns[work.members[member]["step"] % CAPACITY] + NEGLIGIBLE
            member = work.members[member]["peer"]
    return cuts


@jit(inline="always")
def _clear(node: Any, member: int, levels: int) -> None:
    node["member"], node["levels"] = member, levels
    for bin_ in range(BINS):
        node["weights"][bin_] = 0.0


@jit(allocates=False)
def _most_utile(work: Review, size: int) -> int:
    """The fringe node whose returns differ most surely from the rest of its leaf's, or 0."""
    fringe, best, surest = work.fringe, 0, -math.log(work.significance / 2) / 2
    for node in range(1, size):
        statistic = _kolmogorov_smirnov(fringe[node]["weights"], fringe[0]["weights"])
        if statistic > surest * (1 + 1e-9):
            best, surest = node, statistic
    return best


@jit(inline="always")
def _kolmogorov_smirnov(part: Floats, whole: Floats) -> float:
    """The squared, scaled distance between the distributions of a part and of the rest."""
    inside = outside = 0.0
    for bin_ in range(BINS):
        inside, outside = inside + part[bin_], outside + whole[bin_] - part[bin_]
    if outside < 1e-6:
        return 0.0
    gap = widest = 0.0
    for bin_ in range(BINS):
        gap += part[bin_] / inside - (whole[bin_] - part[bin_]) / outside
        widest = max(widest, abs(gap))
    return widest * widest * inside * outside / (inside + outside)


@jit
def _promote(tree: Tree, member: Any, levels: int) -> None:
    """Make real the path from a member's leaf down to its fringe node."""
    node = member["leaf"]
    for _ in range(levels):
        tree.nodes[node]["is_inner"] = True
        symbol = symbol_at(tree.instances, member["step"], tree.nodes[node]["depth"])
        node = child_of(tree, node, symbol)
