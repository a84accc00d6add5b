"""The learning loop: take the best state, create its expression if it saves bits, and repeat."""

import logging
import math
from collections.abc import Sequence

import attrs

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits
from ruleweave.grids.contracts import ReductionPlugin
from ruleweave.grids.relations import Expression, Relation, State, reach
from ruleweave_plugins.learners.reexpression.inheritance import inherit
from ruleweave_plugins.learners.reexpression.joining import FALSE_IMPLICATION, join, tally
from ruleweave_plugins.learners.reexpression.language import Language, pass_on_priors
from ruleweave_plugins.learners.reexpression.ledger import Ledger
from ruleweave_plugins.learners.reexpression.parse import (
    ALWAYS,
    begin,
    coded_shift,
    most_expressions,
    padded,
    with_capacity,
)
from ruleweave_plugins.learners.reexpression.pool import (
    combinations,
    empty_pool,
    list_token,
    make_room,
    queue,
    reject_best,
    start_sweep,
)
from ruleweave_plugins.learners.reexpression.reduction import Reducer, Reduction, implication_row
from ruleweave_plugins.learners.reexpression.search import BUSY, PRUNE_SHARE, find_best, hash_set

_log = logging.getLogger("ruleweave")
_FIRST_ROOM = 256
_DECAY = 1.5
"""On a grid, the n-th score is seldom less than the first divided by n to this power."""
_SWEEP = 0.7
"""All relations are counted again when the best score has fallen to this share since the last."""
_PATIENCE = 5000
"""Learning stops after so many refusals in a row. Below a few bits, millions of states score."""


@attrs.frozen
class Limits:
    """A state must score above `threshold` and save more than `floor` bits.

    A relation is dropped when its best state scores below `prune`. None is automatic, for
    that and for the most `expressions`.
    """

    threshold: float
    prune: float | None
    floor: float
    expressions: int | None


def learn(
    bits: Bits, relations: Sequence[Relation], rules: Sequence[ReductionPlugin], limits: Limits
) -> Language:
    """Re-express the bits. The relations must have been checked against them."""
    if not relations or not bits.grid.words or limits.expressions == 0:
        return Language(bits.grid.axes, bits.variables)
    grid = padded(bits.grid, reach(relations, len(bits.grid.axes)), len(bits.variables), 2)
    for looks_ahead in (limits.prune is None and len(grid.axes) > 1, False):
        learner = _Learner(bits.with_margins(grid.margins), relations, rules, limits)
        if learner.run(looks_ahead):
            break
    return Language(
        bits.grid.axes, bits.variables, tuple(learner.expressions), tuple(learner.reductions)
    )


def _affordable(words: int, is_text: bool) -> int:
    """How many expressions take about ten seconds, or half a gigabyte, on rows of this length."""
    return max(100, 24_000_000 // words if is_text else math.isqrt(6_000_000_000 // words))


class _Learner:
    def __init__(
        self,
        bits: Bits,
        relations: Sequence[Relation],
        rules: Sequence[ReductionPlugin],
        limits: Limits,
    ) -> None:
        self.reducer, self.limits = Reducer(rules), limits
        self.prune = float(PRUNE_SHARE * limits.threshold if limits.prune is None else limits.prune)
        self.axes, self.inputs = len(bits.grid.axes), len(bits.variables)
        arity = max(len(relation.members) for relation in relations)
        self.is_text = arity == 2 and [self.inputs] == list(map(len, bits.siblings()))
        self.wanted = limits.expressions or _affordable(bits.grid.words, self.is_text)
        self.most = min(self.wanted, most_expressions(bits.grid, self.inputs + 1))
        self.expressions: list[Expression] = []
        self.reductions: list[Reduction] = []
        self.parse = begin(bits, min(self.most + 1, _FIRST_ROOM))
        self.lacks = self.parse.variables["lacks"][: self.inputs].tolist()
        alphabets = self.parse.variables["alphabet"][: self.inputs]
        self.has_tokens = any(reach(relations, self.axes)) and bool((alphabets >= 0).any())
        self.ledger: Ledger | None = None
        self.refused = 0
        self.pool = empty_pool(arity, self.inputs, self.inputs + self.most)
        self._count_inputs()
        self.seen = hash_set(sum(relation.combinations for relation in relations))
        for members, codes in combinations(relations, arity):
            queue(self.pool, members, codes)
            self._best()

    def run(self, looks_ahead: bool) -> bool:
        """Learn. False if it stopped too short, having pruned for a later stop that it foresaw."""
        swept_at, swept_score, least, is_safe = 0, math.inf, self.prune, True
        while (count := len(self.expressions)) < self.most:
            score = self._best()
            if swept_at == count:
                swept_score = score
            elif score <= max(self.limits.threshold, _SWEEP * swept_score):
                start_sweep(self.pool)
                swept_at = count
                continue
            if score <= self.limits.threshold or self.refused >= _PATIENCE:
                return is_safe or (self.limits.expressions is None and 4 * count >= self.most)
            if looks_ahead:  # or else more data would keep more relations alive, to no purpose
                self.prune = max(least, PRUNE_SHARE * score * ((count + 1) / self.most) ** _DECAY)
                is_safe &= self.prune == least
            self._attempt()
        if self.most < self.wanted:
            _log.warning("Stopped at %d expressions, the limit for data of this size.", self.most)
        elif self.limits.expressions is None:
            _log.warning("Stopped at %d expressions; max_expressions asks for more.", self.most)
        return True

    def _count_inputs(self) -> None:
        parse = self.parse
        parse.variables["watched"] = ALWAYS
        for variable in range(self.inputs):
            tally(parse.values, parse.defined, parse.free, parse.variables, variable)
            self._list_if_token(variable)

    def _list_if_token(self, variable: int) -> None:
        if self.has_tokens:
            list_token(self.pool, self.parse, variable)

    def _best(self) -> float:
        score, is_lenient = BUSY, self.limits.prune is None
        while score == BUSY:
            score = find_best(self.pool, self.parse, self.seen, self.prune, is_lenient)
        return score

    def _attempt(self) -> None:
        """Create the proposed expression, if it saves enough."""
        variable = self.inputs + len(self.expressions)
        members, context = self._proposal(variable)
        reduction = self.reducer(Expression(variable, members, context))
        self.parse.implications[variable] = implication_row(reduction.implications)
        if self.is_text and reduction.excludes:
            self.ledger = self.ledger or Ledger(self.parse, self.inputs)
            saves = self.ledger.join(self.parse, variable, self.limits.floor)
        else:
            saves = join(self.parse, variable, variable + 1, self.limits.floor, reduction.excludes)
        if math.isnan(saves):
            raise InputError(FALSE_IMPLICATION)
        if saves > self.limits.floor:
            self._keep(Expression(variable, members, context, saves), reduction)
            self.refused = 0
        else:
            reject_best(self.pool)
            self.refused += 1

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
            room = min(len(self.expressions) * 5 // 4 + _FIRST_ROOM, self.most + 1)
            self.parse = with_capacity(self.parse, self.inputs + room)
            self.parse.variables["watched"] = ALWAYS
        self._list_if_token(expression.variable)
        while (count := inherit(self.pool, self.parse, expression.variable)) < 0:
            make_room(self.pool, -count)
        self.seen = hash_set(count)
