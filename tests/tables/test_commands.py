import io
import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from damage import damaged_archives
from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave_plugins.tasks.classify.output.explain import explain
from ruleweave_plugins.tasks.classify.output.show import show
from ruleweave_plugins.tasks.classify.saving.model_file import load_model
from ruleweave_toolkit.spreadsheet import csv_cell

STORED = Path(__file__).parents[1] / "stored"
EXAMPLES = Path(__file__).parents[2] / "examples"
FIT = ("fit", "loans.csv", "--target", "outcome")
ARTICLE = ("--encoder", "reexpression", "--predictor", "naive-bayes")
pytestmark = pytest.mark.usefixtures("loans_csv")


def predictions(cli, *words):
    result = cli("predict", *words)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


def test_a_saved_rule_file_is_the_model_and_can_be_edited(cli, loans):
    Path("expert.rules").write_text("age > 60 -> bad : 90% @ weight 8\n-> bad : 1/2 @ weight 99")
    options = ("--rules", "expert.rules", "--cost", "bad=5", "--save-rules", "m.rules")
    fitted = cli(*FIT, "-o", "m.npz", *options)
    assert "expert.rules, line 1: the data disagrees" in fitted.stderr
    before = predictions(cli, "m.npz", "loans.csv")
    assert before.equals(predictions(cli, "m.rules", "loans.csv"))
    assert list(before) == ["prediction", "p(bad)", "p(good)"]
    assert ((before["p(bad)"] > 1 / 6) == (before.prediction == "bad")).all()
    Path("m.rules").write_text(Path("m.rules").read_text() + "security = house -> bad += 2")
    after = predictions(cli, "m.rules", "loans.csv")
    assert ((after["p(bad)"] > before["p(bad)"]) == (loans.security == "house")).all()
    losses = [
        json.loads(cli("evaluate", "loans.csv", "--model", model, "--json").stdout)["log_loss"]
        for model in ("m.npz", "m.rules")
    ]
    assert losses[0] < losses[1]


def test_show_and_explain_use_the_columns_names(cli, loans):
    cli(*FIT, "-o", "m.npz")
    [rule] = [
        line
        for line in cli("show", "m.npz").stdout.splitlines()
        if "months > " in line and "security = none" in line
    ]
    support = ((loans.months > 24) & (loans.security == "none")).sum()
    assert rule.split()[-2] == str(support)
    lines = cli("explain", "m.npz", "loans.csv", "--row", 3, "--top", 2).stdout.strip().splitlines()
    *reasons, score = (float(line.split()[0]) for line in lines[1:])
    assert lines[0].startswith("Row 3: ")
    assert sum(reasons) == pytest.approx(score, abs=0.02)
    assert len(cli("explain", "m.npz", "loans.csv", "--json").stdout.splitlines()) == 600


def test_predictions_keep_the_rows_in_order(cli, loans):
    cli(*FIT, "-o", "m.npz")
    new = loans.iloc[::-1, ::-1].rename(columns=str.upper).assign(key=range(600))
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    found = predictions(cli, "m.npz", "new.csv", "--keep", "key")
    assert found.key.tolist() == list(range(600))
    assert (
        found["p(bad)"].tolist() == predictions(cli, "m.npz", "loans.csv")["p(bad)"].tolist()[::-1]
    )
    header, row = Path("loans.csv").read_text().splitlines()[:2]
    Path("gaps.csv").write_text("\n".join([header, row, ",,,,,", row, ",,,,,"]))
    assert len(predictions(cli, "m.npz", "gaps.csv")) == 4


def test_a_test_file_may_hold_a_new_class(cli, loans):
    loans[:10].assign(outcome=["lost", *loans.outcome[1:10]]).to_csv("test.csv", index=False)
    figures = json.loads(cli("evaluate", *FIT[1:], "--test", "test.csv", "--json").stdout)
    assert figures["classes"] == ["bad", "good", "lost"]
    assert figures["error"] >= 0.1
    assert figures["log_loss"] > 1.38


