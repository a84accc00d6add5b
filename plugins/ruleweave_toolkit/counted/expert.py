"""The expert's rules as an automaton, so that wildcards are never expanded.

The automaton reads a context's observations and actions in turn. Its state says which rule set,
if any, speaks for each next action.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import attrs
import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import Observations, Readings, matches
from ruleweave.compiled import Flags, Floats, Int32Matrix, Int32s, struct
from ruleweave.errors import InputError
from ruleweave.rules.conflicts import precedence
from ruleweave.rules.rule import Cause, Rules

ANYWHERE, TRIP_START = 0, 1  # the rows of `see` at which contexts begin
NONE = -1
MAX_WORK = 5_000_000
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


@attrs.define(eq=False)
class _Node:
    """A place in a tree of causes. Branches alternate between observations and actions."""

    floating: bool  # in the tree of facts, which may begin anywhere in a context
    branches: dict[Hashable, "_Node"] = attrs.Factory(dict)
    rule_set: int = NONE
    speaks: bool = True  # else it only keeps a weaker fact, whose exception it is, from speaking


_Nodes = frozenset[_Node]


class _Numbering(dict[_Nodes, int]):
    def __init__(self) -> None:
        self.order: list[_Nodes] = []

    def __missing__(self, nodes: _Nodes) -> int:
        self.order.append(nodes)
        return self.setdefault(nodes, len(self))


class Automaton:
    """Builds `tables` for the rules, given the observations known so far.

    If `floating`, every cause that is not anchored may begin anywhere in a context, as facts do.
    `idle` is then the row at which no cause is under way.
    """

    def __init__(self, rules: Rules, interface: Interface, floating: bool = False) -> None:
        self._floating = floating
        self.rules, self._observations = rules, interface.observations
        self.causes: list[Cause] = sorted((c for c in rules.sets if c.episodes), key=precedence)
        sets = [rules.sets[cause] for cause in self.causes]
        lines = [rule for rule_set in sets for rule in rule_set]
        code = interface.observations.code
        effects = [r.effect if isinstance(r.effect, int) else code(r.effect) for r in lines]
        self._patterns = {e.observation for c in self.causes for e in c.episodes} - {None}
        self._kinds: dict[frozenset[Readings], int] = {frozenset(): 0}
        self._work = 0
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

    def _trees(self) -> tuple[_Node, _Node, _Node]:
        anywhere, anchored, facts = _Node(False), _Node(False), _Node(True)
        last_actions: set[str | None] = set()  # of the facts so far, which are the weaker ones
        for index, cause in enumerate(self.causes):
            is_fact = any(rule.is_fact for rule in self.rules.sets[cause])
            last = cause.episodes[-1].action
            last_actions |= {last} if is_fact else set()
            floats = bool(last_actions if last is None else last_actions & {last, None})
            unanchored = [facts] if self._floating else [anywhere, *[facts] * floats]
            for node in [anchored] if cause.anchored else unanchored:
                for episode in cause.episodes:
                    for label in (episode.observation, episode.action):
                        if label not in node.branches:
                            node.branches[label] = _Node(node.floating)
                        node = node.branches[label]
                node.rule_set, node.speaks = index, self._floating or is_fact or not node.floating
        return anywhere, anchored, facts

    def _tabulate(
        self, interface: Interface
    ) -> tuple[Int32Matrix, Int32Matrix, Int32Matrix, list[bool]]:
        """The subset construction, over the trees of causes."""
        anywhere, anchored, facts = self._trees()
        kinds_of: dict[Hashable, list[int]] = defaultdict(list)
        for patterns, kind in self._kinds.items():
            for pattern in patterns:
                kinds_of[pattern].append(kind)
        actions_of: dict[Hashable, list[int]] = {a: [n] for n, a in enumerate(interface.moves)}
        rows, states = _Numbering(), _Numbering()
        rows[frozenset([anywhere])], rows[frozenset([anywhere, anchored])]
        see: list[Int32s] = []
        do: list[Int32s] = []
        for nodes in rows.order:  # grows while it is read
            see.append(self._fan_out([*nodes, facts], kinds_of, len(self._kinds), states))
            for state in states.order[len(do) :]:
                do.append(self._fan_out(state, actions_of, len(interface.actions), rows))
            if len(see) * len(self._kinds) + len(do) * len(interface.actions) > MAX_CELLS:
                raise self._too_large()
        self.idle = rows.get(frozenset(), NONE)
        # Causes are in order of precedence, so the last that matches speaks.
        ranks = ([(node.rule_set, node.speaks) for node in row] for row in rows.order)
        strongest = (max(each, default=(NONE, False)) for each in ranks)
        speakers = [rule_set if speaks else NONE for rule_set, speaks in strongest]
        speaker = np.array(speakers, np.int32)[np.array(do)]
        speaker[:, len(interface.moves) :] = NONE
        inside = [not all(node.floating for node in state) for state in states.order]
        return np.array(see), np.array(do), speaker, inside

    def _fan_out(
        self,
        nodes: Iterable[_Node],
        symbols_of: dict[Hashable, list[int]],
        symbols: int,
        numbering: _Numbering,
    ) -> Int32s:
        """Where each symbol leads from a set of nodes."""
        wild, named = [], defaultdict(list)
        for node in nodes:
            for label, branch in node.branches.items():
                if label is None:
                    wild.append(branch)
                for symbol in symbols_of.get(label, ()):
                    named[symbol].append(branch)
        self._work += 10 + sum(map(len, named.values())) + len(wild) * (1 + len(named))
        if self._work > MAX_WORK:
            raise self._too_large()
        targets = np.full(symbols, numbering[frozenset(wild)], np.int32)
        for symbol in sorted(named):
            targets[symbol] = numbering[frozenset(wild + named[symbol])]
        return targets

    def _too_large(self) -> InputError:
        cause = "the rules' wildcards combine in more ways than the limit"
        cause += "" if self._floating else "; give some a weight"
        return InputError(cause, self.rules.lines[0].source)
