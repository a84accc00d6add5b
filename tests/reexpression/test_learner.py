import attrs
import numpy as np
import pytest

from reexpression.samples import KINDS, category, encoder, image, rooms, table, text
from ruleweave.errors import InputError
from ruleweave.grids.bits import ELIMINATED, MISSING, Bits, Grid, Variable
from ruleweave.grids.relations import Expression, Member, Relation, State
from ruleweave.options import choose
from ruleweave.tables.labels import Labels
from ruleweave_plugins.learners.reexpression.lists import learning as lists
from ruleweave_plugins.learners.reexpression.rows import learning, parse, pool
from ruleweave_plugins.learners.reexpression.rows.decoding import ranks_of_ones


def letters(word, alphabet="ab"):
    codes = np.array([[alphabet.index(letter) for letter in word]])
    return Bits.from_arrays(*category("char", codes, len(alphabet)), ("doc", "pos"))


def proba(language, bits, codes, asked):
    bayes = choose("predictor", "naive-bayes:temperature=1").plugin
    fitted = bayes.fit(language.transform(bits), Labels(codes.astype(np.int32), 2))
    return np.exp(fitted.log_proba(language.transform(Bits.from_rows(asked))))


def test_fifty_copies_of_a_bit_count_once():
    rng = np.random.default_rng(0)
    classes = np.arange(1000) % 2
    bits = Bits.from_rows(np.tile((classes ^ (rng.random(1000) < 0.2))[:, None], 50))
    found = proba(encoder().fit(bits), bits, classes, [[1] * 50, [0] * 50, [MISSING] * 50])
    assert found[:, 1] == pytest.approx([0.8, 0.2, 0.5], abs=0.05)


def test_noise_gives_no_expressions_by_default():
    bits = Bits.from_rows(np.random.default_rng(0).integers(0, 2, (100, 600)))
    assert encoder().fit(bits).expressions == ()


def test_no_expression_is_spent_on_one_category():
    codes = np.random.default_rng(0).integers(0, 4, 1000)
    bits = Bits.from_arrays(*category("colour", codes, 4))
    language, counts = encoder(threshold=0).fit(bits), np.bincount(codes)
    assert language.expressions == ()
    assert language.transform(bits).entropy() == pytest.approx(-counts @ np.log2(counts / 1000))


def test_an_expression_is_missing_only_where_a_missing_member_leaves_it_open():
    both = Expression(2, (State(0, (0,), 1), State(1, (0,), 1)))
    bits = Bits.from_rows([[1, MISSING], [0, MISSING], [1, 1], [0, 1], [1, 0]])
    language = encoder().build(bits.variables, ("row",), [both])
    assert language.transform(bits).states().T.tolist() == [
        [1, MISSING, MISSING],
        [0, MISSING, 0],
        [ELIMINATED, ELIMINATED, 1],
        [ELIMINATED, 1, 0],
        [1, 0, 0],
    ]


def test_overlapping_matches_are_taken_from_the_left():
    pair = Expression(2, (State(0, (0, 0), 1), State(0, (0, 1), 1)))
    bits = letters("aaaaabaaa")
    found = encoder().build(bits.variables, bits.grid.axes, [pair]).transform(bits)
    assert found.positions(2)[:, 1].tolist() == [0, 2, 6]
    assert found.positions(0)[:, 1].tolist() == [4, 8]


def test_the_complement_of_two_zeros_reads_as_or():
    neither = Expression(3, (State(0, (0,), 0), State(1, (0,), 0)))
    either = Expression(4, (State(2, (0,), 1), State(3, (0,), 0)))
    language = encoder().build(list(map(Variable, "abc")), ("row",), [neither, either])
    assert [language.describe(each) for each in (3, 4)] == ["NOT (a OR b)", "c AND (a OR b)"]


def test_one_move_is_the_context_of_every_wall_that_scrolls():
    bits, relations = rooms(np.random.default_rng(0), size=300)
    language = encoder(relations[:1], max_expressions=1).fit(bits)
    (scroll,) = language.expressions
    assert scroll.context[0][::2] == (0, 1)
    assert scroll.members[0].value == scroll.members[1].value
    found = language.transform(bits)
    assert (found.states([0]) == bits.states([0])).all()
    assert (found.states([2]) == 1).sum(axis=-1).max() > 1


