"""Following a trip through all causes at once, as an automaton that is built as it is used."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

from ruleweave.agents.observations import Readings
from ruleweave.rules.conflicts import precedence
from ruleweave.rules.rule import Cause, Episode, Rule

Progress = tuple[int, ...]
"""The nodes of the trie that the trip has reached: open gaps, the latest first, then the rest."""

# The roots of the trie. A cause below FLOATING may begin at any step; one below another root
# begins only where that root is put into the progress.
FLOATING, ANCHORED, HERE = 0, 1, 2
MID_TRIP: Progress = ()
NEW_TRIP: Progress = (ANCHORED,)


class Matcher:
    """A trie of causes, whose branches are observations and actions in turn.

    `work` counts the look-ups so far, which wildcards and gaps can multiply.
    """

    def __init__(self, sets: Mapping[Cause, list[Rule]]) -> None:
        self.work, self._sets = 0, sets
        self.branches: list[dict[Hashable, int]] = [{}, {}, {}]
        self.roots = [FLOATING, ANCHORED, HERE]  # of each node
        self._gap_after: dict[int, int] = {}
        self._gaps: set[int] = set()
        self._ends: dict[int, tuple[Cause, int | None]] = {}  # with the cause's last gap
        self._named: set[frozenset[str]] = set()  # the sets of sensors that episodes name
        self._patterns: dict[Readings | None, set[Readings | None]] = {}
        self._steps: dict[tuple[Progress, Episode], Progress] = {}
        for cause in sets:
            self.add(cause, ANCHORED if cause.anchored else FLOATING)

    def add(self, cause: Cause, root: int) -> None:
        """Put a cause below a root, before any step is taken."""
        node, gap = root, None
        for index, episode in enumerate(cause.episodes):
            if index in cause.gaps:
                node = gap = self._child(self._gap_after, node, root)
                self._gaps.add(gap)
            node = self._child(self.branches[node], episode.observation, root)
            node = self._child(self.branches[node], episode.action, root)
            self._named.add(frozenset(sensor for sensor, _ in episode.observation or ()))
        self._ends[node] = cause, gap

    def _child(self, children: dict[Any, int], label: Hashable, root: int) -> int:
        if label not in children:
            children[label] = len(self.branches)
            self.branches.append({})
            self.roots.append(root)
        return children[label]

    def step(self, progress: Progress, episode: Episode) -> Progress:
        """Take in an episode. A wildcard in it is matched only by a wildcard."""
        if (after := self._steps.get((progress, episode))) is None:
            seen = self.follow(*self.before_seeing(progress), self.patterns(episode.observation))
            after = self.follow(*self.before_acting(seen), {episode.action, None})
            self._steps[progress, episode] = after
        return after

    def before_seeing(self, progress: Progress) -> tuple[Progress, Progress]:
        """The gaps that stay open, and the nodes from which an observation leads on."""
        opened = [self._gap_after[node] for node in progress if node in self._gap_after]
        gaps = dict.fromkeys(opened + [node for node in progress if node in self._gaps])
        return tuple(gaps), (FLOATING, *opened, *progress)

    def before_acting(self, progress: Progress) -> tuple[Progress, Progress]:
        """The gaps that stay open, and the nodes from which an action leads on."""
        gaps = tuple(node for node in progress if node in self._gaps)
        return gaps, progress[len(gaps) :]

    def follow(self, gaps: Progress, nodes: Progress, labels: Collection[Hashable]) -> Progress:
        """The progress after the branches with these labels are taken."""
        self.work += len(nodes) * len(labels)
        branches = [self.branches[node] for node in nodes]
        reached = {each[label] for each in branches for label in labels if label in each}
        return (*gaps, *sorted(reached))

    def patterns(self, readings: Readings | None) -> set[Readings | None]:
        """The ways in which an episode of some cause may name this observation."""
        if readings not in self._patterns:
            self.work += len(self._named)
            parts = (tuple(r for r in readings or () if r[0] in named) for named in self._named)
            self._patterns[readings] = {None, readings, *filter(None, parts)}
        return self._patterns[readings]

    def matches(self, progress: Progress) -> list[tuple[Cause, int]]:
        """The causes that end at the last episode, with their roots, the strongest first.

        Between equals, the one whose last gap opened later is the stronger.
        """
        ends = [(*self._ends[node], self.roots[node]) for node in progress if node in self._ends]
        if len(ends) > 1:
            ends.sort(key=lambda end: progress.index(end[1]) if end[1] else 0)
            ends.sort(key=lambda end: precedence(end[0]), reverse=True)
        return [(cause, root) for cause, _, root in ends]

    def matched(self, progress: Progress) -> list[Cause]:
        """The causes that end at the last episode, the strongest first."""
        return [cause for cause, _ in self.matches(progress)]

    def speakers(self, progress: Progress) -> dict[Cause, Cause]:
        """For each cause that matched, the one that speaks in its place, which may be itself.

        A rule set gives way to a stronger one of its own depth; a fact, to deeper ones too.
        """
        matched = self.matched(progress)
        strongest = {len(cause.episodes): cause for cause in reversed(matched)}
        return {
            cause: matched[0] if is_fact(self._sets[cause]) else strongest[len(cause.episodes)]
            for cause in matched
        }


def is_fact(rule_set: list[Rule]) -> bool:
    """Whether a rule set fixes one effect at 100%."""
    return any(rule.is_fact for rule in rule_set)
