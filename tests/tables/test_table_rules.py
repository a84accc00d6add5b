import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleweave.errors import InputError
from ruleweave.tables.conditions import Condition, matches
from ruleweave.tables.labels import Labels
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.reading.frames import as_table
from ruleweave_plugins.tasks.classify.rules.advice import consult
from ruleweave_plugins.tasks.classify.rules.expert import Expert
from ruleweave_plugins.tasks.classify.rules.findings import warn
from ruleweave_plugins.tasks.classify.rules.vocabulary import (
    Vocabulary,
    read_table_rules,
)
from ruleweave_plugins.tasks.classify.saving.rule_file import from_rules, to_rules
from ruleweave_toolkit.spelling import clean

TABLE = as_table(
    {
        "age": [17, 24, 30, None],
        "region": ["NA", "None", "none", None],
        "in": ["a", "a", "b", "radio/tv"],
        "day": ["2024-01-01", "2024-06-01", "2025-01-01", None],
    }
)
EXAMPLES = Examples(TABLE, Labels(np.array([0, 0, 1, 1], np.int32), 2), ("bad", "good"))
HEADING = "class is target {bad, good}; age is number; region is text; in is text\n"


def cause(text, kinds=TABLE.kinds):
    [rule_set] = Vocabulary(kinds, ("bad", "good")).rule_sets(read_table_rules(f"{text} -> bad"))
    return rule_set.cause


def chance_of_bad(rules, model=0.2, examples=EXAMPLES):
    """The rules as the last adjustment that a model file makes of them."""
    advice = consult(read_table_rules(rules), examples)
    terms = [term for term, _ in advice.terms] or advice.resolved()[1]
    expert = Expert(TABLE.kinds, 2, tuple(terms), tuple(s for s in advice.rule_sets if s.cause))
    return expert.adjust(np.tile([model, 1 - model], (TABLE.rows, 1)), TABLE)[:, 0]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("age < 24", [0]),
        ("age<=24", [0, 1]),
        ("age ≥ 2.4e1", [1, 2]),
        ("age != 24", [0, 2]),
        ("age in {17, 30}", [0, 2]),
        ("age > -0.5, AGE is present", [0, 1, 2]),
        ("region = NA", [0]),
        ("region != none", [0, 1]),
        ("region is missing", [3]),
        ('in in {b, "radio/tv"}', [2, 3]),
        ("day > 2024-05-31", [1, 2]),
        ("", [0, 1, 2, 3]),
    ],
)
def test_conditions_test_the_raw_cell(text, rows):
    assert np.flatnonzero(matches(cause(text), TABLE)).tolist() == rows


NAMES = st.text(min_size=1).map(clean).filter(bool) | st.sampled_from(["is", "a-", "a->b", "+="])


@given(NAMES, NAMES, st.floats(-1e308, 1e308))
def test_a_printed_condition_reads_back(column, level, number):
    for kind, condition in [
        ("text", Condition(column, "in", (level,))),
        ("number", Condition(column, "<=", number)),
        ("date", Condition(column, ">", number, dated=True)),
    ]:
        assert cause(str(condition), {column: kind}) == (condition,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nagee < 3 -> bad", "line 2, column 1: unknown column 'agee' .did you mean 'age'"),
        ("age < 3 -> bda", "column 12: unknown class 'bda' .did you mean 'bad'"),
        ("region < 3 -> bad", "text, which has no order"),
        ("age = old -> bad", "needs a number"),
        ("day > 2024 -> bad", "needs a date"),
        ("age < 3 -> bad : 70", "write 70%"),
        ("net income < 3 -> bad", "needs quotes.*, found 'income'"),
        ("age < 3, -> bad", "column 10: expected a name"),
        ("age < 3 and in = a -> bad", "expected ',' or '->'.*, found 'and'"),
        ("age < 3 -> bad : 70%; age < 3 -> good : 40%", "more than 1"),
        ("age < 3 -> bad : 70%; age < 3 -> good : 20%", "must sum to 1"),
        ("age < 3 -> bad @ weight 0", "a weight is a positive"),
        ("age is number", "belong in a model"),
        ("age from 3 to 3 -> bad += 1", "two different ends"),
        ("age from 3 to 9 -> bad : 70%", "a ramp takes"),
        ("age / region > 1 -> bad", "a formula cannot use"),
        ("in = radio/tv -> bad", "needs quotes"),
        ("age = age + 1", "a column 'age' already"),
        ("age < 3", "needs '->'"),
        ("region raises bad", "no order"),
        ("age raises bad; age lowers bad", "cannot both"),
        ("expert.rules", "give Path"),
    ],
)
def test_errors_say_where_and_why(text, message):
    with pytest.raises(InputError, match=message):
        consult(read_table_rules(text), EXAMPLES)


