"""Image files as arrays of one bit a pixel, in which 1 is white."""

import io
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from ruleweave.errors import InputError
from ruleweave.files import read_bytes

MAX_PIXELS = 64_000_000
LOSSLESS = ("PNG", "PPM", "BMP", "GIF", "TIFF")  # a compressed file stores the index
_READABLE = (*LOSSLESS, "JPEG", "WEBP")
_MAX_IMAGE_BYTES = 256_000_000
_TRAILER_BYTES = 8
Pixels = NDArray[np.bool_]


def read_image(path: Path) -> Pixels:
    """An image of shape (y, x). Greys and colours count as white if they are over half bright."""
    try:
        image = _decode(read_bytes(path, _MAX_IMAGE_BYTES), _READABLE)
    except InputError as error:
        raise InputError(error.cause, path) from None
    if image.mode.startswith("I"):
        return np.asarray(image) >= 2**15
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image.convert("L")) >= 128


def one_bit_image(data: bytes) -> tuple[Pixels, str] | None:
    """The pixels and format, if the file is one upright frame of opaque black and white."""
    try:
        image = _decode(data, LOSSLESS)
    except InputError:
        return None
    modes = ("P", "L") if image.format == "GIF" else ("1", "P")  # L is a GIF's palette of greys
    if image.mode not in modes or image.has_transparency_data or image.info["frames"] > 1:
        return None
    if image.info["orientation"] != 1 or not _ends_with_image(data, str(image.format)):
        return None
    colours = image.convert("RGB").getcolors(2) if image.mode != "1" else []
    if colours is None or any(each not in ((0, 0, 0), (255, 255, 255)) for _, each in colours):
        return None
    return np.asarray(image.convert("L")) > 0, str(image.format)


def _ends_with_image(data: bytes, form: str) -> bool:
    """Whatever follows the image, such as another one, would be lost with its metadata."""
    if form == "PNG":
        return data.find(b"IEND") == len(data) - _TRAILER_BYTES
    try:
        _decode(data[:-_TRAILER_BYTES], (form,))
    except InputError:
        return True
    return False


def format_for(suffix: str) -> str | None:
    """The lossless format that a file's suffix names, if any."""
    form = Image.registered_extensions().get(suffix.lower()) if suffix else None
    return form if form in LOSSLESS else None


def image_file(pixels: Pixels, kind: str) -> bytes:
    """The bytes of a one-bit image in a lossless format."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, optimize=True)
    return file.getvalue()


def _decode(data: bytes, formats: tuple[str, ...]) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=formats)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.info["frames"] = 1 + bool(getattr(image, "is_animated", False))
            image.info["orientation"] = image.getexif().get(ExifTags.Base.Orientation, 1)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        raise InputError(f"the image has more than the limit of {MAX_PIXELS:,} pixels") from None
    except Exception:  # Pillow's decoders raise many kinds of error on a damaged file
        raise InputError("this is not an image that can be read, or it is damaged") from None
    return image
