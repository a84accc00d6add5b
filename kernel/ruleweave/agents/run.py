"""One agent in one environment, from its first step to its result."""

import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from ruleweave.agents import world as machines
from ruleweave.agents.contracts import CompiledAgent, Environment, Interface, System
from ruleweave.agents.driver import Driver
from ruleweave.agents.history import STEP, Steps, steps_per_goal
from ruleweave.agents.loop import compiled_play, play
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import CUT, GOAL, Observations
from ruleweave.agents.sensing import SensedSystem, sensed_machine
from ruleweave.compiled import DISABLED, cpu_seconds
from ruleweave.errors import InputError
from ruleweave.options import Choice, choose
from ruleweave.rules.parser import RuleSource

SLICE_SECONDS = 0.05  # how long the loop runs between looks at signals, progress and files
MAX_STEPS = 100_000_000


def default_budget(goals: int) -> int:
    """The steps that a run may take if the user does not say."""
    return min(max(100_000, 1000 * goals), MAX_STEPS)


@attrs.frozen(eq=False)
class Result:
    """What a run did. `environment` is as the agent sensed it."""

    environment: Environment
    agent: Driver
    history: Steps
    goals: int
    seconds: float
    """CPU time, without compiling."""

    @property
    def name(self) -> str:
        return self.environment.name

    @property
    def steps(self) -> list[int]:
        """The steps that each goal took."""
        return list(steps_per_goal(self.history).tolist())

    @property
    def reward(self) -> float:
        """The sum of all rewards."""
        return float(self.history["reward"].sum())

    @property
    def stuck_since(self) -> int | None:
        """The step of the last goal (0 if none), if the run ended short of its goals."""
        steps = self.steps
        return sum(steps) if self.environment.has_goal and len(steps) < self.goals else None


class Run:
    """A run under way. `observe=None` takes the environment's own observation functions.

    The world's randomness depends only on the seed and the environment's name, so that all
    agents meet the same machine, sensors and restarts.
    """

    def __init__(
        self,
        environment: Environment,
        agent: Choice,
        observe: Sequence[Choice] | None = None,
        rules: RuleSource = None,
        goals: int = 1000,
        max_steps: int | None = None,
        seed: int = 0,
    ) -> None:
        started = cpu_seconds()
        sequence = np.random.SeedSequence([seed, zlib.crc32(ascii(environment.name).encode())])
        self._rng, sensor_rng, agent_rng = map(np.random.default_rng, sequence.spawn(3))
        if observe is None:
            observe = [choose("observation", each) for each in environment.observe]
        functions = [each.plugin for each in observe]
        self._world: Any
        if isinstance(environment, Machine):
            environment = sensed_machine(environment, functions, sensor_rng)
            self._world = machines.world_of(environment, self._rng)
            observations = Observations(environment.observations, listed=True)
        else:
            self._world = _Live(environment, SensedSystem(environment, functions, sensor_rng))
            observations = self._world.sensed.observations
        self.environment, self.goals = environment, goals
        self.budget = max_steps or default_budget(goals if environment.has_goal else 0)
        self.driver = Driver(agent, _interface(environment, observations, agent), agent_rng, rules)
        self.steps_taken = self.goals_reached = 0
        self._slices = [np.zeros(0, STEP)]
        self._last: Any = (0, 0, CUT, 0.0)
        self._size = 256 if self._is_compiled() else 1
        self._seconds = cpu_seconds() - started

    @property
    def is_over(self) -> bool:
        return self.goals_reached >= self.goals or self.steps_taken >= self.budget

    def advance(self, limit: int = MAX_STEPS) -> Steps:
        """Play for a moment, or at most `limit` steps, and give the steps taken."""
        size = min(self._size, limit, self.budget - self.steps_taken)
        steps = np.zeros(size + 1, STEP)
        steps["action"] = -1
        steps[0] = self._last
        change = getattr(self.environment, "change", None)
        changes = change is not None and self.goals_reached < change[0] < self.goals
        goals = (change[0] if change and changes else self.goals) - self.goals_reached
        interface, loop = self.driver.interface, self._loop()
        started, clock = cpu_seconds(), time.perf_counter()
        try:
            loop(steps, len(interface.moves), len(interface.actions), goals)
        finally:
            taken = steps[1 : np.count_nonzero(steps["action"] >= 0)]
            self._record(taken)
            self._seconds += cpu_seconds() - started
        pace = (time.perf_counter() - clock) / size
        self._size = int(max(1, min(8 * size, SLICE_SECONDS / max(pace, 1e-9), 2**16)))
        if change and changes and self.goals_reached == change[0]:
            self._world = machines.world_of(change[1], self._rng)
        return taken

    def finish(self) -> Result:
        """Play to the end."""
        try:
            while not self.is_over:
                self.advance()
        finally:
            self.close()
        return self.result()

    def close(self) -> None:
        """Release a live system."""
        if isinstance(self.environment, System):
            self.environment.close()

    def result(self) -> Result:
        """What the run has done so far."""
        history = np.concatenate(self._slices, dtype=STEP)
        return Result(self.environment, self.driver, history, self.goals, self._seconds)

    def _record(self, taken: Steps) -> None:
        if len(taken):
            self._slices.append(taken)
            self._last = taken[-1]
            self.steps_taken += len(taken)
            self.goals_reached += int(np.count_nonzero(taken["outcome"] == GOAL))
            self.driver.in_trip = bool(self._last["outcome"] >= 0)

    def _is_compiled(self) -> bool:
        is_pair = isinstance(self.driver.agent, CompiledAgent)
        return is_pair and isinstance(self.environment, Machine) and not DISABLED

    def _loop(self) -> Callable[[Steps, int, int, int], None]:
        agent: Any = self.driver.agent
        world = (machines.start, machines.step, self._world)
        if isinstance(self._world, _Live):
            world = (_Live.start, _Live.step, self._world)  # type: ignore[assignment]
        if not self._is_compiled():
            return partial(play, type(agent).act, type(agent).end, agent, *world)
        functions = agent.act_function, agent.end_function
        loop = compiled_play(*functions, agent.state.numba_type)
        return partial(loop, *functions, agent.state, *world)


def _interface(environment: Environment, observations: Observations, agent: Choice) -> Interface:
    machine = None
    if getattr(agent.plugin, "sees_machine", False):
        if not isinstance(environment, Machine):
            raise InputError(f"the agent {agent.name!r} needs a model, and this system is live")
        machine = environment
    moves, discount = tuple(environment.actions), environment.discount
    return Interface(moves, observations, environment.reset, discount, machine)


@attrs.frozen
class _Live:
    """A System, speaking in the loop's numbers."""

    system: System
    sensed: SensedSystem

    def start(self) -> int:
        return self.sensed.code(self.system.start())

    def step(self, action: int) -> tuple[int, float]:
        outcome = self.system.step(self.system.actions[action])
        if outcome.ending is None:
            return self.sensed.code(outcome.observation), float(outcome.reward)
        if not CUT <= outcome.ending <= GOAL:
            raise InputError("an ending is GOAL, FAILURE or CUT", self.system.name)
        return outcome.ending, float(outcome.reward)
