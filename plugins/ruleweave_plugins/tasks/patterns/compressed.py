"""Compressed files: the container around blocks that the re-expression encoder packs.

A file is MAGIC, one byte for the version and the kind, a body, and the CRC-32 of all that. A coded
body gives the shape and the CRC-32 of the content, then each block with its length before it.
Numbers are little-endian.
"""

import io
import logging
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.files import check_writable, read_bytes, replacing
from ruleweave.grids.bits import Bits, Grid, Variable
from ruleweave.options import choose
from ruleweave_plugins.tasks.patterns.reading import images
from ruleweave_plugins.tasks.patterns.reading.documents import one_hot
from ruleweave_toolkit.images import MAX_PIXELS

MAGIC, VERSION = b"RWZ", 1
MAX_CONTENT_BYTES = 64_000_000
# The kinds of body. Those from _IMAGE on are images, in the order of `images.LOSSLESS`.
_STORED, _BYTES, _IMAGE = 0, 1, 2
_BLOCK_BYTES, _BLOCK_PIXELS = 2**19, 2**22
_NUMBER, _SIDES = struct.Struct("<I"), struct.Struct("<HH")
_FRAME = len(MAGIC) + 1 + _NUMBER.size
_OCTETS = tuple(Variable(str(octet), "byte", exclusive=True) for octet in range(256))
_PIXEL = (Variable("pixel"),)
_log = logging.getLogger("ruleweave")
Content = NDArray[Any]
"""Bytes on one axis, or pixels on two."""


class Packer(Protocol):
    """What compression needs of an encoder plugin."""

    def pack(self, bits: Bits) -> bytes:
        """Learn from bits with no missing cell, and code them along with what was learned."""

    def unpack(self, data: bytes, variables: Sequence[Variable], grid: Grid) -> Bits:
        """The bits, less any exclusive variable that is never 1. Raises ValueError on damage."""


def compress(data: bytes, exact_bytes: bool = False) -> bytes:
    """Compress anything. Of a one-bit image only the pixels are kept, unless `exact_bytes`."""
    data = bytes(memoryview(data))  # the length of another buffer need not count its bytes
    if len(data) > MAX_CONTENT_BYTES:
        raise InputError(f"the data is larger than the limit of {MAX_CONTENT_BYTES / 1e6:g} MB")
    image = None if exact_bytes else images.one_bit_image(data)
    if image and max(image[0].shape) < 2**16:
        pixels, form = image
        kind = _IMAGE + images.LOSSLESS.index(form)
        body = _SIDES.pack(*pixels.shape) + _pack(pixels)
    else:
        kind, body = _BYTES, _NUMBER.pack(len(data)) + _pack(np.frombuffer(data, np.uint8))
    if len(body) >= len(data):
        kind, body = _STORED, data
    if kind >= _IMAGE:
        _log.info("Treated as a one-bit image: its pixels are kept exactly, its metadata is not.")
    framed = MAGIC + bytes([VERSION << 4 | kind]) + body
    return framed + _NUMBER.pack(zlib.crc32(framed))


def decompress(data: bytes, suffix: str = "") -> bytes:
    """What was compressed. An image comes in its own format, or in the one `suffix` names."""
    data = bytes(memoryview(data))
    if len(data) < _FRAME or not data.startswith(MAGIC):
        raise InputError("this is not a file that ruleweave compressed, or it is cut short")
    version, kind = divmod(data[len(MAGIC)], 16)
    if data[-_NUMBER.size :] != _NUMBER.pack(zlib.crc32(data[: -_NUMBER.size])):
        raise InputError("the file is damaged or cut short: its checksum is wrong")
    if version != VERSION:
        raise InputError(f"format version {version} needs a newer ruleweave")
    body = io.BytesIO(data[len(MAGIC) + 1 : -_NUMBER.size])
    try:
        if kind == _STORED:
            return body.read()
        if kind == _BYTES:
            return _unpack(body, _read(body, _NUMBER), MAX_CONTENT_BYTES).tobytes()
        form = images.format_for(suffix) or images.LOSSLESS[kind - _IMAGE]
        pixels = _unpack(body, _read(body, _SIDES), MAX_PIXELS)
        _log.info("This is a one-bit image: its pixels are restored exactly, as %s.", form)
        return images.image_file(pixels, form)
    except (ValueError, IndexError, struct.error) as error:
        raise InputError(f"the file cannot be restored: {error}") from None


