"""The ARO paper's other agents against the authors' Java, and experiments at scale.

    python benchmarks/paper_agents.py [PART...]

The parts are steps, usm, oracle, cpu, growth, overhead, cores and figures; by default all run.
The last two time the wall clock, so they need two idle cores.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np

from common import data_folder, print_table, reference_scale
from ruleweave.agents.run import Run
from ruleweave.agents.solve import open_environments
from ruleweave.config import load_config
from ruleweave.options import choose
from ruleweave_plugins.tasks.experiment.statistics import estimate

FIGURES = Path(__file__).parents[1] / "examples/aro-figures/config.toml"
SEEDS = 10
SENSORS = ("blind", "odd")

# The authors' Java on the machine suite: total steps of one run on each of the 20 machines, and
# CPU seconds a run. NSM's steps are those of an exact port; its seconds are for the first 5.
AUTHORS_STEPS = {
    ("marz", "30x3"): (15_580, 15_580),
    ("marz", "50x3"): (36_028, 36_028),
    ("nsm:paper", "30x3"): (15_123, 10_500),
    ("nsm:paper", "50x3"): (18_212, 12_553),
}
AUTHORS_SECONDS = {"marz": (0.0725, 0.0580), "nsm:paper": (15.916, 8.346)}
FLOORS = {
    "10x2": (4.950, 3.894),
    "30x3": (8.269, 5.112),
    "50x3": (9.567, 5.592),
    "50x5": (7.551, 4.648),
    "90x9": (8.738, 4.876),
}


@cache
def machines(size):
    spec = {"name": "machines", "path": data_folder() / "machines/suite.jsonl", "only": size}
    return open_environments(choose("environment", spec), 0)


def play(machine, agent, sensors, seed=0, goals=1000):
    observe = [choose("observation", each) for each in sensors.split(",")]
    return Run(machine, choose("agent", agent), observe, goals=goals, seed=seed).finish()


@cache
def suite(agent, size, sensors, seeds=SEEDS):
    """The steps of each machine, seed and goal."""
    return np.array(
        [[play(m, agent, sensors, s).steps for s in range(seeds)] for m in machines(size)]
    )


def total(*condition):
    return suite(*condition).sum(2).mean()


def verdict(holds):
    return "met" if holds else "MISSED"


def steps():
    rows = []
    for (agent, size), authors in AUTHORS_STEPS.items():
        for sensors, theirs in zip(SENSORS, authors, strict=True):
            ours = total(agent, size, sensors)
            target, gap = f"{theirs:,} ± 15%", ours / theirs - 1
            rows.append(
                [
                    agent,
                    size,
                    sensors,
                    target,
                    f"{ours:,.0f} ({gap:+.1%})",
                    verdict(abs(gap) <= 0.15),
                ]
            )
    for sensors, most in zip(SENSORS, (15_000, 9_500), strict=True):
        ours = total("nsm", "50x3", sensors)
        rows.append(
            ["nsm", "50x3", sensors, f"at most {most:,}", f"{ours:,.0f}", verdict(ours <= most)]
        )
    print_table(["Agent", "Machines", "Sensors", "Target", "Total steps", ""], rows)


def usm():
    ours, theirs = (suite(a, "10x2", "odd")[..., 500:].mean() for a in ("usm", "q-learning:0"))
    same = np.array_equal(suite("usm", "10x2", "odd"), suite("nusm", "10x2", "odd"))
    rows = [
        [
            "USM ends ahead of memoryless Q-learning",
            f"{ours:.2f} against {theirs:.2f} steps a goal",
            verdict(ours < theirs),
        ],
        [
            "NUSM equals USM with exact sensors",
            "every trip alike" if same else "they differ",
            verdict(same),
        ],
    ]
    for size, seeds in (("10x2", SEEDS), ("30x3", 3)):
        noisy, plain = (suite(a, size, "odd,flip:0.1", seeds).sum(2) for a in ("nusm:0.1", "usm"))
        gain = estimate((plain - noisy).reshape(-1, 1).astype(float), len(plain))
        reached = f"{noisy.mean():,.0f} against {plain.mean():,.0f} steps"
        reached += f", {gain.mean[0]:.0f} ± {gain.margin[0]:.0f} fewer"
        rows.append([f"NUSM beats USM at 10% flips, {size}", reached, verdict(gain.mean[0] > 0)])
    print_table(["Target", "Reached", ""], rows)


def oracle():
    rows = []
    for size, floors in FLOORS.items():
        means = [suite("oracle", size, sensors, 2).mean() for sensors in SENSORS]
        rows.append(
            [size, *(f"{a:.2f} against {b:.2f}" for a, b in zip(means, floors, strict=True))]
        )
    print_table(
        ["Machines", "Blind: oracle against the best known", "Odd: against the optimum"], rows
    )


def cpu():
    rows = []
    for agent, count, target in (("marz", 20, 5), ("nsm:paper", 5, 200)):
        for sensors, theirs in zip(SENSORS, AUTHORS_SECONDS[agent], strict=True):
            runs = (play(m, agent, sensors, s) for m in machines("50x3")[:count] for s in range(5))
            ours, theirs = np.mean([run.seconds for run in runs]), theirs * reference_scale()
            times = [f"{seconds * 1000:,.1f} ms" for seconds in (ours, theirs)]
            rows.append(
                [
                    agent,
                    sensors,
                    *times,
                    f"{target}x",
                    f"{theirs / ours:,.0f}x",
                    verdict(theirs / ours >= target),
                ]
            )
    print_table(
        ["Agent", "Sensors", "CPU a run", "The Java, scaled", "Target", "Reached", ""], rows
    )


def cost_per_step(agent, sensors, goals):
    """Microseconds and peak bytes, on the first machines of 50x3."""
    runs = [play(machine, agent, sensors, goals=goals) for machine in machines("50x3")[:4]]
    seconds = sum(run.seconds for run in runs) / sum(len(run.history) for run in runs)
    tracemalloc.start()  # numba allocates through Python, so this sees its arrays
    taken = len(play(machines("50x3")[0], agent, sensors, goals=goals).history)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds * 1e6, peak / taken])


def growth():
    agents = ["aro", "marz", "nsm", "nsm:paper", "usm", "q-learning", "oracle", "random"]
    cases = [(agent, sensors) for agent in agents for sensors in SENSORS]
    rows = []
    for agent, sensors in [*cases, ("nusm:0.1", "odd,flip:0.1"), ("belief", "odd")]:
        play(machines("50x3")[0], agent, sensors, goals=50)
        short, long = (cost_per_step(agent, sensors, goals) for goals in (1000, 10_000))
        cells = [f"{a:.3g} to {b:.3g} ({b / a:.2f}x)" for a, b in zip(short, long, strict=True)]
        rows.append([agent, sensors, *cells, verdict((long <= 2 * short).all())])
    header = ["µs a step, 1,000 to 10,000 goals", "Bytes a step", "At most 2x"]
    print_table(["Agent", "Sensors", *header], rows)


def run_figures(cores, count):
    """Wall and CPU seconds of the command line, held to that many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    words = ["run", FIGURES, "--set", f"environments=random:50x3:count={count}", "--out"]
    with tempfile.TemporaryDirectory() as out:
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "ruleweave", *words, out],
            check=True,
            capture_output=True,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@cache
