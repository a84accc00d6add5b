"""Readers of images, texts and NumPy arrays."""

from ruleweave import Offer, hookimpl

_IMAGES = ".png .gif .bmp .pbm .pgm .ppm .pnm .tif .tiff .jpg .jpeg .webp"


@hookimpl
def ruleweave_readers() -> list[Offer]:
    home = f"{__name__}.readers"
    return [
        Offer("image", "An image, as one bit a pixel", f"{home}:Image", tuple(_IMAGES.split())),
        Offer("text", "A text, as its characters", f"{home}:Text"),
        Offer("arrays", "NumPy arrays", f"{home}:Arrays", (".npy", ".npz")),
    ]
