"""Meeting an expert's rules with the training rows: their support, and whether the data agrees."""

import logging
import math
from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np

from ruleweave.errors import InputError, unknown
from ruleweave.tables.conditions import Cause, matches
from ruleweave.tables.table import Categories, Table
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.models.terms import Term, format_term
from ruleweave_plugins.tasks.classify.rules.expert import Belief, Blend, Expert, RuleSet
from ruleweave_plugins.tasks.classify.rules.syntax import BeliefLine, TermLine, first_name
from ruleweave_plugins.tasks.classify.rules.vocabulary import TableRules, Vocabulary

Verdict = Literal["agrees", "disagrees", "too few rows", "no rows", "not judged"]
_SURPRISE = 6.63  # the likelihood-ratio statistic that chance exceeds once in 100 times
_CLOSE = 0.05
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


def consult(rules: TableRules, examples: Examples) -> tuple[Expert, tuple[Finding, ...]]:
    """The expert that these rules make, and a finding for each line."""
    if len(rules.only(BeliefLine)) + len(rules.only(TermLine)) < len(rules.statements):
        cause = "this is a whole model, not an expert's rules; give it to predict, as the model"
        raise InputError(cause, rules.source)
    table, labels, classes = examples.table, examples.labels, examples.classes
    vocabulary = Vocabulary(table.kinds, classes, rules.source)
    terms, rule_sets, findings = [], [], []
    for term, line in vocabulary.terms(rules):
        terms.append(term := attrs.evolve(term, averaged=False))  # an expert tests raw cells
        rows = float(labels.weights[matches(term.cause, table)].sum())
        verdict: Verdict = "not judged" if rows else "no rows"
        findings.append(Finding(line, format_term(term, classes), rows, None, verdict))
    for each in vocabulary.rule_sets(rules):
        totals = labels.take(matches(each.cause, table)).totals()
        each = attrs.evolve(each, rows=float(totals.sum()))
        findings += [_judge(each, b, float(totals[b.effect]), classes) for b in each.beliefs]
        if each.cause:
            rule_sets.append(each)
        else:  # the empty cause moves the class prior, and nothing more
            prior = ((totals + 1e-9) / (totals + 1e-9).sum())[None]
            moved = Blend.of([each], len(classes)).mean(prior, np.ones((1, 1), np.bool_))
            shift = np.log(moved.clip(1e-15) / prior)[0]
            terms.append(Term((), tuple(shift.tolist())))
    findings.sort(key=lambda finding: finding.line or 0)
    return Expert(table.kinds, len(classes), tuple(terms), tuple(rule_sets)), tuple(findings)


def _judge(rule_set: RuleSet, belief: Belief, held: float, classes: tuple[str, ...]) -> Finding:
    rows, stated, text = rule_set.rows, float(belief.probability), rule_set.text(belief, classes)
    if not rows:
        return Finding(belief.line, text, 0.0, None, "no rows")
    pairs = ((held, stated), (rows - held, 1 - stated))
    surprise = 2 * sum(n * math.log(n / rows / max(p, 1e-300)) for n, p in pairs if n > 1e-9)
    is_certain = rule_set.weight is None and stated in (0, 1)
    verdict: Verdict = "agrees" if rows >= _FEW else "too few rows"
    if surprise > _SURPRISE and (is_certain or abs(held / rows - stated) > _CLOSE):
        verdict = "disagrees"
    return Finding(belief.line, text, rows, held / rows, verdict)


def warn(rules: TableRules, examples: Examples) -> tuple[Finding, ...]:
    """Log each line that the rows contradict or never meet, and each value that they lack."""
    findings = consult(rules, examples)[1]
    vocabulary = Vocabulary(examples.table.kinds, examples.classes, rules.source)
    notes = [
        (first_name(statement.cause[0].column).line, note)
        for statement in rules.statements
        if isinstance(statement, BeliefLine | TermLine)
        for note in _unseen(vocabulary.cause(statement.cause), examples.table)
    ]
    for each in findings:
        if each.verdict == "disagrees":
            seen = f"{each.observed:.0%} of {each.rows:,.0f} rows"
            notes.append((each.line, f"the data disagrees ({seen}) with {each.rule}"))
        elif each.verdict == "no rows":
            notes.append((each.line, f"no training row meets {each.rule}"))
    for line, note in sorted(notes, key=lambda pair: pair[0] or 0):
        _log.warning("%s", InputError(note, rules.source, line))
    return findings


def _unseen(cause: Cause, table: Table) -> Iterator[str]:
    for condition in cause:
        if isinstance(column := table[condition.column], Categories):
            for value in sorted(set(map(str, condition.values)) - set(column.levels)):
                yield unknown(f"{column.name!r} value", value, column.levels[:1000])
