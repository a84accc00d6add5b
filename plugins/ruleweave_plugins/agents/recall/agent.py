"""The agent `recall`: model-based reinforcement learning on a state that it selects itself."""

import json

import attrs
import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.history import STEP, Steps, trips
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.archive import Arrays
from ruleweave.errors import InputError
from ruleweave.rules.rule import Rules
from ruleweave_plugins.agents.recall.description import machine_of, remembered
from ruleweave_plugins.agents.recall.evidence import Frequencies
from ruleweave_plugins.agents.recall.experience import (
    Experience,
    has_leaps,
    named_sensors,
    weight_of,
)
from ruleweave_plugins.agents.recall.exploration import Exploration
from ruleweave_plugins.agents.recall.export import Exporter, policy_of
from ruleweave_plugins.agents.recall.facts import Past, fact_from
from ruleweave_plugins.agents.recall.model import START, with_room
from ruleweave_plugins.agents.recall.policy import Policy
from ruleweave_plugins.agents.recall.selection import Schema, looks_continuous, persistence, review
from ruleweave_plugins.agents.recall.sensors import SensorTable
from ruleweave_toolkit.drawing import to_dot

DISCOUNT = 0.99  # unless the environment gives a lower one
FIRST_REVIEW, REVIEW_GROWTH = 100, 1.4
TRUST_A_STEP, MAX_TRUST = 50, 10_000  # steps for which a step of a demonstration is followed
LOST_SHARE, LOST_STEPS = 0.25, 5  # it is lost if so many more than that share of steps are unknown
NONE = -1


@attrs.define
class Status:
    """The agent's small state. The rest is rebuilt from its history."""

    learning: bool = True
    evidence: float = 0.0
    persistence: float = 0.0
    """The evidence a step that the dropped sensors would give."""
    steps: int = 0
    next_review: int = FIRST_REVIEW
    observation: int = NONE
    action: int = NONE
    """With `observation`, the step that awaits its outcome."""
    motive: str = ""
    ignorance: float = 0.0
    """The steps without learning at which no action was known, less the share that is allowed."""
    notices: list[str] = attrs.Factory(list)


