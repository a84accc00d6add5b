"""MaRz's tree of suffixes. Each leaf keeps the trials that ended in it, and a heap ranks them."""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Int32s, grown, jit, struct

NONE = -1
ROOT = 0
AT_GOAL = -1  # stands in the history wherever a goal was reached, and at its start

NODE = np.dtype(
    [
        ("score", "f8"),  # lowest is best
        ("luck", "f8"),  # breaks ties, which the authors leave to the order of a hash table
        ("prefixes", "i8"),  # how many have been played in front of this suffix
        ("parent", "i4"),  # the suffix without its first action
        ("action", "i4"),  # that first action
        ("length", "i4"),
        ("children", "i4"),  # the first of one for each action, or NONE in a leaf
        ("last_success", "i4"),  # the heads of two linked lists of trials
        ("last_failure", "i4"),
        ("successes", "i4"),
        ("failures", "i4"),
        ("rank", "i4"),  # its place in the heap
        ("splittable", "?"),
    ],
    align=True,
)
TRIAL = np.dtype([("end", "i4"), ("earlier", "i4")])  # `end` is one past its last action

Nodes = Annotated[NDArray[Any], numba.from_dtype(NODE)[::1]]
Trials = Annotated[NDArray[Any], numba.from_dtype(TRIAL)[::1]]


@struct
class Tree:
    history: Int32s  # every action so far
    nodes: Nodes
    trials: Trials
    heap: Int32s  # of the leaves
    marks: Int32s  # scratch, one for each action
    length_cost: float
    rng: np.random.Generator
    steps: int = 1
    node_count: int = 1
    trial_count: int = 0
    leaves: int = 1


def new_tree(actions: int, length_cost: float, rng: np.random.Generator) -> Tree:
    """A tree that holds only the empty suffix."""
    nodes = np.zeros(256, NODE)
    nodes[["parent", "children", "last_success", "last_failure"]][ROOT] = NONE, NONE, NONE, NONE
    history, heap = np.full(4096, AT_GOAL, np.int32), np.zeros(256, np.int32)
    marks = np.zeros(actions, np.int32)
    return Tree(history, nodes, np.zeros(1024, TRIAL), heap, marks, length_cost, rng)


@jit(inline="always")
def append(tree: Tree, action: int) -> None:
    """Add an action, or AT_GOAL, to the history."""
    if tree.steps == len(tree.history):
        tree.history = grown(tree.history, tree.steps + 1)
    tree.history[tree.steps] = action
    tree.steps += 1


@jit
def leaf_at_end(tree: Tree) -> int:
    """The leaf whose suffix ends the actions since the last goal, or NONE."""
    nodes, history, node, step = tree.nodes, tree.history, ROOT, tree.steps - 1
    while nodes[node]["children"] != NONE:
        if history[step] == AT_GOAL:
            return NONE
        node, step = nodes[node]["children"] + history[step], step - 1
    return node


@jit
def record(tree: Tree, leaf: int, succeeded: bool) -> None:
    """Count a trial that ends now."""
    if tree.trial_count == len(tree.trials):
        tree.trials = grown(tree.trials, tree.trial_count + 1)
    tree.trials[tree.trial_count]["end"] = tree.steps
    _file(tree.nodes[leaf], tree.trials, tree.trial_count, succeeded)
    tree.trial_count += 1
    _rank(tree, leaf)


@jit
def split(tree: Tree, leaf: int) -> None:
    """Replace a leaf by a child for each action put in front, if each child gets a failure."""
    if not _failed_after_every_action(tree, leaf):
        return
    first, actions = tree.node_count, len(tree.marks)
    tree.node_count += actions
    tree.nodes, tree.heap = grown(tree.nodes, first + actions), grown(tree.heap, first + actions)
    nodes, trials, history = tree.nodes, tree.trials, tree.history
    parent = nodes[leaf]
    parent["children"] = first
    for action in range(actions):
        child = nodes[first + action]
        child["parent"], child["action"], child["length"] = leaf, action, parent["length"] + 1
        child["children"], child["last_success"], child["last_failure"] = NONE, NONE, NONE
        child["luck"] = tree.rng.random()
    for succeeded in (True, False):
        trial = parent["last_success"] if succeeded else parent["last_failure"]
        while trial != NONE:
            earlier = trials[trial]["earlier"]
            before = history[trials[trial]["end"] - parent["length"] - 1]
            if before != AT_GOAL:
                _file(nodes[first + before], trials, trial, succeeded)
            trial = earlier
    nodes[first]["rank"] = parent["rank"]
    _rank(tree, first)
    for index in range(first + 1, first + actions):
        nodes[index]["rank"] = tree.leaves
        tree.leaves += 1
        _rank(tree, index)


@jit(inline="always")
def _file(node: Any, trials: Trials, trial: int, succeeded: bool) -> None:
    if succeeded:
        trials[trial]["earlier"], node["last_success"] = node["last_success"], trial
        node["successes"] += 1
    else:
        trials[trial]["earlier"], node["last_failure"] = node["last_failure"], trial
        node["failures"] += 1


@jit
def _failed_after_every_action(tree: Tree, leaf: int) -> bool:
    trials, history, marks, node = tree.trials, tree.history, tree.marks, tree.nodes[leaf]
    trial, missing = node["last_failure"], len(marks)
    while trial != NONE and missing:
        before = history[trials[trial]["end"] - node["length"] - 1]
        if before != AT_GOAL and marks[before] != tree.steps:
            marks[before], missing = tree.steps, missing - 1
        trial = trials[trial]["earlier"]
    return missing == 0


@jit(inline="always")
def _is_better(one: Any, other: Any) -> bool:
    if one["score"] == other["score"]:
        return bool(one["luck"] < other["luck"])
    return bool(one["score"] < other["score"])


@jit
def _rank(tree: Tree, leaf: int) -> None:
    """Score a leaf, and move it up or down the heap to its place."""
    nodes, heap, node = tree.nodes, tree.heap, tree.nodes[leaf]
    failure_rate = node["failures"] / max(node["failures"] + node["successes"], 1)
    node["score"] = tree.length_cost * node["length"] + failure_rate
    rank = node["rank"]
    while True:
        to = (rank - 1) // 2
        if rank == 0 or not _is_better(node, nodes[heap[to]]):
            to = 2 * rank + 1
            if to + 1 < tree.leaves and _is_better(nodes[heap[to + 1]], nodes[heap[to]]):
                to += 1
            if to >= tree.leaves or not _is_better(nodes[heap[to]], node):
                break
        heap[rank], nodes[heap[to]]["rank"] = heap[to], rank
        heap[to], rank = leaf, to
    heap[rank], node["rank"] = leaf, rank
