"""The one kind of term that a scorecard adds up: conditions on cells, and an effect on classes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import (
    Cause,
    degree,
    format_cause,
    format_name,
    format_number,
    tested_columns,
)
from ruleweave.tables.table import Column, Table
from ruleweave_plugins.tasks.classify.models.tally import Tally
from ruleweave_toolkit.formulas import Formula, operands

MAX_EFFECT = 1e6
DECIMALS = 4  # the model itself is rounded, so that its rule file is short and exact


@attrs.frozen
class Factor:
    """What a term asks of one column."""

    column: str
    conditions: Cause
    averaged: bool

    def degree(self, cells: Column, tallies: Mapping[str, Tally]) -> NDArray[np.float64]:
        """How far each cell meets the conditions, from 0 to 1."""
        if self.averaged and self.column in tallies:
            return tallies[self.column].share(self.conditions, cells)
        return degree(self.conditions, Table.of(cells))


@attrs.frozen(slots=False)
class Term:
    """What is added to each class's score where `cause` holds, as it did in `rows` of training.

    The effects are multiplied by the degree of any ramps in the cause. An `averaged` term counts
    in part where a cell is unknown: see `Tally.share`.
    """

    cause: Cause
    effects: tuple[float, ...]
    rows: int | None = None
    averaged: bool = False

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that the cause tests. A term that tests several is a rule."""
        return tested_columns(self.cause)

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """One for each column."""
        return tuple(
            Factor(name, tuple(c for c in self.cause if c.column == name), self.averaged)
            for name in self.columns
        )

    @property
    def is_ramp(self) -> bool:
        """Whether the cause is one ramp: a straight piece of a column's curve."""
        return len(self.cause) == 1 and self.cause[0].operator == "from"

    def __getstate__(self) -> dict[str, object]:
        return attrs.asdict(self, recurse=False)  # caches are rebuilt, so equal terms pickle alike


@attrs.frozen
class Direction:
    """A monotone constraint: as `column` grows, the class `label` only rises, or only falls."""

    column: str
    label: int
    raises: bool
    line: int | None = attrs.field(default=None, eq=False)

    def text(self, classes: Sequence[str]) -> str:
        """Its line in a rule file."""
        verb = "raises" if self.raises else "lowers"
        return f"{format_name(self.column)} {verb} {format_name(classes[self.label])}"


def rounded(effects: NDArray[np.float64], rarer: int) -> tuple[float, ...]:
    """Effects as a model keeps them. With two classes, they are written for the `rarer`."""
    centred = effects - effects[1 - rarer] if len(effects) == 2 else effects
    return tuple((np.round(centred.clip(-MAX_EFFECT, MAX_EFFECT), DECIMALS) + 0.0).tolist())


def format_term(term: Term, classes: Sequence[str]) -> str:
    """A term as a line of a rule file."""
    changes = [
        f"{format_name(name)} {'-=' if effect < 0 else '+='} {format_number(abs(effect))}"
        for name, effect in zip(classes, term.effects, strict=True)
        if effect
    ]
    effects = ", ".join(changes) or f"{format_name(classes[0])} += 0"
    return f"{format_cause(term.cause)} -> {effects}{' @ averaged' * term.averaged}".lstrip()


def used_by(causes: Iterable[Cause], derived: Mapping[str, Formula]) -> dict[str, Formula]:
    """The derived columns that some causes test."""
    tested = {condition.column for cause in causes for condition in cause}
    return {name: formula for name, formula in derived.items() if name in tested}


def inputs(causes: Iterable[Cause], derived: Mapping[str, Formula]) -> frozenset[str]:
    """The raw columns that some causes test, directly or through derived columns."""
    tested = {condition.column for cause in causes for condition in cause}
    return frozenset(raw for name in tested for raw in operands(derived.get(name, name)))
