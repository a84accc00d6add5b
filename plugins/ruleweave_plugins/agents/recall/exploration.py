"""When to explore, and when to try something at random."""

import attrs
import numpy as np

FREE_STEPS = 8000  # all of these may go to exploring; after them, a share that falls
LEAST_SHARE = 0.03
SPELL = 200  # the choice to explore stands for a trip, or for this many steps
RESTLESS = 0.1  # the chance of a random move at first
RESTLESS_STEPS = 1000  # after this many it is a quarter of that
QUIET = 100  # steps without a first try, after which a plan has nothing new in reach


@attrs.define
class Exploration:
    """The counters behind those choices."""

    steps: int = 0
    trust_until: int = 0
    """Up to this step the agent does what rules and demonstrations have shown to work."""
    allowance: float = 1.0
    spell_left: int = 0
    in_spell: bool = True
    last_first_try: int = 0
    age: float = 0.0
    """Steps, of which those before the first success count for a tenth."""
    repeats_left: int = 0
    has_succeeded: bool = False

    def count(self, is_first_try: bool, is_success: bool) -> None:
        """Take in a step that was learned from."""
        self.steps += 1
        self.age += 1.0 if self.has_succeeded else 0.1
        if is_first_try:
            self.last_first_try = self.steps
        self.has_succeeded |= is_success

    def trust(self, steps: int) -> None:
        self.trust_until = max(self.trust_until, self.steps + steps)

    def end_trip(self) -> None:
        self.spell_left = self.repeats_left = 0

    def explores(self) -> bool:
        """Whether this step may go to exploring. Call it once for each action that is chosen."""
        share = max(min(FREE_STEPS / (self.steps + 1), 1.0) ** 3, LEAST_SHARE)
        self.allowance = min(self.allowance + share, SPELL)
        if self.spell_left == 0:
            self.spell_left, self.in_spell = SPELL, self.allowance > 0
        self.spell_left -= 1
        self.allowance -= self.in_spell
        return self.in_spell and self.steps >= self.trust_until

    def random_move(self, last: int, moves: int, rng: np.random.Generator) -> int | None:
        """Now and then a random move, repeated a heavy-tailed number of times, as in εz-greedy.

        It finds what no plan can look for, because the state does not yet tell it apart.
        """
        if self.repeats_left:
            self.repeats_left -= 1
            return last
        chance = RESTLESS / (1 + self.age / RESTLESS_STEPS) ** 2
        if self.steps - self.last_first_try < QUIET or rng.random() >= chance:
            return None
        self.repeats_left = min(int(rng.zipf(2.0)), QUIET) - 1
        return int(rng.integers(moves))
