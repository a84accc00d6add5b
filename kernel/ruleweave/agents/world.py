"""Stepping a Machine in compiled code."""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.machine import EDGE, EMISSION, Machine
from ruleweave.compiled import FloatMatrix, Int32Matrix, Int64s, jit, struct

Edges = Annotated[NDArray[Any], numba.from_dtype(EDGE)[::1]]
Emissions = Annotated[NDArray[Any], numba.from_dtype(EMISSION)[::1]]


@struct
class World:
    """A machine's tables, and the state that it is in."""

    row: Int32Matrix
    reward: FloatMatrix
    edge_offsets: Int64s
    edges: Edges
    emission_offsets: Int64s
    emissions: Emissions
    start: int
    state: int
    rng: np.random.Generator


def world_of(machine: Machine, rng: np.random.Generator) -> World:
    """The machine, ready for its first trip."""
    return World(
        np.require(machine.row, np.int32, ["C", "W"]),
        np.require(machine.reward, np.float64, ["C", "W"]),
        np.require(machine.edges.offsets, np.int64, ["C", "W"]),
        np.require(machine.edges.items, EDGE, ["C", "W"]),
        np.require(machine.emissions.offsets, np.int64, ["C", "W"]),
        np.require(machine.emissions.items, EMISSION, ["C", "W"]),
        int(machine.start),
        0,
        rng,
    )


@jit(allocates=False)
def _draw(offsets: Int64s, items: NDArray[Any], row: int, rng: np.random.Generator) -> Any:
    index, last = offsets[row], offsets[row + 1] - 1
    if index < last:
        left = rng.random() - items[index]["probability"]
        while left >= 0 and index < last:
            index += 1
            left -= items[index]["probability"]
    return items[index]


@jit(allocates=False)
def _follow(world: World, row: int) -> tuple[int, float]:
    edge = _draw(world.edge_offsets, world.edges, row, world.rng)
    if edge["target"] < 0:
        return int(edge["target"]), edge["reward"]
    world.state = edge["target"]
    emission = _draw(world.emission_offsets, world.emissions, edge["signal"], world.rng)
    return emission["observation"], edge["reward"]


@jit(allocates=False)
def start(world: World) -> int:
    """Begin a trip, and give its first observation."""
    return _follow(world, world.start)[0]


@jit(allocates=False)
def step(world: World, action: int) -> tuple[int, float]:
    """Take an action, and give the observation or ending, and the reward."""
    reward = world.reward[world.state, action]
    outcome, more = _follow(world, world.row[world.state, action])
    return outcome, reward + more