def test_text_stays_text_in_a_spreadsheet_and_a_page(cli, loans):
    cells = [csv_cell(text) for text in ("=1+1", " @x", "-1", "-x", "a;=1", 'a"b')]
    assert cells == ["'=1+1", "' @x", "-1", "'-x", '"a;\'=1"', '"a""b"']
    markup = "<script>alert(1)</script>"
    odd = loans.replace({"bad": "=cmd()", "good": markup, "none": markup}).rename(
        columns={"age": markup}
    )
    odd.to_csv("loans.csv", index=False)
    cli(*FIT, "-o", "m.npz")
    assert set(predictions(cli, "m.npz", "loans.csv").prediction) == {"'=cmd()", markup}
    cli("evaluate", *FIT[1:], "--report", "page.html")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(Path("page.html").read_text())
    assert {"table", "rect", "circle"} <= set(tags)
    assert not {"script", "src", "href"} & set(tags)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*FIT, "-o", "loans.csv"), "loans.csv"),
        ((*FIT, "-o", "m", "--save-rules", "m"), "two outputs"),
        ((*FIT, "-o", "m", "--cost", "bda=5"), "did you mean 'bad'"),
        ((*FIT, "-o", "m", "--predictor", "naive"), "naive-bayes"),
        ((*FIT, *ARTICLE, "-o", "m.npz", "--save-rules", "m"), "no rule file"),
        (("predict", "loans.csv", "loans.csv"), "not a model"),
        (("predict", STORED / "model-1.npz", "loans.csv", "-o", "loans.csv"), "loans.csv"),
    ],
)
def test_refusals_write_nothing(cli, words, message):
    before = Path("loans.csv").read_bytes()
    result = cli(*words)
    assert (result.exit_code, message in result.stderr) == (1, True), result.output
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


@pytest.mark.parametrize(("name", "most"), [("wine", 0.08), ("tumours", 0.08)])
def test_the_examples_run(cli, name, most):
    assert cli("run", EXAMPLES / name / "config.toml", "--out", "out").exit_code == 0
    assert json.loads(Path("out/evaluation.json").read_text())["error"] < most
    assert cli("show", "out/model.npz").stdout.startswith("Predicts")


def test_another_process_writes_the_same_bytes_without_heavy_imports(cli):
    cli(*FIT, "-o", "here.npz")
    script = f"""
import sys
from ruleweave.cli import main
main(["show", "here.npz"], standalone_mode=False)
assert "numba" not in sys.modules
main({[*FIT, "-o", "there.npz"]}, standalone_mode=False)
main(["predict", "there.npz", "loans.csv"], standalone_mode=False)
sys.exit(" ".join({{"pandas", "sklearn", "matplotlib"}} & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert Path("here.npz").read_bytes() == Path("there.npz").read_bytes()


@pytest.mark.parametrize("name", ["model-1.npz", "model-1.rules", "model-1-pipeline.npz"])
def test_stored_models_still_open(name, loans):
    assert (load_model(STORED / name).predict(loans) == loans.outcome).mean() > 0.7


@pytest.mark.parametrize("name", ["model-1.npz", "model-1-pipeline.npz"])
def test_damaged_models_give_predictions_or_a_message(name, loans, tmp_path):
    refused = 0
    for path in damaged_archives(STORED / name, tmp_path / "damaged", 60):
        try:
            model = load_model(path)
            assert model.proba(loans[:3]).sum() == pytest.approx(3)
            assert show(model) and len(list(explain(model, loans[:3]))) == 3
        except InputError:
            refused += 1
    assert refused > 15


def test_a_config_opens_each_table_once_and_keeps_an_edited_output(cli, loans, monkeypatch):
    loans[:50].to_csv("test.csv", index=False)
    Path("job.toml").write_text(
        'task = "classify"\ndata = "loans.csv"\ntest = "test.csv"\ntarget = "outcome"'
    )
    reader, opened = type(choose("reader", "csv").plugin), []
    read = reader.read
    monkeypatch.setattr(reader, "read", lambda *given: opened.append(given[1].name) or read(*given))
    assert cli("run", "job.toml", "--out", "out").exit_code == 0
    assert opened == ["loans.csv", "test.csv"]
    Path("out/model.rules").write_text("# mine")
    assert "was edited" in cli("run", "job.toml", "--out", "out").stderr
    assert Path("out/model.rules").read_text() == "# mine"


def test_fit_replaces_only_its_own_output(cli):
    Path("other.csv").write_text("mine")
    assert cli(*FIT, "-o", "other.csv").exit_code == 1
    assert Path("other.csv").read_text() == "mine"
    assert [cli(*FIT, "-o", "m.npz").exit_code for _ in range(2)] == [0, 0]


def test_a_refit_reads_columns_as_its_model_does(cli):
    Path("rows.csv").write_text("shop,sold,y\n" + "1,03/04/2024,a\n2,05/06/2024,b\n" * 9)
    lines = 'y is target {a, b}; shop is text; sold is date "day first"; shop = 1 -> a += 0'
    Path("old.rules").write_text(lines)
    cli("fit", "rows.csv", "--target", "y", "--rules", "old.rules", "--save-rules", "new.rules")
    assert "held out" not in cli("evaluate", "rows.csv", "--model", "new.rules").stdout
    assert 'shop is text\nsold is date "day first' in Path("new.rules").read_text()
