"""The learning loop: take the best state, create its expression if it saves bits, and repeat."""

import logging
import math
from collections.abc import Sequence

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits
from ruleweave.grids.relations import MAX_COMBINATIONS, Expression, Relation, State, reach
from ruleweave_plugins.learners.reexpression.definitions import pass_on_priors
from ruleweave_plugins.learners.reexpression.language import Language
from ruleweave_plugins.learners.reexpression.reduction import (
    FALSE_IMPLICATION,
    Reducer,
    Reduction,
    implication_row,
)
from ruleweave_plugins.learners.reexpression.rows.counting import BUSY, find_best, hash_set
from ruleweave_plugins.learners.reexpression.rows.inheritance import inherit
from ruleweave_plugins.learners.reexpression.rows.joining import TOO_LONG, join, tally
from ruleweave_plugins.learners.reexpression.rows.parse import (
    ALWAYS,
    MAX_EXTENT,
    MAX_LEAVES,
    begin,
    check_size,
    coded_shift,
    most_variables,
    with_capacity,
)
from ruleweave_plugins.learners.reexpression.rows.pool import (
    combinations,
    empty_pool,
    make_room,
    queue,
    reject_best,
    start_sweep,
)
from ruleweave_plugins.learners.reexpression.search import (
    STOP,
    SWEEP,
    Limits,
    Progress,
    enlarge,
    first_sweep,
    next_move,
)

_log = logging.getLogger("ruleweave")
_FIRST_ROOM = 256
_PATIENCE = 5000
"""Learning stops after so many refusals in a row. Below a few bits, millions of states score."""


def learn(
    bits: Bits, relations: Sequence[Relation], reducer: Reducer, limits: Limits, progress: Progress
) -> Language:
    """Re-express the bits. The relations must have been checked against them."""
    if sum(relation.combinations for relation in relations) > MAX_COMBINATIONS:
        raise InputError(
            f"the relations join the {len(bits.variables)} bits in more than the limit of "
            f"{MAX_COMBINATIONS} ways; name fewer columns or relations"
        )
    if not relations or not bits.grid.words or limits.expressions == 0:
        return Language.of(bits.grid.axes, bits.variables)
    grid = bits.grid.reaching(reach(relations, len(bits.grid.axes)))
    check_size(grid, len(bits.variables) + 2)
    learner = _Learner(bits.with_margins(grid.margins), relations, reducer, limits)
    learner.run(progress)
    return Language.of(grid.axes, bits.variables, learner.expressions, learner.reductions)


class _Learner:
    def __init__(
        self, bits: Bits, relations: Sequence[Relation], reducer: Reducer, limits: Limits
    ) -> None:
        self.reducer, self.limits = reducer, limits
        self.axes, self.inputs = len(bits.grid.axes), len(bits.variables)
        self.most = most_variables(bits.grid) - self.inputs - 1
        self.expressions: list[Expression] = []
        self.reductions: list[Reduction] = []
        self.parse = parse = begin(bits, self._room(), self.inputs)
        self.lacks = parse.variables["lacks"][: self.inputs].tolist()
        self.leaves = [1] * self.inputs
        self.leaves_in_use = self.inputs
        self.refused, self.has_warned = 0, False
        arity = max(len(relation.members) for relation in relations)
        self.pool = empty_pool(arity, self.inputs, len(parse.values))
        parse.variables["watched"] = ALWAYS
        for variable in range(self.inputs):
            tally(parse.values, parse.defined, parse.free, parse.variables, variable)
        self.seen = hash_set(sum(relation.combinations for relation in relations))
        for members, codes in combinations(relations, arity):
            queue(self.pool, members, codes)
            self._best()

    def run(self, progress: Progress) -> None:
        """Learn until a limit is reached."""
        limits, last_sweep = self.limits, first_sweep()
        while (count := len(self.expressions)) < limits.expressions:
            move = next_move(last_sweep, count, best := self._best(), limits.threshold)
            if move == STOP:
                return
            if move == SWEEP:
                start_sweep(self.pool)
            elif count == self.most:
                _log.warning("Stopped at %d expressions, the limit for data of this size.", count)
                return
            elif self.refused < _PATIENCE:
                self._attempt()
                progress(count, max(count / limits.expressions, limits.threshold / best))
            else:
                _log.warning(
                    "Stopped at %d expressions, as the next %d candidates saved nothing.",
                    *(count, _PATIENCE),
                )
                return

    def _room(self) -> int:
        """How many expressions to have rows for, counting the one that is being tried."""
        wanted = len(self.expressions) * 5 // 4 + _FIRST_ROOM
        return min(wanted, self.limits.expressions + 1, self.most + 1)

    def _best(self) -> float:
        score = BUSY
        while score == BUSY:
            score = find_best(self.pool, self.parse, self.seen, self.limits.prune)
        return score

    def _attempt(self) -> None:
        """Create the proposed expression, if it saves enough."""
        variable = self.inputs + len(self.expressions)
        members, context = self._proposal(variable)
        reduction = self.reducer(Expression(variable, members, context))
        leaves = sum([self.leaves[old] if value else 1 for old, _, value in members])
        saves = self._join(variable, leaves, reduction) if leaves <= MAX_LEAVES else TOO_LONG
        if saves == TOO_LONG and not self.has_warned:
            _log.warning(
                "Patterns stop growing at %d cells along an axis or %d in all, the limits.",
                *(MAX_EXTENT, MAX_LEAVES),
            )
            self.has_warned = True
        if saves > self.limits.floor:
            self._keep(Expression(variable, members, context, saves), reduction)
            self.leaves.append(leaves)
            self.leaves_in_use += leaves + 1
            self.refused = 0
        else:
            reject_best(self.pool)
            self.refused += 1

    def _join(self, variable: int, leaves: int, reduction: Reduction) -> float:
        self.parse.implications[variable] = implication_row(reduction.implications)
        if self.leaves_in_use + leaves >= len(self.parse.leaves):
            enlarge(self.parse.leaves, 2 * (self.leaves_in_use + leaves))
        saves = join(self.parse, variable, variable + 1, self.limits.floor, reduction.excludes)
        if math.isnan(saves):
            raise InputError(FALSE_IMPLICATION)
        return saves

    def _proposal(self, variable: int) -> tuple[tuple[State, ...], tuple[State, ...]]:
        """The members and the context that the search wrote out."""
        arity = self.parse.variables["arity"][variable]
        states = [
            State(member, coded_shift(code, self.axes), value)
            for member, code, value, _ in self.parse.members[variable, :arity].tolist()
        ]
        while self.lacks[states[arity - 1].variable] != self.lacks[states[0].variable]:
            arity -= 1
        return tuple(states[:arity]), tuple(states[arity:])

    def _keep(self, expression: Expression, reduction: Reduction) -> None:
        self.expressions.append(expression)
        self.reductions.append(reduction)
        self.lacks.append(self.lacks[expression.members[0].variable])
        pass_on_priors(self.parse.variables["prior"], expression)
        if expression.variable + 1 == len(self.parse.values):
            self.parse = with_capacity(self.parse, self.inputs + self._room())
            self.parse.variables["watched"] = ALWAYS
            enlarge(self.pool.latest, len(self.parse.values))
        self.pool.latest[expression.variable] = -1
        while (count := inherit(self.pool, self.parse, expression.variable)) < 0:
            make_room(self.pool, -count)
        self.seen = hash_set(count)
