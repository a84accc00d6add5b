"""`ruleweave rules check` for an expert's table rules, and for models written as rules."""

import os
from collections.abc import Iterator

from ruleweave.errors import InputError
from ruleweave.rules.findings import Finding, Kind
from ruleweave.tables import table
from ruleweave.tables.conditions import Cause, format_cause
from ruleweave_plugins.tasks.classify.examples import Examples, read_examples, read_test_examples
from ruleweave_plugins.tasks.classify.models.partition import partitions
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.reading.dates import read_date
from ruleweave_plugins.tasks.classify.rules.checks import slips
from ruleweave_plugins.tasks.classify.rules.findings import doubts
from ruleweave_plugins.tasks.classify.rules.syntax import (
    Arithmetic,
    BeliefLine,
    DefinitionLine,
    DirectionLine,
    Expression,
    TermLine,
    first_name,
)
from ruleweave_plugins.tasks.classify.rules.vocabulary import (
    TableRules,
    Vocabulary,
    read_table_rules,
)
from ruleweave_plugins.tasks.classify.saving.rule_file import described
from ruleweave_toolkit.formulas import extend_kinds
from ruleweave_toolkit.spelling import as_number, find_name


def check_table_rules(
    rules: str | os.PathLike[str],
    data: str | os.PathLike[str] | None = None,
    target: str | None = None,
) -> list[Finding]:
    """Find the mistakes in an expert's rules for a table, or in a model's rule file.

    Args:
        rules: Rule text, or a `Path`. A syntax error raises `InputError`.
        data: A table. With it, names are checked, and each line is compared with the rows.
        target: The table's column of classes. A model names its own.

    Returns:
        Findings, by line. Each has a `message`, a `line` and `is_error`.

    Example:
        >>> print(*check_table_rules("age < 20, age > 30 -> bad"))
        line 1: error: no row can meet age < 20, age > 30
    """
    parsed = read_table_rules(rules)
    if target and not data:
        raise InputError("a target is a column of the data; give the data too")
    if data and not (target or parsed.is_model):
        raise InputError("name the target: the column of the data that the rules predict")
    found: list[Finding] = []
    try:
        model = described(parsed) if parsed.is_model else None
    except InputError as error:
        return [_finding("conflict", error)]
    examples = None
    if model:
        vocabulary = Vocabulary(model.kinds, model.classes, parsed.source)
        assert isinstance(model.model, Scorecard)
        found += [_finding("conflict", each) for each in slips(parsed, model.model)]
        if data:
            examples = read_test_examples(data, target or model.target, model.classes, model.table)
    elif data and target:
        examples = read_examples(data, target)
        vocabulary = Vocabulary(examples.table.kinds, examples.classes, parsed.source)
    else:
        vocabulary = _implied_vocabulary(parsed)
    found += _mistakes(parsed, vocabulary, examples)
    return sorted(dict.fromkeys(found), key=lambda finding: finding.line or 0)


def _mistakes(
    rules: TableRules, vocabulary: Vocabulary, examples: Examples | None
) -> Iterator[Finding]:
    """Each line is read alone, so that one run names every unknown column and class."""
    is_sound = True
    try:
        vocabulary.define(rules)
        for line in rules.statements:
            alone = TableRules((line,), rules.source)
            try:
                vocabulary.directions(alone)
                causes = [(term.cause, at) for term, at in vocabulary.terms(alone)]
                causes += [(s.cause, s.beliefs[0].line) for s in vocabulary.rule_sets(alone)]
            except InputError as error:
                is_sound = False
                yield _finding("unknown", error)
                continue
            for cause, at in causes:
                if not _can_hold(cause, vocabulary):
                    message = f"no row can meet {format_cause(cause)}"
                    yield _finding("never", InputError(message, rules.source, at))
        if is_sound:
            vocabulary.rule_sets(rules)
            vocabulary.directions(rules)
            for doubt in doubts(rules, examples) if examples else ():
                yield _finding(
                    "unknown" if doubt.cause.startswith("unknown") else "doubtful", doubt
                )
    except InputError as error:
        yield _finding("conflict", error)


def _can_hold(cause: Cause, vocabulary: Vocabulary) -> bool:
    parts = partitions([cause], extend_kinds(vocabulary.kinds, vocabulary.derived))
    return all(part.passing(cause).any() for part in parts.values())


def _implied_vocabulary(rules: TableRules) -> Vocabulary:
    """With no table at hand, the columns and classes are those that the rules name."""
    kinds: dict[str, table.Kind] = {}
    labels = [
        line.label for line in rules.statements if isinstance(line, BeliefLine | DirectionLine)
    ]
    labels += [label for line in rules.only(TermLine) for label, _ in line.changes]
    defined = [str(line.column) for line in rules.only(DefinitionLine)]
    uses = sorted(_uses(rules), key=lambda use: ("date", "number", "text").index(use[1]))
    for name, kind in uses:
        if not find_name(name, defined):
            kinds.setdefault(name, kind)
    return Vocabulary(kinds, [*dict.fromkeys(map(str, labels)), "\0 any other"], rules.source)


def _uses(rules: TableRules) -> Iterator[tuple[str, table.Kind]]:
    """Each column that is named, and the kind that its place implies."""
    for line in rules.statements:
        if isinstance(line, DefinitionLine | DirectionLine):
            yield from _operands(line.formula if isinstance(line, DefinitionLine) else line.column)
        for test in line.cause if isinstance(line, BeliefLine | TermLine) else ():
            sides = (test.column, *test.values)
            is_ordered = test.operator[0] in "<>" or test.operator == "from"
            if not is_ordered and not any(isinstance(side, Arithmetic) for side in sides):
                yield str(test.column), "text"
            elif any(_is_date(value) for value in test.values):
                yield str(first_name(test.column)), "date"
            else:
                yield from (use for side in sides for use in _operands(side))


def _operands(expression: Expression) -> Iterator[tuple[str, table.Kind]]:
    if isinstance(expression, Arithmetic):
        yield from _operands(expression.left)
        yield from _operands(expression.right)
    elif as_number(expression) is None:
        yield str(expression), "number"


def _is_date(value: Expression) -> bool:
    is_word = not isinstance(value, Arithmetic) and as_number(value) is None
    return is_word and read_date(str(value)) is not None


def _finding(kind: Kind, error: InputError) -> Finding:
    source = None if error.source is None else str(error.source)
    return Finding(kind, error.cause, source, error.line, error.column)
