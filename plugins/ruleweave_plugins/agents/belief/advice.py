"""An expert's rules as a small decision process of their own.

Its states say which causes are under way. Rules give its outcomes where they speak, and the history
does elsewhere. They never enter the hidden Markov model, so a false one spoils nothing that was
learned. A value here is a *lift*: what following the rules adds to leaving things to the model.
"""

from typing import NamedTuple

import attrs
import numpy as np
from numpy.random import Generator
from scipy.special import expit, gammaln

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT, FAILURE, GOAL
from ruleweave.compiled import Flags, FloatMatrix, Floats, Int32Matrix, Int32s, Int64s, jit
from ruleweave.rules.rule import Cause, Rule, Rules
from ruleweave_plugins.agents.belief.history import ONWARD, UNSEEN, Steps, begins_trip, wins
from ruleweave_toolkit.counted.expert import NONE, TRIP_START, Automaton

FIRST_ODDS = 2.0  # the log odds that a weighted rule set is right, before it is tested
SLACK = 0.1  # the trials' worth of prior on an outcome that a weighted rule set rules out
LEAST_TRUST = 0.1  # below which a rule set is ignored
PATIENCE = 10  # the tries after which an observation that never came is not waited for
MATURITY = 150  # the wins after which the model's values count by half
EARLY_MATURITY = 4  # the same, if the rules waste every step and those values are not mostly hope
ROUNDS = 2  # the times between wins that the advice in one state is surely taken
MAX_SWEEPS = 100


class _Process(NamedTuple):
    """The automaton's tables, with chances and gains."""

    see: Int32Matrix  # [row, kind of observation]: a state
    do: Int32Matrix  # [state, action]: a row
    speaker: Int32Matrix  # [state, action]: a rule set, or NONE
    offsets: Int64s  # [rule set]: its first line
    effects: Int64s  # [line]: a kind of observation, or an ending
    chances: Floats  # [line]
    gains: Floats  # [line]
    expected: FloatMatrix  # [row, kind]: its chance, where no line speaks
    gain: float  # of a step, where no line speaks
    discount: float


@attrs.define
class Standing:
    """The advice's numbers."""

    state: int = NONE  # of the automaton; NONE between trips
    maturity: float = 0.0  # how far the model's values count
    usual_value: float = 0.0  # the model's
    usual_reward: float = 0.0
    gain: float = 0.0  # what a step that brings nothing adds to the model's value


