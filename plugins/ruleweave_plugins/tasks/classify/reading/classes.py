"""Reading the column that holds each row's class. Classes are exact text."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.tables.table import Categories
from ruleweave_plugins.tasks.classify.reading.sheet import Sheet
from ruleweave_toolkit.spelling import MARKERS, as_number, likeness, meaning

_NO_CLASS = frozenset(
    {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?"}
)
_MOST_NUMBERED = 20
# A slip is this many times rarer than its usual spelling, or less so if it is in one or two rows.
_RARER, _RARER_IF_FEW, _FEW_ROWS = 100, 10, 2
_log = logging.getLogger("ruleweave")

Classes = tuple[tuple[str, ...], NDArray[np.int32]]
"""The names of the classes, and each row's place among them, or -1 if it has none."""


def training_classes(sheet: Sheet, target: str) -> Classes:
    """A target that is declared as text is taken as it is. Any other loses markers and slips."""
    column, rows = _counted(sheet, target)
    names = {name: name for name in rows}
    if not sheet.is_text(target):
        rows = {name: rows[name] for name in unmarked(list(rows))}
        if markers := ", ".join(repr(name) for name in names if name not in rows):
            _log.info("Took %s for no class; --text %r keeps every class.", markers, target)
        if len(rows) > _MOST_NUMBERED and _are_numbers(list(rows)):
            cause = f"the target {target!r} looks like a quantity, with {len(rows):,} numbers"
            raise InputError(f"{cause}; --text {target!r} makes them classes", sheet.source)
        names = _usual_spellings(rows)
    return _coded(column, names)


def testing_classes(sheet: Sheet, target: str, known: Sequence[str]) -> Classes:
    """The `known` classes decide: a new name is read as the one of them that it rewrites."""
    column, rows = _counted(sheet, target)
    names = {name: name for name in rows if name in known}
    for name in set(unmarked(list(rows))) - set(known):
        alike = [each for each in known if meaning(each) == meaning(name)]
        is_respelt = len(alike) == 1 and (alike[0] not in rows or _is_slip(name, alike[0], rows))
        names[name] = alike[0] if is_respelt else name
    return _coded(column, names)


def _counted(sheet: Sheet, target: str) -> tuple[Categories, dict[str, int]]:
    column = sheet.column(target, "text")
    assert isinstance(column, Categories)
    totals = zip(column.levels, column.totals().tolist(), strict=True)
    return column, {name: rows for name, rows in totals if rows}


def unmarked(names: list[str]) -> list[str]:
    """The names that do not stand for no value. Among words, "none" and "unknown" are classes."""
    others = [name for name in names if name.lower() not in MARKERS]
    if len(others) > 1 and _are_numbers(others):
        return others
    return [name for name in names if name not in _NO_CLASS]


def _are_numbers(names: Sequence[str]) -> bool:
    return all(as_number(name.replace(",", ".")) is not None for name in names)


def _usual_spellings(rows: Mapping[str, int]) -> dict[str, str]:
    commonest: dict[str, str] = {}
    names = {}
    for name in sorted(rows, key=lambda name: -rows[name]):
        usual = commonest.setdefault(likeness(name), name)
        names[name] = usual if _is_slip(name, usual, rows) else name
    return names


def _is_slip(name: str, usual: str, rows: Mapping[str, int]) -> bool:
    return rows[usual] >= rows[name] * (_RARER_IF_FEW if rows[name] <= _FEW_ROWS else _RARER)


def _coded(column: Categories, names: Mapping[str, str]) -> Classes:
    """Classes that are all numbers sort as numbers."""
    for name, usual in sorted(names.items()):
        if name != usual:
            _log.info("Read the class %r as %r.", name, usual)
    classes = sorted(set(names.values()))
    if _are_numbers(classes):
        classes.sort(key=lambda name: float(name.replace(",", ".")))
    code = {name: place for place, name in enumerate(classes)}
    places = (code[names[level]] if level in names else -1 for level in column.levels)
    return tuple(classes), column.spread(places, -1, np.int32)
