"""What the learner makes of an expert's rules: routes to try, inputs to avoid, and errors.

Rules only steer. All that enters the machine has been observed, except what follows an error.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import FAILURE, GOAL, PLAIN, Readings
from ruleweave.compiled import Flags, Floats, Int32Matrix, Int32s, jit, struct
from ruleweave.rules.rule import Effect, Rule, Rules
from ruleweave_plugins.agents.exact.hypothesis import Hypothesis
from ruleweave_plugins.agents.exact.tree import NONE, UNKNOWN, Nodes, child, record_type

ANY = -1  # the wildcard, in place of an observation or an action
SEEN, DONE = range(2)  # the columns of an episode
CHECKS = 2  # for each input, before a weighted error is trusted
MAX_ROUTES = 256  # those to the goal come first, and then the most trusted

LINE = record_type(first="i4", length="i4", anchored="i4", is_tried="i4", trust="f8")
Lines = Annotated[NDArray[Any], numba.from_dtype(LINE)[::1]]


@struct
class Advice:
    episodes: Int32Matrix  # of all the causes, end to end
    routes: Lines  # the causes of a goal or an output
    bans: Lines  # the causes of a failure
    sequels: Int32s  # by output: what any input gives after it, if it is an error; else UNKNOWN
    sequel_trust: Floats
    sequel_checks: Int32s  # how often a trip has gone on after it, to see
    route: int = NONE  # the one that is being followed
    position: int = 0  # in that route
    offered: int = 0  # counts through the pairs of a state and a route


def new_advice(rules: Rules, interface: Interface) -> tuple[Advice, Flags, dict[int, int]]:
    """The rules in numbers, which outputs are errors, and what follows each of those."""
    usable = (rule for rule in rules if rule.cause.episodes and rule.probability > 0)
    ranked = sorted(usable, key=lambda r: (r.effect != GOAL, -_trust(r), -len(r.cause.episodes)))
    episodes: list[tuple[int, int]] = []
    routes, bans = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    errors: dict[int, tuple[int, float]] = {}
    sinks = {rule.effect for rule in ranked if _after(rule) == rule.effect}
    for rule in ranked:
        seen = [_code(each.observation, interface) for each in rule.cause.episodes]
        done = [
            ANY if e.action is None else interface.moves.index(e.action)
            for e in rule.cause.episodes
        ]
        line = len(episodes), len(done), rule.cause.anchored, False, _trust(rule)
        is_exact = UNKNOWN not in seen
        if _after(rule) and seen[0] >= 0 and (rule.effect == FAILURE or rule.effect in sinks):
            errors[seen[0]] = _code(rule.effect, interface), _trust(rule)
            continue
        if rule.effect == FAILURE and is_exact:
            bans.append(line)
        elif rule.effect != FAILURE and len(routes) < MAX_ROUTES:
            routes.append(line)
        episodes += zip((ANY if each == UNKNOWN else each for each in seen), done, strict=True)
    sequels = np.full(max(errors, default=0) + 1, UNKNOWN, np.int32)
    trust = np.zeros(len(sequels))
    for output, each in errors.items():
        sequels[output], trust[output] = each
    table = np.array(episodes, np.int32).reshape(-1, 2)
    advice = Advice(
        table, np.array(routes, LINE), np.array(bans, LINE), sequels, trust, np.zeros_like(sequels)
    )
    return advice, sequels != UNKNOWN, {output: each[0] for output, each in errors.items()}


def _after(rule: Rule) -> Readings | None:
    """The reply after which every input has the rule's effect, if that is what it says."""
    first, *others = rule.cause.episodes
    is_general = first.action is None and not (others or rule.cause.anchored)
    return first.observation if is_general and rule.probability == 1 else None


def _trust(rule: Rule) -> float:
    return float(rule.probability) * (1 if rule.weight is None else rule.weight / (1 + rule.weight))


