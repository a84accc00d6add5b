"""What an exported program is, and what a language must be able to say to hold one."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

import attrs

from ruleweave.tables.conditions import Value
from ruleweave.tables.table import Kind


@attrs.frozen
class Input:
    """A column that the program reads into `variable`.

    Text is one of the `levels`, or else what `respellings` gives for it in lower case, or else
    the empty text, which stands for any new level.
    """

    column: str
    kind: Kind
    variable: str
    levels: tuple[str, ...] = ()
    respellings: Mapping[str, str] = attrs.Factory(dict)


@attrs.frozen
class Step:
    """Variables, each with an expression that reads only the inputs and earlier steps."""

    title: str
    values: Mapping[str, str]


@attrs.frozen
class Program:
    """`notes` are for the reader, one line each. `outputs` gives each result's expression."""

    notes: Sequence[str]
    inputs: Sequence[Input]
    steps: Sequence[Step]
    outputs: Mapping[str, str]


class Dialect(Protocol):
    """Expressions in one language. Arithmetic and comparisons of order are the same in all."""

    def literal(self, value: Value) -> str:
        """A floating-point number, or text."""

    def choose(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The value of the first branch whose test holds."""

    def every(self, tests: Sequence[str]) -> str:
        """Whether all the tests hold."""

    def among(self, variable: str, values: Collection[Value]) -> str:
        """Whether a cell is one of these values."""

    def is_blank(self, variable: str, kind: Kind) -> str:
        """Whether a cell is blank. A blank fails `among` and any comparison of order."""

    def quotient(self, above: str, below: str) -> str:
        """A division, which is blank if `below` is 0."""

    def finite(self, number: str) -> str:
        """A number, or a blank if it is not finite."""

    def greatest(self, numbers: Sequence[str]) -> str:
        """The largest of several variables."""

    def write(self, program: Program) -> str:
        """The whole file."""
