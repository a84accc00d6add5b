"""Remembering steps, tracking the belief, and refitting the model now and then."""

import math

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT
from ruleweave.compiled import Float32Matrix, Float32s, Int64s
from ruleweave_plugins.agents.belief.chain import Chain
from ruleweave_plugins.agents.belief.filtering import (
    begun,
    result_evidence,
    symbol_evidence,
    updated,
)
from ruleweave_plugins.agents.belief.history import ONWARD, UNSEEN, History, begins_trip
from ruleweave_plugins.agents.belief.model import Model, build_model
from ruleweave_plugins.agents.belief.sensors import Sensors

NEW_TRIP = -1  # in place of the last action
LOOK_BACK = 16  # the steps over which the belief is filtered again in a new model
OPENINGS = 16  # the latest trips whose first beliefs are planned for
# The steps between refits.
LEAST_INTERVAL = 4  # in mid-trip, so that a plan is seen through
STEPS_AN_INTERVAL = 200  # one more for so many remembered steps
CELLS_AN_INTERVAL = 20_000  # and for so many cells of the model's tables
# The steps resampled for each new one.
LEAST_EFFORT = 25
EFFORT = 48_000  # added to that, if no two steps shared a transition
EFFORT_GROWTH = 36  # times the root of the steps: the most that a short history repays
USUAL_STATES, USUAL_SENSORS = 64, 10  # with more, a step costs more, and fewer are resampled


@attrs.define
class Progress:
    """The learner's numbers."""

    learning: bool = True
    last_action: int = NEW_TRIP
    is_recorded: bool = False  # whether the present step is the history's last
    new_steps: int = 0  # since the last refit
    certainty: float = 0.0  # a running mean of the belief's greatest chance
    evidence: float = 0.0  # the nats that the model has saved over plain frequencies


class Learner:
    """There is no model before the first refit."""

    model: Model

    def __init__(self, interface: Interface, rng: Generator) -> None:
        self._interface, self._rng = interface, rng
        self.sensors = Sensors(interface.observations)
        self.history, self.chain, self.progress = History(), Chain(), Progress()
        self.belief: Float32s = np.ones(1, np.float32)

    @property
    def has_model(self) -> bool:
        return hasattr(self, "model")

    def observe(self, observation: int, reward: float) -> None:
        """Take in what the last action gave, or a trip's first observation."""
        progress, action = self.progress, self.progress.last_action
        if action == NEW_TRIP and not self._interface.observations[observation]:
            observation = UNSEEN
        if self.has_model:
            self._track(observation, reward)
        if progress.is_recorded:
            self.history.close_step(action, ONWARD, reward)
        progress.is_recorded = progress.learning
        if progress.learning or not len(self.history):
            state = int(self.belief.argmax())
            self.history.open_step(observation, state)
            progress.certainty += (float(self.belief[state]) - progress.certainty) / 200
            progress.new_steps += 1

    def end(self, ending: int, reward: float) -> None:
        """The last action ended the trip."""
        progress = self.progress
        is_move = 0 <= progress.last_action < len(self._interface.moves)
        if is_move and ending != CUT:
            move = progress.last_action
            progress.evidence += result_evidence(self.model, self.belief, move, ending, reward)
        if is_move and progress.is_recorded and ending != CUT:
            self.history.close_step(progress.last_action, ending, reward)
        elif is_move and progress.is_recorded:  # a time-out: the move led somewhere unseen
            self.history.close_step(progress.last_action, ONWARD, reward)
            self.history.open_step(UNSEEN, 0)
        progress.last_action, progress.is_recorded = NEW_TRIP, False

    def is_due(self) -> bool:
        """Whether to refit. Refits grow rarer as they grow dearer."""
        if not self.has_model:
            return True
        cells = self.model.transitions.size + self.model.emissions.size
        interval = len(self.history) // STEPS_AN_INTERVAL + cells // CELLS_AN_INTERVAL
        interval += LEAST_INTERVAL * (self.progress.last_action != NEW_TRIP)
        return self.progress.is_recorded and self.progress.new_steps >= interval

    def refit(self, most_effort: float) -> Int64s:
        """Run the chain on and rebuild the model. Returns what each state was numbered before."""
        steps, new = self.history.steps, self.progress.new_steps
        work = int(new * self._effort(most_effort))
        sample = self.chain.run(
            steps, self.sensors, len(self._interface.moves), new, work, self._rng
        )
        self.model = build_model(sample, steps, self.sensors)
        self.belief, self.progress.new_steps = self._last_belief(), 0
        return sample.former

    def openings(self) -> Float32Matrix:
        """The beliefs with which the latest trips began."""
        steps = self.history.steps
        seen = sorted(set(steps["observation"][begins_trip(steps)][-OPENINGS:].tolist()))
        return np.array(
            [begun(self.model, self.model.likelihood(each, self.sensors)) for each in seen]
        )

    def _effort(self, most: float) -> float:
        """It falls as fewer different transitions explain the history."""
        if not self.has_model:
            return most
        steps = len(self.history)
        needed = LEAST_EFFORT + EFFORT * ((self.model.edges + 100) / steps) ** 2
        cost = max(len(self.belief) / USUAL_STATES, 1) * max(
            len(self.model.useful) / USUAL_SENSORS, 1
        )
        return min(min(needed, EFFORT_GROWTH * math.sqrt(steps), most) / cost, most)

    def _track(self, observation: int, reward: float) -> None:
        """Update the belief, and score the prediction."""
        model, progress, move = self.model, self.progress, self.progress.last_action
        likelihood = model.likelihood(observation, self.sensors)
        if move == NEW_TRIP:
            self.belief = begun(model, likelihood)
        else:
            progress.evidence += result_evidence(model, self.belief, move, ONWARD, reward)
            self.belief, chance = updated(model, self.belief, move, reward, likelihood)
            progress.evidence += symbol_evidence(model, observation, chance)

    def _last_belief(self) -> Float32s:
        """Filter from the trip's start, or else from the state that was drawn a while ago."""
        model, steps = self.model, self.history.steps[-LOOK_BACK:]
        steps = steps[np.flatnonzero(begins_trip(steps))[-1] :]
        likelihoods = [
            model.likelihood(each, self.sensors) for each in steps["observation"].tolist()
        ]
        belief = begun(model, likelihoods[0])
        if len(steps) == LOOK_BACK:
            belief = np.eye(1, len(belief), steps["state"][0], np.float32)[0]
        for (move, reward), shown in zip(
            steps[["action", "reward"]].tolist(), likelihoods[1:], strict=False
        ):
            belief, _ = updated(model, belief, move, reward, shown)
        return belief
