import os
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from ruleweave import solve
from ruleweave.agents.observations import FAILURE
from ruleweave.errors import InputError
from ruleweave.files import locate
from ruleweave.options import choose
from ruleweave.rules.parser import parse_rules
from systems.reference import read_model

pytestmark = pytest.mark.skipif(os.name != "posix", reason="live programs need POSIX")

SERVER = Path(__file__).parents[2] / "examples" / "upload" / "server.py"
LOCK = """
typed = ""
for line in sys.stdin:
    typed = "" if line == "reset\\n" else typed + line.strip()
    print("G" if typed == "ab" else "ok" if "ab".startswith(typed) else "jammed")
"""


@pytest.fixture
def program(tmp_path):
    """Makes the options of a program from its Python text. None may outlive the test."""
    pids = tmp_path / "pids"

    def options(code, **more):
        head = f"import os, sys, time\nprint(os.getpid(), file=open({str(pids)!r}, 'a'))\n"
        command = shlex.join([sys.executable, "-S", "-c", head + code])
        return {"name": "program", "command": command, "actions": ["a", "b"], **more}

    yield options
    for pid in pids.read_text().split() if pids.exists() else ():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_a_program_without_a_reset_is_started_anew(program, tmp_path):
    (result,) = solve(program(LOCK, failure_output="jammed", reset=False), "random", goals=2)
    trips = 2 + np.count_nonzero(result.history["outcome"] == FAILURE)
    assert len((tmp_path / "pids").read_text().split()) == trips


@pytest.mark.parametrize("actions", [[], ["a", "b", "reset"]])
def test_a_program_may_greet_announce_and_reset(program, tmp_path, actions):
    code = "print('Lock 1.0'); print('actions: a, b, reset')" + LOCK
    (result,) = solve(program(code, actions=actions, greeting=1), "aro", goals=30)
    assert np.median(result.steps) == 2
    assert len((tmp_path / "pids").read_text().split()) == 1


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        ("input(); sys.exit(3)", {}, "exited with status 3"),
        (
            "import signal; signal.signal(15, signal.SIG_IGN); time.sleep(60)",
            {"timeout": 0.5},
            "within 0.5 s",
        ),
        ("while True: print('x' * 999, end='')", {}, "longer than the limit"),
        ("for line in sys.stdin: os.write(1, b'one\\ntwo\\n')", {}, "wrote 'two' unasked"),
        ("print('hello'); input()", {"actions": []}, "--actions"),
        ("input()", {"actions": ["a", "a"]}, "different actions"),
    ],
)
def test_a_misbehaving_program_is_reported_and_ended(program, code, options, message):
    with pytest.raises(InputError, match=message):
        solve(program(code, reset=False, **options), "random")


def test_there_is_no_shell(tmp_path):
    with pytest.raises(InputError, match="exited"):
        solve({"name": "program", "command": f"echo a > {tmp_path}/x", "greeting": 2}, "random")
    assert not (tmp_path / "x").exists()
    with pytest.raises(InputError, match="cannot start it"):
        solve({"name": "program", "command": str(tmp_path / "missing")}, "random")


def test_a_config_starts_nothing(cli, tmp_path):
    config = 'task = "solve"\n[environment]\nname = "program"\ncommand = "touch started"'
    (tmp_path / "c.toml").write_text(config)
    assert "may not start a program" in cli("run", "c.toml").output
    assert not (tmp_path / "started").exists()


def test_what_was_learned_outlives_the_program(cli, program, tmp_path):
    command = program("for _ in range(40): input(); print('ok')")["command"]
    flags = "--actions a,b,reset --agent aro --save-rules r.rules"
    done = cli("solve", "--command", command, *flags.split())
    assert done.exit_code == 1 and "exited with status 0" in done.output
    assert len(parse_rules(tmp_path / "r.rules")) > 0


def test_the_example_server_is_the_example_model():
    model, rng = read_model(locate("knowledge:upload.dot")), np.random.default_rng(0)
    options = {"name": "program", "command": shlex.join([sys.executable, str(SERVER)])}
    (server,) = choose("environment", options).plugin.open(rng)
    paths = [("new", [])]
    for state, path in paths:
        for action in model.inputs:
            server.start()
            answer = [server.step(each).observation for each in [*path, action]][-1]
            ((target, output, _),) = model.transitions[state, action]
            assert answer == output
            paths += [] if target in dict(paths) else [(target, [*path, action])]
    server.close()
    assert len(paths) == len(model.states)


def test_a_goal_that_never_comes_is_shown_beside_what_did(cli):
    words = "--actions", "ok,reset", "--goal-output", "OK", "--max-steps", 50, "--agent", "aro"
    assert "The system gave ok" in cli("solve", "--command", "cat", *words).stderr
