import sqlite3
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from ruleweave import Learner, export_model, load_model, read_examples

STORED = Path(__file__).parents[1] / "stored"
ODD = 'it\'s "odd"; --\n\\'
WRITTEN = """
"the \\"class\\"" is target {low, "o'clock", "high\\n--"}
a is number; b is number; when is date; "it's \\"odd\\"; --\\n\\\\" is text; code is text
ratio = a / b
low as "o'clock" costs 3
-> low += 0.2
a from -1 to 2 -> low += 1, "o'clock" -= 2 @ averaged
a from 1 to 0, b from 0 to 3 -> "o'clock" += 1.5 @ averaged
ratio > 0.5, ratio != 1 -> low -= 0.7
(a + b) * 2 <= 1 -> low += 0.3
a not in {0, 1}, b is present -> "high\\n--" += 0.4
b is missing -> low += 0.9
a = 2, b in {1, 2} -> low += 900
when > "2024-02-29T12:00:00", when <= 2024-03-01 -> low += 2
when from 1969-12-01 to 2100-03-01 -> "high\\n--" += 3
"it's \\"odd\\"; --\\n\\\\" in {"d'oh", Red}, a > 0 -> low += 1 @ averaged
"it's \\"odd\\"; --\\n\\\\" != Red -> "high\\n--" += 0.6
code = 007 -> low -= 1; code is missing -> low += 0.1
a > 0 -> low : 30% @ weight 10 rows 30
a > 1 -> "o'clock" : 60%; a > 1 -> low : 10%
a > 1, b < 1 -> "high\\n--"
b > 2 -> low : 1/2 @ weight 5 rows 5
a had {-1: 10, 0.5: 30, 2: 10}
"it's \\"odd\\"; --\\n\\\\" had {"d'oh": 10, Red: 20, blue: 30}
code had {007: 5, 12: 5}
"""


def in_sqlite(model, frame):
    with sqlite3.connect(":memory:") as database:
        frame.to_sql("data", database)
        return pd.read_sql(export_model(model, "sql"), database)


def in_duckdb(model, frame):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("data", frame)
        return database.sql(export_model(model, "sql")).df()


def in_python(model, frame):
    names = {}
    exec(export_model(model, "python"), names)
    return pd.DataFrame(map(names["predict"], frame.to_dict("records")))


ENGINES = pytest.mark.parametrize("engine", [in_sqlite, in_duckdb, in_python])


def check(engine, model, frame, given=None):
    found = engine(model, frame if given is None else given)
    assert list(found) == ["prediction", *(f"p({name})" for name in model.classes)]
    assert found.iloc[:, 1:].to_numpy(float) == pytest.approx(model.proba(frame), abs=1e-9)
    assert found.prediction.tolist() == model.predict(frame)


@pytest.fixture(scope="module")
def unseen(loans):
    """Loans with blanks and new levels in every column."""
    frame = loans[:200].drop(columns="outcome").copy()
    frame.loc[::7, "security"] = "boat"
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.15)


@ENGINES
def test_every_kind_of_line_is_exported(engine, tmp_path):
    (tmp_path / "m.rules").write_text(WRITTEN)
    random = np.random.default_rng(0)
    moments = ["2024-02-29 12:00:00", "2024-02-29 12:00:01", "2024-03-01", "1970-01-15", None]
    cells = {
        "a": [-2, -0.5, 0, 0.25, 1, 1.5, 2, 3, np.nan],
        "b": [0, 0.25, 1, 2, 4, np.nan],
        "when": pd.to_datetime(moments, format="ISO8601"),
        ODD: ["d'oh", "Red", " RED", "blue", "new", "", None],
        "code": ["007", "7", "12.0", "8", None],
    }
    frame = pd.DataFrame({name: random.choice(own, 600) for name, own in cells.items()})
    check(engine, load_model(tmp_path / "m.rules"), frame)


@ENGINES
@pytest.mark.parametrize("name", ["model-1.npz", "model-1.rules"])
def test_stored_models_are_exported(engine, name, unseen):
    check(engine, load_model(STORED / name), unseen)


@ENGINES
def test_a_fitted_model_reads_typed_cells_and_text_alike(engine, loans_csv, unseen):
    rules = "age > 60 -> bad : 30% @ weight 20; age < 20, income > 40 -> good : 99%"
    model = Learner(rules=rules, costs={"bad": 3}).fit(read_examples(loans_csv, "outcome"))
    check(engine, model, unseen)
    texts = unseen.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
    check(engine, model, unseen, texts)


@ENGINES
def test_infinite_cells_are_exported(engine, unseen):
    frame = unseen[:2].assign(age=[float("inf"), float("-inf")])
    check(engine, load_model(STORED / "model-1.npz"), frame)


@ENGINES
def test_a_long_model_is_within_the_databases_limits(engine, tmp_path):
    lines = [f"x > {n} -> a += 0.002, b -= 0.001" for n in range(1100)]
    (tmp_path / "m.rules").write_text("\n".join(["y is target {a, b, c}; x is number", *lines]))
    check(engine, load_model(tmp_path / "m.rules"), pd.DataFrame({"x": [-1, 300.5, 2500]}))


def test_a_cell_that_cannot_be_read_gets_no_prediction(unseen):
    model = load_model(STORED / "model-1.npz")
    frame = unseen[:6].assign(age=["1,234", "20-30", "1.234.567", "+3e-1", "NA", "-inf"])
    for engine in (in_sqlite, in_duckdb):
        assert engine(model, frame).prediction.isna().tolist() == [True] * 3 + [False] * 3
    with pytest.raises(ValueError, match="'1,234' in the column 'age'"):
        in_python(model, frame)
    with pytest.raises(Exception, match="no such column"):
        in_sqlite(model, frame.drop(columns="security"))


def test_a_local_format_is_named_at_export(tmp_path, caplog):
    lines = 'y is target {a, b}; x is date "day first"; x > 2020-01-01 -> a += 1'
    (tmp_path / "m.rules").write_text(lines)
    export_model(load_model(tmp_path / "m.rules"), "sql")
    assert "'x' as: day first" in caplog.text


def test_duckdb_may_read_yes_and_no_as_truths(tmp_path):
    (tmp_path / "m.rules").write_text(
        "y is target {a, b}; x is text; x in {no, yes} -> a += 1\nx = yes -> a += 1"
    )
    model, frame = load_model(tmp_path / "m.rules"), pd.DataFrame({"x": ["yes", "no"]})
    check(in_duckdb, model, frame, frame == "yes")


def test_the_command_writes_code_that_runs_alone(cli, loans):
    model = STORED / "model-1.npz"
    query = cli(
        "export", model, "--to", "sql", "--table", "main.my loans", "--keep", "index"
    ).stdout
    with sqlite3.connect(":memory:") as database:
        loans[::-1].to_sql("my loans", database)
        found = pd.read_sql(query, database).set_index("index").sort_index()
    assert found.prediction.tolist() == load_model(model).predict(loans)
    assert cli("export", model, "--to", "python", "-o", "scoring.py").exit_code == 0
    row = loans[:1].astype(str).to_dict("records")[0]
    script = f"from scoring import predict; print(predict({row})['prediction'])"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
    assert printed.strip() == found.prediction[0]
    refused = cli("export", STORED / "model-1-pipeline.npz", "--to", "sql")
    assert (refused.exit_code, "cannot be exported" in refused.stderr) == (1, True)
