"""Why the last action was chosen, in a line."""

import math
from fractions import Fraction

from ruleweave.agents.observations import GOAL
from ruleweave.rules.rule import Cause, Episode, Rule
from ruleweave_plugins.agents.belief.hidden import Hidden
from ruleweave_plugins.agents.belief.memory import RANDOM, SCOUTED

MAX_DEPTH = 8
LIKELY = 0.25


def explanation(hidden: Hidden, advised: list[Rule]) -> str:
    """The expert's rules that bear on the action, if any; else the plan's likeliest course."""
    core, action = hidden.core, int(hidden.core.last_action)
    if core.lived == 0:
        return "it has not acted yet"
    if core.reason == RANDOM:
        return "a random move, to learn from"
    if core.reason == SCOUTED:
        if core.route and (core.is_settled or not core.learning):
            return f"follows its shortest route, of {core.depth[core.route]} steps"
        return "tries for a shorter route" if core.route else "heads for an untried move"
    worth = float(hidden.actions["worth"][action])
    if core.goals == 0 and core.least_reward < core.most_reward:
        steady = core.baseline / (1 - core.discount)
        expected = f"expects a return of {worth / core.reward_scale + steady:.3g}"
    else:
        steps = 1 + math.log(min(max(worth, 1e-9), 1.0)) / math.log(core.discount)
        expected = f"expects {steps:.1f} steps"
    lines = advised or _course(hidden, action)
    unknown = "the reset" if action >= core.moves else "no likely effect"
    return f"{expected}: {'; '.join(map(str, lines)) or unknown}"


def _course(hidden: Hidden, action: int) -> list[Rule]:
    """The first likely goal along the likeliest observations; else the action's own effects."""
    weights, first = hidden.core.belief, list[Rule]()
    episodes: tuple[Episode, ...] = ()
    while len(episodes) < MAX_DEPTH:
        sign = int((hidden.shows @ weights).argmax())
        weights = weights * hidden.shows[sign]
        action = hidden.best_action(weights) if episodes else action
        if action >= hidden.core.moves:
            break
        episodes += (Episode(hidden.signs[sign], hidden.interface.moves[action]),)
        chances = hidden.chances(weights, action).items()
        percents = {e: round(100 * chance) for e, chance in chances if chance >= LIKELY}
        rules = [Rule(Cause(episodes), e, Fraction(p, 100)) for e, p in percents.items()]
        if GOAL in percents:
            return [rule for rule in rules if rule.effect == GOAL]
        first = rules if len(episodes) == 1 else first
        weights = hidden.ahead(weights, action)
    return first
