"""Why the policy chose an action, in a line."""

import math
from fractions import Fraction

from ruleweave.agents.observations import GOAL
from ruleweave.compiled import Float32s
from ruleweave.rules.rule import Cause, Episode, Rule
from ruleweave_plugins.agents.belief.history import ONWARD
from ruleweave_plugins.agents.belief.policy import Policy
from ruleweave_plugins.agents.belief.vocabulary import Vocabulary

MAX_DEPTH = 8
LIKELY = 0.25


def explanation(
    vocabulary: Vocabulary, policy: Policy, belief: Float32s, action: int, value: float
) -> str:
    """What it expects, and its plan along the likeliest observations, up to a likely goal."""
    model, moves = vocabulary.model, vocabulary.interface.moves
    if model.by_reward:
        expected = f"expects a return of {value:.3g}"
    else:
        steps = 1 + math.log(min(max(value, 1e-9), 1.0)) / math.log(policy.problem.discount)
        expected = f"expects {steps:.1f} steps"
    episodes: tuple[Episode, ...] = ()
    while len(episodes) < MAX_DEPTH:
        symbol = (model.shows @ belief).argmax()
        if episodes:
            belief = belief * model.shows[symbol] / (belief @ model.shows[symbol])
            action = int(policy.plans.actions[(belief @ policy.plans.values).argmax()])
        if action >= len(moves):
            break
        episodes += (Episode(vocabulary.pattern(int(model.symbols[symbol])), moves[action]),)
        if (chance := float(belief @ model.ending(GOAL)[action])) >= LIKELY:
            return f"{expected}: {Rule(Cause(episodes), GOAL, Fraction(round(100 * chance), 100))}"
        belief = (belief * model.ending(ONWARD)[action]) @ model.transitions[action]
    return f"{expected}: {Cause(episodes) if episodes else 'the reset'}"
