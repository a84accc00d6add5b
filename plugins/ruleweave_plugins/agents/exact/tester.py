"""Choosing what to try next: the transition that is worth most for the steps that it costs.

A test takes that transition, wanders on for a few inputs, and then checks the state it is in.
"""

import numpy as np

from ruleweave.compiled import Int32Matrix, Int32s, grown, jit, struct
from ruleweave_plugins.agents.exact.hypothesis import FAR, Hypothesis, value
from ruleweave_plugins.agents.exact.tree import NONE

DISTANCE, PARENT, INPUT = range(3)  # the columns of `distances`
PAIR_BUCKETS = 1 << 18


@struct
class Plan:
    script: Int32s  # inputs to send, the next one last
    pairs: Int32s  # how often an input has followed a transition, by a hash of both
    rng: np.random.Generator
    scripted: int = 0
    wander: int = 0  # inputs still to be drawn, after the script
    must_check: bool = False  # whether the state is to be checked after them
    horizon: float = 20.0  # the length at which this trip's tests count half


@jit
def push(plan: Plan, action: int) -> None:
    """Put an input at the front of the script."""
    if plan.scripted == len(plan.script):
        plan.script = grown(plan.script, plan.scripted + 1)
    plan.script[plan.scripted] = action
    plan.scripted += 1


@jit
def push_access(plan: Plan, hypothesis: Hypothesis, state: int) -> None:
    """Put a state's access sequence at the front of the script."""
    states = hypothesis.states
    while states[state]["parent"] != NONE:
        push(plan, states[state]["input"])
        state = states[state]["parent"]


@jit
def push_way(plan: Plan, ways: Int32Matrix, state: int) -> None:
    """Put a way that `distances` found at the front of the script."""
    while ways[state, DISTANCE] > 0:
        push(plan, ways[state, INPUT])
        state = ways[state, PARENT]


@jit
def distances(hypothesis: Hypothesis, start: int, limit: int) -> Int32Matrix:
    """The shortest way of at most `limit` inputs to each state, around what rules forbid."""
    transitions, size = hypothesis.transitions, hypothesis.size
    ways, queue = np.full((size, 3), FAR, np.int32), np.empty(size, np.int32)
    ways[start, DISTANCE], queue[0], queued, index = 0, start, 1, 0
    while index < queued < size and ways[queue[index], DISTANCE] < limit:
        state = queue[index]
        for action in range(transitions.shape[1]):
            target = transitions[state, action]["target"]
            is_open = target != NONE and transitions[state, action]["trust"] < 1
            if is_open and ways[target, DISTANCE] == FAR:
                ways[target, DISTANCE] = ways[state, DISTANCE] + 1
                ways[target, PARENT], ways[target, INPUT], queue[queued] = state, action, target
                queued += 1
        index += 1
    return ways


@jit
def best_test(
    hypothesis: Hypothesis, ways: Int32Matrix, fatigue: float, restart: int, deepest: int
) -> tuple[int, bool, float]:
    """The state to test, whether to go there from the start, and the worth of each step."""
    states, transitions, tune = hypothesis.states, hypothesis.transitions, hypothesis.tune
    best, restarts, most = 0, True, 0.0
    for state in range(hypothesis.size):
        depth = states[state]["depth"]
        worth = transitions[state, states[state]["best"]]["worth"] * (depth <= deepest)
        anew = worth / (restart + depth + tune[14])
        onward = worth / (ways[state, DISTANCE] + tune[14]) / fatigue
        if max(anew, onward) > most:
            best, restarts, most = state, anew >= onward, max(anew, onward)
    return best, restarts, most


@jit
def begin_test(plan: Plan, hypothesis: Hypothesis, state: int) -> None:
    """Script a state's best transition, and decide what follows it."""
    action, tune = hypothesis.states[state]["best"], hypothesis.tune
    own = hypothesis.transitions[state, action]
    push(plan, action)
    if 2 * tune[11] * own["doubt"] / (1 + own["tries"]) ** 2 * (1 - own["trust"]) > own["worth"]:
        own["tries"] += 1
    elif own["is_seen"]:
        own["tests"] += 1
        longest = 1 + tune[15] * own["tests"] / hypothesis.transitions.shape[1]
        plan.wander = int(min(longest + 1, tune[16]) ** plan.rng.random())
        plan.must_check = True
    value(hypothesis, state, action)


@jit
def wander(plan: Plan, hypothesis: Hypothesis, state: int, before: int) -> int:
    """Draw an input: one that is novel here, and has seldom followed the transition `before`."""
    row, tune = hypothesis.transitions[state], hypothesis.tune
    first, chosen, total = before * len(row), NONE, 0.0
    for action in range(len(row)):
        own = row[action]
        weight = (tune[17] + own["novelty"]) if own["is_seen"] else 1.0
        if plan.wander > 1 and (own["target"] == NONE or hypothesis.states[own["target"]]["is_sink"]):
            weight *= tune[18]
        weight *= (1 - own["trust"]) / (tune[19] + plan.pairs[(first + action) % PAIR_BUCKETS]) ** tune[20]
        total += weight
        if weight > 0 and plan.rng.random() * total <= weight:
            chosen = action
    plan.wander -= 1
    if chosen != NONE:
        plan.pairs[(first + chosen) % PAIR_BUCKETS] += 1
    return chosen
