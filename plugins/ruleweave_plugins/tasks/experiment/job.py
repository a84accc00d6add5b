"""One run of an experiment, in a form that can be sent to a worker, and what comes back."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.contracts import Environment
from ruleweave.agents.machine import Machine
from ruleweave.agents.run import Result, Run
from ruleweave.agents.sensing import seed_sequence
from ruleweave.agents.solve import close_environments, open_environments
from ruleweave.options import Choice
from ruleweave.rules.rule import Rules
from ruleweave_plugins.tasks.experiment.knowledge import Draw

REWARD_BLOCKS = 100  # the points of the learning curve of a run with no goal


def _as_curve(values: object) -> NDArray[np.float32]:
    return np.asarray(values, np.float32).reshape(-1)


@attrs.frozen(eq=False)
class Record:
    """What is kept of a run. If it failed, there is only the `error`."""

    curve: NDArray[np.float32] = attrs.field(default=(), converter=_as_curve)
    """The steps for each goal; with no goal, the mean reward in each hundredth of the run."""
    steps: int = 0
    goals: int = 0
    reward: float = 0.0
    rules: int = 0
    """How many the agent was given."""
    seconds: float = 0.0
    error: str = ""


@attrs.frozen
class Live:
    """A system, which each run opens anew: one of those that a plugin opens from a seed."""

    plugin: Choice
    seed: int
    index: int

    def open(self) -> Environment:
        opened = open_environments(self.plugin, self.seed)
        close_environments([each for index, each in enumerate(opened) if index != self.index])
        return opened[self.index]


@attrs.frozen(eq=False)
class Job:
    """Everything on which a run's result depends."""

    environment: Machine | Live
    observe: tuple[Choice, ...] | None
    agent: Choice
    rules: Rules | Draw | None
    goals: int
    max_steps: int | None
    seed: int

    def begin(self) -> Run:
        """The run, with its rules given and no step taken."""
        place = self.environment.open() if isinstance(self.environment, Live) else self.environment
        try:
            goals = None if place.by_reward else self.goals
            run = Run(place, self.agent, self.observe, None, goals, self.max_steps, self.seed)
            if isinstance(self.rules, Rules):
                run.driver.advise(self.rules)
            elif self.rules and isinstance(run.environment, Machine):
                rng = np.random.default_rng(seed_sequence(self.seed, place.name))
                run.driver.advise(self.rules.rules(run.environment, rng))
        except BaseException:
            close_environments([place])
            raise
        return run

    def perform(self) -> Record:
        """Play the run to its end."""
        result = self.begin().finish()
        steps, rules = len(result.history), len(result.agent.expert)
        return Record(
            _curve(result), steps, len(result.steps), result.reward, rules, result.seconds
        )


def _curve(result: Result) -> list[float]:
    if not result.environment.by_reward:
        waited = len(result.history) - sum(result.steps)  # for a goal that it never reached
        return [*result.steps, waited] if waited else [*result.steps]
    blocks = np.array_split(result.history["reward"], min(REWARD_BLOCKS, len(result.history)))
    return [block.mean() for block in blocks]
