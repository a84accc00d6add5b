"""`ruleweave solve`."""

from pathlib import Path
from typing import Any

import click

from ruleweave_plugins.tasks.solve.flags import environment_flags, environment_values


@click.command()
@click.argument("environment", metavar="ENV", required=False)
@click.option("--command", metavar='"PROGRAM ARGS"', help="Drive a live program, in place of ENV.")
@click.option("--actions", metavar="A,B", help="The live program's actions.")
@click.option("--agent", metavar="NAME", help="The agent [default: belief].")
@environment_flags
@click.option("--rules", metavar="FILE", help="An expert's rules.")
@click.option("--watch", is_flag=True, help="Reload the rule file whenever it is saved.")
@click.option("--goals", type=int, metavar="N", help="How many goals to reach [default: 1000].")
@click.option(
    "--max-steps",
    type=int,
    metavar="N",
    help="The budget [default: 1000 a goal, or 100,000 with none].",
)
@click.option("--seed", type=int, metavar="S", help="[default: 0]")
@click.option("--resume", type=Path, metavar="FILE", help="Go on with a saved agent.")
@click.option("--save-rules", type=Path, metavar="FILE", help="Write what the agent knows.")
@click.option("--save-machine", type=Path, metavar="FILE", help="Write its machine, in DOT.")
@click.option("--save-agent", type=Path, metavar="FILE", help="Write its whole state.")
@click.option("--trace", is_flag=True, help="Show which rules chose each move.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each machine.")
def solve(environment: str | None, command: str | None, actions: str | None, **flags: Any) -> None:
    """Let an agent learn to reach the goal of ENV.

    ENV is random:50x3, gym:FrozenLake-v1, or a .jsonl, .dot or .pomdp file.
    """
    if (environment is None) == (command is None):
        raise click.UsageError("Give either ENV or --command.")
    if flags["watch"] and not flags["rules"]:
        raise click.UsageError("--watch needs --rules.")
    if flags["resume"] and flags["agent"]:
        raise click.UsageError("A resumed agent is what it was; leave out --agent.")
    if actions and not command:
        raise click.UsageError("--actions goes with --command.")

    from ruleweave.options import fill
    from ruleweave_plugins.tasks.solve.session import Session
    from ruleweave_plugins.tasks.solve.task import SolveTask

    program = {"name": "program", "command": command}
    program |= {"actions": [name.strip() for name in actions.split(",")]} if actions else {}  # type: ignore[dict-item]
    keys = ("agent", "rules", "goals", "max_steps", "seed")
    values = {key: value for key in keys if (value := flags.pop(key)) is not None}
    described = ("observe", "goal_output", "goal_state", "no_reset", "settings")
    values = environment_values(
        {"environment": environment or program, **values},
        **{key: flags.pop(key) for key in described},
    )
    if not Session(fill(SolveTask, values), **flags).run():
        raise click.exceptions.Exit(1)
