"""`ruleweave examples`."""

from pathlib import Path

import click


@click.command()
@click.argument("name", required=False)
@click.argument("folder", type=Path, required=False)
def examples(name: str | None, folder: Path | None) -> None:
    """List the examples, or copy one into a new folder [default: NAME]."""
    from ruleweave_plugins.tasks.kit.examples import copy_example, list_examples

    if name is None:
        for each, summary in list_examples().items():
            click.echo(f"{each:<14}{summary}")
        return
    folder = folder or Path(name)
    copy_example(name, folder)
    click.echo(f"Wrote {folder}. Next:\n  ruleweave run {folder / 'config.toml'}")
