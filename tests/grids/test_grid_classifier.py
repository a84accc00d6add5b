import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from damage import damaged_archives
from ruleweave import InputError, load_config
from ruleweave_plugins.tasks.patterns.classifier import fit_grids, load_grid_classifier
from ruleweave_plugins.tasks.patterns.counts import count_table
from ruleweave_plugins.tasks.patterns.patterns import find_patterns

EXAMPLES = Path(__file__).parents[2] / "examples"
STORED = Path(__file__).parents[1] / "stored/grid-classifier-1.patterns"


def bars(seed, count=80):
    """Images of one bar, with whether it lies flat and whether it is in the upper half."""
    rng, images = np.random.default_rng(seed), np.zeros((count, 16, 16), bool)
    flat, upper = rng.random((2, count)) < 0.5
    for image, is_flat, is_upper in zip(images, flat, upper, strict=True):
        y, x = rng.integers(0, 4) + 8 * (not is_upper), rng.integers(0, 12)
        image[y : y + (1 if is_flat else 4), x : x + (4 if is_flat else 1)] = True
    return images, flat, upper


def evaluation(config, out, *settings):
    load_config(EXAMPLES / config, settings).run(out)
    return json.loads((out / "evaluation.json").read_text())


@pytest.mark.parametrize("evidence", ["counts", "cells"])
def test_shapes_are_told_apart_wherever_they_lie_and_the_model_is_saved(evidence, tmp_path):
    (images, flat, _), (fresh, truth, _) = bars(0), bars(1)
    fit_grids(images, np.where(flat, 7, -3), evidence=evidence).save(tmp_path / "model")
    predicted = load_grid_classifier(tmp_path / "model").predict(fresh)
    assert predicted == np.where(truth, 7, -3).tolist()
    for path in damaged_archives(tmp_path / "model", tmp_path / "damaged", 80):
        try:
            assert len(load_grid_classifier(path).predict(fresh[:2])) == 2
        except InputError as error:
            assert str(error)


def test_only_zones_see_location():
    (images, _, upper), (fresh, _, truth) = bars(0), bars(1)
    assert fit_grids(images, upper, zones=2).predict(fresh) == truth.tolist()
    assert np.mean(fit_grids(images, upper).predict(fresh) == truth) < 0.7


def test_counts_are_of_every_match_inside_each_sample():
    rng = np.random.default_rng(0)
    images = (rng.random((9, 5, 13)) < 0.5).repeat(2, axis=1).repeat(2, axis=2)
    model = find_patterns(images)
    parse, table = model.parse(images), count_table(model.language, model.grids(images))
    checked = 0
    for variable, column in enumerate(table.columns):
        if all(leaf.variable == 0 for leaf in model.language.leaves(variable)):
            shape = parse.shape(variable)
            windows = np.lib.stride_tricks.sliding_window_view(images, shape.shape, (1, 2))
            matches = ((windows == shape) | (shape < 0)).all(axis=(3, 4))
            assert column.values.tolist() == matches.sum(axis=(1, 2)).tolist()
            checked += 1
    assert checked > 2


def test_tokens_are_counted_by_document():
    model = find_patterns(["ab cd"] * 50 + ["ab", "cd"] * 20)
    table = count_table(model.language, model.grids(["", "abab", "a", "b ab" * 40, ""]))
    assert table["ab"].values.tolist() == [0, 2, 0, 40, 0]


@pytest.mark.parametrize("evidence", ["counts", "cells"])
def test_documents_are_classified_by_tokens_that_their_letters_do_not_give_away(evidence):
    rng = np.random.default_rng(0)
    words = {"bear": ["salt ", "stop "], "pirate": ["last ", "pots "]}
    texts = ["".join(rng.choice(words[kind], rng.integers(2, 9))) for kind in [*words] * 40]
    model = fit_grids(texts, [*words] * 40, evidence=evidence)
    assert model.predict(["stop salt ? salt ", "pots last pots "]) == ["bear", "pirate"]


def test_a_config_tests_on_another_file(tmp_path):
    (tmp_path / "test.csv").write_text("tale,kind\nthe bear eats the honey.,bear\nboo,ghost\nx,\n")
    found = evaluation("documents/config.toml", tmp_path, f"test={tmp_path / 'test.csv'}")
    assert found["classes"] == ["bear", "pirate", "ghost"]
    assert (found["rows"], found["error"]) == (2, 0.5)


def test_a_spec_names_the_target_of_stored_arrays(tmp_path):
    assert evaluation("digits/config.toml", tmp_path, "folds=2", "evidence=cells")["error"] < 0.75


def test_winning_is_predicted_better_than_by_plain_naive_bayes(tmp_path):
    plain = ["encoder=reexpression:max_expressions=0", "predictor=naive-bayes:temperature=1"]
    theirs = evaluation("rooms/winning.toml", tmp_path, "evidence=cells", *plain)
    assert evaluation("rooms/winning.toml", tmp_path)["log_loss"] < 0.5 * theirs["log_loss"]


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        ([0, 1], {}, "expected 80 classes"),
        ([0, 1, None, np.nan] * 20, {}, "None or NaN"),
        ([0] * 80, {}, "only one class"),
        ([0, 1] * 40, {"zones": 0}, "zones times patterns"),
        ([0, 1] * 40, {"zones": 10**6}, "zones times patterns"),
        ([0, 1] * 40, {"zones": 2, "evidence": "cells"}, "zones are for"),
        ([0, 1] * 40, {"treshold": 2}, "did you mean 'threshold'"),
    ],
)
def test_mistakes_are_named(classes, options, message):
    with pytest.raises(InputError, match=message):
        fit_grids(bars(0)[0], classes, **options)


def test_the_stored_classifier_opens():
    images, flat, _ = bars(1)
    assert load_grid_classifier(STORED).predict(images) == flat.tolist()


def test_the_graphs_show_re_expression_helping_and_then_overfitting(tmp_path):
    load_config(EXAMPLES / "redundancy/config.toml", ["thresholds=[4, 32, 512]"]).run(tmp_path)
    rows = list(csv.DictReader((tmp_path / "thresholds.csv").read_text().splitlines()))
    training, test = ([float(row["entropy"]) for row in rows[start::2]] for start in (0, 1))
    assert training == sorted(training)
    assert test[0] > test[1] < test[2]
    assert (tmp_path / "thresholds.png").read_bytes().startswith(b"\x89PNG")


def test_with_redundant_inputs_the_log_loss_falls_towards_the_ideal():
    measure = runpy.run_path(str(EXAMPLES / "redundancy/systems.py"))["measure"]
    losses = measure(0.8, systems=2)
    ours = losses["re-expression"]
    assert losses["ideal"][-1] < ours[-1] < ours[1] < losses["ignoring the inputs"][1]
    assert losses["plain naive Bayes"][-1] > losses["ignoring the inputs"][-1]


def test_the_articles_shifted_digits_are_reproduced_at_half_size(data):
    def halved(part):
        rows = np.loadtxt(data / f"tables/optdigits-{part}.csv", np.int8, delimiter=",", skiprows=1)
        return rows[:, :-1].reshape(-1, 16, 2, 16, 2).sum(axis=(2, 4)) >= 2, rows[:, -1]

    options = {"evidence": "cells", "threshold": 200, "prune": 80, "max_expressions": 80}
    model = fit_grids(*halved("train"), "knowledge:digits.relations", **options)
    images, truth = halved("test")
    assert np.mean(model.predict(images) == truth) > 0.612
