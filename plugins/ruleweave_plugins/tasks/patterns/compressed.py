"""Compressed files: the container around coded bytes or pixels.

A file is MAGIC, one byte for the version and the kind, a body, and the CRC-32 of all that. A coded
body gives the shape and the CRC-32 of the content, and then the code. Numbers are little-endian.
"""

import logging
import struct
import zlib
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.files import check_writable, read_bytes, replacing
from ruleweave_plugins.tasks.patterns.coding import version1, version2
from ruleweave_plugins.tasks.patterns.reading import images
from ruleweave_toolkit.images import MAX_PIXELS

MAGIC, VERSION = b"RWZ", 2
MAX_CONTENT_BYTES = 64_000_000
# The kinds of body. Those from _IMAGE on are images, in the order of `images.LOSSLESS`.
_STORED, _BYTES, _IMAGE = 0, 1, 2
_NUMBER, _SIDES = struct.Struct("<I"), struct.Struct("<HH")
_FRAME = len(MAGIC) + 1 + _NUMBER.size
_UNPACK = {1: version1.unpack, 2: version2.unpack}
_log = logging.getLogger("ruleweave")
Content = NDArray[Any]
"""Bytes on one axis, or pixels on two."""


def compress(data: bytes, exact_bytes: bool = False) -> bytes:
    """Compress anything of up to 64 MB by the patterns in it.

    Args:
        data: Bytes, or any buffer. What does not compress grows by 8 bytes.
        exact_bytes: Keep the bytes of a one-bit image file. By default only its pixels are kept.

    Returns:
        The bytes that `decompress` takes.

    Example:
        >>> packed = compress(b"to be or not to be " * 1000)
        >>> len(packed) < 100 and decompress(packed) == b"to be or not to be " * 1000
        True
    """
    data = bytes(memoryview(data))  # the length of another buffer need not count its bytes
    if len(data) > MAX_CONTENT_BYTES:
        raise InputError(f"the data is larger than the limit of {MAX_CONTENT_BYTES / 1e6:g} MB")
    image = None if exact_bytes else images.one_bit_image(data)
    if image and max(image[0].shape) < 2**16:
        content, kind = image[0], _IMAGE + images.LOSSLESS.index(image[1])
        header = _SIDES.pack(*content.shape)
    else:
        content, kind, header = np.frombuffer(data, np.uint8), _BYTES, _NUMBER.pack(len(data))
    header += _checksum(content)
    code = version2.pack(content, len(data) - len(header)) if len(data) > len(header) else None
    kind, body = (_STORED, data) if code is None else (kind, header + code)
    if kind >= _IMAGE:
        _log.info("Treated as a one-bit image: its pixels are kept exactly, its metadata is not.")
    framed = MAGIC + bytes([VERSION << 4 | kind]) + body
    return framed + _NUMBER.pack(zlib.crc32(framed))


def decompress(data: bytes, suffix: str = "") -> bytes:
    """Restore what `compress` was given, in this or any earlier release.

    Args:
        data: Bytes, or any buffer. A damaged or cut file raises `InputError`.
        suffix: The format for a one-bit image, such as ".bmp". By default it is the image's own.

    Returns:
        The original bytes, or the image as a file.

    Example:
        >>> decompress(compress(b"to be"))
        b'to be'
    """
    data = bytes(memoryview(data))
    if len(data) < _FRAME or not data.startswith(MAGIC):
        raise InputError("this is not a file that ruleweave compressed, or it is cut short")
    version, kind = divmod(data[len(MAGIC)], 16)
    if data[-_NUMBER.size :] != _NUMBER.pack(zlib.crc32(data[: -_NUMBER.size])):
        raise InputError("the file is damaged or cut short: its checksum is wrong")
    if version not in _UNPACK:
        raise InputError(f"format version {version} needs a newer ruleweave")
    body = data[len(MAGIC) + 1 : -_NUMBER.size]
    try:
        if kind == _STORED:
            return body
        if kind == _BYTES:
            return _unpack(version, body, _NUMBER, MAX_CONTENT_BYTES).tobytes()
        form = images.format_for(suffix) or images.LOSSLESS[kind - _IMAGE]
        pixels = _unpack(version, body, _SIDES, MAX_PIXELS)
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


def _checksum(content: Content) -> bytes:
    return _NUMBER.pack(zlib.crc32((content if content.ndim == 1 else np.packbits(content)).data))


def _unpack(version: int, body: bytes, sizes: struct.Struct, limit: int) -> Content:
    shape, code_start = sizes.unpack_from(body), sizes.size + _NUMBER.size
    if np.prod(shape, dtype=np.int64) > limit:
        raise ValueError(f"it holds more than the limit of {limit:,} bytes or pixels")
    content = _UNPACK[version](body[code_start:], shape)
    if body[sizes.size : code_start] != _checksum(content):
        raise ValueError("what was decoded does not match its checksum")
    return content
