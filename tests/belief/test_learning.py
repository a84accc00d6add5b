import numpy as np
import pytest

from ruleweave import InputError, make_agent, solve
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import GOAL
from ruleweave_plugins.agents.belief.memory import WINDOW


def late_steps(results):
    return np.mean([result.steps[-200:] for result in results])


@pytest.mark.parametrize("observe", ["odd", "blind", "odd,noise:2", "odd,flip:0.05"])
def test_it_ends_near_an_agent_that_knows_the_machine(observe):
    ours, floor = (
        late_steps(solve("random:12x2:count=2", agent, observe=observe, goals=500))
        for agent in ("belief", "oracle")
    )
    assert ours < (1.35 if observe == "blind" else 1.2) * floor


def test_it_recovers_when_the_table_changes():
    spec = "random:15x3:count=2:change_after=300:change_share=0.3"
    ours, floor = (late_steps(solve(spec, agent, goals=800)) for agent in ("belief", "oracle"))
    assert ours < 1.25 * floor


def lock(code, inputs="abcd"):
    """A wrong input jams it until a reset, and no output says so."""
    jam = len(code)
    edges = {
        (state, action): [Edge(jam, (("value", "ok"),))]
        for state in range(jam + 1)
        for action in range(len(inputs))
    }
    for state, key in enumerate(code):
        target = state + 1 if state + 1 < jam else GOAL
        edges[state, inputs.index(key)] = [Edge(target, (("value", f"click{state % 2}"),))]
    states = list(map(str, range(jam + 1)))
    return Machine.from_edges("lock", states, inputs, [Edge(0)], edges, reset="reset")


def test_it_opens_a_lock_and_keeps_to_the_shortest_way():
    (result,) = solve(lock("cadbdc"), goals=30)
    assert result.steps[0] < 1000  # a random walk needs about 20,000
    assert result.steps[-5:] == [6] * 5


def test_the_scout_retires_from_a_system_that_does_not_repeat_itself():
    agent, rng, seen = make_agent(actions="ab", reset="reset"), np.random.default_rng(0), 0
    for _ in range(600):
        action, wanted = agent.act(seen), "ab"[seen]
        if action == wanted:
            agent.goal()
        seen = int(rng.integers(2))
    assert not agent.agent.core.scouting
    for seen in (0, 1):
        agent.restart(failed=False)
        agent.agent.learning = False
        assert agent.act(seen) == "ab"[seen]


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


def test_it_plays_for_rewards_and_learning_can_be_turned_off():
    agent = make_agent(actions=[-1, 1])
    shuttle(agent, 6000)
    agent.restart(failed=False)
    agent.agent.learning = False
    remembered = agent.agent.core.steps
    assert shuttle(agent, 300) >= 95
    assert agent.agent.core.steps == remembered


def test_raw_floats_and_late_sensors_leave_the_useful_one_usable():
    agent, rng, hits = make_agent(actions="ab"), np.random.default_rng(0), []
    for step in range(1500):
        side = int(rng.integers(2))
        seen = {"side": side, "jitter": rng.random()} | ({"late": 1} if step > 700 else {})
        hits.append(agent.act(seen) == "ab"[side])
        agent.goal() if hits[-1] else agent.restart()
    assert np.mean(hits[-300:]) > 0.9


def test_counts_match_the_history_after_old_steps_are_forgotten():
    (result,) = solve("random:6x2", goals=20_000)
    agent = result.agent.agent
    core = agent.core
    assert core.steps <= WINDOW < len(result.history)
    tries = np.zeros((2, 128))
    np.add.at(tries, (core.action[: core.steps], core.slot[: core.steps]), 1)
    assert np.array_equal(agent.actions["tries"], tries)
    assert core.starts.sum() == np.count_nonzero(core.ending[: core.steps])


def test_too_many_actions_are_refused():
    with pytest.raises(InputError, match="at most 256 actions"):
        make_agent(actions=range(257))


def test_many_exact_values_are_not_taken_for_noise():
    """A corridor of numbered cells, in which every step costs."""
    agent, cell, trips = make_agent(actions=[-1, 1]), 0, [0]
    for _ in range(3000):
        cell = max(cell + agent.act(cell, -1.0), 0)
        trips[-1] += 1
        if cell == 30:
            agent.goal(-1.0)
            cell, trips = 0, [*trips, 0]
    assert trips[-6:-1] == [30] * 5


@pytest.mark.parametrize("seed", range(5))
def test_the_scout_finds_that_one_input_can_do_the_work_of_two(seed):
    """After `open`, `send` needs a `flush` and `push` does not; their outputs are the same."""
    ways = {
        (0, "open"): (1, "ready"),
        (1, "send"): (2, "ack"),
        (2, "flush"): (3, "quiet"),
        (1, "push"): (3, "ack"),
        (3, "wait"): (4, "quiet"),
        (4, "close"): (GOAL, "bye"),
    }
    inputs = ["open", "send", "flush", "push", "wait", "close"]
    edges = {}
    for state in range(5):
        for action, name in enumerate(inputs):
            target, output = ways.get((state, name), (state, "quiet"))
            edges[state, action] = [Edge(target, (("value", output),))]
    machine = Machine.from_edges("pipe", list("01234"), inputs, [Edge(0)], edges, reset="reset")
    (result,) = solve(machine, goals=30, seed=seed)
    assert result.steps[-3:] == [4] * 3


def test_with_learning_off_long_waits_do_not_put_off_the_random_moves():
    """The action that led to the goal stops working, so every goal needs a random move."""
    agent, waits = make_agent(actions="ab"), []
    for wanted in "a" * 100 + "b" * 30:
        agent.agent.learning = wanted == "a"
        waits.append(next(step for step in range(10_000) if agent.act(0) == wanted))
        agent.goal()
    assert 10 < np.mean(waits[100:]) < 50


@pytest.mark.parametrize("seed", range(3))
def test_ninety_visible_cells_are_not_taken_for_noise(seed):
    """A 30x3 grid, whose far corner is the goal."""
    agent, x, y = make_agent(actions="ewns", seed=seed), 0, 0
    for _ in range(3000):
        dx, dy = {"e": (1, 0), "w": (-1, 0), "n": (0, 1), "s": (0, -1)}[agent.act(30 * y + x)]
        x, y = min(max(x + dx, 0), 29), min(max(y + dy, 0), 2)
        if (x, y) == (29, 2):
            agent.goal()
            x = y = 0
    assert agent.agent.core.goals > 30
