"""A language as JSON values and arrays, and the checks on one that comes from a file."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ruleweave.grids.bits import Variable
from ruleweave.grids.relations import (
    MAX_AXES,
    MAX_MEMBERS,
    MAX_SHIFT,
    Expression,
    State,
)
from ruleweave_plugins.learners.reexpression.language import Language
from ruleweave_plugins.learners.reexpression.parse import (
    MAX_EXPRESSIONS,
    MAX_EXTENT,
    MAX_IMPLICATIONS,
    MAX_LEAVES,
)
from ruleweave_plugins.learners.reexpression.reduction import Reduction, Slots, in_states, used_up
from ruleweave_toolkit.binarise import load_binariser


def state_of(language: Language) -> dict[str, Any]:
    """Rows of `members` are (expression, is context, variable, value, *shift)."""
    members = [
        (index, is_context, variable, value, *shift)
        for index, expression in enumerate(language.expressions)
        for is_context, states in enumerate((expression.members, expression.context))
        for variable, shift, value in states
    ]
    implications = [
        (index, *slots)
        for index, reduction in enumerate(language.reductions)
        for slots in reduction.implications
    ]
    return {
        "axes": list(language.axes),
        "inputs": [
            [v.name, v.source, v.exclusive, list(v.lacks), v.prior] for v in language.inputs
        ],
        "members": np.array(members, np.int32).reshape(-1, 4 + len(language.axes)),
        "implications": np.array(implications, np.int32).reshape(-1, 5),
        "saves": np.array([expression.saves for expression in language.expressions], np.float64),
        "excludes": language.excludes,
        **({"binariser": language.binariser.state()} if language.binariser else {}),
    }


def load(state: Mapping[str, Any]) -> Language:
    """Rebuild a language. Raises ValueError if it is damaged."""
    try:
        language = _unchecked(state)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"the expressions are malformed: {error!r}") from None
    check(language)
    if "binariser" in state:
        return attrs.evolve(language, binariser=load_binariser(state["binariser"]))
    return language


def _unchecked(state: Mapping[str, Any]) -> Language:
    inputs = tuple(
        Variable(str(name), str(source), bool(exclusive), tuple(lacks), float(prior))
        for name, source, exclusive, lacks, prior in state["inputs"]
    )
    saves = [float(each) for each in state["saves"][: MAX_EXPRESSIONS + 1]]
    states: list[tuple[list[State], list[State]]] = [([], []) for _ in saves]
    for index, is_context, variable, value, *shift in _rows(state["members"], MAX_MEMBERS):
        states[index][is_context].append(State(variable, tuple(shift), value))
    implications: list[list[Slots]] = [[] for _ in saves]
    for index, *slots in _rows(state["implications"], MAX_IMPLICATIONS):
        implications[index].append(Slots(*slots))
    expressions = tuple(
        Expression(len(inputs) + index, tuple(members), tuple(context), saves[index])
        for index, (members, context) in enumerate(states)
    )
    reductions = tuple(Reduction(tuple(each), bool(state["excludes"])) for each in implications)
    return Language(tuple(map(str, state["axes"])), inputs, expressions, reductions)


def _rows(array: Any, most: int) -> Any:
    _require(array.ndim == 2 and array.dtype.kind == "i", "expected a table of integers")
    _require(len(array) <= most * MAX_EXPRESSIONS and array.shape[1] < 10, "a table is too large")
    return array.tolist()


def check(language: Language) -> None:
    """Raise ValueError unless compiled code can trust the language's indices and sizes."""
    check_expressions(language.axes, language.inputs, language.expressions)
    for low, high in language.geometry.boxes:
        _require(max(map(int.__sub__, high, low)) < MAX_EXTENT, "an expression is too long")
    _require(max(language.geometry.reach) <= MAX_SHIFT, "an expression is too spread out")
    for expression, reduction in zip(language.expressions, language.reductions, strict=True):
        _check_reduction(expression, reduction)


def check_expressions(
    axes: Sequence[str], inputs: Sequence[Variable], expressions: Sequence[Expression]
) -> None:
    _require(1 <= len(set(axes)) == len(axes) <= MAX_AXES, "the axes are unusable")
    _require(len(expressions) <= MAX_EXPRESSIONS, "there are too many expressions")
    for each in inputs:
        is_known = all(axis in axes and each.lacks.count(axis) == 1 for axis in each.lacks)
        _require(is_known and 0 <= each.prior <= 1, f"{each.name!r} is malformed")
    lacks, leaves = [set(each.lacks) for each in inputs], [1] * len(inputs)
    for index, (variable, members, context, saves) in enumerate(expressions, len(inputs)):
        states = members + context
        _require(variable == index and math.isfinite(saves), "an expression is misnumbered")
        _require(bool(members) and 2 <= len(states) <= MAX_MEMBERS, "wrong number of members")
        for older, shift, value in states:
            _require(0 <= older < index and value in (0, 1), "a member is out of range")
            _require(len(shift) == len(axes), "a shift has the wrong axes")
        places = [member[:2] for member in members]
        _require(places == sorted(set(places)) and not any(places[0][1]), "members out of order")
        lacks.append(own := lacks[members[0].variable])
        _require(all(lacks[member.variable] == own for member in members), "members' axes differ")
        _require(all(lacks[each.variable] > own for each in context), "a context lacks no axis")
        leaves.append(sum(leaves[member.variable] if member.value else 1 for member in members))
        _require(leaves[-1] <= MAX_LEAVES, "an expression has too many leaves")


def _check_reduction(expression: Expression, reduction: Reduction) -> None:
    _require(len(reduction.implications) <= MAX_IMPLICATIONS, "there are too many implications")
    places = {member[:2] for member in expression.members}
    places.add((expression.variable, expression.members[0].shift))
    for slots in reduction.implications:
        _require(all(0 <= part < 128 for part in slots), "an implication is out of range")
        try:
            fault = in_states(slots, expression).fault(places)
        except KeyError:
            fault = "an implication names no member"
        _require(fault is None, str(fault))
    if reduction.excludes:
        _require(set(used_up(expression)) <= set(reduction.implications), "members not used up")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
