from pathlib import Path

import numpy as np
import pytest

from ruleweave import make_agent, parse_rules, solve
from ruleweave.agents.run import Run
from ruleweave.options import choose
from ruleweave.rules.truth import untrue_rules
from ruleweave_plugins.tasks.experiment.knowledge import draw_rules

UPLOAD = {"name": "dot", "path": "knowledge:upload.dot", "goal_output": ["stored"]}


def test_a_chain_of_facts_gives_the_first_goal_by_the_shortest_way():
    (result,) = solve(UPLOAD, "belief", rules=Path("knowledge:upload.rules"), goals=1)
    assert result.steps == [8]


@pytest.mark.parametrize("cause", ["^ x, z, y", "^ x/1, z/2, y", "x, z, y"])
@pytest.mark.parametrize("reset", [None, "reset"])
def test_one_rule_is_followed_through_observations_never_seen(cause, reset):
    agent = make_agent("belief", actions="xyz", reset=reset, rules=f"{cause} -> G @ weight 8")
    assert [agent.act(seen) for seen in range(3)] == ["x", "z", "y"]
    assert "-> G" in agent.explain()


@pytest.mark.parametrize("reset", [None, "reset"])
def test_a_forbidden_action_is_dropped_mid_run_and_returns_with_the_rule_gone(reset):
    def play(trips):
        taken = []
        for _ in range(trips):
            taken.append(agent.act("door"))
            agent.goal() if taken[-1] == "kick" else agent.restart(failed=False)
        return taken

    agent = make_agent("belief", actions=["knock", "kick", "wait"], reset=reset)
    assert play(60)[-5:] == ["kick"] * 5
    agent.tell("kick -> FAIL")
    assert "kick" not in play(100)
    agent.advise(None)
    assert play(60).count("kick") > 30


def test_a_stated_reward_steers_the_first_move():
    rules = "a -> 0 @ reward 1; b -> 0 @ reward 5; c -> 0 @ reward -2"
    assert make_agent("belief", actions="abc", rules=rules).act(0) == "b"


def test_false_weighted_rules_are_given_up():
    (plain,) = solve("random:15x3", "belief", goals=150)
    run = Run(plain.environment, choose("agent", "belief"), [], goals=150)
    false = draw_rules(run.environment, 5, np.random.default_rng(0), true=False, weight=8.0)
    run.driver.advise(false)
    misled = run.finish()
    assert sum(misled.steps) < 1.25 * sum(plain.steps)
    failed = {tally.rule for tally in misled.tallies if tally.matched >= 2}
    assert failed and not failed & set(misled.agent.rules())


@pytest.fixture(scope="module")
def noisy():
    return solve("random:15x3", "belief", observe="odd,noise:2", goals=500)[0]


def test_exported_rules_are_short_true_and_leave_out_the_noise(noisy):
    rules = noisy.agent.rules()
    assert parse_rules(str(rules)) == rules
    assert 5 <= len(rules) <= 80
    assert "odd=" in str(rules) and "noise" not in str(rules)
    doubts = [f for f in untrue_rules(rules, noisy.environment, set()) if "false" in str(f)]
    assert len(doubts) <= len(rules) / 10


def test_exported_rules_teach_a_fresh_agent(noisy):
    told, untold = (
        sum(solve(noisy.environment, "belief", observe=[], rules=rules, goals=20, seed=1)[0].steps)
        for rules in (str(noisy.agent.rules()), None)
    )
    assert told < 0.8 * untold


def test_an_observation_that_does_not_matter_becomes_a_wildcard():
    agent, rng, last = make_agent("belief", actions="ab"), np.random.default_rng(0), None
    for _ in range(600):
        action = agent.act({"door": last == "a", "weather": int(rng.integers(3))})
        if (last, action) == ("a", "b"):
            agent.goal()
            action = None
        last = action
    assert "\n{door=True} b -> G : 100%" in "\n" + str(agent.rules())


