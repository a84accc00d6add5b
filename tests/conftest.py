import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from ruleweave.cli import main
from ruleweave.registry import installed

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of reference data; tests that need it are skipped without it."""
    if not os.environ.get("RULEWEAVE_DATA"):
        pytest.skip("RULEWEAVE_DATA is not set")
    return Path(os.environ["RULEWEAVE_DATA"]).resolve()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command line in an empty folder. An uncaught exception fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def own_registry():
    """Forget the one-file plugins that a test loads."""
    yield
    installed.cache_clear()
