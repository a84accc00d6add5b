"""The default agent: who drives, the hand-over, routes, and saving."""

import contextlib
import math
from pathlib import Path

import numpy as np
import pytest

from damage import damaged_archives
from ruleweave import InputError, load_agent, make_agent, solve
from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.observations import GOAL
from ruleweave_plugins.agents.auto.challenge import Challenge
from ruleweave_plugins.agents.auto.election import Election
from ruleweave_plugins.agents.auto.fallback import Race
from task_families import Corridor, Distracted, Echo, Maze, Temptation, late_return

RECALL = {"name": "auto", "parts": ["recall"]}


class Lock(System):
    """A wrong key starts the code again. After `reliable` steps, replies are now and then wrong."""

    actions = tuple("abcd")

    def __init__(self, length, reset=None, reliable=math.inf):
        self.rng, self.reset, self.reliable = np.random.default_rng(0), reset, reliable
        self.code = [self.actions[index] for index in self.rng.integers(4, size=length)]

    def start(self):
        self.depth = 0
        return "0"

    def step(self, action):
        self.depth = self.depth + 1 if action == self.code[self.depth] else 0
        self.reliable -= 1
        if self.depth == len(self.code):
            return Outcome(ending=GOAL)
        return Outcome("busy" if self.reliable < 0 and self.rng.random() < 0.1 else str(self.depth))


def test_a_visible_state_is_left_to_recall_and_a_hidden_one_to_belief():
    visible = solve(Temptation(0, 20), max_steps=2000)[0]
    assert visible.agent.explain().startswith("recall") and late_return(visible.history) > 50
    hidden = solve("random:12x3", observe="odd", goals=300)[0]
    assert hidden.agent.explain().startswith("belief")


def test_goals_that_no_part_can_yet_predict_are_left_to_belief():
    result = solve("random:50x3", observe="blind", max_steps=400)[0]
    assert result.steps and result.agent.agent.driver == "belief"


def test_a_small_lead_does_not_change_the_driver():
    election = Election([0.0, 0.0], [0.0, 0.0], [0.0, 0.0])
    for step in range(1, 2000):
        election.count([1.0 * step, 1.02 * step])
    assert election.driver == 0
    for step in range(2000, 3000):
        election.count([1.0 * step, 1.02 * step + 0.2 * (step - 2000)])
    assert election.driver == 1


def test_of_parts_that_predict_alike_the_first_drives():
    election = Election([0.0, 0.0], [0.0, 0.0], [0.0, 0.0])
    election.count([0.0, 30.0])
    assert election.driver == 1
    for _ in range(3000):
        election.count([0.0, 30.0])
    assert election.driver == 0


def test_a_part_that_trails_hopelessly_is_dropped():
    election = Election([0.0] * 3, [0.0] * 3, [0.0] * 3)
    for step in range(4000):
        election.count([2.0 * step, 1.9 * step, 1.0 * step])
    assert [election.is_out(part) for part in range(3)] == [False, False, True]


@pytest.mark.parametrize(("challenger", "least", "most"), [(2.0, 0.8, 1.0), (0.5, 0.05, 0.3)])
def test_the_first_part_keeps_the_drive_only_if_it_earns_more(challenger, least, most):
    challenge, driven = Challenge(), []
    for _ in range(30_000):
        driven.append(challenge.bar is not None)
        challenge.count(challenger if driven[-1] else 1.0, is_contested=True)
    assert least < np.mean(driven) < most


@pytest.mark.parametrize(
    ("fallback_trip", "nats", "least", "most"),
    [(5, 0.0, 0.8, 0.9), (40, 0.0, 0.001, 0.05), (5, 0.5, 0.0, 0.0)],
)
def test_the_fallback_drives_only_where_models_fail_and_it_is_faster(
    fallback_trip, nats, least, most
):
    race, driven = Race(), []
    for step in range(20_000):
        driven.append(race.fallback_drives)
        race.count(step % (fallback_trip if driven[-1] else 15) == 0, nats)
    assert least <= np.mean(driven) <= most


@pytest.mark.parametrize("earning", [None, 0])
def test_a_part_that_predicts_far_worse_is_dropped_unless_it_earns_more(earning):
    election = Election([0.0, 0.0], [0.0, 0.0], [0.0, 0.0])
    for step in range(4000):
        election.count([0.0, float(step)], earning)
    assert election.is_out(0) == (earning is None)


def test_the_fallback_waits_for_a_first_goal():
    race = Race()
    for _ in range(3000):
        race.count(False, 0.0)
        assert not race.fallback_drives


