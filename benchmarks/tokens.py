"""Tokens, pages and compression beside their peers: python benchmarks/tokens.py [PART...] [FILE...]

The code is the Python source that is installed here, and the page, sprites and log are generated.
Each FILE is measured as a further text. The peers are `tokenizers` below 1.0, which has the
trainers, and jbigkit's `pbmtojbg`. Peak memory is that of a fresh process, imports included.
"""

import bz2
import gzip
import io
import lzma
import multiprocessing
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from common import data_folder, print_table
from ruleweave import compress, decompress, find_patterns

os.environ["RAYON_NUM_THREADS"] = "1"
HELD_OUT = 200_000
FILES = [Path(word) for word in sys.argv[1:] if Path(word).is_file()]


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - started


def book(name):
    return (data_folder() / "text" / name).read_text()


def code(length):
    texts, total = [], 0
    for folder in (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")):
        for path in sorted(Path(folder).rglob("*.py")):
            if total < length and "site-packages" not in path.relative_to(folder).parts:
                texts.append(path.read_bytes().decode(errors="replace"))
                total += len(texts[-1])
    return "".join(texts)[:length]


def web_log(lines):
    rng, words = np.random.default_rng(1), book("alice29.txt").split()
    hosts = [".".join(map(str, rng.integers(1, 255, 4))) for _ in range(300)]
    pages = ["/".join(rng.choice(words[:5000], 2)) for _ in range(500)]
    return "".join(
        f'{hosts[user]} - - [{time.asctime(time.gmtime(second))}] "GET /{pages[page]} HTTP/1.1" '
        f'{status} {size} "Mozilla/5.0 (X11; Linux x86_64) Firefox/{100 + user % 11}.0"\n'
        for second, user, page, status, size in zip(
            np.cumsum(rng.integers(0, 4, lines)),
            rng.zipf(1.3, lines) % 300,
            rng.zipf(1.3, lines) % 500,
            rng.choice([200, 200, 200, 304, 404], lines),
            rng.integers(100, 9999, lines),
            strict=True,
        )
    )


def page(height=3300):
    """A4 at 300 dots an inch, full of text."""
    image = Image.new("1", (2480, height), 1)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(30)
    for row, line in enumerate(textwrap.wrap(book("alice29.txt")[:30_000], 160)[: height // 39]):
        pen.text((100, 20 + 37 * row), line, 0, font)
    return np.asarray(image)


def sprites():
    rng, pixels = np.random.default_rng(1), np.zeros((2830, 2830), bool)
    halves = rng.random((12, 12, 8)) < 0.5
    kinds = np.concatenate([halves, halves[:, :, ::-1]], axis=2)
    for y, x in 28 * np.argwhere(rng.random((100, 100)) < 0.8):
        top, left = y + rng.integers(12), x + rng.integers(8)
        pixels[top : top + 12, left : left + 16] = kinds[rng.integers(12)]
    return pixels


def saved(pixels, form):
    Image.fromarray(pixels).save(file := io.BytesIO(), form)
    return file.getvalue()


def megabytes(field):
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1000


def _alone(path, options):
    function = find_patterns if options is not None else lambda path: compress(path.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        (small := Path(folder, "small" + path.suffix)).write_bytes(
            saved(np.eye(40, dtype=bool), "PNG") if path.suffix == ".png" else b"warm up " * 99
        )
        function(small)
    before = megabytes("VmRSS")
    result, seconds = timed(function, path, **options or {})
    expressions = 0 if options is None else len(result.language.saves)
    return expressions, seconds, megabytes("VmHWM"), megabytes("VmHWM") - before


def alone(data, options):
    """Expressions, seconds, peak MB and added MB, to find patterns or (with None) to compress."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.txt" if isinstance(data, str) else "a.png")
        path.write_bytes(data.encode() if isinstance(data, str) else saved(data, "PNG"))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_alone, path, options).result()


def entropy(tokens, text):
    counts = np.array(list(Counter(tokens).values()))
    return counts @ np.log2(counts.sum() / counts) / len(text.encode())


def their_tokenizer(text, size):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer, split = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel
    tokenizer.pre_tokenizer = split(add_prefix_space=False, use_regex=False)
    options = {"vocab_size": size, "initial_alphabet": split.alphabet(), "show_progress": False}
    tokenizer.train_from_iterator(text.splitlines(keepends=True), trainers.BpeTrainer(**options))
    return tokenizer


def tokenizer():
    """Both files are read by `tokenizers`, and have the same size of vocabulary."""
    import json

    from tokenizers import Tokenizer

    from ruleweave_plugins.tasks.patterns.output.tokenizer import as_tokenizer

    texts = {"code": code(5_000_000 + HELD_OUT), "plrabn12.txt": book("plrabn12.txt")}
    texts |= {path.name: path.read_text()[: 5_000_000 + HELD_OUT] for path in FILES}
    rows = []
    find_patterns("warm up " * 99)
    for name, text in texts.items():
        held = min(HELD_OUT, len(text) // 10)
        training, test = text[:-held], text[-held:]
        for size in (8000, 32_000) if len(training) > 2_000_000 else (2000,):
            model, seconds = timed(find_patterns, training, max_expressions=size)
            ours = Tokenizer.from_str(json.dumps(as_tokenizer(model.language)))
            theirs, their_seconds = timed(their_tokenizer, training, ours.get_vocab_size())
            bits = [entropy(each.encode(test).ids, test) for each in (ours, theirs)]
            speed = f"{seconds:.2f} / {their_seconds:.2f}: {their_seconds / seconds:.1f}x"
            quality = f"{bits[0]:.3f} / {bits[1]:.3f}: {bits[0] / bits[1] - 1:+.1%}"
            rows.append([name, f"{len(training):,}", len(model.language.saves), speed, quality])
    header = ["Text", "Characters", "Tokens", "Seconds, ours / BPE", "Held-out bits a byte"]
    print_table(header, rows)


def large():
    text = code(50_000_000)
    cases = {
        "5 MB of code": (text[:5_000_000], {"max_expressions": 32_000}),
        f"{len(text) / 1e6:.0f} MB of code": (text, {"max_expressions": 32_000}),
        "A page of 8 megapixels": (page(), {}),
    }
    rows = [[name, *(round(x, 1) for x in alone(*case)[:3])] for name, case in cases.items()]
    print_table(["Data", "Expressions", "Seconds", "Peak MB"], rows)


def growth():
    text, rows = code(5_000_000), []
    pairs = {"0.5 to 5 MB": (text[:500_000], text), "0.8 to 8 megapixels": (page(330), page())}
    for name, pair in pairs.items():
        for work, options in (("find_patterns", {}), ("compress", None)):
            small, big = (alone(data, options) for data in pair)
            rows.append([name, work, *(f"{big[i] / small[i]:.1f}x" for i in (1, 2, 3))])
    print_table(["Ten times the data", "Work", "Time", "Peak memory", "Added memory"], rows)


def compression():
    text, log, poem = code(5_000_000), web_log(40_000), book("plrabn12.txt")
    texts = {
        "prose": [book("alice29.txt")[-50_000:], book("alice29.txt"), poem],
        "code": [text[-50_000:], text[-500_000:], text],
        "log": [log[:50_000], log[:500_000], log[:5_000_000]],
    }
    files = [(name, each.encode()) for name, sizes in texts.items() for each in sizes]
    rows = []
    decompress(compress(b"warm up " * 99))
    for name, data in files + [(path.name, path.read_bytes()) for path in FILES]:
        packed, packing = timed(compress, data)
        restored, unpacking = timed(decompress, packed)
        assert restored == data
        sizes = [data, packed, bz2.compress(data), lzma.compress(data), gzip.compress(data)]
        rows.append([name, *(f"{len(s):,}" for s in sizes), f"{packing:.1f}", f"{unpacking:.1f}"])
    print_table(
        ["Text", "Bytes", "Ours", "bzip2", "xz", "gzip", "Compress (s)", "Restore (s)"], rows
    )


def images():
    screen = np.asarray(Image.open(data_folder() / "images/invaders.png").convert("1"))
    shades = np.add.outer(np.linspace(0, 127, 1000), np.linspace(0, 127, 1000)).astype(np.uint8)
    cases = {"page": page(), "sprites": sprites(), "invaders": screen}
    cases["page, 1 pixel in 1,000 flipped"] = cases["page"] ^ (
        np.random.default_rng(1).random(cases["page"].shape) < 0.001
    )
    cases["dithered shades"] = np.asarray(Image.fromarray(shades).convert("1"))
    rows = []
    for name, pixels in cases.items():
        packed, seconds = timed(compress, pbm := saved(pixels, "PPM"))
        assert decompress(packed) == pbm
        jbig = "not installed"
        if shutil.which("pbmtojbg"):
            run = subprocess.run(["pbmtojbg", "-q"], input=pbm, capture_output=True, check=True)
            jbig = f"{len(run.stdout):,}"
        png = len(saved(pixels, "PNG"))
        rows.append([name, f"{len(packed):,}", jbig, f"{png:,}", f"{seconds:.1f}"])
    print_table(["Image", "Ours", "JBIG", "PNG", "Compress (s)"], rows)


if __name__ == "__main__":
    parts = (tokenizer, large, growth, compression, images)
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
