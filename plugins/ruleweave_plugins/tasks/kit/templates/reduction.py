"""A reduction rule: where an expression is 1, its first member need not be stored."""

import attrs

from ruleweave.grids.relations import Expression, Implication


@attrs.frozen
class Plugin:
    """Eliminates one member of each match."""

    def reduce(self, expression: Expression) -> list[Implication]:
        return [Implication(given=(expression.being(1),), then=expression.members[0])]
