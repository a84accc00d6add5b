"""`ruleweave rules check` and `ruleweave rules format`."""

from pathlib import Path
from typing import Any

import click

from ruleweave_toolkit.environment_flags import environment_flags, environment_values
from ruleweave_toolkit.reading_flags import reading_flags


@click.group()
def rules() -> None:
    """Check and format rule files: for agents, for tables, and whole models."""


@rules.command()
@click.argument("file", type=Path)
@click.option("--env", metavar="ENV", help="The environment that the rules are about.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of a random machine, as in solve.")
@click.option("--data", type=Path, metavar="FILE", help="The table that the rules are about.")
@click.option("--target", metavar="COL", help="The table's column of classes.")
@reading_flags
@environment_flags
def check(
    file: Path, env: str | None, seed: int, data: Path | None, target: str | None, **flags: Any
) -> None:
    """Find conflicts and rules that can never fire.

    With --env, also unknown names and, if it is a model, false rules. On a live system it
    replays the fixed rules that begin with ^. With --data, also a table's unknown names, and
    rules that its rows contradict. Exits with 1 on any error.
    """
    from ruleweave.rules.parser import is_for_tables

    reader, formats = flags.pop("reader"), flags.pop("formats")
    if (reader or formats) and not data:
        raise click.UsageError("--reader and --format go with --data.")
    is_for_agents = env or any(flags.values())
    if is_for_agents and (data or target):
        raise click.UsageError("Give either a table or an environment.")
    if data or target or (not is_for_agents and is_for_tables(_text(file))):
        from ruleweave import TableFile, check_table_rules

        findings = check_table_rules(file, data and TableFile(data, reader, formats), target)
    else:
        findings = _check_for_agents(file, env, seed, flags)
    for finding in findings:
        click.echo(finding)
    if errors := sum(finding.is_error for finding in findings):
        click.echo(f"{file} has 1 error." if errors == 1 else f"{file} has {errors} errors.")
        raise click.exceptions.Exit(1)
    click.echo(f"{file} has no errors.")


def _text(file: Path) -> str:
    from ruleweave.files import locate, read_text
    from ruleweave.tables.syntax import MAX_TABLE_RULE_BYTES

    return read_text(locate(file), MAX_TABLE_RULE_BYTES)


def _check_for_agents(file: Path, env: str | None, seed: int, flags: dict[str, Any]) -> Any:
    from ruleweave.errors import InputError, unknown
    from ruleweave.rules.check import check_rules

    if env and flags["command"]:
        raise click.UsageError("Give either --env or --command.")
    if not (env or flags["command"]) and any(flags.values()):
        raise click.UsageError("the flags that describe an environment need --env or --command")
    values = environment_values(env, flags, {}) if env or flags["command"] else {}
    if others := values.keys() - {"environment", "observe"}:
        raise InputError(unknown("key", min(others), ["environment"]))
    return check_rules(file, values.get("environment"), values.get("observe"), seed)


@rules.command("format")
@click.argument("file", type=Path)
@click.option("--write", is_flag=True, help="Replace the file, instead of printing.")
@click.option("--check", is_flag=True, help="Only exit with 1 if the file would change.")
def format_(file: Path, write: bool, check: bool) -> None:
    """Print the rules one a line and evenly spaced, keeping comments."""
    from ruleweave.files import locate, write_text
    from ruleweave.rules.layout import format_rules

    text = _text(file)
    formatted = format_rules(text, str(file))
    if not (write or check):
        click.echo(formatted.encode(), nl=False)
    elif formatted != text and check:
        raise click.ClickException(f"{file} is not formatted")
    elif formatted != text:
        write_text(locate(file), formatted, force=True)
