"""What the agent knows, as a short rule file: its plan from the start, and how trips end."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.rules.conflicts import conflicts
from ruleweave.rules.rule import Cause, Effect, Episode, Rule, Rules
from ruleweave_belief.hidden import Hidden, Weights
from ruleweave_belief.wildcards import ending_causes

WEIGHT = 20.0  # one for all, or rules that overlap would disagree
MAX_PLAN = 400  # causes looked at
MAX_DEPTH = 40
MAX_OBSERVATION_LINES = 60
LEAST_TRIPS = 3  # that are expected to meet a cause
LEAST_SHARE = 0.004  # of all trips
STANDARD_ERROR = 0.04  # a chance that is less sure is left out
CERTAIN = 0.97


def export(hidden: Hidden, expert: list[Rule]) -> Rules:
    """The expert's rules, and then the learned ones that do not contradict them."""
    core = hidden.core
    learned = list(_route(hidden) if core.scouting and core.route else _plan(hidden))
    if any(isinstance(rule.effect, int) for rule in learned) and not core.scouting:
        learned = [rule for rule in learned if isinstance(rule.effect, int)]
    for ending in (GOAL, FAILURE):
        learned += [Rule(cause, ending, weight=WEIGHT) for cause in ending_causes(hidden, ending)]
    told = {rule.cause for rule in expert}
    rules = Rules([*expert, *(rule for rule in learned if rule.cause not in told)])
    while clashing := {_weaker(*pair, told) for pair in conflicts(rules)}:
        rules = Rules(rule for rule in rules if rule.cause not in clashing)
    return rules


def _weaker(first: Rule, second: Rule, told: set[Cause]) -> Cause:
    return first.cause if second.cause in told else second.cause


def _route(hidden: Hidden) -> Iterator[Rule]:
    """The scout's shortest way to the goal, step by step."""
    core, nodes = hidden.core, [int(hidden.core.route)]
    while core.parent[nodes[0]]:
        nodes.insert(0, int(core.parent[nodes[0]]))
    episodes: tuple[Episode, ...] = ()
    for node in nodes[:MAX_DEPTH]:
        episodes += (Episode(None, hidden.interface.actions[core.move[node]]),)
        outcome = int(core.outcome[node])
        effect = outcome if outcome < 0 else hidden.symbols.readings(outcome)
        yield Rule(Cause(episodes, anchored=True), effect, weight=WEIGHT)


def _plan(hidden: Hidden) -> Iterator[Rule]:
    """The rules along the plan from the start, the likeliest causes first."""
    core, order = hidden.core, itertools.count()
    # One long trip says as much about what follows its start as many short ones.
    trips = max(float(core.starts.sum()), core.steps / MAX_DEPTH)
    queue: list[tuple[float, int, tuple[Episode, ...], Episode, Weights]] = []

    def enqueue(before: tuple[Episode, ...], cases: Iterable[tuple[object, Weights]]) -> None:
        cases = list(cases)
        whole = sum(weights.sum() for _, weights in cases)
        for pattern, weights in cases:
            share, action = float(weights.sum()), hidden.best_action(weights)
            if share > LEAST_SHARE and share * trips >= LEAST_TRIPS and action < core.moves:
                seen = None if share > CERTAIN * whole else pattern  # then it goes without saying
                last = Episode(seen, hidden.interface.actions[action])  # type: ignore[arg-type]
                if seen is not None or share > whole / 2:
                    heapq.heappush(queue, (-share, next(order), before, last, weights))

    enqueue((), hidden.openings())
    lines = 0
    for _ in range(MAX_PLAN):
        if not queue:
            break
        share, _, before, last, weights = heapq.heappop(queue)
        cause, action = Cause((*before, last), anchored=True), hidden.best_action(weights)
        for rule in rule_set(hidden, cause, weights, action):
            lines += not isinstance(rule.effect, int)
            is_wanted = isinstance(rule.effect, int) or lines <= MAX_OBSERVATION_LINES
            if is_wanted and _is_sure(float(rule.probability), -share * trips):
                yield rule
        if len(cause.episodes) < MAX_DEPTH:
            after = hidden.ahead(weights, action) * hidden.shows
            enqueue(cause.episodes, zip(hidden.signs, after, strict=True))


def _is_sure(chance: float, trials: float) -> bool:
    return math.sqrt(chance * (1 - chance) / trials) <= STANDARD_ERROR


def rule_set(hidden: Hidden, cause: Cause, weights: Weights, action: int) -> list[Rule]:
    """What the model expects of an action, less the effects that are rare."""
    chances: dict[Effect, float] = {e: hidden.ending(weights, action, e) for e in (GOAL, FAILURE)}
    if hidden.useful == set(hidden.symbols.sensors) and hidden.useful:
        shown = hidden.shows @ hidden.ahead(weights, action) / max(weights.sum(), 1e-30)
        chances |= {sign or (): float(p) for sign, p in zip(hidden.signs, shown, strict=True)}
    reward = None
    if hidden.core.least_reward < hidden.core.most_reward:
        reward = float(f"{hidden.mean(weights, hidden.actions['reward'][action]):.3g}")
    percents = {e: 100 if p > CERTAIN else int(100 * p) for e, p in chances.items() if p >= 0.05}
    return [Rule(cause, e, Fraction(p, 100), WEIGHT, reward) for e, p in percents.items()]
