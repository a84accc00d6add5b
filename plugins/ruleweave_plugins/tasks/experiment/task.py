"""`task = "experiment"`, and `experiment`, which is the same from Python."""

import itertools
import logging
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
from attrs.validators import ge, le, min_len, optional

from ruleweave.agents.contracts import Advisable, sees_machine
from ruleweave.agents.machine import Machine
from ruleweave.agents.run import MAX_STEPS
from ruleweave.errors import InputError
from ruleweave.files import check_writable, make_folder
from ruleweave.options import Choice, choose, fill
from ruleweave_plugins.tasks.experiment import grid, workers
from ruleweave_plugins.tasks.experiment.grid import NO_RULES, Advice, Condition, DrawnRules, Setting
from ruleweave_plugins.tasks.experiment.job import Job, Record
from ruleweave_plugins.tasks.experiment.journal import Journal, Keys
from ruleweave_plugins.tasks.experiment.knowledge import Draw
from ruleweave_plugins.tasks.experiment.results import OUTPUTS, Results
from ruleweave_plugins.tasks.experiment.sample import Sample

FLOOR_AGENT, PLAINEST_AGENT = "oracle", "random"
JOURNAL = "journal.jsonl"
MAX_RUNS = 1_000_000
MAX_GOALS = 10_000_000
MAX_TOTAL_GOALS = 250_000_000
REPORT_SECONDS = 10

_Functions = tuple[Annotated[Choice, "observation"], ...]
_log = logging.getLogger("ruleweave")


@attrs.frozen(kw_only=True)
class ExperimentTask:
    """Every combination of an environment, sensors, an agent and rules, for each machine and seed.

    sensors: each entry is observation functions to compose; by default, the environment's own.
    rules: rule files, or "none".
    seed: draws the machines, and is the first of the runs' `seeds`.
    floor: whether to add the oracle wherever the machine is known.
    workers: how many processes play; by default, one for each core.
    cluster: "local" to start a dask cluster on 127.0.0.1, or a scheduler's address, which a
        config file may not hold.
    """

    environments: tuple[Annotated[Choice, "environment"], ...] = attrs.field(validator=min_len(1))
    sensors: tuple[_Functions, ...] = ()
    agents: tuple[Annotated[Choice, "agent"], ...] = attrs.field(validator=min_len(1))
    rules: tuple[Literal["none"] | Path, ...] = attrs.field(default=("none",), validator=min_len(1))
    drawn_rules: tuple[DrawnRules, ...] = ()
    goals: int = attrs.field(default=1000, validator=[ge(1), le(MAX_GOALS)])
    max_steps: int | None = attrs.field(default=None, validator=optional([ge(1), le(MAX_STEPS)]))
    seeds: int = attrs.field(default=1, validator=[ge(1), le(MAX_RUNS)])
    seed: int = attrs.field(default=0, validator=ge(0))
    floor: bool = True
    workers: int | None = attrs.field(default=None, validator=optional([ge(1), le(1024)]))
    cluster: str | None = None

    def runs_code(self) -> str:
        return "" if self.cluster in (None, "local") else "name the address of a `cluster`"

    def check(self) -> None:
        if self.cluster is not None:
            workers.dask()
        self._conditions()

    def run(self, out: Path) -> str:
        results = self.results(out)
        results.write(out)
        if failures := results.failures():
            raise InputError("\n".join([*failures, str(results), f"The other runs are in {out}"]))
        return str(results)

    def results(self, out: Path) -> Results:
        """Play the runs that the journal in `out` lacks."""
        inputs = [each for each in self.rules if isinstance(each, Path)]
        inputs += [path for each in self.environments for path in each.paths]
        check_writable(out / JOURNAL, *inputs, force=True)  # it is only ever added to
        for name in OUTPUTS:
            check_writable(out / name, *inputs)
        if self.cluster is not None:
            workers.dask()
        conditions, key_of = self._conditions(), Keys()
        keys = [[key_of(job) for job in each.jobs] for each in conditions]
        jobs, groups = dict[str, Job](), dict[str, object]()
        for condition, its_keys in zip(conditions, keys, strict=True):
            jobs |= dict(zip(its_keys, condition.jobs, strict=True))
            groups |= dict.fromkeys(its_keys, condition)
        with closing(Journal(out / JOURNAL)) as journal:
            records = journal.read(jobs)
            if records:
                _log.info(f"{len(records):,} of {len(jobs):,} runs are already in the journal.")
            if missing := {key: job for key, job in jobs.items() if key not in records}:
                with closing(workers.play_all(missing, groups, self.workers, self.cluster)) as done:
                    _collect(done, journal, records, len(jobs))
        pairs = zip(conditions, keys, strict=True)
        return Results([Sample(each, [records[key] for key in its]) for each, its in pairs])

    def _conditions(self) -> list[Condition]:
        advice = list(grid.read_advice(self.rules, self.drawn_rules))
        conditions: list[Condition] = []
        runs = 0
        for label, environment in grid.distinct((grid.label_of(e), e) for e in self.environments):
            setting = grid.open_setting(label, environment, self.seed)
            cells = max(len(self.sensors), 1) * (len(self.agents) * len(advice) + int(self.floor))
            runs += cells * len(setting.places) * self.seeds
            if runs > MAX_RUNS or runs * self.goals > MAX_TOTAL_GOALS:
                limits = f"{MAX_RUNS:,} runs and {MAX_TOTAL_GOALS:,} goals in all"
                raise InputError(f"the experiment is past the limit of {limits}")
            conditions += self._conditions_in(setting, advice)
        return conditions

    def _conditions_in(self, setting: Setting, advice: Sequence[Advice]) -> Iterator[Condition]:
        wants_floor = self.floor and not any(sees_machine(each.plugin) for each in self.agents)
        agents = list(grid.distinct((str(agent), agent) for agent in self.agents))
        for sensors, observe in self._sensors(setting):
            trial = Job(setting.places[0], observe, choose("agent", PLAINEST_AGENT), None, 1, 1, 0)
            is_live = workers.try_out(partial(_is_live, trial)) or not setting.is_known
            if is_live:
                _refuse_need_of_model(setting, sensors, self.agents, advice)
            cells = [
                (name, agent, each)
                for name, agent in agents
                for each in _taken(attrs.evolve(trial, agent=agent), advice)
            ]
            if wants_floor and not is_live:
                cells.append((FLOOR_AGENT, choose("agent", FLOOR_AGENT), Advice(NO_RULES)))
            for name, agent, each in cells:
                seeds = range(self.seed, self.seed + self.seeds)
                jobs = [
                    Job(place, observe, agent, each.rules, self.goals, self.max_steps, seed)
                    for place, seed in itertools.product(setting.places, seeds)
                ]
                yield Condition(setting, sensors, name, each, jobs)

    def _sensors(self, setting: Setting) -> Iterable[tuple[str, _Functions | None]]:
        if not self.sensors:
            return [(",".join(setting.observe) or "own", None)]
        return grid.distinct(
            (",".join(map(grid.label_of, each)) or "own", each) for each in self.sensors
        )


