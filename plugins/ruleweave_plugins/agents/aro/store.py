"""The rule store: a tree of contexts, in which a context's count is that of one rule.

A context is a run of episodes and the observation after it. Its parent is the run without that
last action and observation, so the children that share an action make up a rule set. As in the
paper, a context that was seen once stays folded: it points into the history, and gets a child
only when it is seen again.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import GOAL
from ruleweave.compiled import Int32s, grown, jit, struct
from ruleweave_toolkit.counted.expert import ANYWHERE, NONE, TRIP_START, Expert

CONTEXT = np.dtype(
    [
        ("steps", "f8"),  # the cached value is steps + unknown * h
        ("unknown", "f8"),
        ("parent", "i4"),
        ("child", "i4"),  # the first of a linked list
        ("sibling", "i4"),
        ("action", "i4"),  # from the parent
        ("effect", "i4"),  # an observation or an ending
        ("count", "i4"),
        ("folded_at", "i4"),  # the one step that acted on it, or NONE once unfolded
        ("state", "i4"),  # of the expert's automaton
        ("depth", "i2"),
        ("move", "i2"),  # the cached best move
        ("stale", "?"),  # if so, its ancestors are too
    ],
    align=True,
)
PAST = np.dtype([("observation", "i4"), ("action", "i4"), ("outcome", "i4"), ("to_goal", "i4")])
MAX_DEPTH = 128  # of a context
NEVER = 2**30  # `to_goal` of a step whose trip has not reached the goal
OPENING = 0  # the parent of the contexts anchored at the start of a trip

Contexts = Annotated[NDArray[Any], numba.from_dtype(CONTEXT)[::1]]
Past = Annotated[NDArray[Any], numba.from_dtype(PAST)[::1]]


@struct
class Store:
    """Call `observe` and `record` for each step, and `finish` when the trip ends."""

    expert: Expert
    contexts: Contexts
    past: Past
    roots: Int32s  # observation -> the context with no episodes; 0 if it has not been seen
    active: Int32s  # the unfolded contexts that end now, longest first
    anchors: bool  # whether any rule is anchored
    size: int = 1
    actives: int = 0
    steps: int = 0
    trip_start: int = 0
    seen: int = 0  # observations and endings
    goals: int = 0
    followed: int = NONE  # a context that moves along with the history while it stays active


def new_store(expert: Expert, anchors: bool) -> Store:
    """A store with no experience."""
    contexts = np.zeros(4096, CONTEXT)
    contexts[["parent", "child", "depth"]][OPENING] = NONE, NONE, -1
    active = np.zeros(MAX_DEPTH + 2, np.int32)
    return Store(expert, contexts, np.zeros(4096, PAST), np.zeros(8, np.int32), active, anchors)


@jit(allocates=False)
def state_after(expert: Expert, row: int, observation: int) -> int:
    """The automaton's state after an observation."""
    return int(expert.see[row, expert.kind[observation] if observation < len(expert.kind) else 0])


@jit(allocates=False)
def _add(store: Store, parent: int, action: int, effect: int, folded_at: int) -> int:
    contexts, expert, index = store.contexts, store.expert, store.size
    store.size += 1
    new, row = contexts[index], ANYWHERE
    new["parent"], new["action"], new["effect"] = parent, action, effect
    new["child"], new["sibling"], new["move"] = NONE, NONE, 0
    if parent != NONE:
        above = contexts[parent]
        new["sibling"], above["child"], new["depth"] = above["child"], index, above["depth"] + 1
        row = TRIP_START if parent == OPENING else expert.do[above["state"], action]
    new["state"] = state_after(expert, row, max(effect, 0))
    new["folded_at"], new["count"] = folded_at, 1
    return index


@jit(allocates=False)
def _mark_stale(contexts: Contexts, index: int) -> None:
    while index != NONE and not contexts[index]["stale"]:
        contexts[index]["stale"] = True
        index = contexts[index]["parent"]


@jit(allocates=False)
def find_child(contexts: Contexts, first_child: int, action: int, effect: int) -> int:
    """The context in a list of children that this action and effect make, or NONE."""
    index = first_child
    while index != NONE:
        if contexts[index]["action"] == action and contexts[index]["effect"] == effect:
            break
        index = contexts[index]["sibling"]
    return index


@jit(allocates=False)
def _count(store: Store, parent: int, action: int, effect: int) -> int:
    """Count one effect. Give the context that it makes, if that is unfolded, or else NONE."""
    contexts = store.contexts
    _mark_stale(contexts, parent)
    index = find_child(contexts, contexts[parent]["child"], action, effect)
    is_new = index == NONE
    if is_new:
        index = _add(store, parent, action, effect, store.steps)
    else:
        contexts[index]["count"] += 1
    context = contexts[index]
    if effect < 0 or context["depth"] >= MAX_DEPTH:
        return NONE
    if is_new and not store.expert.inside[context["state"]]:
        return NONE
    if context["folded_at"] != NONE:
        if not is_new:
            once = store.past[context["folded_at"]]
            _add(store, index, once["action"], once["outcome"], context["folded_at"] + 1)
        context["folded_at"], context["stale"] = NONE, True
    return index


@jit
def _grow(store: Store, observation: int) -> None:
    store.contexts = grown(store.contexts, store.size + 2 * store.actives + 4)
    store.past = grown(store.past, store.steps + 1)
    store.roots = grown(store.roots, observation + 1)


@jit(allocates=False)
def _advance(store: Store, outcome: int) -> None:
    """Count the last action's outcome as an effect of every active context."""
    is_full = store.size + 2 * store.actives + 4 > len(store.contexts)
    if is_full or store.steps == len(store.past) or outcome >= len(store.roots):
        _grow(store, outcome)
    store.seen += 1
    if store.steps == store.trip_start:
        return
    last = store.past[store.steps - 1]
    last["outcome"] = outcome
    active, followed, kept = store.active, store.followed, 0
    store.followed = NONE
    for position in range(store.actives):
        index = _count(store, active[position], last["action"], outcome)
        if active[position] == followed:
            store.followed = index
        if index != NONE:
            active[kept] = index
            kept += 1
    store.actives = kept


@jit(allocates=False)
def observe(store: Store, observation: int) -> None:
    """Take in an observation."""
    _advance(store, observation)
    if store.anchors and store.steps == store.trip_start:
        store.active[0] = _count(store, OPENING, NONE, observation)
        store.actives = 0 if store.active[0] == NONE else 1
    root = store.roots[observation]
    if root == 0:
        store.roots[observation] = root = _add(store, NONE, NONE, observation, NONE)
        store.contexts[root]["stale"] = True
    else:
        store.contexts[root]["count"] += 1
    store.active[store.actives] = root
    store.actives += 1


@jit(allocates=False)
def record(store: Store, action: int) -> None:
    """Note the action taken on the last observation."""
    step = store.past[store.steps]
    step["observation"] = store.contexts[store.active[store.actives - 1]]["effect"]
    step["action"], step["to_goal"] = action, NEVER
    store.steps += 1


@jit(allocates=False)
def finish(store: Store, ending: int) -> None:
    """End the trip."""
    _advance(store, ending)
    if ending == GOAL:
        store.goals += 1
        for step in range(store.trip_start, store.steps):
            store.past[step]["to_goal"] = store.steps - step
    store.trip_start = store.steps
