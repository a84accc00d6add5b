"""The kernel's matcher laid out as tables, for compiled code.

The automaton reads a context's observations and actions in turn. Its state says which rule set,
if any, speaks for each next action.
"""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import Observations, Readings, matches
from ruleweave.compiled import Flags, Floats, Int32Matrix, Int32s, struct
from ruleweave.errors import InputError
from ruleweave.rules.conflicts import precedence
from ruleweave.rules.matcher import ANCHORED, FLOATING, HERE, MID_TRIP, Matcher, Progress, is_fact
from ruleweave.rules.rule import Cause, Effect, Rules

ANYWHERE, TRIP_START = 0, 1  # the rows of `see` at which contexts begin
NONE = -1
MAX_WORK, WORK_A_NODE = 10_000_000, 100
MAX_CELLS = 50_000_000


@struct
class Expert:
    """The automaton's tables. Rule set r has the effects offsets[r] to offsets[r + 1]."""

    kind: Int32s  # observation -> kind; the rules cannot tell observations of one kind apart
    see: Int32Matrix  # row, kind -> state
    do: Int32Matrix  # state, action -> row
    speaker: Int32Matrix  # state, action -> rule set, or NONE
    inside: Flags  # state -> whether the context is the beginning of some cause
    offsets: Int32s
    effects: Int32s
    probability: Floats
    weight: Floats  # 0 for a fixed rule set


class _Numbering(dict[Progress, int]):
    def __init__(self) -> None:
        self.order: list[Progress] = []

    def __missing__(self, progress: Progress) -> int:
        self.order.append(progress)
        return self.setdefault(progress, len(self))


