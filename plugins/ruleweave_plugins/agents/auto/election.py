"""Choosing the part that drives, by how well each has predicted of late."""

import math
from collections.abc import Sequence

import attrs

# To take over, a part must lead by MARGIN nats, and besides by a share of the driver's evidence or
# by so many nats a step, whichever is less. Else a mere follower would often win by luck.
MARGIN, SHARE, NATS_A_STEP = 10.0, 0.3, 0.05
MEMORY = 0.25  # evidence fades over this share of the run so far
SHORTEST_MEMORY = 200  # steps


@attrs.define
class Election:
    """Parts are known by their places in the list. Of equals, the first drives."""

    totals: list[float]
    """Each part's evidence at the last count."""
    recent: list[float]
    """The same, with older steps counting for less."""
    driver: int = 0
    steps: int = 0

    def count(self, totals: Sequence[float]) -> None:
        """Take in each part's evidence after one more step, and choose the driver."""
        self.steps += 1
        memory = max(MEMORY * self.steps, SHORTEST_MEMORY)
        kept = 1 - 1 / memory
        for part, total in enumerate(totals):
            gained = total - self.totals[part]
            self.recent[part] = (
                kept * self.recent[part] + gained if math.isfinite(gained) else total
            )
        self.totals = list(totals)
        held = self.recent[self.driver]
        if max(self.recent) > held + min(SHARE * max(held, 0.0), NATS_A_STEP * memory) + MARGIN:
            self.driver = self.recent.index(max(self.recent))
