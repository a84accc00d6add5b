"""A classifier for people to read: its rules, and one small table for each column."""

from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from ruleweave.tables.conditions import format_cause, format_name
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.models.pipeline import Pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard, Term, format_term
from ruleweave_plugins.tasks.classify.rules.findings import Finding
from ruleweave_toolkit.text_table import text_table

_WIDEST = 64


@attrs.frozen
class Section:
    """A titled table. The first column holds text, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        left = 0
        if max(len(line[0]) for line in lines) > _WIDEST:  # last, it pushes nothing out of line
            lines, left = [[*figures, text] for text, *figures in lines], len(self.header) - 1
        return f"{self.title}\n{text_table(lines, [left], '  ')}"


def show(classifier: Classifier) -> str:
    """The whole model as text."""
    parts = [*rule_sections(classifier), *column_sections(classifier)]
    return "\n\n".join([headline(classifier), *map(str, [*parts, *expert_sections(classifier)])])


def headline(classifier: Classifier) -> str:
    """What the model predicts, and from how much."""
    model, classes = classifier.model, ", ".join(map(format_name, classifier.classes))
    if isinstance(model, Scorecard):
        size = f"{_count(len(model.rules), 'rule')} and {_count(len(model.tables), 'table')}"
    else:
        size = f"{model.choices[0]} and {model.choices[1]}, over {len(model.support)} bits"
    used = f"{len(classifier.needs)} of {_count(len(classifier.kinds), 'column')}"
    return f"Predicts {format_name(classifier.target)} ({classes}) from {used}, with {size}."


def rule_sections(classifier: Classifier) -> Iterator[Section]:
    """The base and the rules; for a pipeline, its bits."""
    model, classes = classifier.model, classifier.classes
    if isinstance(model, Pipeline):
        yield from _bit_sections(model, classes)
        return
    rows = sum(term.rows or 0 for term in model.terms if not term.cause) or None
    base = Term((), tuple(model.base), rows)
    lines = [
        [format_cause(term.cause) or "(every row)", _rows(term), _changes(term.effects, classes)]
        for term in (base, *model.rules)
    ]
    title = "Each rule that holds adds its effect to the log-odds of a class"
    yield Section(title, ["if", "rows", "effect"], lines)


def column_sections(classifier: Classifier) -> Iterator[Section]:
    """The tables, the most influential first."""
    shown = shown_classes(classifier)
    header = ["", "rows", *(format_name(classifier.classes[label]) for label in shown)]
    for name, terms in ranked_tables(classifier).items():
        lines = [
            [
                format_cause(term.cause),
                _rows(term),
                *(f"{e:+z.2f}" for e in effects_of(term, shown)),
            ]
            for term in terms
        ]
        yield Section(f"Column {format_name(name)}", header, lines)


def ranked_tables(classifier: Classifier) -> dict[str, list[Term]]:
    """Each column's terms, by the mean size of their effect."""
    tables = classifier.model.tables if isinstance(classifier.model, Scorecard) else {}

    def influence(name: str) -> float:
        return sum((t.rows or 1) * (max(t.effects) - min(t.effects)) for t in tables[name])

    return {name: tables[name] for name in sorted(tables, key=influence, reverse=True)}


def shown_classes(classifier: Classifier) -> list[int]:
    """The classes that tables give effects for: all, or one of two."""
    if len(classifier.classes) > 2 or not isinstance(classifier.model, Scorecard):
        return list(range(len(classifier.classes)))
    terms = [term for term in classifier.model.terms if len(term.columns) < 2]
    return [int(sum(bool(term.effects[1]) - bool(term.effects[0]) for term in terms) >= 0)]


def effects_of(term: Term, shown: list[int]) -> Sequence[float]:
    """A term's effect on the log-odds of each shown class."""
    if len(shown) > 1:
        return term.effects
    return [term.effects[shown[0]] - term.effects[1 - shown[0]]]


def expert_sections(classifier: Classifier) -> Iterator[Section]:
    """The expert's rules, with what the training rows said of them if that is known."""
    expert, classes = classifier.expert, classifier.classes
    if classifier.findings:
        yield findings_section(classifier.findings)
    elif expert:
        lines = [[format_term(term, classes), ""] for term in expert.terms]
        for each in expert.rule_sets:
            lines += [[each.text(belief, classes), f"{each.rows:,.0f}"] for belief in each.beliefs]
        yield Section("The expert's rules, applied last", ["rule", "rows"], lines)


def findings_section(findings: Iterable[Finding]) -> Section:
    """Each line of the expert's, its support, and whether the data agrees."""
    lines = [
        [
            *(each.rule, str(each.line), f"{each.rows:,.0f}"),
            *("" if each.observed is None else f"{each.observed:.0%}", each.verdict),
        ]
        for each in findings
    ]
    header = ["rule", "line", "rows", "observed", "data"]
    return Section("The expert's rules, applied last", header, lines)


def _bit_sections(model: Pipeline, classes: Sequence[str]) -> Iterator[Section]:
    if (effects := model.effects) is None:
        lines = [[name, f"{n:,}"] for name, n in zip(model.names, model.support, strict=True)]
        yield Section("Bits: the predictor does not say how it weighs them", ["if", "rows"], lines)
        return
    contrast = effects.one - effects.zero
    order = np.argsort(-np.ptp(contrast, axis=1) * model.support, kind="stable")
    lines = [["(every row)", "", _changes(effects.base - effects.base.min(), classes)]]
    for bit in order[model.support[order] > 0]:
        changes = _changes(contrast[bit] - np.sort(contrast[bit])[(len(classes) - 1) // 2], classes)
        lines.append([model.names[bit], f"{model.support[bit]:,}", changes])
    title = "Bits: what each adds to the log-odds of a class by being 1 rather than 0"
    yield Section(title, ["if", "rows", "effect"], lines)


def _changes(effects: Iterable[float], classes: Sequence[str]) -> str:
    pairs = zip(classes, effects, strict=True)
    return ", ".join(f"{format_name(n)} {e:+.2f}" for n, e in pairs if abs(e) >= 0.005) or "none"


def _rows(term: Term) -> str:
    return "" if term.rows is None else f"{term.rows:,}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
