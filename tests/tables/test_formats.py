"""What training settles about a column, and how later tables are read by it."""

import logging
import random
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ruleweave import InputError, Learner, TableFile, assess, load_model, read_examples, save_model
from ruleweave.sklearn import RuleClassifier
from ruleweave.tables.conditions import Condition, days
from ruleweave.tables.formats import Format
from ruleweave_plugins.tasks.classify.reading.files import read_sheet
from ruleweave_plugins.tasks.classify.reading.frames import as_table, widened
from ruleweave_plugins.tasks.classify.reading.leaks import is_identifier
from ruleweave_plugins.tasks.classify.saving.rule_file import to_rules
from ruleweave_plugins.tasks.classify.weights import as_counts

AMOUNTS = [100.25 + 37 * (n * 53 % 120) for n in range(120)]
BIRTHS = [date(1940, 1, 1) + timedelta(181 * (n * 53 % 120)) for n in range(120)]


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def day(*parts):
    return days(pd.Timestamp(*parts).to_pydatetime())


@pytest.fixture(autouse=True)
def messages(caplog):
    caplog.set_level(logging.INFO, "ruleweave")


@pytest.fixture
def write(tmp_path):
    """Write columns as a file of semicolons."""

    def write(name="data.csv", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / name).write_text("".join(";".join(map(str, r)) + "\n" for r in rows), "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def later(write):
    """Train on one column, and read other cells by what that settled."""

    def later(trained, cells, **formats):
        table = read_examples(write(x=trained, y=("ab" * 999)[: len(trained)]), "y").table
        file = TableFile(write("new.csv", x=cells, z=["?"] * len(cells)), formats=formats)
        return read_sheet(file, ["x"]).table(table.kinds, table.formats)["x"].values.tolist()

    return later


GERMAN = list(map(german, AMOUNTS))
KILOS = [f"{each} kg" for each in AMOUNTS]
DAY_FIRST = [f"{each:%d/%m/%Y}" for each in BIRTHS]


@pytest.mark.parametrize(
    ("trained", "cells", "meant"),
    [
        (GERMAN, ["4.500", "3.200"], [4500, 3200]),
        (GERMAN, ["4,500"], [4.5]),
        (GERMAN, ["4.5", "1234.56"], [4.5, 1234.56]),
        (AMOUNTS, ["4.500"], [4.5]),
        (AMOUNTS, ["4,5", "084"], [4.5, 84]),
        (KILOS, ["90 kg", "12"], [90, 12]),
        (DAY_FIRST, ["03/04/1950", "1950-04-03", "3 Apr 1950"], [day(1950, 4, 3)] * 3),
        (DAY_FIRST, ["03/04/50", "03/04/01"], [day(1950, 4, 3), day(2001, 4, 3)]),
        ([f"{each:%m/%d/%y}" for each in BIRTHS], ["03/04/41"], [day(1941, 3, 4)]),
    ],
)
def test_a_later_file_is_read_as_training_was(later, trained, cells, meant):
    assert later(trained, cells) == meant


@pytest.mark.parametrize(
    ("trained", "cells", "message"),
    [
        (KILOS, ["90 kg", "900 g"], "line 3: '900 g' .* unit, kg"),
        (AMOUNTS, ["900 g"], "has a unit"),
        ([f"{n}%" for n in AMOUNTS], ["0.05"], "unit, %"),
        (GERMAN, ["3.25", "4.500"], "line 3: '4.500' .* thousands mark"),
        (AMOUNTS, ["4,500"], "thousands mark"),
        (AMOUNTS, ["12", "twelve"], "line 3: 'twelve' .* not a number"),
        (DAY_FIRST, ["03/04/1950", "04/13/1950"], r"line 3: .* not a date \(day first\)"),
        (BIRTHS, ["03/04/1950"], "day first or month first"),
        (["1900-01-01", "2020-01-01"], ["3 Apr 10"], "two centuries"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused(later, trained, cells, message):
    with pytest.raises(InputError, match=message):
        later(trained, cells)


def test_the_user_overrides_what_training_settled(later):
    assert later(DAY_FIRST, ["04/13/1950"], x="month first") == [day(1950, 4, 13)]
    assert later(AMOUNTS, ["$4,500"], x="decimal comma, unit $") == [4.5]
    with pytest.raises(InputError, match="the model reads the column 'x' as number"):
        later(AMOUNTS, ["1"], x="text")


@pytest.mark.parametrize(
    ("cells", "message", "setting", "first"),
    [
        (["21-02-08", "20-01-01"], "day first or year first", "year first", day(2021, 2, 8)),
        (["1.234", "2.500"], "thousands mark", "decimal comma", 1234),
        (["084", *range(100, 9000, 77)], "'084' .* leading zero", "number", 84),
        ([f"1 May {n:02}" for n in range(100)], "centuries", "years 1900 to 1999", day(1900, 5, 1)),
    ],
)
def test_a_tie_is_refused_until_it_is_set(write, cells, message, setting, first):
    path = write(x=cells, y=("ab" * 99)[: len(cells)])
    with pytest.raises(InputError, match=f"line 2: .*{message}.*--format"):
        read_examples(path, "y")
    assert read_examples(TableFile(path, formats={"X": setting}), "y").table["x"].values[0] == first


def test_each_guess_is_said_in_one_line(write, caplog):
    zips = [f"{n % 30 * 500:05}" for n in range(120)]
    read_examples(write(a=GERMAN, b=GERMAN, c=DAY_FIRST, d=zips, y="ab" * 60), "y")
    assert caplog.messages[:3] == [
        "Read 'a', 'b' as numbers (decimal comma).",
        "Read 'c' as dates (day first, years 1940 to 1998).",
        "Read 'd' as text, since the digits look like codes.",
    ]


def test_model_files_and_rule_files_keep_the_formats(write, tmp_path):
    sizes = ["large" if each > 2000 else "small" for each in AMOUNTS]
    model = Learner().fit(read_examples(write(x=GERMAN, y=sizes), "y"))
    save_model(model, tmp_path / "model.npz")
    (tmp_path / "model.rules").write_text(to_rules(model), "utf-8")
    for name in ("model.npz", "model.rules"):
        assert load_model(tmp_path / name).predict(write(x=["4.500", "4,5"])) == ["large", "small"]


def test_a_format_reads_back_from_its_words():
    for form in (Format(), Format(",", "€", (-0.5, 2e20)), Format(order="mdy", years=(900, 2001))):
        assert Format.parse(str(form)) == form
    with pytest.raises(InputError, match=r"'dmy' is no part of a format.*'day first'"):
        Format.parse("dmy")


def test_a_model_without_formats_reads_short_years_as_strptime_does(write):
    table = read_sheet(write(x=["15.01.24", "03.02.70"])).table({"x": "date"}, {})
    assert table["x"].values.tolist() == [day(2024, 1, 15), day(1970, 2, 3)]


def test_under_one_column_an_empty_line_is_a_row(write, tmp_path):
    pd.DataFrame({"x": [100, None, 4000, 5]}).to_excel(tmp_path / "a.xlsx", index=False)
    for path in (write(x=[100, "", 4000, 5]), tmp_path / "a.xlsx"):
        values = read_sheet(path).column("x", "number").values
        assert np.array_equal(values, [100, np.nan, 4000, 5], equal_nan=True)


def test_drift_is_reported_in_one_line_a_column(loans, caplog):
    model = Learner().fit(read_examples(loans, "outcome"))
    caplog.clear()
    model.predict(loans)
    assert not caplog.messages
    model.predict(loans.replace({"none": "no-security"}).assign(months=loans.months * 1000))
    far, new = caplog.messages
    assert far.startswith("100% of the values in the column 'months' are far outside")
    share = f"{(loans.security == 'none').mean():.1%}"
    assert new.startswith(share) and "'no-security'" in new
    model.predict(loans.assign(months=loans.months / 1000))
    assert "'months' are far outside" in caplog.messages[-1]


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["250.1", "250.10"] * 30, ("250.1", "250.10")),
        (["12345678901234567", "12345678901234568"] * 30, None),
        (["AABB", "AaBb", "aabb"] * 20, None),
        (["good", "bad"] * 29 + ["Good.", "BAD"], ("bad", "good")),
        (["yes", "no", "NA"] * 20, ("no", "yes")),
        (["some", "none", "unknown"] * 20, None),
        (["10", "9", "-"] * 20, ("9", "10")),
    ],
)
def test_classes_are_exact_text(write, cells, classes):
    path, exact = write(x=AMOUNTS[:60], y=cells), tuple(sorted(set(cells)))
    assert read_examples(path, "y").classes == (classes or exact)
    assert sorted(read_examples(path, "y", text=["y"]).classes) == list(exact)


def test_a_quantity_is_no_target_unless_it_is_text(write):
    path = write(x=AMOUNTS, age=[18 + n % 50 for n in range(120)])
    with pytest.raises(InputError, match=r"looks like a quantity.*--text"):
        read_examples(path, "age")
    assert len(read_examples(path, "age", text=["age"]).classes) == 50


def test_the_classes_of_a_model_decide_in_a_test_file(write):
    training = write(x="pqr" * 30, y=["hid", "hId", "NA"] * 30)
    model = Learner().fit(read_examples(training, "y", text=["y"]))
    found = assess(model, write("test.csv", x="p" * 40 + "qr", y=["hid"] * 40 + ["hId", "NA"]))
    assert (found.error, len(found.labels)) == (0, 42)


DIGITS = ["10", "20", "30"] * 20


@pytest.mark.parametrize(
    "frame",
    [
        pa.table({"x": DIGITS}),
        pa.table({"x": pa.array(DIGITS).dictionary_encode()}),
        pa.table({"x": pa.array([10, 20, 30] * 20).dictionary_encode()}),
        pl.DataFrame({"x": DIGITS}),
        pl.DataFrame({"x": DIGITS}, {"x": pl.Categorical}),
        pl.DataFrame({"x": DIGITS}, {"x": pl.Enum(DIGITS[:3])}),
        pd.DataFrame({"x": DIGITS}, dtype="string"),
        pd.DataFrame({"x": DIGITS}, dtype="category"),
    ],
)
def test_a_declared_type_is_believed(frame):
    assert as_table(frame)["x"].levels == ("10", "20", "30")


def test_types_that_arrow_lacks_are_read_as_their_values():
    columns = {
        "month": pd.period_range("2020-01", periods=2, freq="M"),
        "cut": pd.Categorical([*"ab"]),
    }
    table = as_table(columns | {"sparse": pd.Series([0, 1.5], dtype="Sparse[float]")})
    assert table.kinds == {"month": "text", "cut": "text", "sparse": "number"}


def test_a_number_among_text_cells_keeps_its_value():
    sheet = read_sheet({"x": [1.234, "n/a"], "y": [1.234, "5 kg"]})
    for name in "xy":
        assert sheet.column(name, "number", Format(decimal=",")).values[0] == 1.234


def test_long_whole_numbers_stay_apart():
    keys = np.array([2**60, 2**60 + 1] * 5)
    for column in (keys, pa.array(keys), keys.tolist()):
        assert len(as_table({"x": column})["x"].levels) == 2


def test_a_float32_is_the_decimal_that_it_stands_for():
    doses = np.array([0.1, 0.2, 0.3, 0.4, 0.5] * 20, np.float32)
    for data in (doses[:, None], pd.DataFrame({"x0": doses}), pl.DataFrame({"x0": doses})):
        table = as_table(data)
        assert Condition("x0", ">", 0.3).holds(table).sum() == 40
        assert Condition("x0", "=", 0.1).holds(table).sum() == 20
    model = RuleClassifier(rules="x0 > 0.3 -> b").fit(doses[:, None], ["a"] * 99 + ["b"])
    assert "".join(model.predict(doses[:5, None])) == "aaabb"
    assert "".join(model.predict([[each] for each in doses[:5]])) == "aaabb"
    chance = np.random.default_rng(0)
    short = np.array([float(f"{n}e{e}") for n, e in chance.integers((1, -12), (1e6, 1), (999, 2))])
    assert np.array_equal(widened(short.astype(np.float32)), short)
    anything = chance.integers(0, 0x7F80_0001, 9999).astype(np.uint32).view(np.float32)
    assert np.array_equal(widened(anything).astype(np.float32), anything)


def test_weights_count_rows_with_no_cliff():
    frame, classes = pd.DataFrame({"x": [*"uuvv"]}), np.array([*"pnpn"])
    for weights in ([81, 9, 9, 81], [90, 10, 10, 90]):
        weighed = RuleClassifier().fit(frame, classes, sample_weight=weights).predict_proba(frame)
        assert weighed[0, 1] == pytest.approx(0.895, abs=0.006)
    assert as_counts(np.array([90.5, 10.0])).tolist() == [90.5, 10]
    assert as_counts(np.full(5000, 812.5)).sum() == pytest.approx(5000)
    assert as_counts(np.full(8, 1 / 8)).tolist() == [1] * 8


@pytest.mark.parametrize(
    "counter",
    [range(120), [7000 + n * n for n in range(120)], random.Random(0).sample(range(150), 120)],
)
def test_a_row_counter_is_left_out_whatever_its_name(write, counter):
    path = write(loan_no=counter, amount=[int(n) ** 2 for n in AMOUNTS], y="a" * 60 + "b" * 60)
    assert list(map(is_identifier, read_examples(path, "y").table.columns)) == [True, False]
    kept = read_examples(TableFile(path, formats={"loan_no": "number"}), "y")
    assert not is_identifier(kept.table["loan_no"])
    assert "loan_no" not in Learner().fit(read_examples(path, "y")).needs


def test_a_column_that_gives_the_class_away_is_named(loans, caplog):
    is_bad = loans.outcome == "bad"
    leaks = {"letter": np.where(is_bad, "sent", "none"), "loss": np.where(is_bad, loans.age, None)}
    read_examples(loans.assign(**leaks), "outcome")
    assert [message.split("'")[1] for message in caplog.messages] == ["letter", "loss"]


def test_an_empty_column_and_a_class_that_is_taken_for_none_are_said(caplog):
    caplog.set_level("INFO", "ruleweave")
    read_examples({"sum": [None] * 3, "region": ["EU", "NA", "APAC"]}, "region")
    assert "hold no value, such as 'sum'" in caplog.text
    assert "Took 'NA' for no class; --text 'region'" in caplog.text