@attrs.frozen
class Sizes:
    """The bytes of a file that was read, and of the one written."""

    before: int
    after: int


def compress_file(source: Path, out: Path, force: bool = False, exact_bytes: bool = False) -> Sizes:
    """Compress a file into another, which must not exist unless `force`."""
    data = _open(source, out, force, MAX_CONTENT_BYTES)
    return _write(out, data, compress(data, exact_bytes))


def decompress_file(source: Path, out: Path, force: bool = False) -> Sizes:
    """Restore a file into another, which must not exist unless `force`."""
    data = _open(source, out, force, MAX_CONTENT_BYTES + _FRAME)
    try:
        restored = decompress(data, out.suffix)
    except InputError as error:
        raise InputError(error.cause, source) from None
    return _write(out, data, restored)


def _open(source: Path, out: Path, force: bool, limit: int) -> bytes:
    data = read_bytes(source, limit)
    check_writable(out, source, force=True)
    if out.is_file() and not force:
        raise InputError("it exists already; pass --force to overwrite it", out)
    return data


def _write(out: Path, before: bytes, after: bytes) -> Sizes:
    with replacing(out, force=True) as file:
        file.write(after)
    return Sizes(len(before), len(after))


def _packer() -> Packer:
    plugin: Packer = choose("encoder", "reexpression").plugin
    return plugin


def _blocks(content: Content) -> Iterator[Content]:
    """Views of nearly equal size, each small enough to learn in bounded memory."""
    most = _BLOCK_BYTES if content.ndim == 1 else _BLOCK_PIXELS
    if content.size:
        yield from np.array_split(content, -(-content.size // most))


def _layout(block: Content) -> tuple[tuple[Variable, ...], Grid]:
    if block.ndim == 1:
        return _OCTETS, Grid(("doc", "pos"), (1, len(block)))
    return _PIXEL, Grid(("image", "y", "x"), (1, *block.shape))


def _raw(block: Content) -> bytes:
    return (block if block.ndim == 1 else np.packbits(block)).tobytes()


def _pack(content: Content) -> bytes:
    """Each block coded, or after a length of 0 as it is."""
    parts = [_NUMBER.pack(zlib.crc32(_raw(content)))]
    for block in _blocks(content):
        variables, grid = _layout(block)
        if block.ndim == 1:
            bits = one_hot(variables, grid, block)
        else:
            bits = Bits.from_arrays(variables, [block[None]], grid.axes)
        coded, raw = _packer().pack(bits), _raw(block)
        kept = 0 < len(coded) < len(raw)
        parts += [_NUMBER.pack(len(coded)), coded] if kept else [_NUMBER.pack(0), raw]
    return b"".join(parts)


def _unpack(body: io.BytesIO, shape: tuple[int, ...], limit: int) -> Content:
    if np.prod(shape, dtype=np.int64) > limit:
        raise ValueError(f"it holds more than the limit of {limit:,} bytes or pixels")
    (checksum,) = _read(body, _NUMBER)
    content = np.zeros(shape, np.uint8 if len(shape) == 1 else bool)
    for block in _blocks(content):
        (length,) = _read(body, _NUMBER)
        if length:
            block[...] = _decoded(body.read(length), block)
        else:
            raw = np.frombuffer(body.read(len(_raw(block))), np.uint8)
            cells = raw if block.ndim == 1 else np.unpackbits(raw)[: block.size]
            block[...] = cells.reshape(block.shape)
    if checksum != zlib.crc32(_raw(content)):
        raise ValueError("what was decoded does not match its checksum")
    return content


def _decoded(coded: bytes, like: Content) -> Content:
    bits = _packer().unpack(coded, *_layout(like))
    if like.ndim == 2:
        return np.asarray(bits.grid.unpack(bits.ones)[0, 0])
    block = np.zeros_like(like)
    for index, variable in enumerate(bits.variables):
        block[bits.positions(index)[:, 1]] = int(variable.name)
    return block


def _read(body: io.BytesIO, layout: struct.Struct) -> tuple[int, ...]:
    return layout.unpack(body.read(layout.size))
