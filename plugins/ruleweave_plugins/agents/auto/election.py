"""Choosing the part that drives, by how well each has predicted of late."""

import math
from collections.abc import Sequence

import attrs

# To take over, a part must lead by MARGIN nats, and besides by a share of the driver's evidence or
# by so many nats a step, whichever is less. Else a mere follower would often win by luck.
MARGIN, SHARE, NATS_A_STEP = 20.0, 0.3, 0.05
MEMORY = 0.25  # evidence fades over this share of the run so far
SHORTEST_MEMORY = 200  # steps
HOPELESS, TRIAL = 0.3, 3000  # a part that trails by so many nats a step, after so many, is out


@attrs.define
class Election:
    """Parts are known by their places. Of those that predict alike, the first drives."""

    totals: list[float]
    """Each part's evidence at the last count."""
    recent: list[float]
    """The same, with older steps counting for less."""
    disputes: list[float]
    """How much each part's predictions have differed from the driver's, fading likewise."""
    driver: int = 0
    steps: int = 0

    def count(self, totals: Sequence[float], earning: int | None = None) -> None:
        """Take in each part's evidence after one more step, and choose the driver.

        The part `earning` holds the drive by its rewards, and is not dropped for predicting worse.
        """
        self.steps += 1
        memory = self._memory
        kept = 1 - 1 / memory
        gains = [now - before for now, before in zip(totals, self.totals, strict=True)]
        for part, gain in enumerate(gains):
            self.recent[part] = (
                kept * self.recent[part] + gain if math.isfinite(gain) else totals[part]
            )
            if math.isfinite(dispute := abs(gain - gains[self.driver])):
                self.disputes[part] = kept * self.disputes[part] + dispute
        self.totals = list(totals)
        if self.steps > TRIAL and (bar := self.recent[self.driver] - HOPELESS * memory) < math.inf:
            for part, recent in enumerate(self.recent):
                if recent <= bar and part != earning:
                    self.recent[part] = -math.inf
        if (driver := self._winner(memory)) != self.driver:
            self.disputes[self.driver], self.driver = self.disputes[driver], driver

    @property
    def _memory(self) -> float:
        return max(MEMORY * self.steps, SHORTEST_MEMORY)

    @property
    def nats_a_step(self) -> float:
        """The driver's recent evidence."""
        return self.recent[self.driver] / self._memory

    @property
    def first(self) -> int:
        """The first part that is not out."""
        return next(part for part in range(self.driver + 1) if not self.is_out(part))

    @property
    def last(self) -> int:
        """The last part that is not out."""
        return max(part for part in range(len(self.recent)) if not self.is_out(part))

    def is_out(self, part: int) -> bool:
        """Whether a part can never drive again, and so need not be shown any more steps."""
        return self.recent[part] == -math.inf and part != self.driver

    def _winner(self, memory: float) -> int:
        held = self.recent[self.driver]
        if max(self.recent) > held + min(SHARE * max(held, 0.0), NATS_A_STEP * memory) + MARGIN:
            return self.recent.index(max(self.recent))
        for part in range(self.driver):
            if not self.is_out(part) and self.disputes[part] < NATS_A_STEP * memory / 2:
                return part
        return self.driver
