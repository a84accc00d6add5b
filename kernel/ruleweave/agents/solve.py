"""Running one agent in each environment that a plugin offers: `solve`."""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Annotated, Any

import attrs
import numpy as np
from attrs.validators import ge, le, optional

from ruleweave.agents.contracts import Environment, System
from ruleweave.agents.driver import Driver
from ruleweave.agents.run import MAX_STEPS, Result, Run
from ruleweave.defaults import DEFAULT_AGENT
from ruleweave.errors import InputError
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
