"""What the agent plays for, as a POMDP whose discounted gains the planner maximises."""

from typing import NamedTuple

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.compiled import Float32Matrix, Float32s
from ruleweave_plugins.agents.belief.counts import Float32Cube
from ruleweave_plugins.agents.belief.history import ONWARD
from ruleweave_plugins.agents.belief.model import Model

DISCOUNT = 0.97
MAX_DISCOUNT = 0.99
DOUBT = 0.6  # the tries after which half of the doubt about a move is gone
LEAST_OPTIMISM, SURE_OPTIMISM = 0.03, 0.3
LASTING = 0.008
POWER = 4


class Problem(NamedTuple):
    """A POMDP. What a row of `transitions` lacks of 1 is the chance that all gains end."""

    transitions: Float32Cube  # [action, from, to]
    gains: Float32Matrix  # [action, state]
    shows: Float32Matrix  # [symbol, state]
    start: Float32s
    discount: float
    offset: float  # to add to every value


def optimism(certainty: float) -> float:
    """Trying things pays the more, the better the model can place what they show."""
    return LEAST_OPTIMISM + SURE_OPTIMISM * certainty**POWER


def pose(model: Model, interface: Interface, optimism: float) -> Problem:
    """The return of a trip if rewards are paid; else 1 for the goal, so that it should come soon.

    To explore, a move that was rarely tried in a state gets a chance of the best there is.
    """
    transitions = model.transitions * model.ending(ONWARD)[:, :, None]
    if model.by_reward:
        discount = min(DISCOUNT if interface.discount is None else interface.discount, MAX_DISCOUNT)
        levels = model.classes.levels
        least, most = levels[0], levels[-1]
        # Gains count from the usual reward, as 32 bits would lose what differs from it.
        usual = float(levels[model.result_shares.reshape(-1, len(levels)).sum(axis=0).argmax()])
        offset, reset_gain = usual / (1 - discount), min(least, 0.0) - usual
        gains = model.rewards - usual - (1 - model.ending(ONWARD)) * discount * offset
        best = max(most, 0.0) / (1 - discount) if most > least else 2 * abs(most) / (1 - discount)
    else:
        discount, gains, reset_gain, best, offset = DISCOUNT, model.ending(GOAL), 0.0, 1.0, 0.0
        transitions += model.ending(FAILURE)[:, :, None] * model.start
    if optimism:
        doubt = DOUBT / (DOUBT + model.tries)
        hope = doubt * (doubt * optimism + LASTING)
        gains = gains * (1 - hope) + hope * (best - offset)
        transitions *= (1 - hope)[:, :, None]
    if interface.reset is not None:
        transitions = np.concatenate([transitions, [np.tile(model.start, (len(model.start), 1))]])
        gains = np.vstack([gains, np.full(len(model.start), reset_gain)])
    return Problem(
        transitions, gains.astype(np.float32), model.shows, model.start, discount, offset
    )
