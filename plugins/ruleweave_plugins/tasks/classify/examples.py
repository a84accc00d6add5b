"""Labelled rows to learn from or to test on, and reading them from a table."""

import logging
from collections.abc import Callable, Collection, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Categories, Numbers, Rows, Table
from ruleweave_plugins.tasks.classify.reading.classes import testing_classes, training_classes
from ruleweave_plugins.tasks.classify.reading.files import read_sheet
from ruleweave_plugins.tasks.classify.reading.leaks import gives_class_away, is_identifier
from ruleweave_plugins.tasks.classify.reading.sheet import Setting, Sheet, release_memory
from ruleweave_plugins.tasks.classify.weights import as_counts
from ruleweave_toolkit.spelling import find_name, likeness, meaning

MAX_CLASSES = 256
_MAX_WEIGHT = 1e12
_LARGE_MEAN_WEIGHT = 10
_log = logging.getLogger("ruleweave")


@attrs.frozen(eq=False)
class Examples:
    """A table, each row's label, and the names of the classes and of the column that held them."""

    table: Table
    labels: Labels
    classes: tuple[str, ...]
    target: str = "class"

    def take(self, rows: Rows) -> "Examples":
        """Only these rows. The classes stay the same."""
        return attrs.evolve(self, table=self.table.take(rows), labels=self.labels.take(rows))


def read_examples(
    path: Any,
    target: str,
    *,
    weights: str | None = None,
    ignore: Collection[str] = (),
    text: Collection[str] = (),
) -> Examples:
    """Read a table to learn from, and settle what each of its columns holds.

    Args:
        path: A table's path, a `TableFile`, a DataFrame or a mapping of columns.
        target: The column that holds the classes. Rows with no class are left out.
        weights: A column that says how many rows each row counts as.
        ignore: Columns to leave out.
        text: Columns to take as exact text, whatever they look like. The target may be one.

    Example:
        >>> from ruleweave import read_examples
        >>> read_examples({"size": [1, 2], "fits": ["no", "yes"]}, "fits").classes
        ('no', 'yes')
    """
    sheet = read_sheet(path, [target])
    source, target = sheet.source, sheet.find(target)
    as_text = dict.fromkeys(map(sheet.find, text), Setting("text"))
    sheet = attrs.evolve(sheet, settings={**sheet.settings, **as_text})
    classes, codes = training_classes(sheet, target)
    sheet, labels = _labelled(sheet, target, codes, len(classes), weights)
    check_classes(classes, source)
    others = {target, *map(sheet.find, [*ignore, *([weights] if weights else [])])}
    table = sheet.settle(name for name in sheet.cells if name not in others)
    del sheet
    release_memory()
    if not table.columns:
        raise InputError(f"there is no column to predict {target!r} from", source)
    examples = Examples(table, labels, classes, target)
    _remark_on(examples)
    return examples


def read_test_examples(
    data: Any,
    target: str,
    known: Sequence[str],
    table_of: Callable[[Sheet], Table],
    weights: str | None = None,
) -> Examples:
    """Read a table to test a model of the `known` classes on. `table_of` reads its columns."""
    sheet = read_sheet(data, [target])
    if weights and not find_name(weights, sheet.cells):
        _log.info("%s has no %r, so its rows weigh the same.", sheet.source, weights)
        weights = None
    classes, codes = testing_classes(sheet, sheet.find(target), known)
    sheet, labels = _labelled(sheet, target, codes, len(classes), weights)
    return Examples(table_of(sheet), labels, classes, target)


def check_classes(classes: Sequence[str], source: object = None) -> None:
    """Refuse a target that gives a classifier nothing to learn."""
    if len(classes) < 2:
        raise InputError("the target has only one class; there must be at least two", source)
    if len(classes) > MAX_CLASSES:
        cause = f"the target has {len(classes):,} classes, above the limit of {MAX_CLASSES}"
        raise InputError(cause, source)


def _labelled(
    sheet: Sheet, target: str, codes: NDArray[np.int32], classes: int, weights: str | None
) -> tuple[Sheet, Labels]:
    """The rows that have a class and a weight above 0, and their labels."""
    if unlabelled := int((codes < 0).sum()):
        _log.info("%s: left out %d row(s) with no %r.", sheet.source, unlabelled, target)
    sheet, codes = sheet.keep(codes >= 0), codes[codes >= 0]
    amounts = np.ones(sheet.rows) if weights is None else _weights(sheet, weights)
    if not amounts.any():
        raise InputError(f"no row has both a {target!r} and a weight above 0", sheet.source)
    return sheet.keep(amounts > 0), Labels(codes, classes, amounts).take(amounts > 0)


def _weights(sheet: Sheet, name: str) -> NDArray[np.float64]:
    column = sheet.column(name, "number")
    assert isinstance(column, Numbers)
    if (bad := ~((column.values >= 0) & (column.values <= _MAX_WEIGHT))).any():
        raise sheet.error(f"the weight in {name!r} must be from 0 to 1e12", int(bad.argmax()))
    return column.values


def _remark_on(examples: Examples) -> None:
    """Say what in a training table is likely to be a mistake."""
    weights = as_counts(examples.labels.weights)
    if weights.mean() > _LARGE_MEAN_WEIGHT:
        advice = "If they only compare rows, as a survey's do, divide them by their mean."
        _log.info("The weights count as %s rows. %s", f"{weights.sum():,.0f}", advice)
    _warn_of_lookalikes(examples.target, examples.classes, meaning)
    if empty := [repr(each.name) for each in examples.table.columns if each.missing().all()]:
        _log.warning("%d column(s) hold no value, such as %s.", len(empty), empty[0])
    for column in examples.table.columns:
        if isinstance(column, Categories) and len(column.levels) <= 1000:
            _warn_of_lookalikes(column.name, column.levels, likeness)
        if gives_class_away(column, examples.labels) and not is_identifier(column):
            advice = "Ignore it, unless it is known before the class is."
            _log.warning("The column %r alone gives every row's class. %s", column.name, advice)


def _warn_of_lookalikes(column: str, levels: Collection[str], key: Callable[[str], Any]) -> None:
    """Name two values that differ only as typing slips do. Text is compared exactly."""
    seen: dict[Any, str] = {}
    for level in sorted(levels):
        if (other := seen.setdefault(key(level), level)) != level:
            message = "%r and %r in the column %r look alike, but count as different values."
            _log.warning(message, other, level, column)
            return
