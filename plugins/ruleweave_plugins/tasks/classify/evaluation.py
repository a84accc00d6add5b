"""Measuring a learner of tables by cross-validation, or a classifier on a test set."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ruleweave.errors import InputError, unknown
from ruleweave.tables.conditions import format_number
from ruleweave.tables.table import Categories, Column, Numbers, Table
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import cost_matrix
from ruleweave_plugins.tasks.classify.examples import Examples, read_test_examples
from ruleweave_plugins.tasks.classify.folds import (
    Codes,
    Split,
    group_splits,
    splits,
    time_splits,
)
from ruleweave_plugins.tasks.classify.held_out import (
    Evaluation,
    class_code,
    on_test_set,
    pooled,
)
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.measures import Floats
from ruleweave_plugins.tasks.classify.rules.syntax import TallyLine
from ruleweave_toolkit.spelling import find_name


@attrs.frozen(eq=False)
class Folding:
    """How rows are held out: the splits, a few words on them, and each row's group if any."""

    splits: list[Split]
    manner: str = ""
    groups: Codes | None = None
    periods: tuple[tuple[str, str], ...] = ()


def cross_validate(
    learner: Learner,
    examples: Examples,
    folds: int = 5,
    seed: int = 0,
    *,
    group: str | None = None,
    time: str | Sequence[str] = (),
    positive: str | None = None,
) -> Evaluation:
    """Predict each fold from other rows, and pool the predictions.

    Args:
        learner: What is measured. It is fitted once for each fold.
        examples: The rows, from `read_examples`.
        folds: How many folds. They are stratified, unless `group` or `time` is given.
        seed: Shuffles the rows, or the groups.
        group: A column, such as a customer's number. Rows that share its value stay in one fold,
            and the model does not see it.
        time: A column of dates or numbers, or several, as in `["year", "month"]`. Each fold is
            predicted from earlier rows alone.
        positive: The class that thresholds flag. With two classes it is by default the rarer.

    Returns:
        The `Evaluation`, with `error`, `log_loss`, `auc`, `average_precision`, `intervals`,
        `thresholds()` and, for JSON, `figures()`.

    Example:
        >>> from ruleweave import Learner, cross_validate, read_examples
        >>> examples = read_examples("tumours/tumours.csv", "diagnosis")
        >>> cross_validate(Learner(), examples).auc > 0.95
        True
    """
    folding = plan_folds(examples, folds, seed, group, [time] if isinstance(time, str) else time)
    return validate(learner, without(examples, [group] if group else []), folding, positive)


def plan_folds(
    examples: Examples, folds: int, seed: int, group: str | None, time: Sequence[str]
) -> Folding:
    """The folds that these arguments of `cross_validate` ask for."""
    if group and time:
        raise InputError("folds go by group or in time order, not both")
    if group:
        column = _column(examples.table, group)
        groups = _groups(column)
        return Folding(group_splits(groups, folds, seed), f" by {column.name}", groups)
    if time:
        columns = [_time_column(examples.table, name) for name in time]
        names = ", ".join(column.name for column in columns)
        times = _times(columns)
        parts = time_splits(times, folds)
        periods = tuple(_period(columns, times, each.test) for each in parts)
        return Folding(parts, f" in order of {names}", periods=periods)
    return Folding(splits(examples.labels, folds, seed))


def validate(
    learner: Learner, examples: Examples, folding: Folding, positive: str | None = None
) -> Evaluation:
    """Cross-validate on these folds."""

    def predict(split: Split) -> Floats:
        return learner.fit(examples.take(split.train)).proba(examples.table.take(split.test))

    if learner.rules.only(TallyLine):
        raise InputError(
            "folds would flatter a model that has learned from their rows; give a test set, or "
            "if these rows are new to it, delete the 'had' lines of its rule file",
            learner.rules.source,
        )
    costs = cost_matrix(learner.costs, examples.classes)
    if positive is not None:
        class_code(positive, examples.classes)
    found = pooled(examples.labels, examples.classes, folding.splits, predict)
    return attrs.evolve(
        found,
        costs=costs,
        method=found.method + folding.manner,
        positive=positive,
        groups=folding.groups,
        periods=folding.periods,
    )


def assess(
    classifier: Classifier,
    examples: Any,
    weights: str | None = None,
    positive: str | None = None,
) -> Evaluation:
    """Measure a classifier on rows that it has not seen.

    Args:
        classifier: From `Learner.fit` or `load_model`.
        examples: The rows, or the path of a table that has the model's target.
        weights: A column of that table that holds sample weights.
        positive: The class that thresholds flag. With two classes it is by default the rarer.

    Returns:
        The `Evaluation`. A class that the model has never met has probability 0.

    Example:
        >>> from ruleweave import Learner, assess, read_examples
        >>> model = Learner().fit(read_examples("tumours/tumours.csv", "diagnosis"))
        >>> assess(model, "tumours/tumours.csv").error < 0.05
        True
    """
    if not isinstance(examples, Examples):
        examples = read_test_examples(
            examples, classifier.target, classifier.classes, classifier.table, weights
        )
    proba, known = classifier.proba(examples.table), classifier.classes
    found = on_test_set(proba, known, examples.labels, examples.classes, classifier.costs)
    return attrs.evolve(found, positive=positive)


def without(examples: Examples, names: Sequence[str]) -> Examples:
    """The same rows, less some columns."""
    table = examples.table
    gone = {_column(table, name).name for name in names}
    return attrs.evolve(examples, table=table.select(n for n in table.by_name if n not in gone))


def _column(table: Table, name: str) -> Column:
    if (found := find_name(name, table.by_name)) is None:
        raise InputError(unknown("column", name, table.by_name))
    return table[found]


def _groups(column: Column) -> Codes:
    """Each row's group, counted from 0. A row whose cell is blank is a group by itself."""
    cells = column.codes if isinstance(column, Categories) else column.values
    keys = np.where(column.missing(), np.nan, cells)
    return np.unique(keys, return_inverse=True, equal_nan=False)[1]


def _time_column(table: Table, name: str) -> Numbers:
    column = _column(table, name)
    if isinstance(column, Categories):
        raise InputError(f"{column.name!r} holds text, but time needs dates or numbers")
    if blanks := np.count_nonzero(column.missing()):
        raise InputError(f"{column.name!r} is blank in {blanks:,} rows, which have no order")
    return column


def _period(columns: Sequence[Numbers], times: Codes, rows: Codes) -> tuple[str, str]:
    """The first and the last time of some rows."""
    first, last = (
        ", ".join(format_number(each.values[row], each.kind == "date") for each in columns)
        for row in rows[[times[rows].argmin(), times[rows].argmax()]]
    )
    return first, last


def _times(columns: Sequence[Numbers]) -> Codes:
    """The rank of each row's time, by the first column, then the second, and so on."""
    ranks: Codes = np.zeros(1, np.intp)
    for column in columns:
        distinct, own = np.unique(column.values, return_inverse=True)
        ranks = np.unique(ranks * len(distinct) + own, return_inverse=True)[1]
    return ranks
