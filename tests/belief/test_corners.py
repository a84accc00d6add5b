import numpy as np
import pytest

from ruleweave import make_agent


def walk(steps, cost=0.0, prize=None, seen=lambda cell: cell, **options):
    """A corridor whose fifth step right is the goal, or pays a prize. Returns the late laps."""
    agent, cell, reward, laps = make_agent(actions="lr", **options), 0, 0.0, []
    for step in range(steps):
        action = agent.act(seen(cell), reward)
        cell, reward = {"l": max(cell - 1, 0), "r": cell + 1, "reset": 0}[action], -cost
        if cell == 5:
            cell, reward, laps = 0, reward + (prize or 0.0), [*laps, step]
            if prize is None:
                agent.goal()
    return agent, sum(step >= steps - 500 for step in laps)


def test_a_reset_is_no_escape_from_the_cost_of_steps():
    agent, laps = walk(1000, cost=1.0, reset="reset")
    assert laps == 100
    assert agent.explain() == "follows its shortest route, of 5 steps"


@pytest.mark.parametrize("cost", [-100.0, 2.0, 100.0])
@pytest.mark.parametrize("reset", [None, "reset"])
def test_rewards_far_from_zero_are_told_apart(cost, reset):
    agent, laps = walk(3000, cost, prize=1.0, reset=reset)
    assert laps > 70
    agent.agent.learning = False
    agent.act(0, -cost)
    assert float(agent.explain().split()[4].rstrip(":")) == pytest.approx(4 - 20 * cost, abs=6)


def test_a_false_reward_in_a_rule_does_not_stop_exploring():
    assert walk(1000, rules="l -> G @ weight 8 @ reward 1", reset="reset")[1] == 100


def test_a_weighted_warning_is_tested_once_the_goal_is_overdue_and_a_fixed_one_never():
    assert walk(2000, rules="r -> FAIL @ weight 8")[1] > 90
    assert not walk(2000, rules="r -> FAIL")[0].agent.actions["tries"][1].any()


def test_no_rule_names_a_value_that_stands_for_all_late_ones():
    rng, seen = np.random.default_rng(0), []

    def sensor(cell):
        seen.append(str(cell + rng.random()))
        return seen[-1]

    agent, _ = walk(1500, prize=1.0, seen=sensor)
    told = f"{agent.rules()} {agent.explain()} {agent.drawing()}"
    assert not [value for value in seen[253:] if value in told]


def test_with_many_actions_a_new_observation_does_not_set_off_a_thought():
    agent, waits = make_agent(actions=range(64)), []
    for step in range(40):
        agent.act(step)
        waits.append(agent.agent.core.fresh)
    assert max(waits[:15]) == 0 < max(waits[16:])


def test_a_bandit_is_not_split_into_many_states():
    agent, rng, reward = make_agent(actions=range(3)), np.random.default_rng(0), 0.0
    for _ in range(3000):
        reward = float(rng.random() < (0.2, 0.4, 0.6)[agent.act(0, reward)])
    assert len(set(agent.agent.core.slot[:3000])) < 12


def test_with_nothing_to_see_it_learns_a_sequence_that_pays():
    agent, typed, rewards = make_agent(actions="abc"), "", [0.0]
    for _ in range(3000):
        typed = "" if rewards[-1] else typed
        typed += agent.act(0, rewards[-1])
        rewards.append(float(typed.endswith("abca")))
    assert sum(rewards[-400:]) > 70
