"""The hypothesis: a Mealy machine, and how doubtful each of its transitions is.

Its states are L#'s basis: nodes of the tree that are pairwise apart. Unlike L#, it does not wait
until a transition is identified. It guesses the target from the transitions that are alike, and
keeps the other states as rivals until some trip rules them out.
"""

import math
from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Flags, Float32Matrix, Floats, Int32s, jit, struct
from ruleweave_plugins.agents.exact.tree import NONE, ROOT, UNKNOWN, record_type

FAR = 1 << 20  # the distance to a state that cannot be reached
BUCKETS = 1024  # outputs are counted modulo this
MAX_STATES = 2000
MAX_RIVALS = 250_000_000  # states times inputs times states

# The prior of a target, in units of one settled transition that is alike.
ANY_STATE = 0.4  # shared among all states
SELF_LOOP = 0.2
REFERENCE = 1.0  # the target in the machine that learning started from
GUESSED = 0.1  # what a transition counts for while its own target is a mere guess

# Novelty is 1 for a transition that is like no other, and falls by these powers of their number.
ALIKE_IN_STATE = 1.0
ALIKE_IN_INPUT = 1.2
RARE_OUTPUT = 0.3  # is added, divided by the transitions that give the output
INTO_SINK = 0.3  # a factor
INTO_ITSELF = 2.0  # a factor
DEEP_STATE = 0.3  # it grows by this power of its state's depth
QUIET_STATE = 0.15  # and of the number of transitions with the output that enters that state

# An untried transition is worth 1.
REFERENCE_WORTH = 0.3  # of one that only the reference has
NOVELTY_WORTH = 0.15
DOUBT_WORTH = 0.3
TEST_DECAY = 0.75  # how fast tests use up a transition's novelty

TRANSITION = record_type(
    output="i4",
    target="i4",  # NONE if it is untried, or if nothing follows its output
    reference="i4",  # the target in the machine that learning started from, or NONE
    is_seen="i4",  # false while the output is only that machine's word
    certainty="f4",  # the share of the other states that are ruled out as its target
    doubt="f4",  # the chance that a rival is the true target
    novelty="f4",  # how unlike its neighbours it is; new states hide behind such
    tries="f4",  # attempts to see its output or to remove the doubt
    tests="f4",  # attempts to find a new state behind it
    trust="f4",  # in a rule that says not to take it
    worth="f4",  # of taking it next
    needs_try="i4",  # whether most of that lies in a try, and not in a test
)
STATE = record_type(
    node="i4",  # in the basis; NONE for a state of the reference that has needed none
    parent="i4",  # the state before it on its access sequence
    input="i4",  # the last input of that sequence
    depth="i4",
    is_sink="i4",  # whether no input is known to leave it
    best="i4",  # its input of the greatest worth
)
Transitions = Annotated[NDArray[Any], numba.from_dtype(TRANSITION)[:, ::1]]
States = Annotated[NDArray[Any], numba.from_dtype(STATE)[::1]]
FlagCube = Annotated[NDArray[np.bool_], numba.types.boolean[:, :, ::1]]


@struct
class Hypothesis:
    """The arrays have room for the most states allowed; memory is used as they fill."""

    states: States
    transitions: Transitions  # by state and input
    ruled_out: FlagCube  # by state, input and target
    contrast: Float32Matrix  # of two states: 1 if one input tells them apart, less if it takes more
    prior: Floats  # what `weigh` last worked out
    uses: Int32s  # how many transitions give each output
    errors: Flags  # by output: whether a rule says that nothing after it is worth learning
    size: int = 0
    is_changed: bool = False  # since the last review


