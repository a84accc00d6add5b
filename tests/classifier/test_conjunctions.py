import itertools

import attrs
import numpy as np
import pytest
from sklearn.datasets import load_digits

from ruleweave.errors import InputError
from ruleweave.grids.bits import MISSING
from ruleweave.tables.conditions import degree, format_cause
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Categories, Numbers, Table
from ruleweave_plugins.learners.conjunctions import learning, products
from ruleweave_plugins.learners.conjunctions.columns import code_table
from ruleweave_plugins.learners.conjunctions.encoder import Conjunctions
from ruleweave_plugins.tasks.classify.evaluation import assess, cross_validate
from ruleweave_plugins.tasks.classify.examples import Examples, read_examples
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.output.show import show
from ruleweave_plugins.tasks.classify.reading.frames import as_table
from ruleweave_toolkit.formulas import extend, format_formula, operands
from ruleweave_toolkit.logistic import design

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def examples_of(columns, codes, classes=None, weights=None):
    codes = np.asarray(codes, np.int32)
    classes = classes or max(2, int(codes.max()) + 1)
    labels = Labels(codes, classes, np.ones(len(codes)) if weights is None else weights * 1.0)
    return Examples(as_table(columns), labels, tuple(map(str, range(classes))))


def fit(examples, **options):
    return Conjunctions(**options).search(examples.table, examples.labels)


def rules_of(terms):
    return [cause for cause in terms.effects if len({each.column for each in cause}) > 1]


def scores_of(terms, table):
    table = extend(table, terms.derived)
    scores = (np.outer(degree(cause, table), effect) for cause, effect in terms.effects.items())
    return sum(scores, np.tile(terms.base, (table.rows, 1)))


