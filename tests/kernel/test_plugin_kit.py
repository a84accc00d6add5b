import os
import subprocess
import sys
import tomllib
from pathlib import Path

import attrs
import numpy as np
import pytest

from ruleweave.agents.contracts import Outcome, System
from ruleweave.hooks import POINTS
from ruleweave.options import Choice
from ruleweave.registry import installed
from ruleweave.testing import check_plugin

# The built-in tasks need input files, and have tests of their own.
BUILT_INS = [
    e for e in installed().entries if e.package.endswith("(ruleweave)") and e.point != "task"
]


@pytest.mark.parametrize("entry", BUILT_INS, ids=lambda e: f"{e.point}-{e.offer.name}")
def test_every_built_in_keeps_its_contract(cli, entry):
    check_plugin(entry.point, entry.offer.name)
    shown = cli("plugins", "show", entry.offer.name).stdout
    fields = () if entry.point == "command" else attrs.fields(entry.load())
    assert entry.offer.name in shown and all(field.alias in shown for field in fields)


def test_a_new_package_passes_its_own_tests_for_every_kind(cli, tmp_path):
    folders = [tmp_path / f"my-{kind}" for kind in POINTS]
    for kind, folder in zip(POINTS, folders, strict=True):
        assert cli("plugins", "new", folder, "--kind", kind).exit_code == 0
        # What installing does; .ci/run installs one for real.
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        [(name, module)] = project["entry-points"]["ruleweave"].items()
        (info := folder / f"{module}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[ruleweave]\n{name} = {module}\n")
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *folders], env=variables, capture_output=True, text=True
    )
    assert f"{len(POINTS)} passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("name", "message"), [("aro", "is taken"), ('a"b', "letters"), ("mine", "exists")]
)
def test_a_new_package_replaces_nothing(cli, name, message):
    Path("mine").mkdir()
    assert message in cli("plugins", "new", name, "--kind", "agent").stderr


class Unseeded(System):
    """One class that breaks each contract in the same way."""

    actions = ("a",)

    def draw(self, *ignored):
        return int(np.random.default_rng().integers(3))

    start = act = end = draw

    def step(self, action):
        return Outcome(self.draw())

    def open(self, rng):
        return [self]

    def build(self, interface, rng):
        return self

    def attach(self, sensors, rng):
        return lambda readings, state: [(1.0, {"x": str(self.draw())})]


@pytest.mark.parametrize("point", ["agent", "environment", "observation"])
def test_a_check_says_what_to_fix(point):
    with pytest.raises(AssertionError, match="draw"):
        check_plugin(point, Choice(point, "unseeded", Unseeded()))
