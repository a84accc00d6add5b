import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ruleweave_plugins.tasks.experiment.task import experiment

GRID = {
    "environments": "random:10x2:count=4",
    "sensors": ["odd,flip:0.1"],
    "agents": ["random", "nsm"],
    "goals": 20,
    "floor": False,
}


@pytest.fixture
def start(tmp_path):
    """Start the command line, with the trial plugin, in a process group of its own."""
    shutil.copy(Path(__file__).with_name("trial_agents.py"), tmp_path)
    started = []

    def run(**keys):
        keys = {"task": "experiment", **GRID, "workers": 2, **keys}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        (tmp_path / "grid.toml").write_text("".join(lines))
        words = ["run", "grid.toml", "--out", ".", "--plugin", "trial_agents.py"]
        process = subprocess.Popen(
            [sys.executable, "-m", "ruleweave", *words],
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield run
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def wait_for_runs(process, folder, count):
    while len(lines(folder / "journal.jsonl")) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


def test_results_do_not_depend_on_the_workers():
    one, two = experiment(**GRID, workers=1), experiment(**GRID, workers=2)
    assert (one.summary(), one.curves()) == (two.summary(), two.curves())


def test_a_dask_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        there = experiment(**GRID, cluster=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 8
    assert there.curves() == experiment(**GRID).curves()


def test_a_local_dask_cluster_sees_plugin_files(start, tmp_path):
    pytest.importorskip("distributed")
    process = start(agents=["trial"], cluster="local", workers=1)
    assert process.communicate()[1].count("Traceback") == process.returncode == 0
    assert len(lines(tmp_path / "journal.jsonl")) == 4


def test_crashing_plugins_cost_only_their_own_runs(start, tmp_path):
    agents = ["trial:raise", "trial:die", "trial", "random"]
    process = start(agents=agents, environments="random:10x2:count=2")
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert "2 runs of the agent 'trial:fault=raise' failed: RuntimeError" in errors
    assert "2 runs of the agent 'trial:fault=die' failed: its worker process died" in errors
    assert "Traceback" not in errors
    runs = list(csv.DictReader(lines(tmp_path / "runs.csv")))
    assert [run["goals"] for run in runs] == [""] * 4 + ["20"] * 4


def test_a_crashing_sensor_costs_only_its_own_runs(start, tmp_path):
    process = start(agents=["random"], sensors=["faulty:raise", "faulty:die", "odd"])
    assert "Traceback" not in process.communicate()[1]
    runs = list(csv.DictReader(lines(tmp_path / "runs.csv")))
    assert [run["goals"] for run in runs] == [""] * 8 + ["20"] * 4


def test_a_crash_while_rules_are_checked_costs_only_its_own_runs(start, tmp_path):
    (tmp_path / "a.rules").write_text("0a -> G @ weight 1")
    keys = {"environments": "random:10x2", "sensors": ["odd"], "rules": ["a.rules"]}
    start(agents=["trial:die", "aro"], **keys).communicate()
    assert [run["goals"] for run in csv.DictReader(lines(tmp_path / "runs.csv"))] == ["", "20"]


def test_a_plugin_edited_between_two_experiments_runs_as_edited(tmp_path):
    shutil.copy(Path(__file__).with_name("trial_agents.py"), tmp_path)
    script = f"""if True:
        from pathlib import Path
        from ruleweave import experiment
        from ruleweave.registry import installed
        installed().add_file(file := Path("trial_agents.py"))
        keys = {GRID | {"agents": "trial"}}
        assert not experiment(**keys).failures()
        file.write_text(file.read_text().replace('fault == "raise"', "log is not None"))
        assert experiment(**keys).failures()[0].startswith("4 runs")
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("kill", "how"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_workers_that_are_still_starting_end_quietly(start, kill, how):
    psutil, process = pytest.importorskip("psutil"), start()
    while len(psutil.Process(process.pid).children()) < 4:  # two trackers and two workers
        assert process.poll() is None
        time.sleep(0.01)
    time.sleep(0.1)
    kill(process.pid, how)
    errors = process.communicate(timeout=30)[1]  # which waits for the workers too
    assert how == signal.SIGKILL or errors == "Interrupted.\n"


def test_after_a_kill_and_ctrl_c_no_finished_run_is_lost_or_repeated(start, tmp_path):
    log, journal = tmp_path / "log", tmp_path / "journal.jsonl"
    keys = {"agents": [f"trial:pause=0.1:log={log}"], "environments": "random:10x2:count=24"}
    for count, kill, how in ((3, os.kill, signal.SIGKILL), (10, os.killpg, signal.SIGINT)):
        wait_for_runs(process := start(**keys), tmp_path, count)
        kill(process.pid, how)
        assert "Traceback" not in process.communicate(timeout=60)[1]  # the workers have ended too
    assert process.returncode == 130
    finished = lines(journal)
    assert 10 <= len(finished) < 24
    log.unlink()
    start(**keys).communicate()
    assert len(lines(log)) == 24 - len(finished)
    assert lines(journal)[: len(finished)] == finished
    assert len(lines(journal)) == len(lines(tmp_path / "runs.csv")) - 1 == 24
