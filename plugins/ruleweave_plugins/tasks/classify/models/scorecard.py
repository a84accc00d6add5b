"""An additive model: conditions on cells, and what each adds to the classes' log-odds."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.tables.conditions import Cause, matches
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave.tables.table import Kind, Table
from ruleweave_plugins.tasks.classify.models.partition import Partition, partitions, positions
from ruleweave_plugins.tasks.classify.models.tally import Tally, tally_columns
from ruleweave_plugins.tasks.classify.models.terms import Direction, Term, inputs, used_by
from ruleweave_toolkit.formulas import Formula, extend, extend_kinds

if TYPE_CHECKING:
    from ruleweave_plugins.tasks.classify.models.scorer import Scorer

MAX_LOOKUP_ENTRIES = 50_000_000
_CELLS_AT_ONCE = 500_000


@attrs.frozen(slots=False)
class Scorecard:
    """Terms whose sum, by softmax, gives a row's probabilities. An empty cause gives the base.

    `kinds` has the raw columns. Terms and tallies may also name the `derived` ones.
    The terms were fitted to keep to the `directions`, and will be again in a refit.
    """

    terms: tuple[Term, ...]
    kinds: Mapping[str, Kind]
    classes: int
    tallies: Mapping[str, Tally] = attrs.Factory(dict)
    derived: Mapping[str, Formula] = attrs.Factory(dict)
    directions: tuple[Direction, ...] = ()

    @classmethod
    def counted(
        cls, terms: Iterable[Term], derived: Mapping[str, Formula], table: Table, labels: Labels
    ) -> "Scorecard":
        """The scorecard of these terms, with the support and the tallies of the training rows."""
        terms = list(terms)
        causes = [term.cause for term in terms]
        derived = used_by(causes, derived)
        whole = extend(table, derived)
        supported = (
            attrs.evolve(term, rows=int(np.count_nonzero(matches(term.cause, whole))))
            for term in terms
        )
        tallies = tally_columns(whole, labels, causes)
        return cls(tuple(supported), table.kinds, labels.classes, tallies, derived)

    @property
    def causes(self) -> list[Cause]:
        """The cause of each term."""
        return [term.cause for term in self.terms]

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
        constants = [term.effects for term in self.terms if not term.cause]
        return np.asarray(np.array(constants, float).reshape(-1, self.classes).sum(axis=0))

    @cached_property
    def columns(self) -> frozenset[str]:
        """The raw columns that predictions depend on."""
        return inputs(self.causes, self.derived)

    @cached_property
    def partitions(self) -> tuple[Partition, ...]:
        """The cases of each tested column. Every tallied level has a case of its own."""
        parts = partitions(self.causes, extend_kinds(self.kinds, self.derived))
        for name, tally in self.tallies.items():
            if name in parts and tally.kind == "text":
                parts[name] = parts[name].with_levels(filter(None, map(str, tally.rows)))
        factors = {factor for term in self.rules for factor in term.factors}
        entries = sum(map(len, parts.values())) * self.classes
        entries += sum(len(parts[factor.column]) for factor in factors)
        work = sum(len(parts[name]) for term in self.terms for name in term.columns)
        if entries + work // 10 > MAX_LOOKUP_ENTRIES:
            raise InputError(f"the model needs more than {MAX_LOOKUP_ENTRIES:,} table entries")
        return tuple(parts.values())

    @cached_property
    def scorer(self) -> "Scorer":
        """The terms as look-up tables. This imports numba, which showing a model does not need."""
        from ruleweave_plugins.tasks.classify.models.scorer import build_scorer

        return build_scorer(self.terms, self.partitions, self.classes, self.tallies)

    def scores(self, table: Table) -> NDArray[np.float64]:
        """The sums of the terms, shape (rows, classes)."""
        parts, result = self.partitions, np.empty((self.classes, table.rows)).T
        step = max(1024, _CELLS_AT_ONCE // max(1, len(parts)))
        for rows, block in positions(parts, extend(table, self.derived), step):
            result[rows] = self.scorer.scores(block)
        return result

    def proba(self, table: Table) -> NDArray[np.float64]:
        """Probabilities, shape (rows, classes)."""
        return np.exp(log_softmax(self.scores(table)), order="C")

    def __getstate__(self) -> dict[str, object]:
        return attrs.asdict(self, recurse=False)  # caches are rebuilt, so equal cards pickle alike
