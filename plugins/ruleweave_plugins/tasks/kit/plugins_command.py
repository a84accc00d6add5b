"""`ruleweave plugins`: list, show, check and start plugins."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ruleweave.hooks import POINTS

if TYPE_CHECKING:
    from ruleweave.registry import Entry


@click.group(invoke_without_command=True)
@click.pass_context
def plugins(context: click.Context) -> None:
    """List what each package offers; or show, check or start a plugin."""
    from ruleweave.registry import installed

    if context.invoked_subcommand:
        return
    registry = installed()
    for package in dict.fromkeys(entry.package for entry in registry.entries):
        click.echo(package)
        for entry in (entry for entry in registry.entries if entry.package == package):
            click.echo(f"  {entry.point:<12} {entry.offer.name:<16} {entry.offer.summary}")
    for fault in registry.faults:
        click.echo(f"Fault: {fault}")


def _named(name: str) -> "list[Entry]":
    from ruleweave.errors import InputError, unknown
    from ruleweave.registry import installed

    registry = installed()
    if found := [entry for entry in registry.entries if entry.offer.name == name]:
        return found
    cause = unknown("plugin", name, (entry.offer.name for entry in registry.entries))
    raise InputError("; ".join([cause, *registry.faults]))


@plugins.command()
@click.argument("name")
def show(name: str) -> None:
    """List a plugin's options and their defaults."""
    from ruleweave_plugins.tasks.kit.describe import describe

    click.echo("\n\n".join(describe(entry) for entry in _named(name)))


@plugins.command()
@click.argument("name")
def check(name: str) -> None:
    """Check that a plugin keeps its contract. Give options as NAME:KEY=VALUE."""
    from ruleweave.errors import InputError
    from ruleweave.testing import check_plugin

    for entry in _named(name.partition(":")[0]):
        label = f"{entry.point} {entry.offer.name!r}"
        try:
            check_plugin(entry.point, name)
        except AssertionError as error:
            raise InputError(f"the {label} breaks its contract: {error}") from None
        click.echo(f"The {label} keeps its contract.")


@plugins.command()
@click.argument("name", type=Path)
@click.option("--kind", required=True, type=click.Choice(list(POINTS)), help="The extension point.")
def new(name: Path, kind: str) -> None:
    """Write a working plugin package, with its tests, in the folder NAME."""
    from ruleweave_plugins.tasks.kit.scaffold import write_package

    write_package(name, kind)
    click.echo(f"Wrote {name}. Next:\n  pip install -e {Path.cwd() / name}\n  pytest {name}")
