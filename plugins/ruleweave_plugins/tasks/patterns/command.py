"""`ruleweave patterns`."""

import json
from pathlib import Path
from typing import Any

import click

from ruleweave.errors import InputError
from ruleweave_plugins.tasks.classify.reading.options import reading_options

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
@click.option("--top", type=click.IntRange(0), default=15, show_default=True, help="How many.")
@click.option("--json", "to_json", is_flag=True, help="Print every pattern, position and token.")
@reading_options
def patterns(
    file: Path,
    form: Any,
    model: Path | None,
    out: Path | None,
    picture: Path | None,
    top: int,
    to_json: bool,
    reader: str | None,
    formats: dict[str, str],
    **search: Any,
) -> None:
    """Rank the patterns of an image, a text, a table or a folder by the bits that they save."""
    from ruleweave.files import check_writable
    from ruleweave.options import fill
    from ruleweave_plugins.tasks.patterns.output import report
    from ruleweave_plugins.tasks.patterns.patterns import finder, load_patterns
    from ruleweave_plugins.tasks.patterns.reading.inputs import Source

    search = {key: value for key, value in search.items() if value is not None}
    if model and (search or out):
        raise InputError("--model learns nothing, so it takes no option for learning or saving")
    if picture and picture.suffix.lower() not in ("", ".png"):
        raise InputError("the picture is a PNG file; end its name in .png", picture)
    if picture and out and picture.resolve() == out.resolve():
        raise InputError("the model and the picture need different files", out)
    wanted = finder(**search)
    source = wanted.source(fill(Source, {"format": form, "reader": reader, "formats": formats}))
    for path in filter(None, (out, picture)):
        check_writable(path, *source.files(file), model, *wanted.spec_files)
    grids, _ = source.read(file)
    if picture and getattr(grids, "kind", "") != "image":
        raise InputError("only images have a picture", file)
    if model:
        parse = load_patterns(model).parse(grids)
    else:
        found = wanted.find(grids)
        parse = found.parse
        if out:
            found.model.save(out)
    click.echo(json.dumps(report.as_json(parse)) if to_json else report.summary(parse, top))
    if parse.kind == "image" and (picture or not to_json):
        from ruleweave_plugins.tasks.patterns.output.picture import draw_patterns, picture_path

        picture = picture or picture_path(file)
        draw_patterns(parse, picture, top)
        click.echo(f"The shapes are drawn in {picture}", err=True)
