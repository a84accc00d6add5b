"""The options of a Gymnasium environment. Gymnasium is imported only when one is opened."""

import importlib.util
from typing import Any, ClassVar, Literal

import attrs
from numpy.random import Generator

from ruleweave.agents.contracts import System
from ruleweave.errors import InputError


@attrs.frozen
class Gym:
    """An environment with discrete actions, played for its return. A time-out is no failure.

    id: as `gymnasium.make` takes it. The form module:id imports the module.
    goal: which endings count as won: "auto" judges by the rewards; else those with a "positive"
        reward, "any" or "none".
    goal_output: the observations that are goals, as rules write them, in place of any rewards.
    rewards: if false, agents get none, and so play for the fewest steps to a win.
    arguments: keywords for `gymnasium.make`, such as is_slippery or max_episode_steps.
    """

    id: str
    goal: Literal["auto", "positive", "any", "none"] = "auto"
    goal_output: tuple[str, ...] = ()
    arguments: dict[str, Any] = attrs.Factory(dict)
    rewards: bool = True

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
        pays = self.rewards and not self.goal_output
        return [GymSystem(self.id, self.arguments, goal, pays, int(rng.integers(2**31)))]
