"""The options of every command that reads a table."""

from typing import Any

import click


def reading_flags(command: Any) -> Any:
    """Give a command `--reader` and `--format`, as the arguments `reader` and `formats`."""
    reader = click.option(
        "--reader",
        metavar="NAME",
        help="How to read the file, as in csv:encoding=cp1252 [default: by its suffix].",
    )
    formats = click.option(
        "--format",
        "formats",
        multiple=True,
        callback=_by_column,
        metavar="COL=FORMAT",
        help="What a column holds, such as 'number', 'decimal comma' or 'day first'.",
    )
    return reader(formats(command))


def _by_column(context: click.Context, option: Any, given: tuple[str, ...]) -> dict[str, str]:
    formats = {}
    for each in given:
        column, equals, words = each.rpartition("=")
        if not equals:
            raise click.BadParameter(f"expected COL=FORMAT, found {each!r}")
        formats[column] = words
    return formats
