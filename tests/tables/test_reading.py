import gzip
import random
from datetime import date

import numpy as np
import pandas as pd
import pytest

from limits import refusal
from ruleweave.errors import InputError
from ruleweave.tables.table import Categories
from ruleweave_plugins.readers.tables.delimited import MAX_BYTES
from ruleweave_plugins.tasks.classify.examples import read_examples
from ruleweave_plugins.tasks.classify.reading.frames import as_table

CLEAN = """name,day,amount,class
Zoë,2024-01-15,1234.5,good
Bob,2024-02-03,12.25,bad
Cy,2023-12-25,-99.1,good
"""
DAYS = [
    (date(*day) - date(1970, 1, 1)).days for day in [(2024, 1, 15), (2024, 2, 3), (2023, 12, 25)]
]
EXPECTED = {"name": ["Zoë", "Bob", "Cy"], "day": DAYS, "amount": [1234.5, 12.25, -99.1]}
SEMICOLONS = CLEAN.replace(",", ";")


def cells(table):
    return {
        column.name: [column.levels[code] if code >= 0 else None for code in column.codes]
        if isinstance(column, Categories)
        else [None if np.isnan(value) else value for value in column.values]
        for column in table.columns
    }


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_examples(path, "class", **options)

    return load


def one_column(*values, separator=","):
    rows = [f'"{value}"{separator}{"ab"[at % 2]}' for at, value in enumerate(values)]
    return "\n".join([f"x{separator}class", *rows])


def with_days(*days):
    return (
        CLEAN.replace("2024-01-15", days[0])
        .replace("2024-02-03", days[1])
        .replace("2023-12-25", days[2])
    )


SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "gzipped": gzip.compress(CLEAN.encode()),
    "decomposed accent": CLEAN.replace("ë", "e\u0308"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.50"'),
    "accounts": CLEAN.replace("-99.1", "($99.10)").replace("12.25", "$12.25"),
    "title": "Loans by class,,,\n,,,\n\n" + CLEAN,
    "title that names the target": "Target,class\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "units row": CLEAN.replace("class\n", "class\n,,kg,\n"),
    "totals": CLEAN + "Total,,1147.65,\n",
    "footer": CLEAN + "\nSource: the bank\n",
    "empty rows": CLEAN.replace("bad\n", "bad\n\n  \n") + ",,,\n,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("d\n", "d,\n"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": "\n".join('"' + row.replace(",", '", "') + '"' for row in CLEAN.split()),
    "joined files": CLEAN.replace("Cy", CLEAN.split()[0] + "\nCy"),
    "short years": with_days("01/15/24", "02/03/24", "12/25/23"),
    "points": with_days("15.01.2024", "03.02.2024", "25.12.2023"),
    "utc": with_days(*(f"{d} 00:00:00 UTC" for d in ("2024-01-15", "2024-02-03", "2023-12-25"))),
    "target in capitals": CLEAN.replace("class", "CLASS"),
    "day first": with_days("15/01/2024", "03/02/2024", "25/12/2023"),
    "month first": with_days("1/15/2024", "2/3/2024", "12/25/2023"),
    "month names": with_days("15 Jan 2024", "3 Feb 2024", "25 Dec 2023"),
    "time zones": with_days("2024-01-15T01:00+01:00", "2024-02-03 00:00", "2023-12-25T00:00Z"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(load, name):
    examples = load(SAVED[name])
    assert cells(examples.table) == EXPECTED
    assert examples.table.kinds == {"name": "text", "day": "date", "amount": "number"}
    assert [examples.classes[code] for code in examples.labels.codes] == ["good", "bad", "good"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["NA", "None", "none", "", "?"], ["NA", "None", "none", None, "?"]),
        (["1", "?", "n/a", "#DIV/0!", "", "NaN"], [1, None, None, None, None, None]),
        (["007", "7", "12"], ["007", "7", "12"]),
        (["1", "2", "3", "more"], ["1", "2", "3", "more"]),
        (["12 kg", "3.5 kg"], [12, 3.5]),
        (["12°C", "-3.5°C"], [12, -3.5]),
        (["12 kg", "3 lb"], ["12 kg", "3 lb"]),
        (["1st", "2nd"], ["1st", "2nd"]),
        (["5%", "−1.5%"], [5, -1.5]),
        (["1,234", "5"], [1234, 5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["inf", "-inf", "1"], [1e308, -1e308, 1]),
        (["a\nb", "c"], ["a\nb", "c"]),
    ],
)
def test_what_a_column_holds(load, written, meant):
    assert cells(load(one_column(*written)).table) == {"x": meant}


def test_a_space_and_a_quote_inside_a_cell_are_kept(load):
    table = load('x,y,class\n"a, ""b""", "c, ",a\n"d, ",e,b\n').table
    assert cells(table) == {"x": ['a, "b"', "d,"], "y": ["c,", "e"]}


def test_numbers_in_doubt_are_not_read_silently(load):
    with pytest.raises(InputError, match=r"line 3: '1\.234'.*thousands mark"):
        load(one_column("980", "1.234", separator=";"))
    with pytest.raises(InputError, match="line 2: 'not known'"):
        load(one_column(*["not known"] * 40, *range(60)))


@pytest.mark.filterwarnings("error")
def test_a_picture_is_not_a_table(load):
    with pytest.raises(InputError, match="not UTF-8 text"):
        load(b"\x89PNG\r\n" + random.Random(0).randbytes(3001))


def test_other_columns_settle_the_decimal_mark(load):
    table = load("x;y;class\n1.234;0,5;a\n2.000;1,25;b\n").table
    assert cells(table) == {"x": [1234, 2000], "y": [0.5, 1.25]}
    table = load('x,y,class\n"1,234","0,5",a\n2,1,b\n').table
    assert cells(table) == {"x": [1.234, 2], "y": [0.5, 1]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table"),
        ("x,class\n", "no rows"),
        (b"PK\3\4rest", "save it as CSV"),
        ("x,clas\n1,a\n", "did you mean 'clas'"),
        ("x,x,class\n1,2,a\n", "two columns are called 'x'"),
        ("x,class\n1,a\n2,a\n", "only one class"),
        ("class\na\nb\n", "no column to predict"),
        ("x,class\n1,a\n\n2,b,c\n3,a\n4,b\n", "line 4: expected 2 cells"),
        ("x,class\nr1,1,a\nr2,2,b\nr3,3,a\n", "line 2: expected 2 cells"),
        ("x,class\n1,a\n2\n3,b\n", "line 3: expected 2 cells"),
        ("x,y,class\n1,2,a\n3,4,b\n5,6", "line 4: expected 3 cells"),
        ('x,class\n1,a\n2,"b\n3,a\n4,b\n', "line 3: a quote opens"),
        ('x,class\n1,a\n2,b\n"3,a\n4,b\n', "line 4: expected 2 cells"),
        (one_column("01/02/2024", "03/04/2024"), "line 2: '01/02/2024' .* day first or month"),
        (one_column("5", "1,234", separator=";"), "line 3: '1,234' .* decimal mark"),
        ("title\n" + one_column(*range(30), "about 5"), "line 33: 'about 5' .* is not a number"),
        ("x,class\n" + "".join(f"1,{n / 7}\n" for n in range(50)), "looks like a quantity"),
    ],
)
def test_what_cannot_be_read_is_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_columns_may_be_text_weights_or_ignored(load):
    content = "zip,w,note,class\n10,2,x,1\n20,0,y,2\n30,1,z,2\n40,1,z,?\n50,1,z,10\n"
    examples = load(content, text=["zip"], weights="w", ignore=["note"])
    assert cells(examples.table) == {"zip": ["10", "30", "50"]}
    assert examples.classes == ("1", "2", "10")
    assert examples.labels.weights.tolist() == [2, 1, 1]
    with pytest.raises(InputError, match="line 2: the weight"):
        load(content.replace("10,2", "10,-2"), weights="w")


