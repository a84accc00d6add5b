"""The readers of tables, and the property that binds them all."""

import csv
import gzip
import io
import json
import random
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import attrs
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ruleweave import InputError, Learner, TableFile, read_examples
from ruleweave.options import Choice
from ruleweave.readers import Columns
from ruleweave.testing import check_plugin
from ruleweave_plugins.tasks.classify.reading.files import read_sheet

ROWS = 48
NUMBERS = {
    "plain": str,
    "thousands": "{:,}".format,
    "comma": lambda number: str(number).replace(".", ","),
    "german": lambda number: f"{number:,}".translate(str.maketrans(",.", ".,")),
    "french": lambda number: f"{number:,}".translate(str.maketrans(",.", "\u00a0,")),
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%y-%m-%d", "%d %b %Y"]


def clean_table(chance):
    """Numbers with three decimals and whole thousands are those that formats confuse."""
    scale, places = chance.choice([10, 900, 90_000]), chance.choice([None, 1, 3])
    columns = {
        "amount": [round(chance.uniform(1, scale), places) for _ in range(ROWS)],
        "day": [date(2019, 1, 1) + timedelta(chance.randrange(1500)) for _ in range(ROWS)],
        "town": chance.choices(["Zürich", "Bern, BE", "NA", None], k=ROWS),
    }
    rows = zip(*columns.values(), strict=True)
    points = ((a > scale / 2) + (d.year > 2020) + (t == "NA") for a, d, t in rows)
    return columns | {"class": ["high" if each > 1 else "low" for each in points]}


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def any_writer(chance):
    """A function that saves columns in one format, and returns the file."""
    suffix = chance.choice([".csv"] * 6 + [".csv.gz", ".parquet", ".xlsx"])
    number, day = NUMBERS[chance.choice(list(NUMBERS))], chance.choice(DATES)
    unit, separator = chance.choice(["", "", " kg", "%"]), chance.choice(",;\t|")
    if number is NUMBERS["german"] and separator == ",":
        separator = ";"  # between commas, a lone 1.234 is read as programs write it
    encoding = chance.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"])

    def write(columns, stem):
        path = stem.with_suffix(suffix)
        rows = list(zip(*columns.values(), strict=True))
        if suffix == ".parquet":
            pq.write_table(pa.table(columns), path)
        elif suffix == ".xlsx":
            save_workbook(path, data=[list(columns), *rows])
        else:
            cells = [(number(a) + unit, d.strftime(day), *rest) for a, d, *rest in rows]
            csv.writer(text := io.StringIO(), delimiter=separator).writerows([columns, *cells])
            data = text.getvalue().encode(encoding)
            path.write_bytes(gzip.compress(data) if suffix == ".csv.gz" else data)
            return TableFile(path, f"csv:{encoding}")
        return path

    return write


def test_any_format_split_at_any_row_predicts_as_the_clean_table_or_is_refused(tmp_path):
    learner, answered, trials = Learner("bins", "naive-bayes"), 0, 40
    for seed in range(trials):
        chance = random.Random(seed)
        columns, write = clean_table(chance), any_writer(chance)
        split = chance.choice([chance.randrange(2, ROWS), ROWS - 1])
        training = {name: cells[:split] for name, cells in columns.items()}
        rest = {name: cells[split:] for name, cells in columns.items()}
        with suppress(InputError):
            model = learner.fit(read_examples(write(training, tmp_path / "training"), "class"))
            found = model.proba(write(rest, tmp_path / "rest"))
            expected = learner.fit(read_examples(training, "class")).proba(rest)
            assert found == pytest.approx(expected), seed
            answered += 1
    assert answered > trials / 2


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.CSV.gz"])
def test_every_command_takes_every_kind_of_table(cli, loans, name):
    loans = loans[:200].assign(note=7)
    loans.to_csv("a.csv", index=False)
    save = {"t": loans.to_parquet, "x": loans.to_excel, "z": loans.to_csv}[name[-1]]
    save(name, index=False)

    def outputs(file):
        learning = ["--target", "outcome", "--encoder", "bins", "--predictor", "naive-bayes"]
        commands = [
            ["fit", file, *learning, "-o", "model.npz"],
            ["predict", "model.npz", file, "--keep", "age"],
            ["explain", "model.npz", file, "--row", 3],
            ["evaluate", file, "--model", "model.npz"],
        ]
        results = [cli(*words) for words in commands]
        assert [each.exit_code for each in results] == [0] * len(commands)
        return [each.stdout for each in results]

    assert outputs(name) == outputs("a.csv")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(cli, encoding):
    Path("a.csv").write_bytes("city,y\nМосква,да\nКазань,нет\n".encode(encoding))
    fit = ["fit", "a.csv", "--target", "y", "-o", "model.npz"]
    assert "not UTF-8 text; save it as UTF-8, or name its encoding" in cli(*fit).stderr
    assert "(да, нет)" in cli(*fit, "--reader", f"csv:encoding={encoding}").stdout
    assert "unknown encoding 'rot13'" in cli(*fit, "--reader", "csv:rot13").stderr


def test_one_row_in_another_encoding_is_named(tmp_path):
    (tmp_path / "a.csv").write_bytes("x,y\nZürich,a\n".encode() + "Genève,b\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 3: this is not UTF-8"):
        read_sheet(tmp_path / "a.csv")


@pytest.mark.parametrize("closing", ['a 5" bolt', 'a bolt of 5"'])
def test_lone_quotes_swallow_no_rows(tmp_path, closing):
    notes = ["fine", '"so far', *["good"] * 80, closing, "fine"]
    (path := tmp_path / "a.tsv").write_text("n\tnote\ty\n" + "".join(f"1\t{n}\tp\n" for n in notes))
    with pytest.raises(InputError, match=r"line 3: a quote opens.*quotes=false"):
        read_sheet(path)
    assert read_sheet(TableFile(path, "csv:quotes=false")).texts("note").to_pylist() == notes


def test_the_header_and_the_separator_can_be_set(tmp_path):
    (path := tmp_path / "a.txt").write_text("a,b;c\nd,e;f\n1,2;3\n")
    assert list(read_sheet(TableFile(path, "csv:separator=;:header=2")).cells) == ["d,e", "f"]


def test_a_workbook_as_people_lay_one_out(tmp_path):
    table = [["Sales"], [], ["zip", "price", "y"], ["007", 1.234, "a"], [], ["012", "n/a", "b"]]
    notes = [["Total", 1.234], [], ["Source: the shop"]]
    save_workbook(path := tmp_path / "a.xlsx", about=[["Read me"]], sales=table + notes)
    sheet = read_sheet(path, ["y"])
    found = sheet.settle()
    assert found["zip"].levels == ("007", "012")
    assert np.array_equal(found["price"].values, [1.234, np.nan], equal_nan=True)
    assert sheet.line(1) == 6
    save_workbook(path, first=table, second=table[:4])
    with pytest.raises(InputError, match="sheet 'first' or 'second'"):
        read_sheet(path, ["y"])
    assert read_sheet(TableFile(path, "xlsx:sheet=second")).rows == 1


def test_parquet_keeps_its_types_and_a_nested_column_is_refused_only_if_used(tmp_path):
    columns = {"zip": ["10", "20"], "tags": [[1], []], "y": ["NA", "EU"], "n": [None, 2]}
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    examples = read_examples(path, "y", ignore=["tags"])
    assert (examples.table.kinds, examples.classes) == (
        {"zip": "text", "n": "number"},
        ("EU", "NA"),
    )
    with pytest.raises(InputError, match="'tags' holds neither"):
        read_examples(path, "y")


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv.gz"])
def test_a_damaged_file_is_refused_or_read(tmp_path, loans, name):
    save = {"t": loans[:9].to_parquet, "x": loans[:9].to_excel, "z": loans[:9].to_csv}[name[-1]]
    save(path := tmp_path / name)
    whole, chance = path.read_bytes(), random.Random(0)
    for at in (chance.randrange(len(whole)) for _ in range(60)):
        path.write_bytes(whole[:at] + chance.choice([b"", b"\x91" + whole[at + 1 :]]))
        try:
            read_sheet(path).settle()
        except InputError as error:
            assert name in str(error)


def test_a_third_party_reader_is_chosen_by_its_suffix(cli, own_registry):
    Path("lines.py").write_text(
        "from ruleweave import Offer, hookimpl\n"
        "@hookimpl\n"
        "def ruleweave_readers():\n"
        "    target = 'ruleweave_plugins.tasks.kit.templates.reader:Plugin'\n"
        "    return [Offer('lines', 'JSON lines', target, ('.jsonl', '.tsv'))]\n"
    )
    rows = [{"size": n % 7, "fits": "yes" if n % 7 > 3 else "no"} for n in range(50)]
    Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    fit = ["--target", "fits", "-o", "model.npz", "--plugin", "lines.py"]
    assert cli("fit", "a.jsonl", *fit).exit_code == 0
    assert "csv and lines both read it" in cli("fit", "a.tsv", *fit).stderr


@attrs.frozen
class Ragged:
    def read(self, path, wanted):
        if not path.exists():
            raise InputError("there is no such file", path)
        return Columns({"a": [1], "b": []})


@attrs.frozen
class Careless:
    def read(self, path, wanted):
        return path.read_text()


@pytest.mark.parametrize(("plugin", "fix"), [(Ragged(), "same length"), (Careless(), "InputError")])
def test_the_check_says_what_to_fix(plugin, fix):
    with pytest.raises(AssertionError, match=fix):
        check_plugin("reader", Choice("reader", "mine", plugin))


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.csv.gz"])
def test_predictions_are_not_written_under_another_formats_name(cli, name):
    assert "plain CSV" in cli("predict", "model.npz", "rows.csv", "-o", name).output
    assert not Path(name).exists()


def test_an_empty_row_inside_a_sheet_is_not_left_out_in_silence(tmp_path, caplog):
    caplog.set_level("INFO", "ruleweave")
    save_workbook(tmp_path / "gap.xlsx", data=[["a", "b"], [1, "x"], [], [3, "y"]])
    assert read_sheet(tmp_path / "gap.xlsx").rows == 2
    assert "left out 1 empty row" in caplog.text


def test_a_column_of_coded_bytes_is_refused_only_if_it_is_used(tmp_path):
    blobs = pa.array([b"\xff", b"b"]).dictionary_encode()
    pq.write_table(pa.table({"blob": blobs, "size": [1.5, 2]}), tmp_path / "t.parquet")
    sheet = read_sheet(tmp_path / "t.parquet")
    assert sheet.settle(["size"]).rows == 2
    with pytest.raises(InputError, match="'blob' holds neither"):
        sheet.settle()
