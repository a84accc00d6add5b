"""A program as one Python function that needs only the standard library."""

from collections.abc import Collection, Iterator, Sequence
from textwrap import indent

import attrs

from ruleweave.tables.conditions import Value
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.export.dialect import Input, Program
from ruleweave_toolkit.spelling import MARKERS

_START = '''\
"""A model that ruleweave exported."""


def predict(row):
    """Give the prediction and each class's probability, for a mapping from columns to cells.

    A blank is None, NaN or empty text. A cell that cannot be read raises ValueError.
    """
    from datetime import datetime, timezone
    from math import exp, isfinite, isnan, nan
    from unicodedata import normalize

    def text(name):
        cell = row[name]
        if cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "NaT", "<NA>")):
            return None
        if isinstance(cell, float):
            return str(cell).removesuffix(".0")
        return normalize("NFC", str(cell).strip()) or None

    def days(cell):
        moment = datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() / 86400

    def number(name, read=float):
        cell = row[name]
        if read is not float or not isinstance(cell, (int, float)):
            cell = text(name) or ""
            if cell.lower() in {markers}:
                return nan
        try:
            value = read(cell)
        except ValueError:
            raise ValueError(f"cannot read {{cell!r}} in the column {{name!r}}") from None
        return value if isnan(value) else max(-1e308, min(1e308, value))

    def quotient(above, below):
        return above / below if below else nan

    def finite(value):
        return value if isfinite(value) else nan
'''


@attrs.frozen
class Python:
    """A blank is NaN among numbers, and None among text."""

    def literal(self, value: Value) -> str:
        return ascii(value) if isinstance(value, str) else repr(float(value))

    def choose(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        choices = "".join(f"{value} if {test} else " for test, value in branches)
        return f"({choices}{otherwise})" if branches else otherwise

    def every(self, tests: Sequence[str]) -> str:
        return " and ".join(tests)

    def among(self, variable: str, values: Collection[Value]) -> str:
        return f"{variable} in {{{', '.join(map(self.literal, values))}}}"

    def is_blank(self, variable: str, kind: Kind) -> str:
        return f"{variable} is None" if kind == "text" else f"isnan({variable})"

    def quotient(self, above: str, below: str) -> str:
        return f"quotient({above}, {below})"

    def finite(self, number: str) -> str:
        return f"finite({number})"

    def greatest(self, numbers: Sequence[str]) -> str:
        return f"max({', '.join(numbers)})"

    def write(self, program: Program) -> str:
        blocks = [[f"# {note}" for note in program.notes]]
        blocks[0] += [line for each in program.inputs for line in self._read(each)]
        for step in program.steps:
            lines = (_assignment(name, value) for name, value in step.values.items())
            blocks.append([f"# {step.title}", *lines])
        results = (f"    {self.literal(name)}: {value}," for name, value in program.outputs.items())
        blocks.append(["return {", *results, "}"])
        body = "\n\n".join("\n".join(block) for block in blocks)
        start = _START.format(markers=f"{{{', '.join(map(repr, sorted(MARKERS)))}}}")
        return f"{start}\n{indent(body, '    ')}\n"

    def _read(self, column: Input) -> Iterator[str]:
        cell, name = column.variable, self.literal(column.column)
        if column.kind != "text":
            yield f"{cell} = number({name}{', days' if column.kind == 'date' else ''})"
            return
        yield f"{cell} = text({name})"
        yield f"if {cell} not in {{{', '.join(['None', *map(self.literal, column.levels)])}}}:"
        yield f"    {cell} = {dict(column.respellings)!a}.get({cell}.lower(), '')"


def _assignment(name: str, value: str) -> str:
    return f"{name} = (\n{indent(value, '    ')}\n)" if "\n" in value else f"{name} = {value}"
