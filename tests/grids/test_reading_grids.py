"""Images, texts and folders that once were misread."""

import logging

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from ruleweave import InputError, TableFile, find_patterns, load_patterns
from ruleweave_plugins.tasks.patterns.reading.inputs import Source, as_grids

PIXELS = np.random.default_rng(0).random((5, 7)) < 0.5


def pixels(data):
    return as_grids(data).arrays["pixel"][0]


@pytest.mark.parametrize("odd", [np.nan, -np.inf])
def test_one_odd_float_does_not_blank_an_image(tmp_path, odd):
    grey = PIXELS.astype(np.float32)
    grey[tuple(np.argwhere(~PIXELS)[0])] = odd
    Image.fromarray(grey).save(tmp_path / "a.tif")
    assert np.array_equal(pixels(tmp_path / "a.tif"), PIXELS)


def test_damaged_exif_data_does_not_hide_the_pixels(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png", exif=b"Exif\0\0not a TIFF header")
    assert np.array_equal(pixels(tmp_path / "a.png"), PIXELS)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_an_image_is_upright_from_its_path_and_from_pillow(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(PIXELS).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        for data in (tmp_path / name, image):
            assert np.array_equal(pixels(data), np.rot90(PIXELS, -1))


def test_what_is_left_out_is_said(tmp_path, caplog):
    caplog.set_level(logging.INFO, "ruleweave")
    frames = [Image.fromarray(each).convert("L") for each in (PIXELS, ~PIXELS)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    frames[0].save(tmp_path / "b.png")
    (tmp_path / "README").write_text("two images")
    assert len(as_grids(tmp_path)) == 2
    as_grids(np.array([[0, 1, -1]]))
    for words in ("left out 1 file(s)", "only the first frame", "1 negative cell(s)"):
        assert words in caplog.text


def test_a_text_in_another_encoding_is_read_once_it_is_named(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("one\r\nZoë".encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2: .* text:encoding"):
        as_grids(path)
    assert as_grids(TableFile(path, "text:cp1252")).texts == ("one\nZoë",)


def test_documents_come_from_any_table_and_a_marker_is_no_class(tmp_path):
    frame = pd.DataFrame({"tale": ["one", "two"], "kind": ["a", "NA"]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    documents, classes = Source(text="tale", target="kind").read(tmp_path / "a.xlsx")
    assert (documents.texts, classes) == (("one", "two"), ["a", ""])


def test_a_model_of_patterns_keeps_the_formats_of_a_table(tmp_path):
    find_patterns(pd.DataFrame({"x": ["1 kg", "9 kg"] * 9}, dtype=object)).save(tmp_path / "model")
    with pytest.raises(InputError, match="unit, kg"):
        load_patterns(tmp_path / "model").parse(pd.DataFrame({"x": ["900 g"]}))
