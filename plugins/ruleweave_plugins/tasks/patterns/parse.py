"""Data as a language parsed it: which patterns it holds, where, and what they save."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Variable
from ruleweave.grids.contracts import Language
from ruleweave.grids.relations import State
from ruleweave.grids.tokens import Tokens
from ruleweave.parsing import quote
from ruleweave_plugins.tasks.patterns.reading.cells import Cells
from ruleweave_plugins.tasks.patterns.reading.documents import Documents

GAP = "…"
"""Stands in a token for a character that it leaves open."""
WHOLES = ("image", "text")
"""The kinds of data in which a pattern that is part of a larger one is not shown for itself."""
WHITE_INK = Variable("pixel", exclusive=True)
BLACK_INK = Variable("pixel=0", "pixel", exclusive=True)
"""An image is an alphabet of one letter, its rarer colour, on blank paper."""


@attrs.frozen
class Pattern:
    """An expression that a parse `uses` so many times, which `saves` so many bits."""

    variable: int
    uses: int
    saves: float


@attrs.frozen(eq=False, slots=False)
class Parse:
    """Some `data`, and the `states` that re-expressing it left.

    `worth` is what one use of each variable saves.
    """

    language: Language
    worth: NDArray[np.float64]
    data: Any
    states: Bits | Tokens

    @property
    def kind(self) -> str:
        """One of "image", "text", "table", "rooms" and "arrays"."""
        return kind_of(self.data)

    @cached_property
    def uses(self) -> NDArray[np.int64]:
        """How often each variable occurs: the inputs, then the expressions.

        A shape or token inside a larger one is not counted. In other data each expression is a
        fact of its own, and is.
        """
        return self.states.uses if self.kind in WHOLES else matches(self.language, self.states)

    @cached_property
    def ranked(self) -> tuple[Pattern, ...]:
        """The expressions that occur, by the bits that they save."""
        used = np.flatnonzero(self.uses)
        used = used[used >= len(self.language.inputs)]
        saves = self.uses[used] * self.worth[used]
        order = np.argsort(-saves, kind="stable")
        columns = (column[order].tolist() for column in (used, self.uses[used], saves))
        return tuple(map(Pattern, *columns))

    def positions(self, variable: int) -> NDArray[np.intp]:
        """One row per use: the sample, then the least corner of the pattern along each axis."""
        cells = self.states.positions(variable) if self.kind in WHOLES else self._cells[variable]
        if isinstance(self.states, Tokens):
            cells = cells + self.language.boxes[0][variable]
        else:
            cells = (
                cells + self._corners(self._inputs(variable) or self.language.leaves(variable))[0]
            )
        return self.data.locate(cells) if isinstance(self.data, Documents) else cells

    def name(self, variable: int) -> str:
        """A token in quotes, or else the expression in words."""
        if isinstance(self.data, Documents):
            return quote(self.token(variable))
        return self.language.describe(variable)

    def token(self, variable: int) -> str:
        """The text that a variable stands for."""
        return token_of(self.language, variable)

    def shape(self, variable: int) -> NDArray[np.int8]:
        """A pattern of an image, over (y, x): 0, 1, or -1 where it asks for neither."""
        leaves = self._inputs(variable)
        low, high = self._corners(leaves or self.language.leaves(variable))
        pixels = np.full((high - low + 1)[-2:], -1, np.int8)
        is_black = self.language.inputs[0].name == BLACK_INK.name
        for leaf in leaves:
            pixels[tuple((leaf.shift - low)[-2:])] = leaf.value ^ is_black
        return pixels

    def tokens(self) -> list[list[str]]:
        """Each document, cut into its tokens. Joined, they give the document back."""
        if not isinstance(self.data, Documents):
            raise InputError("only text has tokens")
        texts = self.data.texts
        firsts = np.cumsum([0, *map(len, texts)])
        covered_to = np.arange(firsts[-1] + 1)
        lows, highs = self.language.boxes
        for pattern in self.ranked:
            document, start = self.positions(pattern.variable).T
            starts = firsts[document] + start
            ends = starts + highs[pattern.variable, -1] - lows[pattern.variable, -1] + 1
            covered_to[starts + 1] = np.maximum(covered_to[starts + 1], ends)
        is_cut = np.maximum.accumulate(covered_to) == np.arange(len(covered_to))
        found = []
        for text, first in zip(texts, firsts, strict=False):
            cuts = np.flatnonzero(is_cut[first : first + len(text) + 1]).tolist()
            found.append([text[start:end] for start, end in pairwise(cuts)])
        return found

    @cached_property
    def _cells(self) -> list[NDArray[np.intp]]:
        """Where each variable matched, counting the matches that larger patterns took."""
        found = [self.states.positions(variable) for variable in range(len(self.worth))]
        taken: dict[int, list[NDArray[np.intp]]] = defaultdict(list)
        members = {each.variable: each.members for each in self.language.expressions}
        for variable in reversed(range(len(found))):
            found[variable] = np.concatenate([found[variable], *taken.pop(variable, [])])
            for member in members.get(variable, ()):
                if member.value:
                    taken[member.variable].append(found[variable] + member.shift)
        return found

    def _inputs(self, variable: int) -> list[State]:
        leaves = self.language.leaves(variable)
        return [leaf for leaf in leaves if leaf.variable < len(self.language.inputs)]

    @staticmethod
    def _corners(leaves: Sequence[State]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        shifts = np.array([leaf.shift for leaf in leaves], np.intp)
        return shifts.min(axis=0), shifts.max(axis=0)


def token_of(language: Language, variable: int) -> str:
    """The text that a variable of a language of characters stands for."""
    leaves = (leaf for leaf in language.leaves(variable) if leaf.value)
    letters = {leaf.shift[-1]: language.inputs[leaf.variable].name for leaf in leaves}
    span = range(min(letters, default=0), max(letters, default=0) + 1)
    return "".join(letters.get(place, GAP) for place in span)


def halves_of(language: Language) -> list[tuple[int, int]] | None:
    """Each expression's left and right member, if every token is an unbroken run of letters."""
    if language.pairs is None:
        return None
    (older, newer, shifts), (lows, highs) = language.pairs, language.boxes
    is_before = lows[newer, -1] + shifts[:, -1] == highs[older, -1] + 1
    is_after = highs[newer, -1] + shifts[:, -1] + 1 == lows[older, -1]
    if not (is_before | is_after).all():
        return None
    lefts, rights = np.where(is_before, (older, newer), (newer, older)).tolist()
    return list(zip(lefts, rights, strict=True))


def kind_of(data: Any) -> str:
    """What data is shown as."""
    return data.kind if isinstance(data, Cells | Documents) else "table"


def matches(language: Language, states: Bits | Tokens) -> NDArray[np.int64]:
    """How often each variable matched, counting the matches that larger patterns took."""
    counts = states.uses.tolist()
    wholes, parts = parts_of(language)
    for whole, part in zip(reversed(wholes), reversed(parts), strict=True):
        counts[part] += counts[whole]
    return np.array(counts, np.int64)


def parts_of(language: Language) -> tuple[list[int], list[int]]:
    """Expressions in order of creation, beside each member that they require to be 1 and use up."""
    expressions, is_context, variables, values = language.members.T[:4]
    is_part = (values == 1) & (is_context == 0)
    wholes = expressions[is_part] + len(language.inputs)
    return wholes.tolist(), variables[is_part].tolist()
