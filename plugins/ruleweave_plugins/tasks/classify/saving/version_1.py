"""Reading version 1 of the model file, which held terms as JSON rather than as rules."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, get_args

from ruleweave.rules.numbers import MAX_WEIGHT, check_rule_set
from ruleweave.tables.conditions import Cause, Condition, Operator
from ruleweave.tables.contracts import State
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import cost_matrix
from ruleweave_plugins.tasks.classify.examples import MAX_CLASSES
from ruleweave_plugins.tasks.classify.models.pipeline import load_pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.models.tally import BLANK, MAX_ROWS, Tally
from ruleweave_plugins.tasks.classify.models.terms import MAX_EFFECT, Term
from ruleweave_plugins.tasks.classify.rules.expert import MAX_RULE_SETS, Belief, Expert, RuleSet


def from_version_1(state: State) -> Classifier:
    """A stored classifier. It raises ValueError or the like if the state is damaged."""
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
    )


def _require(sound: object, what: str) -> None:
    if not sound:
        raise ValueError(f"bad {what}")


def _cause(state: Any, kinds: Mapping[str, Kind]) -> Cause:
    conditions = []
    for column, operator, stored in state:
        kind = kinds[column]
        values: Any = tuple(map(str if kind == "text" else float, stored))
        _require(operator in get_args(Operator) and operator != "from", "operator")
        _require(
            operator[0] not in "<>" if kind == "text" else all(map(math.isfinite, values)), "test"
        )
        conditions.append(Condition.of(column, kind, operator, values))
    return tuple(conditions)


def _term(state: State, kinds: Mapping[str, Kind], classes: int) -> Term:
    effects, rows = tuple(map(float, state["effects"])), state["rows"]
    _require(len(effects) == classes and all(abs(e) <= MAX_EFFECT for e in effects), "effects")
    rows = None if rows is None else int(rows)
    return Term(_cause(state["cause"], kinds), effects, rows, bool(state.get("averaged")))


def _tally(name: str, kind: Kind, pairs: Any) -> Tally:
    rows = {str(v) if kind == "text" or v == BLANK else float(v): float(n) for v, n in pairs}
    _require(any(rows.values()) and all(0 <= n <= MAX_ROWS for n in rows.values()), "tally")
    return Tally(name, kind, rows)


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
