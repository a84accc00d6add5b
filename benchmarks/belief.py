"""The agent `belief` against its targets: `python benchmarks/belief.py [--seeds N] [PART ...]`."""

import argparse
from collections.abc import Iterator
from functools import cache

import numpy as np

from common import data_folder, print_table
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import GOAL
from ruleweave.agents.run import Result, Run
from ruleweave.agents.solve import open_environments
from ruleweave.compiled import cpu_seconds
from ruleweave.options import choose
from ruleweave.rules.rule import Rule
from ruleweave_plugins.tasks.experiment.knowledge import draw_rules

Row = list[object]
BELIEF = choose("agent", "belief")
# Total steps for 1000 goals: the floor, the authors' ARO, and the target share of ARO's excess.
TOTALS = {
    ("30x3", "odd"): (5112, 8342, 0.25),
    ("50x3", "odd"): (5592, 9550, 0.25),
    ("50x5", "odd"): (4648, 8699, 0.25),
    ("90x9", "odd"): (4876, 11597, 0.5),
    ("30x3", "blind"): (8269, 15453, 0.4),
    ("50x3", "blind"): (9567, 18356, 0.4),
    ("50x5", "blind"): (7551, 16709, 0.4),
    ("90x9", "blind"): (8738, 24814, 0.5),
}
MAZES = {
    "cheese": (["10"], 5.04),
    "4x4": (["15"], 4.34),
    "hallway": ([*map(str, range(56, 60))], 25),
}
OPTIMAL = {"tiger.pomdp": 19.371, "loadunload.pomdp": 4.563, "shuttle.95.POMDP": 32.890}
# The target reward a step, and the optimum.
MEMORY = {"heavenhell": (0.07, 0.091), "shopping_2": (1.9, 2.33), "rock_sample_5_4.v2": (0.9, 1.81)}


def environments(**options: object) -> list[Machine]:
    return list(open_environments(choose("environment", options), 0))


def suite(size: str = "50x3", **variants: float) -> list[Machine]:
    path = data_folder() / "machines/suite.jsonl"
    return environments(name="machines", path=path, only=size, **variants)


def runs(seeds: int, size="50x3", sensors="odd", agent="belief", goals=1000, **variants):
    observe = [choose("observation", each) for each in sensors.split(",")]
    for seed in range(seeds):
        for machine in suite(size, **variants):
            yield Run(machine, choose("agent", agent), observe, goals=goals, seed=seed)


def total(unplayed: Iterator[Run]) -> float:
    return float(np.mean([len(run.finish().history) for run in unplayed]))


@cache
def plain(seeds: int) -> list[Result]:
    return [run.finish() for run in runs(seeds)]


def plain_total(seeds: int, goals: int = 1000) -> float:
    return float(np.mean([sum(result.steps[:goals]) for result in plain(seeds)]))


def excess(seeds: int, sensor: str) -> Iterator[Row]:
    for size in (size for size, each in TOTALS if each == sensor):
        floor, aro, target = TOTALS[size, sensor]
        is_plain = (size, sensor) == ("50x3", "odd")
        steps = plain_total(seeds) if is_plain else total(runs(seeds, size, sensor))
        share = (steps - floor) / (aro - floor)
        yield [f"Excess over ARO's, {sensor} {size}", target, f"{share:.2f} ({steps:.0f} steps)"]


def speed(seeds: int) -> Iterator[Row]:
    aro = total(runs(seeds, agent="aro", goals=10))
    yield ["First 10 goals", f"{aro:.0f} (aro)", f"{plain_total(seeds, 10):.0f}"]
    yield ["CPU seconds a run", 2, f"{np.mean([result.seconds for result in plain(seeds)]):.2f}"]
    run, paces = Run(suite()[0], BELIEF, goals=100_000), []
    for goals in (1000, 10_000, 50_000, 100_000):
        started, steps = cpu_seconds(), run.steps_taken
        while run.goals_reached < goals:
            run.advance()
        paces.append(f"{1e6 * (cpu_seconds() - started) / (run.steps_taken - steps):.0f}")
    yield ["µs a step, up to goal 1,000; 10,000; 50,000; 100,000", "no growth", "; ".join(paces)]