def test_a_machine_too_large_to_model_is_left_to_aro(tmp_path):
    def play(agent, steps):
        return solve("random:500x4", agent, max_steps=steps, seed=1)[0]

    result = play("auto", 6000)
    agent = result.agent
    assert np.count_nonzero(result.history["outcome"][4000:] == GOAL) > 55  # a random walk gets 37
    assert play("aro", 1000).steps  # which runs compiled what has just been called from Python
    agent.learning = False
    known = str(agent.rules())
    assert len(known.splitlines()) < 500
    assert play(agent, 200).agent.agent.driver == "aro" and str(agent.rules()) == known != ""
    fresh = solve("random:500x4", rules=known, learning=False, max_steps=2000, seed=1)[0]
    assert len(fresh.steps) > 10  # `recall` would go round in a circle
    agent.learning = True
    agent.save(tmp_path / "agent")
    twin = load_agent(tmp_path / "agent")
    assert np.array_equal(play(twin, 300).history, play(agent, 300).history)


def test_a_system_that_stops_repeating_itself_is_handed_over_with_all_its_steps():
    steady = solve(Lock(6, "reset"), goals=3)[0].agent
    assert steady.agent.driver == "exact" and not steady.agent.notices
    assert steady.agent.parts["recall"].evidence == 0
    result = solve(Lock(12, "reset", reliable=100), max_steps=2000)[0]
    (notice,) = result.agent.agent.notices
    assert "did not repeat itself: ^" in notice and "busy" in notice
    taken = result.agent.agent.parts["recall"].snapshot()["action"]
    assert np.array_equal(taken, result.history["action"][: len(taken)]) and len(taken) >= 1999


@pytest.mark.parametrize("reset", [None, "reset"])
@pytest.mark.parametrize("weight", ["", " @ weight 4"])
def test_a_true_route_is_followed_from_the_first_step(reset, weight):
    lock = Lock(150, reset)
    result = solve(lock, rules=f"^ {', '.join(lock.code)} -> G{weight}", goals=3)[0]
    assert result.steps == [150] * 3


def test_a_false_route_is_given_up():
    result = solve(Lock(3), RECALL, rules="^ a, a, a, a, a -> G @ weight 2", goals=200)[0]
    assert np.median(result.steps[-50:]) == 3


def test_with_learning_off_it_keeps_to_what_it_knows():
    agent = solve(Maze(0, 6, cost=0.01), RECALL, max_steps=1000)[0].agent
    agent.learning = False
    known = str(agent.rules())
    assert solve(Maze(0, 6, cost=0.01), agent, max_steps=300)[0].won == 1
    assert str(agent.rules()) == known


def test_with_learning_off_the_part_that_can_play_the_rules_drives():
    def frozen(task, rules, **more):
        return solve(task, rules=rules, learning=False, max_steps=600, goals=999, **more)[0]

    taught = solve("random:12x3", "belief", observe="odd", goals=500, seed=1)[0]
    played = frozen("random:12x3", taught.agent.rules(), observe="odd", seed=1)
    assert np.mean(played.steps[-50:]) < 1.5 * np.mean(taught.steps[-200:])

    lock = Lock(6, reset="reset")  # which `exact` would drive, at random
    steps = [f"{depth} {key} -> {depth + 1}" for depth, key in enumerate(lock.code)]
    assert set(frozen(lock, "\n".join(steps).replace("> 6", "> G")).steps[3:]) == {6}

    leap = frozen(Lock(3), "a, a, b -> G : 60% @ weight 9\nb -> 0 : 50% @ weight 9\nc, b -> 1")
    assert leap.agent.agent.driver == "belief"


def test_rules_whose_effects_all_leave_out_a_sensor_are_taken():
    task = Distracted(Corridor(0, 3), coins=1)
    assert len(solve(task, rules="on -> {seen=hall} : 50%", max_steps=300)[0].history) == 300


def test_an_agent_that_is_no_part_is_refused():
    with pytest.raises(InputError, match="'random' has no `follow`"):
        make_agent(actions="ab", parts=["random"])


def moves_of(agent, task):
    return solve(task, agent, max_steps=700)[0].history["action"].tolist()


@pytest.mark.parametrize("rules", [None, "{seen=0} 1 -> FAIL : 50% @ weight 4"])
def test_a_saved_agent_goes_on_as_the_original(tmp_path, rules):
    def task():
        return Distracted(Echo(0, 1, 2), coins=2)

    agent = solve(task(), rules=rules, max_steps=1500)[0].agent
    assert agent.agent.parts["recall"].schema.features
    agent.save(tmp_path / "agent")
    assert moves_of(load_agent(tmp_path / "agent"), task()) == moves_of(agent, task())


def test_a_stored_agent_opens():
    agent = load_agent(Path(__file__).parents[1] / "stored/auto-3.agent")
    agent.learning = False
    assert solve(Corridor(0, 3), agent, max_steps=200)[0].won > 0.9


def test_a_damaged_agent_is_refused_or_plays(tmp_path):
    solve(Corridor(0, 3), RECALL, max_steps=300)[0].agent.save(tmp_path / "agent")
    for path in damaged_archives(tmp_path / "agent", tmp_path / "damaged", 60):
        with contextlib.suppress(InputError):
            assert load_agent(path).act("fork") in Corridor(0).actions
