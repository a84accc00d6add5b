"""The command line: a thin layer over the Python API, and the only place that prints.

A module of `COMMANDS` imports the library inside them, so that help is quick.
"""

import logging
import signal
from pathlib import Path
from typing import Any

import click

from ruleweave.cli import classify, compress, examples, patterns, plugins, rules, run, solve
from ruleweave.errors import InputError


def _load_plugins(context: click.Context, option: click.Parameter, files: tuple[Path, ...]) -> None:
    for file in files:
        from ruleweave.registry import installed

        installed().add_file(file)


def _take_plugin_files(command: click.Command) -> None:
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            _take_plugin_files(inner)
    click.option(
        "--plugin",
        type=Path,
        metavar="FILE.py",
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_load_plugins,
        help="Also load this one-file plugin.",
    )(command)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        logger = logging.getLogger("ruleweave")
        logger.setLevel(logging.INFO)
        logger.addHandler(notes := _Notes())
        on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as for Ctrl-C
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            raise click.exceptions.Exit(130) from None
        finally:
            signal.signal(signal.SIGTERM, on_terminate)
            logger.removeHandler(notes)


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ruleweave")
def main() -> None:
    """Learners that people can read and correct."""


for _module in (classify, compress, examples, patterns, plugins, rules, run, solve):
    for _command in _module.COMMANDS:
        main.add_command(_command)
_take_plugin_files(main)