def _code(observation: Effect | None, interface: Interface) -> int:
    """An observation's number; UNKNOWN if it may stand for several, or is the goal."""
    if observation is None:
        return ANY
    if isinstance(observation, int):
        return observation if observation == FAILURE else UNKNOWN
    known = interface.observations
    is_whole = not known.listed and all(sensor == PLAIN for sensor, _ in observation)
    return known.code(observation) if is_whole or observation in known else UNKNOWN


@jit(allocates=False)
def _has_begun(episodes: Int32Matrix, line: Any, done: int, nodes: Nodes, node: int) -> bool:
    """Whether the trip to a node ends with a cause's first episodes, and shows what comes next."""
    depth = nodes[node].depth
    if depth < done or (line.anchored and depth > done):
        return False
    for index in range(line.first + done, line.first - 1, -1):
        seen, is_first = episodes[index, SEEN], index == line.first
        if seen != ANY and seen != nodes[node].output:
            return False
        if not is_first and ANY != episodes[index - 1, DONE] != nodes[node].input:
            return False
        node = nodes[node].parent
    return True


@jit(allocates=False)
def ban(advice: Advice, nodes: Nodes, node: int, action: int) -> float:
    """The trust in the strongest rule which says that an input fails after a node."""
    trust = 0.0
    for line in advice.bans:
        last = advice.episodes[line.first + line.length - 1, DONE]
        is_named = last in (ANY, action)
        if is_named and _has_begun(advice.episodes, line, line.length - 1, nodes, node):
            trust = max(trust, line.trust)
    return trust


@jit(allocates=False)
def doubts(advice: Advice, error: int, inputs: int, draw: float) -> bool:
    """Whether to go on after an error. A weighted one is always checked at first."""
    trust, is_early = advice.sequel_trust[error], advice.sequel_checks[error] < CHECKS * inputs
    goes_on = trust < 1 and (is_early or draw > trust)
    advice.sequel_checks[error] += goes_on
    return bool(goes_on)


@jit(allocates=False)
def _is_new(episodes: Int32Matrix, line: Any, done: int, nodes: Nodes, node: int) -> bool:
    """Whether the rest of a route would leave the tree before a reply contradicts it."""
    for index in range(line.first + done, line.first + line.length):
        if nodes[node].output < 0 or ANY != episodes[index, SEEN] != nodes[node].output:
            return False
        node = child(nodes, node, episodes[index, DONE])
        if node == NONE:
            return True
    return False


@jit(allocates=False)
def follow(advice: Advice, nodes: Nodes, node: int) -> int:
    """The episode to play next, of the present route or of an untried one that the trip has begun.

    So rules that overlap are chained. NONE if there is no such route.
    """
    episodes, routes = advice.episodes, advice.routes
    if advice.route != NONE:
        line = routes[advice.route]
        index = line.first + advice.position
        if advice.position == line.length or ANY != episodes[index, SEEN] != nodes[node].output:
            advice.route = NONE
    for route in range(len(routes)):
        line = routes[route]
        is_vague = not line.anchored and episodes[line.first, SEEN] == ANY
        for done in range(min(line.length - 1, nodes[node].depth), is_vague - 1, -1):
            if advice.route != NONE or line.is_tried:
                break
            if _has_begun(episodes, line, done, nodes, node):
                line.is_tried = True
                if _is_new(episodes, line, done, nodes, node):
                    advice.route, advice.position = route, done
    if advice.route == NONE:
        return NONE
    advice.position += 1
    return int(routes[advice.route].first + advice.position - 1)


@jit(allocates=False)
def offer(advice: Advice, hypothesis: Hypothesis, nodes: Nodes) -> int:
    """Take up the next route that is new from some state, and give that state; or NONE."""
    routes = advice.routes
    while advice.offered < hypothesis.size * len(routes):
        state, route = divmod(advice.offered, len(routes))
        advice.offered += 1
        line, node = routes[route], hypothesis.states[state].node
        fits = node != NONE and line.length > 1 and not line.anchored
        if fits and _is_new(advice.episodes, line, 0, nodes, node):
            advice.route, advice.position = route, 0
            return state
    return NONE
