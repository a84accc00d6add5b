"""Point-based value iteration (Pineau, Gordon and Thrun 2003).

A plan is an action and then, for each clue, an older plan; the oldest is the random walk. Its
cost from every state is known, so playing the cheapest plan's action at every step costs no more.
"""

import math

import numpy as np

from ruleweave.compiled import Float32Matrix, Float32s, Floats, Int64s, jit, struct
from ruleweave_oracle.model import AT_RESTART, Model, begin, depart, expected, sight

WALK = -1  # the action of the first plan
TOLERANCE = 1e-4  # the share of its cost that a new plan must save


@struct
class Plans:
    model: Model
    costs: Float32Matrix  # by state and then plan, so that all plans are priced in one pass
    actions: Int64s
    prices: Float32s  # scratch, by plan
    belief: Floats  # scratch, by state
    worth: Floats  # scratch, by arrival
    restart: float = 0.0  # the cost of a trip from its start
    count: int = 1
    work: int = 0  # roughly, the nanoseconds spent; counted so that a seed fixes the result


@jit(fastmath=True)
def price(plans: Plans, belief: Floats) -> float:
    """The cost of the cheapest plan for a belief."""
    prices, costs, count = plans.prices[: plans.count], plans.costs, plans.count
    prices.fill(0.0)
    passes = 2
    for state in range(len(belief)):
        if belief[state] > 1e-9:
            chance, row, passes = np.float32(belief[state]), costs[state], passes + 1
            for plan in range(count):
                prices[plan] += chance * row[plan]
    plans.work += passes * (count // 8 + 5) + 3 * len(belief) + 50
    bits = prices.view(np.int32)  # costs are not negative, and an integer minimum vectorises
    least = bits[0]
    for plan in range(count):
        least = min(least, bits[plan])
    return float(np.int32(least).view(np.float32))


@jit(allocates=False)
def cheapest(plans: Plans, belief: Floats) -> int:
    """The newest of the cheapest plans for a belief."""
    least, prices, plan = price(plans, belief), plans.prices, plans.count - 1
    while plan > 0 and prices[plan] > least:
        plan -= 1
    return plan


@jit(allocates=False)
def _cost_onward(plans: Plans) -> float:
    """What is still to pay after the model's last arrival."""
    model = plans.model
    total = model.arrived[AT_RESTART] * plans.restart
    for clue in range(len(model.sighting_offsets) - 1):
        chance = sight(model, clue, plans.belief)
        total += chance * price(plans, plans.belief) if chance > 0 else 0.0
    plans.work += 2 * len(model.sightings) + len(model.sighting_offsets) * len(plans.belief) // 8
    return float(total)


@jit(allocates=False)
def price_restart(plans: Plans) -> None:
    """Bring the cost of a whole trip up to date."""
    begin(plans.model)
    plans.restart = min(plans.restart, _cost_onward(plans))


@jit(allocates=False)
def back_up(plans: Plans, belief: Floats) -> int:
    """Give the best action for a belief, looking one step ahead. Keep the plan if it is better."""
    model, best, least = plans.model, 0, math.inf
    for action in range(model.row.shape[1]):
        cost = depart(model, belief, action)
        cost += model.discount * _cost_onward(plans)
        if cost < least:
            best, least = action, cost
    plans.work += len(model.ways)
    if plans.count < len(plans.actions) and least < price(plans, belief) * (1 - TOLERANCE):
        _add(plans, belief, best)
    return best


@jit(allocates=False)
def _add(plans: Plans, belief: Floats, action: int) -> None:
    model, costs, worth = plans.model, plans.costs, plans.worth
    sightings, offsets = model.sightings, model.sighting_offsets
    depart(model, belief, action)
    worth.fill(0.0)
    worth[AT_RESTART] = plans.restart
    for clue in range(len(offsets) - 1):
        plan = cheapest(plans, plans.belief) if sight(model, clue, plans.belief) > 0 else 0
        for index in range(offsets[clue], offsets[clue + 1]):
            seen = sightings[index]
            worth[seen["arrival"]] += seen["probability"] * costs[seen["state"], plan]
    ways, way_offsets, row, cost = model.ways, model.way_offsets, model.row, model.cost
    for state in range(len(belief)):
        onward = expected(ways, way_offsets, row[state, action], worth)
        costs[state, plans.count] = cost[state, action] + model.discount * onward
    plans.actions[plans.count] = action
    plans.count += 1
    plans.work += 10 * len(belief) + len(ways)
