"""One agent in one environment, from its first step to its result."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from ruleweave.agents import world as machines
from ruleweave.agents.contracts import CompiledAgent, Environment, Interface, System, sees_machine
from ruleweave.agents.driver import Driver
from ruleweave.agents.history import STEP, Steps, steps_per_goal, trip_starts
from ruleweave.agents.loop import compiled_play, play, replay, stepper
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import CUT, GOAL, Observations
from ruleweave.agents.sensing import generators, sense
from ruleweave.agents.trips import plain_trips
from ruleweave.compiled import DISABLED, cpu_seconds
from ruleweave.errors import InputError
from ruleweave.options import Choice
from ruleweave.rules.parser import RuleSource
from ruleweave.rules.rule import Rule, show_effect
from ruleweave.rules.tally import Tally, tally

SLICE_SECONDS = 0.05  # how long the loop runs between looks at signals, progress and files
MAX_SLICE = 8192  # steps; short enough that a sudden change of pace still lets Ctrl-C in
MAX_STEPS = 100_000_000
GOALS = 1000  # by default, unless the system pays rewards
# If the user gives no budget, a run ends at whichever of these comes first.
PATIENCE = 100_000  # steps in a row without a goal
STEPS_A_GOAL = 1000  # times the goals asked for, if that is more than PATIENCE


@attrs.frozen(eq=False, slots=False)
class Result:
    """What a run did. `environment` is as the agent sensed it."""

    environment: Environment
    agent: Driver
    history: Steps
    budget: int
    seconds: float
    """CPU time, without compiling."""
    trace: Rule | None = None
    """A trip to the goal with its replies, shortened by `solve` if the system repeats itself."""

    @property
    def name(self) -> str:
        return self.environment.name

    @cached_property
    def steps(self) -> list[int]:
        """The steps that each goal took."""
        return list(steps_per_goal(self.history).tolist())

    @property
    def reward(self) -> float:
        """The sum of all rewards."""
        return float(self.history["reward"].sum())

    @cached_property
    def by_reward(self) -> bool:
        """Whether the run was for its return, and not for the fewest steps to a goal."""
        return self.environment.by_reward or bool(self.history["reward"].any())

    @cached_property
    def returns(self) -> list[float]:
        """The sum of the rewards of each trip that ended."""
        sums = np.add.reduceat(self.history["reward"], trip_starts(self.history))
        return list(sums[: np.count_nonzero(self.history["outcome"] < 0)].tolist())

    @property
    def won(self) -> float:
        """The share of those trips that reached the goal."""
        return len(self.steps) / max(len(self.returns), 1)

    def trips(self) -> list[dict[str, Any]]:
        """Every trip, as `agent.learn` takes it."""
        return list(plain_trips(self.history, self.agent.interface))

    @cached_property
    def tallies(self) -> list[Tally]:
        """How each line of the expert's rules fared."""
        return tally(self.agent.expert, self.history, self.agent.interface)

    @property
    def stuck_since(self) -> int | None:
        """The step of the last goal (0 if none), if the wait since is longer than any before."""
        steps = self.steps
        is_stuck = len(self.history) - sum(steps) > max(steps, default=0)
        return sum(steps) if is_stuck and not self.by_reward else None


