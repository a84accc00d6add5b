"""The default classifier beside boosted trees.

    python benchmarks/classifier.py [SET or CSV ...] [--business] [--large]

A set has five stratified folds, or its given split, and HistGradientBoosting is fitted beside it.
The business tables are compared with CatBoost's figures in `figures/business.csv`, beside the data
folder: three folds under 2,400 rows, and otherwise a stratified split that holds out 30%.
"""

import argparse
import resource
import warnings
from pathlib import Path
from statistics import geometric_mean, median

import attrs
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from common import data_folder, print_table
from ruleweave.compiled import cpu_seconds
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.evaluation import Evaluation
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.folds import splits
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.output.show import show
from ruleweave_plugins.tasks.classify.reading.frames import as_table

FLOOR = 0.01


@attrs.frozen
class Result:
    """Sums over the rows of one or more folds, and the mean CPU time of a fit."""

    loss: float
    errors: float
    rows: int
    seconds: float
    lines: int = 0

    @property
    def log_loss(self):
        return self.loss / self.rows


def test_rows(labels: Labels, folds: int) -> list[np.ndarray]:
    return [np.isin(np.arange(len(labels)), split.test) for split in splits(labels, folds, 0)]


def pooled(results):
    loss, errors, rows, seconds, lines = zip(*map(attrs.astuple, results), strict=True)
    return Result(sum(loss), sum(errors), sum(rows), np.mean(seconds), max(lines))


def read_frame(file):
    return pd.read_csv(file, keep_default_na=False, na_values=[""])


def labels_of(cells):
    classes, codes = np.unique(cells, return_inverse=True)
    return Labels(codes.astype(np.int32), len(classes))


def load(name):
    """The columns, the labels, and each fold's test rows."""
    folder = data_folder() / "tables"
    files = [Path(name)] if name.endswith(".csv") else [folder / f"{name}.csv"]
    if not files[0].exists():
        files = [folder / f"{name}-train.csv", folder / f"{name}-test.csv"]
    parts = [read_frame(file) for file in files]
    frame = pd.concat(parts, ignore_index=True)
    labels = labels_of(frame.pop("class"))
    if len(parts) == 2:
        return frame, labels, [np.arange(len(frame)) >= len(parts[0])]
    return frame, labels, test_rows(labels, 5)


def judged(proba, labels, seconds, lines=0):
    found, rows = Evaluation(proba, labels, ("",) * labels.classes), len(labels)
    return Result(found.log_loss * rows, found.error * rows, rows, seconds, lines)


def fit_ours(frame, labels, held):
    training, classes = frame[~held], tuple(map(str, range(labels.classes)))
    started = cpu_seconds()
    classifier = Learner().fit(Examples(as_table(training), labels.take(~held), classes))
    seconds = cpu_seconds() - started
    proba = classifier.proba(as_table(frame[held]))
    return judged(proba, labels.take(held), seconds, len(show(classifier).splitlines()))


def fit_peer(model, frame, labels, held):
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    training = frame[~held]
    started = cpu_seconds()
    model.fit(training, labels.codes[~held])
    seconds = cpu_seconds() - started
    proba = np.zeros((held.sum(), labels.classes))
    proba[:, model.classes_] = model.predict_proba(frame[held])
    return judged(proba, labels.take(held), seconds)


def boosting(frame, labels, folds):
    results = {}
    for fold, held in enumerate(folds):
        model = HistGradientBoostingClassifier(random_state=0)
        try:
            results[fold] = fit_peer(model, frame, labels, held)
        except ValueError as error:  # early stopping refuses a class of one row
            print(f"HistGradientBoosting failed on fold {fold}: {str(error)[:60]}")
    return results


def ratio(ours, theirs):
    return (ours + FLOOR) / (theirs + FLOOR)