def mixed(rows, seed=0):
    """A slope, a level and one rule, with noise. Returns the true log-odds too."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    colour = random.choice(["red", "green", "blue"], rows)
    score = a - (colour == "red") + 4 * ((b > 0.5) & (c < 0))
    columns = {"a": a, "b": b, "c": c, "colour": colour}
    return examples_of(columns, random.logistic(size=rows) < score), score


def excess_loss(classifier):
    fresh, score = mixed(20_000, seed=9)
    best = np.logaddexp(0, np.where(fresh.labels.codes, -score, score)).mean()
    return assess(classifier, fresh).log_loss - best


def finished_games():
    boards, finished = {("-",) * 9}, {}
    for player in "xoxoxoxox":
        moves = {(*b[:i], player, *b[i + 1 :]) for b in boards for i in range(9) if b[i] == "-"}
        won = {b for b in moves if any(all(b[i] == player for i in line) for line in LINES)}
        finished |= dict.fromkeys(won, player == "x")
        boards = moves - won
    boards, wins = zip(*sorted((finished | dict.fromkeys(boards, False)).items()), strict=True)
    return examples_of({f"s{i}": np.array(boards)[:, i] for i in range(9)}, wins)


def test_tic_tac_toe_is_its_eight_lines_and_nothing_else():
    games = finished_games()
    assert len(games.labels) == 958
    lines = {", ".join(f"s{i} = x" for i in line) for line in LINES}
    assert set(map(format_cause, fit(games).effects)) == lines
    assert cross_validate(Learner(), games).error == 0


def test_a_planted_rule_is_found_beside_the_columns_own_effects():
    examples, _ = mixed(4000)
    assert {each.column for each in rules_of(fit(examples))[0]} == {"b", "c"}
    assert excess_loss(Learner().fit(examples)) < 0.015


def test_columns_that_say_nothing_alone_are_joined():
    x = np.random.default_rng(0).integers(2, size=(6, 600))
    examples = examples_of({f"x{i}": each for i, each in enumerate(x)}, x[1] ^ x[4])
    assert cross_validate(Learner(), examples).error == 0


def test_an_exclusive_or_is_found_among_many_idle_columns():
    x = np.random.default_rng(0).normal(size=(60, 1000))
    examples = examples_of({f"x{i}": each for i, each in enumerate(x)}, x[7] * x[41] > 0)
    assert cross_validate(Learner(), examples).error < 0.05


def digits(rows):
    x, codes = load_digits(return_X_y=True)
    return examples_of({f"x{i}": each for i, each in enumerate(x[rows].T)}, codes[rows])


def test_products_of_ramps_serve_many_classes(monkeypatch):
    examples, fresh = digits(np.arange(1797) % 2 > 0), digits(np.arange(1797) % 2 == 0)
    curved = Learner().fit(examples)
    assert any(term.cause[0].operator == "from" for term in curved.model.rules)
    assert max(map(len, show(curved).splitlines())) <= 100
    monkeypatch.setattr(learning, "with_products", lambda _: None)
    assert assess(curved, fresh).log_loss < 0.9 * assess(Learner().fit(examples), fresh).log_loss


def test_products_of_half_ramps_follow_classes_that_come_in_clusters(monkeypatch):
    x = np.random.default_rng(0).uniform(-1, 1, (3, 3000))
    scores = np.array([(abs(x[at]) - 0.5) * (abs(x[at - 1]) - 0.5) for at in range(3)])
    examples = examples_of({f"x{i}": each for i, each in enumerate(x)}, scores.argmax(axis=0))
    train, fresh = examples.take(np.arange(1500)), examples.take(np.arange(1500, 3000))
    learner = Learner("conjunctions:derived=0")
    halved = assess(learner.fit(train), fresh).log_loss
    monkeypatch.setattr(products, "HALVED_ROOM", 0)
    assert halved < 0.8 * assess(learner.fit(train), fresh).log_loss


def drawn(score, **columns):
    return examples_of(columns, np.random.default_rng(1).logistic(size=len(score)) < score)


def test_a_line_is_one_ramp_a_bend_is_two_and_an_idle_column_is_left_out():
    line, bent, *idle = np.random.default_rng(0).uniform(-2, 2, (10, 20_000))
    columns = {"line": line, "bent": bent} | {f"idle{at}": each for at, each in enumerate(idle)}
    tables = Learner().fit(drawn(line + 2 * abs(bent) - 2, **columns)).model.tables
    assert len(tables) <= 5
    assert len(tables["line"]) <= 2 <= len(tables["bent"]) <= 6


def test_separable_classes_keep_no_noise_column_and_few_copies_of_a_rule():
    x = np.random.default_rng(2).normal(size=(8, 600))
    codes = np.where((x[0] > 0.3) & (x[1] < 0.5), 2, x[2] > 0)
    terms = fit(examples_of({f"x{i}": each for i, each in enumerate(x)}, codes), derived=0)
    assert {each.column for cause in terms.effects for each in cause} == {"x0", "x1", "x2"}
    assert len(rules_of(terms)) <= 4


def test_one_true_rule_brings_hardly_any_false_ones():
    found = 0
    for seed in range(6):
        random = np.random.default_rng(seed)
        x = random.normal(size=(20, 2000))
        codes = random.logistic(size=2000) < x[0] + 2 * ((x[1] > 0) & (x[2] > 1))
        examples = examples_of({f"x{i}": each for i, each in enumerate(x)}, codes)
        found += len(rules_of(fit(examples, derived=0)))
    assert 4 <= found <= 8


def test_a_sum_is_found_with_plain_weights():
    day, evening, night, other = np.random.default_rng(0).normal(
        20, [[3], [4], [5], [4]], (4, 3000)
    )
    examples = drawn(6 * (day + evening + night > 64) - 3, d=day, e=evening, n=night, o=other)
    derived = Learner().fit(examples).model.derived
    assert sorted(format_formula(derived["sum1"]).split(" + ")) == ["d", "e", "n"]
    assert not fit(examples, derived=0).derived


@pytest.mark.parametrize("seed", range(2))
def test_a_switch_that_gates_a_sum_is_no_part_of_it(seed):
    random = np.random.default_rng(seed)
    day, evening, night = random.normal(20, [[9], [4], [3]], (3, 3000))
    messages = random.normal(30, 8, 3000).round() * (random.random(3000) < 0.3)
    score = 7 * ((day + evening + night > 72) & (messages == 0)) - 3
    card = Learner().fit(drawn(score, d=day, e=evening, n=night, m=messages)).model
    assert sorted(operands(card.derived["sum1"])) == ["d", "e", "n"]


def test_a_ratio_is_found_and_written_in_place():
    price, share = np.random.default_rng(0).lognormal(0, [[1], [0.3]], (2, 3000))
    examples = drawn(5 * (abs(share - 1) < 0.2) - 2, amount=price * share, price=price)
    assert "amount / price" in show(Learner().fit(examples))


def test_a_column_in_other_units_is_never_used():
    minutes, other = np.random.default_rng(0).normal(200, 50, (2, 2000)).round(1)
    columns = {"minutes": minutes, "charge": (0.17 * minutes).round(2), "other": other}
    model = Learner().fit(drawn((minutes + other - 400) / 30, **columns))
    assert len({"minutes", "charge"} & set(model.needs)) == 1


def test_a_level_of_one_row_has_the_slot_after_the_blanks():
    examples = examples_of({"x": [*"abcdefghi" * 5, "once"]}, np.arange(46) % 2)
    assert code_table(examples.table, examples.labels).codes.max() == 10


def test_a_thousand_levels_are_learned():
    levels = np.random.default_rng(0).integers(1000, size=18_000)
    examples = examples_of({"zip": np.array([f"Z{each}" for each in levels])}, levels % 3 == 0)
    model = Learner().fit(examples.take(np.arange(16_000)))
    assert assess(model, examples.take(np.arange(16_000, 18_000))).error < 0.01


@pytest.mark.parametrize(
    ("rows", "width", "classes"), [(300, 30, 10), (300, 100, 3), (100, 900, 2)]
)
def test_wide_noise_gets_no_products_and_little_confidence(rows, width, classes):
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.normal(size=rows + 2000) for i in range(width)}
    examples = examples_of(columns, random.integers(classes, size=rows + 2000))
    classifier = Learner().fit(examples.take(np.arange(rows)))
    assert len(classifier.model.rules) <= 2
    fresh = examples.take(np.arange(rows, rows + 2000))
    assert assess(classifier, fresh).log_loss < np.log(classes) + 0.03


def test_many_levels_that_act_alike_share_a_line():
    random = np.random.default_rng(0)
    levels = random.integers(40, size=20_000)
    codes = random.logistic(size=20_000) < 2 * (levels % 2)
    terms = fit(examples_of({"place": np.array([f"p{each}" for each in levels])}, codes))
    assert 2 <= len(terms.effects) <= 10
    assert sum(len(cause[0].values) for cause in terms.effects) == 40


def test_rules_go_first_only_if_they_are_much_shorter(monkeypatch):
    random = np.random.default_rng(0)
    x = random.choice(["a", "b", "c"], (6, 800))
    codes = ((x[0] == x[1]) | (x[4] == "a")) ^ (random.random(800) < 0.04)
    examples = examples_of({f"x{i}": each for i, each in enumerate(x)}, codes)
    chosen = list(fit(examples).effects)
    monkeypatch.setattr(learning, "SHORTER", 1.0)
    assert chosen != list(fit(examples).effects)
    monkeypatch.setattr(learning, "CLEAN", 0.0)
    assert chosen == list(fit(examples).effects)


def test_noise_gets_no_rules_and_no_confidence():
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.normal(size=500) for i in range(10)}
    examples = examples_of(columns, random.integers(2, size=500))
    assert rules_of(fit(examples)) == []
    assert cross_validate(Learner(), examples).log_loss < np.log(2) + 0.02


@pytest.mark.parametrize(("rules", "conditions"), [(40, 4), (3, 2), (0, 4), (40, 1)])
def test_the_limits_on_size_hold(rules, conditions):
    x = np.random.default_rng(0).normal(size=(4, 8000))
    columns = {f"x{i}": each for i, each in enumerate(x)}
    examples = examples_of(columns, x[0] * x[1] > x[2] * x[3])
    found = rules_of(fit(examples, rules=rules, conditions=conditions, derived=0))
    assert min(rules, 2) * (conditions > 1) <= len(found) <= rules
    assert all(len(cause) <= conditions for cause in found)


def test_copied_columns_and_the_order_of_rows_change_nothing():
    examples, _ = mixed(1000)
    plain, table = fit(examples), examples.table
    copies = [attrs.evolve(each, name=each.name + s) for s in "12" for each in table.columns]
    tripled = attrs.evolve(examples, table=Table((*table.columns, *copies), table.rows))
    for other in (fit(tripled), fit(examples.take(np.arange(1000)[::-1]))):
        assert list(other.effects) == list(plain.effects)
        assert np.allclose(scores_of(other, table), scores_of(plain, table))


def test_a_weight_counts_as_that_many_rows():
    examples, _ = mixed(400)
    counts = np.random.default_rng(0).integers(1, 4, 400)
    weighted = attrs.evolve(examples, labels=attrs.evolve(examples.labels, weights=counts * 1.0))
    one, other = fit(weighted), fit(examples.take(np.repeat(np.arange(400), counts)))
    assert list(one.effects) == list(other.effects)
    assert np.allclose(scores_of(one, examples.table), scores_of(other, examples.table))


def test_a_class_of_six_rows_in_a_tail_is_found():
    x, other = np.random.default_rng(0).normal(size=(2, 5000))
    x[:6] += 10
    classifier = Learner().fit(examples_of({"x": x, "y": other}, np.where(x > 6, 2, other > 0)))
    proba = classifier.proba(as_table({"x": np.array([10.0, 0, 0]), "y": np.array([1.0, 1, -1])}))
    assert proba.argmax(axis=1).tolist() == [2, 1, 0]


def test_blanks_can_enter_a_rule():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    x[::3] = np.nan
    examples = examples_of({"x": x, "y": y}, np.isnan(x) == (y > 0))
    assert any("x is " in format_cause(cause) for cause in rules_of(fit(examples)))
    assert cross_validate(Learner(), examples).error < 0.02


def test_an_unseen_cell_counts_as_an_average_one():
    examples, _ = mixed(2000)
    card = Learner("conjunctions:rules=0").fit(examples).model
    unseen = Table(
        (*(Numbers(name, np.array([np.nan])) for name in "abc"),
         Categories("colour", np.zeros(1, np.int32), ("pink",))),
        rows=1,
    )  # fmt: skip
    bits = Conjunctions(rules=0).fit(examples.table, examples.labels).transform(unseen)
    assert (bits.states() == MISSING).all()
    assert np.allclose(card.scores(unseen), card.scores(examples.table).mean(axis=0), atol=0.02)


def test_another_predictor_can_read_the_bits():
    examples, _ = mixed(2000)
    assert excess_loss(Learner(predictor="naive-bayes").fit(examples)) < 0.1


@pytest.mark.parametrize("fitted_cells", [10**7, 6000])
def test_a_large_table_is_searched_on_a_sample_without_bias(monkeypatch, fitted_cells):
    monkeypatch.setattr(learning, "SEARCHED_ROWS", 2000)
    monkeypatch.setattr(learning, "FITTED_CELLS", fitted_cells)
    monkeypatch.setattr(design, "KEPT_CELLS", 50_000)
    examples, _ = mixed(12_000)
    skewed = examples.take((examples.labels.codes == 0) | (np.arange(12_000) % 5 == 0))
    classifier = Learner().fit(skewed)
    assert len(classifier.model.rules) >= 1
    share = classifier.proba(skewed.table)[:, 1].mean()
    assert share == pytest.approx(skewed.labels.codes.mean(), abs=0.015)


def test_a_very_wide_table_keeps_the_columns_that_matter(monkeypatch):
    monkeypatch.setattr("ruleweave_plugins.learners.conjunctions.shapes.widest", lambda _: 20)
    x = np.random.default_rng(0).normal(size=(100, 400))
    examples = examples_of({f"x{i}": each for i, each in enumerate(x)}, x[70] + x[90] > 0)
    assert cross_validate(Learner("conjunctions:rules=0"), examples).error < 0.1


def awkward_column(name, kind, rows, random):
    if kind < 3:
        levels = tuple(f"v{i}" for i in range((1, 3, 400)[kind]))
        return Categories(name, random.integers(-1, len(levels), rows, np.int32), levels)
    pools = [[0.0], [np.nan], [1, np.nan], [0, 1, np.nan], [-1e308, 0, 5e-324, 1e308], range(999)]
    return Numbers(name, random.choice(np.array(pools[kind - 3], float), rows))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rows", "classes"), list(itertools.product([1, 2, 7, 300], [2, 5])))
def test_awkward_tables_give_finite_effects(rows, classes):
    random = np.random.default_rng(rows * classes)
    for width in (0, 1, 1, 2, 3, 6):
        kinds = random.integers(9, size=width)
        columns = tuple(awkward_column(f"c{i}", k, rows, random) for i, k in enumerate(kinds))
        codes = random.integers(classes, size=rows).astype(np.int32)
        if width and random.random() < 0.5:
            codes = columns[0].missing().astype(np.int32)
        labels = Labels(codes, classes, random.choice([1e-3, 1.0, 1e6], rows))
        table = Table(columns, rows)
        terms = Conjunctions().search(table, labels)
        scores = scores_of(terms, table)
        assert np.isfinite(scores).all()
        assert labels.totals()[scores.argmax(axis=1)].all()
        assert len(Conjunctions().fit(table, labels).transform(table)) == rows


def test_it_refuses_to_fit_without_classes():
    with pytest.raises(InputError, match="needs each row's class"):
        Conjunctions().fit(mixed(50)[0].table)


@pytest.mark.parametrize(("name", "most"), [("german", 0.5), ("heart", 0.385)])
def test_log_loss_on_public_sets(data, name, most):
    examples = read_examples(data / "tables" / f"{name}.csv", "class")
    assert cross_validate(Learner(), examples).log_loss <= most


def test_mushrooms_take_few_rules_and_no_errors(data):
    examples = read_examples(data / "tables" / "mushroom.csv", "class")
    assert cross_validate(Learner(), examples).error == 0
    assert len(rules_of(fit(examples))) <= 12
