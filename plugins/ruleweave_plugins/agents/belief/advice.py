"""An expert's rules, and how each has fared, made ready for the compiled look-ahead."""

import math
from typing import Self

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.rules.rule import Rule, Rules
from ruleweave_plugins.agents.belief.advised import FIRST_EVIDENCE
from ruleweave_plugins.agents.belief.lookahead import BRANCH, PLACE, PLACES, SET, Advised
from ruleweave_plugins.agents.belief.memory import TRIP, Mind, Record, blank
from ruleweave_toolkit.counted.expert import ANYWHERE, NONE, TRIP_START, Automaton


class Advice:
    """Rule sets that `earlier` had too keep their records."""

    def __init__(self, rules: Rules, interface: Interface, earlier: Self | None) -> None:
        self.automaton = Automaton(rules, interface, floating=True)
        self.lines = [rules.sets[cause] for cause in self.automaton.causes]
        self.sets = blank(SET, len(self.lines))
        self.lift = np.zeros(len(self.automaton.do))
        self.branches = blank(BRANCH, 4 * PLACES + len(interface.moves))
        kept = dict(zip(map(tuple, earlier.lines), earlier.sets, strict=True)) if earlier else {}
        for index, lines in enumerate(self.lines):
            trust = 1 / (1 + math.exp(-FIRST_EVIDENCE)) if lines[0].weight else 1.0
            self.sets[index] = kept.get(tuple(lines), (0.0, FIRST_EVIDENCE, trust))

    def join(self, mind: Mind, core: Record) -> Advised:
        """The state for compiled code, with the automaton brought up to the present step."""
        automaton = self.automaton
        rewards = np.array([rule.reward for lines in self.lines for rule in lines], np.float64)
        stated = np.clip(rewards[~np.isnan(rewards)], -1e30, 1e30)
        core.least_reward = stated.min(initial=core.least_reward)
        core.most_reward = stated.max(initial=core.most_reward)
        return Advised(
            mind,
            automaton.tables,
            ANYWHERE if automaton.idle == NONE else automaton.idle,
            self._state(core),
            rewards,
            self.sets,
            self.lift,
            np.zeros(len(self.lift)),
            np.zeros(automaton.see.shape[1]),
            blank(PLACE, PLACES),
            self.branches,
        )

    def trusted(self) -> list[Rule]:
        """The expert's rules, less the weighted ones that experience has gone against."""
        sets = zip(self.lines, self.sets, strict=True)
        return [
            rule for lines, tested in sets if tested.evidence > -FIRST_EVIDENCE for rule in lines
        ]

    def behind(self, core: Record) -> list[Rule]:
        """The rule set that spoke for the last action, and the one whose goal it heads for."""
        action = core.last_action
        if action >= core.moves:
            return []
        speakers = self.automaton.speaker[self._state(core), action], self.branches[action].rule_set
        found = (each for each in dict.fromkeys(speakers) if each != NONE)
        return [rule for each in found if self.sets[each].trust > 0.1 for rule in self.lines[each]]

    def _state(self, core: Record) -> int:
        automaton, first = self.automaton, max(core.trip_steps - TRIP, 0)
        before, state = ANYWHERE if first else TRIP_START, 0
        for step in range(first, core.trip_steps):
            seen = core.trip_observation[step % TRIP]
            state = automaton.see[before, automaton.kind[seen] if seen < len(automaton.kind) else 0]
            before = automaton.do[state, core.trip_action[step % TRIP]]
        return int(state)
