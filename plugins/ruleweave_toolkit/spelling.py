"""When two pieces of text mean the same name, the same number, or no value."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from ruleweave.errors import InputError

MAX_COLUMNS = 20_000
# What people and spreadsheets write for "no value". In a column of text, they are text.
MARKERS = frozenset(
    {
        *("", "?", "-", "--", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "\\n"),
        *("null", "none", "missing", "unknown", "0000-00-00"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    }
)
TRUTHS = {"false": 0.0, "true": 1.0}


def clean(text: str) -> str:
    """Text without the differences that nobody can see: padding, and how accents are stored."""
    return unicodedata.normalize("NFC", text.strip("\0").strip())


def folded(text: str) -> str:
    """What is left of a name if case and width do not matter."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def as_number(text: str) -> float | None:
    """The finite number that text holds, written as programs write one."""
    if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text[:400]):
        return None
    return float(text[:400]) if len(text) <= 400 and abs(float(text)) <= 1e308 else None


def likeness(text: str) -> str:
    """What is left without case, width and a full stop. In codes such as Aa, case matters."""
    key = folded(text).removesuffix(".")
    return key if len(key) > 2 or key in ("no", "ok", "on") else text


def meaning(text: str) -> str | float:
    """What is left of a value however a program rewrites it: True, TRUE, 1, 1.0 and 01 agree."""
    number = as_number(text)
    is_exact = number is not None and abs(number) < 1e15
    return number or 0.0 if is_exact else TRUTHS.get(text.lower(), likeness(text))


def find_name(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that is meant: the same, or the only one to equal it as word or number."""
    if name in names:
        return name
    word, number = folded(name), as_number(name)
    alike = [
        n for n in names if folded(n) == word or (number is not None and as_number(n) == number)
    ]
    return alike[0] if len(alike) == 1 else None


def column_names(header: Iterable[object], source: object = None) -> list[str]:
    """Clean names for a header's cells. An empty one is named by its place."""
    names = [clean(str(name)) or f"column {place}" for place, name in enumerate(header, 1)]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"there are more columns than the limit of {MAX_COLUMNS:,}", source)
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"two columns are called {name!r}; rename one", source)
        seen.add(name)
    return names