def test_reading_the_agent_out_does_not_change_its_moves():
    def history(curious):
        run = Run(
            solve("random:10x2", "random", goals=1)[0].environment,
            choose("agent", "belief"),
            [],
            goals=5,
        )
        driver = run.driver
        run.trace = lambda *_: curious and (driver.rules(), driver.drawing(), driver.explain())
        return run.finish().history

    assert np.array_equal(history(True), history(False))


def test_a_long_route_and_a_gap_are_followed_from_the_first_step():
    route = np.random.default_rng(0).choice(list("xyz"), 300).tolist()
    agent = make_agent("belief", actions="xyz", rules=f"^ {', '.join(route)} -> G @ weight 1")
    assert [agent.act(step % 2, -1.0) for step in range(300)] == route
    rules = "^ red *, ..., fork x -> G; ^ blue *, ..., fork z -> G"
    agent = make_agent("belief", actions="xyz", rules=rules)
    for cue, turn in (("red", "x"), ("blue", "z")):
        assert [agent.act(seen) for seen in (cue, 0, 0, 0, "fork")][-1] == turn
        agent.goal()


def test_a_weighted_warning_is_tested_once_the_goal_is_overdue_and_a_fixed_one_never():
    def goals(rules):
        agent, reached = make_agent("belief", actions="ab", rules=rules), 0
        for _ in range(700):
            if agent.act(0) == "b":
                agent.goal()
                reached += 1
        return reached

    assert goals("b -> FAIL @ weight 8") > 50
    assert goals("b -> FAIL") == 0


def shuttle(agent, steps):
    """A corridor that looks the same throughout, and pays for each crossing."""
    place, heading, reward, crossings = 0, 3, 0.0, 0
    for _ in range(steps):
        action = agent.act({0: "west", 3: "east"}.get(place, "corridor"), reward)
        place = min(max(place + action, 0), 3)
        reward = float(place == heading)
        if reward:
            heading, crossings = 3 - heading, crossings + 1
    return crossings


def test_exported_rules_teach_a_fresh_agent_to_earn_rewards():
    agent = make_agent("belief", actions=[-1, 1])
    shuttle(agent, 2000)
    assert shuttle(make_agent("belief", actions=[-1, 1], rules=str(agent.rules())), 90) >= 27


def test_the_drawing_loads_as_the_machine_that_was_learned(noisy, tmp_path):
    (path := tmp_path / "drawn.dot").write_text(noisy.agent.drawing())
    (result,) = solve(str(path), "oracle", goals=500)
    assert np.mean(result.steps) == pytest.approx(np.mean(noisy.steps[-200:]), rel=0.2)


def test_the_drawing_is_dot_whatever_the_names(tmp_path):
    agent = make_agent("belief", actions=['say "hi"', "back\\", "<b>&amp;"])
    assert agent.drawing().startswith("digraph") and not len(agent.rules())
    for step in range(200):
        if agent.act(['"];x', "new\nline"][step % 2]) == "back\\" and step % 2:
            agent.goal()
    (path := tmp_path / "drawn.dot").write_text(agent.drawing())
    assert sorted(solve(str(path), "random", goals=3)[0].environment.actions) == sorted(
        agent.actions
    )
    assert parse_rules(str(agent.rules())) == agent.rules()


def test_a_roundabout_rule_gives_way_to_a_shorter_way_after_a_few_goals():
    agent = make_agent("belief", actions="ab")
    for _ in range(20):
        while agent.act(0) != "b":
            pass
        agent.goal()
    agent.tell("^ a, a, a, b -> G @ weight 8")
    assert agent.act(0) == "b"


def test_one_failure_takes_most_of_a_weighted_rules_promise():
    agent = make_agent("belief", actions="ab", rules="a -> G @ weight 8; b -> G : 50%")
    assert agent.act(0) == "a"
    agent.restart()
    assert agent.act(0) == "b"
