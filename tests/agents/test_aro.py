import re
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleweave import load_agent, make_agent, parse_rules, solve

# The paper's Figure 1: the states that a and b lead to. 7 is the goal.
FIGURE_1 = {1: (3, 2), 2: (1, 3), 3: (6, 1), 4: (2, 5), 5: (6, 4), 6: (4, 7)}
EXPERT = "-> 1 : 3/7\n1a, 0b -> G : 100%"


def known(agent):
    """Each rule's probability, by its text up to the colon."""
    return {str(rule).partition(" :")[0]: rule.probability for rule in agent.rules()}


def expected_steps(agent):
    return float(re.match(r"expects ([\d.]+)", agent.explain())[1])


def test_the_worked_example_step_by_step():
    agent, state = make_agent("aro", actions="ab", rules=EXPERT), 6
    story = [  # the state, the move, its value, and the rules that the observation made
        (6, "a", 2, {"-> 0"}),
        (4, "b", 3, {"0a -> 0"}),
        (5, "a", 4, {"0b -> 1", "0a, 0b -> 1"}),
        (6, "b", 1, {"1a -> 0", "0b, 1a -> 0", "0a, 0b, 1a -> 0"}),
    ]
    for place, move, value, made in story:
        before = known(agent)
        assert (state, agent.act(state % 2), expected_steps(agent)) == (place, move, value)
        assert known(agent).keys() - before.keys() == made
        assert known(agent)["-> 0"] == Fraction(4, 7)
        state = FIGURE_1[state]["ab".index(move)]
    assert state == 7
    agent.goal()
    certain = ["0a -> 0", "1a -> 0", "0a, 0b -> 1", "0b, 1a -> 0", "1a, 0b -> G"]
    certain += ["0a, 0b, 1a -> 0", "0b, 1a, 0b -> G", "0a, 0b, 1a, 0b -> G"]
    assert known(agent) == {
        "-> 1": Fraction(3, 7),
        "-> 0": Fraction(3, 7),
        "-> G": Fraction(1, 7),
        "0b -> 1": Fraction(1, 2),
        "0b -> G": Fraction(1, 2),
        **dict.fromkeys(certain, 1),
    }


def test_without_the_expert_the_worked_example_misses_the_goal():
    agent = make_agent("aro", actions="ab")
    assert [agent.act(seen) for seen in (0, 0, 1, 0)] == ["a", "b", "a", "a"]


def test_a_weight_counts_as_trials():
    agent = make_agent("aro", actions="b", rules="0b -> 0 : 100% @ weight 8")
    for _ in range(2):
        agent.act(0), agent.act(1), agent.goal()
    assert (known(agent)["0b -> 0"], known(agent)["0b -> 1"]) == (Fraction(4, 5), Fraction(1, 5))


@given(st.lists(st.lists(st.sampled_from("01"), min_size=1, max_size=12), max_size=12))
def test_lazy_storage_holds_the_rules_of_literal_counting(trips):
    agent, counts = make_agent("aro", actions="ab"), defaultdict(Counter)
    for trip in trips:
        episodes = [seen + agent.act(seen) for seen in trip]
        agent.goal()
        for end, effect in enumerate([*trip, "G"]):
            for start in range(end + 1):
                counts[tuple(episodes[start:end])][effect] += 1
    assert known(agent) == {
        f"{', '.join(cause)} -> {effect}".lstrip(): Fraction(count, effects.total())
        for cause, effects in counts.items()
        for effect, count in effects.items()
        if len(cause) <= 4 or effects.total() > 1
    }


@pytest.mark.parametrize(
    ("rules", "seen", "moves", "value"),
    [
        ("*c -> G : 90%", "0", "c", 1.2),
        ("*c -> G : 90%; 0c -> 1 : 90%", "0", "a", 2),
        ("*c -> G : 90%; 0c -> 1 : 90%", "1", "c", 1.2),
        ("0a -> FAIL", "0", "b", 2),
        ("^ 0c -> G @ weight 2", "0", "c", 1),
        ("^ 0c -> G @ weight 2", "10", "aa", 3),
        ("^ *c -> G; 0c -> FAIL", "0", "c", 1),
        ("0a -> 0; 0b -> 0", "0", "c", 2),  # facts that form a cycle
    ],
)
def test_which_rule_speaks(rules, seen, moves, value):
    agent = make_agent("aro", actions="abc", rules=rules)
    assert "".join(map(agent.act, seen)) == moves
    assert expected_steps(agent) == value


