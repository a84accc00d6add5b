"""The belief agent: a learner, a policy in its model, and perhaps an expert's advice."""

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents import history
from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import GOAL
from ruleweave.archive import Arrays
from ruleweave.compiled import Floats
from ruleweave.rules.rule import Rules
from ruleweave_plugins.agents.belief import released, saving
from ruleweave_plugins.agents.belief.advice import Advice
from ruleweave_plugins.agents.belief.drawing import drawing
from ruleweave_plugins.agents.belief.explanation import explanation
from ruleweave_plugins.agents.belief.export import export
from ruleweave_plugins.agents.belief.learner import NEW_TRIP, Learner
from ruleweave_plugins.agents.belief.objective import boldness, optimism
from ruleweave_plugins.agents.belief.policy import Policy
from ruleweave_plugins.agents.belief.vocabulary import Vocabulary

# The most steps that are resampled for each new one.
DRIVING_EFFORT, FOLLOWING_EFFORT = 1500, 300
RESTLESS = 200  # playing for rewards, about so many moves are random each time that age grows by e
YOUTH = 20_000  # the steps after which fewer and fewer plans gamble on uncertain rewards
LOST = 0.25  # the share of random moves once a goal is ten times overdue
FIRST_WAIT = 500  # the steps after which the first goal is
LONG_PLANNING = 500  # in new steps: what is owed when the agent starts or stops exploring


@attrs.define
class Life:
    """The agent's own numbers."""

    steps: int = 0  # while it learned
    goals: int = 0
    waited: int = 0  # steps since the last goal
    was_random: bool = False  # the last action
    was_advised: bool = False
    expected: float = 0.0  # its value


