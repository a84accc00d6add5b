"""Likely slips in an edited model file, which change its predictions without being errors."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ruleweave.errors import InputError, unknown
from ruleweave.tables.conditions import format_cause
from ruleweave_plugins.tasks.classify.models.partition import partitions
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.terms import Term
from ruleweave_plugins.tasks.classify.rules.syntax import TermLine
from ruleweave_plugins.tasks.classify.rules.vocabulary import TableRules
from ruleweave_toolkit.formulas import extend_kinds

Numbered = list[tuple[Term, int | None]]
_MOST_LINES = 2000  # of one column, that are compared with each other


def slips(rules: TableRules, card: Scorecard) -> list[InputError]:
    """Each level that training never saw, and each line of a table that overlaps another."""
    lines = (line.changes[0][0].line for line in rules.only(TermLine))
    numbered = list(zip(card.terms, lines, strict=True))
    notes = [*_unseen_levels(numbered, card), *_overlaps(numbered, card), *_crossed_ramps(numbered)]
    return in_order(notes, rules.source)


def in_order(notes: list[tuple[int | None, str]], source: object) -> list[InputError]:
    """Notes on lines of a file, as errors that are only to be reported."""
    return [InputError(note, source, line) for line, note in sorted(notes, key=lambda n: n[0] or 0)]


def _unseen_levels(numbered: Numbered, card: Scorecard) -> Iterator[tuple[int | None, str]]:
    for term, line in numbered:
        for condition in term.cause:
            if (tally := card.tallies.get(condition.column)) and tally.kind == "text":
                for value in (each for each in condition.values if each not in tally.rows):
                    known = list(map(str, tally.rows))[:1000]
                    yield line, unknown(f"{condition.column!r} value", str(value), known)


def _crossed_ramps(numbered: Numbered) -> Iterator[tuple[int | None, str]]:
    """Pieces of a curve that partly overlap, as when a bend is moved in only one of its lines."""
    ramps = [(term.cause[0], line or 0) for term, line in numbered if term.is_ramp]
    spans = sorted((each.column, sorted(map(float, each.values)), line) for each, line in ramps)
    for (name, (low, high), earlier), (other, (start, end), line) in pairwise(spans):
        if name == other and low < start < high < end:
            yield line, f"this ramp overlaps line {earlier}, so both are added"


def _overlaps(numbered: Numbered, card: Scorecard) -> Iterator[tuple[int | None, str]]:
    """Lines on one column that share only some of their cells. A line within another is no slip."""
    tables: dict[str, Numbered] = {}
    for term, line in numbered:
        if len(term.columns) == 1 and not term.averaged and not term.is_ramp:
            tables.setdefault(term.columns[0], []).append((term, line))
    causes = (term.cause for own in tables.values() for term, _ in own[:_MOST_LINES])
    for name, part in partitions(causes, extend_kinds(card.kinds, card.derived)).items():
        own = tables[name][:_MOST_LINES]
        met = np.array([part.passing(term.cause) for term, _ in own], np.float32)
        shared = met @ met.T
        partial = (shared > 0) & (shared < np.minimum.outer(met.sum(axis=1), met.sum(axis=1)))
        for later in np.flatnonzero(np.tril(partial).any(axis=1)):
            (term, line), (_, earlier) = own[later], own[partial[later].argmax()]
            yield line, f"{format_cause(term.cause)} overlaps line {earlier}, so both are added"
