"""A machine laid out for planning: costs to minimise, and the update of a belief."""

from collections import defaultdict
from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import FAILURE
from ruleweave.compiled import FloatMatrix, Floats, Int32Matrix, Int64s, jit, struct

DEFAULT_DISCOUNT = 0.95
MAX_DISCOUNT = 0.995
AT_GOAL, AT_RESTART = 0, 1  # the arrivals that end a trip; each other is a state and a signal

WAY = np.dtype([("probability", "f8"), ("arrival", "i8")])
SIGHTING = np.dtype([("probability", "f8"), ("arrival", "i4"), ("state", "i4")])

Ways = Annotated[NDArray[Any], numba.from_dtype(WAY)[::1]]
Sightings = Annotated[NDArray[Any], numba.from_dtype(SIGHTING)[::1]]


@struct
class Model:
    """Action a in state s takes one of the ways of `row[s, a]`, and its arrival is then sighted."""

    row: Int32Matrix
    cost: FloatMatrix  # never negative
    way_offsets: Int64s
    ways: Ways
    clue: Int64s  # of each observation; those that say the same about the state share one
    sighting_offsets: Int64s  # by clue
    sightings: Sightings
    arrived: Floats  # the chance of each arrival, as `depart` or `begin` left it
    start: int
    discount: float


def model_of(machine: Machine) -> Model:
    """A step costs 1 or, where rewards are paid, what its reward falls short of the greatest."""
    edges, offsets = machine.edges.items, machine.edges.offsets
    onward, signals = edges["target"] >= 0, len(machine.emissions)
    keys = edges["target"][onward].astype(np.int64) * signals + edges["signal"][onward]
    pairs, arrivals = np.unique(keys, return_inverse=True)
    ways = np.zeros(len(edges) + 1, WAY)  # the last is the reset's, in a row of its own
    ways["probability"] = np.append(edges["probability"], 1.0)
    restarts = ~onward if machine.by_reward else edges["target"] == FAILURE
    ways["arrival"] = np.append(np.where(restarts, AT_RESTART, AT_GOAL), AT_RESTART)
    ways["arrival"][:-1][onward] = arrivals + 2
    paid = np.add.reduceat(edges["probability"] * edges["reward"], offsets[:-1])
    row, reward = machine.row, machine.reward + paid[machine.row]
    if machine.reset is not None:
        row = np.pad(row, ((0, 0), (0, 1)), constant_values=len(machine.edges))
        reward = np.pad(reward, ((0, 0), (0, 1)))
    cost, discount = np.ones(row.shape), 1.0
    if machine.by_reward:
        cost = (reward.max() - reward) / (np.ptp(reward) or 1.0)
        discount = DEFAULT_DISCOUNT if machine.discount is None else machine.discount
        discount = min(discount, MAX_DISCOUNT)
    clue, clues = _clues(machine, [divmod(pair, signals) for pair in pairs.tolist()])
    return Model(
        np.require(row, np.int32, ["C", "W"]),
        np.require(cost, np.float64, ["C", "W"]),
        np.append(offsets, len(ways)).astype(np.int64),
        ways,
        clue,
        np.cumsum([0, *map(len, clues)], dtype=np.int64),
        np.concatenate(clues),
        np.zeros(len(pairs) + 2),
        int(machine.start),
        float(discount),
    )


def _clues(machine: Machine, arrivals: list[tuple[int, int]]) -> tuple[Int64s, list[Sightings]]:
    """Merge observations whose chances are proportional, so that noise bits cost no planning."""
    seen: dict[int, list[tuple[float, int, int]]] = defaultdict(list)
    for arrival, (state, signal) in enumerate(arrivals, 2):
        for chance, observation in machine.emissions[signal].tolist():
            if chance > 0:
                seen[observation].append((chance, arrival, state))
    clue = np.zeros(len(machine.observations), np.int64)
    numbers: dict[object, int] = {}
    clues: list[Sightings] = []
    for observation, cases in seen.items():
        shape = tuple((f"{chance / cases[0][0]:.9g}", arrival) for chance, arrival, _ in cases)
        number = clue[observation] = numbers.setdefault(shape, len(numbers))
        if number == len(clues):
            clues.append(np.array(cases, SIGHTING))
        else:
            clues[number]["probability"] += [chance for chance, _, _ in cases]
    return clue, clues


@jit(allocates=False)
def begin(model: Model) -> None:
    """Arrive as a trip does."""
    arrived, ways, offsets = model.arrived, model.ways, model.way_offsets
    arrived.fill(0.0)
    for way in range(offsets[model.start], offsets[model.start + 1]):
        arrived[ways[way]["arrival"]] += ways[way]["probability"]


@jit(allocates=False)
def depart(model: Model, belief: Floats, action: int) -> float:
    """Arrive where an action leads from a belief, and give its expected cost."""
    arrived, ways, offsets, row, cost = (
        model.arrived,
        model.ways,
        model.way_offsets,
        model.row,
        model.cost,
    )
    arrived.fill(0.0)
    total = 0.0
    for state in range(len(belief)):
        if belief[state] > 0:
            total += belief[state] * cost[state, action]
            for way in range(offsets[row[state, action]], offsets[row[state, action] + 1]):
                arrived[ways[way]["arrival"]] += belief[state] * ways[way]["probability"]
    return total


@jit(allocates=False)
def sight(model: Model, clue: int, belief: Floats) -> float:
    """Set `belief` to what a clue says after the last arrival, and give that clue's chance."""
    arrived, sightings, offsets = model.arrived, model.sightings, model.sighting_offsets
    belief.fill(0.0)
    total = 0.0
    for index in range(offsets[clue], offsets[clue + 1]):
        chance = arrived[sightings[index]["arrival"]] * sightings[index]["probability"]
        belief[sightings[index]["state"]] += chance
        total += chance
    for state in range(len(belief) if total > 0 else 0):
        belief[state] /= total
    return total


@jit(inline="always")
def expected(ways: Ways, offsets: Int64s, row: int, worth: Floats) -> float:
    """The mean worth of the arrivals of a row."""
    total = 0.0
    for way in range(offsets[row], offsets[row + 1]):
        total += ways[way]["probability"] * worth[ways[way]["arrival"]]
    return total
