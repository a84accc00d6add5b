"""Reading a variable's states at their naive entropy, in time that grows with the ones alone.

Independent states leave geometric gaps between the ones, and the binary digits of a geometric
number are independent: digit j is 1 with odds q^(2^j), where q is the chance of a 0.
"""

import numpy as np
from numpy.typing import NDArray

from ruleweave_plugins.learners.reexpression.version1.channel import Channel, Counts, Tally

Ranks = NDArray[np.int64]
NO_RANKS: Ranks = np.zeros(0, np.int64)


class StateReader:
    """Reads which defined states are 1."""

    def __init__(self, channel: Channel, kinds: int) -> None:
        self.channel = channel
        self.counts = [Counts(channel) for _ in range(kinds)]
        self.ends_early = Tally(channel, 2)

    def read(self, kind: int, limit: int) -> Ranks:
        """Rising ranks below `limit`. Variables of one `kind` tend to have like counts."""
        count = self.counts[kind].read(limit)
        if count == 0:
            return NO_RANKS
        if self.ends_early.read():
            limit = count + self.channel.below(limit - count + 1)
        if count == limit:
            return np.arange(count)
        return np.cumsum(_read_gaps(self.channel, count, limit) + 1) - 1


def _read_gaps(channel: Channel, count: int, limit: int) -> Ranks:
    odds, chances = (limit - count) / limit, []
    while odds > 0.5:
        chances.append(odds / (1 + odds))
        odds *= odds
    places = np.arange(len(chances))
    digits = channel.flags(np.tile(chances, count))
    high = _read_unary(channel, count, odds, limit >> len(places))
    gaps = (digits.reshape(count, len(places)) << places).sum(axis=1) + (high << len(places))
    if gaps.sum() > limit - count:
        raise ValueError("a gap runs past the end of its variable")
    return np.asarray(gaps, np.int64)


def _read_unary(channel: Channel, count: int, chance: float, most: int) -> Ranks:
    """Numbers that add up to at most `most`, each as so many ones and a zero."""
    pieces = []
    while count:  # each unfinished number has a flag to come, so this never reads too far
        pieces.append(channel.flags(np.full(count, chance)))
        count = int(pieces[-1].sum())
        if (most := most - count) < 0:
            raise ValueError("a gap runs past the end of its variable")
    return np.diff(np.flatnonzero(np.concatenate(pieces) == 0), prepend=-1) - 1
