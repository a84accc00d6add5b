"""An expert's rules as a last adjustment to any model's probabilities."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.rules.numbers import show_number, show_probability
from ruleweave.tables.conditions import Cause, format_cause, format_name, matches
from ruleweave.tables.models.partition import partitions
from ruleweave.tables.models.scorecard import Scorecard, Term, format_term, log_softmax
from ruleweave.tables.table import Kind, Table

Floats = NDArray[np.float64]
MAX_RULE_SETS = 2_000
_CELLS_AT_ONCE = 20_000_000
_TINY = 1e-300


@attrs.frozen
class Belief:
    """One line of a rule set: the class `effect` has this probability."""

    effect: int
    probability: Fraction
    weight: float | None = None
    line: int | None = None


@attrs.frozen
class RuleSet:
    """The beliefs about rows that meet one cause, as `rows` training rows did."""

    cause: Cause
    beliefs: tuple[Belief, ...]
    rows: float = 0.0

    @property
    def weight(self) -> float | None:
        """How many rows the beliefs are worth, or None if they are fixed."""
        return self.beliefs[0].weight

    def blend(self, model: Floats) -> Floats:
        """(w q + n m) / (w + n), where q shares what is not stated in proportion to m."""
        stated = np.zeros(model.shape[1])
        rest = np.maximum(model, _TINY)
        for belief in self.beliefs:
            stated[belief.effect], rest[:, belief.effect] = belief.probability, 0.0
        left = float(1 - sum(belief.probability for belief in self.beliefs))
        believed = stated + left * (rest / np.maximum(rest.sum(axis=1, keepdims=True), _TINY))
        if self.weight is None:
            return np.asarray(believed)
        return np.asarray((self.weight * believed + self.rows * model) / (self.weight + self.rows))

    def text(self, belief: Belief, classes: Sequence[str]) -> str:
        """One of its lines, as a rule file has it."""
        weight = "" if self.weight is None else f" @ weight {show_number(self.weight)}"
        effect = f"{format_name(classes[belief.effect])} : {show_probability(belief.probability)}"
        return f"{format_cause(self.cause)} -> {effect}{weight}".lstrip()


@attrs.frozen(slots=False)
class Expert:
    """Additive `terms` shift the model's log-odds; then the `rule_sets` are blended in.

    Where several rule sets match a row, a cause gives way to any that is stricter, weighted rule
    sets give way to fixed ones, and the results of the rest are averaged.
    """

    kinds: Mapping[str, Kind]
    terms: tuple[Term, ...] = ()
    rule_sets: tuple[RuleSet, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.terms or self.rule_sets)

    @property
    def columns(self) -> frozenset[str]:
        """The columns that the rules test."""
        causes = [*(term.cause for term in self.terms), *(each.cause for each in self.rule_sets)]
        return frozenset(condition.column for cause in causes for condition in cause)

    def adjust(self, proba: Floats, table: Table) -> Floats:
        """The model's probabilities for a table, as the rules leave them."""
        if self.terms:
            shifts = Scorecard(self.terms, self.kinds, proba.shape[1]).proba(table)
            proba = np.exp(log_softmax(np.log(proba.clip(_TINY)) + np.log(shifts.clip(_TINY))))
        if not self.rule_sets:
            return proba
        step = _CELLS_AT_ONCE // len(self.rule_sets)
        parts = (slice(start, start + step) for start in range(0, max(1, table.rows), step))
        return np.concatenate([self._blend(proba[rows], table.take(rows)) for rows in parts])

    def _deciding(self, table: Table) -> NDArray[np.bool_]:
        """Which rule sets have a say in each row, shape (rule sets, rows)."""
        met = np.array([matches(each.cause, table) for each in self.rule_sets], np.bool_)
        met = met.reshape(len(self.rule_sets), table.rows)
        kept = met.copy()
        for wide, stricter in enumerate(self._stricter):
            kept[wide] &= ~met[stricter].any(axis=0)
        fixed = np.array([each.weight is None for each in self.rule_sets], np.bool_)
        kept[~fixed] &= ~kept[fixed].any(axis=0)
        return kept

    def voices(self, table: Table, classes: Sequence[str]) -> list[list[str]]:
        """The lines that adjust each row."""
        lines = [
            ([format_term(t, classes) if t.cause else "the prior"], matches(t.cause, table))
            for t in self.terms
        ]
        for each, rows in zip(self.rule_sets, self._deciding(table), strict=True):
            texts = [f"{each.text(b, classes)} (line {b.line})" for b in each.beliefs]
            lines.append((texts, rows))
        voices: list[list[str]] = [[] for _ in range(table.rows)]
        for texts, rows in lines:
            for row in np.flatnonzero(rows):
                voices[row] += texts
        return voices

    def _blend(self, proba: Floats, table: Table) -> Floats:
        deciding, total = self._deciding(table), np.zeros_like(proba)
        for rule_set, rows in zip(self.rule_sets, map(np.flatnonzero, deciding), strict=True):
            total[rows] += rule_set.blend(proba[rows])
        voices = deciding.sum(axis=0)[:, None]
        return np.where(voices, total / np.maximum(voices, 1), proba)

    @cached_property
    def _stricter(self) -> NDArray[np.bool_]:
        """[i, j] says that cause j implies cause i, and not the other way round."""
        causes = [each.cause for each in self.rule_sets]
        within = np.ones((len(causes), len(causes)), np.bool_)
        for name, part in partitions(causes, self.kinds).items():
            own = [at for at, cause in enumerate(causes) if any(c.column == name for c in cause)]
            passing = np.ones((len(causes), len(part)), np.float32)
            passing[own] = [part.passing(causes[at]) for at in own]
            within[own] &= (1 - passing[own]) @ passing.T == 0
        return within & ~within.T
