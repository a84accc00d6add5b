import numpy as np
import pytest

from ruleweave import solve
from ruleweave.agents.observations import CUT, FAILURE, GOAL
from ruleweave.errors import InputError
from ruleweave.options import STORED, choose

gymnasium = pytest.importorskip("gymnasium")
spaces = gymnasium.spaces


class Corridor(gymnasium.Env):
    """Five steps of any kind to a reward. It shows samples of its observation space."""

    def __init__(self, actions=None, observations=None):
        self.action_space = actions or spaces.Discrete(2)
        self.observation_space = observations or spaces.Discrete(1)
        self.observation_space.seed(0)

    def reset(self, *, seed=None, options=None):
        self.left = 5
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        self.left -= 1
        return self.observation_space.sample(), float(not self.left), not self.left, False, {}


gymnasium.register("Corridor-v0", Corridor)


def corridor(agent="random", **arguments):
    environment = {"name": "gym", "id": "Corridor-v0", "arguments": arguments}
    return solve(environment, agent, goals=20, max_steps=300)[0]


def endings(result):
    return set(result.history["outcome"][result.history["outcome"] < 0].tolist())


def test_a_time_out_is_neither_goal_nor_failure():
    result = corridor("aro", max_episode_steps=3)
    assert (endings(result), result.stuck_since, len(result.history)) == ({CUT}, None, 300)
    assert "G" not in str(result.agent.rules()).split()
    assert corridor(max_episode_steps=5).steps == [5] * 20


def test_holes_are_failures_and_runs_follow_the_seed():
    first, again, other = (
        solve("gym:FrozenLake-v1", "random", goals=2, seed=s)[0] for s in (1, 1, 2)
    )
    assert endings(first) == {GOAL, FAILURE}
    assert first.history.tobytes() == again.history.tobytes() != other.history.tobytes()


def test_an_observation_may_be_the_goal():
    (result,) = solve("gym:FrozenLake-v1:goal_output=4", "random", goals=30)
    assert (min(result.steps), endings(result)) == (1, {GOAL, FAILURE})
    with pytest.raises(InputError, match="unknown goal output '16'"):
        solve("gym:FrozenLake-v1:goal_output=16", "random")


def test_the_user_says_which_endings_are_goals():
    assert endings(solve("gym:FrozenLake-v1:goal=any", "random", goals=9)[0]) == {GOAL}
    (result,) = solve("gym:CartPole-v1:goal=none", "random", max_steps=200)
    assert (result.reward, result.steps, result.stuck_since) == (200, [], None)
    assert {value for each in result.agent.interface.observations for _, value in each} <= set(
        "012345"
    )


@pytest.mark.parametrize(
    ("space", "names"),
    [
        (spaces.Discrete(2, start=-1), ["-1", "0"]),
        (spaces.MultiDiscrete([2, 1], start=[1, 5]), ["1|5", "2|5"]),
        (spaces.MultiBinary(2), ["0|0", "0|1", "1|0", "1|1"]),
        (spaces.Tuple([spaces.Discrete(1), spaces.Discrete(2)]), ["0|0", "0|1"]),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.Box(3, 3, (1,), int)), ["0|3", "1|3"]),
    ],
)
def test_discrete_spaces_as_actions_and_as_observations(space, names):
    result = corridor(actions=space, observations=space)
    assert list(result.environment.actions) == names
    assert len(result.agent.interface.observations) == len(names)


def test_only_continuous_sensors_are_binned():
    space = spaces.Dict(door=spaces.Discrete(2, start=70), at=spaces.Box(-np.inf, np.inf, (1,)))
    values = corridor(observations=space).agent.interface.observations.values()
    assert set(values["door"]) == {"70", "71"}
    assert 1 < len(values["at.0"]) <= 6


def test_refusals():
    with pytest.raises(InputError, match="discrete actions"):
        solve("gym:Pendulum-v1", "random")
    with pytest.raises(InputError, match="FrozenLake"):
        solve("gym:FrozenLaek-v1", "random")
    with pytest.raises(InputError, match="limit of 1024"):
        corridor(observations=spaces.Box(0, 255, (210, 160, 3), np.uint8))


@pytest.mark.parametrize(
    "spec", ["gym:this:X-v0", {"name": "gym", "id": "X", "arguments": {"env_id": "this:X"}}]
)
def test_a_file_imports_no_module(spec):
    with pytest.raises(InputError, match="a file may not import"):
        choose("environment", spec, STORED)


def test_a_run_is_for_the_return_and_takes_all_its_steps():
    (result,) = solve("gym:Blackjack-v1", "random", max_steps=6000)
    assert result.by_reward
    assert len(result.history) == 6000
    assert result.won == np.mean(np.array(result.returns) > 0)
    assert len(result.steps) > 1000


def test_wins_are_told_from_losses_by_the_rewards():
    assert endings(solve("gym:CartPole-v1", "random", max_steps=200)[0]) == {FAILURE}
    (cliff,) = solve("gym:CliffWalking-v1", "q-learning:0", max_steps=3000)
    assert endings(cliff) == {GOAL}


@pytest.mark.parametrize(
    ("steps", "ending", "is_win"),
    [
        ([], 1, True),
        ([0], 0, False),
        ([-1], 0, True),
        ([-1, -10], 20, True),
        ([-1], -100, False),
        ([1], 1, False),
        ([1], 50, True),
        ([0, -0.1], -0.1, False),
        ([0, 5], 1, True),
    ],
)
def test_the_judge_of_endings(steps, ending, is_win):
    from ruleweave_plugins.environments.gym.system import Judge

    judge = Judge()
    for reward in steps:
        judge.note_step(reward)
    assert judge.is_win(ending) == is_win


def test_without_rewards_it_is_played_for_the_fewest_steps():
    (result,) = solve("gym:FrozenLake-v1:rewards=false", "random", goals=2)
    assert (result.by_reward, result.reward, len(result.steps)) == (False, 0, 2)


def test_narrow_integers_and_a_reward_in_an_array(monkeypatch):
    monkeypatch.setattr(Corridor, "step", lambda *_: (127, np.ones(1), True, False, {}))
    space = spaces.Discrete(2)
    space.start, space.n = np.int8(126), np.int8(2)
    result = corridor(actions=space, observations=space)
    assert (result.environment.actions, result.reward) == (("126", "127"), 20)


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("reset", np.zeros(2), "reset must return a tuple"),
        ("reset", (0, 0), "reset must return a tuple"),
        ("step", (0, 0.0, False, {}), "step must return"),
        ("step", (0, np.ones(2), False, False, {}), "one reward"),
        ("step", ("x", 0.0, False, False, {}), "not in its space"),
    ],
)
def test_a_broken_contract_is_named(monkeypatch, method, answer, message):
    monkeypatch.setattr(Corridor, method, lambda *_, **__: answer)
    with pytest.raises(InputError, match=message):
        corridor()
