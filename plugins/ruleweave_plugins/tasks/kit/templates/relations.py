"""A relation generator that joins each variable to the next few, at the same cell."""

from collections.abc import Iterator, Sequence

import attrs

from ruleweave.grids.bits import Variable
from ruleweave.grids.relations import Member, Relation


@attrs.frozen
class Plugin:
    """Relates variables that are close in order.

    window: how many later variables each is joined to.
    """

    window: int = attrs.field(default=3, validator=attrs.validators.ge(1))

    def relations(self, variables: Sequence[Variable], axes: Sequence[str]) -> Iterator[Relation]:
        indices, here = range(len(variables)), (0,) * len(axes)
        for index in indices[:-1]:
            later = indices[index + 1 : index + 1 + self.window]
            yield Relation((Member([index], here), Member(later, here)))
