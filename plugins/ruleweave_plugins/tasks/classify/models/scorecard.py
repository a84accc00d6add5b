"""An additive model: conditions on raw cells, and what each adds to the classes' log-odds."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import (
    Cause,
    format_cause,
    format_name,
    format_number,
    matches,
    tested_columns,
)
from ruleweave.tables.table import Kind, Table
from ruleweave_plugins.tasks.classify.models.tally import Tally

if TYPE_CHECKING:
    from ruleweave_plugins.tasks.classify.models.lookup import Scorer

MAX_EFFECT = 1e6


@attrs.frozen
class Term:
    """What is added to each class's score where `cause` holds, as it did in `rows` of training.

    An `averaged` term counts in part where a cell is unknown: see `Tally.share`.
    """

    cause: Cause
    effects: tuple[float, ...]
    rows: int | None = None
    averaged: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the cause tests. A term that tests several is a rule."""
        return tested_columns(self.cause)


@attrs.frozen(eq=False)
class Ledger:
    """Why rows scored as they did: term i, called `names[i]`, adds `effects[i]` where it `holds`.

    `effects` has shape (terms, classes). `holds` has shape (terms, rows), and is a share of the
    effect from 0 to 1. Terms of one of the `groups` make one reason, named by the first that holds.
    """

    names: Sequence[str]
    effects: NDArray[np.float64]
    holds: NDArray[np.float64] | NDArray[np.bool_]
    groups: Sequence[object]


@attrs.frozen(slots=False)
class Scorecard:
    """Terms whose sum, by softmax, gives a row's probabilities. An empty cause gives the base."""

    terms: tuple[Term, ...]
    kinds: Mapping[str, Kind]
    classes: int
    tallies: Mapping[str, Tally] = attrs.Factory(dict)

    @property
    def rules(self) -> list[Term]:
        """The terms that test several columns."""
        return [term for term in self.terms if len(term.columns) > 1]

    @property
    def tables(self) -> dict[str, list[Term]]:
        """The terms that test one column, by that column."""
        tables: dict[str, list[Term]] = {}
        for term in self.terms:
            if len(term.columns) == 1:
                tables.setdefault(term.columns[0], []).append(term)
        return tables

    @property
    def base(self) -> NDArray[np.float64]:
        """The scores of a row that meets no condition."""
        return np.asarray(self._effects[[not term.cause for term in self.terms]].sum(axis=0))

    @cached_property
    def columns(self) -> frozenset[str]:
        """The columns that predictions depend on."""
        return frozenset(condition.column for term in self.terms for condition in term.cause)

    @cached_property
    def scorer(self) -> "Scorer":
        """The terms as look-up tables."""
        from ruleweave_plugins.tasks.classify.models.lookup import build_scorer

        return build_scorer(self)

    def proba(self, table: Table) -> NDArray[np.float64]:
        """Probabilities, shape (rows, classes)."""
        return self.scorer.proba(table)

    def ledger(self, table: Table) -> Ledger:
        """The terms that hold in each row."""
        holds = np.array([self._share(term, table) for term in self.terms], np.float64)
        holds = holds.reshape(len(self.terms), table.rows)
        return Ledger(self._names, self._effects, holds, self._names)

    def _share(self, term: Term, table: Table) -> NDArray[np.float64]:
        tallied = [name for name in term.columns if term.averaged and name in self.tallies]
        share = matches((c for c in term.cause if c.column not in tallied), table).astype(float)
        for name in tallied:
            share *= self.tallies[name].share(term.cause, table[name])
        return share

    @cached_property
    def _names(self) -> list[str]:
        return [format_cause(term.cause) or "base" for term in self.terms]

    @cached_property
    def _effects(self) -> NDArray[np.float64]:
        return np.array([term.effects for term in self.terms], float).reshape(-1, self.classes)

    def __getstate__(self) -> dict[str, object]:
        return attrs.asdict(self, recurse=False)  # caches are rebuilt, so equal cards pickle alike


def format_term(term: Term, classes: Sequence[str]) -> str:
    """A term as a line of a rule file."""
    changes = [
        f"{format_name(name)} {'-=' if effect < 0 else '+='} {format_number(abs(effect))}"
        for name, effect in zip(classes, term.effects, strict=True)
        if effect
    ]
    effects = ", ".join(changes) or f"{format_name(classes[0])} += 0"
    return f"{format_cause(term.cause)} -> {effects}{' @ averaged' * term.averaged}".lstrip()
