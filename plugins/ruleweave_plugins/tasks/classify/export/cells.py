"""The exported program's inputs and derived columns, and the conditions that test them."""

import re
from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from ruleweave.tables.conditions import Cause, Condition, degree, format_number
from ruleweave.tables.table import MISSING, Categories, Column, Numbers, Table
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.export.dialect import Dialect, Input
from ruleweave_plugins.tasks.classify.models.tally import BLANK, Tally
from ruleweave_toolkit.formulas import Formula, Operation
from ruleweave_toolkit.spelling import as_number


def inputs(classifier: Classifier, causes: Sequence[Cause]) -> dict[str, Input]:
    """The columns that the model needs, each with every level that it knows."""
    named: dict[str, set[str]] = {}
    for condition in (condition for cause in causes for condition in cause):
        named.setdefault(condition.column, set()).update(map(str, condition.values))
    found = {}
    for number, (name, kind) in enumerate(classifier.needs.items(), 1):
        variable = "_".join([f"x{number}", *re.findall("[a-z0-9]+", name[:30].lower())])
        found[name] = Input(name, kind, variable)
        if kind == "text":
            tally = classifier.model.tallies.get(name)
            known = {*named.get(name, ()), *map(str, tally.rows if tally else ())}
            levels = tuple(sorted(known - {BLANK}))
            respellings = dict(_respellings(levels, tally)) if tally else {}
            found[name] = Input(name, kind, variable, levels, respellings)
    return found


def _respellings(levels: Sequence[str], tally: Tally) -> Iterator[tuple[str, str]]:
    """The ways, in lower case, in which a database or a spreadsheet may rewrite each level."""
    for level in levels:
        ways = {level.lower(), "true", "false", "1", "0", "1.0", "0.0"}
        if (number := as_number(level)) is not None:
            ways |= {format_number(number), repr(number)}
        for way in sorted(ways):
            if tally.spelling(way) == tally.spelling(way.upper()) == level:
                yield way, level


@attrs.define
class Cells:
    """Writes how far a row meets a cause. `derived` gathers the derived columns that it needs."""

    dialect: Dialect
    inputs: Mapping[str, Input]
    derived: dict[str, str] = attrs.Factory(dict)

    def degree(
        self, cause: Cause, tallies: Mapping[str, Tally], formulas: Mapping[str, Formula]
    ) -> list[str]:
        """Factors whose product is that degree. An unknown cell is averaged by its `tallies`."""
        by_column: dict[str, list[Condition]] = {}
        for condition in cause:
            by_column.setdefault(condition.column, []).append(condition)
        factors = []
        for name, own in by_column.items():
            column = self._derive(name, formulas[name]) if name in formulas else self.inputs[name]
            write = self._of_text if column.kind == "text" else self._of_number
            factors.append(write(column, tuple(own), tallies.get(name)))
        return factors

    def _derive(self, name: str, formula: Formula) -> Input:
        expression = self.dialect.finite(self._arithmetic(formula))
        variable = self.derived.setdefault(expression, f"d{len(self.derived) + 1}")
        return Input(name, "number", variable)

    def _arithmetic(self, formula: Formula) -> str:
        if isinstance(formula, str):
            return self.inputs[formula].variable
        if not isinstance(formula, Operation):
            return self.dialect.literal(formula)
        left, right = self._arithmetic(formula.left), self._arithmetic(formula.right)
        if formula.operator == "/":
            return self.dialect.quotient(left, right)
        return f"({left} {formula.operator} {right})"

    def _of_text(self, column: Input, cause: Cause, tally: Tally | None) -> str:
        """The model itself is asked about each level, a new level and a blank."""
        dialect, levels = self.dialect, [*column.levels, ""]
        new = "\0"  # no level is this, since reading strips it
        codes = np.array([*range(len(levels)), MISSING], np.int32)
        *shares, blank = _shares(
            cause, Categories(column.column, codes, (*levels[:-1], new)), tally
        )
        by_share: dict[float, list[str]] = {}
        for level, share in zip(levels, shares, strict=True):
            by_share.setdefault(share, []).append(level)
        usual = max(by_share, key=lambda share: (len(by_share[share]), -share))
        branches = [
            (dialect.among(column.variable, own), dialect.literal(share))
            for share, own in by_share.items()
            if share != usual
        ]
        if blank != usual:
            branches.append((dialect.is_blank(column.variable, "text"), dialect.literal(blank)))
        return dialect.choose(branches, dialect.literal(usual))

    def _of_number(self, column: Input, cause: Cause, tally: Tally | None) -> str:
        dialect, cell = self.dialect, column.variable
        zero, one = dialect.literal(0.0), dialect.literal(1.0)
        [blank] = _shares(cause, Numbers(column.column, np.array([np.nan]), column.kind), tally)
        operators = {condition.operator for condition in cause}
        branches = []
        if blank or not operators & {"<", "<=", ">", ">=", "=", "in", "from"}:
            branches.append((dialect.is_blank(cell, column.kind), dialect.literal(blank)))
        if "is missing" in operators:
            return dialect.choose(branches, zero)
        tests, ramps = [], []
        for condition in cause:
            if condition.operator in ("!=", "not in"):
                branches.append((dialect.among(cell, condition.values), zero))
            elif condition.operator in ("=", "in"):
                tests.append(dialect.among(cell, condition.values))
            elif condition.operator == "from":
                ramps.append(self._ramp(cell, *map(float, condition.values)))
            elif condition.values:
                tests.append(f"{cell} {condition.operator} {dialect.literal(condition.values[0])}")
        met = " * ".join(ramps) or one
        if tests:
            return dialect.choose([*branches, (dialect.every(tests), met)], zero)
        return dialect.choose(branches, met)

    def _ramp(self, cell: str, start: float, end: float) -> str:
        literal, beyond = self.dialect.literal, ">" if end > start else "<"
        sloping = f"({cell} - {literal(start)}) / ({literal(end)} - {literal(start)})"
        branches = [
            (f"{cell} {beyond}= {literal(end)}", literal(1.0)),
            (f"{cell} {beyond} {literal(start)}", sloping),
        ]
        return self.dialect.choose(branches, literal(0.0))


def _shares(cause: Cause, cells: Column, tally: Tally | None) -> list[float]:
    shares = tally.share(cause, cells) if tally else degree(cause, Table.of(cells))
    return list(map(float, shares))
