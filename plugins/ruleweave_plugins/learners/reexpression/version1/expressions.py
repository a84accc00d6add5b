"""Reading a list of expressions of two members each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ruleweave.grids.relations import Expression, State
from ruleweave_plugins.learners.reexpression.version1.channel import Channel, Tally


class _Span(NamedTuple):
    """The steps that a variable's cells cover along one axis, from the cell that holds it."""

    low: int
    high: int


class ExpressionReader:
    """Reads expressions in order of creation. Members that were used before cost less."""

    def __init__(self, channel: Channel, inputs: int, shape: Sequence[int]) -> None:
        self.channel, self.inputs, self.shape = channel, inputs, shape
        self.spans = [[_Span(0, 0)] * len(shape)] * inputs
        self.uses = np.zeros(inputs, np.int64)
        self.age, self.twice = Tally(channel, 24), Tally(channel, 2)
        self.values = [Tally(channel, 2) for _ in range(4)]
        self.placings = [[Tally(channel, 6) for _ in range(2)] for _ in shape]

    def read(self) -> Expression:
        """The next expression."""
        b = self._newer()
        is_twice = b == 0 or self.twice.read()
        a = b if is_twice else self.channel.choice(self._weights(0, b))
        alpha = self.values[a < self.inputs].read()
        beta = self.values[2 + (b < self.inputs)].read()
        shift = self._shift(a, b)
        self.uses[[a, b]] += 1
        self.uses = np.append(self.uses, 0)
        self.spans.append(
            [
                _Span(min(one.low, other.low + step), max(one.high, other.high + step))
                for one, other, step in zip(self.spans[a], self.spans[b], shift, strict=True)
            ]
        )
        members = State(a, (0,) * len(shift), alpha), State(b, shift, beta)
        return Expression(len(self.uses) - 1, members)

    def _weights(self, start: int, end: int) -> np.ndarray:
        return self.uses[start:end] + 0.5

    def _newer(self) -> int:
        """How recent it is, to a power of two, and then which of those."""
        newest = len(self.uses) - 1
        length = self.age.read(newest.bit_length() + 1)
        start, end = max(0, newest + 1 - (1 << length)), newest + 1 - (1 << length >> 1)
        return start + self.channel.choice(self._weights(start, end))

    def _shift(self, a: int, b: int) -> tuple[int, ...]:
        """Members mostly touch along one axis, and line up along the others."""
        steps, touching = [], False
        for axis, size in enumerate(self.shape):
            one, other = self.spans[a][axis], self.spans[b][axis]
            before, after = one.low - 1 - other.high, one.high + 1 - other.low
            usual = [before, after, one.low - other.low, one.high - other.high]
            if size == 1:
                step = 0
            elif (placing := self.placings[axis][touching].read()) < 4:
                step, touching = usual[placing], touching or placing < 2
            elif placing == 4:
                step = before + 1 + self.channel.below(after - before - 1)
            else:
                step = self.channel.below(2 * size) - size
            if abs(step) >= size:
                raise ValueError("an expression is larger than its grid")
            steps.append(step)
        return tuple(steps)
