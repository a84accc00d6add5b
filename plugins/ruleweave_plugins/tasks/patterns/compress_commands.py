"""`ruleweave compress` and `ruleweave decompress`."""

from pathlib import Path

import click

_source = click.argument("source", metavar="IN", type=Path)
_out = click.argument("out", type=Path)
_force = click.option("--force", "-f", is_flag=True, help="Overwrite OUT if it exists.")


@click.command()
@_source
@_out
@_force
@click.option("--bytes", "exact", is_flag=True, help="Keep an image's bytes, not just its pixels.")
def compress(source: Path, out: Path, force: bool, exact: bool) -> None:
    """Compress any file, or a one-bit image, by the patterns in it."""
    from ruleweave_plugins.tasks.patterns.compressed import compress_file

    sizes = compress_file(source, out, force, exact)
    share = f" ({sizes.after / sizes.before:.1%})" if sizes.before else ""
    click.echo(f"{out}: {sizes.before:,} -> {sizes.after:,} bytes{share}", err=True)


@click.command()
@_source
@_out
@_force
def decompress(source: Path, out: Path, force: bool) -> None:
    """Restore a file that `compress` wrote."""
    from ruleweave_plugins.tasks.patterns.compressed import decompress_file

    sizes = decompress_file(source, out, force)
    click.echo(f"{out}: {sizes.after:,} bytes", err=True)
