"""A beam search for conjunctions that may explain what one logit still gets wrong."""

import math

import attrs
import numpy as np

from ruleweave.compiled import FloatMatrix
from ruleweave_plugins.learners.conjunctions.columns import Codes
from ruleweave_plugins.learners.conjunctions.rules import Language, Rule, narrowed
from ruleweave_plugins.learners.conjunctions.splits import Splitter

# Counts of splits, each of which gives two rules: at the root, offered at each depth, extended at
# each depth, and from any one parent.
ROOTS = 8
OFFERED = 25
BEAM = 6
PER_PARENT = 3
# The share of a parent's cost that is held against its splits.
THRIFT = 0.5


@attrs.frozen(eq=False)
class Search:
    """Some rows, with the (slope, curvature) of each one's loss, and a new weight's precision."""

    language: Language
    splitter: Splitter
    codes: Codes
    moments: FloatMatrix
    precision: float

    def roots(self) -> list[Rule]:
        """Both sides of the best splits of all the rows."""
        return list(self._children([()], ROOTS, ROOTS, set()))

    def candidates(self, starts: list[Rule]) -> dict[Rule, Rule]:
        """Promising rules and their parents, grown a test at a time from `starts` and roots."""
        found: dict[Rule, Rule] = dict.fromkeys(self.roots(), ())
        parents = list(dict.fromkeys([*found, *starts]))
        seen = set(parents)
        for depth in range(self.language.longest - 1):
            children = self._children(parents, OFFERED * (1 if depth else 2), PER_PARENT, seen)
            found.update(children)
            parents = list(children)[: 2 * BEAM]
        return found

    def _children(
        self, parents: list[Rule], count: int, per_parent: int, seen: set[Rule]
    ) -> dict[Rule, Rule]:
        """Both sides of about `count` splits that are not yet `seen`, best first."""
        if not parents:
            return {}
        splits = self.splitter.split(parents, self.codes, self.moments, self.precision)
        columns = np.argsort(-splits.gains, axis=1, kind="stable")[:, :per_parent]
        gains = np.take_along_axis(splits.gains, columns, axis=1)
        costs = np.array([self.language.cost(parent) for parent in parents])
        merits = np.where(gains > 0, gains - THRIFT * costs[:, None], -np.inf).ravel()
        children: dict[Rule, Rule] = {}
        for place in np.argsort(-merits, kind="stable")[: (merits > -np.inf).sum()].tolist():
            parent, column = place // columns.shape[1], int(columns.flat[place])
            for side in self.splitter.sides(splits, parent, column):
                child = narrowed(parents[parent], column, side)
                if child and child not in seen and self.language.cost(child) < math.inf:
                    seen.add(child)
                    children[child] = parents[parent]
            if len(children) >= 2 * count:
                break
        return children
