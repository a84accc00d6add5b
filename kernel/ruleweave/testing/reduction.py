"""The contract check of reduction rules: whatever they imply must be true, and invertible."""

import itertools
from collections.abc import Iterator

from ruleweave.grids.contracts import ReductionPlugin
from ruleweave.grids.relations import Exclusion, Expression, Implication, State
from ruleweave.testing.samples import require, trying

_KINDS = ((0, 1), (0, 0), (0, 1, 2), (0, 0, 1), (0, 1, 1), (0, 0, 0))
"""Which members of an expression are one variable."""


def check(plugin: ReductionPlugin) -> None:
    """Ask about each kind of expression, and test each answer against its truth table."""
    excludes = set()
    for kind in _KINDS:
        for values in itertools.product((0, 1), repeat=len(kind)):
            near, far = (_expression(kind, values, scale) for scale in (1, 5))
            answers = _answers(plugin, near)
            require(
                _by_place(answers, near) == _by_place(_answers(plugin, far), far),
                "reduce() may depend only on the members' values, and on which are one variable",
            )
            excludes.add(any(isinstance(answer, Exclusion) for answer in answers))
    require(len(excludes) == 1, "reduce() must give Exclusion() for every expression or for none")


def _expression(kind: tuple[int, ...], values: tuple[int, ...], scale: int) -> Expression:
    members = (
        State(scale * variable, (0, scale * slot), value)
        for slot, (variable, value) in enumerate(zip(kind, values, strict=True))
    )
    return Expression(scale * len(kind), tuple(members))


def _answers(plugin: ReductionPlugin, expression: Expression) -> list[Implication | Exclusion]:
    with trying(f"reduce({expression})"):
        answers = list(plugin.reduce(expression))
    places = [state[:2] for state in (*expression.members, expression.being(1))]
    for answer in answers:
        require(
            isinstance(answer, Implication | Exclusion),
            f"reduce() must give Implication or Exclusion objects, not {answer!r}",
        )
        if isinstance(answer, Implication):
            with trying("reading an implication, whose parts must be State objects,"):
                fault = answer.fault(places)
            require(fault is None, f"an implication cannot be inverted: {fault}")
            for states in _truth_table(expression):
                if states.issuperset(answer.given):
                    opposite = answer.then._replace(value=1 - answer.then.value)
                    require(opposite not in states, f"{answer} is false where {sorted(states)}")
    return answers


def _truth_table(expression: Expression) -> Iterator[set[State]]:
    """The defined states at each sort of cell. A member may have been eliminated already."""
    members = expression.members
    for values in itertools.product((0, 1, None), repeat=len(members)):
        pairs = zip(members, values, strict=True)
        states = {member._replace(value=value) for member, value in pairs if value is not None}
        yield states | {expression.being(int(states == set(members)))}


def _by_place(answers: list[Implication | Exclusion], expression: Expression) -> list[object]:
    """The answers, with each variable and shift replaced by its place in the expression."""
    places = [state[:2] for state in (*expression.members, expression.being(1))]
    return [
        [(places.index(state[:2]), state.value) for state in (*answer.given, answer.then)]
        for answer in answers
        if isinstance(answer, Implication)
    ]
