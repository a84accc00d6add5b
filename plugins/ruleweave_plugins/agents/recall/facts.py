"""What the agent can remember of a trip. Each kind of fact reads as a rule's wildcard or gap."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ruleweave.agents.history import Steps
from ruleweave.compiled import Int64s, jit
from ruleweave_plugins.agents.recall.sensors import Columns, SensorTable

UNSET = -1  # the value of a fact, or the step that set it, when there is none yet


@attrs.frozen(cache_hash=True)
class Channel:
    """What a fact listens to at each step: some sensors and, if `action`, the action taken."""

    sensors: Columns
    action: bool = False

    def event(self, code: Any, action: Any, actions: int) -> Any:
        """One number for the sensors' code and the action. Both may be arrays."""
        return code * actions + action if self.action else code


class Past:
    """A history, laid out so that a fact can be worked out for all its steps at once."""

    def __init__(self, steps: Steps, table: SensorTable, actions: int) -> None:
        self.steps, self.table, self.actions = steps, table, actions
        self.index = np.arange(len(steps))
        self.trip_start = self._since(steps["outcome"] < 0)
        self.reward_start = self._since((steps["outcome"] < 0) | (steps["reward"] != 0))
        self._events: dict[Channel, Int64s] = {}

    def events(self, channel: Channel) -> Int64s:
        """What the channel carried at each step."""
        if channel not in self._events:
            if len(self._events) > 16:
                self._events.clear()
            codes = self.table.codes(channel.sensors)[self.steps["observation"]]
            self._events[channel] = channel.event(codes, self.steps["action"], self.actions)
        return self._events[channel]

    def values(self, fact: "Fact") -> Int64s:
        """The fact's value at each step."""
        return np.append(self.events(fact.channel), UNSET)[fact.witnesses(self)]

    def _since(self, breaks: Any) -> Int64s:
        follows_break = np.append(False, breaks)[:-1]
        return np.maximum.accumulate(np.where(follows_break, self.index, 0))


@attrs.frozen
class Lag:
    """What the channel carried `steps` steps ago in this trip.

    If `where` lists codes of the sensors `view`, it is remembered only at those.
    """

    channel: Channel
    steps: int
    view: Columns = ()
    where: tuple[int, ...] = ()

    def witnesses(self, past: Past) -> Int64s:
        """For each step, the step whose event is the fact's value."""
        earlier = past.index - self.steps
        is_set = earlier >= past.trip_start
        if self.where:
            is_set &= np.isin(past.events(Channel(self.view)), self.where)
        return np.where(is_set, earlier, UNSET)


@attrs.frozen
class Latch:
    """The first or the last of some events that the channel carried in this trip.

    The events are `listed`, or all others if `others`. If `until_reward`, any reward clears it.
    """

    channel: Channel
    listed: tuple[int, ...]
    others: bool = False
    first: bool = True
    until_reward: bool = False

    def witnesses(self, past: Past) -> Int64s:
        """For each step, the step whose event is the fact's value."""
        events = past.events(self.channel)
        sets = np.zeros(len(events), bool)
        for event in self.listed:
            sets |= events == event
        starts = past.reward_start if self.until_reward else past.trip_start
        return _latched(sets != self.others, starts, self.first)

    def after(self, value: int, event: int, reward: float) -> int:
        """The fact's value one step on."""
        if self.until_reward and reward:
            return UNSET
        sets = (event in self.listed) != self.others
        return event if sets and (value == UNSET or not self.first) else value


Fact = Lag | Latch


@jit
def _latched(sets: Any, starts: Int64s, first: bool) -> Int64s:
    witnesses = np.empty_like(starts)
    witness = UNSET
    for step in range(len(sets)):
        if starts[step] == step:
            witness = UNSET
        witnesses[step] = witness
        if sets[step] and (witness == UNSET or not first):
            witness = step
    return witnesses


class Memory:
    """The values of some facts in the trip under way."""

    def __init__(self, facts: Sequence[Fact], table: SensorTable, actions: int) -> None:
        self._facts, self._table, self._actions = facts, table, actions
        self._trip: list[tuple[int, int]] = []
        self.values = (UNSET,) * len(facts)

    def clear(self) -> None:
        """Begin a trip."""
        self._trip.clear()
        self.values = (UNSET,) * len(self._facts)

    def take(self, observation: int, action: int, outcome: int, reward: float) -> None:
        """Move one step on, to the observation `outcome`."""
        if not self._facts:
            return
        self._trip.append((observation, action))
        values = []
        for fact, value in zip(self._facts, self.values, strict=True):
            if isinstance(fact, Latch):
                values.append(fact.after(value, self._event(fact.channel, 1), reward))
            elif fact.where and self._table.code(fact.view, outcome) not in fact.where:
                values.append(UNSET)
            else:
                values.append(self._event(fact.channel, fact.steps))
        self.values = tuple(values)

    def _event(self, channel: Channel, ago: int) -> int:
        if ago > len(self._trip):
            return UNSET
        observation, action = self._trip[-ago]
        code = self._table.code(channel.sensors, observation)
        return int(channel.event(code, action, self._actions))


def fact_from(fields: dict[str, Any]) -> Fact:
    """The fact whose `attrs.asdict` this is."""
    channel = Channel(tuple(fields["channel"]["sensors"]), fields["channel"]["action"])
    fields = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
    fields["channel"] = channel
    return Lag(**fields) if "steps" in fields else Latch(**fields)
