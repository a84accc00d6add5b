"""A machine that fits the whole tree, at any moment, by red-blue state merging.

If the hypothesis fits, it is that machine. Otherwise the transitions that do not fit go to the
first state that does, or to a new one.
"""

import numpy as np

from ruleweave.compiled import Int32Matrix, Int32s, grown, jit
from ruleweave_plugins.agents.exact.hypothesis import Transitions
from ruleweave_plugins.agents.exact.tree import NONE, UNKNOWN, Nodes, child


@jit
def _merge(nodes: Nodes, leads_to: Int32s, red: int, blue: int, work: Int32Matrix) -> bool:
    """Fold a blue node's subtree into a red node; or, if outputs clash, change nothing.

    `work` holds the pairs still to fold from its start, and the moved nodes from its end.
    """
    leads_to[blue], work[0, 0], work[0, 1] = red, red, blue
    pending, moved, fits = 1, len(work), True
    while pending and fits:
        pending -= 1
        into, node = work[pending, 0], nodes[work[pending, 1]].child
        while node != NONE and fits:
            sibling, twin = nodes[node].sibling, child(nodes, into, nodes[node].input)
            if twin == NONE:
                moved -= 1
                work[moved, 0], work[moved, 1] = into, sibling
                nodes[node].sibling, nodes[into].child = nodes[into].child, node
            else:
                fits = nodes[twin].output == nodes[node].output
                work[pending, 0], work[pending, 1] = leads_to[twin], node
                pending += 1
            node = sibling
    for index in range(len(work) if fits else moved, len(work)):
        into, node = work[index, 0], nodes[work[index, 0]].child
        nodes[into].child, nodes[node].sibling = nodes[node].sibling, work[index, 1]
    leads_to[blue] = red if fits else blue
    return fits


@jit
def merge_all(nodes: Nodes, reds: Int32s, transitions: Transitions) -> tuple[Int32s, Int32s]:
    """Merge every node into a red one, beginning with the nodes of the hypothesis's states.

    Gives the red nodes, and each node's target among them. The tree is rewired.
    """
    leads_to, number = np.arange(len(nodes)).astype(np.int32), np.full(len(nodes), NONE, np.int32)
    work, size = np.empty((len(nodes) + 1, 2), np.int32), len(reds)
    for state in range(size):
        number[reds[state]] = state
    may_stray = False  # from the hypothesis; only when nothing else can be merged
    while True:
        is_merged = False
        for state in range(size):
            for action in range(transitions.shape[1]):
                blue = child(nodes, reds[state], action)
                if blue == NONE or number[leads_to[blue]] != NONE or nodes[blue].output < 0:
                    continue
                guess = transitions[state, action].target if state < len(transitions) else NONE
                is_done = guess != NONE and _merge(nodes, leads_to, reds[guess], blue, work)
                for other in range(size if may_stray else 0):
                    is_done = is_done or _merge(nodes, leads_to, reds[other], blue, work)
                if may_stray and not is_done:
                    reds = grown(reds, size + 1)
                    reds[size], number[blue], size = blue, size, size + 1
                is_merged = is_merged or is_done or may_stray
        if may_stray and not is_merged:
            return reds[:size], number[leads_to]
        may_stray = not is_merged


def fitted(
    nodes: Nodes, basis: Int32s, transitions: Transitions
) -> tuple[Int32Matrix, Int32Matrix]:
    """The outputs and targets. Where the tree is silent, those of a reference machine stay."""
    spare = np.zeros(len(basis), nodes.dtype)  # for the states that have no node
    spare["child"] = NONE
    reds = np.where(basis == NONE, len(nodes) + np.arange(len(basis)), basis).astype(np.int32)
    nodes = np.concatenate([nodes, spare])
    reds, numbers = merge_all(nodes, reds, transitions)
    outputs = np.full((len(reds), transitions.shape[1]), UNKNOWN, np.int32)
    targets = np.full(outputs.shape, NONE, np.int32)
    is_kept = transitions["reference"] != NONE
    outputs[: len(basis)][is_kept] = transitions["output"][is_kept]
    targets[: len(basis)][is_kept] = transitions["target"][is_kept]
    states, edges = np.arange(len(reds)), nodes["child"][reds]
    while (is_left := edges != NONE).any():
        states, edges = states[is_left], edges[is_left]
        cells = states, nodes["input"][edges]
        outputs[cells], targets[cells] = nodes["output"][edges], numbers[edges]
        edges = nodes["sibling"][edges]
    return outputs, targets
