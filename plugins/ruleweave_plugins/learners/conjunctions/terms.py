"""A learned model as few terms on cells, each with its effect on every logit."""

from collections.abc import Iterable
from itertools import pairwise

import attrs
import numpy as np

from ruleweave.compiled import FloatMatrix, Floats
from ruleweave.tables.conditions import Cause, Condition, Operator, Value, degree
from ruleweave.tables.table import Categories, Numbers, Table
from ruleweave_plugins.learners.conjunctions.columns import CODES, FEW_LEVELS, Coded, Scale
from ruleweave_plugins.learners.conjunctions.learning import Learned
from ruleweave_plugins.learners.conjunctions.projection import PAGE, Target, project
from ruleweave_plugins.learners.conjunctions.rare import rare_effects
from ruleweave_plugins.learners.conjunctions.rules import covers, members
from ruleweave_plugins.learners.conjunctions.shapes import is_idle
from ruleweave_plugins.learners.conjunctions.simplify import simplified
from ruleweave_toolkit.bins import CROWD
from ruleweave_toolkit.logistic.design import add_scores, gram
from ruleweave_toolkit.logistic.regression import Logit

Terms = dict[Cause, Floats]
# Shortening the model may add about BUDGET of its loss, which counts as at least FLOOR nats a row.
# Shared among the columns and products, that is the price of a bend, a group or a product. A whole
# column costs COLUMN_PRICE times as much. To get nearer to one page, PAGE_BUDGET more nats may go,
# or with many classes, where a page is out of reach, that much over their number.
BUDGET, FLOOR = 0.004, 0.01
COLUMN_PRICE = 2.0
PAGE_BUDGET = 6.0
# Rows are weighed as if the model were this much as sure, so that those far from the edge count.
TEMPER = 0.6
PROJECTED_ROWS = 6000
# A column that says nothing of the class by itself must be worth IDLE_PRICE nats more.
IDLE_PRICE = 1.0
# Two rules are near-copies if they differ on less than NEAR of the smaller one's rows, weighed by
# curvature. They become one if that loses less than RULE_PRICE nats.
NEAR, RULE_PRICE = 0.5, 3.0


def terms(learned: Learned) -> Terms:
    """The base, under the empty cause, then each column's own terms, and the rules."""
    data, base = learned.data, learned.base
    shared = np.array([each[: base.width] for each in learned.weights]).T
    tables = {s.column: t for s, t in zip(base.shapes, base.tables(shared), strict=True)}
    rules, fixed = _rules(learned, tables)
    scores = learned.scores()
    chances = learned.model.tempered(scores, TEMPER)
    curvature = chances * (1 - chances) * data.labels.weights
    budget = BUDGET * (learned.model.loss + FLOOR * data.labels.weights.sum())
    price = budget / max(PAGE, len(tables) + len(base.products))
    own = []
    for column, table in sorted(tables.items()):
        by_bin = np.array(
            [np.bincount(data.codes[:, column], h, CODES) for h in curvature], float
        ).T
        own.append(simplified(data.scales[column], table, by_bin[: len(table)], price))
    found = _projected(learned, list(filter(None, own)), scores - fixed, curvature, price)
    found[()] += learned.shifts
    _add(found, rules.items())
    _add(found, _rare(learned, scores))
    return _tidy(found, {scale.bins.column: scale for scale in data.scales})


def _add(total: Terms, more: Iterable[tuple[Cause, Floats]]) -> None:
    for cause, effect in more:
        total[cause] = total.get(cause, 0.0) + effect


