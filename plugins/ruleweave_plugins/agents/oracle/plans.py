"""Point-based value iteration (Pineau, Gordon and Thrun 2003).

A plan is an action and then, for each clue, an older plan; the oldest is the random walk. Its
cost from every state is known, so playing the cheapest plan's action at every step costs no more.
"""

import math
from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Float32Matrix, Float32s, Floats, Int32s, Int64s, jit, struct
from ruleweave_plugins.agents.oracle.model import AT_RESTART, Model, begin, depart, expected

WALK = -1  # the action of the first plan
TOLERANCE = 1e-4  # the share of its cost that a new plan must save
NEGLIGIBLE = 1e-12

CHANCE = np.dtype([("probability", "f4"), ("state", "i4")])
Chances = Annotated[NDArray[Any], numba.from_dtype(CHANCE)[::1]]


@struct
class Plans:
    model: Model
    costs: Float32Matrix  # by state and then plan, so that all plans are priced in one pass
    actions: Int64s
    usual: Int64s  # by clue: the best plan if nothing else is known
    chances: Chances  # scratch: the states for which plans are being priced
    prices: Float32s  # scratch, by plan
    price_bits: Int32s  # the same memory; no price is negative, and an integer minimum vectorises
    worth: Floats  # scratch, by arrival
    restart: float = 0.0  # the cost of a trip from its start
    count: int = 1
    work: int = 0  # roughly, the nanoseconds spent; counted so that a seed fixes the result


def new_plans(model: Model, states: int, room: int) -> Plans:
    """Room for plans. The caller fills in the costs of the walk."""
    prices = np.zeros(room, np.float32)
    return Plans(
        model,
        np.zeros((states, room), np.float32),
        np.full(room, WALK, np.int64),
        np.zeros(len(model.sighting_offsets) - 1, np.int64),
        np.zeros(max(states, len(model.sightings)), CHANCE),
        prices,
        prices.view(np.int32),
        np.zeros_like(model.arrived),
    )


@jit(allocates=False)
def _price(plans: Plans, states: int) -> float:
    """Price every plan for the first few `chances`, and give the least."""
    prices, bits, count = plans.prices, plans.price_bits, plans.count
    for plan in range(count):
        prices[plan] = 0.0
    for index in range(states):
        chance, row = (
            plans.chances[index]["probability"],
            plans.costs[plans.chances[index]["state"]],
        )
        for plan in range(count):
            prices[plan] += chance * row[plan]
    plans.work += (states + 2) * (count // 8 + 5) + 50
    least = bits[0]
    for plan in range(count):
        least = min(least, bits[plan])
    return float(np.int32(least).view(np.float32))


@jit(allocates=False)
def _price_belief(plans: Plans, belief: Floats) -> float:
    chances, states = plans.chances, 0
    for state in range(len(belief)):
        if belief[state] > NEGLIGIBLE:
            chances[states]["probability"], chances[states]["state"] = belief[state], state
            states += 1
    return _price(plans, states)


@jit(allocates=False)
def _price_clue(plans: Plans, clue: int) -> float:
    """The least price after the last arrival, times the clue's chance; -1 if it has none."""
    model, chances, states = plans.model, plans.chances, 0
    arrived, sightings, offsets = model.arrived, model.sightings, model.sighting_offsets
    for index in range(offsets[clue], offsets[clue + 1]):
        seen = sightings[index]
        chance = arrived[seen["arrival"]] * seen["probability"]
        if chance > NEGLIGIBLE:
            chances[states]["probability"], chances[states]["state"] = chance, seen["state"]
            states += 1
    return _price(plans, states) if states else -1.0


@jit(allocates=False)
def _newest_at(plans: Plans, price: float) -> int:
    prices, plan = plans.prices, plans.count - 1
    while plan > 0 and prices[plan] > price:
        plan -= 1
    return plan


@jit(allocates=False)
def best_action(plans: Plans, belief: Floats) -> int:
    """The action of the cheapest plan for a belief, which may be WALK."""
    return int(plans.actions[_newest_at(plans, _price_belief(plans, belief))])


@jit(allocates=False)
def _cost_onward(plans: Plans) -> float:
    """What is still to pay after the model's last arrival."""
    total = plans.model.arrived[AT_RESTART] * plans.restart
    for clue in range(len(plans.usual)):
        total += max(_price_clue(plans, clue), 0.0)
    plans.work += 4 * len(plans.chances)
    return float(total)


@jit(allocates=False)
def price_restart(plans: Plans) -> None:
    """Bring the cost of a whole trip up to date."""
    begin(plans.model)
    plans.restart = min(plans.restart, _cost_onward(plans))


@jit(allocates=False)
def back_up(plans: Plans, belief: Floats) -> None:
    """Look one step ahead from a belief, and keep the plan so found if it is better there."""
    model, best, least = plans.model, 0, math.inf
    for action in range(model.row.shape[1]):
        cost = depart(model, belief, action)
        cost += model.discount * _cost_onward(plans)
        if cost < least:
            best, least = action, cost
    plans.work += len(model.ways)
    if plans.count < len(plans.actions) and least < _price_belief(plans, belief) * (1 - TOLERANCE):
        depart(model, belief, best)
        _add(plans, best)
        _update_usual(plans)


@jit(allocates=False)
def _add(plans: Plans, action: int) -> None:
    model, costs, worth = plans.model, plans.costs, plans.worth
    sightings, offsets = model.sightings, model.sighting_offsets
    worth.fill(0.0)
    worth[AT_RESTART] = plans.restart
    for clue in range(len(plans.usual)):
        price = _price_clue(plans, clue)
        plan = plans.usual[clue] if price < 0 else _newest_at(plans, price)
        for index in range(offsets[clue], offsets[clue + 1]):
            seen = sightings[index]
            worth[seen["arrival"]] += seen["probability"] * costs[seen["state"], plan]
    for state in range(len(costs)):
        onward = expected(model.ways, model.way_offsets, model.row[state, action], worth)
        costs[state, plans.count] = model.cost[state, action] + model.discount * onward
    plans.actions[plans.count] = action
    plans.count += 1
    plans.work += 20 * len(sightings) + len(model.ways)


@jit(allocates=False)
def _update_usual(plans: Plans) -> None:
    sightings, offsets, new = plans.model.sightings, plans.model.sighting_offsets, plans.count - 1
    for clue in range(len(plans.usual)):
        saving = 0.0
        for index in range(offsets[clue], offsets[clue + 1]):
            costs = plans.costs[sightings[index]["state"]]
            saving += sightings[index]["probability"] * (costs[plans.usual[clue]] - costs[new])
        if saving > 0:
            plans.usual[clue] = new
