"""The agent `auto`: it shows every step to each of its parts, and lets one of them choose."""

import json
import math
from array import array
from functools import partial
from typing import Annotated, Any

import attrs
import numpy as np
from attrs.validators import min_len

from ruleweave.agents.contracts import (
    Advisable,
    Drawable,
    Explainable,
    Freezable,
    Interface,
    Part,
    Resumable,
    Teachable,
)
from ruleweave.agents.history import Steps
from ruleweave.agents.observations import CUT
from ruleweave.archive import Arrays
from ruleweave.errors import InputError
from ruleweave.options import Choice, choose
from ruleweave.rules.rule import Rules
from ruleweave_plugins.agents.auto.challenge import Challenge
from ruleweave_plugins.agents.auto.election import Election
from ruleweave_plugins.agents.auto.fallback import NO_ACTION, Fallback
from ruleweave_plugins.agents.auto.routes import Routes

PARTS = ("exact", "recall", "belief")
FALLBACK = "aro"


class AutoAgent:
    """While a part's evidence is infinite the others rest, and the steps wait in a backlog."""

    def __init__(self, parts: dict[str, Part], fallback: Fallback, interface: Interface) -> None:
        self.parts, self._fallback, self._interface = parts, fallback, interface
        self._fell_back = False  # for the last action
        self._hand_overs: list[str] = []
        self._listed = list(parts.values())
        self._election = Election([0.0] * len(parts), [0.0] * len(parts), [0.0] * len(parts))
        self._election.count([part.evidence for part in self._listed])
        self._challenge = Challenge()
        self._driver = self._last_driver = self._election.driver
        self._routes = Routes(Rules(), interface)
        self._backlog = array("d")  # an observation or ending, a reward and an action, in turn
        self._learning = True

    @property
    def driver(self) -> str:
        """The name of the part that chooses the actions."""
        return FALLBACK if self._fallback.drives else list(self.parts)[self._driver]

    @property
    def notices(self) -> list[str]:
        """A sentence for each driver that was refuted, and those of the parts that still stand."""
        standing = (part for part in self._listed if part.evidence > -math.inf)
        return self._hand_overs + [n for part in standing for n in getattr(part, "notices", ())]

    @property
    def learning(self) -> bool:
        return self._learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        self._catch_up()
        self._learning = learning
        self._fallback.set_learning(learning)
        if not learning and self._challenge.is_untested:
            self._challenge.bar = None
        for part in self._listed:
            if isinstance(part, Freezable):
                part.learning = learning
        self._seat()

    def act(self, observation: int, reward: float) -> int:
        driver = self._listed[self._driver]
        action = self._routes.action(observation, reward)
        self._fell_back = action is None and not reward and self._fallback.drives
        if self._fell_back:
            action = self._fallback.act(observation)
        if action is None:
            action = driver.act(observation, reward)
        else:
            driver.follow(observation, reward, action)
        self._share(observation, reward, action)
        return action

    def end(self, ending: int, reward: float) -> None:
        self._routes.end(ending, reward)
        self._listed[self._driver].end(ending, reward)
        self._share(ending, reward, NO_ACTION)

    def learn(self, steps: Steps) -> None:
        self._catch_up()
        for place, part in enumerate(self._listed):
            if isinstance(part, Teachable) and not self._election.is_out(place):
                part.learn(steps)
        self._fallback.learn(steps)
        self._elect()

    def advise(self, rules: Rules) -> None:
        position = self._routes.position
        self._routes = Routes(rules, self._interface)
        self._routes.position = position
        self._fallback.advise(rules)
        for part in self._listed:
            if isinstance(part, Advisable):
                part.advise(rules)

    def rules(self) -> Rules:
        if self._fallback.leads:
            return self._fallback.rules()
        rules: Rules = self._able(list(self.parts)[self._elected], Advisable, "give rules").rules()
        return rules

    def drawing(self) -> str:
        return str(
            self._able(list(self.parts)[self._elected], Drawable, "draw a machine").drawing()
        )

    def explain(self) -> str:
        if rule := self._routes.rule:
            step = f"step {self._routes.position} of {len(rule.cause.episodes)}"
            return f"route: {step} of the rule" + (f" in line {rule.line}" if rule.line else "")
        if self._fell_back and not self._fallback.is_out:
            return f"{FALLBACK}: {self._fallback.agent.explain()}"
        name, part = list(self.parts.items())[self._last_driver]
        return name + (f": {part.explain()}" if isinstance(part, Explainable) else "")

    def snapshot(self) -> Arrays:
        state = (
            attrs.asdict(self._election),
            attrs.asdict(self._challenge),
            self._hand_overs,
            self._learning,
        )
        arrays = {
            "state": np.frombuffer(json.dumps(state).encode(), np.uint8),
            "routes": self._routes.snapshot(),
            "backlog": np.array(self._backlog),
            **self._fallback.snapshot(),
        }
        for name in self.parts:
            saved = self._able(name, Resumable, "be saved").snapshot()
            arrays |= {f"{name}/{key}": value for key, value in saved.items()}
        return arrays

    def resume(self, arrays: Arrays) -> None:
        election, challenge, self._hand_overs, self._learning = json.loads(
            arrays["state"].tobytes()
        )
        self._election = Election(**election)
        self._challenge = Challenge(**challenge)
        self._routes.resume(arrays["routes"])
        self._backlog = array("d", arrays["backlog"].tolist())
        outcomes, rewards, actions = arrays["backlog"].reshape(-1, 3).T
        limits = len(self._interface.observations), len(self._interface.actions)
        is_step = (outcomes < limits[0]) & (actions >= 0) & (actions < limits[1])
        if "race" in arrays:
            self._fallback.resume(arrays, self._learning, *limits)
        if not (
            0 <= self._election.driver < len(self.parts) == len(self._election.recent)
            and np.where(outcomes < 0, outcomes >= CUT, is_step).all()
            and np.isfinite(rewards).all()
        ):
            raise ValueError("it names a part, an observation or an action that does not exist")
        for name in self.parts:
            own = (key for key in arrays if key.startswith(f"{name}/"))
            saved = {key.removeprefix(f"{name}/"): arrays[key] for key in own}
            self._able(name, Resumable, "be saved").resume(saved)
        self._seat()
        self._last_driver = self._driver

    def _able(self, name: str, ability: type, words: str) -> Any:
        if not isinstance(self.parts[name], ability):
            raise InputError(f"the part {name!r} of the agent 'auto' cannot {words}")
        return self.parts[name]

    def _share(self, outcome: int, reward: float, action: int) -> None:
        """Pass on to the other parts what the driver has taken in."""
        self._last_driver = self._driver
        self._backlog.extend((outcome, reward, action))
        self._fallback.record(outcome, reward, action)
        if not self._learning:
            self._catch_up()
            self._seat()
        elif self._listed[self._driver].evidence < math.inf:
            self._catch_up()
            self._challenge.count(reward, self._election.first != self._election.driver)
            self._fallback.count(outcome, self._election.nats_a_step)
            self._elect()

    def _catch_up(self) -> None:
        backlog, election = self._backlog, self._election
        for place, part in enumerate(self._listed):
            if place == self._driver or election.is_out(place):
                continue
            for index in range(0, len(backlog), 3):
                outcome, reward, action = backlog[index : index + 3]
                if outcome < 0:
                    part.end(int(outcome), reward)
                else:
                    part.follow(int(outcome), reward, int(action))
        del backlog[:]

    @property
    def _elected(self) -> int:
        return self._election.driver if self._challenge.bar is None else self._election.first

    def _seat(self) -> None:
        """With learning off, a part that is lost will stay so, and the next one stands in."""
        self._driver = self._elected
        if not self._learning:
            later = range(self._elected, len(self._listed))
            standing = (place for place in later if not self._election.is_out(place))
            able = (p for p in standing if not getattr(self._listed[p], "is_lost", False))
            self._driver = next(able, self._elected)
        elif self._fallback.lacks_model(self._election.nats_a_step):
            # Nothing visible explains the goals, and a hidden state is learned faster by driving.
            self._driver = self._election.last

    def _elect(self) -> None:
        former = self._driver
        self._election.count([part.evidence for part in self._listed], self._elected)
        self._seat()
        if self._driver != former and (
            refutation := getattr(self._listed[former], "refutation", None)
        ):
            self._hand_overs.append(f"{refutation}; {list(self.parts)[self._driver]} takes over")


@attrs.frozen
class Auto:
    """Holds agents that assume different things, and lets the one that predicts best drive.

    parts: the agents, which must have `follow` and `evidence`. Of equals, the first drives.
        One whose options have `needs_reset = True` is left out where there is no reset.
    """

    parts: tuple[Annotated[Choice, "agent"], ...] = attrs.field(
        factory=lambda: tuple(choose("agent", name) for name in PARTS), validator=min_len(1)
    )

    def build(self, interface: Interface, rng: np.random.Generator) -> AutoAgent:
        parts: dict[str, Part] = {}
        suited = [
            choice
            for choice in self.parts
            if interface.reset is not None or not getattr(choice.plugin, "needs_reset", False)
        ]
        for choice in suited or self.parts:
            part = choice.plugin.build(interface, rng)
            if not isinstance(part, Part):
                cause = "has no `follow` and `evidence`"
                raise InputError(f"the agent {choice.name!r} {cause}, so it cannot be a part")
            if choice.name in parts:
                raise InputError(f"the part {choice.name!r} is named twice")
            parts[choice.name] = part
        build = partial(choose("agent", FALLBACK).plugin.build, interface, rng)
        return AutoAgent(parts, Fallback(build if len(self.parts) > 1 else None), interface)
