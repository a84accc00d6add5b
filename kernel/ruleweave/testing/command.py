"""The contract of commands."""

import click
from click.testing import CliRunner

from ruleweave.testing.samples import require


def check(command: click.Command) -> None:
    """It explains itself, and leaves `--plugin` to ruleweave."""
    require(command.help, "the command needs a docstring, which is its help")
    own = (each for each in command.params if each.expose_value)
    require(all("--plugin" not in each.opts for each in own), "ruleweave adds --plugin itself")
    result = CliRunner().invoke(command, ["--help"])
    require(result.exit_code == 0, f"--help failed: {result.exception!r}")
