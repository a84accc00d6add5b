import json
import random
from pathlib import Path

import pytest

from ruleweave import solve
from ruleweave.errors import InputError
from ruleweave.rules import coverage
from ruleweave.rules.check import check_rules
from ruleweave.rules.layout import format_rules
from ruleweave.rules.parser import parse_lines, parse_rules

UPLOAD = {"name": "dot", "path": "knowledge:upload.dot", "goal_output": "stored"}
MESSY = """

# title ; not a rule
0b,1a→G:1 / 2@weight 8;^"#; x"->_   # sure
  SYN(V,V,0) / "a\\"b" , z,{ door = open,b=* }y-> FAIL @ reward -1e+3


->1:50 %#last"""


def found(rules, *more):
    return [(each.line, each.kind) for each in check_rules(rules, *more) if each.kind != "note"]


def test_every_conflict_is_found_at_once():
    text = "*a -> 1\n0* -> 0\n1b -> 0 : 60%\n1b -> 1 : 60%\n*c -> G"
    assert found(text) == [(2, "conflict"), (4, "conflict"), (5, "conflict")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1a -> 0\n0b, 1a, 1b -> G", [(2, "never")]),
        ("a -> G\n1a, b -> G", [(2, "never")]),
        ("1a -> 0 @ weight 9\n1a, 1b -> G", []),
        ("a -> 0\n1a -> 1\na, 1b -> G", []),
        ("1a -> 0\n0b, 1a -> 1\n1a, 1b -> G", []),
        ("^ 1a -> 0\n1a, 1b -> G\n^ 1a, 1c -> G", [(3, "never")]),
    ],
)
def test_causes_that_the_files_own_facts_rule_out(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HELO -> ready; ^ HELLO -> redy", [(1, "unknown")] * 2),
        ("NOOP -> ok", [(1, "false")]),
        ("NOOP -> ok @ weight 3", [(1, "doubtful")]),
        ("NOOP -> ok; closed NOOP -> closed", []),
        ("NOOP -> ok; PASS/closed, NOOP -> closed; QUIT, NOOP -> closed", [(1, "false")]),
        ("NOOP -> ok : 30%", []),
        ("QUIT -> closed : 30%", [(1, "false")]),
        ("NOOP -> G : 30%", [(1, "false")]),
        ("COMMIT -> G : 0%", [(1, "false")]),
        ("USER -> ok : 1/2\nUSER -> denied : 1/2", [(1, "false")]),
        ("QUIT -> closed @ reward 2", [(1, "false")]),
        ("QUIT/ok, HELLO -> ready", [(1, "never")]),
        ("QUIT, NOOP -> ok\nQUIT/closed, NOOP -> closed", [(1, "never")]),
    ],
)
def test_rules_against_a_model(text, expected):
    assert found(text, UPLOAD) == expected


def test_the_counter_example_is_a_shortest_trip_and_a_true_rule():
    (finding,) = check_rules("COMMIT -> G : 0%", UPLOAD)
    example = finding.message.split("counter-example: ")[1]
    assert len(parse_rules(example).lines[0].cause.episodes) == 8
    assert found(example, UPLOAD) == []


def test_the_shipped_rules_are_true_and_formatted(cli):
    assert check_rules(Path("knowledge:upload.rules"), UPLOAD) == []
    assert cli("rules", "format", "knowledge:upload.rules", "--check").exit_code == 0


def test_sensors_are_those_of_a_run_with_the_seed():
    observe = ["odd", "landmarks:2"]
    (result,) = solve("random:8x2", "aro", observe=observe, goals=30, seed=3)
    kinds = {kind for _, kind in found(result.agent.rules(), "random:8x2", observe, 3)}
    assert kinds <= {"doubtful"}
    assert found("{odd=1} a -> G : 0%; {od=1} b -> G", "random:8x2", observe, 3)[0][1] == "unknown"


def test_a_check_cut_short_says_so_and_condemns_nothing_unseen(monkeypatch):
    monkeypatch.setattr(coverage, "MAX_WORK", 20)
    (note,) = check_rules("welcome OPEN -> ok", UPLOAD)
    assert "too many histories" in note.message


def test_many_warnings_hide_no_error():
    doubtful = [f"{'NOOP, ' * depth}NOOP -> ok @ weight 1" for depth in range(60)]
    assert found("\n".join([*doubtful, "QUIT -> ok"]), UPLOAD)[-1] == (61, "false")