def new_hypothesis(inputs: int, errors: Flags) -> Hypothesis:
    capacity = min(MAX_STATES, math.isqrt(MAX_RIVALS // inputs))
    hypothesis = Hypothesis(
        np.zeros(capacity, STATE),
        np.zeros((capacity, inputs), TRANSITION),
        np.zeros((capacity, inputs, capacity), np.bool_),
        np.zeros((capacity, capacity), np.float32),
        np.zeros(capacity),
        np.zeros(BUCKETS, np.int32),
        errors,
    )
    add_state(hypothesis, ROOT, NONE, NONE)
    return hypothesis


@jit(allocates=False)
def add_state(hypothesis: Hypothesis, node: int, parent: int, action: int) -> int:
    """A new state, with every input untried."""
    number = hypothesis.size
    hypothesis.size += 1
    state = hypothesis.states[number]
    state.node, state.parent, state.input = node, parent, action
    state.depth = 0 if parent == NONE else hypothesis.states[parent].depth + 1
    for each in hypothesis.transitions[number]:
        each.output, each.target, each.reference = UNKNOWN, NONE, NONE
        each.worth, each.needs_try = 1.0, True
    return number


@jit(inline="always")
def is_final(hypothesis: Hypothesis, output: int) -> bool:
    """Whether a trip goes no further after an output: it is an ending or an error."""
    return output < 0 or (output < len(hypothesis.errors) and hypothesis.errors[output])


@jit(allocates=False)
def weigh(hypothesis: Hypothesis, state: int, action: int) -> None:
    """Work out the prior of a transition's target, from those that give the same output.

    They are the other inputs of its state, and the same input in other states.
    """
    transitions, size = hypothesis.transitions, hypothesis.size
    own, weights = transitions[state, action], hypothesis.prior
    for other in range(size):
        weights[other] = ANY_STATE / size
    if own.reference != NONE:
        weights[own.reference] += REFERENCE
        return
    weights[state] += SELF_LOOP
    for other in range(transitions.shape[1]):
        alike = transitions[state, other]
        if other != action and alike.output == own.output and alike.target != NONE:
            weights[alike.target] += GUESSED + alike.certainty
    for other in range(size):
        alike = transitions[other, action]
        if other != state and alike.output == own.output and alike.target != NONE:
            target = state if alike.target == other else alike.target
            weights[target] += GUESSED + alike.certainty


@jit(allocates=False)
def assess(hypothesis: Hypothesis, state: int, action: int) -> None:
    """Work out a transition's doubt and novelty."""
    transitions, size = hypothesis.transitions, hypothesis.size
    own, ruled_out = transitions[state, action], hypothesis.ruled_out[state, action]
    target = own.target
    own.doubt = own.novelty = 0.0
    uses = max(1, hypothesis.uses[own.output % BUCKETS])
    if target == NONE:
        own.novelty = (own.output >= 0) / uses**2  # a rare error is met again, and so checked
        return
    weigh(hypothesis, state, action)
    weights, rivals, against = hypothesis.prior, 0, 0.0
    entered = hypothesis.states[target]
    is_access = entered.parent == state and entered.input == action
    for other in range(0 if is_access and entered.node != NONE else size):
        if other != target and not ruled_out[other]:
            rivals += 1
            against += weights[other]
    own.doubt = against / (against + weights[target])
    own.certainty = (size - 1 - rivals) / size
    in_row = in_column = 0
    for alike in transitions[state]:
        in_row += alike.output == own.output and alike.target == target
    for other in range(size):
        alike = transitions[other, action]
        goes_alike = alike.target == target or (alike.target == other and target == state)
        in_column += alike.output == own.output and goes_alike
    own.novelty = in_row**-ALIKE_IN_STATE * in_column**-ALIKE_IN_INPUT + RARE_OUTPUT / uses
    here = hypothesis.states[state]
    if here.parent != NONE:
        entries = max(1, hypothesis.uses[transitions[here.parent, here.input].output % BUCKETS])
        own.novelty *= (1.0 + here.depth) ** DEEP_STATE * entries**QUIET_STATE
    if entered.is_sink:
        own.novelty *= INTO_SINK
    elif target == state:
        own.novelty *= INTO_ITSELF


@jit(allocates=False)
def value(hypothesis: Hypothesis, state: int, action: int) -> None:
    """Work out what taking a transition is worth; the chance that it teaches something."""
    row = hypothesis.transitions[state]
    own = row[action]
    unseen = 1.0 if own.reference == NONE else REFERENCE_WORTH
    to_try = (DOUBT_WORTH * own.doubt if own.is_seen else unseen) / (1 + own.tries) ** 2
    to_test = NOVELTY_WORTH * own.novelty / (1 + TEST_DECAY * own.tests) ** 2
    own.worth, own.needs_try = (to_try + to_test) * (1 - own.trust), to_try > to_test
    best = 0
    for other in range(len(row)):
        if row[other].worth > row[best].worth:
            best = other
    hypothesis.states[state].best = best


@jit(allocates=False)
def set_output(hypothesis: Hypothesis, state: int, action: int, output: int) -> None:
    """Give a transition an output, and the likeliest target unless nothing follows it."""
    own = hypothesis.transitions[state, action]
    own.output, own.is_seen, own.target = output, output != UNKNOWN, NONE
    own.tests = own.tries = own.certainty = own.trust = 0.0
    hypothesis.uses[output % BUCKETS] += 1
    if not is_final(hypothesis, output):
        weigh(hypothesis, state, action)
        weights, own.target = hypothesis.prior, state
        for other in range(hypothesis.size):
            hypothesis.ruled_out[state, action, other] = False
            if weights[other] > weights[own.target]:
                own.target = other
    hypothesis.is_changed = True
    assess(hypothesis, state, action)
    value(hypothesis, state, action)
