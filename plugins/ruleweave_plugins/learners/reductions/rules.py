"""Each rule states what is implied, which the learner eliminates and restoring writes back."""

import attrs

from ruleweave.grids.relations import Exclusion, Expression, Implication, State


@attrs.frozen
class ExpressionRule:
    """Where an expression is 1, each member has the value that it requires."""

    def reduce(self, expression: Expression) -> list[Implication]:
        given = (expression.being(1),)
        return [Implication(given, member) for member in expression.members]


@attrs.frozen
class ExpressedStateRule:
    """Where all its other members match, an expression is 1 exactly if its oldest matches too."""

    def reduce(self, expression: Expression) -> list[Implication]:
        members = expression.members
        # Of two states of one variable, the article removes the earlier. We restore in raster
        # order, the order of the parse, and so remove the later.
        oldest = [member for member in members if member.variable == members[0].variable][-1]
        others = [member for member in members if member is not oldest]
        opposite = State(oldest.variable, oldest.shift, 1 - oldest.value)
        return [
            Implication((expression.being(1),), oldest),
            Implication((expression.being(0), *others), opposite),
        ]


@attrs.frozen
class ExclusionRule:
    """Where an expression is 1, each variable that would use one of its cells is 0."""

    def reduce(self, expression: Expression) -> list[Exclusion]:
        return [Exclusion()]
