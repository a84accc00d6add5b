"""ARO against the authors' Java: steps, CPU time and memory on the machine suite."""

import gc
import resource

import numpy as np

from common import data_folder, print_table, reference_scale
from ruleweave import solve

SEEDS = 10
# The authors' program: CPU seconds a run, and its mean total steps over ten seeds.
JAVA = {
    ("10x2", "blind"): (0.0099, None),
    ("10x2", "odd"): (0.0150, None),
    ("30x3", "blind"): (0.3830, 15453),
    ("30x3", "odd"): (0.0555, 8342),
    ("50x3", "blind"): (0.5755, 18356),
    ("50x3", "odd"): (0.3480, 9550),
    ("50x5", "blind"): (0.9463, None),
    ("50x5", "odd"): (0.1590, None),
    ("90x9", "blind"): (1.3372, None),
    ("90x9", "odd"): (0.1837, None),
}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(size: str, sensor: str) -> list[object]:
    suite = {"name": "machines", "path": data_folder() / "machines/suite.jsonl", "only": size}
    steps, seconds = np.transpose(
        [
            (sum(result.steps), result.seconds)
            for seed in range(SEEDS)
            for result in solve(suite, "aro", observe=sensor, seed=seed)
        ]
    )
    java_seconds, java_steps = JAVA[size, sensor]
    return [
        f"{size} {sensor}",
        f"{steps.mean():,.0f}",
        f"{steps.mean() / java_steps:.2f}" if java_steps else "",
        f"{java_seconds * reference_scale() / seconds.mean():.1f}x",
        f"{seconds.max():.2f} s",
    ]


if __name__ == "__main__":
    solve("random", "aro")
    gc.freeze()
    before = peak_megabytes()
    header = ["Machines", "Total steps", "Over the authors'", "Less CPU", "Slowest run"]
    print_table(header, [measure(*case) for case in JAVA])
    print(f"Twenty runs held at once added at most {peak_megabytes() - before:.0f} MB.")
