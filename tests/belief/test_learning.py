import numpy as np
import pytest

from ruleweave import make_agent, solve
from ruleweave_plugins.agents.belief.objective import optimism


def late_steps(results):
    return np.mean([result.steps[-100:] for result in results])


@pytest.mark.parametrize("observe", ["odd", "blind", "odd,noise:2", "odd,flip:0.05"])
def test_it_ends_near_an_agent_that_knows_the_machine(observe):
    ours, floor = (
        late_steps(solve("random:10x2", agent, observe=observe, goals=300))
        for agent in ("belief", "oracle")
    )
    assert ours < 1.3 * floor


def walk(agent, steps, cost=0.0, prize=None, seen=lambda cell: cell):
    """A corridor whose fifth step right is the goal, or pays a prize. Returns the late laps."""
    cell, reward, laps = 0, 0.0, 0
    for step in range(steps):
        action = agent.act(seen(cell), reward)
        cell, reward = {"l": max(cell - 1, 0), "r": cell + 1, "reset": 0}[action], -cost
        if cell == 5:
            cell, reward, laps = 0, reward + (prize or 0.0), laps + (step >= steps - 200)
            if prize is None:
                agent.goal()
    agent.restart(failed=False)
    return laps


@pytest.mark.parametrize(("cost", "prize"), [(0, None), (1, None), (-100, 1), (100, 1)])
def test_neither_a_reset_nor_rewards_far_from_zero_mislead_it(cost, prize):
    agent = make_agent("belief", actions="lr", reset="reset")
    walk(agent, 1200, cost, prize)
    agent.learning = False
    remembered = len(agent.agent.learner.history)
    assert walk(agent, 200, cost, prize) == 40
    assert len(agent.agent.learner.history) == remembered


def test_where_rewards_are_paid_a_later_goal_that_pays_more_is_preferred():
    def play(steps):
        cell, paid = 0, []
        for _ in range(steps):
            cell += 1
            if agent.act(cell) == "stop" or cell == 4:
                paid.append(100 if cell == 4 else 1)
                agent.goal(paid[-1])
                cell = 0
        agent.restart(failed=False)
        return paid

    agent = make_agent("belief", actions=["stop", "go"])
    play(400)
    agent.learning = False
    assert play(40) == [100] * 10


def test_it_carries_a_cue_down_a_long_corridor():
    agent, rng, wins = make_agent("belief", actions="ab"), np.random.default_rng(0), []
    for _ in range(300):
        cue = "ab"[rng.integers(2)]
        for seen in (cue, *range(10)):
            action = agent.act(seen)
        wins.append(action == cue)
        agent.goal() if wins[-1] else agent.restart()
    assert np.mean(wins[-50:]) > 0.9


def test_it_learns_from_trips_that_it_did_not_choose():
    (shown,) = solve("random:15x3", "random", observe="odd", goals=80)
    agent = make_agent("belief", actions=shown.environment.actions)
    agent.learn(shown.trips())
    taught, fresh = (
        sum(solve("random:15x3", each, observe="odd", goals=20)[0].steps)
        for each in (agent, "belief")
    )
    assert taught < 0.75 * fresh


def test_raw_floats_and_late_sensors_leave_the_useful_one_usable():
    agent, rng, hits = make_agent("belief", actions="ab"), np.random.default_rng(0), []
    for step in range(1200):
        side = int(rng.integers(2))
        seen = {"side": side, "jitter": rng.random()} | ({"late": 1} if step > 700 else {})
        hits.append(agent.act(seen) == "ab"[side])
        agent.goal() if hits[-1] else agent.restart()
    assert np.mean(hits[-200:]) > 0.9
    assert "jitter" not in f"{agent.rules()} {agent.drawing()}"


def test_optimism_leads_it_down_a_corridor_that_random_moves_never_finish():
    agent, cell, goals = make_agent("belief", actions="ab"), 0, 0
    for _ in range(1000):
        cell = cell + 1 if agent.act(cell) == "abbab"[cell % 5] else 0
        if cell == 15:
            agent.goal()
            cell, goals = 0, goals + 1
    assert goals > 20


def test_with_learning_off_an_overdue_goal_brings_random_moves():
    """The action that led to the goal stops working, so every goal needs a random move."""
    agent, waits = make_agent("belief", actions="ab"), []
    for wanted in "a" * 100 + "b" * 30:
        agent.learning = wanted == "a"
        waits.append(next(step for step in range(10_000) if agent.act(0) == wanted))
        agent.goal()
    assert 10 < np.mean(waits[100:]) < 50


def test_with_nothing_to_see_it_learns_a_sequence_that_pays():
    agent, typed, rewards = make_agent("belief", actions="abc"), "", [0.0]
    for _ in range(2000):
        typed = "" if rewards[-1] else typed
        typed += agent.act(0, rewards[-1])
        rewards.append(float(typed.endswith("abca")))
    assert sum(rewards[-400:]) > 60


def test_the_ways_to_the_first_goals_keep_states_of_their_own():
    (result,) = solve("random:30x3", "belief", observe="odd", goals=8)
    steps = result.agent.agent.learner.history.steps[: -result.steps[-1]]
    pinned = np.flatnonzero(steps["is_pinned"] & (steps["ending"] == 0))
    sequels = {(*steps[["state", "action"]][at].item(), steps["state"][at + 1]) for at in pinned}
    assert len(sequels) == len(set(steps["state"][pinned])) >= 10


def test_optimism_about_hidden_states_waits_for_goals():
    (result,) = solve("random:30x3", "belief", observe="odd", goals=8)
    model = result.agent.agent.learner.model
    young, ripe = (optimism(model, 1.0, 0.0, goals) for goals in (1, 1000))
    assert young < ripe / 5


def test_with_no_sensor_its_states_are_not_folded_away():
    (result,) = solve("random:30x3", "belief", observe="blind", goals=200, seed=202, max_steps=4000)
    assert len(result.steps) == 200
