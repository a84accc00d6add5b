"""Exported models beside `predict`: the largest difference, and rows a second in each engine.

Run: python benchmarks/export.py [TABLE.csv ...]. The target is the last column, or Status.
"""

import csv
import os
import sqlite3
import sys
import time
from pathlib import Path

import duckdb
import numpy as np

from ruleweave import Learner, export_model, read_examples


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def engines(model, path, header, rows):
    """For each engine, a function that gives the probabilities of the file's rows."""
    query, names = export_model(model, "sql"), {}
    exec(export_model(model, "python"), names)
    lite = sqlite3.connect(":memory:")  # every cell is text, as after its .import
    columns = ", ".join('"' + name.replace('"', '""') + '"' for name in header)
    lite.execute(f"CREATE TABLE data ({columns})")
    lite.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(header))})", rows)
    duck = duckdb.connect(config={"threads": 1})
    duck.read_csv(str(path)).to_table("data")  # it guesses the types
    records = [dict(zip(header, row, strict=True)) for row in rows]
    return {
        "SQLite": lambda: [row[1:] for row in lite.execute(query)],
        "DuckDB": lambda: [row[1:] for row in duck.sql(query).fetchall()],
        "Python": lambda: [list(names["predict"](row).values())[1:] for row in records],
    }


def main():
    folder = Path(os.environ.get("RULEWEAVE_DATA", ""), "tables/business")
    for path in list(map(Path, sys.argv[1:])) or sorted(folder.glob("*.csv")):
        with path.open(newline="") as file:
            header, *rows = csv.reader(file)
        examples = read_examples(path, "Status" if "Status" in header else header[-1])
        model = Learner().fit(examples.take(slice(0, None, 2)))  # the rest hold new levels
        expected, figures = model.proba(examples.table), []
        for name, run in engines(model, path, header, rows).items():
            found, seconds = timed(run)
            difference = np.abs(np.array(found, float) - expected).max()
            figures.append(f"{name} {difference:.0e}, {len(rows) / seconds:9,.0f} rows/s")
        print(f"{path.stem:10}", *figures, sep="   ", flush=True)


if __name__ == "__main__":
    main()
