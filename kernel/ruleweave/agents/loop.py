"""The one loop in which every agent meets every environment, compiled when both sides are."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types

from ruleweave.agents import world as machines
from ruleweave.agents.history import STEP, Steps
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import specialised
from ruleweave.errors import InputError


def play(
    act: Callable[[Any, int, float], int],
    end: Callable[[Any, int, float], None],
    agent: Any,
    start: Callable[[Any], int],
    step: Callable[[Any, int], tuple[int, float]],
    world: Any,
    steps: Steps,
    moves: int,
    actions: int,
    goals: int,
) -> None:
    """Fill `steps` from index 1 until it is full or `goals` more goals are reached.

    `steps[0]` is the step before. Actions from `moves` up to `actions` are the reset.
    """
    outcome, reward = int(steps[0]["outcome"]), float(steps[0]["reward"])
    for index in range(1, len(steps)):
        if outcome < 0:
            outcome, reward = start(world), 0.0
        observation = outcome
        action = act(agent, observation, reward)
        if not 0 <= action < actions:
            raise InputError("the agent chose an action that does not exist")
        outcome, reward = step(world, action) if action < moves else (CUT, 0.0)
        record = steps[index]
        record["observation"], record["outcome"], record["reward"] = observation, outcome, reward
        record["action"] = action  # last, because it marks the record as filled
        if outcome < 0:
            end(agent, outcome, reward)
        if outcome == GOAL:
            goals -= 1
            if goals == 0:
                break


def stepper(world: Any) -> tuple[Any, Any]:
    """The `start` and `step` functions of a machine's World, or of a SensedSystem."""
    functions = type(world) if hasattr(world, "step") else machines
    return functions.start, functions.step


def replay(world: Any, actions: Iterable[int]) -> Steps:
    """Begin a trip, and take these actions until it ends."""
    start, step = stepper(world)
    steps, outcome = [], start(world)
    for action in actions:
        observation, (outcome, reward) = outcome, step(world, action)
        steps.append((observation, action, outcome, reward))
        if outcome < 0:
            break
    return np.array(steps, STEP)


@cache
def compiled_play(act: Any, end: Any, state: Any) -> Callable[..., None]:
    """`play` for a machine and one kind of agent, whose functions it calls through pointers."""
    world, integer = machines.World.numba_type, types.int64  # type: ignore[attr-defined]
    act, end = agent_pointers(act, end, state)
    start = _pointer(machines.start, integer(world))
    step = _pointer(machines.step, types.Tuple((integer, types.float64))(world, integer))
    steps = numba.from_dtype(STEP)[::1]
    # A cache index shared between agents would name types of plugins that may be gone.
    loop: Any = specialised(play, f"{type(state).__module__}.{state}", allocates=False)
    loop.compile((act, end, state, start, step, world, steps, integer, integer, integer))
    loop.disable_compile()
    return loop  # type: ignore[no-any-return]


@cache
def agent_pointers(act: Any, end: Any, state: Any) -> tuple[Any, Any]:
    """Compile an agent for the loop. Do so before any call, which might infer other types."""
    arguments = state, types.int64, types.float64
    return _pointer(act, types.int64(*arguments)), _pointer(end, types.none(*arguments))


def _pointer(function: Any, signature: Any) -> Any:
    function.compile(signature)
    return types.FunctionType(signature)
