"""Exploring a system that has a reset and repeats itself, as protocols and devices do.

There a tree of the action sequences tried is exact, and any node can be reached again by a reset
and a replay. The scout tries what is most novel for the steps that it costs, and then shortens
the way to the goal that it found. It retires for good if the system stops repeating itself.
"""

from numpy.random import Generator

from ruleweave.agents.observations import CUT, GOAL
from ruleweave_plugins.agents.belief.memory import BUCKETS, CONTEXTS, NODES, Record, Records
from ruleweave_plugins.agents.belief.rows import inlined, inner

BARRED = CUT - 1  # in place of an outcome: a rule forbids the action
# What a first try is worth in each context; see `_add`.
WEIGHTS = (1.0, 0.4, 0.02, 1.0, 0.05)
NOVEL = 0.6  # with a route known, less novelty than this is not worth a trip
GAP = 3  # the most steps to cut out of a route on a mere guess
RARE = 0.25  # an output that a greater share of the moves give says too little of a step
CLASHES = 2.5


@inner
def _add(core: Record, actions: Records, action: int, outcome: int) -> int:
    """Grow a child of the present node."""
    parent, node = core.node, core.nodes
    core.nodes += 1
    core.is_settled = False
    actions[action].child[parent] = node
    core.parent[node], core.move[node], core.outcome[node] = parent, action, outcome
    core.depth[node] = core.depth[parent] + 1
    core.shown[node] = core.shown[parent] | 1 << outcome % 61
    pair = outcome * len(actions) + action + 1
    # The last output; with its input; the last two of both; all outputs so far; with the pair.
    core.context[node, 0] = (outcome + 1) % BUCKETS
    core.context[node, 1] = pair % BUCKETS
    core.context[node, 2] = (pair + 401 * core.context[parent, 1]) % BUCKETS
    core.context[node, 3] = core.shown[node] % BUCKETS
    core.context[node, 4] = (3571 * core.context[node, 3] + 977 * pair) % BUCKETS
    for kind in range(CONTEXTS):
        actions[action].uses[kind, core.context[parent, kind]] += 1
    return int(node)


@inner
def note(core: Record, actions: Records, action: int, outcome: int) -> None:
    """Follow the tree along an action, or -1 for a new trip, and its symbol or ending."""
    node = actions[action].child[core.node] if action >= 0 else 0
    is_new = node == 0 and (action >= 0 or core.lived == 0)
    if not is_new and outcome != CUT and outcome != core.outcome[node]:
        core.clashes += outcome != BARRED and core.outcome[node] > CUT
        core.scripted, is_new = 0, True
        end = core.route
        while end > node:
            end = core.parent[end]
        core.route *= end != node
    core.clashes *= 0.99
    if is_new and action < 0:
        core.outcome[0] = outcome
    elif is_new:
        node = _add(core, actions, action, outcome)
    if outcome == GOAL and (core.route == 0 or core.depth[node] < core.depth[core.route]):
        core.route = node
    core.node = core.node if outcome == BARRED else node
    core.scouting = core.clashes < CLASHES and core.nodes < NODES


def unbar(core: Record, actions: Records) -> None:
    """Make the actions that rules forbade untried again."""
    for node in (core.outcome == BARRED).nonzero()[0]:
        if actions["child"][core.move[node], core.parent[node]] == node:
            actions["child"][core.move[node], core.parent[node]] = core.is_settled = 0


@inner
def is_novel(core: Record, actions: Records, action: int) -> bool:
    """Whether an action was never tried after the last input and output."""
    return bool(actions[action].uses[1, core.context[core.node, 1]] == 0)


@inner
def _push(core: Record, last: int, first: int) -> None:
    """Put the actions that lead from one node down to another at the front of the script."""
    while last > first:
        core.script[core.scripted] = core.move[last]
        core.scripted += 1
        last = core.parent[last]


@inner
def _travel(core: Record, actions: Records, node: int) -> None:
    if node != core.node:
        _push(core, node, 0)
        core.script[core.scripted] = len(actions) - 1
        core.scripted += core.node != 0


@inner
def _is_open(core: Record, actions: Records, node: int) -> bool:
    """Whether a trip can go on from a node, and the system still gets there."""
    is_open = core.outcome[node] >= 0
    while node and is_open:
        is_open = actions[core.move[node]].child[core.parent[node]] == node
        node = core.parent[node]
    return bool(is_open)


