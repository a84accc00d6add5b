"""The best known policy as rules: what its actions do, in the states that it comes to."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT, Readings
from ruleweave.rules.conflicts import conflicts
from ruleweave.rules.rule import Cause, Effect, Episode, Rule, Rules
from ruleweave_plugins.agents.recall.experience import Experience
from ruleweave_plugins.agents.recall.facts import UNSET, Lag, Latch, Past
from ruleweave_plugins.agents.recall.model import START, Model, sign
from ruleweave_plugins.agents.recall.planning import greedy_plan

RARE = 0.02  # an effect, or a state beside the start states, that is this rare is left out
FEW_SENSORS = 8  # of more than this, rules name only those that tell the states apart


def policy_of(model: Model, discount: float) -> dict[int, int]:
    """The best action in each state that the best policy comes to, the most visited first."""
    plan = greedy_plan(model, discount)
    best = [0, *(int(np.argmax(plan.action_values(s))) for s in range(1, len(model.keys)))]
    flows = [
        (state, target, count / model.pairs[state, action]["total"])
        for state, action in enumerate(best)
        for target, count, _ in model.outcomes(state, action)
        if target >= 0
    ]
    if not flows:
        return {}
    sources, targets, shares = map(np.array, zip(*flows, strict=True))
    mass, visits = np.eye(1, len(best), START)[0], np.zeros(len(best))
    for _ in range(len(best) + 200):
        mass = np.bincount(targets, mass[sources] * shares, len(best))
        visits += mass
    least = RARE / len(model.outcomes(START, 0))
    return {s: best[s] for s in np.argsort(-visits, kind="stable").tolist() if visits[s] >= least}


class Exporter:
    """Writes the steps that were taken in a state as a rule set, with a cause made of its facts."""

    def __init__(self, experience: Experience, past: Past, interface: Interface) -> None:
        self._experience, self._past, self._interface = experience, past, interface
        self._facts = experience.schema.facts
        self._witnesses = [fact.witnesses(past).tolist() for fact in self._facts]
        self._steps = past.steps.tolist()
        # By view and action, and then by state, the steps whose outcome was seen.
        self._taken: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(dict)
        for step, state in enumerate(experience.visited):
            _, action, outcome, _ = self._steps[step]
            if outcome != CUT:
                by_state = self._taken[experience.key(state).view, action]
                by_state.setdefault(state, []).append(step)
        self._named: set[str] = set()
        self._shown: dict[int, Readings] = {}

    def rules(self, policy: dict[int, int], told: Rules) -> Rules:
        """Rules for a policy, after those of the expert that they neither replace nor cross."""
        self._named = self._sensors_to_name(policy)
        steps_of: dict[Cause, list[int]] = defaultdict(list)
        for state, action in self._with_exceptions(policy):
            by_state = self._taken[self._experience.key(state).view, action]
            if not self._facts_matter(by_state.values()):
                steps = list(itertools.chain(*by_state.values()))
                steps_of.update({self._cause(step, False): steps for step in steps[:1]})
            else:
                for step in by_state.get(state, ()):
                    steps_of[self._cause(step, True)].append(step)
        own = [rule for cause, steps in steps_of.items() for rule in self._rule_set(cause, steps)]
        kept = [r for r in told if r.weight is None or r.cause not in steps_of]
        causes = {rule.cause for rule in kept}
        lines = kept + [rule for rule in own if rule.cause not in causes]
        while crossed := {
            b.cause if b.line is None else a.cause for a, b in conflicts(Rules(lines))
        }:
            lines = [rule for rule in lines if rule.cause not in crossed]
        return Rules(lines)

    def _with_exceptions(self, policy: dict[int, int]) -> list[tuple[int, int]]:
        """A cause cannot say that something was not seen, so the other cases are spelt out."""
        general = defaultdict(list)
        for state, action in policy.items():
            key = self._experience.key(state)
            facts = zip(self._facts, key.facts, strict=True)
            if any(isinstance(fact, Latch) and value == UNSET for fact, value in facts):
                general[key.view].append(action)
        exceptions = [
            (state, action)
            for state in dict.fromkeys(self._experience.visited)
            for action in general[self._experience.key(state).view]
        ]
        return list(dict.fromkeys([*policy.items(), *exceptions]))

    def _sensors_to_name(self, policy: dict[int, int]) -> set[str]:
        experience, table = self._experience, self._past.table
        views = experience.views
        used = {experience.key(state).view for state in policy}
        named = {sensor for view in views for sensor, _ in view}
        if len(named) > FEW_SENSORS:
            named = _telling_apart([dict(view) for view in views], used, sorted(named))
        lone = {fact.channel.sensors[0] for fact in self._facts if len(fact.channel.sensors) == 1}
        named |= {name for name, column in table.columns.items() if column in lone}
        return named or set(list(table.columns)[:1])

    def _effect(self, outcome: int) -> Effect:
        return outcome if outcome < 0 else self._readings(outcome)

    def _readings(self, observation: int) -> Readings:
        if observation not in self._shown:
            whole = self._interface.observations[observation]
            self._shown[observation] = tuple(each for each in whole if each[0] in self._named)
        return self._shown[observation]

    def _facts_matter(self, groups: Iterable[list[int]]) -> bool:
        """Whether some group of steps had other effects than all of them together."""
        tallies = [
            Counter((self._effect(self._steps[s][2]), sign(self._steps[s][3])) for s in steps)
            for steps in groups
        ]
        pooled = sum(tallies[1:], tallies[0]) if tallies else Counter()
        for tally in tallies:
            size = tally.total()
            shares = (max(n / size - pooled[each] / pooled.total(), 0) for each, n in tally.items())
            if sum(shares) > 0.2 + 0.5 / size**0.5:
                return True
        return False

    def _cause(self, step: int, with_facts: bool) -> Cause:
        """The step's own episode, after those that set its facts, with gaps between them."""
        observation = self._steps[step][0]
        view = self._experience.views[self._experience.view(observation)]
        seen, done, unbroken = {step: set(view)}, {step}, step
        for fact, witnesses in zip(self._facts, self._witnesses, strict=True):
            if with_facts and (witness := witnesses[step]) != UNSET:
                table, sensors = self._past.table, fact.channel.sensors
                readings = table.readings(sensors, table.code(sensors, self._steps[witness][0]))
                seen.setdefault(witness, set()).update(readings)
                done |= {witness} if fact.channel.action else set()
                unbroken = min(unbroken, witness) if isinstance(fact, Lag) else unbroken
        start = int(self._past.trip_start[step])
        lags = (fact.steps for fact in self._facts if isinstance(fact, Lag))
        is_early = with_facts and step - start < max(lags, default=0)
        unbroken = start if is_early else unbroken  # or it would also speak for later steps
        times = sorted({*seen, *range(unbroken, step)})
        episodes = tuple(
            Episode(
                tuple(sorted(r for r in seen.get(time, ()) if r[0] in self._named)) or None,
                self._interface.actions[self._steps[time][1]] if time in done else None,
            )
            for time in times
        )
        gaps = frozenset(index + 1 for index, time in enumerate(times) if time < unbroken)
        opens = any(isinstance(f, Latch) and f.others and not f.listed for f in self._facts)
        return Cause(episodes, is_early or (bool(gaps) and opens), gaps)

    def _rule_set(self, cause: Cause, steps: list[int]) -> Iterator[Rule]:
        rewards: dict[Effect, list[float]] = defaultdict(list)
        for step in steps:
            rewards[self._effect(self._steps[step][2])].append(self._steps[step][3])
        for effect, paid in sorted(rewards.items(), key=lambda item: -len(item[1])):
            if len(paid) >= RARE * len(steps) or isinstance(effect, int):
                reward = float(f"{sum(paid) / len(paid):.3g}") or None
                share = Fraction(len(paid), len(steps))
                yield Rule(cause, effect, share, float(len(steps)), reward)


def _telling_apart(views: Sequence[dict[str, str]], used: set[int], names: list[str]) -> set[str]:
    """A few sensors, chosen greedily, on which each view that is used differs from all others."""
    table = np.array([[view.get(name, "") for name in names] for view in views])
    codes = np.unique(table, return_inverse=True)[1].reshape(table.shape)
    groups, rows, chosen = np.zeros(len(views), np.int64), sorted(used), set()
    while (np.bincount(groups)[groups[rows]] > 1).any():
        keys = groups[:, None] * (codes.max() + 1) + codes
        splits = [np.unique(column, return_inverse=True)[1] for column in keys.T]
        best = int(np.argmin([np.bincount(each)[each[rows]].sum() for each in splits]))
        groups = splits[best]
        chosen.add(names[best])
    return chosen
