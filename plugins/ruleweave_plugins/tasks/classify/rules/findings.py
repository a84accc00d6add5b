"""Meeting an expert's rules with the training rows: their support, and whether the data agrees."""

import logging
import math
from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np

from ruleweave.errors import InputError, unknown
from ruleweave.tables.conditions import Cause, matches
from ruleweave.tables.table import Categories, Numbers, Table
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.terms import Direction, Term, format_term
from ruleweave_plugins.tasks.classify.rules.advice import Advice, consult
from ruleweave_plugins.tasks.classify.rules.checks import in_order, slips
from ruleweave_plugins.tasks.classify.rules.expert import Belief, RuleSet
from ruleweave_plugins.tasks.classify.rules.vocabulary import TableRules

Classes = tuple[str, ...]
Verdict = Literal["agrees", "disagrees", "too few rows", "no rows", "not judged"]
_SURPRISE = 6.63  # the likelihood-ratio statistic that chance exceeds once in 100 times
_CLOSE = 0.05
_CLOSE_ODDS = 2.0
_CLOSE_SHIFT = 3.0  # other columns may explain part of a difference, so this is lenient
_FEW = 10
_log = logging.getLogger("ruleweave")


@attrs.frozen
class Finding:
    """A line's cause held in `rows` training rows; the share `observed` had its class."""

    line: int | None
    rule: str
    rows: float
    observed: float | None
    verdict: Verdict

    def as_json(self) -> dict[str, object]:
        """Plain values."""
        return attrs.asdict(self)


def judge(advice: Advice, classes: Classes) -> tuple[Finding, ...]:
    """A finding for each line that states a belief."""
    findings = [_judge_direction(each, advice, classes) for each in advice.directions]
    for term, line in [] if advice.is_model else advice.terms:
        findings.append(_judge_term(term, line, advice, classes))
    for each in advice.rule_sets:
        totals = advice.labels.take(matches(each.cause, advice.table)).totals()
        findings += [_judge(each, b, float(totals[b.effect]), classes) for b in each.beliefs]
    return tuple(sorted(findings, key=lambda finding: finding.line or 0))


def _judge(rule_set: RuleSet, belief: Belief, held: float, classes: Classes) -> Finding:
    rows, stated, text = rule_set.rows, float(belief.probability), rule_set.text(belief, classes)
    if not rows:
        return Finding(belief.line, text, 0.0, None, "no rows")
    pairs = ((held, stated), (rows - held, 1 - stated))
    surprise = 2 * sum(n * math.log(n / rows / max(p, 1e-300)) for n, p in pairs if n > 1e-9)
    is_certain = rule_set.weight is None and stated in (0, 1)
    verdict: Verdict = "agrees" if rows >= _FEW else "too few rows"
    odds = sorted([held * (1 - stated), (rows - held) * stated])
    is_far = abs(held / rows - stated) > _CLOSE or odds[1] > _CLOSE_ODDS * odds[0]
    if surprise > _SURPRISE and (is_certain or is_far):
        verdict = "disagrees"
    return Finding(belief.line, text, rows, held / rows, verdict)


def _judge_term(term: Term, line: int | None, advice: Advice, classes: Classes) -> Finding:
    """Compare a `+=` with the log of the odds ratio between the rows that meet it and the rest."""
    met, text = matches(term.cause, advice.table), format_term(term, classes)
    inside, outside = (advice.labels.take(rows).totals() for rows in (met, ~met))
    rows, label = float(inside.sum()), int(np.abs(term.effects).argmax())
    if not rows or not outside.any():
        return Finding(line, text, rows, None, "not judged" if rows else "no rows")
    counts = np.array([[each[label], each.sum() - each[label]] for each in (inside, outside)]) + 0.5
    observed = math.log(counts[0, 0] * counts[1, 1] / (counts[0, 1] * counts[1, 0]))
    others = np.average(np.delete(term.effects, label), weights=np.delete(outside, label) + 0.5)
    stated = float(term.effects[label] - others)
    verdict: Verdict = "agrees" if rows >= _FEW else "too few rows"
    is_far = not stated or not 1 / _CLOSE_SHIFT <= observed / stated <= _CLOSE_SHIFT
    if is_far and (observed - stated) ** 2 > _SURPRISE * (1 / counts).sum():
        verdict = "disagrees"
    return Finding(line, text, rows, float(inside[label]) / rows, verdict)


def _judge_direction(direction: Direction, advice: Advice, classes: Classes) -> Finding:
    """Test the correlation of the class with the column's ranks."""
    column, text = advice.table[direction.column], direction.text(classes)
    assert isinstance(column, Numbers)
    labels = advice.labels.take(~column.missing())
    if not (rows := float(labels.weights.sum())):
        return Finding(direction.line, text, 0.0, None, "no rows")
    ranks = np.unique(column.values[~column.missing()], return_inverse=True)[1]
    spread = np.cov(ranks, labels.codes == direction.label, aweights=labels.weights, bias=True)
    trend = spread[0, 1] if direction.raises else -spread[0, 1]
    verdict: Verdict = "agrees" if rows >= _FEW else "too few rows"
    if trend < 0 and rows * trend**2 > _SURPRISE * spread[0, 0] * spread[1, 1]:
        verdict = "disagrees"
    return Finding(direction.line, text, rows, None, verdict)


def warn(rules: TableRules, examples: Examples) -> tuple[Finding, ...]:
    """Log the `doubts`, and give the findings."""
    for doubt in doubts(rules, examples):
        _log.warning("%s", doubt)
    return judge(consult(rules, examples), examples.classes)


def doubts(rules: TableRules, examples: Examples) -> list[InputError]:
    """Each line that the rows contradict or never meet, and each value that they lack."""
    advice, kinds = consult(rules, examples), examples.table.kinds
    causes = [(term.cause, line) for term, line in advice.terms]
    causes += [(each.cause, each.beliefs[0].line) for each in advice.rule_sets]
    notes = [(line, note) for cause, line in causes for note in _unseen(cause, advice.table)]
    for each in judge(advice, examples.classes):
        if each.verdict == "disagrees":
            share = "" if each.observed is None else f"{each.observed:.0%} of "
            seen = f"{share}{each.rows:,.0f} rows"
            notes.append((each.line, f"the data disagrees ({seen}) with {each.rule}"))
        elif each.verdict == "no rows":
            notes.append((each.line, f"no training row meets {each.rule}"))
    if not rules.is_model:
        return in_order(notes, rules.source)
    terms = tuple(term for term, _ in advice.terms)
    card = Scorecard(terms, kinds, len(examples.classes), {}, advice.derived)
    return in_order(notes, rules.source) + slips(rules, card)


def _unseen(cause: Cause, table: Table) -> Iterator[str]:
    for condition in cause:
        if isinstance(column := table[condition.column], Categories):
            for value in sorted(set(map(str, condition.values)) - set(column.levels)):
                yield unknown(f"{column.name!r} value", value, column.levels[:1000])
