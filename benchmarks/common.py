"""What the benchmarks share: the data folder, the calibration loop and the results table."""

import os
import sys
import time
from functools import cache
from pathlib import Path

REFERENCE_LOOP_SECONDS = 1.30


def data_folder() -> Path:
    if not os.environ.get("RULEWEAVE_DATA"):
        sys.exit("Set RULEWEAVE_DATA to the folder of reference data.")
    return Path(os.environ["RULEWEAVE_DATA"])


@cache
def reference_scale() -> float:
    """What to multiply the authors' Java and C++ times by, to compare them with this machine's."""
    started = time.process_time()
    sum(i * i for i in range(20_000_000))
    return (time.process_time() - started) / REFERENCE_LOOP_SECONDS


def print_table(header: list[str], rows: list[list[object]]) -> None:
    """Print Markdown, as the docs hold it."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
