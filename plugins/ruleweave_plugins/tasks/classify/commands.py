"""`ruleweave fit`, `evaluate`, `predict`, `show`, `explain` and `export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ruleweave.errors import InputError
from ruleweave_toolkit.reading_flags import reading_flags

if TYPE_CHECKING:
    from ruleweave_plugins.tasks.classify.task import ClassifyTask, ModelTest

_LEARNING = (
    click.option(
        "--encoder",
        multiple=True,
        metavar="NAME",
        help="Makes the bits; several make a chain [default: conjunctions].",
    ),
    click.option("--predictor", metavar="NAME", help="Reads the bits [default: logistic]."),
    click.option("--rules", type=Path, metavar="FILE", help="An expert's rules."),
    click.option("--cost", multiple=True, metavar="CLASS=N", help="Cost of missing a class."),
    click.option("--weights", metavar="COL", help="A column of sample weights."),
    click.option("--ignore", multiple=True, metavar="COL", help="Leave a column out."),
    click.option("--text", multiple=True, metavar="COL", help="Read a column as text."),
    click.option("--save-rules", type=Path, metavar="FILE", help="Write the model as rules."),
)


def _learning(command: Any) -> Any:
    command = reading_flags(command)
    for option in reversed(_LEARNING):
        command = option(command)
    return command


def _task(cost: tuple[str, ...], **keys: Any) -> "ClassifyTask":
    from ruleweave.options import Typed, fill
    from ruleweave_plugins.tasks.classify.task import ClassifyTask

    if bad := [each for each in cost if "=" not in each]:
        raise InputError(f"expected CLASS=N, found {bad[0]!r}", "--cost")
    pairs = (each.rsplit("=", 1) for each in cost)
    keys["costs"] = {name.strip(): Typed(amount) for name, amount in pairs} or None
    return fill(
        ClassifyTask, {key: value for key, value in keys.items() if value not in (None, ())}
    )


@click.command()
@click.argument("data", type=Path)
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option("--out", "-o", type=Path, metavar="MODEL", help="The model file to write.")
@_learning
def fit(out: Path | None, save_rules: Path | None, **keys: Any) -> None:
    """Learn a classifier from a table."""
    from ruleweave_plugins.tasks.classify.output.show import expert_sections, headline
    from ruleweave_plugins.tasks.classify.task import Outputs

    if not (out or save_rules):
        raise click.UsageError("Say where the model goes: -o MODEL, or --save-rules FILE.")
    task = _task(**keys)
    Outputs(model=out, rules=save_rules).write(task)
    classifier = task.classifier
    click.echo("\n\n".join([headline(classifier), *map(str, expert_sections(classifier))]))


@click.command()
@click.argument("data", type=Path)
@click.option("--target", metavar="COL", help="The column to predict.")
@click.option("--test", type=Path, metavar="FILE", help="Measure on these rows, not by folds.")
@click.option("--folds", type=int, metavar="N", help="How many folds [default: 5].")
@click.option("--group", metavar="COL", help="Keep rows that share this value in one fold.")
@click.option("--time", multiple=True, metavar="COL", help="Predict later rows from earlier ones.")
@click.option("--seed", type=int, metavar="S", help="Shuffles the folds [default: 0].")
@click.option("--positive", metavar="CLASS", help="What thresholds flag [default: the rarer].")
@click.option("--model", type=Path, help="Measure this model on DATA; learn nothing.")
@_learning
@click.option("--report", "page", type=Path, metavar="FILE.html", help="Write a report.")
@click.option("--json", "to_json", is_flag=True, help="Print the measures as JSON.")
def evaluate(
    model: Path | None, save_rules: Path | None, page: Path | None, to_json: bool, **keys: Any
) -> None:
    """Measure how well a classifier predicts rows that it has not seen."""
    from ruleweave_plugins.tasks.classify.task import Outputs, figures, summary

    if model is None and keys["target"] is None:
        raise click.UsageError("Missing option '--target'.")
    job = _saved(model, keys) if model else _task(**keys)
    outputs = Outputs(page=page, rules=save_rules)
    outputs.check(job)
    text = json.dumps(figures(job)) if to_json else summary(job)
    outputs.write(job)
    click.echo(text)


def _saved(model: Path, keys: dict[str, Any]) -> "ModelTest":
    import attrs

    from ruleweave_plugins.tasks.classify.task import ModelTest

    given = {key: value for key, value in keys.items() if value not in (None, ())}
    if others := [key for key in given if key not in attrs.fields_dict(ModelTest)]:
        raise click.UsageError(f"--model learns nothing, so it takes no --{others[0]}.")
    return ModelTest(model, **given)


@click.command()
@click.argument("model", type=Path)
@click.argument("data", type=Path)
@click.option("--out", "-o", type=Path, metavar="FILE", help="Write here, not to the screen.")
@click.option("--keep", multiple=True, metavar="COL", help="Copy a column, such as an ID.")
@reading_flags
def predict(model: Path, data: Path, out: Path | None, keep: tuple[str, ...], **how: Any) -> None:
    """Print each row's class and probabilities as CSV. MODEL may be a saved rule file."""
    from contextlib import nullcontext

    from ruleweave.errors import InputError
    from ruleweave.files import check_writable, replacing
    from ruleweave.readers import reader_for
    from ruleweave_plugins.tasks.classify.output.predictions import predictions_csv
    from ruleweave_plugins.tasks.classify.reading.files import TableFile
    from ruleweave_plugins.tasks.classify.saving.model_file import load_model

    if out:
        check_writable(out, model, data)
        if out.suffix.lower() == ".gz" or reader_for(out, "csv").name not in ("csv", "text"):
            raise InputError("predictions are written as plain CSV; name the file so", out)
    pieces = predictions_csv(load_model(model), TableFile(data, **how), keep)
    with replacing(out) if out else nullcontext() as file:
        for piece in pieces:
            click.echo(piece.encode(), file, nl=False)


