"""The belief agent, as the kernel sees it."""

import attrs
import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave_belief import steps
from ruleweave_belief.memory import ACTION, CORE, NOISE, UNSEEN, Mind, blank
from ruleweave_belief.rows import SLOTS
from ruleweave_belief.symbols import Symbols

K = dict(prior=0.6, g=0.06, cap=1, lin=0.0, payprior=0.05, prune=2e-3, pg=0.05, e1=0.5, e2=5, s1=5, s2=100,
 gamma=0.97, opt=0.03, sure=0.0, pprior=0.6, half=0.5, opt1=0.01, useless=0.6, shrink=1.0, pleast=3e-3, bleast=3e-4, margin=1e-3,
 fromstart=0.8, alive=0.1, guided=0.3, fade=0.9, effort=5000, maxeffort=600, maxsweeps=100, samp0=6, samp1=0.0, back0=30, back1=4, eps=2, int0=2, int1=0.01, g0=100, vis=.5)



class BeliefAgent(CompiledAgent):
    act_function = staticmethod(steps.act)
    end_function = staticmethod(steps.end)

    def __init__(self, interface: Interface, rng: np.random.Generator) -> None:
        self.interface = interface
        cores, self.actions = blank(CORE, 1), blank(ACTION, len(interface.actions))
        self.core = core = cores[0]
        core.k[: len(K)] = list(K.values())
        core.moves, core.learning = len(interface.moves), True
        core.user_discount = min(interface.discount or 0.95, 0.99)
        core.start_spread = K["s2"]
        core.must_think = core.nodes = 1
        core.scouting = interface.reset is not None
        core.error[:] = 0.1
        core.emission[UNSEEN] = core.start[:] = 1.0
        quantiles = (np.random.default_rng(0).permutation(NOISE) + 0.5) / NOISE
        core.noise[:] = np.resize(-1 / np.log(quantiles), NOISE + SLOTS)
        core.log_noise[:] = np.log(core.noise)
        self.symbols = Symbols(core)
        listed = [self.symbols.number(each) for each in interface.observations]
        self._symbol_of = np.array([*listed, UNSEEN], np.int16)
        self.state = Mind(cores, self.actions, self._symbol_of, rng)

    def act(self, observation: int, reward: float) -> int:
        self._symbol_of[-1] = self.symbols.number(self.interface.observations[observation])
        return super().act(len(self._symbol_of) - 1, reward)


@attrs.frozen
class Belief:
    """Samples a hidden machine that explains its history, and plans over beliefs about its state."""

    def build(self, interface: Interface, rng: np.random.Generator) -> BeliefAgent:
        return BeliefAgent(interface, rng)
