"""Images as arrays of one bit a pixel, in which 1 is light."""

import functools
import io
import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageChops, ImageOps, ImageStat

from ruleweave.errors import InputError

MAX_PIXELS = 64_000_000
_READABLE = ("PNG", "PPM", "BMP", "GIF", "TIFF", "JPEG", "WEBP")
_HALF_BRIGHT = 128
Pixels = NDArray[np.bool_]


def open_image(data: bytes, formats: tuple[str, ...] = _READABLE) -> Image.Image:
    """The first frame of an image file. Its `info` says whether the file is "animated"."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=formats)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.info["animated"] = bool(getattr(image, "is_animated", False))
            image.info["turned"] = image.format == "TIFF" and is_turned(image)  # loading rights it
            image.load()
    except Image.DecompressionBombError:
        raise InputError(f"the image has more than the limit of {MAX_PIXELS:,} pixels") from None
    except MemoryError:
        raise
    except Exception:  # Pillow's decoders raise many kinds of error on a damaged file
        raise InputError("this is not an image that can be read, or it is damaged") from None
    return image


def is_turned(image: Image.Image) -> bool:
    """Whether an image's EXIF data says to turn or flip it. Damaged data says nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)
    except Exception:  # as for the decoders
        return False


def pixels_of(image: Image.Image) -> Pixels:
    """An upright image as an array over (y, x), cut into light and dark by its own contrast."""
    image.load()
    if is_turned(image):
        image = ImageOps.exif_transpose(image)
    if image.mode == "1" and not image.has_transparency_data:
        return np.asarray(image)
    image = _opaque(image)
    grey = np.asarray(image.convert("F" if image.mode.startswith(("I", "F")) else "L"))
    finite = grey[np.isfinite(grey)] if image.mode == "F" else grey
    darkest, lightest = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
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
        paper = "black" if ink.count[0] and ink.mean[0] >= _HALF_BRIGHT else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, paper), image)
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
