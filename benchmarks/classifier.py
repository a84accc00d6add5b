"""The default classifier beside HistGradientBoosting and InterpretML's EBM.

    python benchmarks/classifier.py [SET or CSV ...] [--ebm FILE] [--large]

A set has five stratified folds, or its given split. A peer is compared on the folds that it
finished. EBM takes minutes a fit, so it runs only with --ebm, which keeps its results in FILE and
fits only the first fold of each set that is not there yet.
"""

import argparse
import json
import resource
import warnings
from pathlib import Path
from statistics import geometric_mean

import attrs
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from common import data_folder, print_table
from ruleweave.compiled import cpu_seconds
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.evaluation import Evaluation
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.reading.frames import as_table

FLOOR = 0.01


@attrs.frozen
class Result:
    """Sums over the rows of one or more folds, and the mean CPU time of a fit."""

    loss: float
    errors: float
    rows: int
    seconds: float
    rules: int = 0

    @property
    def log_loss(self):
        return self.loss / self.rows


def pooled(results):
    loss, errors, rows, seconds, rules = zip(*map(attrs.astuple, results), strict=True)
    return Result(sum(loss), sum(errors), sum(rows), np.mean(seconds), max(rules))


def load(name):
    """The columns, the labels, and each fold's test rows."""
    folder = data_folder() / "tables"
    files = [Path(name)] if name.endswith(".csv") else [folder / f"{name}.csv"]
    if not files[0].exists():
        files = [folder / f"{name}-train.csv", folder / f"{name}-test.csv"]
    parts = [pd.read_csv(file, keep_default_na=False, na_values=[""]) for file in files]
    frame = pd.concat(parts, ignore_index=True)
    classes, codes = np.unique(frame.pop("class"), return_inverse=True)
    labels = Labels(codes.astype(np.int32), len(classes))
    if len(parts) == 2:
        return frame, labels, [np.arange(len(frame)) >= len(parts[0])]
    return frame, labels, [labels.folds() == fold for fold in range(5)]


def judged(proba, labels, seconds, rules=0):
    found, rows = Evaluation(proba, labels, ("",) * labels.classes), len(labels)
    return Result(found.log_loss * rows, found.error * rows, rows, seconds, rules)


def fit_ours(frame, labels, held):
    training, classes = frame[~held], tuple(map(str, range(labels.classes)))
    started = cpu_seconds()
    classifier = Learner().fit(Examples(as_table(training), labels.take(~held), classes))
    seconds = cpu_seconds() - started
    proba = classifier.proba(as_table(frame[held]))
    return judged(proba, labels.take(held), seconds, len(classifier.model.rules))


def fit_peer(model, frame, labels, held, text_as):
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), text_as))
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
            results[fold] = fit_peer(model, frame, labels, held, "category")
        except ValueError as error:  # early stopping refuses a class of one row
            print(f"HistGradientBoosting failed on fold {fold}: {str(error)[:60]}")
    return results


def ebm(file, name, frame, labels, folds):
    if file is None:
        return {}
    kept = json.loads(file.read_text()) if file.exists() else {}
    if name not in kept:
        from interpret.glassbox import ExplainableBoostingClassifier

        result = fit_peer(ExplainableBoostingClassifier(n_jobs=1), frame, labels, folds[0], object)
        kept[name] = {0: attrs.asdict(result)}
        file.write_text(json.dumps(kept))
    return {int(fold): Result(**result) for fold, result in kept[name].items()}


def compare(names, ebm_file):
    rows, ratios = [], {"HGB": [], "EBM": []}
    for name in names:
        frame, labels, folds = load(name)
        fit_ours(frame.iloc[:, :2], labels, folds[0])  # imports are no part of a fit
        ours = [fit_ours(frame, labels, held) for held in folds]
        whole = pooled(ours)
        row = [Path(name).stem, f"{whole.log_loss:.4f}", f"{whole.errors / whole.rows:.2%}"]
        row += [whole.rules, f"{whole.seconds:.3f}"]
        peers = boosting(frame, labels, folds), ebm(ebm_file, name, frame, labels, folds)
        for peer, results in zip(ratios, peers, strict=True):
            if not results:
                row += ["", ""]
                continue
            theirs, same = pooled(results.values()), pooled(ours[fold] for fold in results)
            loss = (same.log_loss + FLOOR) / (theirs.log_loss + FLOOR)
            ratios[peer].append((loss, same.seconds / theirs.seconds))
            note = f" (ours {same.log_loss:.4f} on these {len(results)} of {len(folds)} folds)"
            row += [f"{theirs.log_loss:.4f}" + note * (len(results) < len(folds))]
            row += [f"{theirs.seconds:.2f}"]
        rows.append(row)
    header = ["Set", "Log-loss", "Error", "Most rules", "Fit s", "HGB", "HGB s", "EBM", "EBM s"]
    print_table(header, rows)
    for peer, pairs in ratios.items():
        if pairs:
            losses, times = zip(*pairs, strict=True)
            print(
                f"Over {peer}, {len(pairs)} sets: log-loss + {FLOOR} {geometric_mean(losses):.3f}, "
                f"time {geometric_mean(times):.4f} (at worst {max(times):.4f})"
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
    parser.add_argument("--ebm", type=Path)
    parser.add_argument("--large", action="store_true", help="only fit a million made-up rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if options.large:
            large()
        else:
            stems = (file.stem for file in (data_folder() / "tables").glob("*.csv"))
            every = sorted({stem.removesuffix("-train").removesuffix("-test") for stem in stems})
            compare(options.sets or every, options.ebm)
            copied_columns()
