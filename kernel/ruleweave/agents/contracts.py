"""The contracts of environments, observation functions and agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, runtime_checkable

import attrs
from numpy.random import Generator

from ruleweave.agents.history import Steps
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import Observations
from ruleweave.archive import Arrays
from ruleweave.rules.rule import Rules


@attrs.frozen
class Outcome:
    """What a step gave: an observation, or else an `ending` (GOAL, FAILURE or CUT)."""

    observation: Any = None
    reward: float = 0.0
    ending: int | None = None


class System(ABC):
    """A system that is driven one step at a time. Observations are hashables, arrays or dicts."""

    name: str = "system"
    actions: Sequence[str]
    reset: str | None = None
    """The name of one more action, which costs a step; the run loop answers it with `start`."""
    has_goal: bool = True
    discount: float | None = None
    observations: Sequence[Any] | None = None
    """Every observation, if they are known; rule files are then checked against them."""
    ranges: Mapping[str, tuple[float, float]] = {}
    """The bounds of each continuous sensor, which may be infinite."""
    observe: tuple[str, ...] = ()
    """The observation functions to use if the user names none."""
    endings: Mapping[str, int] = {}
    """Replies that end a trip, with GOAL or FAILURE, when an observation function makes them."""

    @property
    def by_reward(self) -> bool:
        """Whether it is known beforehand to be played for its return, not for the fewest steps."""
        return not self.has_goal

    @abstractmethod
    def start(self) -> Any:
        """Begin a trip, and return its first observation."""

    @abstractmethod
    def step(self, action: str) -> Outcome:
        """Take an action. After an ending, `start` is called next."""

    def close(self) -> None:  # noqa: B027
        """Release what the system holds. Called once, however the run ends."""


Environment = Machine | System


class EnvironmentPlugin(Protocol):
    """The options of an environment."""

    def open(self, rng: Generator) -> Sequence[Environment]:
        """One environment, or several (such as a file of machines); each serves one run."""


@attrs.frozen
class Sensors:
    """What an observation function is put in front of."""

    states: int | None
    """The number of states, or None for a system that does not show them."""
    values: Mapping[str, Sequence[str]]
    """The values of each sensor, as far as they are known beforehand."""
    ranges: Mapping[str, tuple[float, float]]
    """The bounds of each continuous sensor, which may be infinite."""


Observer = Callable[[Mapping[str, str], int | None], Iterable[tuple[float, Mapping[str, str]]]]
"""(readings so far, state) -> each (probability, readings) that the agent may get instead.

It draws nothing itself, so that a machine's observations can be tabulated once.
"""


@runtime_checkable
class StatefulObserver(Protocol):
    """An observer that remembers. It is called once for each observation, in their order."""

    def start(self) -> None:
        """A trip begins; its first observation comes next."""


class ObservationPlugin(Protocol):
    """The options of an observation function."""

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        """The function for one environment. Raise InputError if it cannot serve it."""


@attrs.frozen
class Interface:
    """All that an agent is told about its environment."""

    moves: tuple[str, ...]
    """The actions other than the reset."""
    observations: Observations
    reset: str | None = None
    discount: float | None = None
    """How the user counts later rewards, if the environment says."""
    machine: Machine | None = None
    """Given only to a reference agent, whose plugin has `sees_machine = True`."""

    @property
    def actions(self) -> tuple[str, ...]:
        """Every action, by number. The reset, if there is one, is the last."""
        return self.moves if self.reset is None else (*self.moves, self.reset)


class Agent(Protocol):
    """A trip is one or more calls of `act`, then one of `end`."""

    def act(self, observation: int, reward: float) -> int:
        """Take in what the last action gave (or a trip's first observation); choose an action."""

    def end(self, ending: int, reward: float) -> None:
        """The last action ended the trip, with GOAL, FAILURE or CUT. A reset always gives CUT."""


class AgentPlugin(Protocol):
    """The options of an agent."""

    def build(self, interface: Interface, rng: Generator) -> Agent:
        """A new agent, which draws all its randomness from `rng`."""


def sees_machine(plugin: AgentPlugin) -> bool:
    """Whether it is a reference agent, which is handed the machine."""
    return bool(getattr(plugin, "sees_machine", False))


class CompiledAgent:
    """An agent made of a `@struct` and two `@jit` functions over it; machines run it compiled.

    A subclass sets `state`, and `act_function` and `end_function` (as static methods), which take
    the state and then the arguments of `act` and `end`. Systems call the methods below instead.
    """

    state: Any
    act_function: "ClassVar[staticmethod[[Any, int, float], int]]"
    end_function: "ClassVar[staticmethod[[Any, int, float], None]]"

    def act(self, observation: int, reward: float) -> int:
        return type(self).act_function(self.state, observation, reward)

    def end(self, ending: int, reward: float) -> None:
        type(self).end_function(self.state, ending, reward)


@runtime_checkable
class Advisable(Protocol):
    """An agent that takes rules and gives them. Others are refused rule files, by name."""

    def advise(self, rules: Rules) -> None:
        """Replace the expert's rules, at any time, keeping all experience. Names are checked."""

    def rules(self) -> Rules:
        """What the agent knows."""


@runtime_checkable
class Teachable(Protocol):
    """An agent that can learn from trips that it did not choose."""

    def learn(self, steps: Steps) -> None:
        """Take in whole trips, between two of its own. They may hold new observations."""


@runtime_checkable
class Freezable(Protocol):
    """An agent that neither remembers nor explores while `learning` is set to False."""

    learning: bool


@runtime_checkable
class Part(Agent, Protocol):
    """An agent that can share a run with others, as a part of the default agent.

    With learning off, one whose optional `is_lost` is true leaves the drive to the next.
    """

    @property
    def evidence(self) -> float:
        """The nats that its predictions of outcomes and signs of rewards have saved so far.

        Each counts ln(its probability beforehand / its plain frequency). A model that is certain
        gives infinity, and minus infinity once refuted; `refutation` may then say by what.
        """

    def follow(self, observation: int, reward: float, action: int) -> None:
        """As `act`, but another has chosen the action. The two may alternate in mid-trip."""


@runtime_checkable
class Explainable(Protocol):
    """An agent that can be traced."""

    def explain(self) -> str:
        """Which rules chose the last action, and the steps that they expect."""


@runtime_checkable
class Resumable(Protocol):
    """An agent that can be saved. The kernel stores its options, rules, names and generator."""

    def snapshot(self) -> Arrays:
        """The rest of its state, as numeric arrays."""

    def resume(self, arrays: Arrays) -> None:
        """Take up a snapshot, when newly built and advised. Raise ValueError if it is unsound."""


@runtime_checkable
class Drawable(Protocol):
    """An agent that believes in a machine."""

    def drawing(self) -> str:
        """That machine, in DOT."""
