"""The instances, and the suffix tree whose leaves act as states.

The tree branches on the latest observation, the action before it, the observation before that,
and so on, back to the start of the trip.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import FloatMatrix, Floats, Int64s, grown, jit, struct
from ruleweave_toolkit.intmap import ABSENT, IntMap, insert, lookup, new_map

ROOT = 0
CAPACITY = 2**15  # older instances are forgotten, which bounds the time of a review
MAX_DEPTH = 41
TRIP_START = 2**30  # the symbol in place of the action before a trip's first observation
LEAST_WEIGHT = 0.02  # a less likely misreading of the history is not followed

# What comes after an instance.
UNKNOWN, NEXT, NOTHING = 0, 1, 2

INSTANCE = np.dtype(
    [("payoff", "f8"), ("observation", "i4"), ("action", "i4"), ("age", "i4"), ("then", "i4")]
)
NODE = np.dtype([("depth", "i4"), ("is_inner", "i4")])
SHARE = np.dtype([("weight", "f8"), ("node", "i8")])

Instances = Annotated[NDArray[Any], numba.from_dtype(INSTANCE)[::1]]
Nodes = Annotated[NDArray[Any], numba.from_dtype(NODE)[::1]]
Shares = Annotated[NDArray[Any], numba.from_dtype(SHARE)[::1]]


@struct
class Misreadings:
    """For each observation seen, the true ones that could be read so, itself first."""

    offsets: Int64s
    truths: Int64s
    chances: Floats


@struct
class Tree:
    instances: Instances  # a ring
    nodes: Nodes
    children: IntMap
    q: FloatMatrix
    visits: FloatMatrix  # the weight of the instances behind each q
    misreadings: Misreadings
    shares: Shares  # the result of `spread`
    steps: int = 0


def new_tree(actions: int, misreadings: Misreadings) -> Tree:
    """A tree that tells only the latest observations apart."""
    nodes = np.zeros(64, NODE)
    nodes[ROOT] = 0, True
    q, visits = np.zeros((2, len(nodes), actions))
    shares = np.zeros(round(1 / LEAST_WEIGHT) + 2, SHARE)
    return Tree(np.zeros(CAPACITY, INSTANCE), nodes, new_map(), q, visits, misreadings, shares)


@jit(inline="always")
def symbol_at(instances: Instances, step: int, depth: int) -> int:
    """What a node of this depth branches on, in the history of an instance."""
    back = (depth + 1) // 2
    if back > instances[step % CAPACITY]["age"]:
        return TRIP_START
    earlier = instances[(step - back) % CAPACITY]
    return int(earlier["action"] if depth % 2 else earlier["observation"])


@jit(allocates=False)
def child_of(tree: Tree, node: int, symbol: int) -> int:
    """A node's child. A new one begins with its parent's values."""
    child = lookup(tree.children, node, symbol)
    return _new_child(tree, node, symbol) if child == ABSENT else child


@jit
def _new_child(tree: Tree, node: int, symbol: int) -> int:
    child = tree.children.size + 1
    insert(tree.children, node, symbol, child)
    tree.nodes = grown(tree.nodes, child + 1)
    tree.q, tree.visits = grown(tree.q, child + 1), grown(tree.visits, child + 1)
    tree.nodes[child]["depth"] = tree.nodes[node]["depth"] + 1
    for action in range(tree.q.shape[1]):
        tree.q[child, action] = tree.q[node, action]
    return child


@jit(allocates=False)
def leaf_of(tree: Tree, step: int) -> int:
    """The leaf of an instance's history, as it was seen."""
    node = depth = ROOT
    while tree.nodes[node]["is_inner"]:
        node, depth = child_of(tree, node, symbol_at(tree.instances, step, depth)), depth + 1
    return node


@jit(allocates=False)
def spread(tree: Tree, step: int) -> int:
    """Put an instance's leaves in `tree.shares`, with weights that sum to 1, and count them.

    The first is as seen. With fallible sensors it also enters each branch with the same actions,
    by the chance that the branch's observations would be read as those seen.
    """
    shares, instances, errors = tree.shares, tree.instances, tree.misreadings
    offsets, truths, chances = errors.offsets, errors.truths, errors.chances
    shares[0]["weight"], shares[0]["node"] = 1.0, ROOT
    count, index, total = 1, 0, 0.0
    while index < count:
        share = shares[index]
        node, weight = share["node"], share["weight"]
        if not tree.nodes[node]["is_inner"]:
            index, total = index + 1, total + weight
            continue
        depth = tree.nodes[node]["depth"]
        symbol = symbol_at(instances, step, depth)
        share["node"] = child_of(tree, node, symbol)
        if depth % 2 == 0 and symbol + 1 < len(offsets):
            share["weight"] *= chances[offsets[symbol]]
            for other in range(offsets[symbol] + 1, offsets[symbol + 1]):
                if weight * chances[other] >= LEAST_WEIGHT and count < len(shares):
                    shares[count]["node"] = child_of(tree, node, truths[other])
                    shares[count]["weight"] = weight * chances[other]
                    count += 1
    for index in range(count):
        shares[index]["weight"] /= total
    return count