def compare(names):
    rows, ratios = [], []
    for name in names:
        frame, labels, folds = load(name)
        fit_ours(frame.iloc[:, :2], labels, folds[0])  # imports are no part of a fit
        ours = [fit_ours(frame, labels, held) for held in folds]
        whole, results = pooled(ours), boosting(frame, labels, folds)
        theirs, same = pooled(results.values()), pooled(ours[fold] for fold in results)
        ratios.append((ratio(same.log_loss, theirs.log_loss), same.seconds / theirs.seconds))
        note = f" ({len(results)} of {len(folds)} folds)" * (len(results) < len(folds))
        row = [Path(name).stem, f"{whole.log_loss:.4f}", f"{whole.errors / whole.rows:.2%}"]
        row += [whole.lines, f"{whole.seconds:.3f}"]
        rows.append([*row, f"{theirs.log_loss:.4f}{note}", f"{theirs.seconds:.2f}"])
    print_table(["Set", "Log-loss", "Error", "Lines", "Fit s", "HGB", "HGB s"], rows)
    losses, times = map(geometric_mean, zip(*ratios, strict=True))
    print(f"Over HGB: log-loss + {FLOOR} {losses:.3f}, time {times:.2f}")


def business():
    figures = pd.read_csv(data_folder().parent / "figures" / "business.csv")
    rows, measures = [], []
    for peer in figures[figures.model == "catboost"].itertuples():
        frame = read_frame(data_folder() / "tables" / "business" / f"{peer.dataset}.csv")
        labels, places = labels_of(frame.pop(peer.target)), np.arange(len(frame))
        folds = test_rows(labels, 3)
        if len(frame) >= 2400:
            held = train_test_split(places, test_size=0.3, stratify=labels.codes, random_state=0)[1]
            folds = [np.isin(places, held)]
        if not rows:
            fit_ours(frame, labels, folds[0])  # imports are no part of a fit
        ours = pooled(fit_ours(frame, labels, held) for held in folds)
        loss = ratio(ours.log_loss, peer.log_loss)
        measures.append((loss, peer.fit_seconds / ours.seconds, ours.lines))
        row = [peer.dataset, f"{ours.log_loss:.4f}", peer.log_loss, f"{loss:.3f}", ours.lines]
        rows.append([*row, f"{ours.seconds:.2f}", peer.fit_seconds])
    print_table(["Set", "Log-loss", "CatBoost", "Ratio", "Lines", "Fit s", "CatBoost s"], rows)
    losses, speeds, lines = zip(*measures, strict=True)
    print(
        f"Over CatBoost: log-loss + {FLOOR} {geometric_mean(losses):.3f} (at worst "
        f"{max(losses):.3f}), {geometric_mean(speeds):.1f}x less time; median lines {median(lines)}"
    )


def copied_columns(name="german"):
    frame, labels, folds = load(name)
    tripled = pd.concat([frame.add_suffix(f"_{copy}") for copy in range(3)], axis=1)
    once, thrice = (pooled(fit_ours(f, labels, held) for held in folds) for f in (frame, tripled))
    print(f"{name}: log-loss {once.log_loss:.4f}; each column three times, {thrice.log_loss:.4f}")


def large(rows=1_100_000, held_out=100_000):
    """24 columns of numbers and 6 of text, with curves, interactions and noise."""
    random = np.random.default_rng(0)
    x = {f"x{i}": random.normal(size=rows) for i in range(24)}
    codes = random.integers(12, size=(6, rows), dtype=np.int8)
    score = x["x0"] + np.sin(2 * x["x1"]) + x["x2"] * x["x3"] + (codes[0] < 3) * x["x4"]
    score += 2 * ((x["x5"] > 0.5) & (x["x6"] < 0) & (codes[1] % 2 == 0)) + codes[2] / 6 - 1
    labels = Labels((random.logistic(size=rows) < score).astype(np.int32), 2)
    text = {
        f"t{i}": pd.Categorical.from_codes(c, list("abcdefghijkl")) for i, c in enumerate(codes)
    }
    frame, held = pd.DataFrame(x | text), np.arange(rows) < held_out
    del x
    ours = fit_ours(frame, labels, held)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    peer = boosting(frame, labels, [held])[0]
    print(
        f"{rows - held_out:,} rows x 30: log-loss {ours.log_loss:.4f} in {ours.seconds:.1f} s and "
        f"{peak:.2f} GB with the data; HGB {peer.log_loss:.4f} in {peer.seconds:.1f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="a CSV file needs a column named class")
    parser.add_argument("--business", action="store_true", help="only the business tables")
    parser.add_argument("--large", action="store_true", help="only fit a million made-up rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if options.large:
            large()
        elif options.business:
            business()
        else:
            stems = (file.stem for file in (data_folder() / "tables").glob("*.csv"))
            every = sorted({stem.removesuffix("-train").removesuffix("-test") for stem in stems})
            compare(options.sets or every)
            copied_columns()
