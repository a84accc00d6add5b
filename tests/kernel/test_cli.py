"""The root command: third parties' commands and tasks, and the boundary for errors."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PLUGIN = """
import os, pathlib, resource, signal, time
import attrs, click
from ruleweave import InputError, Offer, hookimpl
from ruleweave.files import write_text

@click.command()
@click.argument("what")
def act(what):
    if what == "memory":
        raise MemoryError
    if what == "end":
        raise EOFError("no more data")
    if what == "long":
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        return click.echo(bytes(1000), nl=False)
    if what.startswith("SIG"):
        try:
            os.kill(os.getpid(), getattr(signal, what))
            time.sleep(20)
        finally:
            pathlib.Path("saved").touch()
    print(what)

@attrs.frozen
class Greet:
    name: str

    def check(self):
        pass

    def run(self, out):
        if not self.name:
            raise InputError("the name is empty")
        write_text(out / "greeting.txt", self.name)
        return "Greeted."

@hookimpl
def ruleweave_commands():
    return [Offer("act", "Does as it is told", "acting:act")]

@hookimpl
def ruleweave_tasks():
    return [Offer("greet", "Greets", "acting:Greet")]
"""


@pytest.fixture
def ruleweave(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("acting.py").write_text(PLUGIN)

    def run(*words, stdout=subprocess.PIPE, **variables):
        return subprocess.run(
            [sys.executable, "-m", "ruleweave", "--plugin", "acting.py", *words],
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, **variables},
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        )

    return run


def test_a_plugins_command_is_listed_and_run(ruleweave):
    assert "Does as it is told" in ruleweave("--help").stdout
    assert ruleweave("act", "hello").stdout == "hello\n"
    assert "did you mean 'act'" in ruleweave("acts").stderr


def test_a_plugins_task_runs_and_never_replaces_an_edited_result(ruleweave):
    Path("c.toml").write_text('task = "greet"\nname = "world"\n')
    assert ruleweave("run", "c.toml", "--set", "name=").returncode == 1
    assert not Path("results").exists()
    assert [ruleweave("run", "c.toml").returncode for _ in range(2)] == [0, 0]
    (greeting := Path("results/c/greeting.txt")).write_text("edited")
    assert "it was edited" in ruleweave("run", "c.toml", "--set", "name=moon").stderr
    assert greeting.read_text() == "edited"
    assert "world" in Path("results/c/run.json").read_text()


def test_a_lack_of_memory_or_a_broken_plugin_file_is_one_line(ruleweave):
    assert ruleweave("act", "memory").stderr == "Error: there is not enough memory for this job\n"
    Path("bad.py").write_text("1 / 0")
    [line] = ruleweave("--plugin", "bad.py", "plugins").stderr.splitlines()
    assert "bad.py is broken" in line


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_is_one_line(ruleweave):
    with Path("/dev/full").open("w") as full:
        done = ruleweave("act", "hello", stdout=full)
    assert (done.returncode, done.stderr) == (1, "Error: No space left on device\n")


def test_output_that_is_cut_short_is_an_error_even_if_it_is_unbuffered(ruleweave):
    with Path("out").open("w") as out:
        done = ruleweave("act", "long", stdout=out, PYTHONUNBUFFERED="1")
    assert (done.returncode, done.stderr) == (1, "Error: File too large\n")


def test_a_closed_pipe_ends_the_command_quietly(ruleweave):
    reading, writing = os.pipe()
    os.close(reading)
    done = ruleweave("act", "hello", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")


def test_a_letter_that_the_terminal_lacks_is_escaped(ruleweave):
    assert ruleweave("act", "東", PYTHONIOENCODING="cp1252").stdout == "\\u6771\n"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_lets_the_work_be_saved(ruleweave, name):
    assert ruleweave("act", name).returncode == 130 and Path("saved").exists()


def test_a_bug_is_not_taken_for_a_closed_prompt(ruleweave):
    assert "EOFError: no more data" in ruleweave("act", "end").stderr
