"""Running the whole tree through a hypothesis that has changed, to bring all else up to date."""

import numpy as np

from ruleweave.compiled import Int32s, jit
from ruleweave_plugins.agents.exact.hypothesis import (
    BUCKETS,
    Hypothesis,
    assess,
    set_output,
    value,
)
from ruleweave_plugins.agents.exact.reference import find_access
from ruleweave_plugins.agents.exact.rivals import PATIENCE
from ruleweave_plugins.agents.exact.tree import NONE, ROOT, UNKNOWN, Nodes

SAMPLES = 8  # how many of a transition's latest uses are held against its rivals


@jit
def _fold(hypothesis: Hypothesis, nodes: Nodes) -> tuple[Int32s, int]:
    """The state at each node (NONE once lost), and the shallowest node that is mispredicted.

    An untried transition takes its output from the first node that has one. An output that no
    node bears out any more was noted while the state was mistaken, and goes.
    """
    transitions, states = hypothesis.transitions, np.empty(len(nodes), np.int32)
    is_borne_out = np.zeros((hypothesis.size, transitions.shape[1]), np.bool_)
    states[ROOT], wrong = 0, NONE
    for index in range(1, len(nodes)):
        node = nodes[index]
        before, states[index] = states[node.parent], NONE
        if before != NONE:
            step = transitions[before, node.input]
            if step.output == UNKNOWN:
                set_output(hypothesis, before, node.input, node.output)
            if step.output == node.output:
                states[index], is_borne_out[before, node.input] = step.target, True
            elif wrong == NONE or node.depth < nodes[wrong].depth:
                wrong = index
    for state in range(hypothesis.size if wrong == NONE else 0):
        for action in range(transitions.shape[1]):
            if transitions[state, action].is_seen and not is_borne_out[state, action]:
                set_output(hypothesis, state, action, UNKNOWN)
    return states, wrong


@jit
def _rule_out(hypothesis: Hypothesis, nodes: Nodes, states: Int32s) -> None:
    """Rule out the rivals that earlier trips contradict."""
    transitions, ruled_out = hypothesis.transitions, hypothesis.ruled_out
    samples = np.zeros((hypothesis.size, transitions.shape[1]), np.int32)
    for index in range(len(nodes) - 1, 0, -1):
        source, action = states[nodes[index].parent], nodes[index].input
        if states[index] == NONE or samples[source, action] == SAMPLES:
            continue
        samples[source, action] += 1
        for rival in range(hypothesis.size):
            if ruled_out[source, action, rival]:
                continue
            node, state = index, rival
            while state != states[node] and state != NONE:
                node = nodes[node].child
                if node == NONE or states[node] == NONE:
                    break
                step = transitions[state, nodes[node].input]
                if step.output != nodes[node].output:
                    ruled_out[source, action, rival] = step.output != UNKNOWN
                    break
                state = step.target


@jit(allocates=False)
def _compare_states(hypothesis: Hypothesis) -> None:
    """Work out the contrast of each pair of states, a round for each input that it takes."""
    transitions, contrast, size = hypothesis.transitions, hypothesis.contrast, hypothesis.size
    for first in range(size):
        for second in range(size):
            contrast[first, second] = 0.0
    level, is_growing = 1.0, True
    while is_growing and level > 1e-6:
        is_growing = False
        for first in range(size):
            for second in range(first):
                for action in range(0 if contrast[first, second] else transitions.shape[1]):
                    one, two = transitions[first, action], transitions[second, action]
                    if one.target != NONE and two.target != NONE and level < 1:
                        differ = contrast[one.target, two.target] > level * 1.01
                    else:
                        differ = UNKNOWN != one.output != two.output != UNKNOWN
                    if differ:
                        contrast[first, second] = contrast[second, first] = level
                        is_growing = True
                        break
        level *= PATIENCE


@jit(allocates=False)
def _reassess(hypothesis: Hypothesis) -> None:
    """Find the sinks, count the outputs and value every transition."""
    transitions, uses = hypothesis.transitions, hypothesis.uses
    for bucket in range(BUCKETS):
        uses[bucket] = 0
    for state in range(hypothesis.size):
        stays = 0
        for each in transitions[state]:
            uses[each.output % BUCKETS] += 1
            stays += each.target == state or (each.target == NONE and each.output >= 0)
        hypothesis.states[state].is_sink = state > 0 and stays == transitions.shape[1]
    for state in range(hypothesis.size):
        for action in range(transitions.shape[1]):
            assess(hypothesis, state, action)
            value(hypothesis, state, action)


@jit
def review(hypothesis: Hypothesis, nodes: Nodes, is_rare: bool) -> int:
    """Give a counterexample from the tree, or NONE, and bring everything up to date.

    That waits until no counterexample is left, unless reviews are rare.
    """
    hypothesis.is_changed = False
    find_access(hypothesis)
    states, wrong = _fold(hypothesis, nodes)
    if wrong == NONE or is_rare:
        _rule_out(hypothesis, nodes, states)
        _compare_states(hypothesis)
        _reassess(hypothesis)
    return wrong


@jit(allocates=False)
def forget_error(hypothesis: Hypothesis, output: int) -> None:
    """An output that a rule called an error is none, so its transitions need targets."""
    hypothesis.errors[output] = False
    for state in range(hypothesis.size):
        for action in range(hypothesis.transitions.shape[1]):
            if hypothesis.transitions[state, action].output == output:
                set_output(hypothesis, state, action, output)
