"""A coded block: which inputs occur, the expressions, and each variable's surviving states."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.grids.contracts import Language
from ruleweave.grids.relations import Expression
from ruleweave_plugins.learners.reexpression.coding.channel import Channel, Tally
from ruleweave_plugins.learners.reexpression.coding.expressions import ExpressionCoder
from ruleweave_plugins.learners.reexpression.coding.states import StateCoder
from ruleweave_plugins.learners.reexpression.decoding import ranks_of_ones

LEARNED_EXPRESSIONS = 2500
_PIXEL_WORK = 2_000_000_000  # words times expressions squared; about five seconds
_MAX_EXPRESSIONS = 4095
_MAX_STATES = 2**31  # cells times expressions, which bounds the memory of a block


def pack(encoder: Any, bits: Bits) -> bytes:
    """Learn the bits' language with this encoder plugin, and code both."""
    channel = Channel()
    used = _code_inputs(channel, bits.variables, bits.totals()[0] > 0)
    inputs = tuple(bits.variables[index] for index in used)
    bits = Bits(inputs, bits.grid, bits.ones[used], bits.zeros[used], bits.missing[used])
    language = attrs.evolve(encoder, max_expressions=_affordable(bits)).fit(bits)
    coded = _code_expressions(channel, len(inputs), bits.grid, language.expressions)
    language = encoder.build(inputs, bits.grid.axes, coded)  # as `unpack` will, with its checks
    restored = write_states(language, language.transform(bits), channel, channel)
    if not np.array_equal(restored.with_margins(bits.grid.margins).ones, bits.ones):
        raise RuntimeError("the parse does not decode to its input; nothing was written")
    return channel.written()


def unpack(encoder: Any, data: bytes, variables: Sequence[Variable], grid: Grid) -> Bits:
    """The bits that `pack` was given. Raises ValueError on damage."""
    channel = Channel(data)
    used = _code_inputs(channel, variables, np.zeros(len(variables), bool))
    expressions = _code_expressions(channel, len(used), grid, ())
    language: Language = encoder.build([variables[index] for index in used], grid.axes, expressions)
    coder, kinds = StateCoder(channel, channel, 3), _kinds(language)
    return language.from_ranks(
        grid.shape, lambda variable, limit: coder.code(kinds[variable], limit)
    )


def write_states(language: Language, parse: Bits, counts: Channel, states: Channel) -> Bits:
    """Code a parse. What goes to `states` is its naive entropy; `counts` gives the chances.

    The decoder leads, as only it knows each limit. Returns the inputs that it arrives at.
    """
    coder, kinds = StateCoder(counts, states, 3), _kinds(language)
    return language.from_ranks(
        parse.grid.shape, lambda v, limit: coder.code(kinds[v], limit, ranks_of_ones(parse, v))
    )


def _affordable(bits: Bits) -> int:
    """How many expressions to learn at most. For pixels, time grows with the square of this."""
    most = min(LEARNED_EXPRESSIONS, _most(bits.grid))
    return most if bits.siblings() else min(most, math.isqrt(_PIXEL_WORK // bits.grid.words))


def _most(grid: Grid) -> int:
    return min(_MAX_EXPRESSIONS, _MAX_STATES // math.prod(grid.shape))


def _code_inputs(channel: Channel, variables: Sequence[Variable], occurs: Any) -> list[int]:
    """The inputs that are kept: all but the letters that never occur."""
    after, last, used = [Tally(channel, 2), Tally(channel, 2)], 0, []
    for index, variable in enumerate(variables):
        if not variable.exclusive or (last := after[last].code(int(occurs[index]))):
            used.append(index)
    if not used:
        raise ValueError("it has no inputs")
    return used


def _code_expressions(
    channel: Channel, inputs: int, grid: Grid, given: Sequence[Expression]
) -> list[Expression]:
    count = channel.below(_most(grid) + 1, len(given))
    coder = ExpressionCoder(channel, inputs, grid.shape)
    return [coder.code(given[index] if given else None) for index in range(count)]


def _kinds(language: Language) -> list[int]:
    """Inputs, expressions that are part of no other, and those that are, which are often rarer."""
    parts = {member.variable for each in language.expressions for member in each.members}
    made = [1 + (each.variable in parts) for each in language.expressions]
    return [0] * len(language.inputs) + made
