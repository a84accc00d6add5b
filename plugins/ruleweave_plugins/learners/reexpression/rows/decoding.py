"""Inverting the reductions, with no record of which states were eliminated, or when.

Whatever implies a state is newer than it. So, taking the newest variable first, each one's history
can be replayed from variables already known, and only the states that outlive it need be read.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits, Grid, Rows, Shift, cells_of
from ruleweave.grids.relations import MAX_MEMBERS, Expression, Implication, State
from ruleweave_plugins.learners.reexpression.definitions import Definitions
from ruleweave_plugins.learners.reexpression.reduction import in_states, minded_slots
from ruleweave_plugins.learners.reexpression.rows.parse import lacked
from ruleweave_plugins.learners.reexpression.rows.placing import LOOP, place
from ruleweave_plugins.learners.reexpression.rows.shapes import Integers
from ruleweave_plugins.learners.reexpression.rows.words import Row, guarded, widen
from ruleweave_toolkit.counting import set_before

Reader = Callable[[int, int], Integers]


def decode(language: Definitions, grid: Grid, read: Reader, missing: Rows | None) -> Bits:
    """The inputs. `read(variable, limit)` gives the ranks of its ones among its defined states."""
    decoder, count = _Decoder(language, grid), len(language.inputs)
    ones, zeros, unknown = (np.zeros((count, grid.words), np.uint64) for _ in range(3))
    contexts_first = [(-lacked(v, grid.axes), -index) for index, v in enumerate(language.variables)]
    for variable in sorted(range(len(contexts_first)), key=contexts_first.__getitem__):
        known = decoder.fits(variable)
        if missing is not None:
            known[1:-1] &= ~missing[variable]
        values = decoder.decode(variable, known, read)
        if variable < count:
            ones[variable], zeros[variable] = values[1:-1], (known & ~values)[1:-1]
    return Bits(language.inputs, grid, ones, zeros, unknown if missing is None else missing[:count])


def ranks_of_ones(bits: Bits, variable: int) -> Integers:
    """Which of a variable's defined states, counted in raster order, are ones."""
    return set_before(bits.ones[variable] | bits.zeros[variable], cells_of(bits.ones[variable]))


@attrs.define
class _History:
    """What became of a variable's states: see `placing.place`."""

    stored: Row
    implied: Row
    loops: list[tuple[Any, ...]] = attrs.Factory(list)
    before: list[Row] = attrs.Factory(list)
    targets: list[Row] = attrs.Factory(list)


