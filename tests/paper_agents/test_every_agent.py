import numpy as np
import pytest

from ruleweave import InputError, make_agent, solve
from ruleweave.options import choose
from ruleweave.testing import agent as contract
from ruleweave.testing.samples import ladder

LEARNERS = ["nsm", "nsm:paper", "usm", "nusm:0.1", "q-learning"]
AGENTS = ["marz", *LEARNERS, "oracle"]


def late_steps(results):
    return np.mean([result.steps[len(result.steps) // 2 :] for result in results])


@pytest.mark.parametrize("name", AGENTS)
def test_it_keeps_the_contract_and_refuses_rules_by_name(name):
    contract.check(choose("agent", name).plugin)
    with pytest.raises(InputError, match=f"'{name.partition(':')[0]}' cannot use rules"):
        solve("random:10x2", name, rules="1a -> G")


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("variant", ["", ":slip=0.1", ":branch=0.1", ":change_after=100"])
def test_it_ends_far_ahead_of_a_random_walk(name, variant):
    machines = f"random:10x2:count=8{variant}"
    walk = late_steps(solve(machines, "random", goals=400))
    assert late_steps(solve(machines, name, goals=400)) < 0.7 * walk


@pytest.mark.parametrize("name", AGENTS)
def test_it_learns_among_failures_and_resets(name):
    assert late_steps(solve(ladder(), name)) < 0.6 * late_steps(solve(ladder(), "random"))


@pytest.mark.parametrize("name", AGENTS)
def test_one_action_is_enough(name):
    assert len(solve("random:6x1", name, goals=300)[0].steps) == 300


@pytest.mark.parametrize("name", ["nsm", "usm", "nusm:0.1", "q-learning:0"])
def test_it_learns_from_rewards_alone_while_observations_keep_arriving(name):
    agent, rng = make_agent(name, actions=["left", "right"]), np.random.default_rng(0)
    reward, rewards = 0.0, []
    for step in range(3000):
        cue = int(rng.integers(2 + step // 200))
        reward = float(agent.act({"cue": cue}, reward) == ("left", "right")[cue % 2])
        rewards.append(reward)
    assert np.mean(rewards[1500:]) > 0.65


@pytest.mark.parametrize("name", ["nsm", "usm", "q-learning"])
def test_a_reward_that_comes_with_a_time_out_counts(name):
    agent, rewards = make_agent(name, actions="abc"), []
    for _ in range(600):
        rewards.append(float(agent.act("start") == "b"))
        agent.restart(rewards[-1], failed=False)
    assert np.mean(rewards[300:]) > 0.8


def test_the_oracle_walks_at_random_on_sights_that_its_machine_lacks():
    agent = solve("random:10x3", "oracle", goals=1)[0].agent
    assert {agent.act(f"new {index}") for index in range(200)} == set("abc")


@pytest.mark.parametrize("name", ["marz", *LEARNERS])
def test_no_observation_need_ever_repeat(name):
    agent = make_agent(name, actions="abc", reset="c")
    played = set()
    for step in range(3000):
        played.add(agent.act(step))
        if step % 50 == 49:
            (agent.goal if step % 100 == 49 else agent.restart)()
    assert played == set("abc")


@pytest.mark.parametrize(
    ("name", "size", "sensor", "authors"),
    [
        ("marz", "30x3", "blind", 15580),
        ("marz", "50x3", "blind", 36028),
        ("nsm:paper", "30x3", "odd", 10500),
        ("nsm:paper", "50x3", "blind", 18212),
    ],
)
def test_totals_match_the_authors(data, name, size, sensor, authors):
    suite = {"name": "machines", "path": data / "machines/suite.jsonl", "only": size}
    totals = [sum(r.steps) for s in range(2) for r in solve(suite, name, observe=sensor, seed=s)]
    assert np.mean(totals) == pytest.approx(authors, rel=0.15)
