"""A picture of a parse: the image, with each top shape coloured where it occurs, and a key."""

import colorsys
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from ruleweave.files import replacing
from ruleweave.written import is_ours
from ruleweave_plugins.tasks.patterns.parse import WHITE_INK, Parse
from ruleweave_plugins.tasks.patterns.reading.inputs import DRAWING_MARK

_PAPER, _TEXT = (48, 48, 54), (235, 235, 235)
# The colours of pixels that are 0, 1 and missing, and are in none of the top shapes.
_ON_BLACK = np.array([(0, 0, 0), (125, 125, 125), _PAPER], np.uint8)
_ON_WHITE = np.array([(170, 170, 170), (255, 255, 255), _PAPER], np.uint8)
_SCENE = 760  # the side that a small scene is enlarged to
_MOST_SAMPLES = 64
_TILE_WIDTH, _TILE_HEIGHT, _CAPTION, _MARGIN = 170, 150, 40, 12
Colours = NDArray[np.uint8]


def draw_patterns(parse: Parse, path: Path, top: int = 15) -> None:
    """Write a PNG file. Of a stack of images, the first few are shown."""
    patterns = parse.ranked[:top]
    shown = parse.data.take(np.arange(min(len(parse.data), _MOST_SAMPLES)))
    pixels = shown.bits([WHITE_INK]).states()[0]
    on_white = np.sum(pixels == 1) > np.sum(pixels == 0)
    palettes = [_palette(rank, bool(on_white)) for rank in range(len(patterns))]
    scene = _scene(parse, (_ON_WHITE if on_white else _ON_BLACK)[pixels], palettes)
    rows = max(min(scene.height, _SCENE) // _TILE_HEIGHT, round(len(patterns) ** 0.5), 1)
    width = scene.width + -(-len(patterns) // rows) * _TILE_WIDTH + 3 * _MARGIN
    height = max(scene.height, min(rows, len(patterns)) * _TILE_HEIGHT) + 2 * _MARGIN
    page = Image.new("RGB", (width, height), _PAPER)
    page.paste(scene, (_MARGIN, _MARGIN))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(13)
    for rank, pattern in enumerate(patterns):
        column, row = divmod(rank, rows)
        x, y = scene.width + 3 * _MARGIN + column * _TILE_WIDTH, _MARGIN + row * _TILE_HEIGHT
        caption = f"{rank + 1}. saves {pattern.saves:,.0f} bits\nuses: {pattern.uses:,}"
        pen.text((x, y), caption, _TEXT, font)
        shape = Image.fromarray(palettes[rank][parse.shape(pattern.variable)])
        room = (_TILE_WIDTH - _MARGIN, _TILE_HEIGHT - _CAPTION - _MARGIN)
        page.paste(_fitted(shape, room, most=8), (x, y + _CAPTION))
    (notes := PngInfo()).add_text("Software", DRAWING_MARK)
    with replacing(path) as file:
        page.save(file, "PNG", compress_level=3, pnginfo=notes)


def picture_path(data: Path) -> Path:
    """NAME-patterns.png, with a number if that would replace anything but an earlier picture."""
    stem = f"{data.resolve().stem}-patterns"
    paths = (Path(f"{stem}-{n}.png" if n > 1 else f"{stem}.png") for n in itertools.count(1))
    return next(p for p in paths if not p.exists() or is_ours(p))


def _palette(rank: int, on_white: bool) -> Colours:
    """A shape's colours for 0, 1 and neither. The golden ratio keeps near ranks apart in hue."""
    hue, paler = rank * 0.618 % 1, rank % 3 * 0.2
    dark, light = ((1, 0.95 - paler), (0.15, 1)), ((0.75 - paler, 0.3), (0.75 - paler, 1))
    tones = dark if on_white else light  # each a saturation and a value
    zero, one = (np.multiply(colorsys.hsv_to_rgb(hue, *tone), 255) for tone in tones)
    return np.array([zero, one, _ON_WHITE[1] if on_white else _PAPER], np.uint8)


def _scene(parse: Parse, colours: Colours, palettes: Sequence[Colours]) -> Image.Image:
    """The images side by side, with the top shapes painted in."""
    for pattern, palette in zip(parse.ranked, palettes, strict=False):
        shape, places = parse.shape(pattern.variable), parse.positions(pattern.variable)
        image, y, x = places[places[:, 0] < len(colours)].T[:, :, None]
        rows, columns = np.nonzero(shape >= 0)
        colours[image, y + rows, x + columns] = palette[shape[rows, columns]]
    count, height, width, _ = colours.shape
    across = int(np.ceil(count**0.5))
    size = (across * (width + 1) - 1, -(-count // across) * (height + 1) - 1)
    sheet = Image.new("RGB", size, _PAPER)
    for index, each in enumerate(colours):
        row, column = divmod(index, across)
        sheet.paste(Image.fromarray(each), (column * (width + 1), row * (height + 1)))
    return _fitted(sheet, (max(_SCENE, sheet.width), max(_SCENE, sheet.height)), most=16)


def _fitted(image: Image.Image, room: tuple[int, int], most: int) -> Image.Image:
    """Enlarged by a whole factor, or shrunk, to fit the room."""
    scale = min(room[0] / image.width, room[1] / image.height, most)
    scale = int(scale) or scale
    size = (max(1, int(image.width * scale)), max(1, int(image.height * scale)))
    return image.resize(size, Image.Resampling.NEAREST)
