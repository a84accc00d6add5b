"""Tracing a wrong prediction to the transition at fault, after Rivest and Schapire.

Nothing is remembered between queries: each call reads from the tree how far the search has got.
"""

import numpy as np

from ruleweave.compiled import Int32s, jit
from ruleweave_plugins.agents.exact.hypothesis import Hypothesis, add_state, assess, prior, value
from ruleweave_plugins.agents.exact.tree import NONE, UNKNOWN, Nodes, are_apart, child

FIT_NODES = 32  # how much of a subtree is compared with a candidate


@jit
def fold_path(hypothesis: Hypothesis, nodes: Nodes, path: Int32s) -> tuple[Int32s, int]:
    """The state at each node of a path (NONE once lost), and the depth of a wrong prediction."""
    states, transitions = np.full(len(path), NONE, np.int32), hypothesis.transitions
    states[0] = 0
    for depth in range(1, len(path)):
        node, before = nodes[path[depth]], states[depth - 1]
        if before == NONE:
            break
        step = transitions[before, node["input"]]
        if step["output"] != node["output"] and step["output"] != UNKNOWN:
            return states, depth
        states[depth] = step["target"]
    return states, NONE


@jit
def replay(nodes: Nodes, start: int, path: Int32s, depth: int, hypothesis: Hypothesis, state: int) -> tuple[int, bool]:
    """Look up a path's inputs past a depth, from a state's own node.

    Gives the last node, or NONE if the tree ends first, and whether the hypothesis errs there.
    """
    node = start
    for index in range(depth + 1, len(path)):
        action = nodes[path[index]]["input"]
        node = NONE if node == NONE else child(nodes, node, action)
        if node == NONE:
            break
        step = hypothesis.transitions[state, action]
        if step["output"] != nodes[node]["output"]:
            return node, True
        state = step["target"]
    return node, False


@jit
def _misfits(hypothesis: Hypothesis, nodes: Nodes, top: int, state: int) -> int:
    """How many branches near the top of a subtree the hypothesis gets wrong from a state."""
    queue, size, misfits = np.empty((FIT_NODES, 2), np.int32), 1, 0
    queue[0, 0], queue[0, 1] = top, state
    for index in range(FIT_NODES):
        node = nodes[queue[index, 0]]["child"] if index < size else NONE
        while node != NONE:
            step = hypothesis.transitions[queue[index, 1], nodes[node]["input"]]
            if step["output"] != nodes[node]["output"]:
                misfits += step["output"] != UNKNOWN
            elif step["target"] != NONE and size < FIT_NODES:
                queue[size, 0], queue[size, 1] = node, step["target"]
                size += 1
            node = nodes[node]["sibling"]
    return misfits


@jit
def retarget(hypothesis: Hypothesis, nodes: Nodes, state: int, frontier: int) -> bool:
    """Send a transition to the best state that its node is not apart from, or to a new state.

    False if there is no room for one.
    """
    action, states = nodes[frontier]["input"], hypothesis.states
    own, ruled_out = hypothesis.transitions[state, action], hypothesis.ruled_out[state, action]
    weights, best, most = prior(hypothesis, state, action), NONE, -1.0
    for other in range(hypothesis.size):
        node, own["target"] = states[other]["node"], other
        misfits = _misfits(hypothesis, nodes, frontier, other)
        if (node == NONE and misfits) or (node != NONE and are_apart(nodes, frontier, node)):
            ruled_out[other] = True
            continue
        ruled_out[other] = misfits > 0
        if weights[other] * 0.001**misfits > most:
            best, most = other, weights[other] * 0.001**misfits
    if best == NONE and hypothesis.size == len(states):
        return False
    own["target"] = add_state(hypothesis, frontier, state, action) if best == NONE else best
    hypothesis.is_changed = True
    assess(hypothesis, state, action)
    value(hypothesis, state, action)
    return True


@jit
def bind(hypothesis: Hypothesis, nodes: Nodes, state: int) -> None:
    """Give a state of the reference its node, if its access sequence is in the tree."""
    states = hypothesis.states
    while states[state]["node"] == NONE and states[state]["parent"] != NONE:
        first = state
        while states[states[first]["parent"]]["node"] == NONE:
            first = states[first]["parent"]
        above = states[states[first]["parent"]]["node"]
        states[first]["node"] = child(nodes, above, states[first]["input"])
        if states[first]["node"] == NONE:
            break
