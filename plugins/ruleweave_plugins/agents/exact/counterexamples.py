"""Tracing a wrong prediction to the transition at fault, after Rivest and Schapire.

Nothing is remembered between queries: each call reads from the tree how far the search has got.
"""

import numpy as np

from ruleweave.compiled import Int32s, jit
from ruleweave_plugins.agents.exact.hypothesis import (
    Hypothesis,
    add_state,
    assess,
    set_output,
    value,
    weigh,
)
from ruleweave_plugins.agents.exact.reference import bind, find_access
from ruleweave_plugins.agents.exact.tester import Plan, push_access, push_path
from ruleweave_plugins.agents.exact.tree import NONE, UNKNOWN, Nodes, are_apart, child, path_to

FIT_NODES = 32  # how much of a subtree is compared with a candidate
MISFIT = 0.001  # a factor on the candidate's prior, for each branch that it gets wrong
SHORT_TAIL = 3  # up to this length, a counterexample's tail is tried whole
FULL = -2  # in place of a node: there is no room for another state


@jit
def fold_path(hypothesis: Hypothesis, nodes: Nodes, path: Int32s) -> tuple[Int32s, int]:
    """The state at each node of a path (NONE once lost), and the depth of a wrong prediction."""
    states, transitions = np.empty(len(path), np.int32), hypothesis.transitions
    states[0], wrong = 0, NONE
    for depth in range(1, len(path)):
        node, before = nodes[path[depth]], states[depth - 1]
        states[depth] = NONE
        if before != NONE:
            step = transitions[before, node.input]
            if step.output == node.output:
                states[depth] = step.target
            elif step.output != UNKNOWN:
                wrong = depth
    return states, wrong


@jit(allocates=False)
def _replay(
    nodes: Nodes, start: int, path: Int32s, depth: int, hypothesis: Hypothesis, state: int
) -> tuple[int, bool]:
    """Look up a path's inputs past a depth, from a state's own node.

    Gives the last node, or NONE if the tree ends first, and whether the hypothesis errs there.
    """
    node = start
    for index in range(depth + 1, len(path)):
        action = nodes[path[index]].input
        node = NONE if node == NONE else child(nodes, node, action)
        if node == NONE:
            break
        step = hypothesis.transitions[state, action]
        if step.output != nodes[node].output:
            return node, True
        state = step.target
    return node, False


@jit
def _misfits(hypothesis: Hypothesis, nodes: Nodes, top: int, state: int) -> int:
    """How many branches near the top of a subtree the hypothesis gets wrong from a state."""
    queue, size, misfits = np.empty((FIT_NODES, 2), np.int32), 1, 0
    queue[0, 0], queue[0, 1] = top, state
    for index in range(FIT_NODES):
        node = nodes[queue[index, 0]].child if index < size else NONE
        while node != NONE:
            step = hypothesis.transitions[queue[index, 1], nodes[node].input]
            if step.output != nodes[node].output:
                misfits += step.output != UNKNOWN
            elif step.target != NONE and size < FIT_NODES:
                queue[size, 0], queue[size, 1] = node, step.target
                size += 1
            node = nodes[node].sibling
    return misfits


@jit(allocates=False)
def _retarget(hypothesis: Hypothesis, nodes: Nodes, state: int, frontier: int) -> bool:
    """Send a transition to the best state that its node is not apart from, or to a new state.

    False if there is no room for one.
    """
    action, states = nodes[frontier].input, hypothesis.states
    own, ruled_out = hypothesis.transitions[state, action], hypothesis.ruled_out[state, action]
    weigh(hypothesis, state, action)
    weights, best, most = hypothesis.prior, NONE, -1.0
    for other in range(hypothesis.size):
        node, own.target = states[other].node, other
        misfits = _misfits(hypothesis, nodes, frontier, other)
        if (node == NONE and misfits) or (node != NONE and are_apart(nodes, frontier, node)):
            ruled_out[other] = True
            continue
        ruled_out[other] = misfits > 0
        if weights[other] * MISFIT**misfits > most:
            best, most = other, weights[other] * MISFIT**misfits
    if best == NONE and hypothesis.size == len(states):
        return False
    own.target = add_state(hypothesis, frontier, state, action) if best == NONE else best
    hypothesis.is_changed = True
    assess(hypothesis, state, action)
    value(hypothesis, state, action)
    return True


@jit
def repair(hypothesis: Hypothesis, nodes: Nodes, plan: Plan, wrong: int) -> int:
    """Mend the hypothesis if the tree shows how, or else script the query that will show it.

    Gives the counterexample to go on with, NONE if it is one no longer, or FULL.
    """
    path = path_to(nodes, wrong)
    states, last = fold_path(hypothesis, nodes, path)
    if last == NONE:
        return NONE
    path, first = path[: last + 1], 1
    for depth in range(last):
        if hypothesis.states[states[depth]].node == NONE:
            find_access(hypothesis)
            bind(hypothesis, nodes, states[depth])
    while first < last and hypothesis.states[states[first]].node == path[first]:
        first += 1
    if first == last:  # the output was noted in another state; this is the state's own node
        set_output(hypothesis, states[last - 1], nodes[path[last]].input, nodes[path[last]].output)
        return wrong
    right = last  # the tail from this depth on is predicted rightly from its state's own node
    for depth in range(last - 1, first - 1, -1):
        start = hypothesis.states[states[depth]].node
        node, errs = _replay(nodes, start, path, depth, hypothesis, states[depth])
        if errs:
            return node
        if node != NONE:
            right = depth
    if right == first:
        return wrong if _retarget(hypothesis, nodes, states[first - 1], path[first]) else FULL
    # The fault is usually near the end, where queries are short too; so gallop back from there.
    split = max(last - max(2 * (last - right), 2), (first + right - 1) // 2)
    if last - first <= SHORT_TAIL:
        split = first
    push_path(plan, nodes, path, split + 1, last + 1)
    push_access(plan, hypothesis, states[split])
    return wrong
