"""What the agent plays for, as a POMDP whose discounted gains the planner maximises.

That is the return of a trip if rewards are paid, and else 1 for the goal, so that it comes soon.
To explore, the problem is made optimistic about moves that were rarely tried in a state.
"""

from typing import NamedTuple

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.compiled import Float32Matrix, Float32s
from ruleweave_plugins.agents.belief.counts import Float32Cube
from ruleweave_plugins.agents.belief.history import ONWARD
from ruleweave_plugins.agents.belief.model import Model

DISCOUNT, MAX_DISCOUNT = 0.97, 0.99  # for rewards, the environment's is used if it has one
# The hope for a move that was never tried in a state, when beliefs are vague, and sharp.
LEAST_OPTIMISM, MOST_OPTIMISM = 0.03, 0.43
RIPE = 0.45  # the goals for each transition of the model at which half of the most has come
DOUBT = 0.6  # the tries after which half of the doubt about a move is gone
LASTING = 0.15  # the share of hope that falls with doubt, and not with its square
JACKPOT = 2.0  # the reward that is hoped for, in spans from the usual reward to the greatest
LEAST_SPREAD = 0.25  # in those spans: the least standard deviation that a reward is taken to have


class Problem(NamedTuple):
    """A POMDP. What a row of `transitions` lacks of 1 is the chance that all gains end."""

    transitions: Float32Cube  # [action, from, to]
    gains: Float32Matrix  # [action, state]
    shows: Float32Matrix  # [symbol, state]
    start: Float32s
    discount: float
    offset: float  # to add to every value


def optimism(model: Model, certainty: float, noise: float, goals: int) -> float:
    """Trying things pays the more, the better the model can place what they show."""
    age = goals / (model.edges + 1)
    share = max(boldness(model), age**2 / (age**2 + RIPE**2))
    return LEAST_OPTIMISM + (MOST_OPTIMISM - LEAST_OPTIMISM) * (1 - noise) * certainty**2 * share


def boldness(model: Model) -> float:
    """The share of optimism that does not wait for goals.

    With little to see, a young model is sure of states that it has made up.
    """
    return 1.0 if model.by_reward else max(1 - 2 / len(model.symbols), 0.0)


def pose(model: Model, interface: Interface, optimism: float, seed: int) -> Problem:
    """The problem, with no exploring if `optimism` is 0."""
    doubt = DOUBT / (DOUBT + model.tries)
    hope = np.asarray(optimism * doubt * (doubt + LASTING), np.float32)
    if model.by_reward:
        discount = DISCOUNT if interface.discount is None else min(interface.discount, MAX_DISCOUNT)
        problem = _for_rewards(model, hope, float(discount), seed)
    else:
        problem = _for_goals(model, hope)
    if interface.reset is None:
        return problem
    # If the reset were free where steps cost, the best plan would be to reset for ever.
    states, cost = len(model.start), min(model.classes.levels[0], 0.0)
    gains = np.full((1, states), cost - problem.offset * (1 - problem.discount), np.float32)
    restarts = np.tile(model.start, (1, states, 1))
    return problem._replace(
        transitions=np.concatenate([problem.transitions, restarts]),
        gains=np.concatenate([problem.gains, gains]),
    )


def _for_goals(model: Model, hope: Float32Matrix) -> Problem:
    """Hope is a chance of the goal. A failure only begins a new trip."""
    transitions = model.transitions * (model.ending(ONWARD) * (1 - hope))[:, :, None]
    transitions += (model.ending(FAILURE) * (1 - hope))[:, :, None] * model.start
    gains = model.ending(GOAL) * (1 - hope) + hope
    return Problem(transitions, gains, model.shows, model.start, DISCOUNT, 0.0)


def _for_rewards(model: Model, hope: Float32Matrix, discount: float, seed: int) -> Problem:
    """Gains count from the usual reward, as 32 bits would lose what differs from it."""
    levels, onward = model.classes.levels, model.ending(ONWARD)
    usual = float(levels[model.result_shares.reshape(-1, len(levels)).sum(axis=0).argmax()])
    offset = usual / (1 - discount)
    gains = model.rewards - usual - (1 - onward) * discount * offset
    if hope.any():
        span = levels[-1] - usual or usual - levels[0] or abs(usual)
        error = _standard_errors(model, LEAST_SPREAD * span)
        # Each planning favours other moves, so that none is given up after a run of bad luck.
        luck = np.random.default_rng(seed).exponential(size=error.shape) if seed else 0
        gains = gains + luck * error + hope * JACKPOT * span
    transitions = model.transitions * onward[:, :, None]
    return Problem(
        transitions, gains.astype(np.float32), model.shows, model.start, discount, offset
    )


def _standard_errors(model: Model, least_spread: float) -> Float32Matrix:
    """Of each mean reward. The least spread keeps up visits to all that can be seen."""
    levels = np.tile(model.classes.levels, len(model.classes.endings))
    misses = levels[:, None] - model.rewards[:, None]
    variance = (model.results * misses**2).sum(axis=1) * model.tries / (model.tries + 1) ** 2
    looks = model.shows.argmax(axis=0)
    tries_alike = model.tries @ (looks[:, None] == looks)
    return np.asarray(np.sqrt(variance + least_spread**2 / (tries_alike + 1)))