class Automaton:
    """Builds `tables` for the rules, given the observations known so far.

    If `floating`, every cause that is not anchored may begin anywhere in a context, as facts do.
    `idle` is then the row at which no cause is under way.
    """

    def __init__(self, rules: Rules, interface: Interface, floating: bool = False) -> None:
        self._floating = floating
        self.rules, self._observations = rules, interface.observations
        self.partial = [rule for rule in rules if self._is_partial(rule.effect)]
        """The rules whose effect leaves out a sensor. Their rule sets are not in the tables."""
        skipped = {Cause(), Cause(anchored=True), *(rule.cause for rule in self.partial)}
        self.causes = sorted(
            (cause for cause in rules.sets if cause not in skipped), key=precedence
        )
        sets = [rules.sets[cause] for cause in self.causes]
        lines = [rule for rule_set in sets for rule in rule_set]
        code = interface.observations.code
        effects = [r.effect if isinstance(r.effect, int) else code(r.effect) for r in lines]
        self._patterns = {e.observation for c in self.causes for e in c.episodes} - {None}
        self._kinds: dict[frozenset[Readings], int] = {frozenset(): 0}
        self.kind = self._classify()
        self.see, self.do, self.speaker, inside = self._tabulate(interface)
        self.tables = Expert(
            self.kind,
            self.see,
            self.do,
            self.speaker,
            np.array(inside, np.bool_),
            np.cumsum([0, *map(len, sets)], dtype=np.int32),
            np.array(effects, np.int32),
            np.array([float(rule.probability) for rule in lines]),
            np.array([rule_set[0].weight or 0.0 for rule_set in sets], np.float64),
        )

    def admit(self) -> bool:
        """Classify new observations. False if one is of a new kind, which needs a new automaton."""
        if self._patterns:
            new = (self._observations[n] for n in range(len(self.kind), len(self._observations)))
            found = (frozenset(p or () for p in self._patterns if matches(p, each)) for each in new)
            kinds = [self._kinds.setdefault(each, len(self._kinds)) for each in found]
            self.tables.kind = self.kind = np.append(self.kind, np.array(kinds, np.int32))
        return len(self._kinds) == len(self.see[0])

    def _is_partial(self, effect: Effect) -> bool:
        known = self._observations
        return isinstance(effect, tuple) and effect not in known and bool(known.matching(effect))

    def _classify(self) -> Int32s:
        observations: Observations = self._observations
        matched: dict[int, list[Readings]] = defaultdict(list)
        for pattern in self._patterns:
            for code in observations.matching(pattern):
                matched[code].append(pattern or ())
        kind = np.zeros(len(observations), np.int32)
        for code in sorted(matched):
            kind[code] = self._kinds.setdefault(frozenset(matched[code]), len(self._kinds))
        return kind

    def _matcher(self) -> Matcher:
        if self._floating:
            return Matcher({cause: self.rules.sets[cause] for cause in self.causes})
        matcher = Matcher({})
        last_actions: set[str | None] = set()  # of the facts so far, which are the weaker ones
        for cause in self.causes:
            matcher.add(cause, ANCHORED if cause.anchored else HERE)
            last = cause.episodes[-1].action
            if is_fact(self.rules.sets[cause]):
                last_actions.add(last)
            # Facts begin anywhere, and so must the causes that may be exceptions to them.
            if not cause.anchored and (last_actions & {last, None} if last else last_actions):
                matcher.add(cause, FLOATING)
        return matcher

    def _tabulate(
        self, interface: Interface
    ) -> tuple[Int32Matrix, Int32Matrix, Int32Matrix, list[bool]]:
        """Every progress that the matcher can make, numbered."""
        matcher, rows, states = self._matcher(), _Numbering(), _Numbering()
        kinds: list[set[Hashable]] = [{None, *patterns} for patterns in self._kinds]
        actions: list[set[Hashable]] = [{None, action} for action in interface.actions]
        seeing, acting = _Alphabet(matcher, kinds, states), _Alphabet(matcher, actions, rows)
        rows[(HERE,)], rows[ANCHORED, HERE]
        see: list[Int32s] = []
        do: list[Int32s] = []
        for progress in rows.order:  # grows while it is read
            see.append(seeing.targets(*matcher.before_seeing(progress)))
            do += [acting.targets(*matcher.before_acting(s)) for s in states.order[len(do) :]]
            cells = len(see) * len(kinds) + len(do) * len(actions)
            if cells > MAX_CELLS or matcher.work > MAX_WORK + WORK_A_NODE * len(matcher.roots):
                cause = "these rules can be under way in more combinations than this agent takes"
                raise InputError(f"{cause}; give fewer", self.rules.lines[0].source)
        self.idle = rows.get(MID_TRIP, NONE)
        numbers = {cause: number for number, cause in enumerate(self.causes)}
        speakers = [numbers.get(self._speaker(matcher, row), NONE) for row in rows.order]
        speaker = np.array(speakers, np.int32)[np.array(do)]
        speaker[:, len(interface.moves) :] = NONE
        inside = [any(matcher.roots[node] != FLOATING for node in each) for each in states.order]
        return np.array(see), np.array(do), speaker, inside

    def _speaker(self, matcher: Matcher, progress: Progress) -> Cause:
        """The cause that speaks, or the empty one."""
        for cause, root in matcher.matches(progress):
            if root != FLOATING or self._floating or is_fact(self.rules.sets[cause]):
                return cause
            if (cause, HERE) not in matcher.matches(progress):
                break  # it is an exception, which keeps weaker facts from speaking
        return Cause()


class _Alphabet:
    """The kinds of observation, or the actions. Each symbol is the labels that it matches."""

    def __init__(self, matcher: Matcher, symbols: list[set[Hashable]], ends: _Numbering) -> None:
        self._matcher, self._symbols, self._ends = matcher, symbols, ends
        self._having: dict[Hashable, list[int]] = defaultdict(list)
        for number, labels in enumerate(symbols):
            for label in labels - {None}:
                self._having[label].append(number)

    def targets(self, gaps: Progress, nodes: Progress) -> Int32s:
        """Where each symbol leads. Those that no branch names all lead the same way."""
        matcher, ends = self._matcher, self._ends
        targets = np.full(len(self._symbols), ends[matcher.follow(gaps, nodes, [None])], np.int32)
        labels = {label for node in nodes for label in matcher.branches[node]}
        for symbol in sorted({each for label in labels for each in self._having.get(label, ())}):
            targets[symbol] = ends[matcher.follow(gaps, nodes, self._symbols[symbol])]
        return targets
