"""The paper's EV and POLICY, over the rule store."""

from typing import Any, NamedTuple

import numpy as np

from ruleweave.agents.observations import GOAL
from ruleweave.compiled import Floats, jit, struct
from ruleweave_plugins.agents.aro.store import Store, find_child, state_after
from ruleweave_toolkit.counted.expert import NONE

SWEEPS = 64
# The paper has no resets or failures. Valued at one h, they would beat every move that leads on
# through known contexts to an untried one, and the agent would reset for ever.
LOST_TRIP = 2.0
DRIFT = 1.25  # how far h may move before the expert's contexts are valued again


class Value(NamedTuple):
    """Expected steps to the goal: `steps`, plus `unknown` times the heuristic h."""

    steps: float
    unknown: float


@struct
class Planner:
    """A store, and what valuing its contexts needs."""

    store: Store
    counts: Floats  # by action, for the context being valued
    steps: Floats
    unknown: Floats
    state_steps: Floats  # by automaton state: the value of a context that only the expert knows
    state_unknown: Floats
    h: float = 0.0
    states_h: float = 0.0  # the h with which the states were valued


def new_planner(store: Store, actions: int, states: int) -> Planner:
    """A planner that has valued nothing yet."""
    by_action = np.zeros(actions), np.zeros(actions), np.zeros(actions)
    return Planner(store, *by_action, np.zeros(states), np.ones(states))


@jit(allocates=False)
def _value(planner: Planner, context: Any) -> Value:
    """A context's cached value. A folded one has a single way on, the one that was taken."""
    if context["effect"] < 0:
        return Value(0.0, 0.0 if context["effect"] == GOAL else LOST_TRIP)
    if context["folded_at"] == NONE:
        return Value(context["steps"], context["unknown"])
    store, state = planner.store, context["state"]
    advised = Value(planner.state_steps[state], planner.state_unknown[state])
    if context["folded_at"] < store.trip_start:
        to_goal = float(store.past[context["folded_at"]]["to_goal"])
        if to_goal < advised.steps + advised.unknown * planner.h:
            return Value(to_goal, 0.0)
    return advised


@jit(allocates=False)
def _advised(planner: Planner, first_child: int, state: int, action: int) -> Value:
    """The value after a move for which the expert has a rule set; the counts are summed already."""
    expert, contexts = planner.store.expert, planner.store.contexts
    speaker = expert.speaker[state, action]
    count, steps, unknown = planner.counts[action], planner.steps[action], planner.unknown[action]
    other_count, other_steps, other_unknown = count, steps, unknown
    stated_steps, stated_unknown, rest = 0.0, 0.0, 1.0
    for line in range(expert.offsets[speaker], expert.offsets[speaker + 1]):
        effect, probability = expert.effects[line], expert.probability[line]
        after = state_after(expert, expert.do[state, action], max(effect, 0))
        value = Value(planner.state_steps[after], planner.state_unknown[after])
        if effect < 0:
            value = Value(0.0, 0.0 if effect == GOAL else LOST_TRIP)
        index = find_child(contexts, first_child, action, effect)
        if index != NONE:
            value, seen = _value(planner, contexts[index]), contexts[index]["count"]
            other_count -= seen
            other_steps -= seen * value.steps
            other_unknown -= seen * value.unknown
        stated_steps += probability * value.steps
        stated_unknown += probability * value.unknown
        rest -= probability
    # What the expert leaves over goes to the other effects seen, or counts as an untried move.
    stated_steps += rest * other_steps / other_count if other_count else 0.0
    stated_unknown += rest * other_unknown / other_count if other_count else rest
    weight = expert.weight[speaker]
    if weight == 0:
        return Value(stated_steps, stated_unknown)
    total = weight + count
    return Value(
        (weight * stated_steps + steps) / total, (weight * stated_unknown + unknown) / total
    )


@jit(allocates=False)
def _best(planner: Planner, first_child: int, state: int) -> tuple[Value, int]:
    """EV: the least value over the moves from a context, and the earliest move that has it."""
    contexts, speaker = planner.store.contexts, planner.store.expert.speaker
    counts, steps, unknown = planner.counts, planner.steps, planner.unknown
    for action in range(len(counts)):
        counts[action] = steps[action] = unknown[action] = 0.0
    index = first_child
    while index != NONE:
        child = contexts[index]
        value = _value(planner, child)
        counts[child["action"]] += child["count"]
        steps[child["action"]] += child["count"] * value.steps
        unknown[child["action"]] += child["count"] * value.unknown
        index = child["sibling"]
    best, move, least = Value(0.0, 1.0), 0, np.inf
    for action in range(len(counts)):
        value = Value(0.0, 1.0)
        if speaker[state, action] != NONE:
            after = _advised(planner, first_child, state, action)
            value = Value(1.0 + after.steps, after.unknown)
        elif counts[action]:
            value = Value(1.0 + steps[action] / counts[action], unknown[action] / counts[action])
        if value.steps + value.unknown * planner.h < least:
            best, move, least = value, action, value.steps + value.unknown * planner.h
    return best, move


@jit(allocates=False)
def _value_states(planner: Planner) -> None:
    """Value iteration, which cuts the cycles that chained facts can form."""
    planner.states_h = planner.h
    for _ in range(SWEEPS):
        changed = False
        for state in range(len(planner.state_steps) - 1, -1, -1):
            value, _move = _best(planner, NONE, state)
            if value.steps != planner.state_steps[state]:
                changed = True
            planner.state_steps[state], planner.state_unknown[state] = value
        if not changed:
            break


@jit(allocates=False)
def _refresh(planner: Planner, top: int) -> None:
    """Value the stale contexts from `top` down, children first. The others keep their cache."""
    contexts = planner.store.contexts
    index, below = top, contexts[top]["child"]
    while contexts[top]["stale"]:
        while below != NONE and not contexts[below]["stale"]:
            below = contexts[below]["sibling"]
        if below != NONE:
            index, below = below, contexts[below]["child"]
            continue
        context = contexts[index]
        value, context["move"] = _best(planner, context["child"], context["state"])
        context["steps"], context["unknown"], context["stale"] = value.steps, value.unknown, False
        index, below = context["parent"], context["sibling"]


@jit(allocates=False)
def _has_rules(store: Store, index: int) -> bool:
    context, speaker = store.contexts[index], store.expert.speaker
    if context["child"] != NONE:
        return True
    for action in range(speaker.shape[1]):  # noqa: SIM110 (numba has no generators)
        if speaker[context["state"], action] != NONE:
            return True
    return False


@jit(allocates=False)
def choose(planner: Planner) -> int:
    """POLICY: the move for the last observation. `store.followed` is the committed sequence."""
    store = planner.store
    contexts = store.contexts
    planner.h = (store.seen + 1) / (store.goals + 1)
    if not planner.states_h / DRIFT < planner.h < planner.states_h * DRIFT:
        _value_states(planner)
    if store.followed != NONE and _has_rules(store, store.followed):
        _refresh(planner, store.followed)
        return int(contexts[store.followed]["move"])
    least = np.inf
    for position in range(store.actives - 1, -1, -1):
        index = store.active[position]
        contexts[index]["stale"] = True
        _refresh(planner, index)
        value = contexts[index]["steps"] + contexts[index]["unknown"] * planner.h
        if value < least:
            store.followed, least = index, value
    return int(contexts[store.followed]["move"])
