"""An expert's rules as a last adjustment to any model's probabilities."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.rules.numbers import show_number, show_probability
from ruleweave.tables.conditions import Cause, format_cause, format_name, matches, tested_columns
from ruleweave.tables.scores import log_softmax
from ruleweave.tables.table import Kind, Table
from ruleweave_plugins.tasks.classify.models.partition import Partition, partitions, positions
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.terms import Term, format_term, inputs
from ruleweave_toolkit.formulas import Formula, extend, extend_kinds

Floats = NDArray[np.float64]
MAX_RULE_SETS = 2_000
_CELLS_AT_ONCE = 200_000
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
    classes: int
    terms: tuple[Term, ...] = ()
    rule_sets: tuple[RuleSet, ...] = ()
    derived: Mapping[str, Formula] = attrs.Factory(dict)

    def __bool__(self) -> bool:
        return bool(self.terms or self.rule_sets)

    @property
    def columns(self) -> frozenset[str]:
        """The raw columns that the rules test."""
        return inputs(self.causes, self.derived)

    @property
    def causes(self) -> list[Cause]:
        """The cause of each term and rule set."""
        return [*(term.cause for term in self.terms), *(each.cause for each in self.rule_sets)]

    @cached_property
    def partitions(self) -> tuple[Partition, ...]:
        """The partitions whose positions `adjust_at` takes."""
        shifted = self._shifts.partitions if self.terms else ()
        return (*(part for part, _ in self._passing), *shifted)

    def adjust(self, proba: Floats, table: Table) -> Floats:
        """The model's probabilities for a table, as the rules leave them."""
        if not self:
            return proba
        step = max(64, _CELLS_AT_ONCE // (len(self.rule_sets) + len(self.partitions) + 1))
        blocks = positions(self.partitions, extend(table, self.derived), step)
        return np.concatenate([self.adjust_at(proba[rows], each) for rows, each in blocks])

    def adjust_at(self, proba: Floats, positions: Floats) -> Floats:
        """As `adjust`, from positions of shape (partitions, rows)."""
        if self.terms:
            shifts = self._shifts.scorer.scores(positions[len(self._passing) :])
            proba = np.exp(log_softmax(np.log(np.maximum(proba, _TINY)) + shifts))
        if not self.rule_sets:
            return proba
        return self._blend.mean(proba, self._deciding(positions))

    def voices(self, table: Table, classes: Sequence[str]) -> list[list[str]]:
        """The lines that adjust each row."""
        table = extend(table, self.derived)
        lines = [
            ([format_term(t, classes) if t.cause else "the prior"], matches(t.cause, table))
            for t in self.terms
        ]
        [(_, cells)] = positions(self.partitions, table, table.rows + 1)
        for each, rows in zip(self.rule_sets, self._deciding(cells).T, strict=True):
            texts = [f"{each.text(b, classes)} (line {b.line})" for b in each.beliefs]
            lines.append((texts, rows))
        voices: list[list[str]] = [[] for _ in range(table.rows)]
        for texts, rows in lines:
            for row in np.flatnonzero(rows):
                voices[row] += texts
        return voices

    def _deciding(self, positions: Floats) -> NDArray[np.bool_]:
        """Which rule sets have a say in each row, shape (rows, rule sets)."""
        met = np.ones((positions.shape[1], len(self.rule_sets)), np.bool_)
        for (part, passing), cells in zip(self._passing, positions, strict=False):
            met &= passing.take(part.cases_at(cells), axis=0)
        for yields in self.precedence:
            met &= met.astype(np.float32) @ yields == 0
        return met

    @cached_property
    def _shifts(self) -> Scorecard:
        return Scorecard(self.terms, self.kinds, self.classes, derived=self.derived)

    @cached_property
    def _blend(self) -> "Blend":
        return Blend.of(self.rule_sets, self.classes)

    @cached_property
    def _passing(self) -> list[tuple[Partition, NDArray[np.bool_]]]:
        """For each column, which of its cases (down) meet each rule set's cause (across)."""
        causes, found = [each.cause for each in self.rule_sets], []
        for name, part in partitions(causes, extend_kinds(self.kinds, self.derived)).items():
            passing = np.ones((len(part), len(causes)), np.bool_)
            for at, cause in enumerate(causes):
                if name in tested_columns(cause):
                    passing[:, at] = part.passing(cause)
            found.append((part, passing))
        return found

    @cached_property
    def precedence(self) -> list[NDArray[np.float32]]:
        """Matrices whose [i, j] says that j gives way to i: to the stricter, then to the fixed."""
        implies = np.ones((len(self.rule_sets),) * 2, np.bool_)
        for _, passing in self._passing:
            own, met = ~passing.all(axis=0), passing.astype(np.float32)
            implies[:, own] &= met.T @ (1 - met[:, own]) == 0
        fixed = np.array([each.weight is None for each in self.rule_sets], np.bool_)
        orders = (implies & ~implies.T, np.outer(fixed, ~fixed))
        return [each.astype(np.float32) for each in orders if each.any()]


@attrs.frozen(eq=False)
class Blend:
    """Each rule set's (w q + n m) / (w + n), where q shares what is not stated in proportion to m.

    That is `stated`, plus `left` shared among the `free` classes, plus `kept` times m.
    """

    stated: Floats
    free: Floats
    left: Floats
    kept: Floats

    @classmethod
    def of(cls, rule_sets: Sequence[RuleSet], classes: int) -> "Blend":
        """The blends of these rule sets."""
        stated, free = np.zeros((len(rule_sets), classes)), np.ones((len(rule_sets), classes))
        for at, each in enumerate(rule_sets):
            for belief in each.beliefs:
                stated[at, belief.effect], free[at, belief.effect] = belief.probability, 0.0
        left = np.array([float(1 - sum(b.probability for b in each.beliefs)) for each in rule_sets])
        kept = np.array([s.rows / (s.weight + s.rows) if s.weight else 0.0 for s in rule_sets])
        return cls(stated * (1 - kept[:, None]), free, left * (1 - kept), kept)

    def mean(self, model: Floats, deciding: NDArray[np.bool_]) -> Floats:
        """For each row, the mean of the blends that are `deciding`, or else the model's own."""
        says, least = deciding.astype(np.float64), np.maximum(model, _TINY)
        shared = says * self.left / np.maximum(least @ self.free.T, _TINY) @ self.free
        total = says @ self.stated + least * shared + model * (says @ self.kept)[:, None]
        voices = says.sum(axis=1, keepdims=True)
        return np.where(voices, total / np.maximum(voices, 1), model)
