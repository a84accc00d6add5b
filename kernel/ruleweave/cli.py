"""The root of the command line, and `ruleweave run`. Plugins offer every other command."""

import io
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import click

from ruleweave.errors import InputError, unknown
from ruleweave.registry import installed


def _load_plugins(context: click.Context, option: click.Parameter, files: tuple[Path, ...]) -> None:
    for file in files:
        installed().add_file(file)


def _take_plugin_files(command: click.Command) -> None:
    if any(parameter.callback is _load_plugins for parameter in command.params):
        return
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
        with suppress(OSError):  # a closed terminal must not stop the results being saved
            click.echo(prefix + record.getMessage(), err=True)


class _Main(click.Group):
    """Imports a plugin's command only when it is run, so that help is quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._summaries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        if cmd_name not in self._summaries():
            ctx.fail(
                "; ".join([unknown("command", cmd_name, self._summaries()), *installed().faults])
            )
        command: click.Command = installed().find("command", cmd_name).load()
        _take_plugin_files(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(sorted(self._summaries().items()))

    def _summaries(self) -> dict[str, str]:
        offered = {offer.name: offer.summary for offer in installed().offers("command")}
        return {**offered, "run": "Run the task that a TOML config describes"}

    def main(self, *arguments: Any, **named: Any) -> Any:
        """The one boundary at which bad input and a lack of resources become one line."""
        _prepare_stdout()
        try:
            with _notes_shown(), _signals_as_interrupts():
                return super().main(*arguments, **named)
        except InputError as error:
            _fail(str(error))
        except MemoryError:
            _fail("there is not enough memory for this job")
        except OSError as error:
            _fail(str(InputError(error.strerror or str(error), error.filename)))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            raise click.exceptions.Exit(130) from None
        except EOFError as error:  # click would take it for a closed prompt, and hide it
            raise RuntimeError("something ended too early") from error
        return result


def _fail(cause: str) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and print a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(OSError):
        click.echo(f"Error: {cause}", err=True)
    sys.exit(1)


def _prepare_stdout() -> None:
    stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(stdout, io.TextIOWrapper):
        if isinstance(stdout.buffer, io.FileIO):  # `python -u` loses what a full disk cuts short
            stdout = open(stdout.fileno(), "w", 1, stdout.encoding, closefd=False)  # noqa: SIM115
        stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a name's letters
    sys.stdout = stdout


@contextmanager
def _notes_shown() -> Iterator[None]:
    logger = logging.getLogger("ruleweave")
    logger.setLevel(logging.INFO)
    logger.addHandler(notes := _Notes())
    try:
        yield
    finally:
        logger.removeHandler(notes)


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """`kill` and a closed terminal end a run as Ctrl-C does, unless `nohup` says otherwise."""
    endings = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    heeded = [each for each in endings if signal.getsignal(each) is signal.SIG_DFL]
    for each in heeded:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in heeded:
            signal.signal(each, signal.SIG_DFL)


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ruleweave")
def main() -> None:
    """Learners that people can read and correct."""


@main.command()
@click.argument("config", type=Path)
@click.option("--out", type=Path, metavar="DIR", help="Output folder [default: results/NAME].")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key.")
@click.option("--check", is_flag=True, help="Validate the config and its inputs; run nothing.")
def run(config: Path, out: Path | None, settings: tuple[str, ...], check: bool) -> None:
    """Run the pipeline that a TOML config describes."""
    from ruleweave.config import load_config

    loaded = load_config(config, settings)
    if check:
        loaded.task.check()
    click.echo(f"{config} is valid." if check else loaded.run(out))


_take_plugin_files(main)
