"""Draws frames of an arcade game: python draw.py frame.png [SEED]"""

import sys

import numpy as np
from PIL import Image

SPRITES = [
    "...#...#... ....###.... ..#######.. .##.###.##. ########### #.#.....#.# ..##...##..",
    "....###.... ..#######.. .#..###..#. .#########. ...#.#.#... ..#..#..#.. .#...#...#.",
    "#.........# ##..###..## .####.####. ..#######.. ....###.... ...##.##... ..##...##..",
]
SHIP = ".....#..... ....###.... .#..###..#. ########### ###.###.###"


def stamp(frame, sprite, x, y):
    pixels = np.array([[cell == "#" for cell in row] for row in sprite.split()])
    frame[y : y + pixels.shape[0], x : x + pixels.shape[1]] |= pixels


def draw(seed=0):
    rng = np.random.default_rng(seed)
    frame = np.zeros((160, 220), bool)
    left, top = rng.integers(4, 24, 2)
    for row, column in np.argwhere(rng.random((6, 11)) < 0.85):
        stamp(frame, SPRITES[row // 2], left + 17 * column, top + 14 * row)
    for x in (rng.integers(4, 200), 4, 19, 34):
        stamp(frame, SHIP, x, 150 if x in (4, 19, 34) else 134)
    frame[145] = True
    return frame


if __name__ == "__main__":
    Image.fromarray(draw(*map(int, sys.argv[2:]))).save(sys.argv[1], optimize=True)
