"""Opening the environments that a plugin offers, and a run in each."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Annotated

import attrs
import numpy as np
from attrs.validators import ge, le, optional

from ruleweave.agents.contracts import Environment, System
from ruleweave.agents.driver import Driver
from ruleweave.agents.run import MAX_STEPS, Run
from ruleweave.errors import InputError
from ruleweave.options import Choice
from ruleweave.rules.parser import RuleSource, read_rules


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
    goals: int | None = attrs.field(default=None, validator=optional([ge(1), le(10**15)]))
    max_steps: int | None = attrs.field(default=None, validator=optional([ge(1), le(MAX_STEPS)]))
    seed: int = attrs.field(default=0, validator=ge(0))

    def runs(
        self, environments: Sequence[Environment], agent: Choice | Driver, rules: RuleSource
    ) -> Generator[Run, None, None]:
        """A run, not yet begun, for each environment. Closing this closes every environment."""
        handed = 0
        try:
            parsed = None if rules is None else read_rules(rules)
            for each in environments:
                run = Run(each, agent, self.observe, parsed, self.goals, self.max_steps, self.seed)
                handed += 1
                with closing(run):
                    yield run
        finally:
            close_environments(environments[handed:])
