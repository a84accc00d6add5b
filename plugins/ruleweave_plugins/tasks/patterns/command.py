"""`ruleweave patterns`."""

import json
from pathlib import Path
from typing import Any

import click

from ruleweave.errors import InputError
from ruleweave_toolkit.reading_flags import reading_flags

_FORMATS = click.Choice(["image", "text", "table", "rooms", "arrays"])


@click.command()
@click.argument("file", type=Path)
@click.option("--relations", metavar="SPEC", help="A spec file, or a relation generator.")
@click.option("--threshold", type=float, metavar="BITS", help="Stop at a saving below this.")
@click.option("--max-expressions", type=int, metavar="N", help="Stop after N expressions.")
@click.option("--as", "form", type=_FORMATS, help="What FILE is [default: by its suffix].")
@click.option("--model", type=Path, help="Parse FILE with this saved model; learn nothing.")
@click.option("--out", "-o", type=Path, metavar="MODEL", help="Save the model.")
@click.option("--picture", type=Path, metavar="PNG", help="[default: NAME-patterns.png]")
@click.option("--tokenizer", type=Path, metavar="JSON", help="Write a HuggingFace tokenizer.")
@click.option("--top", type=click.IntRange(0), default=15, show_default=True, help="How many.")
@click.option("--json", "to_json", is_flag=True, help="Print every pattern, position and token.")
@reading_flags
def patterns(
    file: Path,
    form: Any,
    model: Path | None,
    out: Path | None,
    picture: Path | None,
    tokenizer: Path | None,
    top: int,
    to_json: bool,
    reader: str | None,
    formats: dict[str, str],
    **search: Any,
) -> None:
    """Rank the patterns of an image, a text, a table or a folder by the bits that they save."""
    from ruleweave.options import fill
    from ruleweave_plugins.tasks.patterns.output import report
    from ruleweave_plugins.tasks.patterns.patterns import finder
    from ruleweave_plugins.tasks.patterns.reading.inputs import Source
    from ruleweave_plugins.tasks.patterns.task import Outputs, PatternsTask

    search = {key: value for key, value in search.items() if value is not None}
    if model and (search or out):
        raise InputError("--model learns nothing, so it takes no option for learning or saving")
    if picture and picture.suffix.lower() not in ("", ".png"):
        raise InputError("the picture is a PNG file; end its name in .png", picture)

    def outputs(kind: str) -> Outputs:
        drawn = picture
        if kind == "image" and not picture and not to_json:
            from ruleweave_plugins.tasks.patterns.output.picture import picture_path

            drawn = picture_path(file)
        return Outputs(model=out, picture=drawn, tokenizer=tokenizer)

    wanted = finder(**search)
    task = PatternsTask(
        data=file,
        read=fill(Source, {"format": form, "reader": reader, "formats": formats}),
        model=model,
        top=top,
        relations=wanted.relations,
        encoder=wanted.encoder,
    )
    parse, written = task.write(outputs)
    click.echo(json.dumps(report.as_json(parse)) if to_json else report.summary(parse, top))
    if written.picture:
        click.echo(f"The shapes are drawn in {written.picture}", err=True)
