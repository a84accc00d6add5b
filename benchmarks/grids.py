"""Classification on grids: python benchmarks/grids.py [PART...]"""

import runpy
import sys
from pathlib import Path

import numpy as np

from common import data_folder, print_table
from ruleweave.compiled import cpu_seconds
from ruleweave.options import fill
from ruleweave_plugins.tasks.patterns.classifier import GridLearner, fit_grids
from ruleweave_plugins.tasks.patterns.patterns import find_patterns
from ruleweave_plugins.tasks.patterns.reading.inputs import Source

EXAMPLES = Path(__file__).parents[1] / "examples"
BOOKS = ["text/alice29.txt", "text/plrabn12.txt"]


def timed(function, *arguments, **options):
    started = cpu_seconds()
    result = function(*arguments, **options)
    return result, f"{cpu_seconds() - started:.1f}"


def halved(cells):
    """As the author's program reads them: 16 x 16, a pixel set if two of its four are."""
    return cells.arrays["pixel"].reshape(-1, 16, 2, 16, 2).sum(axis=(2, 4)) >= 2


def article():
    """The article's way, which scores 0.130 and 0.612 in the author's C++."""
    source, folder = Source(shape=(32, 32), target="class"), data_folder() / "tables"
    (training, classes), (test, truth) = (
        source.read(folder / f"optdigits-{n}.csv") for n in ("train", "test")
    )
    rows, search = [], {"evidence": "cells", "threshold": 200, "prune": 80}
    for side, prepare in ((16, halved), (32, lambda cells: cells)):
        for count in (0, 80):
            data = prepare(training), classes, "knowledge:digits.relations"
            model = fit_grids(*data, max_expressions=count, **search)
            accuracy = np.mean(np.array(model.predict(prepare(test))) == truth)
            rows.append([f"{side} x {side}", count, f"{accuracy:.3f}"])
    print_table(["Digits, the article's way", "Expressions", "Test accuracy"], rows)


def digits():
    source, folder = Source(shape=(32, 32), target="class"), data_folder() / "tables"
    training, (test, truth) = (
        source.read(folder / f"optdigits-{n}.csv") for n in ("train", "test")
    )
    settings = {
        "no location, no expressions": {"max_expressions": 0},
        "no location, 80 expressions": {"max_expressions": 80},
        "no location, default": {},
        "4 x 4 zones": {"zones": 4},
    }
    rows = []
    for name, options in settings.items():
        model, seconds = timed(fit_grids, *training, "knowledge:digits.relations", **options)
        accuracy = np.mean(np.array(model.predict(test)) == truth)
        rows.append([name, len(model.patterns.language.expressions), f"{accuracy:.3f}", seconds])
    print_table(["Digits", "Expressions", "Test accuracy", "Fit (s)"], rows)


def documents():
    """Which of two books an 80-character passage is from, beside scikit-learn's bag of words."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    books = [" ".join((data_folder() / name).read_text().split()) for name in BOOKS]
    texts = [book[at : at + 80] for at in range(0, 120_000, 80) for book in books]
    classes, half = [0, 1] * (len(texts) // 2), len(texts) // 2
    fits = {
        "counts": fit_grids,
        "cells": lambda *data: fit_grids(*data, evidence="cells"),
        "words, MultinomialNB": make_pipeline(CountVectorizer(), MultinomialNB()).fit,
    }
    rows = []
    for name, fit in fits.items():
        model, seconds = timed(fit, texts[:half], classes[:half])
        accuracy = np.mean(np.array(model.predict(texts[half:])) == classes[half:])
        rows.append([name, f"{accuracy:.3f}", seconds])
    print_table(["Documents", "Test accuracy", "Fit (s)"], rows)


def rooms():
    plain = {"encoder": "reexpression:max_expressions=0", "predictor": "naive-bayes:temperature=1"}
    methods = {
        "ruleweave": {},
        "Naive Bayes on all tiles": {**plain, "evidence": "cells"},
        "Naive Bayes by place": {**plain, "zones": 5, "counts_encoder": "bins"},
    }
    methods["The same, tempered"] = {**methods["Naive Bayes by place"], "predictor": "naive-bayes"}
    rows = []
    for name, path in [("article's", data_folder()), ("ours", EXAMPLES)]:
        games, endings = Source().read(path / "rooms/games.txt")
        parse = find_patterns(games).parse(games)
        names = (parse.name(pattern.variable) for pattern in parse.ranked)
        print(name, next((r, n) for r, n in enumerate(names, 1) if n.startswith("wall")), "\n")
        for turns in (1, 3, 20):
            seen = games.first("turn", turns)
            found = (fill(GridLearner, m).cross_validate(seen, endings) for m in methods.values())
            rows.append([name, turns, *(f"{e.log_loss:.3f} / {e.error:.1%}" for e in found)])
    print_table(["Games", "Turns seen", *methods], rows)


def redundancy():
    systems = runpy.run_path(str(EXAMPLES / "redundancy/systems.py"))
    rows = []
    for level in systems["REDUNDANCIES"]:
        losses = systems["measure"](level, systems=20)
        ours = ", ".join(f"{loss:.3f}" for loss in losses.pop("re-expression"))
        rows.append([level, ours, *(f"{each[-1]:.3f}" for each in losses.values())])
    print_table(["Redundancy", f"re-expression at {systems['SAMPLES']}", *losses], rows)


if __name__ == "__main__":
    parts = (article, digits, documents, rooms, redundancy)
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