def test_values_that_look_alike_are_named(load, caplog):
    load(one_column("north", "North", "south"))
    assert "'North' and 'north'" in caplog.text


def test_frames_read_as_their_files_do():
    frame = pd.DataFrame(
        {
            "int": pd.array([1, None], "Int64"),
            "flag": [True, False],
            "maybe": pd.array([True, None], "boolean"),
            "coded": pd.Categorical([7, None]),
            "digits": pd.Series(["3", "?"], dtype=object),
            "mixed": ["a", 1.5],
            "day": pd.to_datetime(["1970-01-03", None]),
            "zoned": pd.to_datetime(["1970-01-02T01:00+01:00", None]),
            "dates": [date(1970, 1, 2), None],
        }
    )
    assert cells(as_table(frame)) == {
        **{"int": [1, None], "flag": ["True", "False"], "maybe": ["True", None]},
        **{"coded": ["7", None], "digits": [3, None], "mixed": ["a", "1.5"]},
        **{"day": [2, None], "zoned": [1, None], "dates": [1, None]},
    }
    assert cells(as_table([[1, "a"], [None, None]])) == {"x0": [1, None], "x1": ["a", None]}


def test_damaged_files_give_a_table_or_a_message(load):
    chance, read_well = random.Random(0), 0
    pieces = [
        b'"',
        b",",
        b";",
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"\xc3",
        b"1e999",
        b"-",
        b" ",
        b"/",
        b"",
    ]
    for _ in range(400):
        data = bytearray(
            chance.choice([CLEAN, SAVED["decimal commas"], SAVED["day first"]]).encode()
        )
        for _ in range(chance.randint(1, 5)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 3)] = chance.choice(pieces)
        try:
            read_well += load(bytes(data)).table.rows > 0
        except InputError:
            continue
    assert 20 < read_well < 380


def test_limits(tmp_path, load):
    huge = tmp_path / "huge.csv"
    with huge.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "larger than the limit" in refusal("evaluate", huge, "--target", "class")
    with pytest.raises(InputError, match="more columns than the limit"):
        load(",".join(f"c{n}" for n in range(20_001)) + ",class\n" + "1," * 20_001 + "a\n")
    with pytest.raises(InputError, match="above the limit of 256"):
        load("x,class\n" + "".join(f"1,c{n}\n" for n in range(257)))