class Advice:
    """`lifts`, `trust` and `failing` are as `solve` last left them."""

    def __init__(self, rules: Rules, interface: Interface) -> None:
        self._interface, self.standing = interface, Standing()
        self.automaton = automaton = Automaton(rules, interface, floating=True)
        self.sets = [rules.sets[cause] for cause in automaton.causes]
        lines = [rule for each in self.sets for rule in each]
        code = interface.observations.code
        self._effects = np.array(
            [r.effect if isinstance(r.effect, int) else code(r.effect) for r in lines]
        )
        self._stated = np.array([float(rule.probability) for rule in lines])
        self._rewards = np.array([rule.reward for rule in lines], np.float64)  # NaN if not stated
        self._offsets = np.cumsum([0, *map(len, self.sets)])
        self._owners = np.repeat(np.arange(len(self.sets)), np.diff(self._offsets))
        self.weights = np.array([each[0].weight or np.inf for each in self.sets])
        self.lifts = np.zeros(automaton.do.shape)
        self.visits = np.zeros(len(automaton.do))  # to each state, since the last win
        self.trust = np.ones(len(self.sets))
        self.failing = np.zeros(len(self.sets))

    def see(self, action: int, observation: int, reward: float) -> None:
        """Follow the trip by one step. At its start the action is ignored."""
        automaton, state = self.automaton, self.standing.state
        row = TRIP_START if state == NONE else automaton.do[state, action]
        kind = automaton.kind[observation] if observation < len(automaton.kind) else 0
        self.standing.state = int(automaton.see[row, kind])
        if reward > self.standing.usual_reward:
            self.visits[:] = 0
        self.visits[self.standing.state] += 1

    def end(self, ending: int, reward: float) -> None:
        """The trip has ended."""
        self.standing.state = NONE
        if ending == GOAL or reward > self.standing.usual_reward:
            self.visits[:] = 0

    def states(self, steps: Steps) -> Int64s:
        """The automaton's state at each step."""
        automaton, states = self.automaton, np.empty(len(steps), np.int64)
        kinds, actions = self._kinds(steps["observation"]), steps["action"].astype(np.int64)
        _replay(automaton.see, automaton.do, kinds, actions, begins_trip(steps), states)
        return states

    def solve(self, steps: Steps, usual_value: float, discount: float, boldness: float) -> None:
        """Test the rules against the history, and find the lift of each action in each state."""
        automaton, states = self.automaton, self.states(steps)
        following, goes_on = np.roll(steps["observation"], -1), steps["ending"] == ONWARD
        is_known = np.where(goes_on, following != UNSEEN, steps["ending"] != CUT)
        speakers = np.where(is_known, automaton.speaker[states, steps["action"]], NONE)
        chances = self._chances(speakers, np.where(goes_on, following, steps["ending"]))
        is_loss = (self._effects == FAILURE) & ~(self._rewards > 0)
        self.failing = self.trust * np.bincount(self._owners, chances * is_loss)
        self.standing.maturity = self._maturity(speakers[wins(steps)], len(steps), boldness)
        self._take_stock(steps, speakers == NONE, usual_value, discount)

        do = automaton.do.copy()
        do[:, len(self._interface.moves) :] = TRIP_START  # the reset
        rows = np.where(begins_trip(steps), TRIP_START, np.roll(do[states, steps["action"]], 1))
        kinds = self._kinds(np.maximum(self._effects, 0))
        process = _Process(
            see=automaton.see,
            do=do,
            speaker=automaton.speaker,
            offsets=self._offsets,
            effects=np.where(self._effects < 0, self._effects, kinds),
            chances=chances,
            gains=self._gains(steps, discount),
            expected=self._expected(rows, steps["observation"]),
            gain=self.standing.gain,
            discount=discount,
        )
        _iterate(process, self.lifts)

    def barred(self, fixed_only: bool = False) -> Flags:
        """The actions that a rule says will fail."""
        speakers = self.automaton.speaker[self.standing.state]
        is_barred = (speakers != NONE) & (self.failing[speakers] > 0.5)
        return np.asarray(is_barred & np.isinf(self.weights[speakers]) if fixed_only else is_barred)

    def favoured(self, value: float, rng: Generator) -> Flags:
        """The actions that the rules hold best; if the model's `value` is better, all not barred.

        Advice that has led round in a circle, with no win, is taken less and less often.
        """
        standing, lifts = self.standing, self.lifts[self.standing.state]
        lifts = np.where(self.barred(), -np.inf, lifts)
        best = lifts.max()
        is_worse = best < max(standing.gain, standing.maturity * (value - standing.usual_value))
        if is_worse or rng.random() * self.visits[standing.state] > ROUNDS:
            return np.asarray((lifts > -np.inf) | (best == -np.inf))
        return np.asarray(lifts >= best - 1e-6 * abs(best))

    def refuted(self) -> set[Cause]:
        """The causes of the weighted rule sets that experience has gone against."""
        causes = zip(self.automaton.causes, self.trust, strict=True)
        return {cause for cause, trust in causes if trust <= LEAST_TRUST}

    def behind(self, action: int) -> list[Rule]:
        """The rule sets that speak along the best course from an action, up to the first gain."""
        automaton, state, found = self.automaton, self.standing.state, list[Rule]()
        for _ in range(min(len(self.lifts), 200)):
            speaker = automaton.speaker[state, action]
            lines = (
                self.sets[speaker] if speaker != NONE and self.trust[speaker] > LEAST_TRUST else []
            )
            found += lines
            if any(rule.effect == GOAL or rule.reward for rule in lines):
                break
            sequels = automaton.see[automaton.do[state, action]]
            state = sequels[self.lifts[sequels].max(axis=1).argmax()]
            action = int(self.lifts[state].argmax())
        return list(dict.fromkeys(found))

    def _maturity(self, winners: Int32s, steps: int, boldness: float) -> float:
        """How far the model's values count, given the rule set that spoke at each win.

        The more steps lie outside the causes that won, the sooner the model has something to add.
        """
        lengths = np.array([len(cause.episodes) for cause in self.automaton.causes])
        wasted = (1 - boldness) * max(1 - lengths[winners[winners != NONE]].sum() / steps, 0)
        age = len(winners) * (1 / MATURITY + wasted**3 / EARLY_MATURITY)
        return float(1 - 1 / (1 + age**3))

    def _take_stock(
        self, steps: Steps, is_unspoken: Flags, usual_value: float, discount: float
    ) -> None:
        """A young model's values are mostly hope, so it is taken to earn what it has earned."""
        standing, rewards = self.standing, steps["reward"][is_unspoken]
        standing.usual_reward = float(np.median(rewards)) if len(rewards) else 0.0
        standing.usual_value = usual_value
        # Where there is only a goal, rules must at least beat half the pace so far.
        goals = 0 if steps["reward"].any() else int((steps["ending"] == GOAL).sum())
        earned = discount ** (2 * len(steps) / goals) if goals else 0.0
        modelled = standing.usual_reward - (1 - discount) * usual_value
        standing.gain = (
            standing.maturity * modelled - (1 - standing.maturity) * (1 - discount) * earned
        )

    def _gains(self, steps: Steps, discount: float) -> Floats:
        """What each line's step adds to the model's value. An ending also gives that value up."""
        standing, is_goal = self.standing, steps["ending"] == GOAL
        steady = standing.usual_reward / (1 - discount)
        goal = max(2 * steady, 0) + 1  # if nothing says what it pays, it is worth reaching
        if is_goal.any() and steps["reward"].any():
            goal = float(steps["reward"][is_goal].mean())
        endings = [self._effects == GOAL, self._effects == FAILURE]
        unstated = np.select(endings, [goal, min(steady, 0)], standing.usual_reward)
        is_stated = ~np.isnan(self._rewards) & ((self._rewards != 0) | (self._effects != GOAL))
        rewards = np.where(is_stated, self._rewards, unstated)
        given_up = discount * (steady - standing.gain / (1 - discount)) * (self._effects < 0)
        return np.asarray(rewards - standing.usual_reward + standing.gain - given_up)

    def _kinds(self, observations: Int32s) -> Int64s:
        """Rules that name no observation leave new ones out of `kind`, as all are of kind 0."""
        known = self._interface.observations
        kinds = np.zeros(len(known) + 1, np.int64)
        kinds[: len(self.automaton.kind)] = self.automaton.kind
        kinds[UNSEEN] = kinds[known.code(())] if () in known else 0
        return kinds[observations]

    def _chances(self, speakers: Int32s, outcomes: Int32s) -> Floats:
        """Each line's chance, given the history. A weighted set may also be simply wrong."""
        sets, owners = len(self.sets), self._owners
        speakers, outcomes = speakers[speakers != NONE], outcomes[speakers != NONE]
        span = len(self._interface.observations) - CUT
        keys = np.sort(speakers.astype(np.int64) * span + outcomes)
        lines = owners * span + self._effects
        hits = np.searchsorted(keys, lines, side="right") - np.searchsorted(keys, lines)
        matches = np.bincount(speakers, minlength=sets)
        is_fixed = np.isinf(self.weights)
        weights = np.where(is_fixed, 1.0, self.weights)
        # What a set leaves unstated is one more outcome.
        groups = np.append(owners, np.arange(sets))
        counts = np.append(hits, matches - np.bincount(owners, hits))
        stated = np.append(self._stated, np.maximum(1 - np.bincount(owners, self._stated), 0))
        if_right = _log_chance(counts, weights[groups] * stated + SLACK, groups)
        if_wrong = _log_chance(counts, np.full(len(counts), 0.5), groups)
        self.trust = np.where(is_fixed, 1.0, expit(FIRST_ODDS + if_right - if_wrong))
        blended = (weights[owners] * self._stated + hits) / (weights + matches)[owners]
        kept = np.minimum(self.trust / expit(FIRST_ODDS), 1) * (self.trust > LEAST_TRUST)
        return np.where(is_fixed[owners], self._stated, blended * kept[owners])

    def _expected(self, rows: Int32s, observations: Int32s) -> FloatMatrix:
        """What comes after each row. At first, that may well be what a cause is waiting for."""
        see = self.automaton.see
        counts = np.bincount(rows * see.shape[1] + self._kinds(observations), minlength=see.size)
        counts = counts.reshape(see.shape)
        is_awaited = (see != see[self.automaton.idle]) | (self.automaton.idle == NONE)
        prior = is_awaited / (is_awaited.sum(axis=1) + ~is_awaited.all(axis=1))[:, None]
        prior[is_awaited[:, 0]] *= 0.1  # where any observation will do, expect no special one
        prior[is_awaited[:, 0], 0] += 0.9
        tries = counts.sum(axis=1, keepdims=True)
        return np.asarray(
            np.where(
                tries < PATIENCE, (counts + prior) / (tries + 1), counts / np.maximum(tries, 1)
            )
        )


