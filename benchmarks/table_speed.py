"""Reading a large CSV file beside pandas, and predicting in batch and by row beside boosting."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
from sklearn.ensemble import HistGradientBoostingClassifier

from common import data_folder, print_table
from ruleweave.sklearn import RuleClassifier
from ruleweave.tables.examples import read_examples

ROWS = 1_000_000


def seconds(work, repeats=1):
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def command(*words):
    """The CPU seconds of a command, and the most memory that any command has used, in MB."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "ruleweave", *words], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{used:.2f}", f"{after.ru_maxrss / 1024:.0f}"


def write_large(path):
    """Twenty columns of full-length floats, five of whole numbers and five of words."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for part in range(20):
            rows = ROWS // 20
            columns = {f"x{n}": random.normal(size=rows) for n in range(20)}
            columns |= {f"n{n}": random.integers(100, size=rows) for n in range(5)}
            columns |= {f"w{n}": random.choice(["red", "green", "blue"], rows) for n in range(5)}
            score = columns["x0"] + 2 * (columns["n0"] > 60) * (columns["w0"] == "red")
            columns["class"] = np.where(random.logistic(size=rows) < score, "yes", "no")
            options = pyarrow.csv.WriteOptions(include_header=not part)
            pyarrow.csv.write_csv(pyarrow.table(columns), file, options)


def commands(folder):
    large, model = folder / "large.csv", folder / "model.npz"
    write_large(large)
    rows = []
    for data in (data_folder() / "tables" / "heart.csv", large):
        runs = {
            "fit": [data, "--target", "class", "-o", model],
            "predict": [model, data, "-o", folder / "out.csv"],
        }
        if data != large:
            runs["evaluate"] = [data, "--target", "class"]
            for name, words in runs.items():
                command(name, *words)  # compiles
        rows += [[f"{name} {data.name}", *command(name, *words)] for name, words in runs.items()]
    print_table(["command", "CPU seconds", "peak MB so far"], rows)
    readers = lambda: read_examples(large, "class"), lambda: pd.read_csv(large)
    size = f"{large.stat().st_size / 1e6:.0f} MB"
    print_table(
        ["reading", "ours, s", "pandas, s"], [[size, *(f"{seconds(r):.1f}" for r in readers)]]
    )


def prediction(name):
    frame = pd.read_csv(data_folder() / "tables" / f"{name}.csv")
    classes = frame.pop("class")
    words = dict.fromkeys(frame.select_dtypes(exclude="number"), "category")
    ours = RuleClassifier().fit(frame, classes)
    boosting = HistGradientBoostingClassifier().fit(frame.astype(words), classes)
    many = frame.sample(ROWS, replace=True, random_state=0)
    array, coded = many.to_numpy(), many[:100_000].astype(words)
    ours.predict(array[:1])
    rates = [ROWS / seconds(lambda data=data: ours.predict_proba(data)) for data in (many, array)]
    rates.append(len(coded) / seconds(lambda: boosting.predict_proba(coded)))
    one = seconds(lambda: ours.predict(array[:1]), 2000)
    return [name, *(f"{rate / 1e6:.2f}" for rate in rates), f"{one * 1e6:.0f}"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder))
    header = ["million rows a second", "frame", "array", "boosting", "one row from an array, µs"]
    print_table(header, [prediction(name) for name in ("adult-train", "shuttle-train", "spambase")])


if __name__ == "__main__":
    main()