class BeliefAgent:
    """Plays for the return once it is paid a reward, and until then for the fewest steps."""

    def __init__(self, interface: Interface, rng: Generator) -> None:
        self._interface, self._rng, self._rules = interface, rng, Rules()
        self.learner, self.policy = Learner(interface, rng), Policy(interface, rng)
        self.advice: Advice | None = None
        self.life = Life()

    @property
    def learning(self) -> bool:
        """While this is False, the agent remembers nothing new and does not explore."""
        return self.learner.progress.learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        if bool(learning) != self.learning:
            self.learner.progress.learning = bool(learning)
            self.policy.planning.owed += LONG_PLANNING

    @property
    def evidence(self) -> float:
        """The nats that its predictions have saved over plain frequencies."""
        return self.learner.progress.evidence

    def act(self, observation: int, reward: float) -> int:
        self._perceive(observation, reward, DRIVING_EFFORT)
        if self.policy.planning.owed:
            self._plan()
        action = self._choose(self.policy.worth(self.learner.belief))
        self.learner.progress.last_action = action
        return action

    def follow(self, observation: int, reward: float, action: int) -> None:
        """As `act`, where something else has chosen the action."""
        self._perceive(observation, reward, FOLLOWING_EFFORT)
        self.learner.progress.last_action = action

    def end(self, ending: int, reward: float) -> None:
        self.learner.end(ending, reward)
        if self.advice:
            self.advice.end(ending, reward)
        if ending == GOAL:
            self.life.goals += self.learning
            self.life.waited = 0

    def learn(self, steps: history.Steps) -> None:
        for observation, action, outcome, reward, before in zip(
            *(steps[name].tolist() for name in ("observation", "action", "outcome", "reward")),
            np.roll(steps["reward"] * (steps["outcome"] >= 0), 1).tolist(),
            strict=True,
        ):
            self._perceive(observation, before, DRIVING_EFFORT)
            self.learner.progress.last_action = action
            if outcome < 0:
                self.end(outcome, reward)

    def advise(self, rules: Rules) -> None:
        """Rules with an empty cause, or with an effect that leaves out a sensor, are only kept."""
        advice = Advice(rules, self._interface) if rules.sets else None
        self.advice, self._rules = advice if advice and advice.sets else None, rules
        self.policy.planning.owed += 1
        if self.advice and self.learner.progress.last_action != NEW_TRIP:
            self.advice.standing.state = int(self.advice.states(self.learner.history.steps)[-1])

    def rules(self) -> Rules:
        refuted = self.advice.refuted() if self.advice else set()
        told = [rule for rule in self._rules if rule.cause not in refuted]
        if not self.learner.has_model:
            return Rules(told)
        return export(self._vocabulary(), self.learner.history.steps, told)

    def drawing(self) -> str:
        return drawing(self._vocabulary() if self.learner.has_model else None, self._interface)

    def explain(self) -> str:
        action = self.learner.progress.last_action
        if action == NEW_TRIP or not hasattr(self.policy, "problem"):
            return "it has not acted in this trip"
        if self.life.was_random:
            return "a random move, to learn from"
        if self.advice and self.life.was_advised and (lines := self.advice.behind(action)):
            return f"follows the rules: {'; '.join(map(str, lines))}"
        return explanation(
            self._vocabulary(), self.policy, self.learner.belief, action, self.life.expected
        )

    def snapshot(self) -> Arrays:
        return saving.snapshot(self.learner, self.policy, self.advice) | saving.fields(
            "life", self.life
        )

    def resume(self, arrays: Arrays) -> None:
        if released.is_released(arrays):
            arrays = released.migrated(arrays, self.snapshot(), self._interface.observations)
        self.life = saving.rebuilt("life", self.life, arrays)
        saving.resume(self.learner, self.policy, self._interface, arrays)
        if len(self.learner.history) and not self.learner.has_model:
            self._refit(DRIVING_EFFORT)
        if not saving.resume_advice(self.advice, arrays):
            self.advise(self._rules)

    def _perceive(self, observation: int, reward: float, effort: float) -> None:
        if self.advice and not self.advice.automaton.admit():
            self.advise(self._rules)
        if self.advice:
            self.advice.see(self.learner.progress.last_action, observation, reward)
        self.learner.observe(observation, reward)
        self.life.steps += self.learning
        self.life.waited += 1
        if self.learner.is_due():
            self._refit(effort)

    def _refit(self, effort: float) -> None:
        new_steps = self.learner.progress.new_steps
        self.policy.carry_over(self.learner.refit(effort), new_steps)

    def _plan(self) -> None:
        learner, policy = self.learner, self.policy
        certainty, noise = learner.progress.certainty, learner.chain.weights.noise
        hope = optimism(learner.model, certainty, noise, self.life.goals) * self.learning
        policy.plan(learner, hope, gambles=self._rng.random() * self.life.steps < YOUTH)
        if self.advice:
            usual = policy.usual_value(learner.model)
            steps, discount = learner.history.steps, policy.problem.discount
            self.advice.solve(steps, usual, discount, boldness(learner.model))

    def _choose(self, worth: Floats) -> int:
        """The best action that the advice allows, or now and then a random one."""
        life, advice = self.life, self.advice
        favoured = advice.favoured(float(worth.max()), self._rng) if advice else None
        life.was_advised = favoured is not None and np.count_nonzero(favoured) == 1
        chance = self._chance_of_random()
        life.was_random = chance > 0 and self._rng.random() < chance
        scores = self._rng.random(len(worth)) if life.was_random else worth
        if advice and life.was_random:  # a false weighted warning must not hide the goal for good
            scores = scores - advice.barred(fixed_only=self.learning)
        elif favoured is not None:
            scores = np.where(favoured, worth, -np.inf)
        action = int(scores.argmax())
        life.expected = float(worth[action])
        return action

    def _chance_of_random(self) -> float:
        life = self.life
        if self.learner.model.by_reward:
            return (
                0.0 if life.was_advised else self.learning * RESTLESS / (life.steps + 2 * RESTLESS)
            )
        until_last_goal = life.steps - life.waited * self.learning
        return LOST * (life.waited * (life.goals + 1) > 10 * until_last_goal + FIRST_WAIT)

    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.learner.model, self.learner.sensors, self._interface)


@attrs.frozen
class Belief:
    """Learns a hidden Markov model of the system, and plans over beliefs about its state."""

    def build(self, interface: Interface, rng: Generator) -> BeliefAgent:
        return BeliefAgent(interface, rng)
