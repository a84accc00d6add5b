"""The flags that describe an environment, shared by the commands that take one."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_FLAGS = (
    click.option(
        "--observe",
        metavar="A,B",
        help="Observation functions, such as blind or odd,flip:0.1 [default for machines: odd].",
    ),
    click.option("--goal-output", multiple=True, metavar="TEXT", help="An output that is a goal."),
    click.option("--goal-state", multiple=True, metavar="NAME", help="A state that is a goal."),
    click.option("--no-reset", is_flag=True, help="Give the agent no reset action."),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="KEY=VALUE",
        help="Set an option, such as environment.slip=0.1.",
    ),
)


def environment_flags(command: F) -> F:
    """Add the flags that `environment_values` takes as keywords."""
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def environment_values(
    values: dict[str, Any],
    *,
    observe: str | None,
    goal_output: tuple[str, ...],
    goal_state: tuple[str, ...],
    no_reset: bool,
    settings: tuple[str, ...],
) -> dict[str, Any]:
    """A config's values, with the flags put into "environment" and "observe"."""
    from ruleweave.config import override
    from ruleweave.options import as_table, options_of
    from ruleweave.registry import installed

    environment = as_table("environment", values["environment"])
    flags = {"goal_output": goal_output, "goal_state": goal_state}
    environment |= {key: given for key, given in flags.items() if given}
    if no_reset:  # an environment without this option has no reset anyway
        options = options_of(installed().find("environment", environment["name"]).load())
        environment |= {"reset": False} if "reset" in options else {}
    values = {**values, "environment": environment}
    if observe is not None:
        values["observe"] = observe
    return override(values, settings)