def _rules(learned: Learned, tables: dict[int, FloatMatrix]) -> tuple[Terms, FloatMatrix]:
    """The rules, and their scores. One that only tests a column of text goes into its table."""
    data, found = learned.data, Terms()
    units, scores = np.eye(len(learned.rules)), []
    parts = zip(units, learned.model.logits, learned.weights, learned.rules, strict=True)
    for unit, logit, weights, rules in parts:
        kept = _merged(logit, weights[learned.base.width :])
        for place in np.flatnonzero(kept):
            rule = rules[place]
            column, chosen = rule[0]
            if len(rule) == 1 and not data.scales[column].ordered:
                empty = np.zeros((len(data.scales[column].bins), len(unit)))
                tables.setdefault(column, empty)[members(chosen)] += kept[place] * unit
                kept[place] = 0.0
            else:
                cause = tuple(each for at, bins in rule for each in data.scales[at].cause(bins))
                _add(found, [(cause, kept[place] * unit)])
        scores.append(np.zeros(len(data.codes)))
        add_scores(covers(rules, data.codes), kept, scores[-1])
    return found, np.array(scores)


def _merged(logit: Logit, weights: Floats) -> Floats:
    """The weights of a logit's rules, after each near-copy has given its own to the other.

    The prior shrinks every rule hard, so the search states a strong one several times over.
    """
    weights, sample = weights.copy(), logit.sample
    roots = np.sqrt(sample.curvature).astype(np.float32)
    shared = gram((logit.own[:, sample.rows] * roots).T)
    sizes = shared.diagonal()
    apart = sizes[:, None] + sizes - 2 * shared
    alike = (apart < NEAR * np.minimum.outer(sizes, sizes)) & ~np.eye(len(weights), dtype=np.bool_)
    while (pairs := alike & (np.outer(weights, weights) > 0)).any():
        losses = np.where(pairs, weights[:, None] ** 2 * apart / 2, np.inf)
        if losses.min() > RULE_PRICE:
            break
        copy, kept = divmod(int(losses.argmin()), len(weights))
        weights[kept] += weights[copy]
        weights[copy] = 0.0
    return weights


def _projected(
    learned: Learned,
    columns: list[Terms],
    scores: FloatMatrix,
    curvature: FloatMatrix,
    price: float,
) -> Terms:
    """The base, and the columns and products that are worth their price, fitted to the scores."""
    data, products = learned.data, learned.base.products
    drawn = [learned.model.draw(each, each.sum() / PROJECTED_ROWS) for each in curvature]
    rows = np.unique(np.concatenate([own for own, _ in drawn]))
    targets = [
        Target(rows.searchsorted(own), z[own], h[own] * weights / data.labels.weights[own])
        for (own, weights), z, h in zip(drawn, scores, curvature, strict=True)
    ]
    table, causes = data.table.take(data.rows[rows]), [cause for own in columns for cause in own]
    factors = {factor for pair in products for factor in pair}
    centred = {each: (degree(each.cause, table) - each.mean) / each.spread for each in factors}
    features = [np.ones(len(rows)), *(degree(cause, table) for cause in causes)]
    features += [centred[first] * centred[second] for first, second in products]
    design = np.array(features, np.float32).T.copy()
    start = np.zeros((len(features), len(scores)))
    for place, effect in enumerate((effect for own in columns for effect in own.values()), 1):
        start[place] = effect
    for logit, (weights, target) in enumerate(zip(learned.weights, targets, strict=True)):
        start[1 + len(causes) :, logit] = weights[learned.base.starts[-1] : learned.base.width]
        misses = target.scores - design[target.rows] @ start[:, logit].astype(np.float32)
        start[0, logit] = misses @ target.curvature / (target.curvature.sum() + 1e-300)
    ends = np.cumsum([1, *map(len, columns), *[1] * len(products)]).tolist()
    idle = {data.scales[s.column].bins.column for s in learned.base.shapes if is_idle(s, data)}
    prices = np.array(
        [_column_price(own, data, idle) + COLUMN_PRICE * price for own in columns]
        + [price] * len(products)
    )
    weights = project(
        design,
        start,
        targets,
        [slice(*each) for each in pairwise(ends)],
        prices,
        PAGE_BUDGET / max(1, len(prices)) / len(scores),
    )
    found = dict(zip([(), *causes], weights, strict=False))
    for (first, second), weight in zip(products, weights[1 + len(causes) :], strict=True):
        if weight.any():  # (a - p)(b - q) = ab - qa - pb + pq
            parts = {first.cause + second.cause: 1.0, (): first.mean * second.mean}
            parts |= {first.cause: -second.mean, second.cause: -first.mean}
            unit = weight / (first.spread * second.spread)
            _add(found, ((cause, share * unit) for cause, share in parts.items()))
    return {cause: effect for cause, effect in found.items() if effect.any() or not cause}


