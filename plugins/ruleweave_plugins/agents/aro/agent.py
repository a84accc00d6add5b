"""ARO: every move is the one that the counted rules choose."""

import attrs
import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.observations import CUT
from ruleweave.archive import Arrays
from ruleweave.compiled import jit
from ruleweave.rules.rule import Rules
from ruleweave_plugins.agents.aro.export import Reader
from ruleweave_plugins.agents.aro.lookahead import Planner, choose, new_planner
from ruleweave_plugins.agents.aro.store import PAST, Past, finish, new_store, observe, record
from ruleweave_toolkit.counted.expert import NONE, Automaton

REPLAY_SLICE = 20_000


@jit(allocates=False)
def act(planner: Planner, observation: int, reward: float) -> int:
    observe(planner.store, observation)
    action = choose(planner)
    record(planner.store, action)
    return action


@jit(allocates=False)
def end(planner: Planner, ending: int, reward: float) -> None:
    finish(planner.store, ending)


@jit(allocates=False)
def _replay(planner: Planner, past: Past) -> None:
    store = planner.store
    for index in range(len(past)):
        step = past[index]
        act(planner, step["observation"], 0.0)
        store.past[store.steps - 1]["action"] = step["action"]
        if step["outcome"] < 0:
            finish(store, step["outcome"])


class AroAgent(CompiledAgent):
    """All that it knows follows from its history, which it replays when the rules change."""

    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._rebuild(Rules(), np.zeros(0, PAST))

    def act(self, observation: int, reward: float) -> int:
        if observation >= len(self._automaton.kind) and not self._automaton.admit():
            self.advise(self._automaton.rules)
        return act(self.state, observation, reward)

    def advise(self, rules: Rules) -> None:
        self._rebuild(rules, self._past())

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
        return {field: past[field] for field in ("observation", "action", "outcome")}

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
        for start in range(0, len(past), REPLAY_SLICE):
            _replay(planner, past[start : start + REPLAY_SLICE])
        self._automaton, self.state = automaton, planner


@attrs.frozen
class Aro:
    """The agent of the ARO paper. It draws nothing at random and ignores rewards."""

    needs_goal = True

    def build(self, interface: Interface, rng: np.random.Generator) -> AroAgent:
        return AroAgent(interface)
