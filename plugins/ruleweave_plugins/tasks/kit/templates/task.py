"""A task. A config names it with `task = "NAME"`, and its other keys are the fields below."""

import json
from pathlib import Path
from typing import Annotated

import attrs

import ruleweave
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice, choose


@attrs.frozen
class Plugin:
    """Counts the steps that an agent needs for its first goal, over several seeds.

    environment: where the agent plays.
    agent: who plays.
    seeds: how many runs to make.
    """

    environment: Annotated[Choice, "environment"] = attrs.Factory(
        lambda: choose("environment", "random:10x2")
    )
    agent: Annotated[Choice, "agent"] = attrs.Factory(lambda: choose("agent", "random"))
    seeds: int = attrs.field(default=3, validator=attrs.validators.ge(1))

    def check(self) -> None:
        """Raise `ruleweave.InputError` if an input is bad. `ruleweave run --check` calls this."""
        ruleweave.solve(self.environment, self.agent, max_steps=1)

    def run(self, out: Path) -> str:
        """Write the results into the folder `out`, and return a summary."""
        check_writable(out / "steps.json")
        steps = [
            len(result.history)
            for seed in range(self.seeds)
            for result in ruleweave.solve(self.environment, self.agent, goals=1, seed=seed)
        ]
        write_text(out / "steps.json", json.dumps(steps) + "\n")
        return f"The first goal took {sum(steps) / len(steps):.1f} steps on average."
