"""Reading dates as people write them. A column has one order of day, month and year."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import NamedTuple

import attrs
import numpy as np

from ruleweave.tables.conditions import days
from ruleweave.tables.formats import ORDERS, Format
from ruleweave_plugins.tasks.classify.reading.parsed import BadCell, Parsed
from ruleweave_toolkit.spelling import MARKERS

UNRECORDED = Format(years=(1969, 2068))
"""For a model that stores no format: the years of strptime, where no short year comes first."""
_SHAPE = re.compile(r"(\w{1,9}[-/. ]\w{1,9}(?:[-/. ]|, )[0-9]{1,4})(?:[ T](.{4,30}))?")
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
_ANY_ORDER = ""
_EARLIEST_MIDDLE = 1945  # so births from 1940 to 1965, and loans due from 2025 to 2055, are right
_CLEAR_GAP = 20


class _Day(NamedTuple):
    """A `year` below 100 lacks its century."""

    year: int
    month: int
    day: int


def looks_like_date(text: str) -> bool:
    """Whether text has the shape of a date, in any format."""
    return bool(_SHAPE.fullmatch(text))


def read_date(text: str) -> float | None:
    """Days since 1970, or None if the text is not an ISO 8601 date."""
    text = text.removesuffix(" UTC")
    try:
        return days(datetime.fromisoformat(text)) if looks_like_date(text) else None
    except ValueError:
        return None


def read_dates(distinct: list[str], form: Format) -> Parsed:
    """Each value as a date, by what `form` settles and otherwise by what the cells show."""
    values = np.array([read_date(text) for text in distinct], np.float64)
    others = (at for at in np.flatnonzero(np.isnan(values)) if distinct[at].lower() not in MARKERS)
    cells = {int(at): _split(distinct[at]) for at in others}
    readings = {at: each for at, (each, _) in cells.items()}
    order, doubt = _order(readings, form)
    found = {at: each.get(_ANY_ORDER) or each.get(order or "dmy") for at, each in readings.items()}
    first, century_doubt = _first_year({at: day for at, day in found.items() if day}, form)
    bad = np.zeros(len(distinct), np.bool_)
    for at, day in found.items():
        if (moment := day and _moment(day, cells[at][1], first)) is not None:
            values[at] = moment
        else:
            bad[at] = True
    return Parsed(values, bad, attrs.evolve(form, order=order), doubt or century_doubt)


def _order(readings: dict[int, dict[str, _Day]], form: Format) -> tuple[str | None, BadCell | None]:
    """The order that reads the most cells, and the first cell that another reads differently."""
    if form.order:
        return form.order, None
    orders = ["dmy", "mdy"] if form == UNRECORDED else list(ORDERS)
    counts = {order: sum(order in each for each in readings.values()) for order in orders}
    best = [order for order in orders if counts[order] == max(counts.values())]
    if len(best) == 1:
        return best[0], None
    for at, each in readings.items():
        if len({each.get(order) for order in best}) > 1:
            words = [ORDERS[order] for order in best]
            return best[0], BadCell(at, f"may be {' or '.join(words)}", *words)
    return None, None


def _first_year(found: dict[int, _Day], form: Format) -> tuple[int, BadCell | None]:
    """Where the century of two-digit years starts: it is centred on the years that are known."""
    short = {at: day.year for at, day in found.items() if day.year < 100}
    if not short:
        return 0, None
    if form.years:
        first, last = form.years
        is_clear = last - first < 100
    else:
        years = np.unique(list(short.values()))
        gaps = np.diff(years, append=years[0] + 100)
        length, end = 100 - int(gaps.max()), int(years[gaps.argmax()])
        last = _EARLIEST_MIDDLE + (end - length // 2 - _EARLIEST_MIDDLE) % 100 + length // 2
        first, is_clear = last - length, gaps.max() >= _CLEAR_GAP
    doubt = BadCell(next(iter(short)), "may be in either of two centuries", "years 1930 to 2029")
    return (first + last + 1) // 2 - 50, None if is_clear else doubt


def _moment(day: _Day, clock: time, first_year: int) -> float | None:
    year = day.year if day.year >= 100 else first_year + (day.year - first_year) % 100
    try:
        return days(datetime.combine(date(year, day.month, day.day), clock))
    except ValueError:  # 29 February 1900
        return None


def _split(text: str) -> tuple[dict[str, _Day], time]:
    """A cell's day in each order that fits it, and its time."""
    found = _SHAPE.fullmatch(text.removesuffix(" UTC"))
    if found and (clock := _clock(found[2] or "0:00")) is not None:
        return _days(found[1]), clock
    return {}, time()


@lru_cache(maxsize=100_000)  # a column's days recur, and so do its times
def _days(text: str) -> dict[str, _Day]:
    first, second, third = re.split(r", |[-/. ]", text.lower())
    if first in _MONTHS:
        parts = {_ANY_ORDER: (third, _MONTHS[first], second)}
    elif " " in text and second not in _MONTHS:
        parts = {}
    elif len(first) == 4:
        parts = {_ANY_ORDER: (first, _MONTHS.get(second, second), third)}
    elif second in _MONTHS:
        parts = {_ANY_ORDER: (third, _MONTHS[second], first)}
    else:
        parts = {"dmy": (third, second, first), "ymd": (first, second, third)}
        if "." not in text:  # no country puts the month first and points between
            parts["mdy"] = third, first, second
    return {order: day for order, each in parts.items() if (day := _day(*each))}


def _day(year: str, month: str, day: str) -> _Day | None:
    if not re.fullmatch(r"([0-9]{2}|[1-9][0-9]{3})-[0-9]{1,2}-[0-9]{1,2}", f"{year}-{month}-{day}"):
        return None
    try:
        date(int(year) if len(year) == 4 else 2000 + int(year), int(month), int(day))
    except ValueError:
        return None
    return _Day(int(year), int(month), int(day))


@lru_cache(maxsize=100_000)
def _clock(text: str) -> time | None:
    for form in _TIMES:
        with suppress(ValueError):
            return datetime.strptime(text, form).time()
    return None
