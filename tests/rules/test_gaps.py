"""The gap, and the one matcher that the checker, the tally and the agents' tables share."""

import re

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleweave import InputError, check_rules, format_rules, make_agent, parse_rules, solve
from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import Observations, readings_of
from ruleweave.rules.matcher import NEW_TRIP, Matcher
from ruleweave.rules.parser import parse_lines
from ruleweave.rules.rule import Episode, Rules
from ruleweave_toolkit.counted.expert import NONE, TRIP_START, Automaton

MAZE = """digraph {
__start0 -> s; s [label=start]; win [label=win]; lose [label=lose];
s -> a0 [label="go:0.5"]; s -> b0 [label="go:0.5"]; a0 [label=red]; b0 [label=blue];
a0 -> a1 [label="go:1"]; a1 -> a1 [label="go:0.5"]; a1 -> a2 [label="go:0.5"];
b0 -> b1 [label="go:1"]; b1 -> b1 [label="go:0.5"]; b1 -> b2 [label="go:0.5"];
a1 [label=hall]; b1 [label=hall]; a2 [label=fork]; b2 [label=fork];
a2 -> win [label="up:1"]; a2 -> lose [label="down:1"];
b2 -> lose [label="up:1"]; b2 -> win [label="down:1"];
}"""

episodes = st.tuples(st.sampled_from("01*"), st.sampled_from("ab*")).map("".join)
causes = st.tuples(
    st.sampled_from(["", "^ "]),
    st.lists(st.tuples(episodes, st.sampled_from([", ", ", ..., "])).map("".join), max_size=3),
    episodes,
).map(lambda parts: parts[0] + "".join(parts[1]) + parts[2])


@given(
    st.lists(causes, min_size=1, max_size=4), st.lists(st.sampled_from(["0a", "0b", "1a", "1b"]))
)
def test_the_matcher_and_its_tables_agree_with_regular_expressions(written, trip):
    rules = parse_lines("\n".join(f"{cause} -> G" for cause in dict.fromkeys(written)))
    assert parse_lines(format_rules(str(rules))) == rules
    patterns = {
        rule.cause: text.replace("*", ".").replace(", ..., ", "(..)*").replace(", ", "")
        for rule, text in zip(rules, dict.fromkeys(written), strict=True)
    }
    interface = Interface(("a", "b"), Observations(map(readings_of, "01")))
    tables = Automaton(rules, interface, floating=True)
    matcher = Matcher({cause: rules.sets[cause] for cause in tables.causes})
    progress, row, past = NEW_TRIP, TRIP_START, ""
    for seen, action in trip:
        progress, past = (
            matcher.step(progress, Episode(readings_of(seen), action)),
            past + seen + action,
        )
        expected = {
            cause
            for cause, pattern in patterns.items()
            if re.fullmatch(pattern[2:] if cause.anchored else f"(..)*{pattern}", past)
        }
        matched = matcher.matched(progress)
        assert set(matched) == expected
        cell = tables.see[row, tables.kind[int(seen)]], "ab".index(action)
        assert tables.speaker[cell] == (tables.causes.index(matched[0]) if matched else NONE)
        row = tables.do[cell]


def test_of_two_cues_the_later_one_speaks():
    rules = parse_rules("red *, ..., * up -> G; blue *, ..., * up -> FAIL")
    matcher, progress, speakers = Matcher(rules.sets), NEW_TRIP, []
    for seen in ["blue", "red", "blue", "hall", "red", "hall"]:
        progress = matcher.step(progress, Episode(readings_of(seen), "up"))
        speakers += [str(cause).split()[0] for cause in matcher.matched(progress)[:1]]
    assert speakers == ["blue", "red", "blue", "blue", "red"]


@pytest.mark.parametrize("cause", ["..., a", "^ ..., a", "a, ...", "a/x, ..., b", "a, .../x, b"])
def test_a_misplaced_gap_is_refused(cause):
    with pytest.raises(InputError, match=r"line 1.*gap"):
        parse_rules(f"{cause} -> G")


def test_a_name_of_three_dots_is_quoted():
    assert str(parse_rules('a, "...", ... b -> ...')) == 'a, "...", "..." b -> "..." : 100%\n'
    assert format_rules("a,...,b->G") == format_rules("a, ..., b -> G") == "a, ..., b -> G\n"


def test_rules_with_gaps_are_checked_against_a_model_and_tallied(tmp_path):
    (path := tmp_path / "maze.dot").write_text(MAZE)
    maze = {"name": "dot", "path": path, "goal_output": "win"}
    true = "red, ..., fork up -> G\nblue *, ..., fork up -> lose\n"
    assert not [each for each in check_rules(true, maze) if each.is_error]
    (false,) = check_rules("blue *, ..., fork up -> G", maze)
    assert "blue go, hall go, fork up -> lose" in false.message
    assert check_rules("rde, ..., fork up -> G", maze)[0].kind == "unknown"
    (result,) = solve(maze, "aro", rules=true, goals=30)
    assert 0 < result.tallies[0].matched == result.tallies[0].held


def test_aro_says_which_route_it_cannot_follow(caplog):
    make_agent("aro", actions="ab", rules="a -> 0\n^ a, a, b -> G")
    drawn = Rules([attrs.evolve(rule, line=None) for rule in parse_rules("^ a, b, b -> G")])
    make_agent("aro", actions="ab", rules=drawn)
    assert not caplog.text
    make_agent("aro", actions="ab", rules="a -> 0\n^ a, b, b -> G")
    assert "line 2: aro cannot follow this route: no rule says what step 2, `b`" in caplog.text
    make_agent("aro", actions="ab", rules=f"a -> 0\n^ {'a, ' * 3000} b -> G")
    assert "at most 128 episodes" in caplog.text
