"""The agent `exact`, on generated machines."""

import numpy as np
import pytest

import ruleweave
from mealy_samples import as_machine, protocol, random_mealy, same_behaviour
from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.history import trips
from ruleweave.agents.run import Run
from ruleweave.options import choose
from ruleweave.testing.agent import check

UPLOAD = {"name": "dot", "path": "knowledge:upload.dot", "goal_output": "stored"}
EXPLORER = {"name": "exact", "seek_goal": False}
ROUTE = "HELLO, STARTTLS, HELLO, USER, PASS, OPEN, WRITE, COMMIT"


def explore(machine, steps, rules=None, seed=0):
    agent = choose("agent", EXPLORER)
    return Run(
        as_machine(machine), agent, None, rules, None, steps, seed, needs_goal=False
    ).finish()


def first_goals(**given):
    runs = (ruleweave.solve(UPLOAD, "exact", goals=1, seed=seed, **given) for seed in range(9))
    return np.median([result.steps[0] for [result] in runs])


def test_it_keeps_the_contract_of_agents():
    check(choose("agent", "exact").plugin)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("make", [random_mealy, protocol])
def test_it_learns_the_exact_machine(make, seed):
    machine = make(20, 5, seed)
    learned = explore(machine, 30_000, seed=seed).agent.agent.machine()
    assert len(learned) == len(machine) and same_behaviour(learned, machine)


@pytest.mark.parametrize("steps", [1, 2, 7, 30, 100, 250, 600, 1500])
def test_whenever_it_stops_the_machine_fits_every_trip(steps):
    for seed in range(4):
        machine = random_mealy(25, 4, seed)
        result = explore(machine, steps, seed=seed)
        learned = ruleweave.learn(as_machine(machine), max_steps=steps, seed=seed).machine
        names = result.agent.interface.actions
        for trip in trips(result.history):
            inputs = [names[action] for action in trip["action"] if names[action] != "reset"]
            assert learned.run(inputs) == machine.run(inputs)


def test_few_steps_are_spent_in_a_dead_state():
    result = explore(protocol(12, 8, 0), 5000)
    closed = result.agent.interface.observations.code_of("closed")
    assert np.mean(result.history["observation"] == closed) < 0.15


def test_it_settles_on_the_shortest_way_to_the_goal():
    [result] = ruleweave.solve(UPLOAD, "exact")
    assert result.steps[0] < 1500 and set(result.steps[-300:]) == {8}


@pytest.mark.parametrize("rules", [f"^ {ROUTE} -> G @ weight 2", "knowledge:upload.rules"])
def test_a_route_or_a_chain_of_rules_is_followed_from_the_first_step(rules):
    given = ruleweave.files.locate(rules) if rules.startswith("knowledge") else rules
    assert first_goals(rules=given) == 8


def test_a_route_is_tried_from_each_state():
    assert (
        first_goals(rules="USER, PASS, OPEN, WRITE, COMMIT -> G @ weight 4") < first_goals() * 0.8
    )


def test_a_fixed_failure_is_never_tried_and_a_weighted_one_is_tried_late():
    [fixed], [weighted] = (
        ruleweave.solve(UPLOAD, "exact", rules=rules, goals=1)
        for rules in ("QUIT -> FAIL", "STARTTLS -> FAIL @ weight 3")
    )
    assert fixed.steps and weighted.steps
    assert fixed.agent.interface.actions.index("QUIT") not in fixed.history["action"]
    assert weighted.tallies[0].is_contradicted


def test_nothing_is_tried_after_an_error_and_the_machine_is_still_exact():
    machine = protocol(12, 8, 1)
    result = explore(machine, 20_000, "closed * -> closed")
    after = result.history[
        result.history["observation"] == result.agent.interface.observations.code_of("closed")
    ]
    assert set(after["action"]) == {len(machine.inputs)}
    assert same_behaviour(result.agent.agent.machine(), machine)


@pytest.mark.parametrize("reply", ["refused", "ok00", "ok01", "ok02", "ok03", "ok04", "ok05"])
def test_a_wrong_weighted_error_is_overturned(reply):
    machine = protocol(12, 8, 1)
    result = explore(machine, 20_000, f"{reply} * -> {reply} @ weight 8")
    assert same_behaviour(result.agent.agent.machine(), machine)
    assert result.tallies[0].is_contradicted


def test_a_recorded_trip_is_replayed_and_shortened():
    [teacher] = ruleweave.solve(UPLOAD, "exact", rules=f"^ NOOP, {ROUTE} -> G", goals=1)
    [result] = ruleweave.solve(UPLOAD, "exact", history=teacher.trips(), goals=20)
    assert sum(result.steps) < 600 and min(result.steps) == 8


def test_its_rules_take_a_fresh_agent_to_the_goal_at_once():
    [result] = ruleweave.solve(UPLOAD, "exact", goals=50)
    assert first_goals(rules=str(result.agent.rules())) == 8


class Flaky(System):
    """Its second input in a row is answered otherwise from the tenth trip on."""

    actions, reset, has_goal, trips = ("a",), "reset", False, 0

    def start(self):
        self.trips, self.count = self.trips + 1, 0
        return "hello"

    def step(self, action):
        self.count += 1
        return Outcome("late" if self.count == 2 and self.trips >= 10 else "ok")


def test_it_says_at_which_trace_a_system_did_not_repeat_itself():
    [result] = ruleweave.solve(Flaky(), "exact", max_steps=2000)
    agent = result.agent.agent
    assert agent.evidence == -np.inf
    assert "^ hello a, ok a gave ok, and later late" in agent.refutation
    assert agent.machine().run(["a", "a"]) == ["ok", "ok"]


def test_a_resumed_agent_goes_on_as_the_original_does(tmp_path):
    machine = as_machine(protocol(15, 6, 2))
    first = explore(protocol(15, 6, 2), 777, "closed * -> closed @ weight 4").agent
    first.save(tmp_path / "agent")
    twins = first, ruleweave.load_agent(tmp_path / "agent")
    one, two = (Run(machine, each, max_steps=900, needs_goal=False).finish() for each in twins)
    assert np.array_equal(one.history, two.history)


def test_a_journal_that_does_not_fit_is_refused():
    agent = explore(protocol(5, 3, 0), 50).agent.agent
    arrays = {name: each.copy() for name, each in agent.snapshot().items()}
    arrays["journal"][3, 1] = 99
    with pytest.raises(ValueError, match="does not fit"):
        agent.resume(arrays)


def test_with_learning_off_it_goes_the_known_way_and_remembers_nothing():
    [result] = ruleweave.solve(UPLOAD, "exact", goals=50)
    before = result.agent.agent.progress()
    [again] = ruleweave.solve(UPLOAD, result.agent, goals=5, learning=False)
    assert again.steps == [8] * 5 and result.agent.agent.progress() == before
