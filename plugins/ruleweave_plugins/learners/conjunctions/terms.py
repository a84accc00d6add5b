"""A learned model as conditions on raw cells, each with its effect on every logit."""

from collections.abc import Iterator

import numpy as np

from ruleweave.compiled import FloatMatrix, Floats
from ruleweave.tables.conditions import Cause
from ruleweave_plugins.learners.conjunctions.columns import Coded, Scale
from ruleweave_plugins.learners.conjunctions.learning import Learned
from ruleweave_plugins.learners.conjunctions.rules import Rule, members

# In log-odds: bins whose effects are closer than this read as one.
GRAIN = 0.1
# Up to this many levels are a small table already, and keep a line each.
FEW_LEVELS = 8
# The faintest columns are left out while their effects' variances add up to less than this.
FAINT = 0.005


def terms(data: Coded, learned: Learned) -> tuple[Floats, dict[Cause, Floats]]:
    """The intercepts, and the effects of each column's bins and then of the rules."""
    width = learned.base.width
    weights = np.array([each[:width] for each in learned.weights]).T
    intercepts, count = weights[0].copy(), len(learned.rules)
    tables = [np.zeros((len(scale.bins), count)) for scale in data.scales]
    for shape, start in zip(learned.base.shapes, learned.base.starts, strict=False):
        tables[shape.column] += shape.features @ weights[start : start + len(shape.kinds)]
    joint: dict[Rule, Floats] = {}
    for product, weight in zip(
        learned.base.products, weights[learned.base.starts[-1] :], strict=True
    ):
        joint[product.tests] = weight.copy()  # (a - p)(b - q) = ab - qa - pb + pq
        intercepts += weight * product.shares[0] * product.shares[1]
        for (column, chosen), share in zip(product.tests, product.shares[::-1], strict=True):
            tables[column][members(chosen)] -= share * weight
    for index, (own, rules) in enumerate(zip(learned.weights, learned.rules, strict=True)):
        for rule, weight in zip(rules, own[width:], strict=True):
            if len(rule) > 1:
                joint.setdefault(rule, np.zeros(count))[index] += weight
            else:
                ((column, chosen),) = rule
                tables[column][members(chosen), index] += weight
    effects: dict[Cause, Floats] = {}
    for scale, table in zip(data.scales, tables, strict=True):
        mean = scale.totals @ table / scale.totals.sum()
        intercepts += mean  # so that an unseen value, which adds nothing, is an average one
        table -= mean
    for column in _audible(data, tables):
        effects.update(_lines(data.scales[column], tables[column]))
    for rule, effect in joint.items():
        parts = (data.scales[column].cause(chosen) for column, chosen in rule)
        effects[tuple(condition for part in parts for condition in part)] = effect
    return intercepts, effects


def _audible(data: Coded, tables: list[FloatMatrix]) -> list[int]:
    """The columns whose tables are worth printing."""
    pairs = zip(data.scales, tables, strict=True)
    variances = np.array([(s.totals @ table**2).max() / s.totals.sum() for s, table in pairs])
    order = np.argsort(variances, kind="stable")
    return sorted(order[np.cumsum(variances[order]) > FAINT].tolist())


def _lines(scale: Scale, table: FloatMatrix) -> Iterator[tuple[Cause, Floats]]:
    """A column's bins and their effects, merged where they hardly differ."""
    present, order = scale.bins.present, np.arange(len(table))
    merged = scale.ordered or present > FEW_LEVELS
    if merged and not scale.ordered:
        order[:present] = np.argsort(table[:present, 0], kind="stable")
    table, totals, codes = table[order], scale.totals[order], order.tolist()
    starts = _run_starts(table[:present]) if merged else list(range(present))
    starts += [present] * scale.bins.blanks
    sums = np.add.reduceat(table * totals[:, None], starts)
    means = sums / np.add.reduceat(totals, starts)[:, None]
    for start, end, mean in zip(starts, [*starts[1:], len(table)], means, strict=True):
        yield scale.cause(sum(1 << code for code in codes[start:end])), mean


def _run_starts(table: FloatMatrix) -> list[int]:
    starts = [0]
    changes = np.flatnonzero((table[1:] != table[:-1]).any(axis=1)) + 1
    for code in changes.tolist():
        if np.abs(table[code] - table[starts[-1]]).max() >= GRAIN:
            starts.append(code)
    return starts
