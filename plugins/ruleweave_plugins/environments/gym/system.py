"""A Gymnasium environment as a System."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.driver import MAX_ACTIONS
from ruleweave.agents.observations import CUT, FAILURE, GOAL, readings_of
from ruleweave.errors import InputError
from ruleweave.rules.rule import show_effect
from ruleweave_plugins.environments.gym.spaces import conformed, members, ranges
from ruleweave_toolkit.goals import check_goals

MAX_LISTED = 10_000  # past this many, observations are numbered as they are met


class GymSystem(System):
    """An action is named by its number; one of several parts by their numbers, as in `0|2`."""

    def __init__(
        self, name: str, arguments: Mapping[str, Any], goal: str | frozenset[str], seed: int
    ) -> None:
        self.name, self.has_goal, self._goal = name, goal != "none", goal
        self._seed: int | None = seed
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
            names = [show_effect(readings_of(each)) for each in self.observations]
            check_goals("output", sorted(self._goal), names, names, None)

    def start(self) -> Any:
        observation, _ = self._env.reset(seed=self._seed)
        self._seed = None  # later trips go on with the environment's own generator
        return conformed(self._space, observation)

    def step(self, action: str) -> Outcome:
        observation, paid, terminated, truncated, _ = self._env.step(self._values[action])
        reward, observation = float(paid), conformed(self._space, observation)
        if (
            isinstance(self._goal, frozenset)
            and show_effect(readings_of(observation)) in self._goal
        ):
            return Outcome(reward=reward, ending=GOAL)
        if terminated:
            is_goal = self._goal == "any" or (self._goal == "positive" and reward > 0)
            return Outcome(reward=reward, ending=GOAL if is_goal else FAILURE)
        if truncated:
            return Outcome(reward=reward, ending=CUT)
        return Outcome(observation, reward)

    def close(self) -> None:
        self._env.close()
