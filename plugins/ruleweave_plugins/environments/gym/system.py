"""A Gymnasium environment as a System."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.driver import MAX_ACTIONS
from ruleweave.agents.observations import CUT, FAILURE, GOAL, readings_of
from ruleweave.errors import InputError
from ruleweave.rules.rule import show_effect
from ruleweave_plugins.environments.gym.spaces import conformed, members, ranges
from ruleweave_toolkit.goals import check_goals

MAX_LISTED = 10_000  # past this many, observations are numbered as they are met


class Judge:
    """Tells a win from a loss, which Gymnasium does not, by what other steps have paid."""

    def __init__(self) -> None:
        self._least_step, self._best_step, self._best_ending = math.inf, -math.inf, -math.inf

    def note_step(self, reward: float) -> None:
        """Take in the reward of a step that did not end the trip."""
        self._least_step = min(self._least_step, reward)
        self._best_step = max(self._best_step, reward)

    def is_win(self, reward: float) -> bool:
        """Whether an ending with this reward is a win."""
        self._best_ending = max(self._best_ending, reward)
        if 0 < self._least_step <= self._best_step:  # going on pays, as in CartPole
            return reward > self._best_step
        if self._least_step <= self._best_step < 0 and reward <= 0:  # it costs, as in MountainCar
            return reward >= max(self._best_step, self._best_ending)
        return reward > 0


class GymSystem(System):
    """An action is named by its number; one of several parts by their numbers, as in `0|2`."""

    def __init__(
        self,
        name: str,
        arguments: Mapping[str, Any],
        goal: str | frozenset[str],
        pays: bool,
        seed: int,
    ) -> None:
        self.name, self.has_goal, self._goal = name, goal != "none", goal
        self._seed: int | None = seed
        self._pays, self._judge = pays, Judge()
        try:
            self._env = gymnasium.make(name, **{"disable_env_checker": True, **arguments})
        except Exception as error:  # an environment's constructor may refuse in any way
            raise InputError(f"Gymnasium cannot make it: {error}", name) from None
        try:
            self._read_spaces()
        except InputError as error:
            self.close()
            raise InputError(error.cause, name) from None

    def _read_spaces(self) -> None:
        actions, self._space = self._env.action_space, self._env.observation_space
        if (values := members(actions, MAX_ACTIONS)) is None:
            raise InputError(f"agents need at most {MAX_ACTIONS} discrete actions, not {actions}")
        self._values = {"|".join(part for _, part in readings_of(each)): each for each in values}
        self.actions = tuple(self._values)
        self.observations, self.ranges = members(self._space, MAX_LISTED), ranges(self._space)
        self.observe = ("bins",) if self.ranges else ()
        if isinstance(self._goal, frozenset) and self.observations:
            names = [_name(each) for each in self.observations]
            check_goals("output", sorted(self._goal), names, names, None)

    @property
    def by_reward(self) -> bool:
        return not self.has_goal or (self._pays and self._goal == "auto")

    def start(self) -> Any:
        answer = self._env.reset(seed=self._seed)
        self._seed = None  # later trips go on with the environment's own generator
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)):
            raise InputError("its reset must return a tuple (observation, info)", self.name)
        return self._conformed(answer[0])

    def step(self, action: str) -> Outcome:
        answer = self._env.step(self._values[action])
        try:
            seen, paid, terminated, truncated, info = answer
            reward = float(np.asarray(paid).item())
        except (TypeError, ValueError):
            cause = "its step must return (observation, one reward, terminated, truncated, info)"
            raise InputError(cause, self.name) from None
        observation, ending = self._conformed(seen), CUT if truncated else None
        if isinstance(self._goal, frozenset) and _name(observation) in self._goal:
            ending = GOAL
        elif terminated:
            ending = GOAL if self._is_win(reward, info) else FAILURE
        else:
            self._judge.note_step(reward)
        return Outcome(None if ending else observation, reward if self._pays else 0.0, ending)

    def _is_win(self, reward: float, info: Mapping[str, Any]) -> bool:
        if self._goal != "auto":
            return self._goal == "any" or (self._goal == "positive" and reward > 0)
        return bool(info["is_success"]) if "is_success" in info else self._judge.is_win(reward)

    def _conformed(self, observation: Any) -> Any:
        try:
            return conformed(self._space, observation)
        except (TypeError, ValueError, LookupError, OverflowError):
            cause = f"it gave {observation!r:.60}, which is not in its space {self._space}"
            raise InputError(" ".join(cause.split()), self.name) from None

    def close(self) -> None:
        self._env.close()


def _name(observation: Any) -> str:
    return show_effect(readings_of(observation))
