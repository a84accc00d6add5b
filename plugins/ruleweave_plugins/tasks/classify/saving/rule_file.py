"""A scorecard classifier as a rule file, which is itself a model."""

import logging
from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np

from ruleweave.errors import InputError
from ruleweave.parsing import quote
from ruleweave.rules.layout import paragraph
from ruleweave.tables.conditions import Verbatim, format_name, format_number, format_value
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import cost_matrix
from ruleweave_plugins.tasks.classify.examples import check_classes
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.tally import Tally
from ruleweave_plugins.tasks.classify.models.terms import Term, format_term, used_by
from ruleweave_plugins.tasks.classify.rules.checks import slips
from ruleweave_plugins.tasks.classify.rules.expert import Expert
from ruleweave_plugins.tasks.classify.rules.syntax import ColumnLine, TargetLine
from ruleweave_plugins.tasks.classify.rules.vocabulary import TableRules, Vocabulary
from ruleweave_toolkit.formulas import format_formula

_log = logging.getLogger("ruleweave")
_TALLIES = "Training rows. For a blank or a new level, an averaged rule takes their mean."


def to_rules(classifier: Classifier) -> str:
    """The text of a rule file that predicts as the classifier does."""
    card = classifier.model
    if not isinstance(card, Scorecard):
        encoder, predictor = card.choices
        raise InputError(
            f"a model of {encoder} and {predictor} is not a sum of conditions on cells, so it has "
            "no rule file; keep it as a model file, or use the default encoder and predictor"
        )
    return rule_text(classifier)


def rule_text(classifier: Classifier) -> str:
    """All of a classifier that rules can say: for a pipeline, all but its encoder and predictor."""
    classes, model = classifier.classes, classifier.model
    card = model if isinstance(model, Scorecard) else Scorecard((), model.kinds, len(classes))
    derived = {**card.derived, **classifier.expert.derived}
    sections = {
        "Each line whose conditions hold adds to the log-odds of a class.": _heading(classifier),
        "Derived columns": (
            f"{format_name(name)} = {format_formula(formula)}"
            for name, formula in sorted(derived.items())
            if not isinstance(name, Verbatim)
        ),
        "Columns that a fit keeps monotone": (each.text(classes) for each in card.directions),
        **{title: _lines(own, classes) for title, own in term_sections(classifier).items()},
        "The expert's rules": _beliefs(classifier.expert, classes),
        _TALLIES: map(_tally, model.tallies.values()),
    }
    blocks = ([f"# {title}", *lines] for title, lines in sections.items())
    return "\n".join("\n".join(block) + "\n" for block in blocks if len(block) > 1)


def term_sections(classifier: Classifier) -> dict[str, list[Term]]:
    """The terms in the order of the file, under their headings."""
    card, sections = classifier.model, {}
    if isinstance(card, Scorecard):
        sections = {"Base": [term for term in card.terms if not term.cause], "Rules": card.rules}
        sections |= {f"Column {format_name(name)}": own for name, own in card.tables.items()}
    return sections | {"The expert's terms": list(classifier.expert.terms)}


def _heading(classifier: Classifier) -> Iterator[str]:
    classes = [format_name(name) for name in classifier.classes]
    yield f"{format_name(classifier.target)} is target {{{', '.join(classes)}}}"
    for name, kind in classifier.kinds.items():
        form = str(classifier.formats.get(name, ""))
        yield f"{format_name(name)} is {kind}" + (f" {quote(form)}" if form else "")
    if (costs := classifier.costs) is not None:
        for true, predicted in np.argwhere(costs != 1 - np.eye(len(classes))):
            amount = format_number(costs[true, predicted])
            yield f"{classes[true]} as {classes[predicted]} costs {amount}"


def _lines(terms: Iterable[Term], classes: tuple[str, ...]) -> list[str]:
    lines = [
        (format_term(term, classes), "" if term.rows is None else f"# {term.rows:,} rows")
        for term in terms
    ]
    return paragraph(lines).splitlines()


def _tally(tally: Tally) -> str:
    dated = tally.kind == "date"
    counts = (f"{format_value(v, dated)}: {format_number(n)}" for v, n in tally.rows.items())
    return f"{format_name(tally.column)} had {{{', '.join(counts)}}}"


def _beliefs(expert: Expert, classes: tuple[str, ...]) -> Iterator[str]:
    for each in expert.rule_sets:
        rows = "" if each.weight is None else f" rows {format_number(each.rows)}"
        yield from (each.text(belief, classes) + rows for belief in each.beliefs)


def from_rules(rules: TableRules) -> Classifier:
    """The classifier that a rule file describes, with a warning of each likely slip in it."""
    classifier = described(rules)
    assert isinstance(classifier.model, Scorecard)
    for slip in slips(rules, classifier.model):
        _log.warning("%s", slip)
    return classifier


def described(rules: TableRules) -> Classifier:
    """The classifier that a rule file describes."""
    targets = rules.only(TargetLine)
    if len(targets) != 1:
        cause = "a model has one line such as 'class is target {good, bad}'"
        raise InputError(cause, rules.source, targets[1].column.line if targets else None)
    classes = tuple(dict.fromkeys(map(str, targets[0].classes)))
    check_classes(classes, rules.source)
    kinds: dict[str, Kind] = {}
    vocabulary = Vocabulary(kinds, classes, rules.source)
    for line in rules.only(ColumnLine):
        if kinds.setdefault(str(line.column), cast(Kind, line.kind)) != line.kind:
            raise vocabulary.error("this column has another kind already", line.column)
    vocabulary.define(rules)
    terms = tuple(term for term, _ in vocabulary.terms(rules))
    rule_sets, directions = vocabulary.rule_sets(rules), vocabulary.directions(rules)
    tallies, derived = vocabulary.tallies(rules), vocabulary.derived
    own = used_by((term.cause for term in terms), derived)
    tallies = {name: each for name, each in tallies.items() if name in kinds or name in own}
    directions = tuple(each for each in directions if each.column in kinds or each.column in own)
    card = Scorecard(terms, kinds, len(classes), tallies, own, directions)
    for each in rule_sets:
        if not each.cause:
            cause = "a model has no prior to move; change its base, as in '-> bad += 0.5'"
            raise InputError(cause, rules.source, each.beliefs[0].line)
    tested = used_by((each.cause for each in rule_sets), derived)
    expert, target = Expert(kinds, len(classes), (), rule_sets, tested), str(targets[0].column)
    formats = {str(line.column): line.format for line in rules.only(ColumnLine)}
    matrix = cost_matrix(vocabulary.costs(rules), classes)
    return Classifier(target, classes, kinds, card, expert, matrix, formats=formats)