class RecallAgent:
    """Assumes that all that matters is visible, or is one of a few facts about the trip so far."""

    def __init__(self, interface: Interface, rng: np.random.Generator) -> None:
        self._interface, self._rng = interface, rng
        self._discount = min(DISCOUNT, interface.discount or DISCOUNT)
        self._table = SensorTable(interface.observations)
        self._steps = np.zeros(1024, STEP)
        self._status, self._exploration, self._rules = Status(), Exploration(), Rules()
        self._has_leaps = False
        self._rebuild(Schema())

    @property
    def evidence(self) -> float:
        return self._status.evidence

    @property
    def is_lost(self) -> bool:
        """Whether it seldom knows an action, or has only rules that skip over their steps."""
        return self._status.ignorance > LOST_STEPS or (self._has_leaps and not self._status.steps)

    @property
    def notices(self) -> list[str]:
        return self._status.notices

    @property
    def schema(self) -> Schema:
        """The sensors and facts that make up the state."""
        return self._experience.schema

    @property
    def learning(self) -> bool:
        return self._status.learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        if learning != self.learning and self._status.steps and self._history[-1]["outcome"] >= 0:
            self._history[-1]["outcome"] = CUT
        self._status.learning = learning

    @property
    def _history(self) -> Steps:
        return self._steps[: self._status.steps]

    def act(self, observation: int, reward: float) -> int:
        self._arrive(observation, reward)
        self._status.action = self._choose()
        return self._status.action

    def follow(self, observation: int, reward: float, action: int) -> None:
        self._arrive(observation, reward)
        self._status.action = action

    def end(self, ending: int, reward: float) -> None:
        self._arrive(ending, reward)
        self._exploration.end_trip()

    def learn(self, steps: Steps) -> None:
        shown = 0
        for trip in trips(steps):
            reward = 0.0
            for observation, action, _, paid in trip.tolist():
                self.follow(observation, reward, action)
                reward = paid
            self.end(min(int(trip[-1]["outcome"]), 0) or CUT, reward)
            shown += len(trip) if trip[-1]["outcome"] == GOAL or trip["reward"].sum() > 0 else 0
        self._exploration.trust(min(TRUST_A_STEP * shown, MAX_TRUST))

    def advise(self, rules: Rules) -> None:
        self._rules, self._has_leaps, self._status.ignorance = rules, has_leaps(rules), 0.0
        self._rebuild(self._experience.schema)
        self._exploration.trust_until = 0
        self._exploration.trust(int(sum(map(weight_of, rules.sets.values()))))

    def rules(self) -> Rules:
        exporter = Exporter(self._experience, self._past(), self._interface)
        return exporter.rules(policy_of(self._experience.model, self._discount), self._rules)

    def drawing(self) -> str:
        if not self._status.steps:
            raise InputError("the agent has taken no step, so it has no machine to draw")
        return to_dot(machine_of(self._experience, self._table, self._interface))

    def explain(self) -> str:
        experience, action = self._experience, self._status.action
        if experience.state == START:
            return "no trip is under way"
        phrases = [self._status.motive]
        if facts := remembered(experience, experience.state, self._table, self._interface):
            phrases.append(f"remembers {facts}")
        phrases += map(str, experience.speaking(experience.state, action)[:1])
        if not (tries := experience.model.pairs[experience.state, action]["total"]):
            return "; ".join([*phrases, "never tried here"])
        return "; ".join([*phrases, f"tried {tries:.0f} times here"])

    def snapshot(self) -> Arrays:
        state = [attrs.asdict(self._status), attrs.asdict(self._exploration)]
        state.append(attrs.asdict(self._experience.schema))
        arrays = {name: self._history[name].copy() for name in STEP.names or ()}
        arrays["state"] = np.frombuffer(json.dumps(state).encode(), np.uint8)
        return arrays | self._policy.snapshot()

    def resume(self, arrays: Arrays) -> None:
        if any(np.isnan(array).any() for array in arrays.values()):
            raise ValueError("a value is not a number")
        status, exploration, schema = json.loads(arrays["state"].tobytes())
        self._status, self._exploration = Status(**status), Exploration(**exploration)
        self._steps = np.zeros(self._status.steps, STEP)
        for name in STEP.names or ():
            self._steps[name] = arrays[name].astype(STEP[name], casting="same_kind")
        observations, actions = len(self._interface.observations), len(self._interface.actions)
        for name, low, high in ("observation", 0, observations), ("action", 0, actions):
            values = self._steps[name]
            if getattr(self._status, name) >= high or ((values < low) | (values >= high)).any():
                raise ValueError(f"a step has an {name} that does not exist")
        self._table.catch_up()
        given = None if schema["given"] is None else tuple(schema["given"])
        self._rebuild(Schema(given, tuple(map(fact_from, schema["features"]))))
        self._policy.resume(arrays)

    def _arrive(self, outcome: int, reward: float) -> None:
        """Take in an ending or an observation, which begins a trip if none is under way."""
        status, experience = self._status, self._experience
        states = len(experience.model.keys)
        if status.observation != NONE:
            self._finish_step(outcome, float(reward))
        elif outcome >= 0:
            experience.begin(outcome, status.learning)
        status.observation = max(outcome, NONE)
        if outcome >= 0 and not status.learning:
            is_unknown = not experience.model.pairs[experience.state]["total"].any()
            status.ignorance += is_unknown - LOST_SHARE
        if len(experience.model.keys) > states:
            self._policy.unsettle()
        if status.steps >= status.next_review:
            status.next_review = int(status.steps * REVIEW_GROWTH)
            self._review()

    def _finish_step(self, outcome: int, reward: float) -> None:
        status, experience = self._status, self._experience
        step = status.observation, status.action, outcome, reward
        status.evidence += self._frequencies.saving(*step[1:]) + status.persistence
        self._frequencies.count(*step[1:])
        tried, is_success = experience.model.pairs_tried, outcome == GOAL or reward > 0
        if experience.step(*step, status.learning):
            self._policy.unsettle()
        if status.learning:
            self._steps = with_room(self._steps, status.steps)
            self._steps[status.steps] = step
            status.steps += 1
            self._exploration.count(experience.model.pairs_tried > tried, is_success)

    def _choose(self) -> int:
        status, exploration, policy = self._status, self._exploration, self._policy
        values, state = None, self._experience.state
        if not (status.learning and exploration.explores()):
            status.motive = "does what is known to work"
            values = policy.exploit(state, status.steps, may_explore=status.learning)
        if values is None:
            status.motive = "repeats a random move"
            move = exploration.random_move(status.action, len(self._interface.moves), self._rng)
            if move is not None:
                return move
        if values is None:
            status.motive = "plans with optimism"
            values = policy.explore(state, status.steps)
        most = max(values)
        ties = [action for action, value in enumerate(values) if value == most]
        return ties[0] if len(ties) == 1 else ties[int(self._rng.random() * len(ties))]

    def _past(self) -> Past:
        self._table.catch_up()
        return Past(self._history, self._table, len(self._interface.actions))

    def _review(self) -> None:
        experience = self._experience
        past = self._past()
        numbers: dict[object, int] = {}
        reached = (experience.key(state).progress for state in experience.visited)
        progress = np.array([numbers.setdefault(each, len(numbers)) for each in reached])
        columns = self._table.columns
        named = tuple(columns[name] for name in named_sensors(self._rules) if name in columns)
        schema = review(experience.schema, past, progress, named, self._discount, self._rng)
        self._status.persistence = persistence(past, schema.sensors(len(columns)))
        if not self.notices and (names := looks_continuous(past)):
            cause = f"the sensor {names[0]!r} seldom reads the same twice, so it teaches nothing"
            self.notices.append(f"{cause}; round it, or give its range and observe with bins")
        if schema != experience.schema:
            self._rebuild(schema)

    def _rebuild(self, schema: Schema) -> None:
        """Count the whole history again, for another state or other rules."""
        experience = Experience(self._interface, self._table, schema, self._rules)
        self._experience, self._frequencies = experience, Frequencies(experience)
        self._policy = Policy(experience.model, self._discount)
        in_trip = False
        for observation, action, outcome, reward in self._history.tolist():
            if not in_trip:
                experience.begin(observation)
            experience.step(observation, action, outcome, reward)
            self._frequencies.count(action, outcome, reward)
            in_trip = outcome >= 0
        if self._status.observation != NONE and not in_trip:
            experience.begin(self._status.observation, self.learning)


@attrs.frozen
class Recall:
    """Counts what each action does, given the sensors that matter and a few remembered facts."""

    def build(self, interface: Interface, rng: np.random.Generator) -> RecallAgent:
        return RecallAgent(interface, rng)
