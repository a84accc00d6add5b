"""Labelled rows to learn from or to test on, and reading them from a sheet."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Categories, Kind, Numbers, Rows, Table
from ruleweave_plugins.tasks.classify.reading.csv_file import read_csv
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet, categories, release_memory
from ruleweave_toolkit.spelling import MARKERS, as_number, find_name, likeness

MAX_CLASSES = 256
_FEW = 20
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
    path: Path | str,
    target: str,
    *,
    weights: str | None = None,
    ignore: Collection[str] = (),
    text: Collection[str] = (),
    kinds: Mapping[str, Kind] | None = None,
) -> Examples:
    """Read a CSV file. Rows with no class, or whose column of `weights` holds 0, are left out.

    Every column but those to `ignore` is read as what it looks like, or as `text` if named there.
    For a test file, give the `kinds` of the columns that the model needs instead.
    """
    sheet = read_csv(Path(path), [target, *(kinds or ())])
    examples = _examples(sheet, sheet.find(target), weights, ignore, text, kinds)
    del sheet
    release_memory()
    if kinds is None:
        check_classes(examples.classes, path)
        if not examples.table.columns:
            raise InputError(f"there is no column to predict {target!r} from", path)
    for column in examples.table.columns:
        if isinstance(column, Categories):
            _warn_of_lookalikes(column.name, column.levels)
    return examples


def _examples(
    sheet: Sheet,
    target: str,
    weights: str | None,
    ignore: Collection[str],
    text: Collection[str],
    kinds: Mapping[str, Kind | None] | None,
) -> Examples:
    classes, codes = _classes(sheet, target)
    if unlabelled := int((codes < 0).sum()):
        _log.info("%s: left out %d row(s) with no %r.", sheet.source, unlabelled, target)
    sheet, codes = sheet.keep(codes >= 0), codes[codes >= 0]
    if weights and kinds is not None and not find_name(weights, sheet.cells):
        _log.info("%s has no %r, so its rows weigh the same.", sheet.source, weights)
        weights = None
    amounts = np.ones(sheet.rows) if weights is None else _weights(sheet, weights)
    sheet, labels = sheet.keep(amounts > 0), Labels(codes, len(classes), amounts).take(amounts > 0)
    if not sheet.rows:
        raise InputError(f"no row has both a {target!r} and a weight above 0", sheet.source)
    if kinds is not None:
        return Examples(sheet.table(kinds), labels, classes, target)
    others = {target, *map(sheet.find, [*ignore, *([weights] if weights else [])])}
    as_text = set(map(sheet.find, text))
    wanted: dict[str, Kind | None] = {
        name: "text" if name in as_text else None for name in sheet.cells if name not in others
    }
    return Examples(sheet.table(wanted), labels, classes, target)


def _classes(sheet: Sheet, target: str) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """The names of the classes, and each row's, or -1. Numbers sort as such, and 1.0 is 1."""
    column = sheet.column(target, "text")
    assert isinstance(column, Categories)
    column = _merge_slips(column)
    numbers = {name: as_number(name) for name in column.levels if name.lower() not in MARKERS}
    if len(numbers) < 2 or None in numbers.values() or len(column.levels) > MAX_CLASSES:
        return column.levels, column.codes
    spelling = {numbers[name]: name for name in sorted(numbers, key=len, reverse=True)}
    order = {value: code for code, value in enumerate(sorted(spelling, key=lambda v: v or 0))}
    codes = column.spread((order.get(numbers.get(n), -1) for n in column.levels), -1, np.int32)
    return tuple(spelling[value] for value in order), codes


def _merge_slips(column: Categories) -> Categories:
    """A typing slip makes no class of its own: it takes the commonest spelling."""
    usual: dict[str, str] = {}
    for code in np.argsort(-column.totals(), kind="stable")[: 2 * MAX_CLASSES]:
        name = column.levels[code]
        if usual.setdefault(likeness(name), name) != name:
            _log.info("Read the class %r as %r.", name, usual[likeness(name)])
    names = (usual.get(likeness(name), name) for name in column.levels)
    return categories(column.name, names, column.codes)


def _weights(sheet: Sheet, name: str) -> NDArray[np.float64]:
    column = sheet.column(name, "number")
    assert isinstance(column, Numbers)
    if (bad := ~((column.values >= 0) & (column.values <= 1e12))).any():
        raise sheet.error(f"the weight in {name!r} must be from 0 to 1e12", int(bad.argmax()))
    return column.values


def check_classes(classes: Sequence[str], source: object = None) -> None:
    """Refuse a target that gives a classifier nothing to learn."""
    if len(classes) < 2:
        raise InputError("the target has only one class; there must be at least two", source)
    if len(classes) > _FEW and any((as_number(name) or 0) % 1 for name in classes):
        raise InputError("the target holds continuous values, not classes", source)
    if len(classes) > MAX_CLASSES:
        cause = f"the target has {len(classes):,} classes, above the limit of {MAX_CLASSES}"
        raise InputError(cause, source)


def _warn_of_lookalikes(column: str, levels: Collection[str]) -> None:
    """Name two values that differ only as typing slips do. Text is compared exactly."""
    seen: dict[str, str] = {}
    for level in sorted(levels) if len(levels) <= 1000 else ():
        if (other := seen.setdefault(likeness(level), level)) != level:
            message = "%r and %r in the column %r look alike, but count as different values."
            _log.warning(message, other, level, column)
            return
