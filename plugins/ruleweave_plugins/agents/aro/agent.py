"""ARO: every move is the one that the counted rules choose."""

import logging

import attrs
import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.history import Steps
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.archive import Arrays
from ruleweave.compiled import jit
from ruleweave.errors import InputError
from ruleweave.rules.matcher import MID_TRIP, NEW_TRIP, Matcher
from ruleweave.rules.rule import Cause, Rules
from ruleweave_plugins.agents.aro.export import Reader
from ruleweave_plugins.agents.aro.lookahead import Planner, choose, new_planner
from ruleweave_plugins.agents.aro.store import (
    MAX_DEPTH,
    PAST,
    Past,
    finish,
    new_store,
    observe,
    record,
)
from ruleweave_toolkit.counted.expert import NONE, Automaton

REPLAY_SLICE = 20_000  # steps, between which Ctrl-C is heard
STORED = ("observation", "action", "outcome")

_log = logging.getLogger("ruleweave")


@jit(allocates=False)
def act(planner: Planner, observation: int, reward: float) -> int:
    observe(planner.store, observation)
    action = choose(planner)
    record(planner.store, action)
    return int(np.int64(action))  # the run loop's type, even if Python is the first to call


@jit(allocates=False)
def end(planner: Planner, ending: int, reward: float) -> None:
    finish(planner.store, ending)


@jit(allocates=False)
def _overrule(planner: Planner, action: int) -> None:
    planner.store.past[planner.store.steps - 1]["action"] = action


@jit(allocates=False)
def _replay(planner: Planner, past: Past) -> None:
    store = planner.store
    for index in range(len(past)):
        step = past[index]
        act(planner, step["observation"], 0.0)
        _overrule(planner, step["action"])
        if step["outcome"] < 0:
            finish(store, step["outcome"])


def _replay_in_slices(planner: Planner, past: Past) -> None:
    for start in range(0, len(past), REPLAY_SLICE):
        _replay(planner, past[start : start + REPLAY_SLICE])


def _warn_of_routes(rules: Rules) -> None:
    """Look-ahead goes one rule at a time, so it never gets to the end of a route with a hole."""
    written = (rule for rule in rules if rule.line)  # an experiment's drawn rules have no author
    routes = [r for r in written if r.effect == GOAL and r.probability and r.cause.episodes[1:]]
    matcher = Matcher(rules.sets if routes else {})
    unusable = [(rule, why) for rule in routes if (why := _why_unusable(rule.cause, matcher))]
    if unusable:
        (rule, why), more = unusable[0], len(unusable) - 1
        cause = f"aro cannot follow this route: {why}. The default agent can follow it"
        cause += f". The same goes for {more:,} more" if more else ""
        _log.warning("%s.", InputError(cause, rule.source, rule.line))


def _why_unusable(route: Cause, matcher: Matcher) -> str | None:
    if len(route.episodes) > MAX_DEPTH and not route.gaps:
        return f"it remembers at most {MAX_DEPTH} episodes"
    progress = NEW_TRIP if route.anchored else MID_TRIP
    for depth, episode in enumerate(route.episodes[:-1], 1):
        progress = matcher.step(progress, episode)
        if depth in route.gaps:
            return "it does not plan across a gap, and uses the rule only once it matches"
        if not matcher.matched(progress):
            return f"no rule says what step {depth}, `{episode}`, gives, so it waits for experience"
    return None


class AroAgent(CompiledAgent):
    """All that it knows follows from its history, which it replays when the rules change."""

    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._rebuild(Rules(), np.zeros(0, PAST))

    def act(self, observation: int, reward: float) -> int:
        if observation >= len(self._automaton.kind) and not self._automaton.admit():
            self._rebuild(self._automaton.rules, self._past())
        return act(self.state, observation, reward)

    def follow(self, observation: int, reward: float, action: int) -> None:
        """As `act`, where something else has chosen the action."""
        self.act(observation, reward)
        _overrule(self.state, action)

    def advise(self, rules: Rules) -> None:
        self._rebuild(rules, self._past())
        _warn_of_routes(rules)
        for rule in self._automaton.partial[:1]:
            cause = "aro ignores rules, such as this one, whose effect leaves out a sensor"
            _log.warning("%s.", InputError(cause, rule.source, rule.line))

    def learn(self, steps: Steps) -> None:
        if not self._automaton.admit():
            self._rebuild(self._automaton.rules, self._past())
        given = np.zeros(len(steps), PAST)
        for field in STORED:
            given[field] = steps[field]
        _replay_in_slices(self.state, given)

    def rules(self) -> Rules:
        return self._reader().rules()

    def explain(self) -> str:
        store, h = self.state.store, self.state.h
        lines, expected = [], h
        if store.followed != NONE:
            context = store.contexts[store.followed]
            lines = self._reader().rule_set(store.followed, int(context["move"]))
            expected = context["steps"] + context["unknown"] * h
        return f"expects {expected:.1f} steps: {'; '.join(map(str, lines)) or 'an untried move'}"

    def snapshot(self) -> Arrays:
        past = self._past()
        return {field: past[field] for field in STORED}

    def resume(self, arrays: Arrays) -> None:
        past, known = np.zeros(len(arrays["action"]), PAST), len(self._interface.observations)
        ranges = {
            "observation": (0, known),
            "action": (0, len(self._interface.actions)),
            "outcome": (CUT, known),
        }
        for field, (low, high) in ranges.items():
            if not ((low <= arrays[field]) & (arrays[field] < high)).all():
                raise ValueError(f"an {field} is out of range")
            past[field] = arrays[field]
        self._rebuild(self._automaton.rules, past)

    def _past(self) -> Past:
        store = self.state.store
        past: Past = store.past[: store.steps]
        return past

    def _reader(self) -> Reader:
        return Reader(self.state.store, self._automaton, self._interface)

    def _rebuild(self, rules: Rules, past: Past) -> None:
        automaton = Automaton(rules, self._interface)
        store = new_store(automaton.tables, any(cause.anchored for cause in automaton.causes))
        planner = new_planner(store, len(self._interface.actions), len(automaton.do))
        _replay_in_slices(planner, past)
        self._automaton, self.state = automaton, planner


@attrs.frozen
class Aro:
    """The agent of the ARO paper. It draws nothing at random and ignores rewards."""

    needs_goal = True

    def build(self, interface: Interface, rng: np.random.Generator) -> AroAgent:
        return AroAgent(interface)
