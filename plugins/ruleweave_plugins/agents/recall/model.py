"""A Markov decision process that is made of counts."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

START = 0  # the state before a trip: its action 0 leads to the trip's first state
NO_EDGE = -1
MAX_TRIES = 255  # more tries than this count as this many

DRIFT = 10.0  # nats
FADING = 0.15  # the share of `lately` that each new try takes

# What an action in a state has led to: a state, or an ending. `count` includes a rule's weight,
# and `lately` is the edge's share of the latest tries.
EDGE = np.dtype(
    [("target", "i8"), ("next", "i8")]
    + [(name, "f8") for name in ("count", "lately", "reward", "variance")]
)
# An action in a state. `first` begins its list of edges.
PAIR = np.dtype([("first", "i8"), ("tries", "f8"), ("total", "f8")])
UNTRIED = NO_EDGE, 0.0, 0.0


class Model:
    """States are numbered as they are met. An edge holds the mean reward and its variance."""

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.keys: list[Hashable] = []
        self._numbers: dict[Hashable, int] = {}
        self._edge_numbers: dict[tuple[int, int, int, int], int] = {}
        self.pairs = np.zeros((64, actions), PAIR)
        self.edges = np.zeros(64, EDGE)
        self.edge_count = 0
        self.lowest_reward = self.highest_reward = 0.0
        self.pairs_tried = 0
        # By the bit length of the earlier tries: how many tries, and how many gave something new.
        self._repeats = [0] * (MAX_TRIES.bit_length() + 1)
        self._surprises = [0] * (MAX_TRIES.bit_length() + 1)
        self._drift = 0.0  # the nats that predicting by `lately` has saved, as a CUSUM
        self.state(None)

    @property
    def pays(self) -> bool:
        """Whether there are rewards. If not, the aim is the goal."""
        return self.highest_reward > 0 or self.lowest_reward < 0

    @property
    def drifts(self) -> bool:
        """Whether the latest tries predict better than all tries do.

        They do if the system changes, or if one state stands for several situations.
        """
        return self._drift > DRIFT

    def state(self, key: Hashable) -> int:
        """The number of a state, new if need be."""
        if (number := self._numbers.get(key)) is None:
            number = self._numbers[key] = len(self.keys)
            self.keys.append(key)
            self.pairs = with_room(self.pairs, number)
            self.pairs[number] = UNTRIED
        return number

    def count(self, state: int, action: int, target: int, reward: float) -> bool:
        """Add a step that was taken, and say whether it had not been seen before."""
        pair, known = self.pairs[state, action], self.edge_count
        tries = int(pair["tries"])
        if (number := self._edge_numbers.get((state, action, target, sign(reward)))) is not None:
            edge = self.edges[number]
            lift = edge["lately"] * pair["total"] / edge["count"]
            drift = self._drift + math.log(FADING + (1 - FADING) * lift)
            self._drift = min(max(drift, -DRIFT), 4 * DRIFT)
        self.add(state, action, target, reward, 1.0)
        pair["tries"] += 1
        is_new = self.edge_count > known
        if state != START and tries <= MAX_TRIES:
            self.pairs_tried += tries == 0
            self._repeats[tries.bit_length()] += 1
            self._surprises[tries.bit_length()] += is_new
        return is_new or (self.drifts and self.edges[pair["first"]]["next"] != NO_EDGE)

    def add(self, state: int, action: int, target: int, reward: float, weight: float) -> None:
        """Add weight to an edge. Rewards of different signs have different edges."""
        pair, key = self.pairs[state, action], (state, action, target, sign(reward))
        if (number := self._edge_numbers.get(key)) is None:
            number = self._edge_numbers[key] = self.edge_count
            self.edge_count += 1
            self.edges = with_room(self.edges, number)
            self.edges[number] = target, pair["first"], 0.0, 0.0, 0.0, 0.0
            pair["first"] = number
        pair["total"] += weight
        fading = max(weight / pair["total"], FADING)
        other = pair["first"]
        while other != NO_EDGE:
            edge = self.edges[other]
            edge["lately"] *= 1 - fading
            other = edge["next"]
        _, following, count, lately, mean, variance = self.edges[number].item()
        share, error = weight / (count + weight), reward - mean
        mean, variance = mean + share * error, (1 - share) * (variance + share * error**2)
        self.edges[number] = target, following, count + weight, lately + fading, mean, variance
        self.lowest_reward = min(self.lowest_reward, reward)
        self.highest_reward = max(self.highest_reward, reward)

    def forget(self, state: int, action: int) -> None:
        """Make an action in a state untried."""
        for target, _, reward in self.outcomes(state, action):
            del self._edge_numbers[state, action, target, sign(reward)]
        self.pairs[state, action] = UNTRIED

    def outcomes(self, state: int, action: int) -> list[tuple[int, float, float]]:
        """The target, count and mean reward of each edge."""
        found, number = [], self.pairs[state, action]["first"]
        while number != NO_EDGE:
            target, number, count, _, reward, _ = self.edges[number].item()
            found.append((target, count, reward))
        return found

    def novelty(self, tries: int) -> float:
        """The chance that an action tried this often gives something new.

        It is the share of such tries that did, over all states: a Good-Turing estimate.
        """
        if tries > MAX_TRIES:
            return 0.0
        bucket = tries.bit_length()
        return (self._surprises[bucket] + 1 / (1 + tries) ** 2) / (self._repeats[bucket] + 1)


def sign(reward: float) -> int:
    return (reward > 0) - (reward < 0)


def with_room(array: NDArray[Any], row: int) -> NDArray[Any]:
    """The array if it has that row, else a longer copy."""
    if row < len(array):
        return array
    return np.concatenate([array, np.zeros((row + 1, *array.shape[1:]), array.dtype)])