@pytest.mark.parametrize("kind", KINDS)
def test_ranks_alone_restore_the_input(kind):
    bits, relations = kind(np.random.default_rng(3))
    language = encoder(relations, threshold=3).fit(bits)
    parsed = language.transform(bits)

    def read(variable, limit):
        assert limit >= sum(parsed.totals())[variable]
        return ranks_of_ones(parsed, variable)

    assert language.from_ranks(bits.grid.shape, read) == bits
    with pytest.raises(ValueError, match="out of range"):
        language.from_ranks(bits.grid.shape, lambda _, limit: np.array([limit]))


@pytest.mark.parametrize("kind", [table, text, image])
def test_outgrowing_the_first_arrays_changes_nothing(kind, monkeypatch):
    bits, relations = kind(np.random.default_rng(4), 0.02)
    expected = encoder(relations, threshold=1).fit(bits).expressions
    monkeypatch.setattr(learning, "_FIRST_ROOM", 1)
    monkeypatch.setattr(lists, "_FIRST_ROOM", 1)
    monkeypatch.setattr(pool, "_BATCH", 3)
    assert len(expected) > 3
    assert encoder(relations, threshold=1).fit(bits).expressions == expected


def test_a_few_overwhelming_patterns_do_not_prune_the_rest():
    rng = np.random.default_rng(0)
    noise, stripes = rng.random((2, 1, 20_000)) < 0.5
    faint = np.where(rng.random(20_000) < 0.1, np.roll(noise, 1), rng.random(20_000) < 0.5)
    arrays = [noise, faint, *[stripes] * 4]
    bits = Bits.from_arrays(list(map(Variable, "abcdef")), arrays, ("doc", "pos"))
    generators = ["all-pairs", "sequence"]
    free, capped = (encoder(generators, max_expressions=n).fit(bits) for n in (None, 6))
    assert len(free.expressions) == 4
    assert capped.expressions == free.expressions


def test_a_word_is_found_beside_other_data_though_its_seam_is_unlikely():
    rng = np.random.default_rng(0)
    words = rng.choice(["abcd", "eb", "ce", "ebe", "ece"], 3000, p=[0.08, 0.23, 0.23, 0.23, 0.23])
    codes = np.array([[ord(letter) - ord("a") for letter in "".join(words)]])
    variables, arrays = category("char", codes, 5)
    bits = Bits.from_arrays([*variables, Variable("x")], [*arrays, 0 * codes], ("doc", "pos"))
    language = encoder(["sequence"]).fit(bits)
    shapes = [language.leaves(each.variable) for each in language.expressions]
    assert any([leaf.variable for leaf in leaves][:4] == [0, 1, 2, 3] for leaves in shapes)


def test_a_row_of_weight_two_counts_as_two_rows():
    bits, _ = table(np.random.default_rng(5))
    weights = 1 + np.arange(len(bits)) % 3
    labels = Labels(np.zeros(len(bits), np.int32), 1, weights.astype(float))
    repeated = bits.take(np.repeat(np.arange(len(bits)), weights))
    assert encoder().fit(bits, labels).expressions == encoder().fit(repeated).expressions


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1)])
def test_empty_input(shape):
    bits = Bits.from_rows(np.zeros(shape, int))
    language = encoder().fit(bits)
    assert language.expressions == ()
    assert language.restore(language.transform(bits)) == bits


def test_a_token_may_be_as_long_as_the_data_repeats():
    word = "".join(np.random.default_rng(0).choice(["a", "b", "c"], 3000))
    bits = letters((word + "d" * 3000) * 20, "abcd")
    language, tokens = encoder().fit_parse(bits)
    assert tokens.uses.sum() < 200
    with pytest.raises(InputError, match="longer than 960 cells"):
        language.transform(bits)


