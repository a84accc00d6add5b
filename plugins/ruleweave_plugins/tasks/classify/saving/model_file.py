"""Saving and loading classifiers. A file is checked as it is read, and never runs code."""

import math
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, get_args

import attrs

from ruleweave.archive import flatten, read_archive, unflatten, write_archive
from ruleweave.errors import InputError
from ruleweave.files import locate
from ruleweave.rules.numbers import MAX_WEIGHT, check_rule_set
from ruleweave.tables.conditions import Cause, Condition, Operator
from ruleweave.tables.contracts import State
from ruleweave.tables.formats import Format
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import cost_matrix
from ruleweave_plugins.tasks.classify.examples import MAX_CLASSES
from ruleweave_plugins.tasks.classify.models.pipeline import load_pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import MAX_EFFECT, Scorecard, Term
from ruleweave_plugins.tasks.classify.models.tally import BLANK, MAX_ROWS, Tally
from ruleweave_plugins.tasks.classify.rules.expert import MAX_RULE_SETS, Belief, Expert, RuleSet
from ruleweave_plugins.tasks.classify.rules.findings import Finding
from ruleweave_plugins.tasks.classify.rules.vocabulary import read_table_rules
from ruleweave_plugins.tasks.classify.saving.rule_file import from_rules

KIND, VERSION = "model", 1


def save_model(classifier: Classifier, path: Path | str) -> None:
    """Write a model file, whole or not at all."""
    write_archive(Path(path), KIND, VERSION, *flatten(state_of(classifier)))


def load_model(path: Path | str) -> Classifier:
    """Read a model file, or a rule file that describes a whole model."""
    path = locate(path)
    if path.is_file() and not _is_archive(path):
        if path.suffix.lower() in (".csv", ".tsv"):
            raise InputError("this is a table, not a model; the model comes first", path)
        return from_rules(read_table_rules(path))
    with read_archive(path, KIND, VERSION) as (header, arrays):
        return from_state(unflatten(header, arrays))


def _is_archive(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"PK\3\4"
    except OSError:
        return True  # reading it as one gives the reason


def state_of(classifier: Classifier) -> State:
    """A classifier as JSON values and arrays."""
    model, expert = classifier.model, classifier.expert
    if isinstance(model, Scorecard):
        own: State = {"scorecard": list(map(_term_state, model.terms))}
    else:
        own = {"pipeline": model.state()}
    return {
        "target": classifier.target,
        "classes": classifier.classes,
        "kinds": list(classifier.kinds.items()),
        "formats": [[name, str(form)] for name, form in classifier.formats.items()],
        **own,
        "tallies": [[name, list(each.rows.items())] for name, each in model.tallies.items()],
        "expert_terms": list(map(_term_state, expert.terms)),
        "rule_sets": list(map(_rule_set_state, expert.rule_sets)),
        "costs": classifier.costs,
        "findings": [attrs.asdict(finding) for finding in classifier.findings],
    }


def from_state(state: State) -> Classifier:
    """The inverse of `state_of`. It raises ValueError or the like if the state is damaged."""
    classes = tuple(map(str, state["classes"]))
    kinds: dict[str, Kind] = {str(name): kind for name, kind in state["kinds"]}
    _require(2 <= len(set(classes)) == len(classes) <= MAX_CLASSES, "classes")
    _require(set(kinds.values()) <= set(get_args(Kind)), "kinds of columns")
    _require(len(state["rule_sets"]) <= MAX_RULE_SETS, "number of rule sets")
    count = len(classes)

    def terms(key: str) -> tuple[Term, ...]:
        return tuple(_term(each, kinds, count) for each in state[key])

    tallies = {name: _tally(name, kinds[name], rows) for name, rows in state.get("tallies", ())}
    return Classifier(
        str(state["target"]),
        classes,
        kinds,
        load_pipeline(state["pipeline"], kinds, count, tallies)
        if "pipeline" in state
        else Scorecard(terms("scorecard"), kinds, count, tallies),
        Expert(
            kinds,
            count,
            terms("expert_terms"),
            tuple(_rule_set(each, kinds, count) for each in state["rule_sets"]),
        ),
        cost_matrix(state["costs"], classes),
        tuple(map(_finding, state["findings"])),
        {str(name): Format.parse(str(text)) for name, text in state.get("formats", ())},
    )


def _require(sound: object, what: str) -> None:
    if not sound:
        raise ValueError(f"bad {what}")


def _cause_state(cause: Cause) -> list[Any]:
    return [[each.column, each.operator, each.values] for each in cause]


def _cause(state: Any, kinds: Mapping[str, Kind]) -> Cause:
    conditions = []
    for column, operator, stored in state:
        kind = kinds[column]
        values: Any = tuple(map(str if kind == "text" else float, stored))
        _require(operator in get_args(Operator), "operator")
        _require(
            operator[0] not in "<>" if kind == "text" else all(map(math.isfinite, values)), "test"
        )
        conditions.append(Condition.of(column, kind, operator, values))
    return tuple(conditions)


def _term_state(term: Term) -> State:
    return attrs.asdict(term, recurse=False) | {"cause": _cause_state(term.cause)}


def _term(state: State, kinds: Mapping[str, Kind], classes: int) -> Term:
    effects, rows = tuple(map(float, state["effects"])), state["rows"]
    _require(len(effects) == classes and all(abs(e) <= MAX_EFFECT for e in effects), "effects")
    rows = None if rows is None else int(rows)
    return Term(_cause(state["cause"], kinds), effects, rows, bool(state.get("averaged")))


def _tally(name: str, kind: Kind, pairs: Any) -> Tally:
    rows = {str(v) if kind == "text" or v == BLANK else float(v): float(n) for v, n in pairs}
    _require(any(rows.values()) and all(0 <= n <= MAX_ROWS for n in rows.values()), "tally")
    return Tally(name, kind, rows)


def _rule_set_state(rule_set: RuleSet) -> State:
    beliefs = [[b.effect, *b.probability.as_integer_ratio(), b.line] for b in rule_set.beliefs]
    cause = _cause_state(rule_set.cause)
    return {"cause": cause, "beliefs": beliefs, "weight": rule_set.weight, "rows": rule_set.rows}


def _rule_set(state: State, kinds: Mapping[str, Kind], classes: int) -> RuleSet:
    weight, rows = None if state["weight"] is None else float(state["weight"]), float(state["rows"])
    beliefs = tuple(
        Belief(int(effect), Fraction(int(above), int(below)), weight, line and int(line))
        for effect, above, below, line in state["beliefs"]
    )
    _require(
        beliefs and all(0 <= b.effect < classes and b.probability >= 0 for b in beliefs), "rule"
    )
    _require(0 <= rows < math.inf and (weight is None or 0 < weight <= MAX_WEIGHT), "weight")
    check_rule_set(beliefs)
    return RuleSet(_cause(state["cause"], kinds), beliefs, rows)


def _finding(state: State) -> Finding:
    line, observed, verdict = state["line"], state["observed"], state["verdict"]
    _require(isinstance(verdict, str), "verdict")
    observed = None if observed is None else float(observed)
    return Finding(line and int(line), str(state["rule"]), float(state["rows"]), observed, verdict)
