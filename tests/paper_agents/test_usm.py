import numpy as np

from ruleweave import solve
from ruleweave_plugins.agents.usm.tree import CAPACITY


def steps(agent, observe="odd", count=10, **keys):
    results = solve(f"random:10x2:count={count}", agent, observe=observe, **keys)
    return np.array([result.steps for result in results])


def test_memory_beats_memoryless_q_learning():
    memoryless = steps("q-learning:0")[:, 500:].mean()
    assert steps("usm")[:, 500:].mean() < memoryless / 2
    assert steps("q-learning:3")[:, 500:].mean() < memoryless / 2


def test_nusm_is_usm_with_exact_sensors():
    assert np.array_equal(steps("usm"), steps("nusm"))
    assert np.array_equal(steps("usm", "blind"), steps("nusm:0.1", "blind"))


def test_nusm_beats_usm_when_sensors_flip():
    assert steps("nusm:0.1", "odd,flip:0.1", 40).sum() < steps("usm", "odd,flip:0.1", 40).sum()


def test_it_stays_good_once_it_begins_to_forget():
    [long] = steps("usm", count=1, goals=20_000)
    assert long.sum() > 2 * CAPACITY
    assert long[-1000:].mean() < 1.1 * long[1000:2000].mean()
