"""Reading images, texts and NumPy arrays."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import ClassVar

import attrs

from ruleweave.archive import read_arrays
from ruleweave.errors import InputError
from ruleweave.files import read_bytes
from ruleweave.readers import Contents, decode

MAX_BYTES = 256_000_000


@attrs.frozen
class Image:
    """Reads the first frame of an image, upright, as one bit a pixel in which 1 is light."""

    sample: ClassVar[bytes] = b"P1 3 2 0 1 0 1 0 1\n"

    def read(self, path: Path, wanted: Collection[str]) -> Contents:
        from ruleweave_toolkit.images import open_image, pixels_of

        try:
            image = open_image(read_bytes(path, MAX_BYTES))
        except InputError as error:
            raise InputError(error.cause, path) from None
        if image.info["animated"]:
            logging.getLogger("ruleweave").info("%s: read only the first frame.", path)
        return {"pixel": pixels_of(image)}


@attrs.frozen
class Text:
    """Reads a text. Every line ends in a line feed, however it was saved.

    encoding: the name of a codec, such as cp1252 or utf-16.
    """

    encoding: str = "utf-8"
    sample: ClassVar[bytes] = "Zoë\r\n".encode()

    def read(self, path: Path, wanted: Collection[str]) -> Contents:
        text = decode(read_bytes(path, MAX_BYTES), self.encoding, path, "text")
        return text.replace("\r\n", "\n").replace("\r", "\n")


@attrs.frozen
class Arrays:
    """Reads the arrays of an .npz file, or that of an .npy file under the name `pixel`."""

    def read(self, path: Path, wanted: Collection[str]) -> Contents:
        return read_arrays(path, lone="pixel")
