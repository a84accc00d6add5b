import random

import numpy as np
import pytest
from PIL import Image

from limits import refusal
from ruleweave import InputError
from ruleweave.grids.bits import MISSING
from ruleweave_plugins.tasks.patterns.reading.cells import as_cells
from ruleweave_plugins.tasks.patterns.reading.documents import Documents
from ruleweave_plugins.tasks.patterns.reading.inputs import Source, as_grids
from ruleweave_plugins.tasks.patterns.reading.rooms import parse_rooms

PIXELS = np.random.default_rng(0).random((5, 7)) < 0.5
VIEW = "##..#\n##..#\n##>.#\n#< ##\n     \n"
LOG = f"reset\nrunning.\n{VIEW}go left.\nrunning.\n{VIEW}idle.\ntime out.\n{VIEW}"
LOG += f"reset\nrunning.\n{VIEW}go up.\nescaped.\n{VIEW}"


def states(grids):
    return grids.bits(grids.variables).states()


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "1"), ("a.PNG", "RGBA"), ("a.gif", "P"), ("a.bmp", "RGB"), ("a.pgm", "L")],
)
def test_an_image_gives_the_same_pixels_however_it_is_saved(tmp_path, name, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / name)
    assert np.array_equal(states(as_grids(tmp_path / name)), [[PIXELS]])


def test_transparent_pixels_are_white_and_sixteen_bits_are_cut_at_half(tmp_path):
    ink = np.zeros((*PIXELS.shape, 4), np.uint8)
    ink[..., 3] = 255 * ~PIXELS
    Image.fromarray(ink).save(tmp_path / "ink.png")
    Image.fromarray(np.where(PIXELS, 60000, 900).astype(np.uint16)).save(tmp_path / "deep.png")
    assert np.array_equal(states(as_grids(tmp_path)), [[PIXELS, PIXELS]])


def test_subfolders_are_classes_and_smaller_images_are_padded(tmp_path):
    for name, pixels in [("big/a.png", PIXELS), ("small/b.png", PIXELS[:2])]:
        (tmp_path / name).parent.mkdir()
        Image.fromarray(pixels).save(tmp_path / name)
    (tmp_path / "big/.DS_Store").write_bytes(b"\xff")
    (tmp_path / "README").write_text("two images")
    grids, classes = Source().read(tmp_path)
    assert classes == ["big", "small"]
    assert (states(grids)[0, 1, 2:] == MISSING).all()


def test_rows_of_a_csv_file_are_images_or_documents(tmp_path):
    (tmp_path / "a.csv").write_text("a;b;Digit;c;d\n0;1;07;;1\n1;1;3;0;0\n")
    grids, classes = Source(shape=(2, 2), target="digit").read(tmp_path / "a.csv")
    assert classes == ["07", "3"]
    assert states(grids).tolist() == [[[[0, 1], [MISSING, 1]], [[1, 1], [0, 0]]]]
    assert Source(text="digit").read(tmp_path / "a.csv")[0].texts == ("07", "3")
    with pytest.raises(InputError, match="5 columns do not make the shape"):
        Source(shape=(2, 2)).read(tmp_path / "a.csv")


def test_arrays_hold_bits_or_categories_and_may_lack_axes():
    arrays = {"tile": [[0, 2, -1], [5, 2, 0]], "lit": [[255, 0, np.nan]] * 2, "move": ["up", ""]}
    cells = as_cells(arrays, ["game", "x"])
    names = ["tile=0", "tile=2", "tile=5", "lit", "move=up"]
    assert [variable.name for variable in cells.variables] == names
    assert cells.variables[-1].lacks == ("x",)
    assert states(cells)[[1, 3, 4], 0].tolist() == [[0, 1, -1], [1, 0, -1], [1, 1, 1]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.linspace(0, 1, 9).reshape(3, 3), "cut grey levels first"),
        (np.zeros((2, 2, 2, 2)), "name the `axes`"),
        (np.zeros((0, 4)), "with cells in them"),
        (__file__, "pass Path"),
        ({"a": np.zeros((2, 3)), "b": np.zeros((2, 4))}, "shapes do not agree"),
        ([[0, 1], [1]], "differ in shape"),
        (np.ones(3, complex), "numbers or text"),
    ],
)
def test_arrays_that_are_no_grid_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        states(as_grids(data))


def test_documents_are_kept_apart_and_unknown_characters_are_missing():
    alphabet = Documents(("aab",)).variables
    found = Documents(("ba", "", "😀a"), gap=1).bits(alphabet).states()
    assert found[0, 0].tolist() == [0, 1, -1, -1, -1, 1]