def figures_on(cores):
    run_figures(cores, 1)  # fills numba's cache
    return run_figures(cores, 1000)


def overhead():
    """What a busy machine can still show: the CPU time of the work that is not shared out."""
    with tempfile.TemporaryDirectory() as folder:
        task, out = load_config(FIGURES).task, Path(folder)
        started = time.process_time()
        results = task.results(out)
        playing = time.process_time()
        task.results(out).write(out)
        serial = time.process_time() - playing
    runs = sum(row["seconds"] for row in results.runs())
    rows = [
        ["The 8,000 runs, in workers", f"{runs:.1f}"],
        ["The parent, while they play", f"{playing - started:.1f}"],
        ["Serial: opening machines, tables and plots", f"{serial:.1f}"],
    ]
    print_table(["Figures 2 and 3", "CPU seconds"], rows)


def cores():
    (one, _), (two, _) = figures_on(1), figures_on(2)
    reached = f"{one / two:.2f}x ({one:.0f} s against {two:.0f} s)"
    print_table(
        ["Target", "Reached", ""], [["Two cores 1.8x one", reached, verdict(one / two >= 1.8)]]
    )


def figures():
    wall, seconds = figures_on(2)
    row = ["Figures 2 and 3 in 180 s on two cores", f"{wall:.0f} s ({seconds:.0f} s of CPU)"]
    print_table(["Target", "Reached", ""], [[*row, verdict(wall < 180)]])


PARTS = {
    part.__name__: part for part in (steps, usm, oracle, cpu, growth, overhead, cores, figures)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Unknown part {unknown.pop()}; choose from {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
