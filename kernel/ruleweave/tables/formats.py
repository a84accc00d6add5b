"""How a column of numbers or dates was written, which a model keeps to read later files by."""

import re

import attrs

from ruleweave.errors import InputError

MARKS = {".": "decimal point", ",": "decimal comma"}
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)"


@attrs.frozen
class Format:
    """What is settled about a column. A field is None where nothing has shown it.

    `decimal` is a key of MARKS and `order` a key of ORDERS. `unit` is "" for bare numbers.
    `usual` is a rounded range that holds nearly all the numbers, and `years` holds the dates.

    >>> str(Format(decimal=",", unit="kg"))
    'decimal comma, unit kg'
    """

    decimal: str | None = None
    unit: str | None = None
    usual: tuple[float, float] | None = None
    order: str | None = None
    years: tuple[int, int] | None = None

    def __str__(self) -> str:
        phrases = [
            self.decimal and MARKS[self.decimal],
            "no unit" if self.unit == "" else self.unit and f"unit {self.unit}",
            self.usual and "range {:.12g} to {:.12g}".format(*self.usual),
            self.order and ORDERS[self.order],
            self.years and "years {} to {}".format(*self.years),
        ]
        return ", ".join(phrase for phrase in phrases if phrase)

    @classmethod
    def parse(cls, text: str) -> "Format":
        """The inverse of `str`."""
        form = cls()
        for phrase in text.split(","):
            form = form.updated(_phrase(" ".join(phrase.split())))
        return form

    def updated(self, other: "Format") -> "Format":
        """This format, with whatever `other` settles in place of its own."""
        settled = attrs.asdict(other, recurse=False, filter=lambda _, value: value is not None)
        return attrs.evolve(self, **settled)


_PHRASES = {
    "": Format(),
    "no unit": Format(unit=""),
    **{words: Format(decimal=mark) for mark, words in MARKS.items()},
    **{words: Format(order=order) for order, words in ORDERS.items()},
}


def _phrase(phrase: str) -> Format:
    if phrase.lower() in _PHRASES:
        return _PHRASES[phrase.lower()]
    if found := re.fullmatch(r"unit (\S+)", phrase):
        return Format(unit=found[1])
    if found := re.fullmatch(f"range {_NUMBER} to {_NUMBER}", phrase):
        return Format(usual=(float(found[1]), float(found[2])))
    if found := re.fullmatch(r"years (\d{1,4}) to (\d{1,4})", phrase):
        return Format(years=(int(found[1]), int(found[2])))
    choices = ", ".join(map(repr, [*filter(None, _PHRASES), "unit kg", "years 1930 to 2029"]))
    raise InputError(f"{phrase!r} is no part of a format; choose from {choices}")
