"""The default agent on generated and public tasks: `python benchmarks/default_agent.py [TASK ...]`.

Public tasks need gymnasium, minigrid and popgym. Each figure is the median over the seeds, taken
on the last half of a run.
"""

import argparse
from functools import partial

import numpy as np

from common import data_folder, print_table
from ruleweave import solve
from ruleweave.agents.observations import GOAL
from task_families import FAMILIES, TMaze, expert_return, late_trips

STEPS = {"rock_sample_5_4.v2": 100_000}  # the others get 30,000


def gym(name, seed):
    return {"name": "gym", "id": name}


def minigrid(name, seed):
    """Its image alone: 147 sensors."""
    import gymnasium
    from minigrid.wrappers import ImgObsWrapper

    if name not in gymnasium.registry:
        gymnasium.register(name, lambda: ImgObsWrapper(gymnasium.make(f"MiniGrid-{name}-v0")))
    return gym(name, seed)


def pomdp(name, seed):
    return data_folder() / f"pomdp/more/{name}.pomdp"


TOY_TEXT = "Taxi-v4", "CliffWalking-v1", "Blackjack-v1", "FrozenLake-v1", "FrozenLake8x8-v1"
PUBLIC = {
    **{name: partial(gym, name) for name in (*TOY_TEXT, "CartPole-v1")},
    **{f"T-maze-{length}": partial(TMaze, length=length) for length in (5, 10, 20)},
    **{
        name: partial(gym, f"popgym:popgym-{name}Easy-v0")
        for name in ("RepeatFirst", "RepeatPrevious")
    },
    **{name: partial(minigrid, name) for name in ("DoorKey-5x5", "MemoryS7")},
    "random:500x4": lambda seed: "random:500x4",
    **{name: partial(pomdp, name) for name in ("heavenhell", "shopping_2", "rock_sample_5_4.v2")},
}


def measure(name, agent, seed):
    """Reward a step, return, share won, steps a goal, milliseconds a step, the expert's return."""
    task, steps = (FAMILIES | PUBLIC)[name](seed), STEPS.get(name, 30_000)
    (result,) = solve(task, agent, max_steps=steps, goals=10**9, seed=seed)
    late, ended = result.history[steps // 2 :], late_trips(result.history)
    goals = np.count_nonzero(late["outcome"] == GOAL)
    return (
        late["reward"].mean(),
        np.mean([trip["reward"].sum() for trip in ended] or np.nan),
        goals / max(np.count_nonzero(late["outcome"] < 0), 1),
        len(late) / goals if goals else np.nan,
        1000 * result.seconds / steps,
        expert_return(FAMILIES[name](seed)) if name in FAMILIES else np.nan,
    )


def rows(names, agent, seeds):
    for name in names:
        figures = np.median([measure(name, agent, seed) for seed in range(seeds)], axis=0)
        yield [name, *("" if np.isnan(each) else f"{each:.3g}" for each in figures)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(FAMILIES | PUBLIC))
    parser.add_argument("--agent", default="auto")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    header = ["Task", "Reward a step", "Return", "Won", "Steps a goal", "ms a step", "Expert"]
    names = arguments.tasks or FAMILIES | PUBLIC
    print_table(header, list(rows(names, arguments.agent, arguments.seeds)))
