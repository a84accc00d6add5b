"""The agent `exact`: the learner, in names."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.history import STEP, Steps
from ruleweave.agents.observations import CUT, FAILURE, GOAL
from ruleweave.archive import Arrays
from ruleweave.compiled import Int32Matrix
from ruleweave.rules.rule import Rule, Rules, show_effect
from ruleweave_plugins.agents.exact import journal
from ruleweave_plugins.agents.exact.advice import new_advice
from ruleweave_plugins.agents.exact.journal import ACTION, IS_OWN, OUTCOME, SOUND, Player
from ruleweave_plugins.agents.exact.learner import new_learner
from ruleweave_plugins.agents.exact.merging import fitted
from ruleweave_plugins.agents.exact.reference import OUTPUT, TARGET, assume
from ruleweave_plugins.agents.exact.tree import NONE, ROOT, UNKNOWN
from ruleweave_toolkit.drawing import ENDINGS_NOTE
from ruleweave_toolkit.mealy import MISSING, Mealy, label_of
from ruleweave_toolkit.traces import trace_rule

_UNREPEATED = "the system did not repeat itself"
_PURPOSES = (
    "tries an input that is new to a state",
    "tells a state from those that it could be",
    "tests the machine for a state that it lacks",
    "traces a wrong prediction to its transition",
    "tries a shorter trace",
    "follows a rule",
    "goes the shortest known way to the goal",
)
_VERDICTS = {
    journal.REWARDED: "the system pays rewards, and an exact machine is played only for its goal",
    journal.TOO_LARGE: "the system has more states, or the run more steps, than there is room for",
    journal.NO_RESET: "the system has no reset, so no trace can be repeated",
}


class ExactAgent(CompiledAgent):
    """Once the system fails to repeat itself, it learns no more, and `refutation` says why."""

    act_function = staticmethod(journal.act)
    end_function = staticmethod(journal.end)

    def __init__(self, interface: Interface, seeks_goal: bool, rng: np.random.Generator) -> None:
        self._interface, self._seeks_goal, self._rng = interface, seeks_goal, rng
        self._seed = int(rng.integers(2**62))
        self._rules, self._reference = Rules(), np.zeros((0, len(interface.moves), 2), np.int32)
        self._restart(np.zeros((0, 3), np.int32), SOUND)

    def follow(self, observation: int, reward: float, action: int) -> None:
        """Like `act`, for an action that another has chosen."""
        journal.follow(self.state, observation, reward, action)

    def learn(self, steps: Steps) -> None:
        paid = 0.0
        for observation, action, outcome, reward in steps.tolist():
            self.follow(observation, paid, action)
            paid = reward if outcome >= 0 else 0.0
            if outcome < 0:
                self.end(outcome, reward)

    @property
    def learning(self) -> bool:
        return bool(self.state.learning)

    @learning.setter
    def learning(self, learning: bool) -> None:
        entries = self._journal()
        if self.learning and not learning and len(entries) and entries[-1, ACTION] != NONE:
            self.end(CUT, 0.0)
            self.state.unnoted = len(self._last_trip(entries)) - 1
        self.state.learning = learning

    @property
    def evidence(self) -> float:
        """A machine that repeats itself predicts every step, so this is all or nothing."""
        return math.inf if self.state.verdict == SOUND else -math.inf

    @property
    def is_lost(self) -> bool:
        """Whether it knows no way to the goal."""
        return not self.state.learner.tree.shallowest[GOAL - UNKNOWN]

    @property
    def refutation(self) -> str | None:
        """Why it cannot learn this system; with the trace, if that did not repeat itself."""
        if (verdict := self.state.verdict) != journal.UNREPEATED:
            return _VERDICTS.get(verdict)
        entries, nodes = self._last_trip(self._journal()), self._nodes()
        now = self._show(entries[-1, OUTCOME])
        hint = "" if self._seeks_goal else ". Hide ids and times with the observation function mask"
        if len(entries) == 1:
            before = self._show(nodes[ROOT]["output"])
            return f"{_UNREPEATED}: a trip began with {before}, and another with {now}{hint}"
        is_next = (nodes["parent"] == self.state.learner.node) & (
            nodes["input"] == entries[-2, ACTION]
        )
        node = int(np.flatnonzero(is_next)[0])
        cause, before = self._trace(node).cause, self._show(nodes[node]["output"])
        return f"{_UNREPEATED}: {cause} gave {before}, and later {now}{hint}"

    @property
    def notices(self) -> list[str]:
        return [f"learning stopped, because {why}"] if (why := self.refutation) else []

    def explain(self) -> str:
        if self.state.unnoted:
            return "is not learning, and goes the known way to the goal, or else at random"
        learner = self.state.learner
        return f"{_PURPOSES[learner.plan.purpose]} ({learner.hypothesis.size} states so far)"

    def advise(self, rules: Rules) -> None:
        self._rules = rules
        self._replay()

    def rules(self) -> Rules:
        """The shortest known trace to each output, as a fixed rule; the goal's comes first."""
        shallowest = self.state.learner.tree.shallowest
        nodes = sorted(
            filter(None, shallowest.tolist()),
            key=lambda node: (node != shallowest[GOAL - UNKNOWN], node),
        )
        weight = 1.0 if self.state.verdict == journal.UNREPEATED else None
        return Rules(attrs.evolve(self._trace(node), weight=weight) for node in nodes)

    def progress(self) -> tuple[int, int, int]:
        """Its states, its steps (recorded ones too), and the last step that changed its machine."""
        learner = self.state.learner
        return learner.hypothesis.size, learner.steps, learner.changed_at

    def machine(self) -> Mealy:
        """The smallest machine that it can find which fits every trip."""
        hypothesis = self.state.learner.hypothesis
        basis = hypothesis.states["node"][: hypothesis.size].copy()
        outputs, targets = fitted(self._nodes(), basis, hypothesis.transitions[: len(basis)])
        targets[(outputs == GOAL) | (outputs == FAILURE)] = 0  # the next trip begins
        for error in np.flatnonzero(hypothesis.errors).tolist():
            targets[outputs == error] = sink = len(outputs)
            sequel = np.full_like(outputs[:1], self._sequels[error])
            outputs = np.vstack([outputs, sequel])
            targets = np.vstack([targets, np.where(sequel == FAILURE, 0, sink)])
        codes, numbers = np.unique(np.append(UNKNOWN, outputs), return_inverse=True)
        names = tuple(
            label_of(c if c < 0 else self._interface.observations[c]) for c in codes[1:].tolist()
        )
        numbered = numbers[1:].reshape(outputs.shape) + MISSING
        return Mealy(self._interface.moves, names, numbered, targets).minimal()

    def drawing(self) -> str:
        return self.machine().to_dot() + ENDINGS_NOTE

    def start_from(self, machine: Mealy) -> None:
        """Take a machine with the same inputs for the first hypothesis, to be checked."""
        observations = self._interface.observations
        known = {label_of(each): code for code, each in enumerate(observations)}
        known = {"G": GOAL, "FAIL": FAILURE, **known}
        codes = [
            known[name] if name in known else observations.code_of(name) for name in machine.outputs
        ]
        outputs = np.array([*codes, UNKNOWN])[machine.output]
        self._reference = np.stack([outputs, np.where(outputs < 0, NONE, machine.target)], -1)
        self._replay()

    def snapshot(self) -> Arrays:
        state = self.state
        numbers = [self._seed, state.verdict, state.unnoted, state.learning]
        return {
            "journal": self._journal(),
            "reference": self._reference,
            "numbers": np.array(numbers),
        }

    def resume(self, arrays: Arrays) -> None:
        entries, reference = (arrays[name].astype(np.int32) for name in ("journal", "reference"))
        self._seed, verdict, unnoted, learning = map(int, arrays["numbers"])
        seen, actions = len(self._interface.observations), len(self._interface.actions)
        is_sound = (
            entries.shape[1:] == (3,)
            and reference.shape[1:] == self._reference.shape[1:]
            and _within(entries[:, OUTCOME], CUT, seen)
            and _within(entries[:1, OUTCOME], 0, seen)
            and _within(entries[:-1, ACTION][entries[:-1, OUTCOME] >= 0], 0, actions)
            and _within(entries[:, ACTION], NONE, actions)
            and (entries[entries[:, OUTCOME] < 0, ACTION] == NONE).all()
            and _within(reference[..., OUTPUT], UNKNOWN, seen)
            and _within(reference[..., TARGET], NONE, len(reference))
            and SOUND <= verdict <= journal.NO_RESET
            and unnoted >= 0
        )
        if not is_sound:
            raise ValueError("the journal does not fit the actions and observations")
        self._reference = reference
        self._restart(entries, verdict)
        self.state.unnoted, self.state.learning = unnoted, bool(learning)

    def _replay(self) -> None:
        old = self.state
        self._restart(self._journal(), old.verdict)
        self.state.unnoted, self.state.learning = old.unnoted, old.learning

    def _restart(self, entries: Int32Matrix, verdict: int) -> None:
        """Begin anew with the present rules and reference, and play a journal again."""
        interface = self._interface
        advice, errors, self._sequels = new_advice(self._rules, interface)
        learner = new_learner(len(interface.moves), advice, errors, self._seeks_goal, self._seed)
        first = journal.NO_RESET if interface.reset is None else SOUND
        self.state = Player(
            learner, np.zeros((1024, 3), np.int32), self._rng, len(interface.actions), first
        )
        if len(self._reference):
            assume(learner.hypothesis, self._reference)
        for outcome, action, is_own in entries[:, [OUTCOME, ACTION, IS_OWN]].tolist():
            if action == NONE:
                self.end(outcome, 0.0)
            elif not is_own:
                self.follow(outcome, 0.0, action)
            elif self.act(outcome, 0.0) != action and self.state.verdict == SOUND:
                journal.overrule(self.state, action)
        if verdict in (journal.REWARDED, journal.TOO_LARGE):
            self.state.verdict = verdict

    def _journal(self) -> Int32Matrix:
        return np.asarray(self.state.journal[: self.state.entries])

    def _nodes(self) -> Steps:
        tree = self.state.learner.tree
        return np.asarray(tree.nodes[: tree.size])

    @staticmethod
    def _last_trip(entries: Int32Matrix) -> Int32Matrix:
        return entries[np.flatnonzero(np.append(True, entries[:-1, OUTCOME] < 0))[-1] :]

    def _trace(self, node: int) -> Rule:
        nodes, steps = self._nodes(), []
        while node != ROOT:
            parent = nodes[node]["parent"]
            steps.append(
                (nodes[parent]["output"], nodes[node]["input"], nodes[node]["output"], 0.0)
            )
            node = parent
        return trace_rule(np.array(steps[::-1], STEP), self._interface)

    def _show(self, outcome: int) -> str:
        return show_effect(int(outcome) if outcome < 0 else self._interface.observations[outcome])


def _within(values: Int32Matrix, low: int, end: int) -> bool:
    return bool(((low <= values) & (values < end)).all())


@attrs.frozen
class Exact:
    """Learns the Mealy machine of a system that repeats itself from a reset.

    seek_goal: once a goal is found, look only for shorter ways to it, and go the shortest.
    """

    seek_goal: bool = True

    needs_goal: ClassVar = True
    needs_reset: ClassVar = True

    def build(self, interface: Interface, rng: np.random.Generator) -> ExactAgent:
        return ExactAgent(interface, self.seek_goal, rng)
