"""Running the command line under caps on memory and CPU time."""

import os
import subprocess
import sys

MEMORY_BYTES = 3_000_000_000
CPU_SECONDS = 20

CAPPED = f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_BYTES}, {MEMORY_BYTES}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
from ruleweave.cli import main
main()
"""


def refusal(*words):
    """The message with which the capped command line refuses these arguments."""
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *map(str, words)],
        capture_output=True,
        text=True,
        env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    assert done.returncode == 1, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr
