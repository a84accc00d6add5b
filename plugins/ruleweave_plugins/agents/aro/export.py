"""Reading the rule store out as rules."""

import heapq
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT
from ruleweave.rules.parser import MAX_RULES
from ruleweave.rules.rule import ENDINGS, Cause, Effect, Episode, Rule, Rules
from ruleweave_plugins.agents.aro.store import OPENING, Store
from ruleweave_toolkit.counted.expert import NONE, Automaton

ONCE_DEPTH = 4  # a cause that was seen once is written only up to this depth
MAX_CHARACTERS = 2_000_000  # past this, the causes that were seen least are left out


class Place(NamedTuple):
    """A context. One below a folded context has no index, and is read from the history."""

    observation: int
    context: int
    folded_at: int
    state: int


class Reader:
    """The rules of a store at one moment: counted, with the expert's laid over them."""

    def __init__(self, store: Store, automaton: Automaton, interface: Interface) -> None:
        self._contexts, self._past = store.contexts, store.past[: store.steps]
        self._settled = max(store.steps - 1, store.trip_start)  # the steps whose outcome is known
        self._roots = [root for root in store.roots.tolist() if root]
        self._automaton, self._interface = automaton, interface
        self._is_blind = list(interface.observations) == [()]

    def rules(self) -> Rules:
        """Every rule that fits the limits above, shallowest first."""
        expert, characters = self._automaton.rules.sets, 0
        count = len(self._automaton.rules) + len(self._interface.observations) + len(ENDINGS)
        sets = {**expert, Cause(): self._blend(Cause(), self._totals(), expert.get(Cause(), []))}
        for cause, lines in self._counted():
            count += len(lines)
            characters += sum(len(str(rule)) for rule in lines)
            if characters > MAX_CHARACTERS or count > MAX_RULES:
                note = (
                    "The rules are cut to the %s causes that were seen most; a saved agent has all."
                )
                logging.getLogger("ruleweave").info(note, f"{len(sets):,}")
                break
            sets[cause] = lines
        causes = sorted(sets, key=lambda cause: (len(cause.episodes), str(cause)))
        return Rules(rule for cause in causes for rule in sets[cause])

    def rule_set(self, index: int, action: int) -> list[Rule]:
        """The rules that speak for one move from an unfolded context."""
        place, episodes, last = self._place(index), [], action
        while index not in (NONE, OPENING):
            context = self._contexts[index]
            episodes.append(self._episode(int(context["effect"]), last))
            index, last = int(context["parent"]), int(context["action"])
        cause = Cause(tuple(reversed(episodes)), anchored=index == OPENING)
        counts = {each.observation: count for count, each in self._moves(place)[action]}
        return self._blend(cause, counts, self._spoken(place, action))

    def _totals(self) -> dict[int, int]:
        outcomes = self._past["outcome"][: self._settled]
        return Counter(self._past["observation"].tolist() + outcomes[outcomes < 0].tolist())

    def _counted(self) -> Iterator[tuple[Cause, list[Rule]]]:
        """The rule sets with counts, those of the most frequent contexts first."""
        order = itertools.count()
        queue = [(0, next(order), Cause(), self._place(root)) for root in self._roots]
        while queue:
            _, _, before, place = heapq.heappop(queue)
            for action, effects in self._moves(place).items():
                if action == len(self._interface.moves):
                    continue
                cause = Cause((*before.episodes, self._episode(place.observation, action)))
                counts = {after.observation: count for count, after in effects}
                if sum(counts.values()) == 1 and len(cause.episodes) > ONCE_DEPTH:
                    continue
                stated = self._spoken(place, action)
                same_depth = [r for r in stated if len(r.cause.episodes) == len(cause.episodes)]
                if not any(rule.is_fact for rule in same_depth):
                    yield cause, self._blend(cause, counts, same_depth)
                for count, after in effects:
                    if after.observation >= 0:
                        heapq.heappush(queue, (-count, next(order), cause, after))

    def _place(self, index: int) -> Place:
        context = self._contexts[index]
        return Place(
            int(context["effect"]), index, int(context["folded_at"]), int(context["state"])
        )

    def _moves(self, place: Place) -> dict[int, list[tuple[int, Place]]]:
        """For each action taken from a context: (count, the context that followed)."""
        moves = defaultdict(list)
        if place.folded_at == NONE:
            index = int(self._contexts[place.context]["child"])
            while index != NONE:
                child = self._contexts[index]
                moves[int(child["action"])].append((int(child["count"]), self._place(index)))
                index = int(child["sibling"])
        elif place.folded_at < self._settled:
            step = self._past[place.folded_at]
            after = Place(int(step["outcome"]), NONE, place.folded_at + 1, NONE)
            moves[int(step["action"])].append((1, after))
        return moves

    def _spoken(self, place: Place, action: int) -> list[Rule]:
        automaton = self._automaton
        speaker = NONE if place.state == NONE else automaton.speaker[place.state, action]
        return [] if speaker == NONE else automaton.rules.sets[automaton.causes[speaker]]

    def _episode(self, observation: int, action: int) -> Episode:
        seen = None if self._is_blind else self._interface.observations[observation]
        return Episode(seen, self._interface.actions[action])

    def _blend(self, cause: Cause, counts: dict[int, int], stated: list[Rule]) -> list[Rule]:
        observations = self._interface.observations
        seen: dict[Effect, int] = {
            code if code < 0 else observations[code]: count
            for code, count in sorted(counts.items())
            if code != CUT
        }
        return blend(cause, seen, stated)


def blend(cause: Cause, counts: dict[Effect, int], stated: list[Rule]) -> list[Rule]:
    """The rule set that counts and an expert's lines make together, weighted by its evidence."""
    shares = {rule.effect: rule.probability for rule in stated}
    others = {effect: count for effect, count in counts.items() if effect not in shares}
    if rest := 1 - sum(shares.values()):
        total = sum(others.values())
        shares |= {effect: rest * Fraction(count, total) for effect, count in others.items()}
    weight = stated[0].weight if stated else 0.0
    if weight is not None:
        prior = Fraction(str(weight))
        total_weight = prior + sum(counts.values())
        shares = {
            effect: (prior * shares.get(effect, 0) + counts.get(effect, 0)) / total_weight
            for effect in {**shares, **counts}
        }
        weight = float(total_weight)
    rewards = {rule.effect: rule.reward for rule in stated}
    return [Rule(cause, e, share, weight, rewards.get(e)) for e, share in shares.items()]
