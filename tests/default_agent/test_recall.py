"""Each mechanism of `recall`, on a task that it is needed for."""

import numpy as np
import pytest

from ruleweave import make_agent, solve
from ruleweave.agents.history import trips
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave_plugins.agents.recall.dependence import Dependence
from ruleweave_plugins.agents.recall.exploration import FREE_STEPS, Exploration
from task_families import (
    Bandit,
    Corridor,
    Distracted,
    Echo,
    Maze,
    Orders,
    Signpost,
    Task,
    Temptation,
    expert_return,
    expert_trips,
    late_return,
)


def play(task, steps, **more):
    return solve(task, "recall", max_steps=steps, goals=10**9, **more)[0]


def kept(result):
    names = list(dict.fromkeys(s for each in result.agent.interface.observations for s, _ in each))
    return {names[column] for column in result.agent.agent.schema.sensors(len(names))}


TASKS = {
    "hundreds of states": (lambda: Maze(0, 20, pits=0.02, cost=0.01), 8000),
    "a far prize over a near one": (lambda: Temptation(0, 25), 3000),
    "a prize behind random moves": (lambda: Temptation(0, 6, cost=0.1, current=0.3), 3000),
    "noisy rewards": (lambda: Bandit(0, 3, 4), 4000),
    "a cue": (lambda: Corridor(0, 8), 5000),
    "a cue that changes only the size of the reward": (
        lambda: Corridor(0, 5, 3, 2, 0, True, 10, 1),
        4000,
    ),
    "a symbol some steps back": (lambda: Echo(0, 4, 2), 3000),
    "the last of two orders": (lambda: Orders(0), 4000),
    "a key that no sensor shows": (lambda: Maze(0, 5, cost=0.01, key=True), 6000),
}


@pytest.mark.parametrize("name", TASKS)
def test_it_nearly_matches_an_expert(name):
    task, steps = TASKS[name]
    assert late_return(play(task(), steps).history) > 0.85 * expert_return(task())


def test_it_mostly_learns_to_fetch_a_cue():
    returns = [late_return(play(Signpost(s), 12_000, seed=s).history) for s in range(3)]
    assert np.median(returns) > 0.85


def test_it_keeps_only_the_sensors_that_matter():
    result = play(Distracted(Maze(0, 5, cost=0.01), coins=40, dials=2, clock=True), 2500)
    assert kept(result) == {"seen.x", "seen.y"}
    assert late_return(result.history) > 0.85


class Parity(Task):
    """The right answer depends on two coins together, and on neither alone."""

    actions, has_goal, limit = ("0", "1"), False, 10

    def begin(self):
        self.coins = self.rng.integers(2, size=5)

    def look(self):
        return self.coins

    def move(self, action):
        reward = float(int(action) == self.coins[1] ^ self.coins[3])
        self.begin()
        return reward, None


def test_it_keeps_sensors_that_no_action_moves_if_they_decide_the_reward():
    assert kept(play(Parity(0), 1000)) == {"1", "3"}


class Gate(Task):
    """A lever, which no sensor shows, opens a gate in a corridor. The reward comes later."""

    actions, limit = ("on", "back"), 40

    def begin(self):
        self.cell, self.is_open = 2, False

    def look(self):
        return self.cell

    def move(self, action):
        if action == "back" or self.is_open or self.cell != 4:
            self.cell = max(self.cell + (1 if action == "on" else -1), 0)
        self.is_open |= self.cell == 0
        return (1.0, GOAL) if self.cell == 7 else (0.0, None)


def test_it_remembers_what_only_changes_where_a_move_leads():
    result = play(Gate(0), 4000)
    assert result.agent.agent.schema.facts and np.median(result.steps[-20:]) == 9


def test_it_does_not_count_the_steps_of_a_corridor_for_nothing():
    assert len(play(Corridor(1, 12), 8000).agent.agent.schema.facts) == 1


class Hall(Task):
    """Every cell looks the same, and a wrong move starts it again."""

    actions, limit = ("a", "b", "c"), 100

    def begin(self):
        self.cell = 0

    def look(self):
        return "hall"

    def move(self, action):
        self.cell = self.cell + 1 if action == "b" else 0
        return 0.0, GOAL if self.cell == 15 else None


def test_repeated_random_moves_cross_what_looks_the_same():
    assert play(Hall(0), 4000).steps


class Swap(Task):
    """The arm that pays changes after 1,500 trips."""

    actions, trips = ("left", "right"), 0

    def begin(self):
        self.trips += 1

    def look(self):
        return "fork"

    def move(self, action):
        return (1.0, GOAL) if (action == "left") == (self.trips < 1500) else (0.0, FAILURE)


def test_it_goes_by_the_latest_tries_when_outcomes_drift():
    assert play(Swap(0), 1700).history["reward"][-100:].mean() > 0.8


def test_exploring_takes_a_falling_share_of_the_steps():
    exploration, explored = Exploration(), []
    for _ in range(4 * FREE_STEPS):
        explored.append(exploration.explores())
        exploration.count(True, True)
    shares = np.reshape(explored, (4, -1)).mean(axis=1)
    assert shares[0] > 0.95 and 0 < shares[3] < 0.1


