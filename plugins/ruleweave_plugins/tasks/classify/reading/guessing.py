"""Settling, at training, whether a column of raw text holds numbers, dates or words."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.reading.dates import looks_like_date
from ruleweave_plugins.tasks.classify.reading.numbers import looks_like_number, zero_padded
from ruleweave_plugins.tasks.classify.reading.parsed import BadCell, OtherUnit, Parsed
from ruleweave_toolkit.arrow import Texts, to_numpy
from ruleweave_toolkit.spelling import MARKERS

_SAMPLE = 200
# Numbers with mistakes in them are mostly numbers, or very many beside a few words.
# "1, 2, 3, more" is text.
_MOSTLY, _MANY, _VERY_MANY, _FEW = 0.9, 10, 50, 3
_PADDED_SHARE = 0.05


def may_be(kind: Kind, distinct: Texts) -> bool:
    """A quick look at the first values, so that columns of words are not parsed."""
    first = [text.strip() for text in distinct[:_SAMPLE].to_pylist()]
    first = [text for text in first if text.lower() not in MARKERS]
    shaped = sum(map(looks_like_date if kind == "date" else looks_like_number, first))
    return shaped > _MANY or 0 < shaped == len(first)


def are_codes(distinct: Texts) -> bool:
    """Whether digits are codes: zeros pad them, or they are too long to stay apart as numbers."""
    distinct = pc.utf8_trim_whitespace(distinct)
    long = distinct.filter(pc.match_substring_regex(distinct, r"^\d{16,300}$")).to_pylist()
    if len(set(map(float, long))) < len(set(map(int, long))):
        return True
    padded = zero_padded(distinct)
    if not padded.any():
        return False
    if len(distinct) <= _MANY or padded.sum() >= max(2, _PADDED_SHARE * len(distinct)):
        return True
    if to_numpy(pc.match_substring_regex(distinct, r"\d[.,]\d")).any():
        return False
    reason = "has a leading zero, as a code does, among numbers that have none"
    raise BadCell(int(padded.argmax()), reason, "number", "text")


def is_convincing(kind: Kind, parsed: Parsed, places: NDArray[np.int32]) -> bool:
    """Whether the column is of this kind. One that nearly is raises BadCell for its odd cell."""
    read, bad = ~np.isnan(parsed.values), parsed.bad
    if not bad.any():
        is_mixed = isinstance(parsed.doubt, OtherUnit)  # as "3 months" beside "2 years"
        return bool(read.any()) and not (is_mixed and read.sum() <= _MANY)
    is_mostly = read.sum() > _MANY and read[places].sum() >= _MOSTLY * (read | bad)[places].sum()
    if is_mostly or (read.sum() > _VERY_MANY and bad.sum() <= _FEW):
        raise BadCell(int(bad.argmax()), f"is not a {kind}", "text")
    return False
