"""Choosing what to try next: the transition that is worth most for the steps that it costs.

A test takes that transition, wanders on for a few inputs, and then checks the state it is in.
"""

import numpy as np

from ruleweave.compiled import Int32Matrix, Int32s, grown, jit, struct
from ruleweave_plugins.agents.exact.hypothesis import FAR, MAX_STATES, Hypothesis, value
from ruleweave_plugins.agents.exact.rivals import Rivals, add_rival, separator
from ruleweave_plugins.agents.exact.tree import NONE, Nodes

DISTANCE, PARENT, INPUT = range(3)  # the columns of `Plan.ways`
RESTART = -2  # in place of an input: begin a new trip, and plan there
EXPLORE, IDENTIFY, TEST, REPAIR, SHORTEN, ADVICE, EXPLOIT = range(7)  # the purposes of a step
PAIR_BUCKETS = 1 << 18
NEARBY = 32  # how many states are searched for a way on from the present one

TEST_STEPS = 2.3  # what a test is taken to cost, once its state is reached
HORIZON = 8.0  # a trip's horizon is drawn between this and ten times as much
WANDER_GROWTH = 1.5  # a walk's greatest length grows by this, each time all inputs may have come
MAX_WANDER = 22.0
ANY_INPUT = 0.03  # is added to an input's novelty, for its weight in a walk
CUTS_SHORT = 0.1  # a factor for an input that would end the walk early
NEW_PAIR = 0.7  # the smaller, the more a walk prefers an input that is new after a transition
CHECK_CHANCE = 1.2  # the greatest chance given to a rival that checks a test's last state
LIKENESS = 3.0  # one such rival is drawn by this power of one over its contrast with that state


@struct
class Plan:
    script: Int32s  # inputs to send, the next one last
    pairs: Int32s  # how often an input has followed a transition, by a hash of both
    ways: Int32Matrix  # what `find_ways` last found, by state
    queue: Int32s  # its own
    rng: np.random.Generator
    scripted: int = 0
    wander: int = 0  # inputs still to be drawn, after the script
    must_check: bool = False  # whether the state is to be checked after them
    horizon: float = HORIZON  # the length at which this trip's tests count half
    before: int = 0  # a number for the last transition
    purpose: int = EXPLORE


def new_plan(seed: int) -> Plan:
    script, pairs = np.zeros(64, np.int32), np.zeros(PAIR_BUCKETS, np.int32)
    ways, queue = np.zeros((MAX_STATES, 3), np.int32), np.zeros(MAX_STATES, np.int32)
    return Plan(script, pairs, ways, queue, np.random.default_rng(seed))


@jit
def push(plan: Plan, action: int) -> None:
    """Put an input at the front of the script."""
    if plan.scripted == len(plan.script):
        plan.script = grown(plan.script, plan.scripted + 1)
    plan.script[plan.scripted] = action
    plan.scripted += 1


@jit(allocates=False)
def push_access(plan: Plan, hypothesis: Hypothesis, state: int) -> None:
    """Put a state's access sequence at the front of the script."""
    states = hypothesis.states
    while states[state].parent != NONE:
        push(plan, states[state].input)
        state = states[state].parent


@jit(allocates=False)
def push_way(plan: Plan, state: int) -> None:
    """Put a way that `find_ways` found at the front of the script."""
    ways = plan.ways
    while ways[state, DISTANCE] > 0:
        push(plan, ways[state, INPUT])
        state = ways[state, PARENT]


@jit(allocates=False)
def push_path(plan: Plan, nodes: Nodes, path: Int32s, first: int, end: int) -> None:
    """Put the inputs that lead to `path[first:end]` at the front of the script."""
    for depth in range(end - 1, first - 1, -1):
        push(plan, nodes[path[depth]].input)


@jit(allocates=False)
def drop(plan: Plan) -> None:
    """Give up the rest of the plan."""
    plan.scripted, plan.wander, plan.must_check = 0, 0, False


@jit(allocates=False)
def find_ways(plan: Plan, hypothesis: Hypothesis, start: int, limit: int) -> None:
    """The shortest way to each state, through the nearest `limit` and around what is forbidden."""
    transitions, size = hypothesis.transitions, hypothesis.size
    ways, queue = plan.ways, plan.queue
    for state in range(size):
        ways[state, DISTANCE] = FAR
    ways[start, DISTANCE], queue[0], queued, index = 0, start, 1, 0
    while index < queued < size and index < limit:
        state = queue[index]
        for action in range(transitions.shape[1]):
            target = transitions[state, action].target
            is_open = target != NONE and transitions[state, action].trust < 1
            if is_open and ways[target, DISTANCE] == FAR:
                ways[target, DISTANCE] = ways[state, DISTANCE] + 1
                ways[target, PARENT], ways[target, INPUT], queue[queued] = state, action, target
                queued += 1
        index += 1