class Deadline(Task):
    """The last step of a trip always meets the time limit, so where it leads is never seen."""

    actions, limit = ("work", "idle"), 3

    def begin(self):
        self.done = 0

    def look(self):
        return self.time, self.done

    def move(self, action):
        self.done += action == "work"
        return float(self.done == 3), None


def test_a_step_that_is_always_cut_short_still_teaches():
    assert late_return(play(Deadline(0), 600).history) > 0.85


def test_the_test_of_dependence_tells_a_cause_from_a_coin():
    context, cause, coin = np.random.default_rng(0).integers(3, size=(3, 600))
    test = Dependence(context, np.where(context == 0, cause, 0), np.arange(600))
    assert test.gain(cause) > 100 and test.gain(coin) < 1


@pytest.mark.parametrize(
    "name",
    [
        "a far prize over a near one",
        "a cue",
        "a symbol some steps back",
        "a key that no sensor shows",
    ],
)
@pytest.mark.parametrize("learning", [True, False])
def test_a_fresh_agent_plays_as_well_from_the_exported_rules(name, learning):
    task, steps = TASKS[name]
    rules = play(task(), steps).agent.rules()
    fresh = make_agent("recall", actions=task().actions, rules=str(rules))
    fresh.learning = learning
    history = solve(task(), fresh, max_steps=400)[0].history
    assert len(rules) < 50
    assert history["reward"].sum() / len(trips(history)) > 0.85 * expert_return(task())


class Courier(Task):
    """On a ring, deliver at the stop that the first label names. Every step costs."""

    actions = ("left", "right", "drop")

    def begin(self):
        self.stop, self.address = 0, 2 * int(self.rng.integers(1, 4))

    def look(self):
        return {"stop": self.stop, "label": 0 if self.time else self.address}

    def move(self, action):
        if action == "drop":
            return (-1.0, GOAL) if self.stop == self.address else (-5.0, None)
        if self.rng.random() > 0.15:
            self.stop = (self.stop + (1 if action == "right" else -1)) % 8
        return -1.0, None


def test_a_cue_counts_on_the_step_that_shows_it_and_the_export_keeps_its_exceptions():
    result = play(Courier(0), 10_000)
    fresh = play(Courier(1), 1500, rules=result.agent.rules(), learning=False)
    assert kept(result) == {"stop", "label"}
    assert np.mean(fresh.returns) > -4.5  # the best is -4.14


def test_with_learning_off_it_follows_rules_that_only_cost():
    rules = "x run -> x @ reward -1; x rest -> x @ reward -4"
    agent = make_agent("recall", actions=["run", "rest", "unknown"], rules=rules)
    agent.learning = False
    assert {agent.act("x") for _ in range(20)} == {"run"}


def test_an_exported_rule_for_the_steps_before_a_lag_is_anchored():
    causes = play(Echo(0, 1, 2), 2000).agent.rules().sets
    assert all(cause.anchored for cause in causes if len(cause.episodes) == 1)


def test_exported_rules_have_gaps_and_leave_out_idle_sensors():
    text = str(play(Distracted(Corridor(0, 4), coins=6), 3000).agent.rules())
    assert "..., {seen=fork} arm" in text and "coin" not in text


def test_of_many_sensors_rules_name_a_few():
    class Wide(Temptation):
        def look(self):
            return [self.cell >> bit % 3 & 1 for bit in range(60)]

    rules = play(Wide(0, 7), 1000).agent.rules()
    assert {len(rule.cause.episodes[0].observation) for rule in rules} == {3}


def test_an_experts_gap_gives_it_the_memory_at_once():
    rules = "cue0, ..., fork arm0 -> G @ reward 1\ncue1, ..., fork arm1 -> G @ reward 1"
    result = play(Corridor(0, 4, numbered=True), 600, rules=rules)
    assert len(result.steps) > 50 and FAILURE not in result.history["outcome"]


def test_it_heeds_a_warning_and_gets_over_a_false_promise():
    warned = play(Temptation(0, 5), 500, rules="quit -> FAIL @ reward -5")
    assert 0 not in warned.history["action"]
    misled = play(Temptation(0, 5), 2000, rules="quit -> G @ weight 8 @ reward 500")
    assert late_return(misled.history) > 85


def test_demonstrations_are_followed():
    task = Maze(0, 15, cost=0.01)
    agent = make_agent("recall", actions=task.actions)
    agent.learn(list(expert_trips(task, 10)))
    taught = solve(task, agent, max_steps=1500)[0]
    assert len(taught.steps) > 3 * len(play(Maze(0, 15, cost=0.01), 1500).steps)


def test_it_says_when_a_sensor_is_continuous():
    agent = make_agent("recall", actions="ab")
    for value in np.random.default_rng(0).random(150):
        agent.act({"speed": value})
    assert "'speed'" in agent.agent.notices[0]


def test_a_drawing_loads_as_the_system(tmp_path):
    (path := tmp_path / "drawn.dot").write_text(play(Temptation(0, 5), 500).agent.drawing())
    assert max(play(path, 500).returns) == 96
