import bz2
import io
import os
import random
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from limits import refusal
from ruleweave import InputError
from ruleweave_plugins.tasks.patterns.coding import range_coder
from ruleweave_plugins.tasks.patterns.compressed import compress, decompress
from ruleweave_plugins.tasks.patterns.reading.images import LOSSLESS

ROOT = Path(__file__).parents[2]
FRAME = ROOT / "examples/shapes/frame.png"
TALES = (ROOT / "examples/documents/tales.csv").read_bytes()[:3000]


def pixels_of(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("L")) > 0


def saved(image, form, **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


@given(st.lists(st.tuples(st.binary(max_size=4), st.integers(1, 90))))
def test_any_bytes_come_back(runs):
    data = b"".join(piece * times for piece, times in runs)
    assert decompress(packed := compress(data)) == data
    assert len(packed) <= len(data) + 8


@given(st.integers(0, 999), st.integers(1, 70), st.integers(1, 70), st.integers(1, 9))
def test_any_pixels_come_back(seed, height, width, period):
    rng = np.random.default_rng(seed)
    pixels = np.tile(rng.random((period, period)) < rng.random(), (70, 70))[:height, :width]
    pixels ^= rng.random(pixels.shape) < 0.01
    restored = decompress(compress(saved(Image.fromarray(pixels), "BMP")))
    assert np.array_equal(pixels_of(restored), pixels)


@given(st.integers(0, 999), st.integers(1, 65535))
def test_bits_come_back_in_about_their_entropy(seed, weight):
    bits = (np.random.default_rng(seed).integers(0, 65536, 1000) >= weight).astype(int).tolist()

    def code(coder, stream, given):
        return [range_coder.code_bit(coder[0], stream, weight, 65536, bit) for bit in given]

    stream = np.zeros(3000, np.uint8)
    code(writer := range_coder.start(stream, False), stream, bits)
    written = stream[: range_coder.finish(writer[0], stream)]
    assert code(range_coder.start(written, True), written, [0] * len(bits)) == bits
    cost = -np.log2(np.where(bits, 65536 - weight, weight) / 65536).sum()
    assert len(written) <= cost / 8 + 2


def test_a_repeat_is_found_however_far_back_it_lies():
    noise = random.Random(0).randbytes(70_000)
    assert decompress(packed := compress(noise * 4)) == noise * 4
    assert len(packed) < 1.5 * len(noise)


def test_what_does_not_compress_grows_by_eight_bytes():
    assert [len(compress(random.Random(0).randbytes(n))) - n for n in (0, 1, 5000)] == [8] * 3


def test_it_beats_png_and_bzip2(data):
    assert len(compress((data / "images/invaders.png").read_bytes())) < 920
    text = (data / "text/alice29.txt").read_bytes()
    assert len(compress(text)) < len(bz2.compress(text))


def test_an_image_that_is_more_than_one_bit_keeps_its_bytes():
    image = Image.open(FRAME)
    turned = Image.Exif()
    turned[0x0112] = 3
    for data in [
        saved(image.convert("L").point(lambda grey: grey // 2), "PNG"),
        saved(image, "PNG", transparency=0),
        saved(image, "PNG", exif=turned),
        saved(image, "GIF", save_all=True, append_images=[image.rotate(180)]),
        FRAME.read_bytes()[:300],
        FRAME.read_bytes() + TALES,
        saved(image, "PPM") * 2,
    ]:
        assert decompress(compress(data)) == data
    assert decompress(compress(FRAME.read_bytes(), exact_bytes=True)) == FRAME.read_bytes()


@pytest.mark.parametrize("form", LOSSLESS)
def test_an_image_is_restored_in_its_own_format(form):
    packed = compress(saved(Image.open(FRAME), form))
    assert len(packed) < 400
    assert Image.open(io.BytesIO(restored := decompress(packed))).format == form
    assert np.array_equal(pixels_of(restored), pixels_of(FRAME.read_bytes()))


def test_the_commands_say_when_a_file_is_treated_as_an_image(cli):
    assert "one-bit image" in cli("compress", FRAME, "a.rwz").output
    assert "one-bit image" in cli("decompress", "a.rwz", "a.bmp").output
    assert Image.open("a.bmp").format == "BMP"
    assert np.array_equal(pixels_of(Path("a.bmp").read_bytes()), pixels_of(FRAME.read_bytes()))


def test_nothing_is_overwritten_unasked_and_the_input_never(cli):
    Path("a").write_bytes(TALES)
    Path("b").write_text("mine")
    assert "--force" in cli("compress", "a", "b").output
    assert cli("compress", "a", "./a", "--force").exit_code == 1
    assert (Path("a").read_bytes(), Path("b").read_text()) == (TALES, "mine")
    assert cli("compress", "a", "b", "--force").exit_code == 0
    assert "--force" in cli("decompress", "b", "a").output


def test_a_cut_or_damaged_file_writes_nothing(cli):
    whole = compress(TALES)
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            with pytest.raises(InputError, match="cut short"):
                decompress(damaged)
    Path("a").write_bytes(whole[:-1])
    assert "a: the file is damaged" in cli("decompress", "a", "b").output
    assert not Path("b").exists()
    with pytest.raises(InputError, match="version 3 needs a newer"):
        decompress(sealed(b"RWZ\x30"))


@pytest.mark.parametrize("data", [TALES, FRAME.read_bytes()], ids=["text", "image"])
def test_damage_behind_a_good_checksum_is_refused_or_harmless(data):
    rng, whole = random.Random(0), compress(data)
    expected, refused = decompress(whole), 0
    for _ in range(150):
        body = bytearray(whole[:-4])
        body[rng.choice([4, 6, *range(8, len(body))])] = rng.randrange(256)
        try:
            assert decompress(sealed(bytes(body[: rng.choice([20, None, None])]))) == expected
        except InputError:
            refused += 1
    assert refused > 100


def test_sizes_past_the_limit_are_refused(tmp_path):
    (tmp_path / "a").write_bytes(sealed(b"RWZ\x11" + b"\xff" * 16))
    assert "limit of 64,000,000" in refusal("decompress", tmp_path / "a", tmp_path / "b")
    with (tmp_path / "large").open("wb") as file:
        file.truncate(64_000_001)
    assert "limit of 64 MB" in refusal("compress", tmp_path / "large", tmp_path / "b")


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_files_open(version):
    if version == 1:
        pytest.importorskip("constriction")
    stored = ROOT / "tests/stored"
    assert decompress((stored / f"text-{version}.rwz").read_bytes()) == TALES
    restored = decompress((stored / f"image-{version}.rwz").read_bytes())
    assert np.array_equal(pixels_of(restored), pixels_of(FRAME.read_bytes()))


@pytest.mark.parametrize("compression", ["raw", "group4"])
def test_a_tiff_is_read_quietly_and_what_follows_it_is_kept(capfd, compression):
    data = saved(Image.open(FRAME), "TIFF", compression=compression)
    assert len(compress(data)) < 400
    assert decompress(compress(data + TALES[:20])) == data + TALES[:20]
    assert capfd.readouterr().err.count("TIFFRead") == 0


@pytest.mark.parametrize("array", [np.zeros((40, 40), np.uint8), np.arange(99), np.eye(9)[::2]])
def test_any_buffer_comes_back_as_its_bytes(array):
    assert decompress(memoryview(compress(array))) == array.tobytes()


def test_plain_python_integers_decode_the_same_and_learning_needs_no_compiler():
    script = (
        "import sys, pathlib, ruleweave\n"
        "text, table = map(pathlib.Path, sys.argv[1:])\n"
        "assert ruleweave.find_patterns(table, max_expressions=2).parse(table).ranked\n"
        "sys.stdout.buffer.write(ruleweave.decompress(text.read_bytes()))"
    )
    files = [ROOT / "tests/stored/text-2.rwz", ROOT / "examples/logic/gates.csv"]
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script, *files], env=environment, capture_output=True
    )
    assert done.stdout == TALES, done.stderr
