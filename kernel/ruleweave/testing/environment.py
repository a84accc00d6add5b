"""The contract of environments."""

import numpy as np

from ruleweave.agents.contracts import Environment, EnvironmentPlugin, Interface, System
from ruleweave.agents.observations import readings_of
from ruleweave.agents.run import Run
from ruleweave.options import Choice
from ruleweave.testing.samples import require, trying

STEPS = 300


class _Walk:
    """A plugin and its agent in one: a random walk that needs no other plugin."""

    def build(self, interface: Interface, rng: np.random.Generator) -> "_Walk":
        self._actions, self._rng = len(interface.actions), rng
        return self

    def act(self, observation: int, reward: float) -> int:
        return int(self._rng.integers(self._actions))

    def end(self, ending: int, reward: float) -> None:
        pass


def check(plugin: EnvironmentPlugin) -> None:
    """It opens environments that can be played, and that depend only on the generator."""
    require(
        _walk(plugin) == _walk(plugin),
        "the same seed gave another run; draw all randomness from the rng given to open",
    )


def _walk(plugin: EnvironmentPlugin) -> object:
    with trying("open"):
        opened = plugin.open(np.random.default_rng(0))
    require(
        isinstance(opened, list | tuple) and opened and isinstance(opened[0], Environment),
        "open must return a list of at least one Machine or System",
    )
    environment = opened[0]
    with trying("a random walk"):
        result = Run(environment, Choice("agent", "walk", _Walk()), (), max_steps=STEPS).finish()
    seen = list(result.agent.interface.observations)
    require(environment.has_goal or not result.steps, "it reached a goal, so set has_goal")
    if isinstance(environment, System) and environment.observations is not None:
        unlisted = set(seen) - set(map(readings_of, environment.observations))
        require(not unlisted, f"it showed {unlisted}, which `observations` does not list")
    return seen, result.history.tolist()