def test_a_log_gives_tiles_moves_and_endings_but_not_the_last_view():
    cells, endings = parse_rooms(LOG)
    assert endings == ["time out", "escaped"]
    assert cells.shape == (2, 2, 5, 5)
    assert cells.arrays["light"][0, 0, 3].tolist() == [0, 1, 1, 0, 0]
    assert cells.arrays["moveLeft"].ravel().tolist() == [1, 0, 0, MISSING]


def test_a_log_survives_an_editor(tmp_path):
    trimmed = "\r\n".join(line.rstrip() for line in LOG.replace("reset", "\nReset").split("\n"))
    (tmp_path / "log.txt").write_bytes(trimmed.encode("utf-8-sig"))
    assert np.array_equal(states(as_grids(tmp_path / "log.txt")), states(parse_rooms(LOG)[0]))


def test_a_damaged_log_is_refused_by_line_or_read():
    with pytest.raises(InputError, match="line 8: unknown move 'go lft"):
        parse_rooms(LOG.replace("left", "lft"))
    rng, lines = random.Random(0), LOG.split("\n")
    for _ in range(300):
        at = rng.randrange(len(lines))
        damaged = [*lines[:at], rng.choice([*lines, "#x#"]), *lines[at + rng.choice([0, 1, 99]) :]]
        try:
            assert len(states(parse_rooms("\n".join(damaged))[0])) == 8
        except InputError as error:
            assert error.line or "no turn" in error.cause


def test_a_damaged_image_is_refused_or_read(tmp_path):
    rng = random.Random(0)
    for name in ("a.png", "a.gif", "a.bmp", "a.tif", "a.pbm"):
        Image.fromarray(PIXELS).save(path := tmp_path / name)
        whole = path.read_bytes()
        for at in (rng.randrange(len(whole)) for _ in range(20)):
            path.write_bytes(whole[:at] + rng.choice([b"", b"\x11" + whole[at + 1 :]]))
            try:
                assert as_grids(path).kind == "image"
            except InputError as error:
                assert name in str(error)


def test_input_past_the_limits_is_refused(tmp_path):
    (tmp_path / "a.pbm").write_bytes(b"P4 9000 9000\n")
    assert "limit of 64,000,000 pixels" in refusal("patterns", tmp_path / "a.pbm")


SPARSE = np.random.default_rng(0).random((6, 8)) < 0.3


@pytest.mark.parametrize(
    ("name", "dark", "light", "kind"),
    [
        ("blue.png", (0, 0, 0), (0, 0, 255), np.uint8),
        ("pale.png", (255, 255, 0), (255, 255, 255), np.uint8),
        ("clear.png", (0, 0, 0, 0), (255, 255, 255, 255), np.uint8),
        ("mask.png", 0, 1, np.uint8),
        ("deep.png", 0, 255, np.uint16),
        ("float.tif", 0, 1, np.float32),
    ],
)
@pytest.mark.parametrize("pixels", [SPARSE, ~SPARSE])
def test_a_drawing_shows_in_any_colours(tmp_path, name, dark, light, kind, pixels):
    Image.fromarray(np.array([dark, light], kind)[pixels.astype(int)]).save(tmp_path / name)
    assert np.array_equal(states(as_grids(tmp_path / name)), [[pixels]])


def test_dark_sprites_show_beside_light_ones(tmp_path):
    colours = np.where(np.arange(8)[:, None] < 4, (0, 0, 200), (255, 255, 255))
    Image.fromarray((SPARSE[..., None] * colours).astype(np.uint8)).save(tmp_path / "a.png")
    assert np.array_equal(states(as_grids(tmp_path / "a.png")), [[SPARSE]])


def test_signs_are_a_bit():
    assert np.array_equal(states(as_cells(np.where(PIXELS, 1, -1))), [[PIXELS]])


def test_small_arrays_that_span_a_huge_grid_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", a=np.zeros((40_000, 1), bool), b=np.ones((1, 20_000), bool))
    assert "limit of 250,000,000" in refusal("patterns", tmp_path / "a.npz")


def test_a_colour_image_is_not_taken_for_a_stack():
    image = Image.fromarray((SPARSE[..., None] * (0, 0, 255)).astype(np.uint8))
    assert np.array_equal(states(as_grids(image)), [[SPARSE]])
    with pytest.raises(InputError, match="one colour image"):
        as_grids(np.asarray(image))
