"""The range coder, as a channel whose two ends have the same methods.

Each method takes the value to write and returns it; a reader ignores it and returns what was
written. A format is thus described once, for both directions. Chances are computed with only
+, -, * and /, which IEEE 754 rounds alike on every machine.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError

try:
    import constriction
except ImportError:
    raise InputError(
        "compression needs the package constriction, on Python 3.14 or older"
    ) from None

_MODELS = constriction.stream.model
_BERNOULLI = _MODELS.Bernoulli(perfect=False)
_PIECE = 12  # bits; a uniform model is exact only well below the coder's 24 bits of precision
_LONGEST = 40  # bits in a number


class Channel:
    """A writer, or the reader of `data`."""

    def __init__(self, data: bytes | None = None) -> None:
        self.reading = data is not None
        queue = constriction.stream.queue
        if data is None:
            self._coder = queue.RangeEncoder()
        else:
            self._coder = queue.RangeDecoder(np.frombuffer(data, "<u4").astype(np.uint32))

    def written(self) -> bytes:
        """All that has been written."""
        return bytes(self._coder.get_compressed().astype("<u4").tobytes())

    def flags(self, chances: NDArray[np.float64], values: Any = ()) -> NDArray[np.int32]:
        """One bit for each chance of a 1."""
        if self.reading:
            return np.asarray(self._decode(_BERNOULLI, chances))
        self._coder.encode(symbols := np.asarray(values, np.int32), _BERNOULLI, chances)
        return symbols

    def choice(self, weights: NDArray[Any], value: int) -> int:
        """An index, as likely as its weight."""
        if len(weights) == 1:
            return 0
        return self._symbol(_MODELS.Categorical(weights.astype(np.float64), perfect=False), value)

    def below(self, size: int, value: int) -> int:
        """One of `size` equally likely numbers."""
        if size > 16 << _PIECE:
            high = self.below(-(-size >> _PIECE), value >> _PIECE)
            rest = min(1 << _PIECE, size - (high << _PIECE))
            return high << _PIECE | self.below(rest, value % (1 << _PIECE))
        return self._symbol(_MODELS.Uniform(size), value) if size > 1 else 0

    def _symbol(self, model: Any, value: int) -> int:
        if self.reading:
            return int(self._decode(model))
        self._coder.encode(int(value), model)
        return value

    def _decode(self, *model: Any) -> Any:
        try:
            return self._coder.decode(*model)
        except AssertionError:
            raise ValueError("no encoder writes these bytes") from None


class Tally:
    """Choices among `size` values, each as likely as it has lately been common."""

    _STEP, _MEMORY = 16, 4000

    def __init__(self, channel: Channel, size: int) -> None:
        self.channel = channel
        self.weights = np.full(size, max(1, self._STEP // size), np.int64)

    def code(self, value: int, size: int | None = None) -> int:
        """A value, known to be below `size`."""
        value = self.channel.choice(self.weights[:size], int(value))
        self.weights[value] += self._STEP
        if self.weights.sum() > self._MEMORY:
            self.weights -= self.weights >> 2
        return value


class Counts:
    """Whole numbers, by their length in bits (which adapts) and then their digits."""

    def __init__(self, channel: Channel) -> None:
        self.channel, self.lengths = channel, Tally(channel, _LONGEST)

    def code(self, value: int, most: int) -> int:
        """A number from 0 to `most`."""
        length = self.lengths.code(int(value).bit_length(), most.bit_length() + 1)
        least = 1 << length >> 1
        return least + self.channel.below(min(least, most - least + 1), value - least)
