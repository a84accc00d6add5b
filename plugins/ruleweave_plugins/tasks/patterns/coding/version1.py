"""Reading version 1 of the format: blocks, each with its length before it."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Grid, Variable
from ruleweave.options import choose
from ruleweave_plugins.tasks.patterns.coding import OCTETS

_BLOCK_BYTES, _BLOCK_PIXELS = 2**19, 2**22


def unpack(data: bytes, shape: tuple[int, ...]) -> NDArray[Any]:
    """Bytes on one axis, or pixels on two. Raises ValueError on damage."""
    body, content = io.BytesIO(data), np.zeros(shape, np.uint8 if len(shape) == 1 else bool)
    for block in _blocks(content):
        if length := int.from_bytes(body.read(4), "little"):
            _decode(body.read(length), block)
        elif block.ndim == 1:  # after a length of 0, a block is stored as it is
            block[...] = np.frombuffer(body.read(block.size), np.uint8)
        else:
            packed = np.frombuffer(body.read(-(-block.size // 8)), np.uint8)
            block[...] = np.unpackbits(packed)[: block.size].reshape(block.shape)
    return content


def _blocks(content: NDArray[Any]) -> Iterator[NDArray[Any]]:
    most = _BLOCK_BYTES if content.ndim == 1 else _BLOCK_PIXELS
    if content.size:
        yield from np.array_split(content, -(-content.size // most))


def _decode(coded: bytes, block: NDArray[Any]) -> None:
    encoder = choose("encoder", "reexpression").plugin
    if block.ndim == 2:
        grid = Grid(("image", "y", "x"), (1, *block.shape))
        bits = encoder.unpack(coded, (Variable("pixel"),), grid)
        block[...] = bits.grid.unpack(bits.ones)[0, 0]
    else:
        bits = encoder.unpack(coded, OCTETS, Grid(("doc", "pos"), (1, len(block))))
        for index, variable in enumerate(bits.variables):
            block[bits.positions(index)[:, 1]] = int(variable.name)