def test_the_check_command(cli):
    Path("r.rules").write_text("QUIT -> closed\nWRITE/ok, COMMIT -> G\nNOOP -> ok")
    assert cli("rules", "check", "r.rules").exit_code == 0
    done = cli("rules", "check", "r.rules", "--env", "knowledge:upload.dot")
    assert done.exit_code == 1
    assert "line 2: note: no goal" in done.output and "line 3: error" in done.output


def test_formatting_keeps_comments_and_notation():
    assert format_rules(MESSY).split("\n") == [
        "# title ; not a rule",
        "0b, 1a -> G : 1/2 @ weight 8",
        '^ "#; x" -> _  # sure',
        'SYN(V,V,0)/"a\\"b", z, {door=open, b=*} y -> FAIL @ reward -1e+3',
        "",
        "-> 1 : 50%  #last",
        "",
    ]


def test_formatting_is_stable_and_changes_no_rule():
    rng, formatted = random.Random(0), 0
    for _ in range(1500):
        at = rng.randrange(len(MESSY))
        text = MESSY[:at] + rng.choice([*' ;#"\n\r,/-@^\f(', ""]) + MESSY[at + rng.randrange(3) :]
        try:
            rules = parse_lines(text)
        except InputError:
            continue
        check_rules(text)
        once, formatted = format_rules(text), formatted + 1
        assert (parse_lines(once), format_rules(once)) == (rules, once)
    assert formatted > 100


def test_the_format_command_writes_only_when_asked(cli):
    Path("r.rules").write_text("a->G")
    assert cli("rules", "format", "r.rules").output == "a -> G\n"
    assert cli("rules", "format", "r.rules", "--check").exit_code == 1
    assert cli("rules", "format", "r.rules", "--write").exit_code == 0
    assert Path("r.rules").read_text() == "a -> G\n"


def test_saved_rules_load_back_whatever_the_names(tmp_path):
    actions = ["<Esc>", "a,b", "x#1", 'say "hi"', "0b", "*"]
    outputs = ["G", "007", "7", "_", "a -> b", "won"]
    edges = [
        f"s{state} -> s{(state + n) % 2} [label={json.dumps(f'{action}/{outputs[n - state]}')}]"
        for state in range(2)
        for n, action in enumerate(actions)
    ]
    (tmp_path / "m.dot").write_text("digraph {" + "\n".join(edges) + "}")
    model = {"name": "dot", "path": tmp_path / "m.dot", "goal_output": "won"}
    rules = solve(model, "aro", goals=200)[0].agent.rules()
    assert parse_rules(format_rules(str(rules))) == rules
    assert {kind for _, kind in found(str(rules), model)} <= {"doubtful"}


@pytest.mark.parametrize("seed", range(25))
def test_the_check_foretells_what_a_long_run_finds(seed):
    rng = random.Random(seed)
    causes = [
        rng.choice(["", "", "^ "])
        + ", ".join(rng.choice("01*") + rng.choice("ab") for _ in range(n))
        for n in (1, 2, 3)
    ]
    text = "\n".join(f"{cause} -> {rng.choice('01G')}" for cause in causes)
    (result,) = solve("random:5x2", "random", seed=seed, goals=3000)
    result.agent.expert = parse_rules(text)
    assert found(text, "random:5x2", None, seed) == [
        (each.rule.line, "false" if each.matched else "never")
        for each in result.tallies
        if not 0 < each.matched == each.held
    ]


def test_an_effect_may_leave_out_sensors(caplog):
    system = ("random:9x2", "odd,noise:1")
    (result,) = solve(system[0], "aro", observe=system[1], rules="a -> {odd=1} : 50%", goals=50)
    assert "aro ignores rules, such as this one" in caplog.text
    assert len(result.agent.interface.observations) == 4
    known, steps = result.agent.interface.observations, result.history
    outcomes = steps["outcome"][(steps["action"] == 0) & (steps["outcome"] >= 0)]
    assert result.tallies[0].held == sum(("odd", "1") in known[code] for code in outcomes) > 0
    assert not check_rules("a -> {odd=1} : 50%", *system)
    (false,) = check_rules("a -> {odd=1}", *system)
    assert "odd=1" not in false.message.split("is false")[1].splitlines()[0]


def test_a_check_says_when_sensors_with_state_keep_it_from_judging():
    [note] = check_rules("a -> G", "random:6x2", "odd,stack:2")
    assert "keeps state" in note.message
