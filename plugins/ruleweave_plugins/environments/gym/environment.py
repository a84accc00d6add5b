"""The options of a Gymnasium environment. Gymnasium is imported only when one is opened."""

import importlib.util
from typing import Any, ClassVar, Literal

import attrs
from numpy.random import Generator

from ruleweave.agents.contracts import System
from ruleweave.errors import InputError


@attrs.frozen
class Gym:
    """An environment with discrete actions. A time-out is neither a goal nor a failure.

    id: as `gymnasium.make` takes it. The form module:id imports the module.
    goal: which endings are goals: those with a "positive" reward, "any", or "none", which plays
        for the rewards.
    goal_output: the observations that are goals, as rules write them; no ending is one then.
    arguments: keywords for `gymnasium.make`, such as is_slippery or max_episode_steps.
    """

    id: str
    goal: Literal["positive", "any", "none"] = "positive"
    goal_output: tuple[str, ...] = ()
    arguments: dict[str, Any] = attrs.Factory(dict)

    example: ClassVar = {"id": "FrozenLake-v1"}

    def runs_code(self) -> str | None:
        # Compatibility wrappers take another id as an argument.
        ids = (each for each in (self.id, *self.arguments.values()) if isinstance(each, str))
        return next((f"import the module named in {each!r}" for each in ids if ":" in each), None)

    def open(self, rng: Generator) -> list[System]:
        if importlib.util.find_spec("gymnasium") is None:
            raise InputError("Gymnasium is not installed; pip install gymnasium")
        from ruleweave_plugins.environments.gym.system import GymSystem

        goal = frozenset(self.goal_output) or self.goal
        return [GymSystem(self.id, self.arguments, goal, int(rng.integers(2**31)))]
