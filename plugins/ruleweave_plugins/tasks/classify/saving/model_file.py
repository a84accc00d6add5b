"""Saving and loading classifiers. A file is checked as it is read, and never runs code."""

from os import PathLike
from pathlib import Path
from typing import get_args

import attrs

from ruleweave.archive import flatten, read_archive, unflatten, write_archive
from ruleweave.errors import InputError
from ruleweave.files import locate
from ruleweave.tables.contracts import State
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.models.pipeline import Pipeline, load_pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.rules.expert import Expert
from ruleweave_plugins.tasks.classify.rules.findings import Finding, Verdict
from ruleweave_plugins.tasks.classify.rules.syntax import TABLE_RULES
from ruleweave_plugins.tasks.classify.rules.vocabulary import TableRules, read_table_rules
from ruleweave_plugins.tasks.classify.saving.rule_file import (
    described,
    from_rules,
    rule_text,
    term_sections,
    to_rules,
)
from ruleweave_plugins.tasks.classify.saving.version_1 import from_version_1

KIND, VERSION = "model", 2


def save_model(classifier: Classifier, path: Path | str) -> None:
    """Write a model file, whole or not at all. It holds no code.

    Args:
        classifier: A model from `Learner.fit` or `load_model`.
        path: Where to write. A file that is there is replaced only if ruleweave wrote it.

    Example:
        >>> from ruleweave import Learner, read_examples, save_model
        >>> examples = read_examples({"size": [1, 2, 8, 9] * 9, "fits": [*"nnyy"] * 9}, "fits")
        >>> save_model(Learner().fit(examples), "fits.model")
    """
    write_archive(Path(path), KIND, VERSION, *flatten(state_of(classifier)))


def load_model(path: Path | str) -> Classifier:
    """Read a model. Loading never runs code from the file.

    Args:
        path: A model file of this or any earlier version, or a rule file that is a whole model.

    Returns:
        A classifier. Its `predict` and `proba` take a table's path, a DataFrame or a mapping.

    Raises:
        InputError: If the file is missing, damaged or no model.

    Example:
        >>> from ruleweave import Learner, load_model, read_examples, save_model
        >>> examples = read_examples({"size": [1, 2, 8, 9] * 9, "fits": [*"nnyy"] * 9}, "fits")
        >>> save_model(Learner().fit(examples), "fits.model")
        >>> load_model("fits.model").predict({"size": [1, 9]})
        ['n', 'y']
    """
    path = locate(path)
    if path.is_file() and not _is_archive(path):
        if path.suffix.lower() in (".csv", ".tsv"):
            raise InputError("this is a table, not a model; the model comes first", path)
        return from_rules(read_table_rules(path))
    with read_archive(path, KIND, VERSION) as (header, arrays):
        return from_state(unflatten(header, arrays))


def read_rules(rules: str | PathLike[str] | None) -> TableRules:
    """Parse rule text or a rule file. A model file stands for the rule file of its model."""
    if isinstance(rules, PathLike) and (path := locate(rules)).is_file() and _is_archive(path):
        return TableRules(tuple(TABLE_RULES.parse(to_rules(load_model(path)))), path)
    return read_table_rules(rules)


def _is_archive(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"PK\3\4"
    except OSError:
        return True  # reading it as one gives the reason


def state_of(classifier: Classifier) -> State:
    """A classifier's rule file, and as JSON values and arrays whatever rules do not say."""
    model, rule_sets = classifier.model, classifier.expert.rule_sets
    return {
        "rules": rule_text(classifier),
        "rows": [term.rows for terms in term_sections(classifier).values() for term in terms],
        "lines": [[belief.line for belief in each.beliefs] for each in rule_sets],
        "findings": [attrs.asdict(finding) for finding in classifier.findings],
        **({"pipeline": model.state()} if isinstance(model, Pipeline) else {}),
    }


def from_state(state: State) -> Classifier:
    """The inverse of `state_of`. It raises ValueError or the like if the state is damaged."""
    classifier = _from_version_2(state) if "rules" in state else from_version_1(state)
    return attrs.evolve(classifier, findings=tuple(map(_finding, state["findings"])))


def _from_version_2(state: State) -> Classifier:
    classifier = described(TableRules(tuple(TABLE_RULES.parse(str(state["rules"])))))
    card, expert = classifier.model, _numbered(classifier.expert, state["lines"])
    assert isinstance(card, Scorecard)
    if "pipeline" in state:
        pipeline = load_pipeline(state["pipeline"], card.kinds, card.classes, card.tallies)
        expert = attrs.evolve(expert, terms=card.terms, derived={**card.derived, **expert.derived})
        return attrs.evolve(classifier, model=pipeline, expert=expert)
    pairs = zip(card.terms, state["rows"], strict=True)
    terms = tuple(attrs.evolve(term, rows=rows and int(rows)) for term, rows in pairs)
    return attrs.evolve(classifier, model=attrs.evolve(card, terms=terms), expert=expert)


def _numbered(expert: Expert, lines: list[list[int | None]]) -> Expert:
    """The expert, with the line numbers of the expert's own file."""
    rule_sets = []
    for each, numbers in zip(expert.rule_sets, lines, strict=True):
        pairs = zip(each.beliefs, numbers, strict=True)
        beliefs = tuple(attrs.evolve(belief, line=line and int(line)) for belief, line in pairs)
        rule_sets.append(attrs.evolve(each, beliefs=beliefs))
    return attrs.evolve(expert, rule_sets=tuple(rule_sets))


def _finding(state: State) -> Finding:
    line, observed, verdict = state["line"], state["observed"], state["verdict"]
    if verdict not in get_args(Verdict):
        raise ValueError("bad verdict")
    observed = None if observed is None else float(observed)
    return Finding(line and int(line), str(state["rule"]), float(state["rows"]), observed, verdict)
