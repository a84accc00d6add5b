"""Coding a variable's states at their naive entropy, in time that grows with the ones alone.

Independent states leave geometric gaps between the ones, and the binary digits of a geometric
number are independent: digit j is 1 with odds q^(2^j), where q is the chance of a 0.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ruleweave_plugins.learners.reexpression.coding.channel import Channel, Counts, Tally

Ranks = NDArray[np.int64]
NO_RANKS: Ranks = np.zeros(0, np.int64)


class StateCoder:
    """Codes which defined states are 1. `header` takes the counts, and `body` the gaps."""

    def __init__(self, header: Channel, body: Channel, kinds: int) -> None:
        self.header, self.body = header, body
        self.counts = [Counts(header) for _ in range(kinds)]
        self.spanned = Tally(header, 2)

    def code(self, kind: int, limit: int, ranks: Ranks = NO_RANKS) -> Ranks:
        """Rising ranks below `limit`. Variables of one `kind` tend to have like counts."""
        count = self.counts[kind].code(len(ranks), limit)
        if count == 0:
            return NO_RANKS
        span = int(ranks[-1]) + 1 if len(ranks) else limit
        if self.spanned.code(len(ranks) > 0 and _span_pays(count, span, limit)):
            limit = count + self.header.below(limit - count + 1, span - count)
        if count == limit:
            return np.arange(count)
        gaps = _code_gaps(self.body, count, limit, np.diff(ranks, prepend=-1) - 1)
        return np.cumsum(gaps + 1) - 1


def _span_pays(count: int, span: int, limit: int) -> bool:
    """A variable that overlaps itself has fewer states than the decoder's limit, so say so."""

    def cost(states: int) -> float:
        zeros = span - count
        per_zero = math.log2(states / (states - count)) if zeros else 0.0
        return count * math.log2(states / count) + zeros * per_zero

    return cost(limit) - cost(span) > math.log2(limit - count + 1) + 3


def _code_gaps(channel: Channel, count: int, limit: int, gaps: Ranks) -> Ranks:
    odds, chances = (limit - count) / limit, []
    while odds > 0.5:
        chances.append(odds / (1 + odds))
        odds *= odds
    places = np.arange(len(chances))
    digits = channel.flags(np.tile(chances, count), (gaps[:, None] >> places & 1).ravel())
    high = _code_unary(channel, count, odds, gaps >> len(places), limit >> len(places))
    gaps = (digits.reshape(count, len(places)) << places).sum(axis=1) + (high << len(places))
    if gaps.sum() > limit - count:
        raise ValueError("a gap runs past the end of its variable")
    return np.asarray(gaps, np.int64)


def _code_unary(channel: Channel, count: int, chance: float, numbers: Ranks, most: int) -> Ranks:
    """Numbers that add up to at most `most`, each as so many ones and a zero."""
    if not channel.reading:
        flags = np.ones(count + numbers.sum(), np.int32)
        flags[np.cumsum(numbers + 1) - 1] = 0
        channel.flags(np.full(len(flags), chance), flags)
        return numbers
    pieces = []
    while count:  # each unfinished number has a flag to come, so this never reads too far
        pieces.append(channel.flags(np.full(count, chance)))
        count = int(pieces[-1].sum())
        if (most := most - count) < 0:
            raise ValueError("a gap runs past the end of its variable")
    return np.diff(np.flatnonzero(np.concatenate(pieces) == 0), prepend=-1) - 1
