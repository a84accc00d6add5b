"""One run of the agent `exact`, from opening the system to writing what was learned."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Protocol, cast

import attrs
from attrs.validators import ge, le, optional

from ruleweave.agents.contracts import Environment
from ruleweave.agents.run import MAX_STEPS, Run
from ruleweave.agents.solve import close_environments, open_environments
from ruleweave.agents.trips import TripSource
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice, choose
from ruleweave.rules.parser import RuleSource
from ruleweave_plugins.tasks.learn.differences import differences, read_machine, with_inputs
from ruleweave_plugins.tasks.learn.result import Learned, outputs_of
from ruleweave_toolkit.mealy import Mealy

STEPS_A_TRANSITION = 300  # that a machine must stand unrefuted, if there is no budget


class MachineLearner(Protocol):
    """What this task needs of its agent, beside the kernel's contracts."""

    refutation: str | None

    def follow(self, observation: int, reward: float, action: int) -> None: ...
    def progress(self) -> tuple[int, int, int]: ...
    def machine(self) -> Mealy: ...
    def start_from(self, machine: Mealy) -> None: ...


@attrs.frozen(kw_only=True)
class Settings:
    """How learning goes, whatever the system."""

    observe: tuple[Annotated[Choice, "observation"], ...] | None = None
    max_steps: int | None = attrs.field(default=None, validator=optional([ge(1), le(MAX_STEPS)]))
    seed: int = attrs.field(default=0, validator=ge(0))


class LearningRun(Run):
    """A run that ends with its budget, by the stopping rule, or when the agent is refuted."""

    def __init__(self, environment: Environment, settings: Settings, rules: RuleSource) -> None:
        if environment.reset is None:
            cause = "it has no reset, and a machine is learned by repeating traces; try `solve`"
            raise InputError(cause, environment.name)
        agent = choose("agent", {"name": "exact", "seek_goal": False})
        observe, seed = settings.observe, settings.seed
        super().__init__(
            environment, agent, observe, rules, MAX_STEPS, None, seed, needs_goal=False
        )
        self.learner = cast(MachineLearner, self.driver.agent)
        self.max_steps = settings.max_steps
        self.recorded = 0  # the steps that it was given beforehand
        self.old: Mealy | None = None

    def progress(self) -> tuple[int, int, int]:
        """The states, the steps learned from, and the last of them that changed the machine."""
        states, steps, changed_at = self.learner.progress()
        return states, steps - self.recorded, max(changed_at - self.recorded, 0)

    @property
    def budget(self) -> int:
        if self.learner.refutation:
            return self.steps_taken
        if self.max_steps:
            return self.max_steps
        states, _, changed_at = self.progress()
        transitions = states * len(self.driver.interface.moves)
        return changed_at + max(changed_at, STEPS_A_TRANSITION * transitions)


@attrs.frozen
class Session:
    """What to learn from, and where the results go."""

    settings: Settings
    rules: RuleSource
    history: TripSource | None
    against: Path | None
    output: Path | None = None
    save_rules: Path | None = None
    report: Callable[[Learned], None] = lambda learned: None
    watch: Callable[[str], None] = lambda progress: None

    def begin(self, environment: Choice | Environment) -> LearningRun:
        """Check the files, open the system, and hand the agent all that is known. Close the run."""
        self._check_outputs(environment.paths if isinstance(environment, Choice) else [])
        old = read_machine(self.against) if self.against else None
        if isinstance(environment, Choice):
            opened = open_environments(environment, self.settings.seed)
        else:
            opened = [environment]
        with ExitStack() as on_error:
            on_error.callback(close_environments, opened)
            if len(opened) > 1:
                raise InputError("learn takes one machine; pick it with FILE:only=NAME")
            run = LearningRun(opened[0], self.settings, self.rules)
            if old is not None:
                run.old = with_inputs(old, run.driver.interface.moves, self.against)
                run.learner.start_from(run.old)
            if self.history is not None:
                run.driver.learn(self.history)
                if run.learner.refutation:
                    raise InputError(f"in the recorded trips, {run.learner.refutation}")
                run.recorded = run.learner.progress()[1]
            on_error.pop_all()
        return run

    def learn(self, environment: Choice | Environment) -> Learned:
        """Learn until the run is over. A dead program or Ctrl-C loses nothing."""
        with closing(self.begin(environment)) as run:
            try:
                while not run.is_over:
                    run.advance()
                    self.watch("{:,} states after {:,} steps".format(*run.progress()))
            except BaseException:
                if run.steps_taken:
                    self._keep(run, "interrupted")
                raise
            return self._keep(run, "budget" if run.max_steps else "unrefuted")

    def _check_outputs(self, models: list[Path]) -> None:
        files = [each for each in (self.rules, self.against) if isinstance(each, os.PathLike)]
        logs = [self.history] if isinstance(self.history, str | os.PathLike) else []
        outputs = [path for path in (self.output, self.save_rules) if path]
        for path in outputs:
            check_writable(path, *models, *files, *logs)
        if len({path.resolve() for path in outputs}) < len(outputs):
            raise InputError("give each thing that is saved a file of its own")

    def _keep(self, run: LearningRun, stopped: str) -> Learned:
        """Write each file, and then report, even if one of them fails."""
        result, steps = run.result(), min(run.progress()[1], run.steps_taken)
        if run.progress()[1] == run.steps_taken and (last := result.history[-1]["outcome"]) >= 0:
            reset = len(run.driver.interface.moves)
            run.learner.follow(int(last), 0.0, reset)  # an agent hears a reply as it next acts
        machine, traces = run.learner.machine(), run.driver.rules()
        learned = Learned(
            name=result.name,
            machine=machine,
            steps=steps,
            unrefuted=max(steps - run.progress()[2], 0),
            stopped="failed" if run.learner.refutation else stopped,
            outputs=outputs_of(traces, result),
            rules=traces,
            differences=None if run.old is None else differences(run.old, machine),
            wrong_rules=[each for each in result.tallies if each.is_contradicted],
            failure=run.learner.refutation,
            seconds=result.seconds,
        )
        with ExitStack() as last_first:
            last_first.callback(self.report, learned)
            if self.save_rules:
                last_first.callback(write_text, self.save_rules, str(traces))
            if self.output:
                last_first.callback(write_text, self.output, machine.to_dot())
        return learned