@inner
def _explore(core: Record, actions: Records, rng: Generator) -> None:
    """Script the most novel try for its cost, among those that could shorten the route."""
    deepest = core.depth[core.route] - 2 if core.route else NODES
    top, chosen, move = 0.0, -1, 0
    for index in range(-1, core.nodes):
        node = core.node if index < 0 else index
        cost = 1 if node == core.node else core.depth[node] + 2
        if core.depth[node] > deepest or core.outcome[node] < 0 or top * cost > 4:
            continue
        for action in range(core.moves):
            novelty, taken = 0.0, actions[action]
            for kind in range(0 if taken.child[node] else CONTEXTS):
                novelty += WEIGHTS[kind] / (1 + 3 * taken.uses[kind, core.context[node, kind]]) ** 2
            if 1.5 * novelty > top * cost and (novelty > NOVEL or core.route == 0):
                score = novelty / cost * (1 + rng.random() / 2)
                if score > top and _is_open(core, actions, node):
                    top, chosen, move = score, node, action
    if chosen >= 0:
        core.script[0], core.scripted = move, 1
        _travel(core, actions, chosen)


@inner
def _is_untried(core: Record, actions: Records, node: int) -> bool:
    """Whether the script, taken from a node, would leave the tree."""
    for index in range(core.scripted - 1, -1, -1):
        node = actions[core.script[index]].child[node]
        if node == 0 or core.outcome[node] < 0:
            break
    return node == 0


@inner
def _shorten(core: Record, actions: Records) -> None:
    """Script a tail of the route from a shallower node: one a little before it, or one like it."""
    joint = core.parent[core.route]
    while joint:
        core.scripted = 0
        _push(core, core.route, joint)
        chosen, node = joint, joint
        for _ in range(GAP):
            node = core.parent[node]
            chosen = node if _is_untried(core, actions, node) else chosen
        for node in range(core.nodes):
            is_alike = core.context[node, 1] == core.context[joint, 1]
            if is_alike and core.depth[node] < core.depth[chosen]:
                is_worth = _is_untried(core, actions, node) and _is_open(core, actions, node)
                chosen = node if is_worth else chosen
        if chosen != joint:
            _travel(core, actions, chosen)
            return
        joint = core.parent[joint]
    core.scripted = 0


@inlined
def _find_stand_ins(core: Record, actions: Records, joint: int) -> int:
    """Mark the other moves that have given a node's output, and count them."""
    found = 0
    for action in range(len(actions)):
        actions[action].stands_in = False
    for node in range(1, core.nodes):
        if core.outcome[node] == core.outcome[joint] and core.move[node] != core.move[joint]:
            found += not actions[core.move[node]].stands_in
            actions[core.move[node]].stands_in = True
    return found


@inner
def _swap(core: Record, actions: Records, joint: int, stand_in: int) -> bool:
    """Script the route with a stand-in for one step, less a later step, if that is untried."""
    dropped = core.parent[core.route]
    while dropped > joint and core.depth[dropped] > core.depth[joint] + GAP:
        dropped = core.parent[dropped]
    while dropped > joint:
        _push(core, core.route, dropped)
        _push(core, core.parent[dropped], joint)
        core.script[core.scripted] = stand_in
        core.scripted += 1
        if _is_untried(core, actions, core.parent[joint]):
            _travel(core, actions, core.parent[joint])
            return True
        core.scripted, dropped = 0, core.parent[dropped]
    return False


@inlined
def _vary(core: Record, actions: Records) -> None:
    """Script a route with another way to one of its rarer outputs, which may save a later step."""
    joint = core.parent[core.route]
    while joint:
        if _find_stand_ins(core, actions, joint) <= RARE * core.moves:
            for action in range(core.moves):
                if actions[action].stands_in and _swap(core, actions, joint, action):
                    return
        joint = core.parent[joint]


@inlined
def propose(core: Record, actions: Records, rng: Generator) -> int:
    """The scout's next action, or -1 if it has none."""
    is_searching = core.learning and not core.is_settled
    if core.scripted == 0 and is_searching and core.route:
        _shorten(core, actions)
        if core.scripted == 0:
            _vary(core, actions)
    if core.scripted == 0 and is_searching:
        _explore(core, actions, rng)
        core.is_settled = core.scripted == 0
    if core.scripted == 0 and core.route:
        _travel(core, actions, core.route)
    if core.scripted == 0:
        return -1
    core.scripted -= 1
    return int(core.script[core.scripted])
