"""Draws tilted and shifted digits of 20 x 20 pixels: python draw.py digits.npz"""

import sys

import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIDE, ZOOM = 20, 4


def draw(digit, rng):
    image = Image.new("L", (SIDE * ZOOM, SIDE * ZOOM))
    font = ImageFont.load_default(rng.uniform(15, 20) * ZOOM)
    centre = tuple(ZOOM * (SIDE / 2 + rng.uniform(-2, 2, 2)))
    thickness = int(rng.integers(1, 4))
    ImageDraw.Draw(image).text(centre, str(digit), 255, font, "mm", stroke_width=thickness)
    return np.asarray(image.rotate(rng.normal(0, 10)).reduce(ZOOM)) > 127


if __name__ == "__main__":
    rng, digits = np.random.default_rng(0), np.arange(600) % 10
    np.savez_compressed(sys.argv[1], pixel=[draw(digit, rng) for digit in digits], digit=digits)