def _column_price(terms: Terms, data: Coded, idle: set[str]) -> float:
    """Of many levels, one that few rows have is dear to name: it may point to a person."""
    column = data.table[next(iter(terms))[0].column]
    price = IDLE_PRICE if column.name in idle else 0.0
    if isinstance(column, Categories) and len(column.levels) > FEW_LEVELS:
        totals = column.take(data.rows).totals(data.labels.weights)
        rows = dict(zip(column.levels, totals.tolist(), strict=True))
        price += sum(CROWD / max(CROWD, rows[str(v)]) for (test,) in terms for v in test.values)
    return price


def _rare(learned: Learned, scores: FloatMatrix) -> Iterable[tuple[Cause, Floats]]:
    data = learned.data
    binned = {scale.bins.column: scale.bins.levels or () for scale in data.scales}
    for column in data.table.columns:
        if isinstance(column, Categories) and len(column.levels) > FEW_LEVELS:
            known, cells = binned.get(column.name, ()), column.take(data.rows)
            yield from rare_effects(cells, known, scores, data.labels).items()


def _tidy(found: Terms, scales: dict[str, Scale]) -> Terms:
    """The same sums, with no two ramps, or sets of levels, of one column overlapping."""
    own: dict[str, Terms] = {}
    tidy = Terms()
    for cause, effect in found.items():
        is_table = len(cause) == 1 and (
            cause[0].operator == "from" or _names_levels(cause[0], scales)
        )
        (own.setdefault(cause[0].column, {}) if is_table else tidy)[cause] = effect
    for name, column in own.items():
        is_curve = next(iter(column))[0].operator == "from"
        _add(tidy, _curve(column) if is_curve else _levels(column, name, scales.get(name)))
    return tidy


def _names_levels(condition: Condition, scales: dict[str, Scale]) -> bool:
    return condition.column not in scales or not scales[condition.column].ordered


def _curve(ramps: Terms) -> Iterable[tuple[Cause, Floats]]:
    (first,), knots = next(iter(ramps)), sorted({end for (each,) in ramps for end in each.values})
    cells = Table.of(Numbers(first.column, np.array(knots)))
    heights = np.array([degree(cause, cells) for cause in ramps]).T @ np.array([*ramps.values()])
    for ends, rise in zip(pairwise(knots), np.diff(heights, axis=0), strict=True):
        yield (attrs.evolve(first, value=ends),), rise


def _levels(groups: Terms, name: str, scale: Scale | None) -> Iterable[tuple[Cause, Floats]]:
    """A few levels are centred, so that a new level, which adds nothing, is an average one."""
    effects: dict[Value | None, Floats] = {}
    for (condition,), effect in groups.items():
        for level in condition.values or [None]:
            effects[level] = effects.get(level, 0.0) + effect
    if scale and scale.bins.present <= FEW_LEVELS:
        binned = [*(scale.bins.levels or ()), *[None] * scale.bins.blanks]
        table = np.array([effects.get(level, 0 * effect) for level in binned])
        mean = scale.totals @ table / scale.totals.sum()
        effects = dict(zip(binned, table, strict=True)) | effects
        effects = {level: each - mean for level, each in effects.items()}
        yield (), mean
    blank = effects.pop(None, None)
    alike: dict[tuple[float, ...], list[str]] = {}
    for level, effect in effects.items():
        alike.setdefault(tuple(effect), []).append(str(level))
    for shared, levels in sorted(alike.items(), reverse=True):
        operator: Operator = "in" if levels[1:] else "="
        yield (Condition.of(name, "text", operator, sorted(levels)),), np.array(shared)
    if blank is not None:
        yield (Condition(name, "is missing"),), blank
