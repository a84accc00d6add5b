"""Turning steps and the expert's rules into the model's states and counts."""

import itertools
from collections import Counter
from typing import NamedTuple

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT, Readings
from ruleweave.rules.matcher import NEW_TRIP, Matcher, Progress
from ruleweave.rules.rule import Episode, Rule, Rules
from ruleweave_plugins.agents.recall.facts import Memory
from ruleweave_plugins.agents.recall.model import START, Model
from ruleweave_plugins.agents.recall.selection import Schema
from ruleweave_plugins.agents.recall.sensors import SensorTable

FIXED_WEIGHT = 1000.0  # the trials that a rule without a weight is worth
MAX_IMAGINED = 20_000  # states in all; later ones get their edges only when they are entered
CUTS = 3  # an action that has only ever met a time-out ends the trip, after this many


class State(NamedTuple):
    view: int
    """What the kept sensors read, as an index of `Experience.views`."""
    facts: tuple[int, ...]
    progress: Progress
    """How far the trip has come through the causes of the expert's rules."""


class Experience:
    """The model for one schema and one set of rules, and where the trip under way stands in it."""

    def __init__(
        self, interface: Interface, table: SensorTable, schema: Schema, rules: Rules
    ) -> None:
        self.schema, self._table, self._names = schema, table, interface.actions
        self._moves = len(interface.moves)
        self.model = Model(len(self._names))
        self.memory = Memory(schema.facts, table, len(self._names))
        self.views: list[Readings] = []
        self._view_numbers: dict[Readings, int] = {}
        self._view_of: dict[int, int] = {}
        self._kept: set[str] | None = None
        if schema.given is not None:
            sensors = schema.sensors(len(table.columns))
            self._kept = {name for name, column in table.columns.items() if column in sensors}
            self._kept |= named_sensors(rules)
        self._sets = {cause: lines for cause, lines in rules.sets.items() if cause.episodes}
        self._matcher = Matcher(self._sets) if self._sets else None
        self._progress = NEW_TRIP
        self._foreseen: set[int] = set()  # the states that have the rules' edges
        self._imagined = 0
        self._provisional: set[tuple[int, int]] = set()
        self._cuts: Counter[tuple[int, int]] = Counter()
        self.state = START
        self.visited: list[int] = []
        """The state of each step that was counted."""

    def key(self, state: int) -> State:
        key = self.model.keys[state]
        assert isinstance(key, State)
        return key

    def view(self, observation: int) -> int:
        """The number of what the kept sensors read."""
        if (view := self._view_of.get(observation)) is None:
            view = self._view_of[observation] = self._view(self._table.observations[observation])
        return view

    def begin(self, observation: int, counts: bool = True) -> None:
        """Begin a trip."""
        self.memory.clear()
        self._progress = NEW_TRIP
        self.state = self._enter(observation)
        if counts:
            self.model.count(START, 0, self.state, 0.0)

    def step(
        self, observation: int, action: int, outcome: int, reward: float, counts: bool = True
    ) -> bool:
        """Take in a step of the trip, and say whether plans are affected."""
        state, target = self.state, outcome
        if outcome >= 0:
            self.memory.take(observation, action, outcome, reward)
            if self._matcher:
                self._progress = self._after(self.key(state), action)
            target = self._enter(outcome)
        self.state = max(target, START)
        return counts and self._count(state, action, target, reward)

    def speaking(self, state: int, action: int) -> list[Rule]:
        """The strongest of the expert's rule sets for an action in a state, if any."""
        if self._matcher is None or action >= self._moves:
            return []
        matched = self._matcher.matched(self._after(self.key(state), action))
        return self._sets[matched[0]] if matched else []

    def _count(self, state: int, action: int, target: int, reward: float) -> bool:
        self.visited.append(state)
        if target == CUT and action < self._moves and not self._always_cut(state, action):
            return False  # a time-out hides where the step led
        if (state, action) in self._provisional:
            self._provisional.remove((state, action))
            self.model.forget(state, action)
        return self.model.count(state, action, target, reward)

    def _always_cut(self, state: int, action: int) -> bool:
        self._cuts[state, action] += 1
        others = (target != CUT for target, _, _ in self.model.outcomes(state, action))
        return self._cuts[state, action] >= CUTS and not any(others)

    def _view(self, readings: Readings) -> int:
        if self._kept is not None:
            readings = tuple(reading for reading in readings if reading[0] in self._kept)
        if readings not in self._view_numbers:
            self._view_numbers[readings] = len(self.views)
            self.views.append(readings)
        return self._view_numbers[readings]

    def _after(self, key: State, action: int) -> Progress:
        assert self._matcher
        return self._matcher.step(key.progress, Episode(self.views[key.view], self._names[action]))

    def _enter(self, observation: int) -> int:
        """The state at an observation. A new one gets the edges that the rules foresee from it."""
        keys, view = self.model.keys, self.view(observation)
        new = len(keys)
        progress = self._progress if self._matcher else ()
        state = self.model.state(State(view, self.memory.values, progress))
        if self._matcher and state not in self._foreseen:
            self._foresee(state, len(self.views[view]))
            for imagined in itertools.count(max(new, state + 1)):
                if imagined == len(keys) or self._imagined == MAX_IMAGINED:
                    break
                self._imagined += 1
                self._foresee(imagined, len(self.views[view]))
        return state

    def _foresee(self, state: int, sensors: int) -> None:
        self._foreseen.add(state)
        for action in range(self._moves):
            if lines := self.speaking(state, action):
                self._believe(state, action, lines, sensors)

    def _believe(self, state: int, action: int, lines: list[Rule], sensors: int) -> None:
        """Count a rule set as its weight in trials.

        If it does not say enough to tell the next state, it only stands in until the first try.
        """
        key, weight = self.key(state), weight_of(lines)
        rest = 1.0 - float(sum(rule.probability for rule in lines))
        is_whole = rest < 0.05
        for rule in (rule for rule in lines if rule.probability):
            if isinstance(rule.effect, int):
                target = rule.effect
            else:
                view = self._view(rule.effect)
                target = self.model.state(State(view, key.facts, self._after(key, action)))
                is_whole &= not key.facts and len(self.views[view]) >= sensors
            reward = rule.reward or 0.0
            self.model.add(state, action, target, reward, weight * float(rule.probability))
        if rest > 0:
            self.model.add(state, action, state, 0.0, weight * rest)
        if is_whole:
            self.model.pairs[state, action]["tries"] = max(weight, 1.0)
        else:
            self._provisional.add((state, action))


def weight_of(lines: list[Rule]) -> float:
    """The trials that a rule set is worth."""
    return lines[0].weight or FIXED_WEIGHT


def named_sensors(rules: Rules) -> set[str]:
    """The sensors that the causes read."""
    patterns = {episode.observation for cause in rules.sets for episode in cause.episodes}
    return {sensor for pattern in patterns for sensor, _ in pattern or ()}


def has_leaps(rules: Rules) -> bool:
    """Whether most causes pass through an action whose own effect no rule gives."""
    causes = [cause.episodes for cause in rules.sets if cause.episodes]
    given = {None, *(episodes[-1].action for episodes in causes)}
    leaps = sum(any(each.action not in given for each in episodes) for episodes in causes)
    return leaps > len(causes) / 2
