"""Reading a large CSV file beside pandas, and predicting in batch and by row beside boosting."""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
from sklearn.ensemble import HistGradientBoostingClassifier

from common import data_folder, print_table
from ruleweave.sklearn import RuleClassifier
from ruleweave_plugins.tasks.classify.examples import read_examples

ROWS = 1_000_000
EXPERT = """
age < 25 -> over_50K : 2% @ weight 8
education_num > 12, hours_per_week > 45 -> over_50K : 60% @ weight 8
capital_gain > 7000 -> over_50K : 98%
"""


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
    ours.predict(array[:1])  # compiles
    rates = [ROWS / seconds(lambda data=data: ours.predict_proba(data)) for data in (many, array)]
    rates.append(len(coded) / seconds(lambda: boosting.predict_proba(coded)))
    return [name, *(f"{rate / 1e6:.2f}" for rate in rates)]


def one_row():
    frame = pd.read_csv(data_folder() / "tables" / "adult-train.csv")
    classes = frame.pop("class")
    models = {
        "default": RuleClassifier(),
        "default, with three expert's rules": RuleClassifier(rules=EXPERT),
        "the article's pipeline": RuleClassifier("reexpression", "naive-bayes"),
    }
    for name, model in models.items():
        predict = model.fit(frame, classes).predict
        rows = frame[:1].to_numpy(), frame[:1]
        predict(rows[0])
        yield [name, *(f"{seconds(partial(predict, row), 500) * 1e6:.0f}" for row in rows)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder))
    header = ["million rows a second", "frame", "array", "boosting"]
    print_table(header, [prediction(name) for name in ("adult-train", "shuttle-train", "spambase")])
    print_table(["µs for one row of adult", "array", "frame"], list(one_row()))


if __name__ == "__main__":
    main()
