import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reexpression import literal, literal_tokens
from reexpression.samples import KINDS, ROW_KINDS, TOKEN_KINDS, category, encoder
from ruleweave.grids.bits import Bits
from ruleweave.grids.relations import Member, Relation

SUBSETS = [list(each) for size in range(4) for each in itertools.combinations(literal.RULES, size)]


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("kind", KINDS)
def test_learns_the_same_expressions_as_the_literal_version(kind, missing):
    bits, relations = kind(np.random.default_rng(1), missing)
    expected = (
        literal.Learner(bits, relations, 8, 4).run()
        if kind in ROW_KINDS
        else literal_tokens.Learner(bits, relations, 8).run()
    )
    found = encoder(relations, threshold=8, prune=4).fit(bits).expressions
    assert len(expected) >= 2
    assert [each[:3] for each in found] == [each[:3] for each in expected]
    assert [each.saves for each in found] == pytest.approx([each.saves for each in expected])


@pytest.mark.parametrize("shifts", [(0, 0), (0, 1), (60, 64)])
def test_rare_patterns_in_long_rows_exclude_what_the_literal_version_does(shifts):
    """Only the words near an expression's ones are read, and these straddle their ends."""
    codes = np.zeros((2, 1000), int)
    for place in (0, 127, 319, 576, 935):
        codes[0, place], codes[1, place + np.array(shifts)] = 1, 1
    (left, one), (right, other) = category("a", codes[0], 2), category("b", codes[1], 2)
    bits = Bits.from_arrays(left + right, one + other, ("time",))
    relations = [Relation((Member((0, 1), (0,)), Member((2, 3), (step,)))) for step in shifts]
    expected = literal.Learner(bits, relations, 8, 4).run()
    found = encoder(relations, threshold=8, prune=4).fit(bits).expressions
    assert [each[:3] for each in found] == [each[:3] for each in expected] != []
    assert [each.saves for each in found] == pytest.approx([each.saves for each in expected])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", TOKEN_KINDS)
def test_lists_and_rows_hold_the_same_parse(kind, seed):
    bits, relations = kind(np.random.default_rng(seed), 0.01)
    language, learned = encoder(relations, threshold=2).fit_parse(bits)
    np.testing.assert_array_equal(learned.codes, language.parse(bits).codes)
    for size in (0, 1, 2, 9, 65):
        other, _ = kind(np.random.default_rng(seed), 0.03, size)
        tokens, rows = language.parse(other), language.transform(other)
        for variable in range(tokens.size):
            np.testing.assert_array_equal(tokens.positions(variable), rows.positions(variable))


@pytest.mark.parametrize("rules", SUBSETS, ids="+".join)
@pytest.mark.parametrize("kind", KINDS)
def test_parses_new_data_as_the_literal_version_does(kind, rules):
    bits, relations = kind(np.random.default_rng(2))
    expressions = encoder(relations, threshold=4, max_expressions=12).fit(bits).expressions
    language = encoder(reductions=rules).build(bits.variables, bits.grid.axes, expressions)
    other, _ = kind(np.random.default_rng(2), 0.05)
    parse = literal.Parse(other, rules)
    for expression in expressions:
        parse.join(expression)
    np.testing.assert_array_equal(language.transform(other).states(), parse.result())
    assert [each.prior for each in language.variables] == pytest.approx(parse.priors)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=4)
@given(
    seed=st.integers(0, 10**6),
    missing=st.sampled_from([0, 0.02, 0.3]),
    size=st.sampled_from([0, 1, 2, 9, 64, 65]),
)
def test_restore_inverts_transform_under_every_subset_of_the_rules(kind, seed, missing, size):
    bits, relations = kind(np.random.default_rng(seed), missing / 10)
    other, _ = kind(np.random.default_rng(seed), missing, size)
    expressions = encoder(relations, threshold=2, max_expressions=15).fit(bits).expressions
    for rules in SUBSETS:
        language = encoder(reductions=rules).build(bits.variables, bits.grid.axes, expressions)
        for each in (bits, other):
            assert language.restore(language.transform(each)) == each


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=4)
@given(
    seed=st.integers(0, 10**6), missing=st.sampled_from([0, 0.1]), rules=st.sampled_from(SUBSETS)
)
def test_each_expression_lowers_the_entropy_by_what_it_saves(kind, seed, missing, rules):
    bits, relations = kind(np.random.default_rng(seed), missing)
    language = encoder(relations, threshold=3, max_expressions=25, reductions=rules).fit(bits)
    saves = [each.saves for each in language.expressions]
    stages = [language.first(n) for n in range(len(saves) + 1)]
    has_lists = kind in TOKEN_KINDS and "exclusion" in rules
    entropies = [(s.parse if has_lists else s.transform)(bits).entropy() for s in stages]
    assert -np.diff(entropies) == pytest.approx(saves, abs=1e-6)
    assert all(each > 0 for each in saves)
    assert language.restore(language.transform(bits)) == bits
