"""What the agent knows, as a short rule file: its usual ways to win, and how trips end.

Every cause was really lived, and its chances are counted in the history.
"""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import numpy as np

from ruleweave.agents.observations import CUT, FAILURE, GOAL, Readings
from ruleweave.compiled import Flags, Int64s
from ruleweave.rules.conflicts import conflicts
from ruleweave.rules.rule import Cause, Episode, Rule, Rules
from ruleweave_plugins.agents.belief.history import ONWARD, UNSEEN, Steps, begins_trip, wins
from ruleweave_plugins.agents.belief.vocabulary import Vocabulary

WEIGHT = 20.0  # of every learned rule; if they differed, rules that overlap would disagree
MAX_ROUTES, MAX_ROUTE = 50, 200
MAX_TAILS, MAX_TAIL = 25, 8  # for each way to end
MAX_TRIED = 200  # different ends of trips
CERTAIN = 0.96
LEAST_SUPPORT = 8  # the times that a certain tail must have held
MAX_ERROR = 0.05  # the standard error of a chance that is well measured

Path = tuple[tuple[Readings | None, int], ...]
"""Patterns, and the actions taken on them."""


def export(vocabulary: Vocabulary, steps: Steps, told: list[Rule]) -> Rules:
    """The expert's rules, and then the learned ones that do not contradict them."""
    record, taken = _Record(vocabulary, steps), {rule.cause for rule in told}
    found = [*_routes(record), *_tails(record, wins(steps))]
    found += _tails(record, steps["ending"] == FAILURE)
    learned = (rule for each in dict.fromkeys(found) for rule in record.rule_set(*each))
    rules = Rules([*told, *(rule for rule in learned if rule.cause not in taken)])
    while clashing := {a.cause if b.cause in taken else b.cause for a, b in conflicts(rules)}:
        rules = Rules(rule for rule in rules if rule.cause not in clashing)
    return rules


class _Record:
    """The history, as causes read it."""

    def __init__(self, vocabulary: Vocabulary, steps: Steps) -> None:
        self.vocabulary, self.steps, self.begins = vocabulary, steps, begins_trip(steps)
        self.wins, self.pattern = wins(steps), cache(vocabulary.pattern)
        self.shows = cache(self._shows)

    def _shows(self, pattern: Readings | None) -> Flags:
        """Whether each step matches a pattern."""
        if pattern is None:
            return np.ones(len(self.steps), np.bool_)
        return np.isin(
            self.steps["observation"], self.vocabulary.interface.observations.matching(pattern)
        )

    def path(self, first: int, last: int) -> Path:
        part = self.steps[first : last + 1]
        return tuple(
            zip(
                map(self.pattern, part["observation"].tolist()),
                part["action"].tolist(),
                strict=True,
            )
        )

    def narrowed(self, at: Int64s, pattern: Readings | None, action: int) -> Int64s:
        """Those of some steps that match an episode."""
        steps = self.steps[at]
        fits = self.shows(pattern)[at] & (steps["action"] == action) & (steps["ending"] != CUT)
        return np.asarray(at[fits])

    def after(self, at: Int64s) -> Int64s:
        return np.asarray(at[self.steps["ending"][at] == ONWARD] + 1)

    def starts(self, anchored: bool) -> Int64s:
        return np.flatnonzero(self.begins | (not anchored))

    def matches(self, path: Path, anchored: bool = False) -> Int64s:
        """The last step of each occurrence."""
        at = self.narrowed(self.starts(anchored), *path[0])
        for episode in path[1:]:
            at = self.narrowed(self.after(at), *episode)
        return at

    def modelled(self, path: Path, anchored: bool, ending: int) -> float:
        """The model's chance of an ending. From anywhere, all states in use count about equally."""
        model = self.vocabulary.model
        belief = ahead = model.start if anchored else np.minimum(model.visits, 20)
        symbols = model.symbols.tolist()
        for pattern, action in path:
            fits = [
                pattern is None or {*pattern} <= {*(self.pattern(each) or ())} for each in symbols
            ]
            belief = ahead * model.shows[fits].sum(axis=0) + 1e-30
            belief /= belief.sum()
            ahead = (belief * model.ending(ONWARD)[action]) @ model.transitions[action]
        return float(belief @ model.ending(ending)[path[-1][1]])

    def rule_set(self, path: Path, anchored: bool) -> Iterator[Rule]:
        """How a cause ends trips, and what else follows it if that may be a win."""
        interface, steps, at = self.vocabulary.interface, self.steps, self.matches(path, anchored)
        cause = Cause(tuple(Episode(seen, interface.moves[act]) for seen, act in path), anchored)
        endings, following = steps["ending"][at], np.roll(steps["observation"], -1)[at]
        cases: dict[Readings | int, Flags] = {each: endings == each for each in (GOAL, FAILURE)}
        if (self.wins[at] & (endings == ONWARD)).any():
            for seen in np.unique(following[(endings == ONWARD) & (following != UNSEEN)]):
                cases[interface.observations[seen]] = (endings == ONWARD) & (following == seen)
        for effect, held in cases.items():
            if (percent := int(100 * held.mean())) >= 5:
                reward = float(f"{steps['reward'][at[held]].mean():.3g}")
                stated = reward if self.vocabulary.model.by_reward else None
                yield Rule(cause, effect, Fraction(percent, 100), WEIGHT, stated)