class Run:
    """A run under way. `observe=None` takes the environment's own observation functions.

    `agent` is a plugin to build one from, or an agent that goes on with its experience.
    The world's randomness depends only on the seed and the environment's name, so that all
    agents meet the same machine, sensors and restarts.
    """

    def __init__(
        self,
        environment: Environment,
        agent: Choice | Driver,
        observe: Sequence[Choice] | None = None,
        rules: RuleSource = None,
        goals: int | None = None,
        max_steps: int | None = None,
        seed: int = 0,
        needs_goal: bool = True,
    ) -> None:
        started = cpu_seconds()
        self._rng, sensor_rng, agent_rng = generators(seed, environment.name)
        _check_playable(environment, needs_goal)
        is_new = isinstance(agent, Choice)
        seen = Observations() if isinstance(agent, Choice) else agent.interface.observations
        known = len(seen)
        sensed = sense(environment, observe, sensor_rng, seen)
        self._world: Any = sensed
        if isinstance(sensed, Machine):
            environment, self._world = sensed, machines.world_of(sensed, self._rng)
        else:
            environment = sensed.system
        if isinstance(agent, Choice):
            agent = Driver(agent, _interface(environment, seen, agent), agent_rng)
        _check_actions(agent, environment)
        agent.end(CUT, 0.0)
        if rules is not None:
            agent.advise(rules)
        self.environment, self.driver = environment, agent
        self._goals, self._max_steps = goals, max_steps
        self.by_reward = environment.by_reward  # and it becomes so at the first reward
        self.steps_taken = self.goals_reached = self._last_goal = 0
        self.trace: Callable[[int, int], None] | None = None
        """If set, it is called with each observation and action, before the action is taken."""
        # A compiled loop cannot tell an agent of observations that are new to it.
        is_pair = isinstance(agent.agent, CompiledAgent) and isinstance(environment, Machine)
        self._compiles = is_pair and (is_new or known == len(seen)) and not DISABLED
        self._is_closed = False
        self._slices = [np.zeros(0, STEP)]
        self._last: Any = (0, 0, CUT, 0.0)
        self._size = 4 if self._compiles else 1
        self._seconds = cpu_seconds() - started

    @property
    def goals(self) -> int:
        """The goals at which the run ends. By default a run by reward takes its whole budget."""
        return self._goals or (MAX_STEPS if self.by_reward else GOALS)

    @property
    def budget(self) -> int:
        """The step at which the run ends, unless a goal extends it."""
        if self._max_steps or (self.by_reward and not self._goals):
            return self._max_steps or PATIENCE
        allowance = min(max(PATIENCE, STEPS_A_GOAL * self.goals), MAX_STEPS)
        return min(allowance, self._last_goal + PATIENCE)

    @property
    def is_over(self) -> bool:
        return self.goals_reached >= self.goals or self.steps_taken >= self.budget

    def advance(self) -> None:
        """Play for a moment."""
        size = min(self._size, self.budget - self.steps_taken)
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
            self._record(steps[1 : np.count_nonzero(steps["action"] >= 0)])
            self._seconds += cpu_seconds() - started
        pace = (time.perf_counter() - clock) / size
        self._size = int(max(1, min(16 * size, SLICE_SECONDS / max(pace, 1e-9), MAX_SLICE)))
        if change and changes and self.goals_reached == change[0]:
            self._world = machines.world_of(change[1], self._rng)

    def finish(self) -> Result:
        """Play to the end."""
        try:
            while not self.is_over:
                self.advance()
        finally:
            self.close()
        return self.result()

    def replay(self, actions: Iterable[int]) -> Steps:
        """Once the run is over, try a trip that neither the agent nor the history hears of."""
        return replay(self._world, actions)

    def close(self) -> None:
        """Release a live system, unless that is done."""
        if isinstance(self.environment, System) and not self._is_closed:
            self._is_closed = True
            self.environment.close()

    def result(self) -> Result:
        """What the run has done so far."""
        history = np.concatenate(self._slices, dtype=STEP)
        return Result(self.environment, self.driver, history, self.budget, self._seconds)

    def _record(self, taken: Steps) -> None:
        if len(taken):
            self._slices.append(taken)
            self._last = taken[-1]
            if len(goals := np.flatnonzero(taken["outcome"] == GOAL)):
                self._last_goal = self.steps_taken + int(goals[-1]) + 1
            self.steps_taken += len(taken)
            self.goals_reached += len(goals)
            self.by_reward = self.by_reward or bool(taken["reward"].any())
            if self._compiles:
                self.driver.in_trip = bool(self._last["outcome"] >= 0)

    def _loop(self) -> Callable[[Steps, int, int, int], None]:
        agent: Any = self.driver.agent
        world = *stepper(self._world), self._world
        if self.trace or not self._compiles:
            return partial(play, Run._act, Run._end, self, *world)
        functions = agent.act_function, agent.end_function
        loop = compiled_play(*functions, agent.state.numba_type)
        return partial(loop, *functions, agent.state, *world)

    def _act(self, observation: int, reward: float) -> int:
        action = self.driver.move(observation, reward)
        if self.trace:
            self.trace(observation, action)
        return action

    def _end(self, ending: int, reward: float) -> None:
        self.driver.end(ending, reward)


def _interface(environment: Environment, observations: Observations, agent: Choice) -> Interface:
    machine = None
    if sees_machine(agent.plugin):
        if not isinstance(environment, Machine):
            raise InputError(f"the agent {agent.name!r} needs a model, and this system is live")
        machine = environment
    moves, discount = tuple(map(str, environment.actions)), environment.discount
    return Interface(moves, observations, environment.reset, discount, machine)


def _check_playable(environment: Environment, needs_goal: bool) -> None:
    if not hasattr(environment, "actions"):
        raise InputError("a System needs `actions`, the names of its actions", environment.name)
    if not isinstance(environment, Machine) or environment.has_goal or not needs_goal:
        return
    if not (environment.reward.any() or environment.edges.items["reward"].any()):
        shown = ", ".join(show_effect(each) for each in environment.observations[:9] if each)
        cause = "it has no goal and no rewards; give --goal-state or --goal-output"
        raise InputError(f"{cause} (outputs include {shown})", environment.name)


def _check_actions(agent: Driver, environment: Environment) -> None:
    interface = agent.interface
    if (*interface.moves, interface.reset) != (*map(str, environment.actions), environment.reset):
        cause = f"the agent has learned with other actions: {', '.join(interface.actions)}"
        raise InputError(cause, environment.name)
