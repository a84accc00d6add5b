"""Reading dates as people write them. A whole column must read in one format."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import days
from ruleweave_plugins.tasks.classify.reading.arrow import BadCell
from ruleweave_toolkit.spelling import MARKERS

_ISO = "ISO"
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y"),
    *("%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_SHAPE = re.compile(r"(\w{1,9}[-/. ]\w{1,9}(?:[-/. ]|, )[0-9]{1,4})(?:[ T](.{4,30}))?")
_SAMPLE = 20


def looks_like_date(text: str) -> bool:
    """Whether text has the shape of a date, in any format."""
    return bool(_SHAPE.fullmatch(text))


def read_date(text: str, form: str = _ISO) -> float | None:
    """Days since 1970, or None if the text is not a date in this format."""
    text = text.removesuffix(" UTC")
    if not (found := _SHAPE.fullmatch(text)):
        return None
    if form == _ISO:
        try:
            return days(datetime.fromisoformat(text))
        except ValueError:
            return None
    day, time = _parse(found[1], (form,)), _parse(found[2] or "0:00", _TIMES)
    return days(datetime.combine(day, time.time())) if day and time else None


@lru_cache(maxsize=100_000)  # strptime is slow, and a column's days and times each recur
def _parse(text: str, forms: tuple[str, ...]) -> datetime | None:
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None


def read_dates(distinct: list[str]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each value as a date (NaN for a marker of no value), and which could not be read."""
    present = np.array([text.lower() not in MARKERS for text in distinct], np.bool_)
    sample = [distinct[index] for index in np.flatnonzero(present)[:_SAMPLE]]
    sample = [text for text in sample if looks_like_date(text)]
    best, unread = np.full(len(distinct), np.nan), present
    for form in (_ISO, *_DAYS):
        if all(read_date(text, form) is None for text in sample):
            continue
        values = np.array([read_date(text, form) for text in distinct], np.float64)
        bad = present & np.isnan(values)
        if not bad.any() and not unread.any() and (differ := present & (values != best)).any():
            reason = "may be day first or month first; write dates as year-month-day"
            raise BadCell(int(differ.argmax()), reason)
        if bad.sum() < unread.sum():
            best, unread = values, bad
        if form == _ISO and not unread.any():
            break
    return best, unread
