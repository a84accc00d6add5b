"""Rebuilding a language from its `state`, and the checks on one that comes from a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ruleweave.grids.bits import Variable
from ruleweave.grids.relations import MAX_AXES, MAX_MEMBERS, MAX_SHIFT, Expression, State
from ruleweave_plugins.learners.reexpression.language import Language
from ruleweave_plugins.learners.reexpression.reduction import (
    MAX_IMPLICATIONS,
    Reduction,
    Slots,
    in_states,
    kind_of,
    used_up,
)
from ruleweave_toolkit.binarise import load_binariser

MAX_LEAVES = 1_000_000_000
"""No grid has more cells, so only a damaged file has a larger pattern."""


def load(state: Mapping[str, Any]) -> Language:
    """Rebuild a language. Raises ValueError if it is damaged."""
    try:
        language = _unchecked(state)
        check(language)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"the expressions are malformed: {error!r}") from None
    if "binariser" in state:
        return attrs.evolve(language, binariser=load_binariser(state["binariser"]))
    return language


def _unchecked(state: Mapping[str, Any]) -> Language:
    inputs = tuple(
        Variable(str(name), str(source), bool(exclusive), tuple(lacks), float(prior))
        for name, source, exclusive, lacks, prior in state["inputs"]
    )
    axes, saves = tuple(map(str, state["axes"])), state["saves"].astype(np.float64)
    _require(saves.ndim == 1, "expected one saving for each expression")
    members, table = _table(state["members"], 4 + len(axes)), _table(state["implications"], 5)
    implications: list[list[tuple[int, ...]]] = [[] for _ in saves]
    for index, *slots in table.tolist():
        implications[index].append(tuple(slots))
    distinct = {
        each: Reduction(tuple(Slots(*slots) for slots in each), bool(state["excludes"]))
        for each in set(map(tuple, implications))
    }
    reductions = tuple(distinct[tuple(each)] for each in implications)
    return Language(axes, inputs, members, saves, reductions)


def _table(array: Any, columns: int) -> Any:
    is_table = array.shape[1:] == (columns,) and array.dtype == np.int32
    _require(is_table, "expected a table of integers")
    return np.ascontiguousarray(array)


def check(language: Language) -> None:
    """Raise ValueError unless compiled code can trust the language's indices and sizes."""
    axes, numbers = language.axes, language.members[:, :2].astype(np.int64)
    _require(1 <= len(set(axes)) == len(axes) <= MAX_AXES, "the axes are unusable")
    for each in language.inputs:
        is_known = all(axis in axes and each.lacks.count(axis) == 1 for axis in each.lacks)
        _require(is_known and 0 <= each.prior <= 1, f"{each.name!r} is malformed")
    is_sorted = (np.diff(numbers @ (2, 1), prepend=0) >= 0).all() and (numbers >= 0).all()
    _require(bool(is_sorted and np.isfinite(language.saves).all()), "the members are misnumbered")
    _check_members(language.inputs, language.expressions)
    lows, highs, leaves, reach = language.measures
    places = np.prod(highs - lows + 1.0, axis=1) * len(leaves)  # each holds at most one leaf
    _require(
        bool((leaves <= np.minimum(places, MAX_LEAVES)).all()), "a pattern has too many leaves"
    )
    _require(reach.max() <= MAX_SHIFT, "an expression is too spread out")
    kinds = zip(map(kind_of, language.expressions), language.reductions, strict=True)
    examples = dict(zip(kinds, language.expressions, strict=True))
    for (_, reduction), expression in examples.items():
        _check_reduction(expression, reduction)


def _check_members(inputs: Sequence[Variable], expressions: Sequence[Expression]) -> None:
    lacks = [set(each.lacks) for each in inputs]
    for variable, members, context, _ in expressions:
        _require(bool(members) and 2 <= len(members + context) <= MAX_MEMBERS, "wrong arity")
        for older, _, value in members + context:
            _require(0 <= older < variable and value in (0, 1), "a member is out of range")
        lacks.append(own := lacks[members[0].variable])
        _require(not any(members[0].shift), "the first member is shifted")
        earlier: State | None = None
        for member in members:
            _require(earlier is None or earlier[:2] < member[:2], "members are out of order")
            _require(lacks[member.variable] == own, "members' axes differ")
            earlier = member
        for each in context:
            _require(lacks[each.variable] > own, "a context lacks no axis")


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
