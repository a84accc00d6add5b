"""Version 2 of the format: the number of expressions and of tokens, and then the tokens."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import jit
from ruleweave.grids.bits import Variable
from ruleweave.grids.relations import Pairs
from ruleweave.grids.tokens import BLANK, Tokens
from ruleweave.options import choose
from ruleweave_plugins.tasks.patterns.coding import OCTETS, range_coder
from ruleweave_plugins.tasks.patterns.coding.first_bytes import byte_counts
from ruleweave_plugins.tasks.patterns.coding.range_coder import NUMBER_CONTEXTS, Bytes
from ruleweave_plugins.tasks.patterns.coding.spelling import (
    CURSOR,
    FLAG_CONTEXTS,
    FRAME,
    NUMBER_KINDS,
    SPELLING,
    Model,
    Records,
    code_tokens,
)
from ruleweave_plugins.tasks.patterns.coding.vocabulary import vocabulary_of
from ruleweave_plugins.tasks.patterns.patterns import DEFAULT_RELATIONS

Int64s = NDArray[np.int64]
_INK = (Variable("ink", exclusive=True),)
_THRESHOLD = 14.0
"""About what it costs, in bits, to spell an expression rather than give its two parts."""
_TOKENS_A_CALL = 200_000


def pack(content: NDArray[Any], most: int) -> bytes | None:
    """Code bytes on one axis, or pixels on two. None if that takes `most` bytes or more."""
    is_image = content.ndim == 2
    is_inverted = is_image and 2 * int(np.count_nonzero(content)) > content.size
    spellings, tokens, cells = _learn(content ^ is_inverted if is_image else content)
    stream, letters = np.zeros(most, np.uint8), 1 if is_image else len(OCTETS)
    coder = range_coder.start(stream, is_reading=False)
    _code_header(coder, stream, len(spellings) - letters, len(tokens), is_inverted)
    _code_all(_model(coder, stream, content.shape, spellings), tokens, cells, len(tokens))
    length = range_coder.finish(coder[0], stream)
    return stream[:length].tobytes() if length < most else None


def unpack(data: bytes, shape: tuple[int, ...]) -> NDArray[Any]:
    """The content that `pack` was given. Raises ValueError on damage."""
    stream = np.frombuffer(data, np.uint8).copy()
    coder = range_coder.start(stream, is_reading=True)
    expressions, tokens, is_inverted = _code_header(coder, stream, 0, 0, False)
    if 2 * expressions > math.prod(shape) or tokens > math.prod(shape):
        raise ValueError("it has more tokens than cells")
    spellings = _letters(1 if len(shape) == 2 else len(OCTETS), expressions)
    model, nothing = _model(coder, stream, shape, spellings), np.zeros(0, np.int64)
    _code_all(model, nothing, nothing, tokens)
    return model.canvas.reshape(shape) != is_inverted if len(shape) == 2 else model.canvas


def _learn(content: NDArray[Any]) -> tuple[Records, Int64s, Int64s]:
    """The spellings, and the tokens of the content in reading order with their first cells."""
    if content.ndim == 2:
        codes = np.where(content, np.int8(0), np.int8(BLANK))
        given, kind = Tokens(_INK, ("image", "y", "x"), codes[None]), "image"
    else:
        given, kind = Tokens(OCTETS, ("doc", "pos"), content.astype(np.int16)[None]), "text"
    options = {
        "name": "reexpression",
        "relations": DEFAULT_RELATIONS[kind],
        "threshold": _THRESHOLD,
    }
    language, parse = choose("encoder", options).plugin.fit_parse(given)
    pairs: Pairs = language.pairs
    spellings = _letters(len(given.alphabet), len(pairs.older))
    starts = _spell(spellings, pairs.older, pairs.newer, pairs.shifts @ given.grid.strides)
    is_held = parse.codes >= 0
    tokens = parse.codes[is_held].astype(np.int64)
    mentions = np.bincount(np.append(pairs.older, pairs.newer), minlength=len(spellings))
    spellings["is_reused"] = parse.uses + mentions > 1
    cells = np.flatnonzero(is_held) + starts[tokens]
    order = np.argsort(cells, kind="stable")
    return spellings, tokens[order], cells[order]


def _letters(letters: int, expressions: int) -> Records:
    """The spellings of the letters, with room for some expressions."""
    spellings = np.zeros(letters + expressions, SPELLING)
    spellings["first"][:letters], spellings["size"][:letters] = -1, 1
    spellings["letter"][:letters], spellings["place"][letters:] = range(letters), -1
    return spellings


@jit
def _spell(spellings: Records, olders: Int64s, newers: Int64s, offsets: Int64s) -> Int64s:
    """Put each pair in reading order. Returns each token's first cell, from its anchor."""
    starts, letters = np.zeros(len(spellings), np.int64), len(spellings) - len(offsets)
    for index, offset in enumerate(offsets):
        first, second = olders[index], newers[index]
        first_start, second_start = starts[first], starts[second] + offset
        if second_start < first_start:
            first, second, first_start, second_start = second, first, second_start, first_start
        starts[letters + index], spelling = first_start, spellings[letters + index]
        spelling["first"], spelling["second"] = first, second
        spelling["offset"] = second_start - first_start
        spelling["letter"] = spellings[first]["letter"]
    return starts


def _code_header(coder: Records, stream: Bytes, *numbers: int) -> list[int]:
    counts = np.zeros((NUMBER_CONTEXTS, 2), np.int16)
    return [range_coder.code_number(coder[0], stream, counts, int(each)) for each in numbers]


def _model(coder: Records, stream: Bytes, shape: tuple[int, ...], spellings: Records) -> Model:
    width, letters = (shape[1], 1) if len(shape) == 2 else (0, len(OCTETS))
    cursor = np.zeros(1, CURSOR)
    cursor["defined"] = letters
    return Model(
        coder=coder,
        stream=stream,
        cursor=cursor,
        width=width,
        canvas=np.zeros(math.prod(shape), np.uint8),
        spellings=spellings,
        vocabulary=vocabulary_of(letters, len(spellings)),
        flags=np.zeros((FLAG_CONTEXTS, 2), np.int16),
        numbers=np.zeros((NUMBER_KINDS, NUMBER_CONTEXTS, 2), np.int16),
        byte_counts=byte_counts(0 if width else shape[0]),
        frames=np.zeros(len(spellings), FRAME),
        waiting=np.zeros((len(spellings), 2), np.int64),
    )


def _code_all(model: Model, tokens: Int64s, cells: Int64s, count: int) -> None:
    """In batches, so that Ctrl-C is seen."""
    for done in range(0, count, _TOKENS_A_CALL):
        code_tokens(model, tokens, cells, min(_TOKENS_A_CALL, count - done))
