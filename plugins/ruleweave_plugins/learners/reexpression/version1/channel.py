"""The range decoder. Its models are part of the format, so `constriction` is held at 0.5."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError

try:
    import constriction
except ImportError:
    raise InputError(
        "a file of format version 1 needs the package constriction, on Python 3.14 or older"
    ) from None

_MODELS = constriction.stream.model
_BERNOULLI = _MODELS.Bernoulli(perfect=False)
_PIECE = 12  # bits; a uniform model is exact only well below the coder's 24 bits of precision
_LONGEST = 40  # bits in a number


class Channel:
    """The reader of some coded bytes."""

    def __init__(self, data: bytes) -> None:
        words = np.frombuffer(data, "<u4").astype(np.uint32)
        self._coder = constriction.stream.queue.RangeDecoder(words)

    def flags(self, chances: NDArray[np.float64]) -> NDArray[np.int32]:
        """One bit for each chance of a 1."""
        return np.asarray(self._decode(_BERNOULLI, chances))

    def choice(self, weights: NDArray[Any]) -> int:
        """An index, as likely as its weight."""
        if len(weights) == 1:
            return 0
        return int(self._decode(_MODELS.Categorical(weights.astype(np.float64), perfect=False)))

    def below(self, size: int) -> int:
        """One of `size` equally likely numbers."""
        if size > 16 << _PIECE:
            high = self.below(-(-size >> _PIECE))
            return high << _PIECE | self.below(min(1 << _PIECE, size - (high << _PIECE)))
        return int(self._decode(_MODELS.Uniform(size))) if size > 1 else 0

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

    def read(self, size: int | None = None) -> int:
        """A value, known to be below `size`."""
        value = self.channel.choice(self.weights[:size])
        self.weights[value] += self._STEP
        if self.weights.sum() > self._MEMORY:
            self.weights -= self.weights >> 2
        return value


class Counts:
    """Whole numbers, by their length in bits (which adapts) and then their digits."""

    def __init__(self, channel: Channel) -> None:
        self.channel, self.lengths = channel, Tally(channel, _LONGEST)

    def read(self, most: int) -> int:
        """A number from 0 to `most`."""
        least = 1 << self.lengths.read(most.bit_length() + 1) >> 1
        return least + self.channel.below(min(least, most - least + 1))
