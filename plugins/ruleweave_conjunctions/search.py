"""A beam search for conjunctions that may explain what one logit still gets wrong."""

import math

import attrs
import numpy as np

from ruleweave.compiled import FloatMatrix
from ruleweave_conjunctions.columns import Codes
from ruleweave_conjunctions.rules import Language, Rule, narrowed
from ruleweave_conjunctions.splits import Splitter

ROOTS = 8
BEAM = 6
KEPT = 25
PER_PARENT = 3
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
        return self._children([()], ROOTS, ROOTS, set())

    def candidates(self, starts: list[Rule]) -> list[Rule]:
        """Promising rules, grown a condition at a time from `starts` and from nothing."""
        found = self.roots()
        parents = list(dict.fromkeys([*found, *starts]))
        seen = set(parents)
        for depth in range(self.language.longest - 1):
            children = self._children(parents, KEPT * (1 if depth else 2), PER_PARENT, seen)
            found += children
            parents = children[: 2 * BEAM]
        return found

    def _children(
        self, parents: list[Rule], count: int, per_parent: int, seen: set[Rule]
    ) -> list[Rule]:
        """Both sides of about `count` splits that are not yet `seen`, best first."""
        if not parents:
            return []
        splits = self.splitter.split(parents, self.codes, self.moments, self.precision)
        columns = np.argsort(-splits.gains, axis=1, kind="stable")[:, :per_parent]
        gains = np.take_along_axis(splits.gains, columns, axis=1)
        costs = np.array([self.language.cost(parent) for parent in parents])
        merits = np.where(gains > 0, gains - THRIFT * costs[:, None], -np.inf).ravel()
        children: list[Rule] = []
        for place in np.argsort(-merits, kind="stable")[: (merits > -np.inf).sum()].tolist():
            parent, column = place // columns.shape[1], int(columns.flat[place])
            for side in self.splitter.sides(splits, parent, column):
                child = narrowed(parents[parent], column, side)
                if child and child not in seen and self.language.cost(child) < math.inf:
                    seen.add(child)
                    children.append(child)
            if len(children) >= 2 * count:
                break
        return children
