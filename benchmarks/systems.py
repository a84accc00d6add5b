"""Real models: ARO on each that has a goal, and the time and memory that loading takes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from common import data_folder, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests" / "systems"))
from reference import MODELS, POMDPS

STATES, ACTIONS, OBSERVATIONS = 1000, 5, 20
LOAD = """
import sys
from ruleweave.options import choose
choose("environment", sys.argv[1]).plugin.open(None)
"""


def measured(*words: object) -> tuple[str, str, int]:
    """A Python process's output, CPU seconds and peak megabytes, start-up included."""
    with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode()
        *_, usage = os.wait4(process.pid, 0)
    return output, f"{usage.ru_utime + usage.ru_stime:.1f}", usage.ru_maxrss // 1024


def aro_on_real_files() -> None:
    measured("-m", "ruleweave", "solve", "random:5x2", "--agent", "aro")  # compiles
    rows = []
    for known in (each for each in MODELS + POMDPS if each.goal):
        path = data_folder() / Path(known.file).suffix[1:] / known.file
        flags = [f"--{k.replace('_', '-')}={v}" for k, given in known.goal.items() for v in given]
        output, *cost = measured("-m", "ruleweave", "solve", path, *flags, "--agent=aro", "--json")
        steps = json.loads(output)["steps"]
        ends = [steps[0], f"{statistics.mean(steps[-100:]):.1f}"] if steps else ["", ""]
        rows.append([known.file, len(steps), *ends, known.shortest, *cost])
    print_table(["File", "Goals", "First", "Last 100", "Shortest", "CPU s", "MB"], rows)


def transitions(form: str, successors: int, rng: np.random.Generator):
    for action in range(ACTIONS):
        yield f"T: {action}\n" * (form == "matrices")
        for state in range(STATES):
            targets = set(rng.choice(STATES, successors, replace=False).tolist())
            chance = f"{1 / successors:.6f}"
            if form == "matrices":
                yield (
                    " ".join(chance if each in targets else "0.0" for each in range(STATES)) + "\n"
                )
            else:
                yield from (f"T: {action} : {state} : {each} {chance}\n" for each in targets)


def loading_large_files(folder: Path) -> None:
    rng, rows, path = np.random.default_rng(0), [], folder / "large.pomdp"
    for form, successors in [("entries", 20), ("matrices", 20), ("matrices", STATES)]:
        with path.open("w") as file:
            file.write(f"states: {STATES}\nactions: {ACTIONS}\nobservations: {OBSERVATIONS}\n")
            file.writelines(transitions(form, successors, rng))
            file.writelines(f"O: * : {each} : {each % OBSERVATIONS} 1\n" for each in range(STATES))
            file.writelines(f"R: * : * : {each} : * {each % 7}\n" for each in range(STATES))
        size = f"{path.stat().st_size / 1e6:.0f}"
        rows.append([form, successors, size, *measured("-c", LOAD, path)[1:]])
    print_table(["T written as", "Successors", "File MB", "CPU s", "MB"], rows)


if __name__ == "__main__":
    aro_on_real_files()
    with tempfile.TemporaryDirectory() as scratch:
        loading_large_files(Path(scratch))