class _Decoder:
    def __init__(self, language: Definitions, grid: Grid) -> None:
        self.language, self.grid, self.strides = language, grid, grid.strides
        self.blank = np.zeros(grid.words + 2, np.uint64)
        self.inputs, self.total = len(language.inputs), len(language.variables)
        firsts: dict[str, int] = {}
        self.groups = [
            firsts.setdefault(each.source, index) if each.exclusive else index
            for index, each in enumerate(language.variables)
        ]
        self.users: dict[int, list[Expression]] = defaultdict(list)
        self.implications: dict[int, list[Implication]] = {}
        for expression, reduction in zip(language.expressions, language.reductions, strict=True):
            self.implications[expression.variable] = [
                in_states(each, expression) for each in reduction.implications
            ]
            for used in {state.variable for state in expression.members + expression.context}:
                self.users[used].append(expression)
        self.holds: dict[tuple[int, int], Row] = {}
        """For each implication, where the states that it is given hold, of those decoded so far."""
        self.contexts: dict[int, Row] = {}
        self.sibling_ones: dict[int, Row] = {}
        self.claims: dict[int, NDArray[Any]] = {}
        """For each group and cell, `total` less the oldest expression yet decoded to use it."""

    def fits(self, variable: int) -> Row:
        cells = np.zeros(self.grid.shape, bool)
        corners = zip(
            *(each[variable] for each in self.language.boxes), self.grid.shape, strict=True
        )
        cells[tuple(slice(-low, max(0, size - high)) for low, high, size in corners)] = True
        return guarded(self.grid.pack(cells[None]), 1).reshape(-1)

    def decode(self, variable: int, known: Row, read: Reader) -> Row:
        """A variable's values. All newer variables, and its context, have been decoded."""
        group, born = self.groups[variable], known & self.contexts.pop(variable, known)
        leaves = self._places(self.language.geometry.leaves(variable, False))
        history = self._replay(variable, born, None)
        stored = history.stored & ~self._excluded(variable, self.total)
        stored &= ~self.sibling_ones.get(group, self.blank)
        ranks = np.array(read(variable, int(np.bitwise_count(stored).sum())), np.int64)
        values, loops = history.implied, np.array(history.loops, LOOP)
        before, targets = (np.array([*rows, born]) for rows in (history.before, history.targets))
        overlaps = _overlaps(leaves, len(born))
        words = np.flatnonzero(overlaps).astype(np.uint64)
        used = place(values, born, stored, overlaps, words, ranks, loops, before, targets)
        if used != len(ranks):
            raise ValueError(f"{self.language.variables[variable].name} has ones out of range")
        self._replay(variable, born, values)
        if variable >= self.inputs:
            self._announce(variable, born, values, leaves)
        elif self.language.inputs[variable].exclusive:
            self.sibling_ones[group] = values | self.sibling_ones.get(group, self.blank)
        self.claims.pop(variable, None)
        return values

    def _replay(self, variable: int, born: Row, values: Row | None) -> _History:
        """Go through the expressions that use a variable, eliminating what they imply of it.

        Without its values, its implications by itself are set aside as loops. With them, the
        implications and contexts that are given its states learn where those held.
        """
        history = _History(born.copy(), self.blank.copy())
        for user in self.users[variable]:
            step, defined = user.variable, history.stored
            if self._minds_zeros(variable, user):
                defined = defined & ~self._excluded(variable, step)
            history.stored = defined.copy()
            for index, implication in enumerate(self.implications[step]):
                own = [state for state in implication.given if state.variable == variable]
                if own and values is not None:
                    self.holds[step, index] = self._narrowed(
                        self.holds[step, index], own, values, defined
                    )
                if implication.then.variable == variable:
                    holds = (
                        self.holds[step, index] if values is None else self.holds.pop((step, index))
                    )
                    cells = defined & self._shifted(holds, -self._offset(implication.then.shift))
                    if own and values is None:
                        history.loops.append(self._loop(step, own, implication.then))
                        history.before.append(defined)
                        history.targets.append(cells)
                        continue
                    history.stored &= ~cells
                    history.implied |= cells if implication.then.value else self.blank
            own = [state for state in user.context if state.variable == variable]
            if own and values is not None:
                holds = self.contexts.get(step, ~self.blank)
                self.contexts[step] = self._narrowed(holds, own, values, defined)
        return history

    def _minds_zeros(self, variable: int, user: Expression) -> bool:
        """Whether it matters which of the variable's zeros were excluded before this user."""
        minded = minded_slots(self.language.reductions[user.variable - self.inputs].implications)
        return any(
            state.variable == variable and (minded >> slot & 1 or not state.value)
            for slot, state in enumerate(user.members + user.context)
        )

    def _announce(
        self, variable: int, born: Row, values: Row, leaves: list[tuple[int, int]]
    ) -> None:
        """Start on an expression's implications, and record the cells that it claims."""
        states = (born & ~values, values)
        for index, implication in enumerate(self.implications[variable]):
            own = {state.value for state in implication.given if state.variable == variable}
            self.holds[variable, index] = states[own.pop()] if own else ~self.blank
        cells = cells_of(values)
        for group, offset in leaves if self.language.excludes and len(cells) else ():
            if group not in self.claims:
                self.claims[group] = np.zeros(64 * len(self.blank), np.min_scalar_type(self.total))
            self.claims[group][cells + offset] = self.total - variable

    def _excluded(self, variable: int, step: int) -> Row:
        """Where one of the variable's parts falls on a cell claimed before this step."""
        if variable >= self.inputs:
            parts = self._places(self.language.geometry.parts(variable))
        else:
            parts = [(self.groups[variable], 0)] * self.language.inputs[variable].exclusive
        excluded, claimed = self.blank.copy(), {}
        for group, offset in parts:
            if group in self.claims:
                if group not in claimed:
                    cells = self.claims[group] > self.total - step
                    claimed[group] = np.packbits(cells, bitorder="little").view(np.uint64)
                widen(excluded, claimed[group], offset, False)
        return excluded

    def _loop(self, step: int, given: list[State], then: State) -> tuple[Any, ...]:
        distances = [self._offset(then.shift) - self._offset(state.shift) for state in given]
        values, rest = [state.value for state in given], [0] * (MAX_MEMBERS - len(given))
        return step, then.value, len(given), [max(0, d) for d in distances] + rest, values + rest

    def _narrowed(self, cells: Row, states: list[State], values: Row, defined: Row) -> Row:
        for state in states:
            matches = defined & (values if state.value else ~values)
            cells = cells & self._shifted(matches, self._offset(state.shift))
        return cells

    def _shifted(self, row: Row, offset: int) -> Row:
        shifted = np.empty_like(row)
        widen(shifted, row, offset, True)
        return shifted

    def _places(self, states: Iterable[State]) -> list[tuple[int, int]]:
        return [(self.groups[state.variable], self._offset(state.shift)) for state in states]

    def _offset(self, shift: Shift) -> int:
        return sum(map(operator.mul, shift, self.strides))


def _overlaps(leaves: list[tuple[int, int]], length: int) -> Row:
    """A bit for each distance ahead at which two of these (group, offset) fall on one cell."""
    groups, offsets = np.transpose(leaves)
    distances = (offsets[:, None] - offsets)[groups[:, None] == groups]
    distances = distances[(distances > 0) & (distances < 64 * length)]
    cells = np.zeros(64 * (distances.max(initial=0) // 64 + 2), bool)
    cells[distances] = True
    return np.packbits(cells, bitorder="little").view(np.uint64)