def _refuse_need_of_model(
    setting: Setting, sensors: str, agents: Sequence[Choice], advice: Sequence[Advice]
) -> None:
    needs = [f"the agent {agent.name!r}" for agent in agents if sees_machine(agent.plugin)]
    needs += ["drawing rules" for each in advice if isinstance(each.rules, Draw)]
    if needs:
        why = f"the sensors {sensors} keep state" if setting.is_known else "this system is live"
        raise InputError(f"{needs[0]} needs a model, and {why}", setting.label)


def _is_live(trial: Job) -> bool:
    """A machine is played as a live system too, behind sensors that keep state."""
    with closing(trial.begin()) as run:
        return not isinstance(run.environment, Machine)


def _taken(trial: Job, advice: Sequence[Advice]) -> Sequence[Advice]:
    """An agent that cannot use rules runs only with "none"; without that it is refused."""
    plain = [each for each in advice if each.rules is None]
    if len(plain) == len(advice):
        return advice
    # A faulty plugin gives no answer. It fails in its own runs, and must not stop the others.
    return plain if workers.try_out(partial(_goes_without, trial, advice)) else advice


def _goes_without(trial: Job, advice: Sequence[Advice]) -> bool:
    with closing(trial.begin()) as run:
        if not isinstance(run.driver.agent, Advisable) and any(a.rules is None for a in advice):
            return True
        run.driver.able(Advisable)
        for each in advice:
            if each.rules is not None and not isinstance(each.rules, Draw):
                run.driver.advise(each.rules)
    return False


def _collect(
    done: Iterable[tuple[str, Record]], journal: Journal, records: dict[str, Record], total: int
) -> None:
    reported = time.monotonic()
    for key, record in done:
        records[key] = record
        if not record.error:  # a failed run is tried again next time
            journal.add(key, record)
        if time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            _log.info(f"{len(records):,} of {total:,} runs are done.")


def experiment(out: str | os.PathLike[str] | None = None, **keys: Any) -> Results:
    """Run an experiment, whose keywords are a config's keys. Failed runs are in the results.

    Args:
        out: a folder for the tables and plots. The journal there lets a second call resume.
        **keys: `environments` and `agents`, and any other key of `task = "experiment"`.

    Returns:
        The results, whose `runs()`, `summary()` and `curves()` are lists of dicts.

    Example:
        print(experiment(environments=["random:10x2:count=5"], agents=["aro", "nsm"], goals=50))
    """
    task = fill(ExperimentTask, keys)
    if out is None:
        with tempfile.TemporaryDirectory() as folder:
            return task.results(Path(folder))
    make_folder(Path(out))
    results = task.results(Path(out))
    results.write(Path(out))
    return results
