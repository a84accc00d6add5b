"""Choosing the state: which sensors to keep, and which facts to remember."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import Floats, Int64s
from ruleweave_plugins.agents.recall.dependence import Dependence, combined
from ruleweave_plugins.agents.recall.facts import Channel, Fact, Lag, Latch, Past
from ruleweave_plugins.agents.recall.sensors import Columns
from ruleweave_plugins.agents.recall.utility import has_succeeded, is_useful

SIGNIFICANT = 4.0  # nats, on top of those that it takes to name the winner among the candidates
ROW_COST = 1.0  # nats for each row that a feature adds to the model
TIE_BREAK = 0.01  # the share of that cost which counts among features that predict rewards
CHANGES = 20  # a sensor that has changed less often has not shown what changes it
MAX_LAG = 8
FEW = 10  # pairs are made of this many sensors or events
ADDITIONS = 4  # in one review
WORK = 12_000_000  # candidates times steps in one search; past that, the facts are a sample


@attrs.frozen
class Schema:
    """The state is what the sensors `given` read, and the value of each feature.

    A feature with a lag of 0 stands for more sensors; every other one is a remembered fact.
    """

    given: Columns | None = None
    """None stands for all sensors, also those that have yet to appear."""
    features: tuple[Fact, ...] = ()

    @property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(each for each in self.features if not _is_current(each))

    def sensors(self, count: int) -> Columns:
        """Those that are kept, out of `count`. What is worth remembering counts at once, too."""
        if self.given is None:
            return tuple(range(count))
        more = (each.channel.sensors for each in self.features)
        return tuple(sorted(set(self.given).union(*more)))


def _whole(feature: Fact) -> Fact:
    return Lag(feature.channel, feature.steps) if isinstance(feature, Lag) else feature


def _is_current(feature: Fact) -> bool:
    return isinstance(feature, Lag) and feature.steps == 0


class Gains(NamedTuple):
    """The nats saved on rewards (goals, if none are paid), and on the next view or ending."""

    pay: float
    following: float


class Trial:
    """What a schema leaves unexplained, against which one more feature is scored."""

    def __init__(self, past: Past, schema: Schema, progress: Int64s, discount: float) -> None:
        self._past, self._discount = past, discount
        steps, outcomes = past.steps, past.steps["outcome"]
        self.sensors = schema.sensors(len(past.table.columns))
        views = past.table.codes(self.sensors)
        facts = map(past.values, schema.facts)
        self._states = combined(views[steps["observation"]], progress, *facts)
        self._context = self._states * past.actions + steps["action"]
        self._rows = np.count_nonzero(np.bincount(self._context))
        rewards, seen = steps["reward"], np.flatnonzero(outcomes != CUT)
        pay = _reward_classes(rewards) if rewards.any() else (outcomes == GOAL).astype(np.int64)
        following = np.where(outcomes < 0, outcomes, views[np.maximum(outcomes, 0)])
        self._pay, self._next = (Dependence(self._context, each, seen) for each in (pay, following))

    @property
    def explains_all(self) -> bool:
        return len(self._pay.rows) + len(self._next.rows) == 0

    def gains(self, feature: Fact) -> Gains:
        values = self._past.values(feature)
        return Gains(self._pay.gain(values), self._next.gain(values))

    def narrowed(self, feature: Fact) -> Fact:
        """A lag for only those views in which it predicts something. Other features stay whole."""
        if not isinstance(feature, Lag) or feature.steps == 0 or feature.where:
            return feature
        values, views = self._past.values(feature), self._past.events(Channel(self.sensors))
        view_of = np.zeros(self._states.max() + 1, np.int64)
        view_of[self._states] = views
        by_view = np.zeros(views.max() + 1)
        for test in self._pay, self._next:
            np.add.at(by_view, view_of[test.contexts // self._past.actions], test.gains(values))
        where = np.flatnonzero(by_view > 1.0)
        if np.isin(views, where).mean() > 0.9:
            return feature
        return attrs.evolve(feature, view=self.sensors, where=tuple(where.tolist()))

    def cost(self, feature: Fact) -> float:
        """The nats that the rows which it adds to the model cost."""
        rows = combined(self._context, self._past.values(feature)).max() + 1
        return ROW_COST * float(rows - self._rows)

    def admits(self, feature: Fact, gains: Gains, threshold: float) -> bool:
        """What predicts pay is kept at any size.

        What only predicts sensors must pay for its rows and, if it is a fact, improve the policy.
        """
        if gains.pay > threshold:
            return True
        if gains.pay + gains.following - self.cost(feature) <= threshold:
            return False
        if _is_current(feature) or not has_succeeded(self._past.steps):
            return True
        finer = combined(self._states, self._past.values(feature))
        return is_useful(self._past, self._states, finer, self._discount)


def _reward_classes(rewards: Floats) -> Int64s:
    """Each reward is a class of its own if they are few; else those within a factor of 2 are."""
    distinct, classes = np.unique(rewards, return_inverse=True)
    if len(distinct) <= FEW:
        return classes
    octaves = np.ceil(np.log2(np.maximum(abs(rewards) / abs(distinct).max(), 1 / 8))) + 4
    return np.asarray(np.sign(rewards) * octaves + 4, np.int64)


def review(
    schema: Schema,
    past: Past,
    progress: Int64s,
    named: Columns,
    discount: float,
    rng: np.random.Generator,
) -> Schema:
    """A schema made afresh by forward selection, less the features that later ones made needless.

    `progress` is how far each step had come through the expert's rules, which name `named`.
    """
    count = len(past.table.columns)
    doubted = [s for s in range(count) if count > 1 and s not in named and _is_outside(past, s)]
    given = tuple(sorted(set(range(count)) - set(doubted))) if doubted else None
    former, schema = schema.features, Schema(given)
    for _ in range(len(former) + ADDITIONS):
        trial = Trial(past, schema, progress, discount)
        if trial.explains_all:
            break
        candidates = [*_candidates(past, trial.sensors, rng), *map(_whole, former)]
        if (best := _best(trial, [f for f in candidates if f not in schema.features])) is None:
            break
        schema = Schema(given, (*schema.features, best))
    for feature in schema.features:
        rest = Schema(given, tuple(each for each in schema.features if each != feature))
        trial = Trial(past, rest, progress, discount)
        if not trial.admits(feature, trial.gains(feature), SIGNIFICANT / 2):
            schema = rest
    return Schema(given, former) if set(former) == set(schema.features) else schema


def _best(trial: Trial, candidates: Sequence[Fact]) -> Fact | None:
    """The admissible candidate that shortens the description most, of rewards if possible."""
    threshold = SIGNIFICANT + math.log(len(candidates) + 1)
    gains = {each: trial.gains(each) for each in candidates}
    scores = {each: gain.pay for each, gain in gains.items() if gain.pay > threshold}
    cost_share = TIE_BREAK if scores else 1.0
    scores = scores or {each: sum(gain) for each, gain in gains.items() if sum(gain) > threshold}
    leaders = sorted(scores, key=lambda each: -scores[each])[: 2 * FEW]
    narrowed = {each: trial.narrowed(each) for each in leaders}
    leaders.sort(key=lambda each: cost_share * trial.cost(narrowed[each]) - scores[each])
    for each in leaders[:ADDITIONS]:
        if trial.admits(narrowed[each], gains[each], threshold):
            return narrowed[each]
    return None


def _is_outside(past: Past, sensor: int) -> bool:
    """Whether a sensor changes often, and in ways that the actions have no bearing on."""
    steps, codes = past.steps, past.table.codes((sensor,))
    onward = np.flatnonzero(steps["outcome"] >= 0)
    now, following = codes[steps["observation"]], codes[np.maximum(steps["outcome"], 0)]
    firsts = now[past.trip_start == past.index]
    changes = np.count_nonzero(now[onward] != following[onward]) + np.count_nonzero(np.diff(firsts))
    if changes < CHANGES:
        return False
    return Dependence(now, following, onward).gain(steps["action"].astype(np.int64)) < SIGNIFICANT


def persistence(past: Past, kept: Columns) -> float:
    """The nats a step that are saved by predicting each dropped sensor from its last value."""
    steps, total = past.steps, 0.0
    onward = np.flatnonzero(steps["outcome"] >= 0)[-5000:]
    for sensor in set(range(len(past.table.columns))) - set(kept):
        codes = past.table.codes((sensor,))
        test = Dependence(np.zeros_like(past.index), codes[np.maximum(steps["outcome"], 0)], onward)
        total += max(test.gain(codes[steps["observation"]]), 0.0)
    return total / max(len(onward), 1)


def looks_continuous(past: Past) -> list[str]:
    """The sensors that read decimal numbers, most of them never seen before."""
    found = []
    for name, column in past.table.columns.items():
        codes = np.unique(past.events(Channel((column,))))
        readings = past.table.readings((column,), int(codes[-1]))
        if len(codes) > len(past.steps) / 2 and re.fullmatch(r"-?\d*\.\d+(e.*)?", readings[0][1]):
            found.append(name)
    return found


def _candidates(past: Past, kept: Columns, rng: np.random.Generator) -> list[Fact]:
    """Dropped sensors, alone and in pairs, and then facts."""
    every = range(len(past.table.columns))
    dropped = sorted(set(every) - set(kept))
    groups = [*itertools.combinations(dropped, 1), *itertools.combinations(dropped[:FEW], 2)]
    sensors: list[Fact] = [Lag(Channel(group), 0) for group in groups]
    whole = [Channel(kept), Channel((), action=True), Channel(kept, action=True)]
    single = [Channel((sensor,)) for sensor in every if (sensor,) != kept]
    room = max(WORK // len(past.steps), 10 * FEW)
    facts = [fact for channel in whole for fact in _facts(past, channel)]
    facts = _sample(facts, room // 2, rng)
    parts = [fact for channel in single for fact in _facts(past, channel)]
    return sensors + facts + _sample(parts, room - len(facts), rng)


def _sample(facts: list[Fact], size: int, rng: np.random.Generator) -> list[Fact]:
    if len(facts) <= size:
        return facts
    return [facts[index] for index in np.sort(rng.choice(len(facts), size, replace=False))]


def _facts(past: Past, channel: Channel) -> Iterator[Fact]:
    """The facts that can be had from a channel, the simplest first."""
    events, counts = np.unique(past.events(channel), return_counts=True)
    order = np.argsort(-counts, kind="stable")
    common = events[order[counts[order] >= 3]].tolist()
    if len(common) < 2:
        return
    yield Latch(channel, (), others=True)
    for steps in range(1, MAX_LAG + 1):
        yield Lag(channel, steps)
    pays_midway = not np.array_equal(past.reward_start, past.trip_start)
    for until_reward in (False, True) if pays_midway else (False,):
        for event in common:
            yield Latch(channel, (event,), until_reward=until_reward)
        if len(common) > 2:
            for first in (True, False):
                yield Latch(channel, (common[0],), True, first, until_reward)
            for pair in itertools.combinations(common[:FEW], 2):
                yield Latch(channel, pair, first=False, until_reward=until_reward)
