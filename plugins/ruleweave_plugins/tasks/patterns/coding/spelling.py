"""Coding tokens in reading order, each expression spelt out where it is first used.

A token is a flag for "new", and then either which known token it is, or its two parts. In text it
is preceded by its first byte. In an image it is preceded by the paper before it, and the second of
two parts by its offset. Both ends paint each token on a canvas, which gives the context.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave_plugins.tasks.patterns.coding.first_bytes import code_byte
from ruleweave_plugins.tasks.patterns.coding.range_coder import (
    Bytes,
    Counts,
    code_flag,
    code_number,
)
from ruleweave_plugins.tasks.patterns.coding.vocabulary import Vocabulary, add_token, code_known

Records = NDArray[Any]
SPELLING = np.dtype(
    [
        ("first", "i4"),  # the part that holds the token's first cell, or -1 for a letter
        ("second", "i4"),
        ("offset", "i4"),  # from the first part's first cell to the second's
        ("size", "i4"),  # its number of letters
        ("letter", "i4"),  # its first
        ("place", "i4"),  # in the vocabulary, or -1 while it is not known
        ("is_reused", "i4"),
    ]
)
FRAME = np.dtype([("token", "i8"), ("cell", "i8"), ("first", "i8"), ("offset", "i8")])
CURSOR = np.dtype(
    [
        ("cell", "i8"),
        ("tokens", "i8"),  # how many have been coded
        ("defined", "i8"),  # how many have a spelling
        ("gap", "i8"),  # the paper before the last token
        ("were_new", "i8"),  # the last few flags, as bits
    ]
)
ROLES = 3
WHOLE, FIRST, SECOND = range(ROLES)
_HISTORIES = 8
FLAG_CONTEXTS = 2 * ROLES * _HISTORIES
_DOWN, _ACROSS, _GAPS = range(3)
NUMBER_KINDS = _GAPS + 32


class Model(NamedTuple):
    """What both ends know. A reader fills in `spellings` as it goes; a writer starts with them."""

    coder: Records
    stream: Bytes
    cursor: Records
    width: int  # of an image, or 0 for text
    canvas: Bytes
    spellings: Records
    vocabulary: Vocabulary
    flags: Counts
    numbers: NDArray[np.int16]  # counts for each kind of number
    byte_counts: Counts
    frames: Records  # the expressions that are being spelt
    waiting: NDArray[np.int64]  # the (token, cell) that are yet to be painted


@jit
def code_tokens(
    model: Model, tokens: NDArray[np.int64], cells: NDArray[np.int64], count: int
) -> None:
    """The next `count` tokens. A writer gives all the tokens, and the first cell of each."""
    coder, cursor, canvas = model.coder[0], model.cursor[0], model.canvas
    for index in range(cursor["tokens"], cursor["tokens"] + count):
        token, cell = (0, 0) if coder["is_reading"] else (tokens[index], cells[index])
        if model.width:
            _code_paper(coder, model.stream, model.numbers, canvas, cursor, cell)
        token = _code_token(model, token, cursor["cell"])
        cursor["cell"] += 1 if model.width else model.spellings[token]["size"]
    cursor["tokens"] += count


@jit
def _code_paper(
    coder: Any, stream: Bytes, numbers: NDArray[np.int16], canvas: Bytes, cursor: Any, cell: int
) -> None:
    """Move the cursor to a cell, by the number of unpainted cells on the way."""
    gap = digits = 0
    for passed in range(cursor["cell"], cell):
        gap += not canvas[passed]
    while cursor["gap"] >> digits:
        digits += 1
    cursor["gap"] = gap = code_number(coder, stream, numbers[_GAPS + min(digits, 31)], gap)
    cell = cursor["cell"]
    while cell < len(canvas) and (gap or canvas[cell]):
        gap -= not canvas[cell]
        cell += 1
    cursor["cell"] = cell


@jit(inline="always")
def _code_token(model: Model, token: int, cell: int) -> int:
    """A token and, depth first, those of its parts that are new."""
    coder, stream, spellings, frames = model.coder[0], model.stream, model.spellings, model.frames
    (trees, nodes), cursor = model.vocabulary, model.cursor[0]
    role, depth, letter = WHOLE, 0, 0
    while True:
        if cell >= len(model.canvas) or depth == len(frames):
            raise ValueError("a token is out of place")
        given = spellings[token]
        if role != FIRST and not model.width:
            letter = code_byte(
                coder, stream, model.byte_counts, model.canvas, cell, int(given["letter"])
            )
        context = 2 * (ROLES * cursor["were_new"] + role)
        is_new = code_flag(coder, stream, model.flags, context, int(given["place"] < 0))
        cursor["were_new"] = (2 * cursor["were_new"] + is_new) % _HISTORIES
        if is_new:
            frames[depth]["token"], frames[depth]["cell"], frames[depth]["first"] = token, cell, -1
            token, role, depth = max(0, given["first"]), FIRST, depth + 1
            continue
        token = code_known(coder, stream, trees[letter], nodes, int(given["place"]))
        _paint(model.canvas, spellings, model.waiting, token, cell, model.width > 0)
        while depth and frames[depth - 1]["first"] >= 0:
            depth -= 1
            token = _define(model, frames[depth], token, min(depth, 1))
        if not depth:
            return token
        frame = frames[depth - 1]
        given = spellings[frame["token"]]
        frame["first"], frame["offset"] = token, spellings[token]["size"]
        if model.width:
            frame["offset"] = _code_offset(
                coder, stream, model.numbers, model.width, int(given["offset"])
            )
        token, cell, role = max(0, given["second"]), frame["cell"] + frame["offset"], SECOND


@jit(inline="always")
def _define(model: Model, frame: Any, second: int, is_part: int) -> int:
    """Finish an expression whose parts are coded. It joins the vocabulary if it is used again."""
    coder, cursor, spellings = model.coder[0], model.cursor[0], model.spellings
    token = cursor["defined"] if coder["is_reading"] else frame["token"]
    if token >= len(spellings):
        raise ValueError("there are more expressions than announced")
    cursor["defined"] += 1
    new, first = spellings[token], spellings[frame["first"]]
    new["first"], new["second"], new["offset"] = frame["first"], second, frame["offset"]
    new["size"], new["letter"] = first["size"] + spellings[second]["size"], first["letter"]
    if code_flag(coder, model.stream, model.flags, 2 * is_part + 1, int(new["is_reused"])):
        trees, nodes = model.vocabulary
        new["place"] = add_token(trees, nodes, int(new["letter"]), token)
    return int(token)


@jit
def _code_offset(
    coder: Any, stream: Bytes, numbers: NDArray[np.int16], width: int, offset: int
) -> int:
    """A distance in raster order, as steps down and steps to either side."""
    down = (offset + width // 2) // width
    across = offset - down * width
    down = code_number(coder, stream, numbers[_DOWN], down)
    folded = code_number(coder, stream, numbers[_ACROSS], 2 * abs(across) - (across > 0))
    offset = down * width + ((folded + 1) // 2 if folded % 2 else -(folded // 2))
    if offset <= 0:
        raise ValueError("the parts of an expression are out of order")
    return offset


@jit
def _paint(
    canvas: Bytes,
    spellings: Records,
    waiting: NDArray[np.int64],
    token: int,
    cell: int,
    is_ink: bool,
) -> None:
    """Write a token's letters, or in an image its ink, from its first cell on."""
    count = 0
    while True:
        while spellings[token]["first"] >= 0:
            spelling = spellings[token]
            waiting[count, 0], waiting[count, 1] = spelling["second"], cell + spelling["offset"]
            token, count = spelling["first"], count + 1
        if cell >= len(canvas) or canvas[cell]:
            raise ValueError("a token is out of place")
        canvas[cell] = 1 if is_ink else token
        if not count:
            return
        count -= 1
        token, cell = waiting[count, 0], waiting[count, 1]
