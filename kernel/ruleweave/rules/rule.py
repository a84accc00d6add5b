"""Episodes, causes and rules, and how they are written."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property, lru_cache

import attrs

from ruleweave.agents.observations import FAILURE, GOAL, PLAIN, Readings, matches
from ruleweave.parsing import quote
from ruleweave.rules.numbers import show_number, show_probability

ENDINGS = {"G": GOAL, "FAIL": FAILURE}
GAP = "..."
SHORT_EPISODE = re.compile(r"([0-9]+|\*)([A-Za-z*])")
_BARE = re.compile(r'(?:[\w.+|-]|\([^()\s"#;*]*\))+')

Effect = Readings | int
"""Some or all of an observation's readings, GOAL or FAILURE."""


@attrs.frozen(cache_hash=True)
class Episode:
    """An observation and the action taken on it. None is the wildcard `*`.

    The observation names some sensors, and any value of the others matches.
    """

    observation: Readings | None
    action: str | None
    observation_column: int | None = attrs.field(default=None, eq=False, repr=False)
    action_column: int | None = attrs.field(default=None, eq=False, repr=False)

    def __str__(self) -> str:
        return _show_episode(self.observation, self.action)


@attrs.frozen(cache_hash=True)
class Cause:
    """Episodes, oldest first. If `anchored`, the first one begins a trip.

    They are consecutive, except that any number of others may come before each index in `gaps`.
    """

    episodes: tuple[Episode, ...] = ()
    anchored: bool = False
    gaps: frozenset[int] = frozenset()

    def __str__(self) -> str:
        parts = [str(episode) for episode in self.episodes]
        for gap in sorted(self.gaps, reverse=True):
            parts.insert(gap, GAP)
        return f"^ {', '.join(parts)}".rstrip() if self.anchored else ", ".join(parts)


@attrs.frozen
class Rule:
    """After `cause`, `effect` follows with `probability`, and brings `reward` if one is stated.

    Without a weight the probability is fixed. With one it is a prior worth that many trials.
    """

    cause: Cause
    effect: Effect
    probability: Fraction = Fraction(1)
    weight: float | None = None
    reward: float | None = None
    source: str | None = attrs.field(default=None, eq=False, repr=False)
    line: int | None = attrs.field(default=None, eq=False, repr=False)
    effect_column: int | None = attrs.field(default=None, eq=False, repr=False)

    @property
    def is_fact(self) -> bool:
        """Whether it is fixed at 100%, and so holds after any earlier history too."""
        return self.weight is None and self.probability == 1

    def foretells(self, outcome: Effect) -> bool:
        """Whether an observation or ending is the effect. Sensors that it leaves out may vary."""
        return foretells(self.effect, outcome)

    def __str__(self) -> str:
        probability = show_probability(self.probability, self.weight)
        text = f"{self.cause} -> {show_effect(self.effect)} : {probability}"
        for word, number in (("weight", self.weight), ("reward", self.reward)):
            if number is not None:
                text += f" @ {word} {show_number(number)}"
        return text.lstrip()


def foretells(effect: Effect | None, outcome: Effect) -> bool:
    """Whether an outcome is as written. None stands for any observation, but for no ending."""
    if isinstance(effect, int) or isinstance(outcome, int):
        return outcome == effect
    return matches(effect, outcome)


def _as_tuple(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    return tuple(rules)


@attrs.frozen(slots=False)
class Rules:
    """A rule file: `str` writes it, and `ruleweave.parse_rules` reads it back equal."""

    lines: tuple[Rule, ...] = attrs.field(default=(), converter=_as_tuple)

    @cached_property
    def sets(self) -> dict[Cause, list[Rule]]:
        """The rule sets: the rules of each cause."""
        sets: dict[Cause, list[Rule]] = {}
        for rule in self.lines:
            sets.setdefault(rule.cause, []).append(rule)
        return sets

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.lines)

    def __len__(self) -> int:
        return len(self.lines)

    def __str__(self) -> str:
        return "".join(f"{rule}\n" for rule in self.lines)


def show_name(name: str) -> str:
    """A name, quoted unless it reads back bare."""
    is_bare = _BARE.fullmatch(name) and name.isprintable() and name not in (*ENDINGS, "_", GAP)
    return name if is_bare else quote(name)


def show_effect(effect: Effect) -> str:
    """An observation or an ending, as rules write it."""
    if isinstance(effect, int):
        return next(word for word, ending in ENDINGS.items() if ending == effect)
    if not effect:
        return "_"
    if len(effect) == 1 and effect[0][0] == PLAIN:
        return show_name(effect[0][1])
    return "{" + ", ".join(f"{show_name(name)}={show_name(value)}" for name, value in effect) + "}"


@lru_cache(maxsize=4096)
def _show_episode(observation: Readings | None, action: str | None) -> str:
    done = "*" if action is None else show_name(action)
    if observation is None:
        return quote(done) if SHORT_EPISODE.fullmatch(done) else done
    seen = show_effect(observation)
    is_short = len(done) == 1 and SHORT_EPISODE.fullmatch(seen + done)
    return seen + done if is_short else f"{seen} {done}"
