"""A program as one query, in the SQL that SQLite and DuckDB share."""

import re
from collections.abc import Collection, Iterator, Sequence

import attrs

from ruleweave.errors import InputError
from ruleweave.tables.conditions import Value
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.export.dialect import Input, Program, Step

_BLANKS = "('', '?', 'na', 'n/a', 'nan', 'null')"
_LARGEST = "1.7976931348623157e308"
# DuckDB reads a CSV column of such words as BOOLEAN, which no longer says how they were spelt.
_TRUTHS = {"yes": "true", "y": "true", "t": "true", "no": "false", "n": "false", "f": "false"}


@attrs.frozen
class Sql:
    """A query on `table` that copies the columns to `keep`. A blank is NULL.

    A query cannot refuse one row, so a row with a cell that cannot be read gets NULL results.
    """

    table: str
    keep: Sequence[str]

    def literal(self, value: Value) -> str:
        if isinstance(value, str):
            return _quoted(value, "'")
        text = repr(float(value))
        return text if "e" in text else f"{text.removesuffix('.0')}e0"  # or it would be DECIMAL

    def choose(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        choices = "".join(f"WHEN {test} THEN {value} " for test, value in branches)
        return f"CASE {choices}ELSE {otherwise} END" if branches else otherwise

    def every(self, tests: Sequence[str]) -> str:
        return " AND ".join(tests)

    def among(self, variable: str, values: Collection[Value]) -> str:
        return f"{variable} IN ({', '.join(map(self.literal, values))})"

    def is_blank(self, variable: str, kind: Kind) -> str:
        return f"{variable} IS NULL"

    def quotient(self, above: str, below: str) -> str:
        return f"({above} / NULLIF({below}, 0))"

    def finite(self, number: str) -> str:
        return f"CASE WHEN ABS({number}) <= {_LARGEST} THEN {number} END"

    def greatest(self, numbers: Sequence[str]) -> str:
        """SQLite and DuckDB have different functions for this."""
        branches = [
            (self.every([f"{number} >= {later}" for later in numbers[place:]]), number)
            for place, number in enumerate(numbers[:-1], 1)
        ]
        return self.choose(branches, numbers[-1])

    def write(self, program: Program) -> str:
        results = [f"kept{place} AS {_name(name)}" for place, name in enumerate(self.keep)]
        results += [
            f"CASE WHEN unread = 0 THEN {value} END AS {_name(name)}"
            for name, value in program.outputs.items()
        ]
        steps = [step for step in (*self._reading(program.inputs), *program.steps) if step.values]
        # SQLite would take a missing column for a piece of text, if it had no table's name.
        source = ".".join(map(_name, self.table.split("."))) + " AS source"
        parts = []
        for number, (step, columns) in enumerate(zip(steps, _columns(steps, results), strict=True)):
            # Without MATERIALIZED, SQLite repeats a step's work wherever a later one reads it.
            select = _select(columns, source, "  ")
            parts.append(f"-- {step.title}\nruleweave_{number} AS MATERIALIZED (\n{select}\n)")
            source = f"ruleweave_{number}"
        notes = "".join(
            f"-- {note}\n" for note in ["A model that ruleweave exported.", *program.notes]
        )
        return f"{notes}WITH\n" + ",\n".join(parts) + f"\n{_select(results, source, '')}\n"

    def _reading(self, inputs: Sequence[Input]) -> Iterator[Step]:
        """Cells may be typed or be text, as those of an imported CSV file are in SQLite."""
        cells = {f"kept{place}": f"source.{_name(name)}" for place, name in enumerate(self.keep)}
        values, unread = {}, ["0"]
        for column in inputs:
            cell, text = column.variable, f"{column.variable}_text"
            cells[text] = f"TRIM(CAST(source.{_name(column.column)} AS TEXT))"
            if column.kind == "text":
                values[cell] = self._level(column, text)
                continue
            cells[text] = f"LOWER({cells[text]})"
            if column.kind == "date":
                cells[text] = (
                    f"REPLACE(REPLACE(RTRIM({cells[text]}, 'z'), '+00:00', ''), '+00', '')"
                )
                values[cell] = _days(text)
            else:
                cells[cell] = f"source.{_name(column.column)}"
                values[cell] = _number(cell, text)
            unread.append(f"CASE WHEN {cell} IS NULL AND {text} NOT IN {_BLANKS} THEN 1 ELSE 0 END")
        yield Step("The cells", cells or {"nothing": "0"})
        yield Step("Numbers, days since 1970, and levels; '' is a new level", values)
        yield Step("How many cells could not be read", {"unread": "\n+ ".join(unread)})

    def _level(self, column: Input, text: str) -> str:
        respellings = dict(column.respellings)
        truths = {_TRUTHS.get(level.lower()): level for level in column.levels}
        if len(truths) == len(column.levels) and None not in truths:
            respellings |= {str(truth): level for truth, level in truths.items()}
        branches = [(f"COALESCE({text}, '') = ''", "NULL")]
        if column.levels:
            branches.append((self.among(text, column.levels), text))
        for way, level in respellings.items():
            branches.append((f"LOWER({text}) = {self.literal(way)}", self.literal(level)))
        return self.choose(branches, "''")


def _number(cell: str, text: str) -> str:
    """A cell as a number, or NULL. SQLite's own cast would read `10-20` or `1.2.3` by its start."""
    unsigned = f"LTRIM(REPLACE(REPLACE({text}, 'e-', 'e'), 'e+', 'e'), '+-')"
    is_number = f"RTRIM({unsigned}, '0123456789.e') = '' AND TRIM({text}, '+-.e') <> ''"
    return (
        f"CASE WHEN {is_number} AND {text} NOT LIKE '%.%.%' THEN CAST({cell} AS DOUBLE PRECISION)"
        f" WHEN {text} = 'inf' THEN 1e308 WHEN {text} = '-inf' THEN -1e308 END"
    )


def _days(text: str) -> str:
    """The days since 1970 of ISO text. The two databases share no function that gives them."""

    def part(start: int, length: int) -> str:
        return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS DOUBLE PRECISION)"

    year = f"({part(1, 4)} + FLOOR(({part(6, 2)} - 3) / 12))"  # it starts in March
    month = f"({part(6, 2)} + 9) % 12"
    leap_days = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    day = f"365 * {year} + {leap_days} + FLOOR((153 * ({month}) + 2) / 5e0) + {part(9, 2)} - 719469"
    seconds = f"({day}) * 86400 + {part(12, 2)} * 3600 + {part(15, 2)} * 60 + {part(18, 12)}"
    is_iso = f"{text} LIKE '____-__-__%' AND RTRIM(SUBSTR({text}, 12), '0123456789:.') = ''"
    return f"CASE WHEN {is_iso} THEN ({seconds}) / 86400 END"


def _columns(steps: Sequence[Step], results: Sequence[str]) -> list[list[str]]:
    """What each step selects: its own values, and the earlier ones that are still needed."""
    needed = set(re.findall(r"\w+", " ".join(results)))
    selected = []
    for place in reversed(range(len(steps))):
        values = steps[place].values
        earlier = dict.fromkeys(name for step in steps[:place] for name in step.values)
        carried = [name for name in earlier if name in needed and name not in values]
        own = [f"{value} AS {name}" for name, value in values.items()]
        selected.append([", ".join(carried), *own] if carried else own)
        needed = {*carried, *re.findall(r"\w+", " ".join(values.values()))}
    return selected[::-1]


def _select(columns: Sequence[str], source: str, margin: str) -> str:
    listed = ",\n".join(f"{margin}  {column}" for column in columns)
    return f"{margin}SELECT\n{listed}\n{margin}FROM {source}"


def _name(name: str) -> str:
    return _quoted(name, '"')


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, mark * 2) + mark
