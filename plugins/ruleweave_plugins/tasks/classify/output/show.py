"""A classifier for people to read: the whole model, as nearly as can be on one page."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import (
    Cause,
    Condition,
    Verbatim,
    degree,
    format_cause,
    format_name,
    format_value,
)
from ruleweave.tables.table import Numbers, Table
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.models.influence import Influence
from ruleweave_plugins.tasks.classify.models.pipeline import Pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.tally import BLANK
from ruleweave_plugins.tasks.classify.models.terms import Term, format_term
from ruleweave_plugins.tasks.classify.rules.findings import Finding
from ruleweave_toolkit.formulas import format_formula
from ruleweave_toolkit.text_table import text_table

Floats = NDArray[np.float64]
WIDTH = 100
_NARROWEST = 24  # text is not wrapped to fewer characters than this
_FEW_CLASSES = 6  # with more, effects have one decimal
_GLUE = "\0"  # stands for a space at which no line may break
_EXPERT = "The expert's rules"


@attrs.frozen
class Section:
    """A titled table. The columns at the places in `texts` hold text, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    texts: Sequence[int] = (0,)

    def __str__(self) -> str:
        """The table with its texts wrapped, the longest first, until it fits the page."""
        rows = [self.header, *self.rows] if any(self.header) else self.rows
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for _ in range(sum(widths) + 2 * len(widths) - WIDTH):
            widest = max(self.texts, key=widths.__getitem__)
            widths[widest] -= widths[widest] > _NARROWEST
        lines: list[Sequence[str]] = []
        for row in rows:
            lines += zip_longest(*map(_wrapped, row, widths), fillvalue="")
        return f"{textwrap.fill(self.title, WIDTH)}\n{text_table(lines, self.texts, '  ')}"


