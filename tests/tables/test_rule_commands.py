from pathlib import Path

import numpy as np
import pytest

from ruleweave import check_table_rules, format_rules, load_model

STORED = Path(__file__).parents[1] / "stored"
DATA = ("--data", "loans.csv", "--target", "outcome")


def test_table_rules_are_laid_out_evenly():
    text = 'a/b<2,job in{x-y,"b;c#"}→bad:9/10@weight 8#sure\nt=(a + b)*2;x had{"":3}\n-> a+=-1'
    expected = (
        'a / b < 2, job in {x-y, "b;c#"} -> bad : 9/10 @ weight 8  #sure\n'
        't = (a + b) * 2\nx had {"": 3}\n-> a += -1\n'
    )
    assert format_rules(text) == format_rules(expected) == expected


def test_a_formatted_model_is_the_same_model(cli, loans):
    Path("m.rules").write_text((STORED / "model-1.rules").read_text().replace(" -> ", "->"))
    assert cli("rules", "format", "m.rules", "--check").exit_code == 1
    assert cli("rules", "format", "m.rules", "--write").exit_code == 0
    before, after = (load_model(path) for path in (STORED / "model-1.rules", "m.rules"))
    assert np.array_equal(before.proba(loans), after.proba(loans))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age < 20, age > 30 -> bad", "no row can meet"),
        ("job = a, job = b -> bad += 1", "no row can meet"),
        ("day > 2024-02-01, day < 2024-01-01 -> bad", "no row can meet"),
        ("age > 3 -> bad : 70%; age > 3 -> good : 70%", "sum"),
        ("age raises bad; age lowers bad", "both raise and lower"),
        ("age > 3 -> bad : 70%; age > 3 -> good : 20%; age = 1 -> fair", None),
        ("share = a / b; share > 0.9, a > b -> bad; a + 1 = c, d is missing -> bad += 1", None),
    ],
)
def test_rules_are_checked_without_a_table(text, message):
    assert [message in each.message for each in check_table_rules(text)] == [True] * bool(message)


def test_a_table_shows_every_wrong_name_and_what_it_contradicts(cli, loans_csv):
    Path("e.rules").write_text("agee > 3 -> bad\nage > 3 -> bda")
    result = cli("rules", "check", "e.rules", *DATA)
    assert result.exit_code == 1
    assert "did you mean 'age'" in result.stdout and "did you mean 'bad'" in result.stdout
    Path("e.rules").write_text("security = huose -> bad : 50%")
    result = cli("rules", "check", "e.rules", *DATA)
    assert (result.exit_code, "did you mean 'house'" in result.stdout) == (1, True)
    Path("e.rules").write_text("age < 30 -> bad : 1% @ weight 5")
    result = cli("rules", "check", "e.rules", *DATA)
    assert (result.exit_code, "warning: the data disagrees" in result.stdout) == (0, True)


def test_an_edited_model_is_checked(cli, loans_csv):
    cli("fit", "loans.csv", "--target", "outcome", "--save-rules", "m.rules")
    assert cli("rules", "format", "m.rules", "--check").exit_code == 0
    assert cli("rules", "check", "m.rules").stdout == "m.rules has no errors.\n"
    assert cli("rules", "check", "m.rules", "--data", "loans.csv").exit_code == 0
    slips = (
        "security = huose -> bad += 1\nage > 1, age < 3 -> bad += 1\nage > 2, age < 4 -> bad += 1"
    )
    Path("m.rules").write_text(Path("m.rules").read_text() + slips)
    result = cli("rules", "check", "m.rules")
    assert result.exit_code == 1
    assert "did you mean 'house'" in result.stdout and "overlaps" in result.stdout


def test_a_syntax_error_is_told_in_the_files_own_language(cli):
    Path("e.rules").write_text("age > 3 -> bad\nage in 3 -> bad")
    assert "line 2, column 8: expected '{'" in cli("rules", "check", "e.rules").stderr


def test_a_check_reads_its_table_as_it_is_told(cli):
    Path("t.csv").write_bytes("town,y\nZürich,a\nBern,b\n".encode("cp1252"))
    Path("t.rules").write_text("town = Zürich -> a\n", "utf-8")
    words = "rules", "check", "t.rules", "--data", "t.csv", "--target", "y"
    assert "--reader csv:encoding=cp1252" in cli(*words).stderr
    assert cli(*words, "--reader", "csv:encoding=cp1252").exit_code == 0
