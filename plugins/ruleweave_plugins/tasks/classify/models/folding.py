"""Folding a readable encoder and an additive predictor into one scorecard."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import Cause, Condition, matches, tested_columns
from ruleweave.tables.contracts import Effects, Readable
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Categories, Column, Table
from ruleweave_plugins.tasks.classify.models.partition import Partition, partitions
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.tally import BLANK, Tally, tally_columns
from ruleweave_plugins.tasks.classify.models.terms import DECIMALS, Term, rounded
from ruleweave_toolkit.formulas import extend
from ruleweave_toolkit.searching import Found

Floats = NDArray[np.float64]


def fold(encoder: Readable, effects: Effects, table: Table, labels: Labels) -> Scorecard:
    """Each column's bits become one table of disjoint lines; other bits become rules."""
    causes = encoder.causes
    tested = list(map(tested_columns, causes))
    rules = [bit for bit, columns in enumerate(tested) if len(columns) != 1]
    bits_of: dict[str, list[int]] = {}
    for bit, columns in enumerate(tested):
        if len(columns) == 1:
            bits_of.setdefault(causes[bit][0].column, []).append(bit)
    found = partitions((causes[bit] for own in bits_of.values() for bit in own), table.kinds)
    parts = {name: _with_seen_levels(part, table[name]) for name, part in found.items()}
    probed = None
    if effects.zero.any():  # only the encoder can say where a bit is 0 and where it is undefined
        probed = encoder.transform(_probe(table, parts))
        probed = probed.chained() if effects.chained else probed
    rarer = int(labels.totals().argmin())
    base = effects.base + effects.zero[rules].sum(axis=0)
    terms = [Term((), _centred(base, rarer), table.rows)]
    joint = [causes[bit] for bit in rules]
    tallies = tally_columns(table, labels, joint)
    terms += _rules(joint, (effects.one - effects.zero)[rules], table, tallies)
    for name, part in parts.items():
        own = bits_of[name]
        ones = np.array([part.passing(causes[bit]) for bit in own], np.float64)
        by_case = np.einsum("bc,bk->ck", ones, effects.one[own])
        if probed is not None:
            zeros = probed.states(own)[:, : len(part)] == 0
            by_case += np.einsum("bc,bk->ck", zeros.astype(np.float64), effects.zero[own])
        terms += _lines(part, [_centred(each, rarer) for each in by_case], table[name])
    return Scorecard.counted(terms, {}, table, labels)


def adopt(found: Found, table: Table, labels: Labels) -> Scorecard:
    """The scorecard of an encoder that fitted its own effects."""
    rarer, whole = int(labels.totals().argmin()), extend(table, found.derived)
    joint = [cause for cause in found.effects if len(tested_columns(cause)) > 1]
    effects = np.array([found.effects[cause] for cause in joint]).reshape(-1, labels.classes)
    texts = [(test,) for cause in joint for test in cause if test.operator == "in"]
    terms = [Term((), _centred(found.base, rarer))]
    terms += _rules(joint, effects, whole, tally_columns(whole, labels, texts))
    for cause, effect in found.effects.items():
        if len(tested_columns(cause)) == 1 and any(own := _centred(effect, rarer)):
            is_centred = whole[cause[0].column].kind == "text" or cause[0].operator == "is missing"
            terms.append(Term(cause, own, averaged=not is_centred))
    return Scorecard.counted(terms, found.derived, table, labels)


def _with_seen_levels(part: Partition, column: Column) -> Partition:
    """A level that no condition names still has an effect, if training saw it."""
    if not isinstance(column, Categories):
        return part
    return part.with_levels(column.levels[code] for code in np.flatnonzero(column.totals()))


def _probe(table: Table, parts: dict[str, Partition]) -> Table:
    """A table whose row i holds case i of every column."""
    rows = np.arange(max(map(len, parts.values()), default=1))
    columns = (
        parts[column.name].examples.take(rows.clip(max=len(parts[column.name]) - 1))
        if column.name in parts
        else column.take(rows * 0)
        for column in table.columns
    )
    return Table(tuple(columns), len(rows))


def _centred(effects: Floats, rarer: int) -> tuple[float, ...]:
    """The same log-odds, written for the rarer of two classes, or else around their mean."""
    return rounded(effects - effects.mean(), rarer)


def _rules(
    causes: list[Cause], effects: Floats, table: Table, tallies: dict[str, Tally]
) -> list[Term]:
    """Strongest first, each written for the classes that it singles out."""
    middle = np.sort(effects, axis=1)[:, (effects.shape[1] - 1) // 2, None]
    singled = np.round(effects - middle, DECIMALS) + 0.0
    terms = []
    for cause, each in zip(causes, singled.tolist(), strict=True):
        if any(each):
            short = tuple(_shortest(test, tallies.get(test.column)) for test in cause)
            support = int(np.count_nonzero(matches(cause, table)))
            terms.append(Term(short, tuple(each), support, averaged=True))
    return sorted(terms, key=lambda term: -(term.rows or 0) * max(map(abs, term.effects)))


def _shortest(condition: Condition, tally: Tally | None) -> Condition:
    """Most of a column's levels are better named by the few that are left out."""
    if condition.operator != "in" or tally is None or tally.kind != "text":
        return condition
    others = [level for level in tally.rows if level not in (BLANK, *condition.values)]
    if not 0 < len(others) < len(condition.values):
        return condition
    return Condition.of(condition.column, "text", "not in" if others[1:] else "!=", others)


def _lines(part: Partition, effects: list[tuple[float, ...]], column: Column) -> Iterator[Term]:
    """One line for each run of intervals, or set of levels, that shares an effect."""
    counts = np.bincount(part.cases(column), minlength=len(part)).tolist()
    missing = len(part) - 1
    is_text = part.kind == "text"
    cases = sorted(range(missing - 1), key=effects.__getitem__) if is_text else range(missing)
    for effect, group in groupby(cases, effects.__getitem__):
        run = list(group)
        if any(effect):
            cause = _levels(part, run) if is_text else part.span(run[0], run[-1])
            yield Term(cause, effect, sum(counts[case] for case in run))
    if counts[missing] and any(effects[missing]):
        yield Term((Condition(part.column, "is missing"),), effects[missing], counts[missing])


def _levels(part: Partition, cases: list[int]) -> Cause:
    levels = [part.levels[case] for case in cases]
    return (Condition.of(part.column, "text", "in" if levels[1:] else "=", levels),)
