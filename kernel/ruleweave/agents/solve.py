"""Running one agent in each environment that a plugin offers: `solve`, and its config."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import attrs
import numpy as np
from attrs.validators import ge, le, optional

from ruleweave.agents import summary
from ruleweave.agents.contracts import Advisable, Environment
from ruleweave.agents.driver import DEFAULT_AGENT, Driver
from ruleweave.agents.run import MAX_STEPS, Result, Run
from ruleweave.errors import InputError
from ruleweave.files import write_text
from ruleweave.options import Choice, choose
from ruleweave.rules.parser import RuleSource, parse_rules

Spec = str | os.PathLike[str] | Mapping[str, Any] | Choice


def open_environments(environment: Choice, seed: int) -> Sequence[Environment]:
    """The environments of a plugin, drawn from the seed."""
    opened: Sequence[Environment] = environment.plugin.open(np.random.default_rng(seed))
    if not isinstance(opened, Sequence) or not all(isinstance(e, Environment) for e in opened):
        raise InputError(
            f"the environment {environment.name!r} must open a list of Machine or System"
        )
    return opened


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
    if isinstance(environment, Environment):
        environments: Sequence[Environment] = [environment]
    else:
        environments = open_environments(choose("environment", environment), seed)
    specs = observe.split(",") if isinstance(observe, str) else observe
    functions = None if specs is None else [choose("observation", spec) for spec in specs]
    chosen = agent if isinstance(agent, Driver) else choose("agent", agent)
    parsed = None if rules is None else parse_rules(rules)
    return [
        Run(each, chosen, functions, parsed, goals, max_steps, seed).finish()
        for each in environments
    ]


@attrs.frozen
class SolveTask:
    """`task = "solve"`. Its keys are the arguments of `solve`."""

    environment: Annotated[Choice, "environment"]
    agent: Annotated[Choice, "agent"] = attrs.Factory(lambda: choose("agent", DEFAULT_AGENT))
    observe: tuple[Annotated[Choice, "observation"], ...] | None = None
    rules: Path | None = None
    goals: int = attrs.field(default=1000, validator=ge(1))
    max_steps: int | None = attrs.field(default=None, validator=optional([ge(1), le(MAX_STEPS)]))
    seed: int = attrs.field(default=0, validator=ge(0))

    def open(self) -> Sequence[Environment]:
        return open_environments(self.environment, self.seed)

    def runs(
        self, environments: Sequence[Environment], agent: Driver | None = None
    ) -> Iterator[Run]:
        """A run, not yet begun, for each environment."""
        rules = None if self.rules is None else parse_rules(self.rules)
        for each in environments:
            yield Run(
                each,
                agent or self.agent,
                self.observe,
                rules,
                self.goals,
                self.max_steps,
                self.seed,
            )

    def check(self) -> None:
        for run in self.runs(self.open()):
            run.close()

    def run(self, out: Path) -> str:
        environments, records, report, failed = self.open(), [], [], []
        for index, run in enumerate(self.runs(environments)):
            result = run.finish()
            if isinstance(result.agent.agent, Advisable):
                path = path_for(out / "learned.rules", environments, index)
                write_text(path, str(result.agent.rules()))
            records.append(summary.as_json(result) + "\n")
            report += [
                summary.summary(result),
                summary.rule_table(result),
                *summary.warnings(result),
            ]
            failed += [result.name] * (result.stuck_since == 0)
        write_text(out / "results.jsonl", "".join(records))
        text = "\n".join(filter(None, report))
        if failed:
            raise InputError(f"the goal of {', '.join(failed)} was never reached\n{text}")
        return text


def path_for(path: Path, environments: Sequence[Environment], index: int) -> Path:
    """Where one run's output goes: the path itself, or with its number and name if it has peers."""
    if len(environments) == 1:
        return path
    name = re.sub(r"[^\w-]", "_", environments[index].name)[:60]
    return path.with_stem(f"{path.stem}-{index + 1}-{name}")