def test_facts_chain():
    agent = make_agent("aro", actions="abc", rules="0c -> 1; 1b -> 2; 2c -> 3; 3b -> G")
    for _ in range(4):  # until an untried move is thought to cost more than the chain
        agent.act(9)
    assert [agent.act(seen) for seen in range(4)] == ["c", "b", "c", "b"]


def test_a_sensor_left_out_matches_observations_that_arrive_later():
    agent = make_agent("aro", actions=["wait", "go"], rules="{door=open} go -> G")
    assert agent.act({"door": "shut", "light": 0}) == "wait"
    for light in range(3):
        assert agent.act({"door": "open", "light": light}) == "go"
        agent.goal()


def test_rules_told_mid_run_keep_experience():
    agent = make_agent("aro", actions="abc")
    assert agent.act(0) == "a"
    agent.tell("1c -> G : 60%")
    agent.tell("1c -> 0 : 10%")
    assert agent.act(1) == "c"
    assert {"0a -> 1", "1c -> G", "1c -> 0"} <= known(agent).keys()
    agent.tell("1c -> 1")
    assert "1c -> G" not in known(agent)


def test_no_rule_spans_a_reset_or_a_time_out():
    agent = make_agent("aro", actions=["reset", "a"], reset="reset")
    moves = [agent.act("x") for _ in range(40)]
    agent.restart(failed=False)
    assert "reset" in moves
    assert not re.search("reset|G|FAIL", str(agent.rules()))


def test_odd_names_survive_writing_and_reading():
    actions, rng = ["<Esc>", "a,b", "x#1", 'say "hi"', "0b", "*"], np.random.default_rng(0)
    agent = make_agent("aro", actions=actions)
    for _ in range(200):
        agent.act(["G", "007", "7"][rng.integers(3)])
    rules = agent.rules()
    assert parse_rules(str(rules)) == rules
    assert {rule.effect[0][1] for rule in rules} == {"G", "007", "7"}
    assert {episode.action for rule in rules for episode in rule.cause.episodes} == set(actions)
    assert make_agent("aro", actions=actions, rules=str(rules)).rules() == rules


def test_a_saved_agent_goes_on_in_the_same_way(tmp_path):
    [result] = solve("random:30x3", "aro", goals=50, rules="0a, 1b -> G @ weight 2")
    result.agent.save(tmp_path / "agent")
    runs = [
        solve("random:30x3", each, goals=50)
        for each in (load_agent(tmp_path / "agent"), result.agent)
    ]
    assert runs[0][0].steps == runs[1][0].steps


def test_its_own_rules_give_a_fresh_agent_a_head_start():
    [teacher] = solve("random:30x3", "aro")
    [pupil] = solve("random:30x3", "aro", rules=str(teacher.agent.rules()), goals=100)
    assert sum(pupil.steps) < 0.9 * sum(teacher.steps[:100])


@pytest.mark.parametrize(("observe", "authors"), [("blind", 18356), ("odd", 9550)])
def test_it_needs_no_more_steps_than_the_authors(data, observe, authors):
    suite = {"name": "machines", "path": data / "machines/suite.jsonl", "only": "50x3"}
    runs = [run for seed in range(3) for run in solve(suite, "aro", observe=observe, seed=seed)]
    assert np.mean([sum(run.steps) for run in runs]) < 1.05 * authors


def test_a_fact_does_not_chain_past_its_exception():
    agent = make_agent("aro", actions="ab", rules="*b -> G; 0b -> 1 @ weight 5")
    for _ in range(12):
        agent.act(0)
        assert "-> G" not in agent.explain()
