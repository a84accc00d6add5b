"""Choosing among the known tokens that begin with one letter, by how often each was used of late.

Each letter has a Fenwick tree of weights. Walking down it codes a token and counts it at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave_plugins.tasks.patterns.coding.range_coder import Bytes, code_bit

TREE = np.dtype([("start", "i8"), ("room", "i8"), ("size", "i8"), ("total", "i8")])
NODE = np.dtype([("weight", "i4"), ("token", "i4")])
_USE = 16
"""The weight that one use adds."""
_MEMORY = 2
"""A tree's weights are halved when they average this many uses."""


class Vocabulary(NamedTuple):
    """The trees share `nodes`, and a full one moves to twice the room after all the others."""

    trees: NDArray[Any]
    nodes: NDArray[Any]


def vocabulary_of(letters: int, tokens: int) -> Vocabulary:
    """The letters alone, with room for this many tokens in all."""
    trees, nodes = np.zeros(letters + 1, TREE), np.zeros(4 * tokens + letters, NODE)
    trees["start"], trees["room"], trees["size"], trees["total"] = range(letters + 1), 1, 1, _USE
    nodes["weight"][:letters], nodes["token"][:letters] = _USE, range(letters)
    return Vocabulary(trees, nodes)  # the last tree only marks where the free nodes start


@jit
def add_token(trees: NDArray[Any], nodes: NDArray[Any], letter: int, token: int) -> int:
    """Make a token known, and return its place among those of its letter."""
    tree, free = trees[letter], trees[len(trees) - 1]
    if tree["size"] == tree["room"]:
        for place in range(tree["size"]):
            nodes[free["start"] + place] = nodes[tree["start"] + place]
        tree["start"], tree["room"] = free["start"], 2 * tree["room"]
        free["start"] += tree["room"]
    place, weight, span = tree["size"], _USE, 1
    while place & span:
        weight += nodes[tree["start"] + place - span]["weight"]
        span *= 2
    nodes[tree["start"] + place]["weight"], nodes[tree["start"] + place]["token"] = weight, token
    tree["size"] += 1
    tree["total"] += _USE
    return int(place)


@jit
def code_known(coder: Any, stream: Bytes, tree: Any, nodes: NDArray[Any], place: int) -> int:
    """The token at a place in a tree."""
    start, total, passed, span = tree["start"], tree["total"], 0, tree["room"]
    while span:
        if passed + span <= tree["size"]:
            node = nodes[start + passed + span - 1]
            weight, is_later = int(node["weight"]), int(place >= passed + span)
            if weight < total and code_bit(coder, stream, weight, total, is_later):
                passed, total = passed + span, total - weight
            else:
                node["weight"], total = weight + _USE, weight
        span //= 2
    tree["total"] += _USE
    if tree["total"] > _USE * (_MEMORY * tree["size"] + 16):
        tree["total"] = _halve(nodes[start : start + tree["size"]])
    return int(nodes[start + passed]["token"])


@jit
def _halve(nodes: NDArray[Any]) -> int:
    """Halve each token's weight, rounding up, and return the new total."""
    total = 0
    for place in range(len(nodes) - 1, -1, -1):
        parent = place | (place + 1)
        if parent < len(nodes):
            nodes[parent]["weight"] -= nodes[place]["weight"]
    for place in range(len(nodes)):
        nodes[place]["weight"] = (nodes[place]["weight"] + 1) // 2
        total += nodes[place]["weight"]
    for place in range(len(nodes)):
        parent = place | (place + 1)
        if parent < len(nodes):
            nodes[parent]["weight"] += nodes[place]["weight"]
    return total
