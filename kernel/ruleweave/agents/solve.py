"""Running one agent in each environment that a plugin offers: `solve`, and its config."""

import os
import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import attrs
import numpy as np
from attrs.validators import ge, le, optional

from ruleweave.agents import summary
from ruleweave.agents.contracts import Advisable, Environment, System
from ruleweave.agents.driver import DEFAULT_AGENT, Driver
from ruleweave.agents.run import MAX_STEPS, Result, Run
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice, choose, fill
from ruleweave.rules.parser import RuleSource, parse_rules

Spec = str | os.PathLike[str] | Mapping[str, Any] | Choice


def open_environments(environment: Choice, seed: int) -> Sequence[Environment]:
    """The environments of a plugin, drawn from the seed. The caller closes them."""
    opened: Sequence[Environment] = environment.plugin.open(np.random.default_rng(seed))
    is_list = isinstance(opened, Sequence) and len(opened) > 0
    if not (is_list and all(isinstance(each, Environment) for each in opened)):
        raise InputError(
            f"the environment {environment.name!r} must open a list of Machine or System"
        )
    return opened


def close_environments(environments: Iterable[Environment]) -> None:
    """Release those that are live."""
    for each in environments:
        if isinstance(each, System):
            each.close()


@attrs.frozen(kw_only=True)
class Settings:
    """How each run goes, whatever its environment and agent."""

    observe: tuple[Annotated[Choice, "observation"], ...] | None = None
    goals: int = attrs.field(default=1000, validator=[ge(1), le(10**15)])
    max_steps: int | None = attrs.field(default=None, validator=optional([ge(1), le(MAX_STEPS)]))
    seed: int = attrs.field(default=0, validator=ge(0))

    def runs(
        self, environments: Sequence[Environment], agent: Choice | Driver, rules: RuleSource
    ) -> Generator[Run, None, None]:
        """A run, not yet begun, for each environment. Closing this closes every environment."""
        handed = 0
        try:
            parsed = None if rules is None else parse_rules(rules)
            for each in environments:
                run = Run(each, agent, self.observe, parsed, self.goals, self.max_steps, self.seed)
                handed += 1
                with closing(run):
                    yield run
        finally:
            close_environments(environments[handed:])


def solve(
    environment: Spec | Environment,
    agent: Spec | Driver = DEFAULT_AGENT,
    *,
    observe: str | Sequence[Spec] | None = None,
    rules: RuleSource = None,
    goals: int = 1000,
    max_steps: int | None = None,
    seed: int = 0,
) -> list[Result]:
    """Run a new agent in each of the environments, or go on with an agent that you hold.

    Plugins are named as on the command line: `solve("random:50x3", "aro", observe="odd,noise:2")`.
    """
    given = {"observe": observe, "goals": goals, "max_steps": max_steps, "seed": seed}
    settings = fill(Settings, given)
    chosen = agent if isinstance(agent, Driver) else choose("agent", agent)
    if isinstance(environment, Environment):
        environments: Sequence[Environment] = [environment]
    else:
        environments = open_environments(choose("environment", environment), seed)
    with closing(settings.runs(environments, chosen, rules)) as runs:
        return [run.finish() for run in runs]


@attrs.frozen
class SolveTask(Settings):
    """`task = "solve"`. Its keys are the arguments of `solve`."""

    environment: Annotated[Choice, "environment"]
    agent: Annotated[Choice, "agent"] = attrs.Factory(lambda: choose("agent", DEFAULT_AGENT))
    rules: Path | None = None

    @property
    def inputs(self) -> list[Path]:
        """The files that a run reads, and so must not write."""
        return [*self.environment.paths, *([self.rules] if self.rules else [])]

    def open(self) -> Sequence[Environment]:
        return open_environments(self.environment, self.seed)

    def check(self) -> None:
        for _ in self.runs(self.open(), self.agent, self.rules):
            pass

    def run(self, out: Path) -> str:
        records, report, failed = list[str](), list[str](), list[str]()
        check_writable(results := out / "results.jsonl", *self.inputs)
        environments = self.open()
        with closing(self.runs(environments, self.agent, self.rules)) as runs:
            try:
                for index, run in enumerate(runs):
                    result = self._finish(run, path_for(out / "learned.rules", environments, index))
                    records.append(summary.as_json(result) + "\n")
                    report += summary.summary(result), summary.rule_table(result)
                    report += summary.warnings(result)
                    failed += [result.name] * (result.stuck_since == 0)
            finally:  # Ctrl-C keeps the runs that have ended
                if records:
                    write_text(results, "".join(records))
        text = "\n".join(filter(None, report))
        if failed:
            raise InputError(f"the goal of {', '.join(failed)} was never reached\n{text}")
        return text

    def _finish(self, run: Run, learned: Path) -> Result:
        check_writable(learned, *self.inputs)
        try:
            return run.finish()
        finally:
            if run.steps_taken and isinstance(run.driver.agent, Advisable):
                write_text(learned, str(run.driver.rules()))


def path_for(path: Path, environments: Sequence[Environment], index: int) -> Path:
    """Where one run's output goes: the path itself, or with its number and name if it has peers."""
    if len(environments) == 1:
        return path
    name = re.sub(r"[^\w-]", "_", environments[index].name)[:60]
    return path.with_stem(f"{path.stem}-{index + 1}-{name}")