def test_a_pattern_of_bits_that_stops_growing_at_the_limit_says_so(caplog):
    stripes = np.tile(np.arange(4100) < 2048, (40, 1))
    bits = Bits.from_arrays([Variable("a")], [stripes], ("doc", "pos"))
    language = encoder(threshold=10).fit(bits)
    assert "stop growing at 960 cells" in caplog.text
    assert language.restore(language.transform(bits)) == bits


def test_a_plain_area_stops_growing_and_a_larger_pattern_is_not_parsed(caplog):
    frames = np.arange(4)[:, None, None] < np.full((128, 128), 2)
    bits = Bits.from_arrays([Variable("a")], [frames], ("frame", "y", "x"))
    assert 2048 < encoder().fit(bits).measures.leaves.max() <= 4096
    assert "4096 in all" in caplog.text
    shifts = [shift for n in range(7) for shift in ((0, 0, 2**n), (0, 2**n, 0))]
    squares = [
        Expression(n + 1, (State(n, (0, 0, 0), 1), State(n, shift, 1)))
        for n, shift in enumerate(shifts)
    ]
    with pytest.raises(InputError, match=r"over 4,096.* max_expressions to 12$"):
        encoder().build(bits.variables, bits.grid.axes, squares).transform(bits)


def test_other_bits_than_it_learned_are_refused():
    language = encoder().fit(Bits.from_rows([[0, 1]]))
    with pytest.raises(InputError, match="expected 2 bits, found 3"):
        language.transform(Bits.from_rows([[0, 1, 1]]))
    with pytest.raises(InputError, match="expected the bit"):
        language.transform(Bits.from_rows([[0, 1]], list(map(Variable, "ab"))))
    with pytest.raises(InputError, match="expected the axes"):
        language.transform(letters("ab"))


def test_tokens_that_are_parsed_already_are_refused():
    language, parsed = encoder(threshold=1).fit_parse(letters("abbabab" * 20))
    for use in (language.parse, encoder().fit):
        with pytest.raises(InputError, match="not a letter"):
            use(parsed)


def test_siblings_that_are_both_one_are_refused():
    with pytest.raises(InputError, match="'colour' exclude each other"):
        encoder().fit(Bits.from_rows([[1, 1]], category("colour", np.zeros(1), 2)[0]))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([Member([0], (0,))], "2 to 6 members"),
        ([Member([0], (0,))] * 7, "2 to 6 members"),
        ([Member([0], (0,)), Member([2], (0,))], "indices below 2"),
        ([Member([0], (0,)), Member([-1], (0,))], "indices below 2"),
        ([Member([0], (0,)), Member([1], (0, 0))], "needs 1 parts"),
        ([Member([0], (0,)), Member([1], (65,))], "limit of 64 cells"),
        ([Member([0] * 5000, (0,))] * 2, "limit of 20000000 ways"),
    ],
)
def test_unusable_relations_are_refused(members, message):
    with pytest.raises(InputError, match=message):
        encoder([Relation(tuple(members))]).fit(Bits.from_rows([[0, 1]]))


def test_the_limits_on_memory(monkeypatch, caplog):
    bits, _ = table(np.random.default_rng(1))
    language = encoder().fit(bits)
    with pytest.raises(InputError, match="use less data"):
        language.from_ranks([10**10], None)
    with pytest.raises(InputError, match="limit of 5"):
        encoder().fit(attrs.evolve(Bits.from_rows([[0]]), grid=Grid(tuple("abcdef"), (1,) * 6)))
    monkeypatch.setattr(parse, "MAX_WORDS", (len(bits.variables) + 3) * (bits.grid.words + 2))
    assert encoder().fit_parse(bits)[0].expressions == language.expressions[:2]
    assert "Stopped at 2 expressions" in caplog.text
    monkeypatch.undo()
    monkeypatch.setattr(pool, "MAX_COMBINATIONS", 100)
    with pytest.raises(InputError, match="raise prune"):
        encoder().fit(Bits.from_rows(np.zeros((1, 200), int)))


@pytest.mark.parametrize("option", [{"threshold": -1}, {"prune": np.nan}, {"max_expressions": -1}])
def test_negative_options_are_refused(option):
    with pytest.raises(InputError, match="must be 0 or more"):
        encoder(**option)