@jit(allocates=False)
def _wander(plan: Plan, hypothesis: Hypothesis, state: int) -> int:
    """Draw an input that is novel here and has seldom followed the last transition; or NONE."""
    row, states, pairs = hypothesis.transitions[state], hypothesis.states, plan.pairs
    first, chosen, total = plan.before * len(row), NONE, 0.0
    for action in range(len(row)):
        own = row[action]
        weight = ANY_INPUT + own.novelty if own.is_seen else 1.0
        if plan.wander > 1 and (own.target == NONE or states[own.target].is_sink):
            weight *= CUTS_SHORT
        weight *= (1 - own.trust) / (NEW_PAIR + pairs[(first + action) % PAIR_BUCKETS]) ** 2
        total += weight
        if plan.rng.random() * total < weight:
            chosen = action
    plan.wander = 0 if states[state].is_sink or chosen == NONE else plan.wander - 1
    pairs[(first + chosen) % PAIR_BUCKETS] += 1
    return chosen


@jit(allocates=False)
def _add_checks(plan: Plan, hypothesis: Hypothesis, rivals: Rivals, state: int) -> None:
    """End a test by telling its state from the one before, and from one that is much like it."""
    plan.must_check, before = False, (plan.before - 1) // hypothesis.transitions.shape[1]
    add_rival(rivals, NONE, NONE, before, CHECK_CHANCE * plan.rng.random())
    chosen, total = state, 0.0
    for other in range(0 if hypothesis.states[state].is_sink else hypothesis.size):
        contrast = hypothesis.contrast[state, other]
        weight = contrast**-LIKENESS if contrast else 0.0
        total += weight
        if plan.rng.random() * total < weight:
            chosen = other
    add_rival(rivals, NONE, NONE, chosen, CHECK_CHANCE * plan.rng.random())


@jit(allocates=False)
def _best_test(
    hypothesis: Hypothesis, ways: Int32Matrix, fatigue: float, deepest: int
) -> tuple[int, bool, float]:
    """The state to test, whether to go there from the start, and the worth of each step."""
    states, transitions = hypothesis.states, hypothesis.transitions
    best, restarts, most, reset = 0, True, 0.0, fatigue > 1
    for state in range(hypothesis.size):
        depth = states[state].depth
        worth = transitions[state, states[state].best].worth * (depth <= deepest)
        anew = worth / (reset + depth + TEST_STEPS)
        onward = worth / (ways[state, DISTANCE] + TEST_STEPS) / fatigue
        if max(anew, onward) > most:
            best, restarts, most = state, anew >= onward, max(anew, onward)
    return best, restarts, most


@jit(allocates=False)
def test(
    plan: Plan, hypothesis: Hypothesis, rivals: Rivals, state: int, depth: int, deepest: int
) -> int:
    """The next input of a test, RESTART, or NONE once a new test is scripted.

    The trip is `depth` steps long. Only states within `deepest` steps of the start are tested.
    """
    action = _wander(plan, hypothesis, state) if plan.wander else NONE
    if action != NONE:
        return action
    if plan.must_check:
        _add_checks(plan, hypothesis, rivals, state)
    find_ways(plan, hypothesis, state, NEARBY)
    chosen, restarts, rate = _best_test(hypothesis, plan.ways, 1 + depth / plan.horizon, deepest)
    action, gain = separator(rivals, hypothesis, state)
    if gain > rate and depth < hypothesis.size + 20 * plan.horizon:
        plan.purpose = IDENTIFY
        return action
    if restarts and depth:
        return RESTART
    action = hypothesis.states[chosen].best
    own = hypothesis.transitions[chosen, action]
    if own.needs_try:
        own.tries += 1
        plan.purpose = IDENTIFY if own.is_seen else EXPLORE
    else:
        own.tests += 1
        rounds = own.tests / hypothesis.transitions.shape[1]
        longest = min(2 + WANDER_GROWTH * rounds, MAX_WANDER)
        plan.wander, plan.must_check, plan.purpose = int(longest ** plan.rng.random()), True, TEST
    value(hypothesis, chosen, action)
    push(plan, action)
    if restarts:
        push_access(plan, hypothesis, chosen)
    else:
        push_way(plan, chosen)
    return NONE
