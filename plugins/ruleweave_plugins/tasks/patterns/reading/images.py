"""Image files whose pixels say all that they show, so that they can be compressed as pixels."""

import io
import warnings

import numpy as np
from PIL import ExifTags, Image

from ruleweave.errors import InputError
from ruleweave_toolkit.images import Pixels, is_turned, open_image

LOSSLESS = ("PNG", "PPM", "BMP", "GIF", "TIFF")  # a compressed file stores the index
_TRAILER_BYTES = 8


def one_bit_image(data: bytes) -> tuple[Pixels, str] | None:
    """The pixels and format, if the file is one upright frame of opaque black and white."""
    try:
        image = open_image(data, LOSSLESS)
    except InputError:
        return None
    modes = ("P", "L") if image.format == "GIF" else ("1", "P")  # L is a GIF's palette of greys
    if image.mode not in modes or image.has_transparency_data or image.info["animated"]:
        return None
    if image.info["turned"] or is_turned(image):
        return None
    if not _ends_with_image(data, str(image.format)):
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
        open_image(cut, (form,))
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
