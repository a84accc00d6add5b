"""A coded block: which inputs occur, the expressions, and each variable's surviving states."""

import math
from collections.abc import Sequence
from typing import Any

from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave_plugins.learners.reexpression.language import Language
from ruleweave_plugins.learners.reexpression.version1.channel import Channel, Tally
from ruleweave_plugins.learners.reexpression.version1.expressions import ExpressionReader
from ruleweave_plugins.learners.reexpression.version1.states import StateReader

_MAX_EXPRESSIONS = 4095
_MAX_STATES = 2**31  # cells times expressions


def unpack(encoder: Any, data: bytes, variables: Sequence[Variable], grid: Grid) -> Bits:
    """The bits of a block, less the letters that never occur. Raises ValueError on damage."""
    channel = Channel(data)
    inputs = _read_inputs(channel, variables)
    count = channel.below(min(_MAX_EXPRESSIONS, _MAX_STATES // math.prod(grid.shape)) + 1)
    reader = ExpressionReader(channel, len(inputs), grid.shape)
    language: Language = encoder.build(inputs, grid.axes, [reader.read() for _ in range(count)])
    states, kinds = StateReader(channel, 3), _kinds(language)
    return language.from_ranks(
        grid.shape, lambda variable, limit: states.read(kinds[variable], limit)
    )


def _read_inputs(channel: Channel, variables: Sequence[Variable]) -> list[Variable]:
    after, last, used = [Tally(channel, 2), Tally(channel, 2)], 0, []
    for variable in variables:
        if not variable.exclusive or (last := after[last].read()):
            used.append(variable)
    if not used:
        raise ValueError("it has no inputs")
    return used


def _kinds(language: Language) -> list[int]:
    """Inputs, expressions that are part of no other, and those that are, which are often rarer."""
    parts = {member.variable for each in language.expressions for member in each.members}
    made = [1 + (each.variable in parts) for each in language.expressions]
    return [0] * len(language.inputs) + made