@click.command()
@click.argument("model", type=Path)
def show(model: Path) -> None:
    """Print a model's rules and tables."""
    from ruleweave_plugins.tasks.classify.output import show
    from ruleweave_plugins.tasks.classify.saving.model_file import load_model

    click.echo(show.show(load_model(model)))


@click.command()
@click.argument("model", type=Path)
@click.argument("data", type=Path)
@click.option("--row", type=click.IntRange(1), metavar="N", help="Only the Nth row of data.")
@click.option("--top", type=click.IntRange(0), default=8, show_default=True, help="Reasons shown.")
@click.option("--json", "to_json", is_flag=True, help="Print all reasons, one row a line.")
@reading_flags
def explain(model: Path, data: Path, row: int | None, top: int, to_json: bool, **how: Any) -> None:
    """Print each row's reasons, which add up to its score."""
    from ruleweave_plugins.tasks.classify.output import explain
    from ruleweave_plugins.tasks.classify.reading.files import TableFile
    from ruleweave_plugins.tasks.classify.saving.model_file import load_model

    classifier = load_model(model)
    table = classifier.table(TableFile(data, **how))
    if row and row > table.rows:
        raise InputError(f"there are only {table.rows} rows", data)
    chosen = table.take(slice(row - 1, row)) if row else table
    for each in explain.explain(classifier, chosen, row or 1):
        click.echo(json.dumps(each.as_json()) if to_json else each.text(top) + "\n")


@click.command()
@click.argument("model", type=Path)
@click.option("--to", required=True, type=click.Choice(["sql", "python"]), help="The language.")
@click.option("--table", metavar="NAME", help="What the query reads [default: data].")
@click.option("--keep", multiple=True, metavar="COL", help="A column for the query to copy.")
@click.option("--out", "-o", type=Path, metavar="FILE", help="Write here, not to the screen.")
def export(model: Path, out: Path | None, **how: Any) -> None:
    """Print a SQL query, or a Python function, that predicts as a model does."""
    from ruleweave.files import check_writable, write_text
    from ruleweave_plugins.tasks.classify.export.writing import export_model
    from ruleweave_plugins.tasks.classify.saving.model_file import load_model

    if out:
        check_writable(out, model)
    code = export_model(load_model(model), **how)
    if out:
        write_text(out, code)
    else:
        click.echo(code.encode(), nl=False)
