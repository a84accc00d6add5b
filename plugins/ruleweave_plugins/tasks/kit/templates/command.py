"""A subcommand of `ruleweave`. It is imported only when it is run."""

from pathlib import Path

import click

import ruleweave


@click.command()
@click.argument("files", nargs=-1, type=Path)
def command(files: tuple[Path, ...]) -> None:
    """Count the rules in each of an agent's rule FILES."""
    # A bad file raises ruleweave.InputError, which ruleweave prints as one line.
    counts = [len(ruleweave.parse_rules(file)) for file in files]
    click.echo(f"Files: {len(counts)}. Rules: {sum(counts)}.")