def _routes(record: _Record) -> list[tuple[Path, bool]]:
    """The ways to a win, from a start or the win before, that were taken most often of late."""
    starts = np.flatnonzero(record.begins | np.roll(record.wins, 1))
    lasts = np.flatnonzero(record.wins)
    lasts = lasts[len(lasts) // 2 :][-1000:]
    firsts = starts[np.searchsorted(starts, lasts, side="right") - 1]
    ways = Counter(
        (record.path(int(first), int(last)), bool(record.begins[first]))
        for first, last in sorted(zip(firsts, lasts, strict=True), key=lambda way: way[1] - way[0])
        if last - first < MAX_ROUTE
    )
    sure = [way for way, _ in ways.most_common(MAX_TRIED) if _is_known(record, *way)]
    chosen = sure[:MAX_ROUTES] or [way for way, _ in ways.most_common(1)]
    return [(_without_the_obvious(record, path, anchored), anchored) for path, anchored in chosen]


def _is_known(record: _Record, path: Path, anchored: bool) -> bool:
    """Whether a cause's chance of a win is well measured, or is certain and the model agrees."""
    won = record.wins[record.matches(path, anchored)]
    if len(won) >= 20 and won.var() / len(won) <= MAX_ERROR**2:
        return True
    if record.vocabulary.model.by_reward:
        return len(won) >= LEAST_SUPPORT
    return len(won) > 1 and bool(won.all()) and record.modelled(path, anchored, GOAL) > 0.75


def _without_the_obvious(record: _Record, path: Path, anchored: bool) -> Path:
    """An observation that always follows from what came before becomes a wildcard."""
    at, shorter = record.starts(anchored), []
    for pattern, action in path:
        shorter.append((None if record.shows(pattern)[at].all() else pattern, action))
        at = record.after(record.narrowed(at, pattern, action))
    return tuple(shorter)


def _tails(record: _Record, is_end: Flags) -> list[tuple[Path, bool]]:
    """The shortest and most general causes that are certain of some end, else the likeliest."""

    @cache
    def support(path: Path) -> int:
        """How often a cause held, or 0 if it is not certain."""
        at = record.matches(path)
        if len(at) < LEAST_SUPPORT or is_end[at].mean() < CERTAIN:
            return 0
        ending = int(record.steps["ending"][at[-1]])
        return len(at) if record.modelled(path, False, ending) > 0.9 else 0

    @cache
    def least_chance(path: Path) -> float:
        held = is_end[record.matches(path)]
        return (
            float(held.mean() - 2 * np.sqrt((held.var() + 0.1) / len(held)))
            if len(held) >= 20
            else 0.0
        )

    starts, lasts = np.flatnonzero(record.begins), np.flatnonzero(is_end)[-1000:]
    firsts = np.maximum(
        starts[np.searchsorted(starts, lasts, side="right") - 1], lasts - MAX_TAIL + 1
    )
    certain, likely = Counter[Path](), Counter[Path]()
    for path, count in Counter(map(record.path, firsts, lasts)).most_common(MAX_TRIED):
        tails = [path[first:] for first in range(len(path) - 1, -1, -1)]
        if tail := next(filter(support, tails), ()):
            for wider in _widenings(tail):
                wider = _meet(tail, wider)
                # It must have been seen to hold with another value, too.
                tail = wider if support(wider) >= support(tail) + 2 else tail
            certain[tail] += count
        elif not certain and least_chance(tail := max(tails, key=least_chance)) > 0:
            likely[tail] += count
    return [(tail, False) for tail, _ in (certain or likely).most_common(MAX_TAILS)]


def _widenings(path: Path) -> Iterator[Path]:
    """The path without each one of its readings."""
    for at, (pattern, action) in enumerate(path):
        for reading in pattern or ():
            fewer = tuple(each for each in pattern or () if each != reading)
            yield (*path[:at], (fewer or None, action), *path[at + 1 :])


def _meet(path: Path, other: Path) -> Path:
    """The readings that two paths with the same actions have in common."""
    return tuple(
        (
            mine
            if mine == theirs
            else tuple(each for each in mine or () if each in (theirs or ())) or None,
            action,
        )
        for (mine, action), (theirs, _) in zip(path, other, strict=True)
    )
