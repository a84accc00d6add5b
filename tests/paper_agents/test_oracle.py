import itertools

import numpy as np
import pytest

from ruleweave import InputError, make_agent, solve
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import GOAL, readings_of
from ruleweave.agents.solve import open_environments
from ruleweave.options import choose
from ruleweave.testing.samples import ladder


def mean_steps(environment, goals=4000, **keys):
    return np.mean([result.steps for result in solve(environment, "oracle", goals=goals, **keys)])


def table_of(machine):
    return machine.edges.items["target"][machine.edges.offsets[machine.row]].tolist()


def test_blind_it_plays_the_best_of_all_sequences():
    [machine] = open_environments(choose("environment", "random:6x2"), 3)
    table = table_of(machine)

    def total(sequence):
        states, steps = range(5), 0
        for action in sequence:
            steps += len(states)
            states = [table[s][action] for s in states if table[s][action] != GOAL]
        return steps + 1000 * len(states)

    best = min(map(total, itertools.product(range(2), repeat=13))) / 5
    assert mean_steps(machine, observe="blind") == pytest.approx(best, rel=0.03)


def test_it_is_not_told_its_state_and_noise_costs_it_nothing():
    full, odd, blind = (mean_steps("random:30x3", observe=o) for o in ("full", "odd", "blind"))
    assert 1.2 * full < odd < blind / 1.2
    assert mean_steps("random:30x3", observe="odd,noise:4") == pytest.approx(odd, rel=0.03)
    assert odd < mean_steps("random:30x3", observe="odd,flip:0.1") < blind


def test_it_weighs_the_risk_of_failure():
    assert mean_steps(ladder()) == pytest.approx(10 / 3, rel=0.02)


def test_it_resets_out_of_a_dead_end_that_it_cannot_see():
    edges = {(0, 0): [Edge(GOAL, probability=0.5), Edge(1, probability=0.5)], (1, 0): [Edge(1)]}
    machine = Machine.from_edges("trap", "01", ["go"], [Edge(0)], edges, reset="reset")
    assert mean_steps(machine) == pytest.approx(3, rel=0.05)


def test_it_follows_a_change_at_once():
    spec = "random:30x3:change_after=2000:change_share=0.5"
    [machine] = open_environments(choose("environment", spec), 0)
    after = solve(machine, "oracle", goals=4000)[0].steps[2000:]
    assert np.mean(after) == pytest.approx(mean_steps(machine.change[1]), rel=0.04)


def test_by_reward_it_listens_for_the_tiger():
    edges = {}
    for tiger in range(2):
        edges[tiger, 2] = [
            Edge(tiger, readings_of(heard), 0.85 if heard == tiger else 0.15, -1)
            for heard in (0, 1)
        ]
        for door in range(2):
            edges[tiger, door] = [Edge(s, (), 0.5, -100 if door == tiger else 10) for s in (0, 1)]
    start, actions = [Edge(0, (), 0.5), Edge(1, (), 0.5)], ["left", "right", "listen"]
    machine = Machine.from_edges("tiger", "lr", actions, start, edges, discount=0.95)
    [result] = solve(machine, "oracle")
    assert result.history["reward"].mean() == pytest.approx(1.08, abs=0.12)


@pytest.mark.parametrize(("sensor", "floor"), [("odd", 5.592), ("blind", 9.567)])
def test_it_reaches_the_known_floor(data, sensor, floor):
    suite = {"name": "machines", "path": data / "machines/suite.jsonl", "only": "50x3"}
    assert mean_steps(suite, 1000, observe=sensor) == pytest.approx(floor, rel=0.015)


def test_it_needs_a_model():
    with pytest.raises(InputError, match="needs a model"):
        make_agent("oracle", actions="ab")
