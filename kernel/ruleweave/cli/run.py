"""`ruleweave run`."""

from pathlib import Path

import click


@click.command()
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


COMMANDS = (run,)
