"""Data as a language parsed it: which patterns it holds, where, and what they save."""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits
from ruleweave.grids.contracts import Language
from ruleweave.grids.relations import State
from ruleweave.parsing import quote
from ruleweave_plugins.tasks.patterns.reading.cells import Cells
from ruleweave_plugins.tasks.patterns.reading.documents import Documents

GAP = "…"
"""Stands in a token for a character that it leaves open."""
_WHOLES = ("image", "text")


@attrs.frozen
class Pattern:
    """An expression that a parse `uses` so many times, which `saves` so many bits."""

    variable: int
    uses: int
    saves: float


@attrs.frozen(eq=False, slots=False)
class Parse:
    """The re-expressed `bits` of some `data`. `worth` is what one match of each variable saves."""

    language: Language
    worth: NDArray[np.float64]
    data: Any
    bits: Bits

    @property
    def kind(self) -> str:
        """One of "image", "text", "table", "rooms" and "arrays"."""
        return kind_of(self.data)

    @cached_property
    def ranked(self) -> tuple[Pattern, ...]:
        """The expressions that occur, by the bits that they save.

        A shape or token that becomes part of a larger one hands its saving on, so that an alien
        outranks its legs. In other data each expression is a fact of its own, and keeps its saving.
        """
        uses, worth, inputs = self.bits.totals()[0], self.worth.copy(), len(self.language.inputs)
        if self.kind in _WHOLES:
            for each in self.language.expressions:
                worth[each.variable] += sum(m.value * worth[m.variable] for m in each.members)
        else:
            uses = _matches(self.language, self.bits)
        saves = uses * worth
        order = (int(each) for each in np.argsort(-saves, kind="stable") if each >= inputs)
        return tuple(Pattern(v, int(uses[v]), float(saves[v])) for v in order if uses[v])

    def positions(self, variable: int) -> NDArray[np.intp]:
        """One row per use: the sample, then the least corner of the pattern along each axis."""
        cells = self.bits.positions(variable) if self.kind in _WHOLES else self._cells[variable]
        cells = cells + self._shifts(variable).min(axis=0)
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
        shifts = self._shifts(variable)[:, -2:]
        corner = shifts.min(axis=0)
        pixels = np.full(shifts.max(axis=0) - corner + 1, -1, np.int8)
        for leaf in self._inputs(variable):
            pixels[tuple(leaf.shift[-2:] - corner)] = leaf.value
        return pixels

    def tokens(self) -> list[list[str]]:
        """Each document, cut into its tokens. Joined, they give the document back."""
        if not isinstance(self.data, Documents):
            raise InputError("only text has tokens")
        texts = self.data.texts
        firsts = np.cumsum([0, *map(len, texts)])
        inside = np.zeros(firsts[-1] + 1, bool)
        for pattern in self.ranked:
            document, start = self.positions(pattern.variable).T
            length = len(self.token(pattern.variable))
            inside[(firsts[document] + start)[:, None] + np.arange(1, length)] = True
        found = []
        for text, first in zip(texts, firsts, strict=False):
            cuts = np.flatnonzero(~inside[first : first + len(text) + 1]).tolist()
            found.append([text[start:end] for start, end in pairwise(cuts)])
        return found

    @cached_property
    def _cells(self) -> list[NDArray[np.intp]]:
        """Where each variable matched, counting the matches that larger patterns took."""
        found = [self.bits.positions(variable) for variable in range(len(self.bits.variables))]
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

    def _shifts(self, variable: int) -> NDArray[np.intp]:
        leaves = self._inputs(variable) or self.language.leaves(variable)
        return np.array([leaf.shift for leaf in leaves], np.intp)


def token_of(language: Language, variable: int) -> str:
    """The text that a variable of a language of characters stands for."""
    leaves = (leaf for leaf in language.leaves(variable) if leaf.value)
    letters = {leaf.shift[-1]: language.inputs[leaf.variable].name for leaf in leaves}
    span = range(min(letters, default=0), max(letters, default=0) + 1)
    return "".join(letters.get(place, GAP) for place in span)


def kind_of(data: Any) -> str:
    """What data is shown as."""
    return data.kind if isinstance(data, Cells | Documents) else "table"


def worth_of(language: Language, training: Bits) -> NDArray[np.float64]:
    """The fall in naive entropy that each expression gave when it was made, for each match."""
    saves = [0.0] * len(language.inputs) + [each.saves for each in language.expressions]
    return np.asarray(saves / np.maximum(_matches(language, training), 1), np.float64)


def _matches(language: Language, bits: Bits) -> NDArray[np.int64]:
    matches = bits.totals()[0]
    for expression in reversed(language.expressions):
        for member in expression.members:
            matches[member.variable] += member.value * matches[expression.variable]
    return matches
