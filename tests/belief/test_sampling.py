import numpy as np
import pytest

from ruleweave import make_agent, solve
from ruleweave.agents.observations import CUT, GOAL, Observations
from ruleweave_plugins.agents.belief import chain
from ruleweave_plugins.agents.belief.counts import count, no_counts
from ruleweave_plugins.agents.belief.gibbs import resample
from ruleweave_plugins.agents.belief.groups import regroup
from ruleweave_plugins.agents.belief.history import ONWARD, STEP, WINDOW, History
from ruleweave_plugins.agents.belief.merges import merge
from ruleweave_plugins.agents.belief.priors import Weights
from ruleweave_plugins.agents.belief.sensors import Sensors


def counted(steps, sensors, states=32, actions=2):
    readings = sensors.readings
    counts = no_counts(states, actions, 3, len(sensors.owners))
    count(counts, steps, readings, 0, len(steps), 1.0)
    return counts


def trips(*kinds):
    """200 trips of each kind, given as (observation, state, action) steps, that reach the goal."""
    rows = [
        (seen, state, action, *((GOAL, 1) if at == len(kind) - 1 else (ONWARD, 0)), 0.0)
        for kind in kinds * 200
        for at, (seen, state, action) in enumerate(kind)
    ]
    return np.array([(*row, False) for row in rows], STEP), Sensors(
        Observations((("value", str(n)),) for n in range(4))
    )


def test_the_samplers_keep_the_counts_true_to_the_history():
    (result,) = solve("random:8x2", "belief", observe="odd,noise:1", max_steps=300)
    learner, rng = result.agent.agent.learner, np.random.default_rng(0)
    steps, sensors = learner.history.steps, learner.sensors
    steps["result"] = -steps["ending"] * (steps["ending"] != CUT)
    counts, before = counted(steps, sensors, 64), steps["state"].copy()
    priors = Weights().refit(counts, sensors)
    for _ in range(5):
        resample(counts, priors, steps, sensors.readings, 0, len(steps), rng)
        regroup(counts, priors, steps, sensors.readings, rng)
    assert (steps["state"] != before).any()
    assert all(map(np.array_equal, counts, counted(steps, sensors, 64)))


def test_two_states_that_are_one_are_merged():
    steps, sensors = trips([(0, 0, 0), (2, 2, 0)], [(1, 1, 0), (2, 3, 0)])
    sampler, rng = chain.Chain(Weights(start=1.0)), np.random.default_rng(0)
    for _ in range(10):
        sampler.run(steps, sensors, 2, 0, 2 * len(steps), rng)
    assert np.bincount(steps["state"][1::2]).max() > 390


@pytest.mark.parametrize(("flips", "least", "most"), [(0.0, 6, 12), (0.25, 15, 40)])
def test_behind_a_noisy_sensor_states_are_split_on_trial(flips, least, most):
    """A ring of six numbered cells."""
    agent, rng, cell = make_agent("belief", actions="lr").agent, np.random.default_rng(0), 0
    codes = [agent._interface.observations.code_of(each) for each in range(6)]
    for action in rng.integers(2, size=1500).tolist():
        agent.follow(codes[rng.integers(6) if rng.random() < flips else cell], 0.0, action)
        cell = (cell + 2 * action - 1) % 6
    assert least <= np.count_nonzero(agent.learner.model.visits >= 8) <= most
    assert (agent.learner.chain.weights.noise > 0.3) == bool(flips)
    assert agent.evidence > 500


def test_a_sensor_that_says_nothing_earns_no_evidence():
    agent, rng = make_agent("belief", actions="ab"), np.random.default_rng(0)
    for _ in range(1000):
        agent.act(int(rng.integers(2)))
    assert abs(agent.agent.evidence) < 60


def test_the_oldest_steps_are_forgotten():
    history = History()
    for step in range(WINDOW + 1):
        history.open_step(step, 0)
    assert len(history) < WINDOW
    assert history.steps["observation"].tolist() == [*range(WINDOW + 1)][-len(history) :]


def test_two_copies_of_a_loop_are_merged():
    steps, sensors = trips(*([(0, n, 0), (1, n + 1, 0)] * 3 for n in range(0, 8, 2)))
    counts, rng = counted(steps, sensors), np.random.default_rng(0)
    priors = Weights(start=1.0).refit(counts, sensors)
    merge(counts, priors, steps, sensors.readings, rng)
    assert len(set(steps["state"])) == 6
