"""What an expression saves when every variable is a token of one alphabet, as in text.

A new token takes a few zeros from each of thousands of older ones. Nothing is ever required of a
token's zeros, so the parse leaves them be, and the ledger only keeps count. It holds each word of
all the variables side by side, which turns a cache miss per variable into one pass through memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Rows
from ruleweave_plugins.learners.reexpression.exclusion import entropy
from ruleweave_plugins.learners.reexpression.joining import REPLAY, join, set_implied
from ruleweave_plugins.learners.reexpression.parse import MAX_IMPLICATIONS, Parse, enlarge
from ruleweave_plugins.learners.reexpression.rows import (
    NONE,
    Row,
    count_shared,
    entry,
    inner,
    lowest_bit,
    part,
    widen,
)
from ruleweave_plugins.learners.reexpression.shapes import GROUP_BITS, Integers
from ruleweave_toolkit.counting import popcount

_BLOCK = 256
"""Variables are laid out in blocks, so that the memory for later ones is not touched early."""


class _Books(NamedTuple):
    spent: NDArray[np.uint64]  # [block, word, variable]: the cells that are not counted zeros
    shapes: NDArray[np.uint32]  # for each variable: tokens whose leaves lie alike share a shape
    examples: Integers  # a variable of each shape
    lost: Integers  # for each variable, the zeros that this step takes
    implied: Rows  # for each implication, the zeros that it takes
    words: Integers
    column: Row


class Ledger:
    def __init__(self, parse: Parse, inputs: int) -> None:
        length = parse.values.shape[1]
        self._shapes = {b"": 0}  # that of the inputs
        self._books = _Books(
            spent=np.zeros((0, length, _BLOCK), np.uint64),
            shapes=np.zeros(0, np.uint32),
            examples=np.zeros(0, np.int64),
            lost=np.zeros(0, np.int64),
            implied=np.zeros((MAX_IMPLICATIONS, length), np.uint64),
            words=np.zeros(length, np.int64),
            column=np.zeros(0, np.uint64),
        )
        self._make_room(len(parse.values))
        free = parse.free[parse.variables["free"][:inputs]]
        spent = parse.values[:inputs] | ~(parse.defined[:inputs] & free)
        for start in range(0, inputs, _BLOCK):
            rows = spent[start : start + _BLOCK]
            self._books.spent[start // _BLOCK, :, : len(rows)] = rows.T

    def join(self, parse: Parse, variable: int, floor: float) -> float:
        """As `joining.join`, for one expression with exclusion."""
        if failure := join(parse, variable, variable + 1, REPLAY, False):
            return failure
        if len(self._books.lost) < len(parse.values):
            self._make_room(len(parse.values))
        saves = _settle(self._books, parse, variable, len(self._shapes), floor)
        if saves > floor:
            start, stop = (
                parse.variables[field][variable] for field in ("leaf_start", "leaf_stop")
            )
            shape = self._shapes.setdefault(parse.leaves[start:stop].tobytes(), len(self._shapes))
            self._books.shapes[variable], self._books.examples[shape] = shape, variable
        return saves

    def _make_room(self, variables: int) -> None:
        books = self._books
        enlarge(books.spent, -(-variables // _BLOCK))
        for array in (books.shapes, books.examples, books.lost, books.column):
            enlarge(array, variables)


@entry
def _settle(books: _Books, parse: Parse, variable: int, shapes: int, floor: float) -> float:
    """The bits that a token, just joined, saves. If they are not above `floor`, it is undone."""
    for old in range(variable):
        books.lost[old] = 0
    count = _take_implied(books, parse, variable)
    length = _mask_shapes(books, parse, variable, shapes)
    new = parse.variables[variable]
    new.ones = count_shared(parse.values[variable], parse.values[variable])
    new.zeros = count_shared(parse.defined[variable], parse.defined[variable]) - new.ones
    new.cost = entropy(new.ones, new.zeros) / new.repeats
    saved = 0.0
    for commit in (False, True):
        _pass_over(books, parse.masks, variable, shapes, length, commit)
        saved = saved if commit else _fall(books, parse, variable, commit) - new.cost
        if saved <= floor:
            _return_implied(books, parse, variable, count)
            return floor
    _fall(books, parse, variable, saved > floor)
    for word in range(parse.values.shape[1]):
        spent = parse.values[variable, word] | ~parse.defined[variable, word]
        if spent:
            books.spent[variable // _BLOCK, word, variable % _BLOCK] = spent
    return saved


@part
def _take_implied(books: _Books, parse: Parse, variable: int) -> int:
    """Enter the zeros that `join` found to be implied. Returns the number of implications."""
    count = 0
    while count < MAX_IMPLICATIONS and parse.implications[variable, count].given:
        old = parse.members[variable, parse.implications[variable, count].then].variable
        spent, taken = books.spent[old // _BLOCK], books.implied[count]
        for word in range(len(taken)):
            taken[word] = parse.scratch[count + 1, word] & ~parse.values[old, word]
            if taken[word]:
                taken[word] &= ~spent[word, old % _BLOCK]
                spent[word, old % _BLOCK] |= taken[word]
                books.lost[old] += popcount(taken[word])
        count += 1
    return count


@part
def _return_implied(books: _Books, parse: Parse, variable: int, count: int) -> None:
    set_implied(parse, variable, count, count >= 0)
    for index in range(count):
        old = parse.members[variable, parse.implications[variable, index].then].variable
        for word in range(parse.values.shape[1]):
            if books.implied[index, word]:
                books.spent[old // _BLOCK, word, old % _BLOCK] ^= books.implied[index, word]


@part
def _mask_shapes(books: _Books, parse: Parse, variable: int, shapes: int) -> int:
    """Where each shape would overlap the new ones, in only the words around them, end to end.

    The masks go to `parse.masks`. Returns their length.
    """
    reach = 0
    for shape in range(shapes):
        reach = max(reach, parse.variables[books.examples[shape]].span)
    length = _list_words(
        books.words, parse.values[variable], reach + parse.variables[variable].span
    )
    ones, claimed = parse.scratch[0, :length], parse.masks[shapes * length : (shapes + 1) * length]
    for index in range(length):
        ones[index] = parse.values[variable, books.words[index]]
    for shape in range(-1, shapes):
        record = parse.variables[variable if shape < 0 else books.examples[shape]]
        for leaf in range(record.leaf_start, record.leaf_stop):
            offset, is_fresh = parse.leaves[leaf] >> GROUP_BITS, leaf == record.leaf_start
            if shape < 0:
                widen(claimed, ones, -offset, is_fresh)
            else:
                widen(parse.masks[shape * length :], claimed, offset, is_fresh)
    return length


@inner
def _list_words(words: Integers, row: Row, reach: int) -> int:
    """List the words within `reach` bits of a one, between the guards. Returns how many."""
    words[0], count = 0, 1
    for word in range(len(row)):
        if row[word]:
            near = max(words[count - 1] + 1, (64 * word + lowest_bit(row[word]) - reach) >> 6)
            while near < min(len(row) - 1, (64 * word + 127 + reach) >> 6):
                words[count] = near
                count, near = count + 1, near + 1
    words[count] = len(row) - 1
    return count + 1


@inner
def _pass_over(
    books: _Books, masks: Row, variables: int, shapes: int, length: int, commit: bool
) -> None:
    """Count the zeros that the masks take from each variable, or `commit` to taking them."""
    column = books.column
    for index in range(1, length - 1):
        any_shape = NONE
        for shape in range(shapes):
            column[shape] = masks[shape * length + index]
            any_shape |= column[shape]
        for start in range(0, variables if any_shape else 0, _BLOCK):
            spent = books.spent[start // _BLOCK, books.words[index]]
            shape_of, lost = books.shapes[start:], books.lost[start:]
            if commit:
                for old in range(min(_BLOCK, variables - start)):
                    spent[old] |= column[shape_of[old]]
            else:
                for old in range(min(_BLOCK, variables - start)):
                    lost[old] += popcount(column[shape_of[old]] & ~spent[old])


@inner
def _fall(books: _Books, parse: Parse, variable: int, commit: bool) -> float:
    """The fall in the older variables' costs, which is written to their records on `commit`."""
    fall = 0.0
    members = (parse.members[variable, 0].variable, parse.members[variable, 1].variable)
    for old in range(variable):
        record, is_member = parse.variables[old], old in members
        if books.lost[old] or is_member:
            ones = count_shared(parse.values[old], parse.defined[old]) if is_member else record.ones
            cost = entropy(ones, record.zeros - books.lost[old]) / record.repeats
            fall += record.cost - cost
            if commit:
                record.ones, record.zeros, record.cost = ones, record.zeros - books.lost[old], cost
    return fall