def test_no_word_is_reserved():
    names = ["weight", "in", "is", "as", "target", "costs", "rows", "missing", "number"]
    for name in names:
        assert cause(f"{name} = {name}", {name: "text"}) == (Condition(name, "=", name),)


def test_data_outvotes_a_weighted_rule_but_not_a_fixed_one():
    many = EXAMPLES.take(np.zeros(77, np.intp))
    weighted = chance_of_bad("age < 18 -> bad : 70% @ weight 8", 0.18, many)
    assert weighted == pytest.approx([0.229, 0.18, 0.18, 0.18], abs=5e-4)
    assert chance_of_bad("age < 18 -> bad", 0.18, many)[0] == 1
    assert chance_of_bad("age > 25 -> bad : 70% @ weight 8", 0.18, many)[2] == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("age < 25 -> bad : 90%; age < 18 -> bad : 10%", [0.1, 0.9]),
        ("in != b -> bad : 90%; in = a, age < 18 -> bad : 10%", [0.1, 0.9]),
        ("age < 25 -> bad : 90%; in = a -> bad : 50%", [0.7, 0.7]),
        ("age < 18 -> bad : 90%; in = a -> bad : 50% @ weight 2", [0.9, 0.35]),
        ("age < 25 -> bad : 90%; age < 18 -> bad : 60% @ weight 1", [0.4, 0.9]),
        ("-> bad : 80%", [0.5, 0.5]),
        (f"age < 18 -> bad += {np.log(4)}", [0.5, 0.2]),
    ],
)
def test_how_rules_combine(rules, expected):
    assert chance_of_bad(rules)[:2] == pytest.approx(expected)


def test_each_line_is_judged(caplog):
    rules = "age < 25 -> bad : 95% @ weight 3\nage > 25 -> bad : 70% @ weight 8\nin = radio -> bad"
    findings = warn(read_table_rules(rules), EXAMPLES.take(np.arange(40) % 4))
    judged = [(each.line, each.rows, each.observed, each.verdict) for each in findings]
    assert judged == [(1, 20, 1, "agrees"), (2, 10, 0, "disagrees"), (3, 0, None, "no rows")]
    assert "line 2: the data disagrees" in caplog.text
    assert "did you mean 'radio/tv'" in caplog.text


def test_a_written_model_scores_as_its_lines_add_up():
    chance = random.Random(0)
    tests = ["age < 24", "age <= 24", "age = 24", "age != 17", "age >= 30", "age is missing"]
    tests += ["region != NA", "region in {none, other}", "region is present", "in = a"]
    lines = [(", ".join(chance.sample(tests, n % 4)), chance.uniform(-1, 1)) for n in range(300)]
    model = from_rules(
        read_table_rules(HEADING + "\n".join(f"{c} -> bad += {e}" for c, e in lines))
    )
    score = sum(matches(cause(text), TABLE) * effect for text, effect in lines)
    assert len(model.model.rules) > 64
    assert model.proba(TABLE)[:, 0] == pytest.approx(1 / (1 + np.exp(-score)))


def test_damaged_rule_files_give_a_model_or_a_message():
    text = (Path(__file__).parents[1] / "stored" / "model-1.rules").read_text()
    chance, sound = random.Random(0), 0
    pieces = [*'",;{}\n-#\\:@/', "->", "+=", " is ", "1e999", "0", "\0", "", " rows 5", "costs"]
    table = {name: [None] for name in ("age", "months", "security", "income", "opened")}
    for _ in range(100):
        at = chance.randrange(len(text))
        try:
            damaged = text[:at] + chance.choice(pieces) + text[at + chance.randint(0, 4) :]
            model = from_rules(read_table_rules(damaged))
            assert model.proba(table).sum() == pytest.approx(1)
            sound += bool(from_rules(read_table_rules(to_rules(model))))
        except InputError:
            continue
    assert 7 < sound < 93


def test_limits():
    with pytest.raises(InputError, match="more causes than the limit"):
        chance_of_bad("\n".join(f"age < {n} -> bad" for n in range(2001)))
    lines = "\n".join(f"age = {n} -> bad += 1" for n in range(20_000))
    with pytest.raises(InputError, match="table entries"):
        from_rules(read_table_rules(HEADING + lines)).proba(TABLE)
