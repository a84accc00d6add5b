"""The belief agent, as the kernel and its user see it."""

from typing import Any

import attrs
import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.observations import CUT
from ruleweave.archive import Arrays
from ruleweave.errors import InputError
from ruleweave.rules.rule import Rules
from ruleweave_plugins.agents.belief import advised, snapshot, steps
from ruleweave_plugins.agents.belief.advice import Advice
from ruleweave_plugins.agents.belief.drawing import drawing
from ruleweave_plugins.agents.belief.experience import set_learning
from ruleweave_plugins.agents.belief.explanation import explanation
from ruleweave_plugins.agents.belief.export import export
from ruleweave_plugins.agents.belief.hidden import Hidden
from ruleweave_plugins.agents.belief.labels import START_SPREAD
from ruleweave_plugins.agents.belief.memory import ACTION, CORE, NOISE, UNSEEN, Mind, Records, blank
from ruleweave_plugins.agents.belief.rows import SLOTS
from ruleweave_plugins.agents.belief.scout import unbar
from ruleweave_plugins.agents.belief.symbols import Symbols

MAX_ACTIONS = 256
DISCOUNT = 0.95  # for rewards, if the user gives none


class BeliefAgent(CompiledAgent):
    """`state` and its two functions change when the agent gets rules, or loses them."""

    act_function: Any = staticmethod(steps.act)  # type: ignore[misc]
    end_function: Any = staticmethod(steps.end)  # type: ignore[misc]

    def __init__(self, interface: Interface, rng: np.random.Generator) -> None:
        self._interface, self._rng = interface, rng
        self._cores, self.actions = _new_core(interface), blank(ACTION, len(interface.actions))
        self.core = self._cores[0]
        self._symbols = Symbols(self.core, interface.observations)
        self._rules = Rules()
        self._advice: Advice | None = None
        self._join()

    @property
    def learning(self) -> bool:
        """While this is False, the agent remembers nothing new and does not explore."""
        return bool(self.core.learning)

    @learning.setter
    def learning(self, learning: bool) -> None:
        if bool(learning) != self.learning:
            set_learning(self.core, bool(learning))

    def act(self, observation: int, reward: float) -> int:
        if observation >= self._symbols.count:
            if self._advice and not self._advice.automaton.admit():
                self._advice = Advice(self._rules, self._interface, self._advice)
            self._join()
        return int(self.act_function(self.state, observation, reward))

    def end(self, ending: int, reward: float) -> None:
        self.end_function(self.state, ending, reward)

    def advise(self, rules: Rules) -> None:
        """Rules with an empty cause say nothing about an action, and are only kept."""
        speaks = any(cause.episodes for cause in rules.sets)
        self._advice = Advice(rules, self._interface, self._advice) if speaks else None
        self._rules = rules
        unbar(self.core, self.actions)
        self._join()

    def rules(self) -> Rules:
        told = [rule for rule in self._rules if not rule.cause.episodes]
        return export(self._settled(), told + (self._advice.trusted() if self._advice else []))

    def drawing(self) -> str:
        return drawing(self._settled())

    def explain(self) -> str:
        hidden = Hidden(self.core, self.actions, self._symbols, self._interface)
        return explanation(hidden, self._advice.behind(self.core) if self._advice else [])

    def snapshot(self) -> Arrays:
        return {name: array.copy() for name, array in self._saved().items()}

    def resume(self, arrays: Arrays) -> None:
        places = dict(self._saved())
        # New observations since the last step can give the automaton more states.
        if self._advice and arrays["lift"].shape != self._advice.lift.shape:
            del places["lift"]
        snapshot.copy_into(places, snapshot.upgraded(arrays))
        snapshot.check_indices(self.core, self.actions, len(self._interface.observations))
        self._join()

    def _saved(self) -> Arrays:
        saved = snapshot.fields("core", self._cores) | snapshot.fields("action", self.actions)
        if self._advice:
            saved |= snapshot.fields("set", self._advice.sets) | {"lift": self._advice.lift}
        return saved

    def _join(self) -> None:
        """Build the state for compiled code, around the same records."""
        self._symbols.catch_up()
        mind = Mind(self._cores, self.actions, self._symbols.of, self._rng)
        self.state = self._advice.join(mind, self.core) if self._advice else mind
        stepper = advised if self._advice else steps
        self.act_function, self.end_function = stepper.act, stepper.end

    def _settled(self) -> Hidden:
        """The model of a copy that has thought once more without hope; the run is not disturbed."""
        cores, actions = blank(CORE, 1), blank(ACTION, len(self.actions))
        cores[:], actions[:] = self._cores, self.actions
        set_learning(cores[0], False)
        mind = Mind(cores, actions, np.array([UNSEEN], np.int16), np.random.default_rng(0))
        steps.end(mind, CUT, 0.0)
        cores[0].scouting = False
        steps.act(mind, 0, 0.0)
        cores[0].scouting = self.core.scouting
        return Hidden(cores[0], actions, self._symbols, self._interface)


def _new_core(interface: Interface) -> Records:
    cores = blank(CORE, 1)
    core = cores[0]
    core.moves, core.scouting = len(interface.moves), interface.reset is not None
    core.learning = core.must_think = core.nodes = 1
    core.user_discount = min(DISCOUNT if interface.discount is None else interface.discount, 0.99)
    core.start_spread = START_SPREAD
    core.error[:], core.mildest_reward = 0.1, 1e30
    core.emission[UNSEEN] = core.start[:] = 1.0
    quantiles = (np.random.default_rng(0).permutation(NOISE) + 0.5) / NOISE
    core.noise[:] = np.resize(-1 / np.log(quantiles), NOISE + SLOTS)
    core.uniform[:] = np.resize(quantiles, NOISE + SLOTS)
    core.log_noise[:] = np.log(core.noise)
    return cores


@attrs.frozen
class Belief:
    """Samples a hidden machine that explains its history, and plans over beliefs about it."""

    def build(self, interface: Interface, rng: np.random.Generator) -> BeliefAgent:
        if len(interface.actions) > MAX_ACTIONS:
            raise InputError(f"the agent 'belief' takes at most {MAX_ACTIONS} actions; try 'aro'")
        return BeliefAgent(interface, rng)
