"""Starting from an older machine, whose states are taken on trust until they are needed as proof.

Such a state has no node in the basis. It is bound to one when a counterexample passes through it.
"""

import numpy as np

from ruleweave.compiled import Int32Matrix, jit
from ruleweave.errors import InputError
from ruleweave_plugins.agents.exact.hypothesis import FAR, Hypothesis, add_state
from ruleweave_plugins.agents.exact.tree import NONE, Nodes, child

OUTPUT, TARGET = range(2)  # the last axis of a reference, after state and input
TESTS = 30  # how often each of its transitions counts as tested


def assume(hypothesis: Hypothesis, reference: Int32Matrix) -> None:
    """Make a new hypothesis the reference, with every transition still to be seen."""
    if len(reference) > (limit := len(hypothesis.states)):
        raise InputError(f"the old machine has more states than the limit of {limit:,}")
    for _ in reference[1:]:
        add_state(hypothesis, NONE, NONE, NONE)
    transitions = hypothesis.transitions[: len(reference)]
    transitions["output"], transitions["tests"] = reference[..., OUTPUT], TESTS
    transitions["target"] = transitions["reference"] = reference[..., TARGET]
    hypothesis.is_changed = True


@jit
def find_access(hypothesis: Hypothesis) -> None:
    """Give the states that have no node yet a shortest way from those that have."""
    states, size = hypothesis.states, hypothesis.size
    queue, queued = np.empty(size, np.int32), 0
    for state in range(size):
        if states[state].node == NONE:
            states[state].parent, states[state].depth = NONE, FAR
        else:
            queue[queued] = state
            queued += 1
    for turn in range(2 * size):  # the first round keeps to transitions that have not changed
        index = turn % size
        for action in range(hypothesis.transitions.shape[1] if index < queued else 0):
            own = hypothesis.transitions[queue[index], action]
            target, is_usable = own.target, turn >= size or own.target == own.reference
            if is_usable and target != NONE and states[target].depth == FAR:
                entered = states[target]
                entered.parent, entered.input = queue[index], action
                entered.depth = states[queue[index]].depth + 1
                queue[queued] = target
                queued += 1


@jit(allocates=False)
def bind(hypothesis: Hypothesis, nodes: Nodes, state: int) -> None:
    """Bind the states along a state's access sequence, as far as the tree bears it out."""
    states = hypothesis.states
    while states[state].node == NONE and states[state].parent != NONE:
        first = state
        while states[states[first].parent].node == NONE:
            first = states[first].parent
        parent, action = states[first].parent, states[first].input
        own = hypothesis.transitions[parent, action]
        node = child(nodes, states[parent].node, action)
        if node == NONE or nodes[node].output != own.output:
            break
        states[first].node, own.is_seen, own.doubt = node, True, 0.0
