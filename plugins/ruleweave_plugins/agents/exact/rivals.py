"""Where the system would be now if one of this trip's transitions went to a rival target.

Every step is evidence: a rival that predicts a wrong output is ruled out, and one that predicts
an output which the hypothesis got wrong takes the target's place.
"""

from typing import Annotated, Any

import numba
from numpy.typing import NDArray

from ruleweave.compiled import jit, struct
from ruleweave_plugins.agents.exact.hypothesis import Hypothesis, assess, value, weigh
from ruleweave_plugins.agents.exact.tree import NONE, UNKNOWN, Nodes, are_apart, child, record_type

PATIENCE = 0.5  # what a difference is worth for each input that comes before it
FORESIGHT = 1.6  # how much likelier a rival becomes by predicting an untried input's output
LAST_STEP = 0.9  # a factor for an input after which the trip can teach no more

RIVAL = record_type(
    source="i4",  # the transition's state; NONE for a rival that only checks a test's end
    input="i4",
    target="i4",
    state="i4",  # where it has got to
    chance="f8",
)
RivalArray = Annotated[NDArray[Any], numba.from_dtype(RIVAL)[::1]]


@struct
class Rivals:
    items: RivalArray  # those of one transition are adjacent
    size: int = 0


@jit(allocates=False)
def add_rival(rivals: Rivals, source: int, action: int, target: int, chance: float) -> None:
    """Follow one more rival, if there is room."""
    if rivals.size < len(rivals.items):
        rival = rivals.items[rivals.size]
        rival.source, rival.input, rival.chance = source, action, chance
        rival.target = rival.state = target
        rivals.size += 1


@jit(allocates=False)
def add_rivals(rivals: Rivals, hypothesis: Hypothesis, state: int, action: int) -> None:
    """Follow the rivals of a transition that was just taken."""
    weigh(hypothesis, state, action)
    weights, ruled_out = hypothesis.prior, hypothesis.ruled_out[state, action]
    own = hypothesis.transitions[state, action]
    scale = (1 - own.doubt) / weights[own.target]
    for other in range(hypothesis.size):
        if other != own.target and not ruled_out[other]:
            add_rival(rivals, state, action, other, scale * weights[other])


@jit(allocates=False)
def adopt(rivals: Rivals, hypothesis: Hypothesis, nodes: Nodes, action: int, output: int) -> int:
    """Make the likeliest rival that predicts an output the target, and give its state; or NONE."""
    items, transitions, best = rivals.items, hypothesis.transitions, NONE
    for index in range(rivals.size):
        rival = items[index]
        fits = rival.source != NONE and transitions[rival.state, action].output == output
        if fits and (best == NONE or rival.chance > items[best].chance):
            best = index
    if best == NONE:
        return NONE
    source, taken, target = items[best].source, items[best].input, items[best].target
    above, other = hypothesis.states[source].node, hypothesis.states[target].node
    frontier = NONE if above == NONE else child(nodes, above, taken)
    own = transitions[source, taken]
    if frontier != NONE and frontier == hypothesis.states[own.target].node:
        return NONE
    if frontier != NONE and other != NONE and are_apart(nodes, frontier, other):
        return NONE
    hypothesis.ruled_out[source, taken, own.target] = own.target != own.reference
    own.target, hypothesis.is_changed = target, True
    assess(hypothesis, source, taken)
    value(hypothesis, source, taken)
    return int(items[best].state)


@jit(allocates=False)
def advance(rivals: Rivals, hypothesis: Hypothesis, state: int, action: int, is_new: bool) -> None:
    """Take the rivals along a step that the hypothesis agrees with, or has just learned."""
    items, transitions, kept = rivals.items, hypothesis.transitions, 0
    own, is_stale = transitions[state, action], False
    for index in range(rivals.size):
        rival = items[index]
        source, taken = rival.source, rival.input
        step = transitions[rival.state, action]
        if step.output == own.output:
            is_own = rival.state == source and action == taken
            rival.state = rival.target if is_own else step.target
            rival.chance = min(1.0, rival.chance * (FORESIGHT if is_new else 1))
            if rival.state != own.target and rival.state != NONE:
                items[kept] = rival
                kept += 1
        elif step.output != UNKNOWN and source != NONE:
            hypothesis.ruled_out[source, taken, rival.target] = is_stale = True
        following = items[min(index + 1, rivals.size - 1)]
        goes_on = following.source == source and following.input == taken
        if is_stale and (index + 1 == rivals.size or not goes_on):
            assess(hypothesis, source, taken)
            value(hypothesis, source, taken)
            is_stale = False
    rivals.size = kept


@jit(allocates=False)
def separator(rivals: Rivals, hypothesis: Hypothesis, state: int) -> tuple[int, float]:
    """The input that best tells a state from the rivals, and the chance that it will settle.

    Asked at each step, this unfolds an adaptive distinguishing sequence.
    """
    items, transitions, contrast = rivals.items, hypothesis.transitions, hypothesis.contrast
    best, most = NONE, 0.0
    for action in range(transitions.shape[1]):
        own, gain = transitions[state, action], 0.0
        for index in range(rivals.size if own.output != UNKNOWN else 0):
            step = transitions[items[index].state, action]
            if step.output != own.output:
                gain += items[index].chance * (step.output != UNKNOWN)
            elif own.target != NONE and step.target != NONE:
                gain += items[index].chance * PATIENCE * contrast[own.target, step.target]
        gain *= 1 - own.trust
        if own.target == NONE or hypothesis.states[own.target].is_sink:
            gain *= LAST_STEP
        if gain > most:
            best, most = action, gain
    return best, most
