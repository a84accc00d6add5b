"""Reading numbers as people write them: 1.5, 1,5, 1 234,5, $1,234.50, (99.1), 12 kg."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ruleweave_plugins.tasks.classify.reading.arrow import (
    BadCell,
    Texts,
    filled,
    from_numpy,
    to_numpy,
)
from ruleweave_toolkit.spelling import MARKERS, TRUTHS

_OTHER = {".": ",", ",": "."}
_CURRENCY = "$€£¥₹"


def _plain(mark: str) -> str:
    return rf"^[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?$"


def _telling(mark: str) -> str:
    """Numbers that make sense only if `mark` is the decimal mark."""
    m, other = f"[{mark}]", f"[{_OTHER[mark]}]"
    grouped = (
        rf"\d{{1,3}}({other}\d{{3}}){{2,}}|\d{{1,3}}([ '\x{{a0}}\x{{202f}}]|{other})[\d ]+{m}\d+"
    )
    return rf"^[^\d.,]{{0,3}}(\d*{m}(\d\d?|\d{{4,}})|(0|\d{{4,}}){m}\d+|{grouped})[^\d.,]*$"


def _doubtful(mark: str) -> str:
    """Numbers in which `mark` may set off either decimals or thousands."""
    return rf"^[^\d.,]*[1-9]\d{{0,2}}[{mark}]\d{{3}}[^\d.,]*$"


def _dressed(mark: str) -> re.Pattern[str]:
    whole = rf"[0-9]{{1,3}}(?:[ '{_OTHER[mark]}][0-9]{{3}})+|[0-9]*"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[+-]?)(?P<currency>[{_CURRENCY}]?) ?(?P<inner>[+-]?)"
        rf"(?=[{mark}]?[0-9])(?P<whole>{whole})(?:[{mark}](?P<part>[0-9]*))?"
        r"(?P<power>[eE][+-]?[0-9]+)?(?(open)\))(?P<minus>-?)"
        rf"(?P<unit> ?[%{_CURRENCY}]| (?:[^\W\d]|°)[\w/]{{0,9}}|[a-z]{{2,3}}|)"
    )


_DRESSED = {mark: _dressed(mark) for mark in _OTHER}


def plain_numbers(texts: Texts) -> NDArray[np.float64] | None:
    """The quick case: every cell is blank or a number as programs write it."""
    try:
        pc.cast(texts[:100].filter(_any(texts[:100])), pa.float64())  # failing in full is slow
        present = to_numpy(_any(texts))
        if present.all():
            return to_numpy(pc.cast(texts, pa.float64()))
        values = np.full(len(texts), np.nan)
        values[present] = to_numpy(pc.cast(texts.filter(from_numpy(present)), pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values


def _any(texts: Texts) -> object:
    return pc.cast(pc.binary_length(texts), pa.bool_())


def looks_like_number(text: str) -> bool:
    """Whether text is a number under either decimal mark."""
    return any(_read_dressed(text, mark, []) is not None for mark in _OTHER)


def are_codes(texts: Texts) -> bool:
    """Whether whole numbers have leading zeros, as codes such as 007 do."""
    longer = texts.filter(pc.starts_with(texts, "0"))
    if not len(longer) or pc.max(pc.binary_length(longer)).as_py() < 2:
        return False
    return bool(pc.any(pc.match_substring_regex(longer, r"^0\d+$")).as_py())


def decimal_mark(texts: Texts) -> str | None:
    """The decimal mark that most of these cells show, if any does."""
    point, comma = (_count(texts, _telling(mark)) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _count(texts: Texts, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(texts, pattern)).as_py() or 0)


def check_unambiguous(distinct: Texts, separator: str) -> None:
    """Refuse a number such as 1,234 in a file that shows no decimal mark.

    Semicolons go with decimal commas, so there 1.234 beside a whole number is in doubt too.
    """
    marks = {",": "comma"}
    if separator == ";" and _count(distinct, r"^[^\d.,]*\d{1,3}[^\d.,]*$"):
        marks["."] = "point"
    for mark, name in marks.items():
        if (doubtful := to_numpy(pc.match_substring_regex(distinct, _doubtful(mark)))).any():
            advice = "write it with no thousands mark, or with another number of decimals"
            reason = f"may have a decimal {name} or a thousands {name}; {advice}"
            raise BadCell(int(doubtful.argmax()), reason)


def read_numbers(distinct: Texts, mark: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each value as a number (NaN for a marker of no value), and which could not be read."""
    distinct = pc.utf8_trim_whitespace(distinct)
    values, bad = np.full(len(distinct), np.nan), np.zeros(len(distinct), np.bool_)
    plain = to_numpy(pc.match_substring_regex(distinct, _plain(mark)))
    pointed = pc.replace_substring(distinct.filter(from_numpy(plain)), ",", ".")
    values[plain] = to_numpy(pc.cast(pointed, pa.float64()))
    others = ~plain & filled(distinct)
    units: list[str] = []
    for index, text in zip(
        np.flatnonzero(others), distinct.filter(from_numpy(others)).to_pylist(), strict=True
    ):
        number = TRUTHS.get(text.lower(), _read_dressed(text, mark, units))
        values[index], bad[index] = np.nan if number is None else number, number is None
    return values, bad


def _read_dressed(text: str, mark: str, units: list[str]) -> float | None:
    """One number. The first unit met is put in `units`, and any other is refused."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    if text.lower() in MARKERS:
        return np.nan
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return -np.inf if text.startswith("-") else np.inf
    if len(text) > 60 or not (found := _DRESSED[mark].fullmatch(text)):
        return None
    if unit := found["currency"] + found["unit"].strip():
        if not units:
            units.append(unit)
        if unit != units[0]:
            return None
    digits = re.sub(r"\D", "", found["whole"])
    number = float(f"{digits}.{found['part'] or ''}{found['power'] or ''}")
    negative = found["open"] or "-" in found["sign"] + found["inner"] + found["minus"]
    return -number if negative else number
