"""A system whose states and transitions are all known, as tables that run at compiled speed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import FAILURE, GOAL, Observations, Readings
from ruleweave.errors import InputError

EDGE = np.dtype([("probability", "f8"), ("reward", "f8"), ("target", "i4"), ("signal", "i4")])
EMISSION = np.dtype([("probability", "f8"), ("observation", "i8")])


@attrs.frozen(eq=False)
class Rows:
    """Probability distributions laid end to end: row r is items[offsets[r] : offsets[r + 1]]."""

    offsets: NDArray[np.int64]
    items: NDArray[Any]

    @classmethod
    def of(cls, rows: Sequence[Sequence[tuple[Any, ...]]], dtype: np.dtype[Any]) -> Self:
        """From lists of tuples, each in the order of the dtype's fields."""
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return cls(offsets, np.array([item for row in rows for item in row], dtype))

    @classmethod
    def certain(cls, observations: int) -> Self:
        """The emissions by which signal n always shows observation n."""
        return cls.of([[(1.0, code)] for code in range(observations)], EMISSION)

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.items[self.offsets[row] : self.offsets[row + 1]]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def are_distributions(self) -> bool:
        """Whether the offsets are sound and every row sums to 1."""
        offsets, probability = self.offsets, self.items["probability"]
        if len(offsets) < 2 or offsets[0] != 0 or offsets[-1] != len(probability):
            return False
        if (offsets[1:] <= offsets[:-1]).any() or not probability.min() >= 0:
            return False
        return bool(np.abs(np.add.reduceat(probability, offsets[:-1]) - 1).max() < 1e-6)


@attrs.frozen
class Edge:
    """One way that a step can go: to a state's number, GOAL or FAILURE, showing an observation."""

    target: int
    observation: Readings = ()
    probability: float = 1.0
    reward: float = 0.0


@attrs.frozen(eq=False, kw_only=True)
class Machine:
    """A finite, perhaps stochastic, system. `from_edges` is the easy way to build one.

    Action a in state s draws an EDGE from `edges[row[s, a]]`, and pays `reward[s, a]` plus the
    edge's own reward. Cells may share a row. The edge's target is a state, GOAL or FAILURE, and
    its signal draws the observation from `emissions[signal]`. A trip begins with `edges[start]`.
    """

    name: str
    states: tuple[str, ...]
    actions: tuple[str, ...]
    observations: tuple[Readings, ...]
    row: NDArray[np.int32]
    reward: NDArray[np.float64]
    start: int
    edges: Rows
    emissions: Rows
    reset: str | None = None
    """The name of one more action, which costs a step and begins a new trip."""
    discount: float | None = None
    observe: tuple[str, ...] = ()
    """The observation functions to use if the user names none."""
    change: "tuple[int, Machine] | None" = None
    """After this many goals, a machine with the same states and actions takes over."""

    def __attrs_post_init__(self) -> None:
        shape, edges = (len(self.states), len(self.actions)), self.edges.items
        later = self.change[1] if self.change else self
        sound = (
            self.row.shape == self.reward.shape == later.row.shape == shape
            and self.row.size > 0
            and len(set(self.observations)) == len(self.observations)
            and self.edges.are_distributions()
            and self.emissions.are_distributions()
            and _within(self.row, 0, len(self.edges))
            and 0 <= self.start < len(self.edges)
            and _within(edges["target"], FAILURE, len(self.states))
            and _within(self.edges[self.start]["target"], 0, len(self.states))
            and _within(edges["signal"], 0, len(self.emissions))
            and _within(self.emissions.items["observation"], 0, len(self.observations))
        )
        if not sound:
            cause = "a table of this machine has a wrong shape, index or sum of probabilities"
            raise InputError(cause, self.name)

    @property
    def has_goal(self) -> bool:
        """Whether trips can end in a goal."""
        return bool((self.edges.items["target"] == GOAL).any())

    @property
    def by_reward(self) -> bool:
        """Whether it is played for its return, and not for the fewest steps to a goal."""
        return bool(self.reward.any() or self.edges.items["reward"].any() or not self.has_goal)

    @classmethod
    def from_edges(
        cls,
        name: str,
        states: Sequence[str],
        actions: Sequence[str],
        start: Iterable[Edge],
        edges: Mapping[tuple[int, int], Iterable[Edge]],
        **fields: Any,
    ) -> Self:
        """From the edges of each (state, action), by number, and those that begin a trip."""
        cells = [(state, action) for state in range(len(states)) for action in range(len(actions))]
        seen = Observations()
        rows = [
            [
                (
                    e.probability,
                    e.reward,
                    e.target,
                    seen.code(e.observation) if e.target >= 0 else 0,
                )
                for e in row
            ]
            for row in [start, *(edges[cell] for cell in cells)]
        ]
        return cls(
            name=name,
            states=tuple(states),
            actions=tuple(actions),
            observations=tuple(seen),
            row=np.arange(1, len(rows), dtype=np.int32).reshape(len(states), len(actions)),
            reward=np.zeros((len(states), len(actions))),
            start=0,
            edges=Rows.of(rows, EDGE),
            emissions=Rows.certain(len(seen)),
            **fields,
        )


def _within(values: NDArray[Any], low: int, end: int) -> bool:
    return bool(low <= values.min() and values.max() < end)
