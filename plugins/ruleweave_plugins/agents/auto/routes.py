"""Following the rules that spell out a whole route to the goal, with no model and no planning."""

import math

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import GOAL, matches
from ruleweave.rules.rule import Rule, Rules

NO_ROUTE = -1
PATIENCE = 3  # a route is given up when it has failed this often for each win, and once more


def _is_route(rule: Rule) -> bool:
    """Whether it names every action of a likely way to the goal or to a reward."""
    cause = rule.cause
    is_whole = not cause.gaps and all(episode.action is not None for episode in cause.episodes)
    is_likely = rule.probability >= 0.5 if cause.anchored else rule.probability == 1
    pays = cause.anchored and (rule.reward or 0) > 0
    return len(cause.episodes) > 0 and is_whole and is_likely and (rule.effect == GOAL or pays)


class Routes:
    """At the start of a trip, takes the shortest route that fits, for as long as it fits.

    A weighted route is left to the agent once it has won as often as its weight.
    """

    def __init__(self, rules: Rules, interface: Interface) -> None:
        self._interface = interface
        self._routes = sorted(filter(_is_route, rules), key=lambda rule: len(rule.cause.episodes))
        self.wins, self.losses = np.zeros((2, len(self._routes)), np.int64)
        self.chosen, self.position = NO_ROUTE, 0

    @property
    def rule(self) -> Rule | None:
        """The route that is being followed."""
        return None if self.chosen == NO_ROUTE else self._routes[self.chosen]

    def action(self, observation: int, reward: float) -> int | None:
        """The next action of the route, if there is one. Call it at every step."""
        if self.position == 0:
            usable = (n for n in range(len(self._routes)) if self._is_live(n))
            self.chosen = next((n for n in usable if self._fits(n, observation)), NO_ROUTE)
        elif self.chosen != NO_ROUTE and not self._fits(self.chosen, observation):
            self._judge(self._routes[self.chosen].effect != GOAL and reward > 0)
        self.position += 1
        if self.rule is None:
            return None
        return self._interface.actions.index(self.rule.cause.episodes[self.position - 1].action)

    def end(self, ending: int, reward: float) -> None:
        """The trip has ended."""
        if self.chosen != NO_ROUTE:
            self._judge(ending == GOAL or reward > 0)
        self.position = 0

    def _is_live(self, route: int) -> bool:
        wins, weight = self.wins[route], self._routes[route].weight or math.inf
        return bool(wins < weight and self.losses[route] < PATIENCE * (wins + 1))

    def _fits(self, route: int, observation: int) -> bool:
        episodes, readings = self._routes[route].cause.episodes, self._interface.observations
        is_within = self.position < len(episodes)
        return is_within and matches(episodes[self.position].observation, readings[observation])

    def _judge(self, won: bool) -> None:
        (self.wins if won else self.losses)[self.chosen] += 1
        self.chosen = NO_ROUTE

    def snapshot(self) -> np.ndarray:
        """The state, as one array."""
        return np.concatenate([[self.chosen, self.position], self.wins, self.losses])

    def resume(self, state: np.ndarray) -> None:
        """Take up a snapshot. Raise ValueError if it is unsound."""
        self.chosen, self.position = map(int, state[:2])
        self.wins, self.losses = state[2:].astype(np.int64).reshape(2, len(self._routes))
        if not (NO_ROUTE <= self.chosen < len(self._routes) and self.position >= 0):
            raise ValueError("it follows a route that does not exist")
