"""An agent as its user holds it: it speaks in names, takes rule text, and saves itself."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import attrs
import numpy as np
from attrs.validators import ge, le, optional
from numba.core.dispatcher import Dispatcher

from ruleweave.agents.contracts import (
    Advisable,
    Agent,
    CompiledAgent,
    Drawable,
    Explainable,
    Freezable,
    Interface,
    Resumable,
    Teachable,
    sees_machine,
)
from ruleweave.agents.loop import agent_pointers
from ruleweave.agents.observations import CUT, FAILURE, GOAL, PLAIN, Observations
from ruleweave.agents.trips import TripSource, numbered_trips
from ruleweave.archive import read_archive, write_archive
from ruleweave.compiled import DISABLED
from ruleweave.defaults import DEFAULT_AGENT
from ruleweave.errors import InputError
from ruleweave.options import STORED, Choice, choose, fill, plain
from ruleweave.rules.names import resolved, unknown_names
from ruleweave.rules.parser import RuleSource, parse_lines, parse_rules, read_rules
from ruleweave.rules.rule import Rules

T = TypeVar("T")
MAX_ACTIONS = 1000
FORMAT_VERSION = 3

_ABILITIES: dict[object, str] = {
    Advisable: "use rules",
    Teachable: "learn from trips that it did not choose",
    Freezable: "turn learning off",
    Explainable: "explain its moves",
    Resumable: "be saved",
    Drawable: "draw a machine",
}


class Driver:
    """What `make_agent` returns. Call `act` at each step, `goal` or `restart` to end a trip."""

    def __init__(
        self,
        choice: Choice,
        interface: Interface,
        rng: np.random.Generator,
        rules: RuleSource = None,
    ) -> None:
        actions = interface.actions
        if not interface.moves or len(actions) > MAX_ACTIONS or len(set(actions)) < len(actions):
            raise InputError(f"an agent needs 1 to {MAX_ACTIONS} actions with different names")
        self.choice, self.interface, self._rng = choice, interface, rng
        self.agent = choice.plugin.build(interface, rng)
        _prepare(self.agent, choice.name)
        self.actions: list[Any] = list(actions)
        self.expert = Rules()
        self.in_trip = False
        self._ending: int | None = None  # of a trip whose last reward may come with the next `act`
        if rules is not None:
            self.advise(rules)

    def act(self, observation: Any = None, reward: float = 0.0) -> Any:
        """Take in an observation and the last action's reward, and return the next action."""
        code = self.interface.observations.code_of(observation)
        reward = _finite(reward) if self.in_trip else 0.0
        self._settle(reward)  # if that ends a trip, the reward was the trip's last
        action = self.move(code, reward if self.in_trip else 0.0)
        if action == len(self.interface.moves):
            self._ending = CUT
        return self.actions[action]

    def goal(self, reward: float = 0.0) -> None:
        """Say that the last action reached the goal. Give its reward here or to the next `act`."""
        self._announce(GOAL, _finite(reward))

    def restart(self, reward: float = 0.0, failed: bool = True) -> None:
        """Say that the trip ended without a goal. Pass `failed=False` for a time-out."""
        self._announce(FAILURE if failed else CUT, _finite(reward))

    def tell(self, rules: RuleSource) -> None:
        """Add rules. A rule set joins the one of the same cause if it fits, else replaces it."""
        sets = dict(self.expert.sets)
        for cause, told in self._parsed(rules).sets.items():
            effects = {rule.effect for rule in told}
            joined = [rule for rule in sets.get(cause, ()) if rule.effect not in effects] + told
            fits = sum(r.probability for r in joined) <= 1 and len({r.weight for r in joined}) == 1
            sets[cause] = joined if fits else told
        self.advise(Rules(rule for lines in sets.values() for rule in lines))

    def advise(self, rules: RuleSource) -> None:
        """Replace all the expert's rules, keeping experience. On an error the old rules stay."""
        agent, parsed = self.able(Advisable), self._parsed(rules)
        if error := next(unknown_names(parsed, self.interface), None):
            raise error
        if not self.interface.observations.listed:
            # Else an agent would compile the rules again as it first met each of these.
            named = (each.observation for cause in parsed.sets for each in cause.episodes)
            whole = (each for each in named if each and len(each) == 1 and each[0][0] == PLAIN)
            self.interface.observations.extend(whole)
        agent.advise(parsed)
        self.expert = parsed

    def learn(self, trips: TripSource) -> None:
        """Learn from trips that others chose, which cuts any trip of its own that is under way."""
        agent, steps = self.able(Teachable), numbered_trips(trips, self.interface)
        self.end(CUT, 0.0)
        if len(steps):
            agent.learn(steps)

    @property
    def learning(self) -> bool:
        """Set this to False, and the agent plays by what it knows, and remembers nothing."""
        return bool(getattr(self.agent, "learning", True))

    @learning.setter
    def learning(self, learning: bool) -> None:
        if learning != self.learning:
            self.able(Freezable).learning = learning

    def rules(self) -> Rules:
        """What the agent knows. Its `str` is a rule file."""
        return self.able(Advisable).rules()

    def explain(self) -> str:
        """Why the last action was chosen."""
        return self.able(Explainable).explain()

    def drawing(self) -> str:
        """The machine that the agent believes in, in DOT."""
        return self.able(Drawable).drawing()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the agent's whole state, for `load_agent`."""
        arrays = self.able(Resumable).snapshot()
        header = {
            "agent": plain(self.choice),
            "moves": self.interface.moves,
            "integers": [isinstance(action, int | np.integer) for action in self.actions],
            "reset": self.interface.reset,
            "discount": self.interface.discount,
            "observations": list(self.interface.observations),
            "rules": str(self.expert),
            "in_trip": self.in_trip,
            "rng": self._rng.bit_generator.state,
        }
        write_archive(Path(path), "saved agent", FORMAT_VERSION, header, arrays)

    def able(self, ability: type[T]) -> T:
        """The agent, if it has one of the optional contracts; else an error that names it."""
        if not isinstance(self.agent, ability):
            raise InputError(f"the agent {self.choice.name!r} cannot {_ABILITIES[ability]}")
        self._settle(0.0)
        return self.agent

    def move(self, observation: int, reward: float) -> int:
        """`act` in the run loop's numbers."""
        action = self.agent.act(observation, reward)
        if not (isinstance(action, int | np.integer) and 0 <= action < len(self.actions)):
            cause = f"chose {action!r}, an action that does not exist"
            numbers = f"return a number from 0 to {len(self.actions) - 1}"
            raise InputError(f"the agent {self.choice.name!r} {cause}; {numbers}")
        self.in_trip = True
        return int(action)

    def end(self, ending: int, reward: float) -> None:
        """End the trip, if one is under way, with GOAL, FAILURE or CUT."""
        if self.in_trip:
            self.agent.end(self._ending or ending, reward)
            self.in_trip, self._ending = False, None

    def _parsed(self, rules: RuleSource) -> Rules:
        return parse_rules(resolved(read_rules(rules), self.interface))

    def _announce(self, ending: int, reward: float) -> None:
        if self.in_trip:
            self._ending = self._ending or ending
        if reward:
            self._settle(reward)

    def _settle(self, reward: float) -> None:
        if self._ending:
            self.end(self._ending, reward)


