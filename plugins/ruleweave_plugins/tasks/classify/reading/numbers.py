"""Reading numbers as people write them: 1.5, 1,5, 1 234,5, $1,234.50, (99.1), 12 kg."""

import re
import unicodedata
from collections import Counter
from functools import cache

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ruleweave.tables.formats import MARKS, Format
from ruleweave_plugins.tasks.classify.reading.parsed import BadCell, OtherUnit, Parsed
from ruleweave_toolkit.arrow import Texts, filled, from_numpy, to_numpy
from ruleweave_toolkit.spelling import MARKERS, TRUTHS

_OTHER = {".": ",", ",": "."}
_MANY_ROWS = 1000
_CURRENCY = "$€£¥₹"
_DOUBTFUL = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"  # the mark sets off decimals or thousands
_UNMARKED = r"^[^\d.,]*\d{1,3}[^\d.,]*$"


@attrs.frozen
class Surroundings:
    """What a file says of its decimal mark: the one `mark` its numbers show, and its separator."""

    mark: str | None
    separator: str


def plain_numbers(texts: Texts) -> NDArray[np.float64] | None:
    """The quick case: every cell is blank or a number as programs write it."""
    if len(texts) > _MANY_ROWS and plain_numbers(texts[:100]) is None:  # failing in full is slow
        return None
    present = to_numpy(pc.binary_length(texts)) > 0
    try:
        if present.all():
            return to_numpy(pc.cast(texts, pa.float64()))
        values = np.full(len(texts), np.nan)
        values[present] = to_numpy(pc.cast(texts.filter(from_numpy(present)), pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values


def looks_like_number(text: str) -> bool:
    """Whether text is a number under either decimal mark."""
    return any(_read_dressed(text, mark) is not None for mark in MARKS)


def zero_padded(texts: Texts) -> NDArray[np.bool_]:
    """Which cells are whole numbers with leading zeros, as codes such as 007 are."""
    padded = to_numpy(pc.starts_with(texts, "0")) & (to_numpy(pc.binary_length(texts)) > 1)
    if padded.any():
        padded[padded] = _match(texts.filter(from_numpy(padded)), r"^0\d+\s*$")
    return np.asarray(padded)


def marks_shown(texts: Texts) -> Counter[str]:
    """How many cells make sense only with each decimal mark."""
    return +Counter({mark: int(_match(texts, _telling(mark)).sum()) for mark in MARKS})


def read_numbers(distinct: Texts, form: Format, around: Surroundings) -> Parsed:
    """Each value as a number, by what `form` settles and otherwise by what the cells show."""
    distinct = pc.utf8_trim_whitespace(distinct)
    mark, doubt = _decimal_mark(distinct, form.decimal, around)
    values, bad = np.full(len(distinct), np.nan), np.zeros(len(distinct), np.bool_)
    plain = _match(distinct, _plain(mark or "."))
    pointed = pc.replace_substring(distinct.filter(from_numpy(plain)), ",", ".")
    values[plain] = to_numpy(pc.cast(pointed, pa.float64()))
    units = np.full(len(distinct), "", object)
    others = ~plain & filled(distinct)
    texts = distinct.filter(from_numpy(others)).to_pylist()
    for index, text in zip(np.flatnonzero(others), texts, strict=True):
        if text.lower() in TRUTHS:
            values[index] = TRUTHS[text.lower()]
        elif (found := _read_dressed(text, mark or ".")) is not None:
            values[index], units[index] = found
        else:
            bad[index] = True
    unit, clash = _unit(units, values, form.unit)
    return Parsed(values, bad, attrs.evolve(form, decimal=mark, unit=unit), doubt or clash)


def _decimal_mark(
    distinct: Texts, settled: str | None, around: Surroundings
) -> tuple[str | None, BadCell | None]:
    """The column's mark, and the first cell such as 1.234 that the evidence leaves in doubt."""
    shown = marks_shown(distinct)
    own = max(shown, key=lambda mark: (shown[mark], mark == settled), default=None)
    mark = own or settled or around.mark
    doubtful = _match(distinct, _DOUBTFUL)
    if not doubtful.any():
        return mark, None
    has_commas = bool((doubtful & _match(distinct, ",")).any())
    # Decimal commas go with semicolons between cells, and decimal points with commas.
    if settled and not (own or around.mark):
        is_clear = not (settled == "." and has_commas and around.separator == ";")
    elif settled:
        is_clear = (own or around.mark) == settled
    elif mark:
        is_clear = True
    else:
        is_bare = not has_commas or bool(_match(distinct, _UNMARKED).any())
        mark, is_clear = ".", around.separator == "," and is_bare
    reason = "may have a decimal mark or a thousands mark"
    return mark, None if is_clear else BadCell(int(doubtful.argmax()), reason, *MARKS.values())


def _unit(
    units: NDArray[np.object_], values: NDArray[np.float64], settled: str | None
) -> tuple[str, BadCell | None]:
    """The column's unit, and the first cell in another. A bare number is in the column's unit."""
    written = Counter(units[units != ""].tolist())
    unit = max(written, key=written.__getitem__, default="") if settled is None else settled
    other = (units != unit) & (units != "")
    if unit == "%":  # 0.05 may be 5%
        other = (units != unit) & (np.nan_to_num(values) != 0)
    if not other.any():
        return unit, None
    first = int(other.argmax())
    if unit:
        return unit, OtherUnit(first, f"is not in the column's unit, {unit}")
    if units[first] == "%":  # a setting would read 5% as 5, and training may have had 0.05
        return unit, OtherUnit(first, "is a percentage, but the column had bare numbers")
    return unit, OtherUnit(first, "has a unit, but the column had none", f"unit {units[first]}")


def _match(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(texts, pattern))


def _plain(mark: str) -> str:
    return rf"^[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?$"


def _telling(mark: str) -> str:
    """Numbers that make sense only if `mark` is the decimal mark."""
    own, other = f"[{mark}]", f"[{_OTHER[mark]}]"
    ways = (
        rf"\d*{own}(\d\d?|\d{{4,}})",
        rf"(0\d*|\d{{4,}})?{own}\d+",
        rf"\d*{own}\d+[eE][+-]?\d+",
        rf"\d{{1,3}}({other}\d\d\d?)+{other}\d{{3}}",
        rf"\d{{1,3}}(([ '\x{{2019}}\x{{a0}}\x{{202f}}]|{other})\d\d\d?)+{own}\d+",
    )
    return rf"^[^\pL\d.,]{{0,3}}({'|'.join(ways)})[^\d.,]*$"


@cache
def _dressed(mark: str) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[ '{_OTHER[mark]}][0-9]{{3}})+"
    lakhs = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[+-]?)(?P<currency>[{_CURRENCY}]?) ?(?P<inner>[+-]?)"
        rf"(?=[{mark}]?[0-9])(?P<whole>{thousands}|{lakhs}|[0-9]*)(?:[{mark}](?P<part>[0-9]*))?"
        r"(?P<power>[eE][+-]?[0-9]+)?(?(open)\))(?P<minus>-?)"
        rf"(?P<unit> ?[%{_CURRENCY}]| (?:[^\W\d]|°)[\w/]{{0,9}}|[a-z]{{2,3}}|°[CF]?|)"
    )


def _read_dressed(text: str, mark: str) -> tuple[float, str] | None:
    """One number and its unit. A marker of no value is NaN."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    if text.lower() in MARKERS:
        return np.nan, ""
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return -np.inf if text.startswith("-") else np.inf, ""
    if len(text) > 60 or not (found := _dressed(mark).fullmatch(text)):
        return None
    digits = re.sub(r"\D", "", found["whole"])
    number = float(f"{digits}.{found['part'] or ''}{found['power'] or ''}")
    negative = found["open"] or "-" in found["sign"] + found["inner"] + found["minus"]
    return -number if negative else number, found["currency"] + found["unit"].strip()
