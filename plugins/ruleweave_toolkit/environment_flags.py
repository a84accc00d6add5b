"""The flags that describe an environment, shared by the commands that take one."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_FLAGS = (
    click.option(
        "--command", metavar='"PROGRAM ARGS"', help="Drive a live program, in place of ENV."
    ),
    click.option("--actions", metavar="A,B", help="The live program's actions."),
    click.option(
        "--observe",
        multiple=True,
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
    """Add the flags that `environment_values` reads."""
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def environment_values(
    name: str | None, flags: dict[str, Any], values: dict[str, Any]
) -> dict[str, Any]:
    """A config's values, with ENV and the flags put into "environment" and "observe"."""
    from ruleweave.config import override
    from ruleweave.options import as_table, options_of
    from ruleweave.registry import installed

    if flags["actions"] and not flags["command"]:
        raise click.UsageError("--actions goes with --command.")
    environment = as_table("environment", name or {"name": "program", "command": flags["command"]})
    if flags["actions"]:
        environment["actions"] = [action.strip() for action in flags["actions"].split(",")]
    environment |= {key: flags[key] for key in ("goal_output", "goal_state") if flags[key]}
    if flags["no_reset"]:  # an environment without this option has no reset anyway
        options = options_of(installed().find("environment", environment["name"]).load())
        if "reset" in options:
            environment["reset"] = False
    values = {**values, "environment": environment}
    if flags["observe"]:
        values["observe"] = ",".join(flags["observe"])
    return override(values, flags["settings"])