def _wrapped(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    glued = re.sub(r"(?<=[:~<>=]) ", _GLUE, text)
    lines = textwrap.wrap(glued, width, subsequent_indent="  ", break_on_hyphens=False)
    return [line.replace(_GLUE, " ") for line in lines]


def show(classifier: Classifier) -> str:
    """The whole model as text."""
    parts = [*column_sections(classifier), *rule_sections(classifier), *expert_sections(classifier)]
    return "\n\n".join([textwrap.fill(headline(classifier), WIDTH), *map(str, parts)])


def headline(classifier: Classifier) -> str:
    """What the model predicts, and from how much."""
    model, classes = classifier.model, ", ".join(map(format_name, classifier.classes))
    if isinstance(model, Scorecard):
        size = _count(len(model.rules), "rule")
    else:
        size = f"{model.choices[0]} and {model.choices[1]}, over {len(model.support)} bits"
    used = f"{len(classifier.needs)} of {_count(len(classifier.kinds), 'column')}"
    return f"Predicts {format_name(classifier.target)} ({classes}) from {used}, with {size}."


def column_sections(classifier: Classifier) -> Iterator[Section]:
    """The derived columns, then the base and each column's own terms, in order of influence."""
    card, classes, shown = classifier.model, classifier.classes, shown_classes(classifier)
    if not isinstance(card, Scorecard):
        return
    derived = sorted({**card.derived, **classifier.expert.derived}.items())
    if named := [(name, each) for name, each in derived if not isinstance(name, Verbatim)]:
        rows = [[f"{format_name(name)} = {format_formula(each)}"] for name, each in named]
        yield Section("Derived columns", [""], rows)
    influence, tables = Influence(card), card.tables
    sizes = influence.ranked()
    listed = {name: _Entries.of(tables.get(name, []), influence) for name in sizes}
    base = card.base + sum(each.centre for each in listed.values())
    if len(shown) == 1:
        rows = [["(base)", "", _log_odds(base, shown[0])]]
        rows += [
            [format_name(n), f"{sizes[n]:.2f}", each.line(shown[0])] for n, each in listed.items()
        ]
        title = f"Added to the log-odds of {format_name(classes[shown[0]])}; ~ is a straight line"
        yield Section(title, ["column", "influence", "own effect"], rows, texts=(0, 2))
        return
    lines = [(["(base)", "", ""], base)]
    for name, each in listed.items():
        heading = [format_name(name), f"{sizes[name]:.2f}"]
        for label, effects in each.labelled() or [("(only in rules)", 0 * base)]:
            lines.append(([*heading, label], effects))
            heading = ["", ""]
    title = "Added to the score of each class; ~ is a straight line from the point above"
    yield from _by_class(title, ["column", "influence", "at"], (0, 2), lines, classes)


@attrs.frozen(eq=False)
class _Entries:
    """A column's own terms: its ramps as the `points` of a curve, less its mean, and the rest."""

    points: list[tuple[str, Floats]]
    steps: list[tuple[str, Floats]]
    centre: Floats

    @classmethod
    def of(cls, terms: list[Term], influence: Influence) -> "_Entries":
        ramps, centre = [term for term in terms if term.is_ramp], np.zeros(influence.card.classes)
        steps: dict[Cause, Floats] = {}
        for term in terms:
            if not term.is_ramp:
                steps[term.cause] = steps.get(term.cause, 0.0) + np.array(term.effects)
        points = []
        if ramps:
            name, dated = ramps[0].columns[0], ramps[0].cause[0].dated
            knots = sorted({float(end) for term in ramps for end in term.cause[0].values})
            cells = Table.of(Numbers(name, np.array(knots)))
            degrees = np.column_stack([degree(term.cause, cells) for term in ramps])
            curve = degrees @ np.array([term.effects for term in ramps])
            tally = influence.card.tallies.get(name)
            if tally and all(term.averaged for term in ramps):
                centre += sum(influence.mean(t.factors[0]) * np.array(t.effects) for t in ramps)
                if BLANK in tally.rows:
                    blank = (Condition(name, "is missing"),)
                    steps[blank] = steps.get(blank, 0.0) - centre
            labels = (format_value(knot, dated) for knot in knots)
            points = list(zip(labels, curve - centre, strict=True))
        return cls(points, [(_label(cause), each) for cause, each in steps.items()], centre)

    def line(self, label: int) -> str:
        """The entries for one class."""
        curve = " ~ ".join(f"{at}: {_log_odds(each, label)}" for at, each in self.points)
        steps = (f"{at}: {_log_odds(each, label)}" for at, each in self.steps)
        return "; ".join(filter(None, [curve, *steps])) or "(only in rules)"

    def labelled(self) -> list[tuple[str, Floats]]:
        """One entry a line."""
        joined = [(f"~ {at}", each) for at, each in self.points[1:]]
        return [*self.points[:1], *joined, *self.steps]


def _label(cause: Cause) -> str:
    """Conditions on one column, without its name."""
    if len(cause) == 1 and cause[0].operator in ("=", "in") and isinstance(cause[0].values[0], str):
        return ", ".join(map(format_value, cause[0].values))
    name = format_name(cause[0].column)
    return ", ".join(str(each).removeprefix(name).strip() for each in cause)


def rule_sections(classifier: Classifier) -> Iterator[Section]:
    """The rules; for a pipeline, its bits."""
    model, classes, shown = classifier.model, classifier.classes, shown_classes(classifier)
    if isinstance(model, Pipeline):
        yield from _bit_sections(model, classes)
        return
    title, ramps = "Rules, each added where it holds", '; "from a to b" holds 0% at a and 100% at b'
    title += ramps * any(each.operator == "from" for term in model.rules for each in term.cause)
    narrow, broad = [], []
    for term in model.rules:
        cells, effects = [format_cause(term.cause), _rows(term)], np.array(term.effects)
        if len(shown) == 1:
            narrow.append([*cells, _log_odds(effects, shown[0])])
        elif np.count_nonzero(effects) <= len(classes) // 2:
            narrow.append([*cells, _changes(effects, classes)])
        else:
            broad.append((cells, effects))
    if narrow:
        yield Section(title, ["if", "rows", "effect"], narrow, (0,) if len(shown) == 1 else (0, 2))
    if broad:
        yield from _by_class(title, ["if", "rows"], (0,), broad, classes)


def _by_class(
    title: str,
    header: list[str],
    texts: Sequence[int],
    lines: list[tuple[list[str], Floats]],
    classes: Sequence[str],
) -> Iterator[Section]:
    """A table with a figure for each class, in as many bands of classes as the page needs."""
    names, decimals = list(map(format_name, classes)), 2 if len(classes) <= _FEW_CLASSES else 1
    figures = [[f"{value:+z.{decimals}f}" for value in effects] for _, effects in lines]
    cells = [header, *(each for each, _ in lines)]
    room = WIDTH - sum(min(max(map(len, own)), _NARROWEST) + 2 for own in zip(*cells, strict=True))
    width = max(len(figure) for row in figures for figure in row)
    legends = [""] * len(names)
    if sum(max(len(name), width) + 2 for name in names) > room:
        legends = [f"#{number} is {name}" for number, name in enumerate(names, 1)]
        names = [f"#{number}" for number in range(1, len(names) + 1)]
    size = max(1, room // (width + 2)) if legends[0] else len(names)
    for band in (slice(start, start + size) for start in range(0, len(names), size)):
        rows = [[*own, *row[band]] for own, row in zip(cells[1:], figures, strict=True)]
        legend = f" ({', '.join(legends[band])})" if legends[0] else ""
        yield Section(title + legend, [*header, *names[band]], rows, texts)


def shown_classes(classifier: Classifier) -> list[int]:
    """The classes that effects are given for: all, or one of two."""
    if len(classifier.classes) > 2 or not isinstance(classifier.model, Scorecard):
        return list(range(len(classifier.classes)))
    terms = [term for term in classifier.model.terms if len(term.columns) < 2]
    return [int(sum(bool(term.effects[1]) - bool(term.effects[0]) for term in terms) >= 0)]


def _log_odds(effects: Floats, label: int) -> str:
    """An effect on the log-odds of one of two classes."""
    return f"{effects[label] - effects[1 - label]:+z.2f}"


def expert_sections(classifier: Classifier) -> Iterator[Section]:
    """The expert's rules, with what the training rows said of them if that is known."""
    expert, classes = classifier.expert, classifier.classes
    if classifier.findings:
        yield findings_section(classifier.findings)
    elif expert:
        lines = [[format_term(term, classes), ""] for term in expert.terms]
        for each in expert.rule_sets:
            lines += [[each.text(belief, classes), f"{each.rows:,.0f}"] for belief in each.beliefs]
        yield Section(f"{_EXPERT}, applied last", ["rule", "rows"], lines)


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
    return Section(_EXPERT, header, lines)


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
    yield Section(title, ["if", "rows", "effect"], lines, texts=(0, 2))


def _changes(effects: Iterable[float], classes: Sequence[str]) -> str:
    pairs = zip(classes, effects, strict=True)
    return ", ".join(f"{format_name(n)}: {e:+.2f}" for n, e in pairs if abs(e) >= 0.005) or "none"


def _rows(term: Term) -> str:
    return "" if term.rows is None else f"{term.rows:,}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
