"""`ruleweave rules check` and `ruleweave rules format`."""

from pathlib import Path
from typing import Any

import click

from ruleweave_plugins.tasks.solve.flags import environment_flags, environment_values


@click.group()
def rules() -> None:
    """Check and format rule files for agents."""


@rules.command()
@click.argument("file", type=Path)
@click.option("--env", metavar="ENV", help="The environment that the rules are about.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of a random machine, as in solve.")
@environment_flags
def check(file: Path, env: str | None, seed: int, **flags: Any) -> None:
    """Find conflicts and rules that can never fire.

    With --env, also unknown names and, if it is a model, false rules. On a live system it
    replays the fixed rules that begin with ^. Exits with 1 on any error.
    """
    from ruleweave.errors import InputError, unknown
    from ruleweave.rules.check import check_rules

    if env and flags["command"]:
        raise click.UsageError("Give either --env or --command.")
    if not (env or flags["command"]) and any(flags.values()):
        raise click.UsageError("the flags that describe an environment need --env or --command")
    values = environment_values(env, flags, {}) if env or flags["command"] else {}
    for key in values.keys() - {"environment", "observe"}:
        raise InputError(unknown("key", key, ["environment"]))
    findings = check_rules(file, values.get("environment"), values.get("observe"), seed)
    for finding in findings:
        click.echo(finding)
    if errors := sum(finding.is_error for finding in findings):
        click.echo(f"{file} has 1 error." if errors == 1 else f"{file} has {errors} errors.")
        raise click.exceptions.Exit(1)
    click.echo(f"{file} has no errors.")


@rules.command("format")
@click.argument("file", type=Path)
@click.option("--write", is_flag=True, help="Replace the file, instead of printing.")
@click.option("--check", is_flag=True, help="Only exit with 1 if the file would change.")
def format_(file: Path, write: bool, check: bool) -> None:
    """Print the rules one a line and evenly spaced, keeping comments."""
    from ruleweave.files import locate, read_text, write_text
    from ruleweave.rules.layout import format_rules
    from ruleweave.rules.parser import MAX_RULE_BYTES

    text = read_text(locate(file), MAX_RULE_BYTES)
    formatted = format_rules(text, str(file))
    if not (write or check):
        click.echo(formatted.encode(), nl=False)
    elif formatted != text and check:
        raise click.ClickException(f"{file} is not formatted")
    elif formatted != text:
        write_text(locate(file), formatted, force=True)