@attrs.frozen
class _Numbers:
    seed: int = attrs.field(validator=ge(0))
    discount: float | None = attrs.field(validator=optional([ge(0), le(1)]))


def _prepare(agent: Agent, name: str) -> None:
    """Check what a plugin built, and compile it if it is that kind."""
    if not (hasattr(agent, "act") and hasattr(agent, "end")):
        raise InputError(f"the agent {name!r} must build an object with `act` and `end`")
    if isinstance(agent, CompiledAgent) and not DISABLED:
        functions = agent.act_function, agent.end_function
        if not all(isinstance(function, Dispatcher) for function in functions):
            fix = "act_function and end_function must each be staticmethod(a @jit function)"
            raise InputError(f"in the agent {name!r}, {fix}")
        agent_pointers(*functions, agent.state.numba_type)


def _finite(reward: float) -> float:
    if not math.isfinite(reward):
        raise InputError(f"a reward is a finite number, not {reward}")
    return float(reward)


def make_agent(
    name: str | Mapping[str, Any] = DEFAULT_AGENT,
    *,
    actions: Iterable[Hashable],
    rules: RuleSource = None,
    seed: int = 0,
    reset: Hashable | None = None,
    discount: float | None = None,
    **options: Any,
) -> Driver:
    """Make an agent for a system that you drive yourself.

    Args:
        name: The agent, as `ruleweave plugins` lists it.
        actions: What `act` may return. Rules name each action by its `str`.
        rules: An expert's rules, as text or a `Path`.
        seed: Fixes everything that is random.
        reset: The action, if there is one, that begins a new trip.
        discount: How much a reward counts for each step that it is later, from 0 to 1.
        **options: The agent's own options.

    Example:
        >>> agent = make_agent("aro", actions=["push", "pull"], rules="shut pull -> G")
        >>> agent.act("shut")
        'pull'
        >>> agent.goal()
    """
    choice = choose("agent", name)
    choice = choose("agent", {**plain(choice), **options})
    numbers = fill(_Numbers, {"seed": seed, "discount": discount})
    if isinstance(actions, set | frozenset):  # whose order differs from process to process
        actions = sorted(actions, key=str)
    moves = [action for action in actions if reset is None or action != reset]
    if sees_machine(choice.plugin):
        raise InputError(f"the agent {choice.name!r} needs a model, so only `solve` can run it")
    reset_name = None if reset is None else str(reset)
    interface = Interface(tuple(map(str, moves)), Observations(), reset_name, numbers.discount)
    driver = Driver(choice, interface, np.random.default_rng(seed), rules)
    driver.actions = moves if reset is None else [*moves, reset]
    return driver


def load_agent(path: str | os.PathLike[str]) -> Driver:
    """Open a saved agent, which goes on exactly as the original would have.

    Args:
        path: A file that `agent.save` or `solve --save-agent` wrote.

    Example:
        >>> make_agent("aro", actions=["push", "pull"]).save("door.agent")
        >>> load_agent("door.agent").actions
        ['push', 'pull']
    """
    with read_archive(Path(path), "saved agent", FORMAT_VERSION) as (header, arrays):
        known = (tuple((str(s), str(v)) for s, v in each) for each in header["observations"])
        reset, discount = header["reset"], header["discount"]
        interface = Interface(
            tuple(map(str, header["moves"])),
            Observations(known),
            None if reset is None else str(reset),
            None if discount is None else min(max(_finite(discount), 0.0), 1.0),
        )
        rng = np.random.default_rng(0)
        choice = choose("agent", header["agent"], STORED)
        driver = Driver(choice, interface, rng, parse_lines(str(header["rules"])) or None)
        driver.able(Resumable).resume(arrays)
        rng.bit_generator.state = header["rng"]
        driver.in_trip = bool(header["in_trip"])
        kinds = zip(interface.actions, header["integers"], strict=True)
        driver.actions = [
            int(name) if name[-1:].isdigit() and whole else name for name, whole in kinds
        ]
        return driver
