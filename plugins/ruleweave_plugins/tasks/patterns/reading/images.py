"""Image files as arrays of one bit a pixel, in which 1 is white."""

import functools
import io
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageChops, ImageOps, ImageStat

from ruleweave.errors import InputError
from ruleweave.files import read_bytes

MAX_PIXELS = 64_000_000
LOSSLESS = ("PNG", "PPM", "BMP", "GIF", "TIFF")  # a compressed file stores the index
_READABLE = (*LOSSLESS, "JPEG", "WEBP")
_MAX_IMAGE_BYTES = 256_000_000
_TRAILER_BYTES = 8
_HALF_BRIGHT, _PAPERS = 128, ("white", "black")
Pixels = NDArray[np.bool_]


def read_image(path: Path) -> Pixels:
    """The `pixels_of` an image file."""
    try:
        return pixels_of(_decode(read_bytes(path, _MAX_IMAGE_BYTES), _READABLE))
    except InputError as error:
        raise InputError(error.cause, path) from None


def pixels_of(image: Image.Image) -> Pixels:
    """An image as an array over (y, x), cut into light and dark by its own contrast."""
    if image.mode == "1" and not image.has_transparency_data:
        return np.asarray(image)
    image = _opaque(image)
    grey = np.asarray(image.convert("F" if image.mode.startswith(("I", "F")) else "L"))
    darkest, lightest = float(grey.min()), float(grey.max())
    if darkest == lightest:
        return np.full(grey.shape, lightest >= _HALF_BRIGHT)
    if image.mode == "RGB" and (figure := _off_the_background(image)) is not None:
        return figure if grey.mean(where=figure) > grey.mean(where=~figure) else ~figure
    return np.asarray(grey > (darkest + lightest) / 2)


def _opaque(image: Image.Image) -> Image.Image:
    """As grey or RGB. What is transparent becomes white, or black behind a light drawing."""
    if image.has_transparency_data and not image.mode.startswith("I"):
        image = image.convert("RGBA")
        ink = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
        is_light = ink.count[0] and ink.mean[0] >= _HALF_BRIGHT
        image = Image.alpha_composite(Image.new("RGBA", image.size, _PAPERS[bool(is_light)]), image)
    return image if image.mode.startswith(("1", "L", "I", "F")) else image.convert("RGB")


def _off_the_background(image: Image.Image) -> Pixels | None:
    """Where the colour is far from one that fills over half of the image, if one does.

    By brightness alone, blue sprites would vanish from a black screen that also has white ones.
    """
    background = Image.new("RGB", image.size, tuple(ImageStat.Stat(image).median))
    channels = ImageChops.difference(image, background).split()
    distance = np.asarray(functools.reduce(ImageChops.lighter, channels))
    if 2 * np.count_nonzero(distance) >= distance.size:
        return None
    return np.asarray(distance > distance.max() // 2)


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
    cut = data[:-_TRAILER_BYTES]
    try:
        if form == "TIFF":
            return _end_of_strips(cut) > len(cut)
        _decode(cut, (form,))
    except (InputError, OSError, UserWarning):
        return True
    return False


def _end_of_strips(tiff: bytes) -> int:
    """By the tags alone, because libtiff prints to the terminal when it meets a cut file."""
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", UserWarning)  # as Pillow reports a cut tag
        tags = Image.open(io.BytesIO(tiff), formats=["TIFF"]).getexif()
        starts = np.ravel(tags.get(ExifTags.Base.StripOffsets, 0))
        lengths = np.ravel(tags.get(ExifTags.Base.StripByteCounts, 0))
    return int(starts[-1]) + int(lengths[-1])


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
