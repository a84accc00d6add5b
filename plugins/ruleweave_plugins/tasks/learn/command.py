"""`ruleweave learn`."""

import sys
from pathlib import Path
from typing import Any

import click

from ruleweave_toolkit.environment_flags import environment_flags, environment_values


@click.command()
@click.argument("environment", metavar="ENV", required=False)
@click.option("-o", "--output", type=Path, metavar="MODEL.dot", help="Write the machine.")
@environment_flags
@click.option("--rules", metavar="FILE", help="An expert's rules.")
@click.option("--history", metavar="FILE.jsonl", help="Learn from these trips first.")
@click.option("--against", metavar="OLD.dot", help="Start from this machine; show what differs.")
@click.option("--max-steps", type=int, metavar="N", help="The budget [default: a stopping rule].")
@click.option("--seed", type=int, metavar="S", help="[default: 0]")
@click.option("--save-rules", type=Path, metavar="FILE", help="Write the traces as fixed rules.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
def learn(environment: str | None, **flags: Any) -> None:
    """Learn the Mealy machine of ENV, which must repeat itself from a reset.

    ENV is a .dot file or another environment. Without a budget, it stops once the machine has
    stood unrefuted for 300 steps a transition, and for as many steps as it took to find.
    """
    if (environment is None) == (flags["command"] is None):
        raise click.UsageError("Give either ENV or --command.")

    from ruleweave.errors import InputError
    from ruleweave.options import fill
    from ruleweave_plugins.tasks.learn.result import Learned
    from ruleweave_plugins.tasks.learn.task import LearnTask

    def report(learned: Learned) -> None:
        _show_progress("")
        click.echo(learned.to_json() if flags["as_json"] else str(learned))

    keys = ("rules", "history", "against", "max_steps", "seed")
    values = {key: flags[key] for key in keys if flags[key] is not None}
    task = fill(LearnTask, environment_values(environment, flags, values))
    session = task.session(
        output=flags["output"], save_rules=flags["save_rules"], report=report, watch=_show_progress
    )
    if failure := session.learn(task.environment).failure:
        raise InputError(failure)


def _show_progress(line: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{line}", nl=False, err=True)