def _log_chance(counts: Floats, priors: Floats, groups: Int64s) -> Floats:
    """The marginal likelihood of each group's counts under a Dirichlet prior."""
    weight, trials = np.bincount(groups, priors), np.bincount(groups, counts)
    each = np.bincount(groups, gammaln(counts + priors) - gammaln(priors))
    return np.asarray(each + gammaln(weight) - gammaln(weight + trials))


@jit
def _replay(
    see: Int32Matrix, do: Int32Matrix, kinds: Int64s, actions: Int64s, begins: Flags, states: Int64s
) -> None:
    for at in range(len(states)):
        row = TRIP_START if begins[at] else do[states[at - 1], actions[at - 1]]
        states[at] = see[row, kinds[at]]


@jit
def _iterate(process: _Process, lifts: FloatMatrix) -> None:
    """Value iteration. States come last first, so that a route of any length takes one sweep."""
    values = np.zeros(len(lifts))  # never below 0, as the model can always take over
    for _ in range(MAX_SWEEPS):
        is_settled = True
        for state in range(len(values) - 1, -1, -1):
            for action in range(lifts.shape[1]):
                lift = lifts[state, action] = _lift(process, values, state, action)
                is_settled &= lift <= 1.001 * values[state]
                values[state] = max(values[state], lift)
        if is_settled:
            break


@jit(allocates=False)
def _lift(process: _Process, values: Floats, state: int, action: int) -> float:
    row, speaker = process.do[state, action], process.speaker[state, action]
    stated, rest, later = 0.0, 1.0, 0.0
    if speaker != NONE:
        for line in range(process.offsets[speaker], process.offsets[speaker + 1]):
            effect = process.effects[line]
            after = values[process.see[row, effect]] if effect >= 0 else 0.0
            stated += process.chances[line] * (process.gains[line] + process.discount * after)
            rest -= process.chances[line]
    for kind in range(process.see.shape[1]):
        later += process.expected[row, kind] * values[process.see[row, kind]]
    return stated + rest * (process.gain + process.discount * later)
