"""The learning loop: take the best state, create its expression if it saves bits, and repeat."""

import itertools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits
from ruleweave.grids.contracts import ReductionPlugin
from ruleweave.grids.relations import Expression, Relation, State, reach
from ruleweave_reexpression.inheritance import inherit
from ruleweave_reexpression.joining import FALSE_IMPLICATION, REPLAY, join, tally
from ruleweave_reexpression.language import Language, pass_on_priors
from ruleweave_reexpression.ledger import Ledger, open_ledger, settle, with_variables
from ruleweave_reexpression.parse import (
    ALWAYS,
    begin,
    coded_shift,
    enlarged,
    margins_for,
    most_expressions,
    shift_code,
    with_capacity,
)
from ruleweave_reexpression.pool import empty_pool, reject_best, with_room
from ruleweave_reexpression.reduction import Reducer, Reduction, implication_row
from ruleweave_reexpression.search import BUSY, Hashes, find_best

_BATCH = 20_000
SWEEP = 0.7
"""All relations are counted again when the best score has fallen to this share since the last."""


@attrs.frozen
class Limits:
    """A state must score above `threshold` and save more than `floor` bits. A relation is dropped
    when its best state scores below `prune`."""

    threshold: float
    prune: float
    floor: float
    expressions: int


def learn(
    bits: Bits, relations: Sequence[Relation], rules: Sequence[ReductionPlugin], limits: Limits
) -> Language:
    """Re-express the bits. The relations must have been checked against them."""
    if not relations or not bits.grid.words or not limits.expressions:
        return Language(bits.grid.axes, bits.variables)
    margins = margins_for(bits.grid, reach(relations, len(bits.grid.axes)))
    learner = _Learner(bits.with_margins(margins), relations, rules, limits)
    learner.run()
    return Language(
        bits.grid.axes, bits.variables, tuple(learner.expressions), tuple(learner.reductions)
    )


