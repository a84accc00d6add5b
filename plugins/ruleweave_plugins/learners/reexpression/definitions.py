"""The expressions of a language, and what follows from them without any data."""

from collections.abc import MutableSequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Variable
from ruleweave.grids.relations import Expression, Pairs, State
from ruleweave.grids.tokens import is_alphabet
from ruleweave_plugins.learners.reexpression.geometry import Geometry, Measures, measure
from ruleweave_plugins.learners.reexpression.reduction import Reduction
from ruleweave_plugins.learners.reexpression.wording import describe


@attrs.frozen(eq=False, slots=False)
class Definitions:
    """`ruleweave.grids.contracts.Language` describes these. Each expression has a reduction."""

    axes: tuple[str, ...]
    inputs: tuple[Variable, ...]
    members: NDArray[np.int32]
    saves: NDArray[np.float64]
    reductions: tuple[Reduction, ...]

    @cached_property
    def expressions(self) -> tuple[Expression, ...]:
        states: list[tuple[list[State], list[State]]] = [([], []) for _ in self.saves]
        for index, is_context, variable, value, *shift in self.members.tolist():
            states[index][is_context].append(State(variable, tuple(shift), value))
        numbered = enumerate(zip(states, self.saves.tolist(), strict=True), len(self.inputs))
        return tuple(
            Expression(variable, tuple(members), tuple(context), saves)
            for variable, ((members, context), saves) in numbered
        )

    @cached_property
    def pairs(self) -> Pairs | None:
        rows = self.members
        are_pairs = len(rows) == 2 * len(self.saves) and rows[:, 3].all()
        if not (are_pairs and is_alphabet(self.inputs) and (self.excludes or not len(rows))):
            return None
        return Pairs(
            *(each.astype(np.int64) for each in (rows[::2, 2], rows[1::2, 2], rows[1::2, 4:]))
        )

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        priors = [variable.prior for variable in self.inputs] + [0.0] * len(self.expressions)
        lacks = [variable.lacks for variable in self.inputs]
        for expression in self.expressions:
            pass_on_priors(priors, expression)
            lacks.append(lacks[expression.members[0].variable])
        inputs = (
            Variable(each.name, each.source, each.exclusive, each.lacks, prior)
            for each, prior in zip(self.inputs, priors, strict=False)
        )
        made = (
            Variable(name := f"e{number}", name, False, lacks[each.variable], priors[each.variable])
            for number, each in enumerate(self.expressions, 1)
        )
        return (*inputs, *made)

    @cached_property
    def measures(self) -> Measures:
        return measure(self.members, len(self.inputs), len(self.saves))

    @property
    def boxes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.measures.lows, self.measures.highs

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(len(self.axes), len(self.inputs), self.members)

    @property
    def excludes(self) -> bool:
        """Whether the exclusion rule applies."""
        return bool(self.reductions) and self.reductions[0].excludes

    def leaves(self, variable: int) -> tuple[State, ...]:
        return self.geometry.leaves(variable)

    def describe(self, variable: int) -> str:
        low, high = (tuple(corners[variable].tolist()) for corners in self.boxes)
        return describe(self.variables, self.axes, self.geometry, variable, (low, high))


def pass_on_priors(priors: MutableSequence[float] | NDArray[Any], expression: Expression) -> None:
    """Give a new expression its prior, and take that share out of its members'."""
    prior = 1.0
    for variable, _, value in expression.members + expression.context:
        prior *= priors[variable] if value else 1.0 - priors[variable]
    priors[expression.variable] = prior
    for variable, _, value in expression.members:
        old = priors[variable] if value else 1.0 - priors[variable]
        new = max(0.0, old - prior) / (1.0 - prior) if prior < 1.0 else old
        priors[variable] = new if value else 1.0 - new
