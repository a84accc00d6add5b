"""A check on the election: to predict better is not always to earn more."""

import attrs

FIRST, GROWTH = 3000, 2  # when challenges are made
SPELL = 0.1  # of the run so far


@attrs.define
class Challenge:
    """Where rewards are paid, the first part now and then drives in place of the elected one.

    It goes on for as long as each spell earns more a step than the elected one last did.
    """

    steps: int = 0
    due: int = FIRST
    since: int = 0
    earned: float = 0.0
    """The rewards after the step `since`."""
    bar: float | None = None
    """What the challenger has to earn a step; None if there is no challenge."""
    is_untested: bool = False
    """Whether the challenger is in its first spell."""

    def count(self, reward: float, is_contested: bool) -> None:
        """Take in a step. `is_contested` says that the elected part is not the first."""
        self.steps += 1
        self.earned += reward
        if self.steps - self.since < SPELL * self.steps:
            return
        rate = self.earned / (self.steps - self.since)
        self.is_untested = self.bar is None
        if self.bar is not None and (rate <= self.bar or not is_contested):
            self.bar, self.due = None, GROWTH * self.since
        elif self.bar is None and is_contested and self.steps >= self.due and self.earned:
            self.bar = rate
        self.since, self.earned = self.steps, 0.0
