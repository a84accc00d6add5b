"""Where no model predicts well and there is only a goal, an agent without a model may do better."""

import json
import math
from array import array
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from ruleweave.agents.history import Steps
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.archive import Arrays
from ruleweave.rules.rule import Rules

NO_ACTION = -1  # beside an ending
GOOD_MODEL = 0.1  # the nats a step from which a model is left to drive
FIRST_TRIAL = 2500  # steps, in which a model of a few dozen states has mostly taken shape
GROWTH = 1.3  # the steps at which a trial begins, over those at which the last one ended
PATIENCE = 1000  # steps without a goal, with learning off
TRIAL = 0.25  # of the run so far; the pace of goals fades over the same share
DEVIATIONS = 1.5  # by which a trial may fall behind, in a Poisson count of goals
EXPORTED = 150  # rule sets


@attrs.define
class Race:
    """The models and the fallback take turns. Whichever reaches goals faster keeps the drive."""

    steps: int = 0
    due: int = FIRST_TRIAL
    pace: float = 0.0
    """The goals a step of the one that leads, of late."""
    fallback_leads: bool = False
    trial_steps: int = 0
    trial_goals: int = 0
    waited: int = 0
    """With learning off, the steps since the last goal. It stays once it reaches PATIENCE."""

    @property
    def fallback_drives(self) -> bool:
        return self.fallback_leads != (self.steps >= self.due)

    def count(self, is_goal: bool, nats_a_step: float) -> None:
        """Take in a step, and how well the elected model has predicted of late."""
        is_trial = self.steps >= self.due
        self.steps += 1
        if not is_trial:
            self.pace += (is_goal - self.pace) / max(TRIAL * self.steps, 1)
            if (nats_a_step >= GOOD_MODEL or not self.pace) and not self.fallback_leads:
                self.due = max(self.due, self.steps + 1)
            return
        self.trial_steps += 1
        self.trial_goals += is_goal
        expected = self.pace * self.trial_steps
        lead = self.trial_goals - expected
        if lead < -DEVIATIONS * math.sqrt(expected) or self.trial_steps >= TRIAL * self.due:
            if lead > 0:
                self.fallback_leads = not self.fallback_leads
                self.pace = self.trial_goals / self.trial_steps
            self.due, self.trial_steps, self.trial_goals = int(GROWTH * self.steps), 0, 0


class Fallback:
    """It is built, and shown the steps that it missed, only when it is to drive."""

    def __init__(self, build: Callable[[], Any] | None) -> None:
        self.race = Race()
        self.is_out = build is None
        self._build, self._rules = build, Rules()
        self._agent: Any = None
        self._steps = array("i")  # an observation or ending and an action, in turn
        self._shown = 0  # of those numbers
        self._learning = True

    @property
    def leads(self) -> bool:
        return not self.is_out and self.race.fallback_leads

    @property
    def drives(self) -> bool:
        """With learning off there are no trials, but it relieves a driver that is stuck."""
        race = self.race
        is_needed = race.fallback_leads or race.waited >= PATIENCE
        return not self.is_out and (race.fallback_drives if self._learning else is_needed)

    @property
    def agent(self) -> Any:
        """The agent, up to date."""
        if self._agent is None and self._build:
            self._agent, self._shown = self._build(), 0
            self._agent.advise(self._rules)
        for index in range(self._shown, len(self._steps), 2):
            outcome, action = self._steps[index : index + 2]
            if outcome < 0:
                self._agent.end(outcome, 0.0)
            else:
                self._agent.follow(outcome, 0.0, action)
        self._shown = len(self._steps)
        return self._agent

    def act(self, observation: int) -> int:
        """Choose an action. `record` must follow."""
        action: int = self.agent.act(observation, 0.0)
        self._shown += 2 * self._learning
        return action

    def record(self, outcome: int, reward: float, action: int) -> None:
        """Take in a step, whoever chose it. A reward puts the fallback out for good."""
        if reward:
            self.is_out, self._agent = True, None
            del self._steps[:]
        if not self._learning and self.race.waited < PATIENCE and self._rules:
            self.race.waited = 0 if outcome == GOAL else self.race.waited + 1
        if self._learning and not self.is_out:
            self._steps.extend((outcome, action))
        elif outcome < 0 and self._agent:
            self._agent.end(outcome, 0.0)

    def learn(self, steps: Steps) -> None:
        for observation, action, outcome, reward in steps.tolist():
            self.record(observation, reward, action)
            if outcome < 0:
                self.record(outcome, reward, NO_ACTION)

    def count(self, outcome: int, nats_a_step: float) -> None:
        """Judge the drivers by one more outcome."""
        self.race.count(outcome == GOAL, nats_a_step)

    def lacks_model(self, nats_a_step: float) -> bool:
        """Whether there are goals and no rewards, and the elected model predicts little."""
        return not self.is_out and self.race.pace > 0 and nats_a_step < GOOD_MODEL

    def set_learning(self, learning: bool) -> None:
        """The agent cannot stop learning, so what it took in meanwhile is forgotten afterwards."""
        if learning != self._learning:
            if self._steps and self._steps[-2] >= 0:
                self.record(CUT, 0.0, NO_ACTION)
            self._learning, self._agent, self.race.waited = learning, None, 0

    def advise(self, rules: Rules) -> None:
        # Without their lines, no warning is given about routes, which `Routes` follows.
        self._rules, self._agent = Rules(attrs.evolve(rule, line=None) for rule in rules), None

    def rules(self) -> Rules:
        """The expert's rule sets, and the most tried of the agent's own."""
        if not self._learning:
            self._agent = None
        rules: Rules = self.agent.rules()
        tried = sorted(rules.sets, key=lambda cause: -(rules.sets[cause][0].weight or 0))
        kept = {*self._rules.sets, *tried[:EXPORTED]}
        return Rules(rule for rule in rules if rule.cause in kept)

    def snapshot(self) -> Arrays:
        state = json.dumps([attrs.asdict(self.race), self.is_out]).encode()
        return {"race": np.frombuffer(state, np.uint8), "steps": np.array(self._steps, np.int32)}

    def resume(self, arrays: Arrays, learning: bool, observations: int, actions: int) -> None:
        """Take up a snapshot. Raise ValueError if it is unsound."""
        race, is_out = json.loads(arrays["race"].tobytes())
        self.race, self.is_out, self._learning = Race(**race), self.is_out or is_out, learning
        outcomes, taken = arrays["steps"].reshape(-1, 2).T
        is_step = (outcomes < observations) & (taken >= 0) & (taken < actions)
        if not np.where(outcomes < 0, outcomes >= CUT, is_step).all():
            raise ValueError("a step has an observation or an action that does not exist")
        self._steps = array("i", arrays["steps"].ravel().tolist())