def noise(seeds: int) -> Iterator[Row]:
    noisy = total(runs(seeds, sensors="odd,noise:2"))
    yield ["Two noise bits", "+5%", f"{noisy / plain_total(seeds) - 1:+.1%}"]
    for name, how in (("flips", {"sensors": "odd,flip:0.1"}), ("slips", {"slip": 0.1})):
        ours, oracle = (total(runs(seeds, agent=each, **how)) for each in ("belief", "oracle"))
        yield [f"10% {name}", 9000, f"{ours:.0f} (oracle {oracle:.0f})"]
    ours, oracle = (
        np.mean([run.finish().steps[900:] for run in runs(seeds, agent=each, change_after=500)])
        for each in ("belief", "oracle")
    )
    yield ["Table redrawn: goals 900 to 1000, over the oracle", "+15%", f"{ours / oracle - 1:+.1%}"]


def pomdps(seeds: int) -> Iterator[Row]:
    for name, (goals, target) in MAZES.items():
        path = data_folder() / f"pomdp/{name}.pomdp"
        maze = environments(name="pomdp", path=path, goal_state=goals)[0]
        late = [np.mean(Run(maze, BELIEF, seed=s).finish().steps[500:]) for s in range(seeds)]
        yield [f"{name}, steps a goal over the last 500", target, f"{np.mean(late):.2f}"]
    for name, optimal in OPTIMAL.items():
        machine, returns = environments(name="pomdp", path=data_folder() / "pomdp" / name)[0], []
        for seed in range(seeds):
            learner = Run(machine, BELIEF, max_steps=50_000, seed=seed).finish().agent
            learner.learning = False
            for trial in range(1000):
                history = (
                    Run(machine, learner, max_steps=150, seed=1000 * seed + trial).finish().history
                )
                returns.append(history["reward"] @ machine.discount ** np.arange(150))
        error = np.std(returns) / np.sqrt(len(returns)) / optimal
        yield [f"{name}, of the optimal", "90%", f"{np.mean(returns) / optimal:.0%} ± {error:.0%}"]


def memory(seeds: int) -> Iterator[Row]:
    for name, (target, best) in MEMORY.items():
        machine = environments(name="pomdp", path=data_folder() / f"pomdp/more/{name}.pomdp")[0]
        results = (Run(machine, BELIEF, max_steps=100_000, seed=s).finish() for s in range(seeds))
        late = np.median([result.history["reward"][50_000:].mean() for result in results])
        yield [f"{name}, reward a step over the last half (optimum {best})", target, f"{late:.3f}"]


def advised(seeds: int, true: bool, goals: int) -> Iterator[Result]:
    for index, run in enumerate(runs(seeds, goals=goals)):
        rng = np.random.default_rng(index)
        run.driver.advise(draw_rules(run.environment, 10, rng, true=true, weight=8.0))
        yield run.finish()


def is_true(rule: Rule, machine: Machine) -> bool:
    """Within 10 points, for a cause that begins in a uniformly random state of an odd machine."""
    table = machine.edges.items["target"][machine.edges.offsets[machine.row]]
    states = np.arange(len(table) - 1)
    for episode in rule.cause.episodes:
        states = states[states >= 0]
        if episode.observation:
            states = states[states % 2 == int(episode.observation[0][1])]
        states = table[states, machine.actions.index(episode.action)]
    assert rule.effect == GOAL
    return len(states) > 0 and abs(np.mean(states == GOAL) - rule.probability) <= 0.1


def rules(seeds: int) -> Iterator[Row]:
    helped = np.mean([len(result.history) for result in advised(seeds, True, 20)])
    yield ["Ten true rules, first 20 goals", "-30%", f"{helped / plain_total(seeds, 20) - 1:+.0%}"]
    misled = list(advised(seeds, False, 1000))
    cost = np.mean([len(result.history) for result in misled]) / plain_total(seeds) - 1
    named = np.mean([tally.is_contradicted for each in misled for tally in each.tallies])
    yield ["Ten false rules", "+5%", f"{cost:+.1%}; {named:.0%} named"]
    fresh, last, truths = [], [], []
    for result in plain(seeds):
        exported = result.agent.rules()
        fresh += Run(result.environment, BELIEF, [], str(exported), 100, seed=99).finish().steps
        last += result.steps[-100:]
        truths += [is_true(rule, result.environment) for rule in exported]
    yield [
        "A fresh agent with exported rules",
        "+15%",
        f"{np.mean(fresh) / np.mean(last) - 1:+.1%}",
    ]
    lines = len(truths) / len(plain(seeds))
    yield ["Exported rules that are true", "95%", f"{np.mean(truths):.1%} of {lines:.0f} a file"]


PARTS = {
    "odd": lambda seeds: excess(seeds, "odd"),
    "blind": lambda seeds: excess(seeds, "blind"),
    **{part.__name__: part for part in (speed, noise, pomdps, memory, rules)},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        print_table([part, "Target", "Reached"], list(PARTS[part](arguments.seeds)))
