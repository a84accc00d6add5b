"""The observation tree: every trip so far, with common beginnings shared."""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import CUT
from ruleweave.compiled import Int32s, grown, jit, struct

NONE = -1  # in place of a node, a state or an action
ROOT = 0
UNKNOWN = CUT - 1  # in place of an output, which is otherwise an observation, GOAL or FAILURE


def record_type(**fields: str) -> np.dtype[Any]:
    """A dtype whose fields are read as attributes, with the compiler on or off."""
    return np.dtype((np.record, list(fields.items())))


NODE = record_type(parent="i4", input="i4", output="i4", depth="i4", child="i4", sibling="i4")
Nodes = Annotated[NDArray[Any], numba.from_dtype(NODE)[::1]]


@struct
class Tree:
    """A node is the input that led to it and the output that it gave. Parents come first."""

    nodes: Nodes
    shallowest: Int32s  # by `output - UNKNOWN`: the node of least depth, or ROOT if there is none
    size: int = 1
    has_new_trace: bool = False  # whether one of those has yet to be shortened


def new_tree() -> Tree:
    nodes = np.zeros(1024, NODE)
    nodes[ROOT] = NONE, NONE, UNKNOWN, 0, NONE, NONE
    return Tree(nodes, np.zeros(64, np.int32))


@jit(allocates=False)
def child(nodes: Nodes, node: int, action: int) -> int:
    """The node that an input led to, or NONE."""
    found: int = nodes[node].child
    while found != NONE and nodes[found].input != action:
        found = nodes[found].sibling
    return found


@jit
def add(tree: Tree, parent: int, action: int, output: int) -> int:
    """Grow a leaf."""
    node, index = tree.size, output - UNKNOWN
    tree.size += 1
    if node == len(tree.nodes):
        tree.nodes = grown(tree.nodes, tree.size)
    if index >= len(tree.shallowest):
        tree.shallowest = grown(tree.shallowest, index + 1)
    nodes, best = tree.nodes, tree.shallowest[index]
    leaf, above = nodes[node], nodes[parent]
    leaf.parent, leaf.input, leaf.output = parent, action, output
    leaf.depth, leaf.child, leaf.sibling = above.depth + 1, NONE, above.child
    above.child = node
    if best == ROOT or leaf.depth < nodes[best].depth:
        tree.shallowest[index], tree.has_new_trace = node, True
    return node


@jit(allocates=False)
def are_apart(nodes: Nodes, first: int, second: int) -> bool:
    """Whether some inputs gave different outputs after two nodes, which proves two states."""
    parent, twin, node = first, second, nodes[first].child
    while node != NONE or parent != first:
        if node == NONE:
            node, parent = nodes[parent].sibling, nodes[parent].parent
            twin = nodes[twin].parent
            continue
        other = child(nodes, twin, nodes[node].input)
        if other == NONE:
            node = nodes[node].sibling
        elif nodes[other].output != nodes[node].output:
            return True
        else:
            parent, twin, node = node, other, nodes[node].child
    return False


@jit
def path_to(nodes: Nodes, node: int) -> Int32s:
    """The nodes from the root down to this one, so that a node's index is its depth."""
    path = np.empty(nodes[node].depth + 1, np.int32)
    while node != NONE:
        path[nodes[node].depth] = node
        node = nodes[node].parent
    return path
