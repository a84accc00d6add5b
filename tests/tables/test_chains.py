import json
from pathlib import Path

import numpy as np
import pytest

from ruleweave import InputError, Learner, load_model, read_examples, save_model
from ruleweave.options import choose
from ruleweave.registry import installed
from ruleweave_plugins.tasks.classify.output.explain import explain
from ruleweave_plugins.tasks.classify.output.show import show

OUTSIDE = """
import attrs
import numpy as np
from ruleweave import Offer, hookimpl
from ruleweave.grids.bits import Bits, Variable
from ruleweave.tables.conditions import Condition, matches
from ruleweave.tables.scores import log_softmax

class Stateless:
    causes = [(Condition("age", "<", 30.0),), (Condition("security", "in", ("none",)),)]
    def transform(self, data):
        states = [matches(cause, data) * 1 for cause in self.causes]
        return Bits.from_arrays([Variable("young"), Variable("unsecured")], states)

@attrs.frozen
class Two:
    def fit(self, data, labels=None, predictor=None):
        return Stateless()

@attrs.frozen
class Centres:
    centres: object
    def log_proba(self, bits):
        return log_softmax((bits.states().T == 1) @ self.centres)
    def state(self):
        return {"centres": self.centres}

@attrs.frozen
class Nearest:
    def fit(self, bits, labels):
        shares = np.eye(labels.classes)[labels.codes] / labels.totals()
        return Centres((bits.states() == 1) @ shares)
    def load(self, state):
        return Centres(state["centres"])

@hookimpl
def ruleweave_encoders():
    return [Offer("two", "", f"{__name__}:Two")]

@hookimpl
def ruleweave_predictors():
    return [Offer("nearest", "", f"{__name__}:Nearest")]
"""


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """An encoder that keeps no state, and a predictor that is not additive."""
    path = tmp_path_factory.mktemp("plugin") / "outside_pair.py"
    path.write_text(OUTSIDE)
    installed().add_file(path)
    yield
    installed.cache_clear()


@pytest.mark.parametrize("predictor", ["logistic", "naive-bayes", "nearest"])
@pytest.mark.parametrize(
    "encoder",
    [
        "bins",
        "conjunctions",
        "reexpression",
        "two",
        "two,reexpression",
        "conjunctions,reexpression",
        "bins,reexpression:max_expressions=3,conjunctions",
    ],
)
def test_every_encoder_works_with_every_predictor(encoder, predictor, outside, loans_csv, tmp_path):
    examples = read_examples(loans_csv, "outcome")
    model = Learner(encoder, predictor).fit(examples)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    proba = loaded.proba(loans_csv)
    assert np.array_equal(proba, model.proba(loans_csv))
    is_bad = examples.labels.codes == 0
    assert proba[is_bad, 0].mean() > proba[~is_bad, 0].mean() + 0.02
    assert "age" in show(loaded) or "young" in show(loaded)
    assert any(each.reasons for each in explain(loaded, examples.table.take(slice(9))))


def test_bins_then_reexpression_is_reexpression(loans_csv):
    examples = read_examples(loans_csv, "outcome")
    alone, chained = (
        Learner(encoder, "naive-bayes").fit(examples).proba(loans_csv)
        for encoder in ("reexpression", ["bins", "reexpression"])
    )
    assert chained == pytest.approx(alone)


def test_a_chain_is_the_same_in_a_config_and_on_the_command_line(cli, loans_csv):
    Path("job.toml").write_text(
        'task = "classify"\ndata = "loans.csv"\ntarget = "outcome"\nfolds = 2\n'
        'encoder = [{name = "bins", bins = 3}, "reexpression"]\npredictor = "naive-bayes"\n'
    )
    assert "bins:bins=3,reexpression" in cli("run", "job.toml", "--out", "out").stdout
    expected = json.loads(Path("out/evaluation.json").read_text())
    words = ["loans.csv", "--target", "outcome", "--predictor", "naive-bayes", "--folds", 2]
    for chain in (["bins:3,reexpression"], ["bins:3", "--encoder", "reexpression"]):
        assert json.loads(cli("evaluate", *words, "--json", "--encoder", *chain).stdout) == expected


def test_commas_in_an_option_make_no_chain():
    choice = choose("encoder", "reexpression:reductions=expression,exclusion")
    assert [each.name for each in choice.plugin.reductions] == ["expression", "exclusion"]
    with pytest.raises(InputError, match="did you mean 'bins'"):
        choose("encoder", ["reexpression", "bns"])
    with pytest.raises(InputError, match="encoders"):
        choose("encoder", [])


@pytest.mark.parametrize(
    "pair", [("conjunctions", "logistic"), ("bins", "logistic"), ("reexpression", "naive-bayes")]
)
@pytest.mark.parametrize("people", [8, 15, 90])
def test_no_output_names_a_person(pair, people, cli):
    rows = [f"p{n % people}@x.org,{n % 7}.5,{n % 2}" for n in range(people + people // 50 * 90)]
    rows += rows[:1] * 5 * (people // 50)  # a regular customer
    Path("rows.csv").write_text("\n".join(["email,amount,y", *rows]))
    Path("job.toml").write_text(
        f'task = "classify"\ndata = "rows.csv"\ntarget = "y"\nfolds = 2\n'
        f'encoder = "{pair[0]}"\npredictor = "{pair[1]}"\n'
    )
    assert cli("run", "job.toml", "--out", "out").exit_code == 0
    stored = np.load("out/model.npz")
    contents = [path.read_bytes() for path in Path("out").iterdir()]
    assert not any(b"@x.org" in each for each in [*contents, *map(bytes, stored.values())])


def test_bins_tell_every_common_level_apart():
    levels = np.arange(3000) % 500
    cells = {"code": [f"c{n}" for n in levels], "y": np.where(levels % 3, "a", "b")}
    model = Learner("bins", "naive-bayes").fit(read_examples(cells, "y"))
    assert model.predict(cells) == cells["y"].tolist()
