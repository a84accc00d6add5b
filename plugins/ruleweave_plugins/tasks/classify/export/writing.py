"""The public function of exporting."""

import logging
from collections.abc import Sequence
from typing import Literal

import attrs

from ruleweave.errors import InputError, unknown
from ruleweave.tables.formats import Format
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.export.dialect import Dialect
from ruleweave_plugins.tasks.classify.export.program import program
from ruleweave_plugins.tasks.classify.export.python import Python
from ruleweave_plugins.tasks.classify.export.sql import Sql


def export_model(
    classifier: Classifier,
    to: Literal["sql", "python"],
    *,
    table: str | None = None,
    keep: Sequence[str] = (),
) -> str:
    """Write a model as code that predicts as it does, and runs without ruleweave.

    Args:
        classifier: From `Learner.fit` or `load_model`. It must have a rule file.
        to: "sql" for a query, or "python" for a function `predict(row)`.
        table: The table or view that the query reads, "data" by default. A dot ends a schema.
        keep: Columns that the query copies to its result, such as an ID.

    Returns:
        The code. Its results are `prediction` and, for each class, `p(CLASS)`.

    Example:
        >>> from ruleweave import Learner, export_model, read_examples
        >>> model = Learner().fit(read_examples("wine/wine.csv", "cultivar"))
        >>> 'FROM "wines"' in export_model(model, "sql", table="wines")
        True
    """
    if to not in ("sql", "python"):
        raise InputError(unknown("language", str(to), ["sql", "python"]))
    if to == "python" and (table or keep):
        raise InputError("a table and columns to keep are for SQL; the function takes one row")
    kept = [keep] if isinstance(keep, str) else keep
    dialect: Dialect = Sql(table or "data", kept) if to == "sql" else Python()
    code = dialect.write(program(classifier, dialect))
    for name in classifier.needs:
        form = classifier.formats.get(name, Format())
        if form.decimal == "," or form.unit or form.order in ("dmy", "mdy"):
            message = "Training wrote %r as: %s. The code needs plain numbers and ISO dates."
            logging.getLogger("ruleweave").warning(message, name, attrs.evolve(form, usual=None))
    return code
