"""Finding the beliefs that are worth planning for, and planning for them."""

import math

import numpy as np
from numpy.random import Generator

from ruleweave.agents import world as machines
from ruleweave.agents.machine import Machine
from ruleweave.agents.world import World
from ruleweave.compiled import FloatMatrix, Floats, Int64s, jit, struct
from ruleweave_plugins.agents.oracle.model import (
    AT_RESTART,
    Model,
    begin,
    depart,
    expected,
    model_of,
    sight,
)
from ruleweave_plugins.agents.oracle.plans import (
    WALK,
    Plans,
    back_up,
    best_action,
    new_plans,
    price_restart,
)

MAX_PLANS = 4000
MAX_COSTS = 20_000_000  # in the table of plans
HORIZON = 1000  # of the random walk's cost, which is infinite from a dead end
SLICE = 20_000_000  # of work, between looks at signals
WORK_PER_EDGE, LEAST_WORK, MOST_WORK = 120_000, 20_000_000, 2_000_000_000
TRAIL = 100  # the most steps of a practice trip
DETOUR = 0.2  # the mean chance that one of them leaves the plan


@struct
class Search:
    plans: Plans
    world: World  # a copy, to practise in
    moves: int
    walk: Floats  # by state, the cost of a random walk
    seeing: Floats  # by state, the least cost for an agent that sees it
    guide: Int64s  # that agent's actions
    trail: FloatMatrix  # the beliefs of one practice trip


def plan(machine: Machine, effort: float, rng: Generator) -> Search:
    """Plans for a machine."""
    model, states = model_of(machine), len(machine.states)
    plans = new_plans(
        model, states, max(2, min(int(MAX_PLANS * max(effort, 1)), MAX_COSTS // states))
    )
    walk, seeing, guide = np.zeros(states), np.zeros(states), np.zeros(states, np.int64)
    world, trail = machines.world_of(machine, rng), np.zeros((TRAIL, states))
    search = Search(plans, world, len(machine.actions), walk, seeing, guide, trail)
    sweeps = min(HORIZON, 1 + SLICE // (4 * len(machine.edges.items) + 4 * machine.row.size))
    for _ in range(HORIZON // sweeps):
        if _sweep(search, sweeps):
            break
    size = len(machine.edges.items) + len(model.sightings)
    budget = int(effort * min(max(WORK_PER_EDGE * size, LEAST_WORK), MOST_WORK))
    for done in range(0, budget, SLICE):
        _practise(search, min(done + SLICE, budget))
    return search


@jit
def _worth_of_arrivals(model: Model, costs: Floats, worth: Floats) -> None:
    sightings = model.sightings
    for index in range(len(sightings)):
        worth[sightings[index]["arrival"]] = costs[sightings[index]["state"]]
    worth[AT_RESTART] = expected(model.ways, model.way_offsets, model.start, worth)


@jit
def _sweep(search: Search, sweeps: int) -> bool:
    """Value iteration over the states, for the walk and the seeing agent. Says if it settled."""
    plans, model, walk, seeing = search.plans, search.plans.model, search.walk, search.seeing
    ways, offsets, row, cost = model.ways, model.way_offsets, model.row, model.cost
    walked, seen, change = np.zeros(len(plans.worth)), np.zeros(len(plans.worth)), 0.0
    costs, guide, discount = plans.costs, search.guide, model.discount
    for _ in range(sweeps):
        _worth_of_arrivals(model, walk, walked)
        _worth_of_arrivals(model, seeing, seen)
        change, plans.restart = 0.0, walked[AT_RESTART]
        for state in range(len(walk)):
            mean, seeing[state] = 0.0, math.inf
            for action in range(row.shape[1]):
                now, to = cost[state, action], row[state, action]
                mean += (now + discount * expected(ways, offsets, to, walked)) / row.shape[1]
                total = now + discount * expected(ways, offsets, to, seen)
                if total < seeing[state]:
                    seeing[state], guide[state] = total, action
            change = max(change, mean - walk[state])
            walk[state] = costs[state, 0] = mean
        if change < 1e-3:
            break
    return change < 1e-3


@jit
def _practise(search: Search, until: int) -> None:
    """Play trips by the plans, with detours, and back up each trip's beliefs, the last first."""
    plans, model, world, trail = search.plans, search.plans.model, search.world, search.trail
    rng, actions = world.rng, model.row.shape[1]
    while plans.work < until and plans.count < len(plans.actions):
        outcome, length = machines.start(world), 0
        detour = DETOUR * 2 * rng.random()
        begin(model)
        while outcome >= 0 and length < len(trail):
            belief = trail[length]
            sight(model, model.clue[outcome], belief)
            action = best_action(plans, belief)
            if action == WALK or rng.random() < detour:
                is_guided = rng.random() < 0.5
                action = search.guide[world.state] if is_guided else int(rng.random() * actions)
            depart(model, belief, action)
            outcome = machines.step(world, action)[0] if action < search.moves else -1
            length += 1
            plans.work += 4 * len(belief)
        for step in range(length - 1, -1, -1):
            if plans.work < until + SLICE:  # on a huge machine, one trip could take minutes
                back_up(plans, trail[step])
        price_restart(plans)
