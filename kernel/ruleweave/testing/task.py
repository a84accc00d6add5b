"""The contract of tasks."""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

from ruleweave.config import Task
from ruleweave.options import plain
from ruleweave.testing.samples import require, trying


def check(plugin: Task) -> None:
    """It can be checked without running, writes only into its folder, and returns a summary."""
    with trying("writing its options to run.json"):
        json.dumps(plain(plugin))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with trying("check"):
            plugin.check()
        require(not any(Path().iterdir()), "check must write nothing")
        (out := Path("out")).mkdir()
        with trying("run"):
            summary = plugin.run(out)
        require(isinstance(summary, str), "run must return a summary as text")
        require(list(Path().iterdir()) == [out], "run must write only into the folder it is given")
