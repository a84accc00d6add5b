"""Columns that would flatter a model: those that identify rows, or give the class away."""

import re

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Categories, Column, Numbers

_ENOUGH_ROWS = 20
_SAMPLE = 1000
_KEY_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|key)|index|idx|row|row.?(id|no|num|number)|no\.?|unnamed: 0|column 1)"
    r"|.*[a-z]I[dD]"
)


def counts_rows(values: NDArray[np.float64]) -> bool:
    """Whether whole numbers never repeat, and only rise, only fall or fill most of their range.

    Such a column gives away a file that is, or once was, sorted by class.
    """
    if not _are_keys(values):
        return False
    rises = np.diff(values) > 0
    return bool(np.ptp(values) < 2 * len(values) or rises.all() or not rises.any())


def is_named_key(column: Numbers) -> bool:
    """Whether whole numbers never repeat, and have a name such as `customer_id`."""
    is_named = column.kind == "number" and _KEY_NAME.fullmatch(column.name[-100:])
    return bool(is_named and _are_keys(column.values))


def is_identifier(column: Column) -> bool:
    """Text that hardly ever repeats, or numbers that reading has found to be keys."""
    if isinstance(column, Categories):
        totals = column.totals()
        distinct = np.count_nonzero(totals)
        return bool(distinct >= _ENOUGH_ROWS and distinct > 0.9 * totals.sum())
    return column.identifier


def _are_keys(values: NDArray[np.float64]) -> bool:
    if len(values) < _ENOUGH_ROWS or not values[0].is_integer():
        return False
    return all(
        np.isfinite(part).all() and not (part % 1).any() and np.diff(np.sort(part)).all()
        for part in (values[:_SAMPLE], values)
    )


def gives_class_away(column: Column, labels: Labels) -> bool:
    """Whether each level has one class, or each class has a range of numbers to itself."""
    step = len(labels) // _SAMPLE + 1
    sample = slice(None, None, step)
    if len(labels) < _ENOUGH_ROWS or not _separates(column.take(sample), labels.take(sample)):
        return False
    return _separates(column, labels)


def _separates(column: Column, labels: Labels) -> bool:
    raw = column.codes if isinstance(column, Categories) else column.values
    cells = np.fmax(raw, -np.inf)  # missing cells come first, and are alike
    order = cells.argsort()
    cells, classes = cells[order], labels.codes[order]
    is_same, changes = cells[1:] == cells[:-1], classes[1:] != classes[:-1]
    if (changes & is_same).any():
        return False
    if isinstance(column, Categories):
        return bool(is_same.mean() > 0.5)
    return bool(changes.sum() < labels.classes)
