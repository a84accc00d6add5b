from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limits import refusal
from ruleweave import InputError, make_agent, parse_rules
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.rules.rule import Cause, Episode, Rule, Rules


def plain(value):
    return (("value", value),)


def test_every_part_of_a_rule():
    [rule] = parse_rules("^ 0b, {door=open, bell=*} *, _ go → FAIL : 3/7 @ reward -2 @ weight 8")
    episodes = Episode(plain("0"), "b"), Episode((("door", "open"),), None), Episode((), "go")
    assert rule == Rule(Cause(episodes, anchored=True), FAILURE, Fraction(3, 7), 8, -2)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("12a,*c,0*,**->G", "12 a, * c, 0 *, * * -> G : 100%"),
        ("a, 2nd-try -> _ : .25", '* a, * "2nd-try" -> _ : 1/4'),
        (
            "LISTEN/TIMEOUT, SYN(V,V,0) -> ACK+SYN(X,0)",
            'LISTEN, TIMEOUT "SYN(V,V,0)" -> "ACK+SYN(X,0)"',
        ),
        ('"0b" -> 1', "* 0b -> 1"),
        ("0b -> G : 100% # sure", "\ufeff\r\n0b → G\r\n"),
        ("", "# nothing\n;\n"),
    ],
)
def test_ways_to_write_the_same(text, same):
    assert parse_rules(text) == parse_rules(same)


def test_quoted_names_are_never_keywords():
    [rule] = parse_rules('"_" "*" -> "G"')
    assert (rule.cause.episodes, rule.effect) == ((Episode(plain("_"), "*"),), plain("G"))


def test_probabilities_are_exact():
    assert len(parse_rules("0a -> 0 : 0.1; 0a -> 1 : 0.2; 0a -> G : 0.7")) == 3


@pytest.mark.parametrize(
    "text",
    ["*a -> 1; 0* -> 1", "*a -> 1; 0* -> 0; 0a -> G", "*a -> 1; 0a -> 0", "_ * -> 1; {x=1} a -> 0"],
)
def test_overlaps_that_are_no_conflict(text):
    assert len(parse_rules(text)) == text.count("->")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0b, -> G", "line 1, column 5: expected an episode, found '->'"),
        ("\n0b ->", "line 2, column 6: expected an effect"),
        ("0b -> G : 70", "column 11: a probability lies between 0 and 1; write 70%"),
        ("0b -> G : 1/0", "a probability lies between"),
        ("0b -> G @ weight 0", "a weight is a positive number"),
        ("0b -> G @ weight 1 @ weight 2", "states that already"),
        ("0b -> *", "an effect cannot be *"),
        ("G, 0b -> 1", "G ends a trip"),
        ("a/1 -> G", "the last output is the effect"),
        ("a/1, 0b -> G", "has given this episode's observation"),
        ("go* -> G", "* stands alone"),
        ('"\\q" -> G', "unknown escape"),
        ("0a -> 0 : 0.1\n0a -> 1 : 0.2\n0a -> G : 0.8", "line 3: this cause's probabilities"),
        ("0a -> 0 : 10%\n0a -> 0 : 10%", "line 2: line 1 has this cause and effect"),
        ("0a -> 0 : 10% @ weight 2\n0a -> 1 : 10%", "line 2: line 1 has this cause with another"),
        ("*a -> 1\n0* -> 0", "line 2: `0*` and `a` (line 1) can both match"),
    ],
)
def test_errors(text, message):
    with pytest.raises(InputError) as caught:
        parse_rules(text)
    assert message in str(caught.value)


NAMES = st.text(max_size=4) | st.sampled_from(
    ["G", "FAIL", "_", "*", "0", "b", "0b", "a-", "f(x,y)", "weight", "value"]
)
READINGS = NAMES.map(plain) | st.dictionaries(NAMES, NAMES, max_size=2).map(
    lambda d: tuple(sorted(d.items()))
)
EPISODES = st.builds(Episode, st.none() | READINGS, st.none() | NAMES)
RULES = st.builds(
    Rule,
    st.builds(Cause, st.lists(EPISODES, max_size=3).map(tuple), st.booleans()),
    READINGS | st.sampled_from([GOAL, FAILURE]),
    st.fractions(0, 1, max_denominator=10**6),
    st.none() | st.floats(1e-9, 1e12) | st.integers(1, 99).map(float),
    st.none() | st.floats(allow_nan=False, allow_infinity=False),
)


@settings(max_examples=300)
@given(RULES)
def test_whatever_is_printed_parses_back(rule):
    assert parse_rules(str(Rules([rule])).encode().decode()) == Rules([rule])


PIECES = [*'0a*,/:%@^{}="\\;#_G \n(', "->", "0b", " weight ", "1e999", "1/3", "\0", "a -> 1"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_fuzzed_text_is_used_or_refused_by_line(text):
    try:
        assert make_agent("aro", actions="ab", rules=text).act(0) in "ab"
    except InputError as error:
        assert error.line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 21_000_000, "limit of 20 MB"),
        ("0a -> G : 0." + "1" * 10_000, "at most 60 digits"),
        ("0a" + ", **" * 60 + " -> G", "more combinations than this agent takes"),
        ("0a -> G  # -> \n" * 200_000, "there are 200,000 rules; the limit is 100,000"),
    ],
    ids=["size", "digits", "wildcards", "count"],
)
def test_limits(tmp_path, text, message):
    (tmp_path / "x.rules").write_text(text)
    assert message in refusal(
        "solve", "random:10x2", "--agent", "aro", "--rules", tmp_path / "x.rules"
    )


def test_only_what_would_not_show_is_escaped():
    line = 'a -> "да\\n\\u200b" : 100%\n'
    assert str(parse_rules(line)) == line