class _Learner:
    def __init__(
        self,
        bits: Bits,
        relations: Sequence[Relation],
        rules: Sequence[ReductionPlugin],
        limits: Limits,
    ) -> None:
        self.reducer, self.limits = Reducer(rules), limits
        self.axes, self.inputs = len(bits.grid.axes), len(bits.variables)
        self.most = max(0, min(limits.expressions, most_expressions(bits.grid, self.inputs) - 1))
        self.expressions: list[Expression] = []
        self.reductions: list[Reduction] = []
        self.parse = begin(bits, min(self.most, 1023) + 1)
        self.lacks = self.parse.variables["lacks"][: self.inputs].tolist()
        arity = max(len(relation.members) for relation in relations)
        self.pool = empty_pool(arity, self.inputs + self.most)
        self.pool.progress["variables"] = self.inputs
        self.listed = 0
        self.is_text = arity == 2 and not self.parse.variables["alphabet"][: self.inputs].any()
        self.ledger: Ledger | None = None
        self.shapes = {b"": 0}
        self._count_inputs()
        self.seen = _hash_set(sum(relation.combinations for relation in relations))
        self._admit(relations, arity)

    def run(self) -> None:
        swept_at, swept_score = 0, math.inf
        while len(self.expressions) < self.most:
            score = self._best()
            if swept_at == len(self.expressions):
                swept_score = score
            elif score <= max(self.limits.threshold, SWEEP * swept_score):
                self.pool.progress[["swept", "sweep_end"]] = (0, self.pool.progress["size"][0])
                swept_at = len(self.expressions)
                continue
            if score <= self.limits.threshold:
                return
            self._attempt()

    def _count_inputs(self) -> None:
        parse = self.parse
        parse.variables["watched"] = ALWAYS
        for variable, alphabet in enumerate(parse.variables["alphabet"][: self.inputs].tolist()):
            tally(parse.values, parse.defined, parse.free, parse.variables, variable)
            if alphabet >= 0:
                self._add_token(variable, 1)

    def _add_token(self, variable: int, gained: int) -> None:
        """List where a token occurs. Each of its ones changes the number of tokens by `gained`."""
        record, words = self.parse.variables[variable], self.parse.values[variable].nonzero()[0]
        self.parse.variables["tokens"][record["alphabet"]] += gained * record["ones"]
        start, self.listed = self.listed, self.listed + len(words)
        if self.listed > len(self.pool.occupied):
            self.pool = self.pool._replace(occupied=enlarged(self.pool.occupied, 2 * self.listed))
        self.pool.occupied[start : self.listed] = words
        record["word_start"], record["word_stop"] = start, self.listed

    def _admit(self, relations: Sequence[Relation], arity: int) -> None:
        """Score every combination that the starting relations stand for, a batch at a time."""
        blank = [[-1]] * arity
        codes = np.zeros((len(relations), arity), np.int64)
        rows = []
        for index, (members,) in enumerate(relations):
            codes[index, : len(members)] = [shift_code(member.shift) for member in members]
            rows.append([[index], *(m.variables for m in members), *blank[len(members) :]])
        numbers = itertools.chain.from_iterable(
            itertools.chain.from_iterable(itertools.starmap(itertools.product, rows))
        )
        while True:
            batch = np.fromiter(itertools.islice(numbers, _BATCH * (arity + 1)), np.int64)
            batch, start = batch.reshape(-1, arity + 1), int(self.pool.progress["size"][0])
            self.pool = with_room(self.pool, stop := start + len(batch))
            if start == stop:
                return
            self.pool.members[start:stop] = batch[:, 1:]
            self.pool.codes[start:stop] = codes[batch[:, 0]]
            self.pool.progress[["next", "end"]] = (start, stop)
            self._best()

    def _best(self) -> float:
        while (score := find_best(self.pool, self.parse, self.seen, self.limits.prune)) == BUSY:
            pass
        return score

    def _attempt(self) -> None:
        """Create the proposed expression, if it saves enough."""
        variable = self.inputs + len(self.expressions)
        members, context = self._proposal(variable)
        reduction = self.reducer(Expression(variable, members, context))
        self.parse.implications[variable] = implication_row(reduction.implications)
        if self.is_text and reduction.excludes:
            saves = self._join_token(variable)
        else:
            saves = join(self.parse, variable, variable + 1, self.limits.floor, reduction.excludes)
        if math.isnan(saves):
            raise InputError(FALSE_IMPLICATION)
        if saves > self.limits.floor:
            self._keep(Expression(variable, members, context, saves), reduction)
        else:
            reject_best(self.pool)

    def _join_token(self, variable: int) -> float:
        """As `join` with exclusion, by way of the ledger."""
        ledger = self.ledger = self.ledger or open_ledger(self.parse, self.inputs)
        if joined := join(self.parse, variable, variable + 1, REPLAY, False):
            return joined
        saves = settle(ledger, self.parse, variable, len(self.shapes), self.limits.floor)
        if saves > self.limits.floor:
            record = self.parse.variables[variable]
            leaves = self.parse.leaves[record["leaf_start"] : record["leaf_stop"]].tobytes()
            ledger.shapes[variable] = shape = self.shapes.setdefault(leaves, len(self.shapes))
            ledger.examples[shape] = variable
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
            room = min(4 * len(self.expressions), self.most + 1)
            self.parse = with_capacity(self.parse, self.inputs + room)
            self.parse.variables["watched"] = ALWAYS
            self.ledger = self.ledger and with_variables(self.ledger, self.inputs + room)
        if self.parse.variables["alphabet"][expression.variable] >= 0:
            self._add_token(expression.variable, 1 - len(expression.members))
        while (count := inherit(self.pool, self.parse, expression.variable)) < 0:
            self.pool = with_room(self.pool, -count)
        self.seen = _hash_set(count)


def _hash_set(size: int) -> Hashes:
    return np.zeros(2 << (size * 2 // 3).bit_length(), np.uint64)
