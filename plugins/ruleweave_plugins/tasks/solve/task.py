"""`solve`, as a config's task and as a function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import attrs

from ruleweave.agents.contracts import Environment
from ruleweave.agents.driver import Driver
from ruleweave.agents.run import Result
from ruleweave.agents.solve import Settings, open_environments
from ruleweave.agents.trips import TripSource
from ruleweave.defaults import DEFAULT_AGENT
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice, choose, fill
from ruleweave.rules.parser import RuleSource
from ruleweave_plugins.tasks.solve import summary
from ruleweave_plugins.tasks.solve.session import Session

Spec = str | os.PathLike[str] | Mapping[str, Any] | Choice


@attrs.frozen
class SolveTask(Settings):
    """Runs an agent. Its keys are the arguments of `solve`; `record` is put in the results."""

    environment: Annotated[Choice, "environment"]
    agent: Annotated[Choice, "agent"] = attrs.Factory(lambda: choose("agent", DEFAULT_AGENT))
    rules: Path | None = None
    history: Path | None = None
    record: str | None = attrs.field(default=None)
    learning: bool = True

    @record.validator
    def _is_a_name(self, field: object, record: str | None) -> None:
        if record is not None and Path(record).name != record:
            raise ValueError("record is the name of a file among the results, with no folder")

    @property
    def inputs(self) -> list[Path]:
        """The files that a run reads, and so must not write."""
        return [*self.environment.paths, *filter(None, (self.rules, self.history))]

    def open(self) -> Sequence[Environment]:
        return open_environments(self.environment, self.seed)

    def session(self, **fields: Any) -> Session:
        """The session that this task describes, with more or other fields."""
        keys = ("agent", "rules", "history", "learning", "inputs")
        return Session(settings=self, **{key: getattr(self, key) for key in keys} | fields)

    def check(self) -> None:
        for _ in self.session().runs(self.open()):
            pass

    def run(self, out: Path) -> str:
        check_writable(lines := out / "results.jsonl", *self.inputs)
        outputs = {"rules": out / "learned.rules"}
        if self.record == lines.name:
            raise InputError("give each thing that is saved a file of its own", self.record)
        if self.record:
            outputs["trips"] = out / self.record
        results: list[Result] = []
        session = self.session(outputs=outputs, optional={"rules"}, report=results.append)
        try:
            session.results(self.open())
        finally:  # Ctrl-C keeps what the runs have done
            if results:
                write_text(lines, "".join(summary.as_json(result) + "\n" for result in results))
        report: list[str] = []
        for result in results:
            report += summary.summary(result), summary.rule_table(result), *summary.warnings(result)
        text = "\n".join(filter(None, report))
        if failed := [result.name for result in results if result.stuck_since == 0]:
            raise InputError(f"the goal of {', '.join(failed)} was never reached\n{text}")
        return text


def solve(
    environment: Spec | Environment,
    agent: Spec | Driver = DEFAULT_AGENT,
    *,
    observe: str | Sequence[Spec] | None = None,
    rules: RuleSource = None,
    goals: int | None = None,
    max_steps: int | None = None,
    seed: int = 0,
    history: TripSource | None = None,
    record: str | os.PathLike[str] | None = None,
    learning: bool | None = None,
) -> list[Result]:
    """Run an agent in an environment, for its rewards or else for the fewest steps to its goal.

    Args:
        environment: A name or file as on the command line, a table of options, or your own
            `System` or `Machine`.
        agent: The name of a new agent, or an agent that you hold, which goes on learning.
        observe: The observation functions, such as "odd,noise:2"; by default the environment's.
        rules: An expert's rules, as text or a `Path`.
        goals: Stop at this many goals. By default 1000, and no limit where rewards are paid.
        max_steps: Stop at this many steps.
        seed: Fixes everything that is random.
        history: Trips to learn from first, or the path of a file of them.
        record: A file to write the run's trips to, one a line.
        learning: If False, the agent plays by what it knows, and remembers nothing.

    Returns:
        A `Result` for each environment that was opened; a file may hold several machines.

    Example:
        >>> [result] = solve("random:10x2", "aro", goals=50)
        >>> len(result.steps)
        50
    """
    given = {"observe": observe, "goals": goals, "max_steps": max_steps, "seed": seed}
    chosen = None if isinstance(environment, Environment) else choose("environment", environment)
    inputs = [Path(each) for each in (rules, history) if isinstance(each, os.PathLike)]
    if isinstance(history, str):
        inputs.append(Path(history))
    elif not (history is None or isinstance(history, os.PathLike)):
        history = list(history)  # each run reads it
    session = Session(
        settings=fill(Settings, given),
        agent=agent if isinstance(agent, Driver) else choose("agent", agent),
        rules=rules,
        history=history,
        learning=learning,
        outputs={} if record is None else {"trips": Path(record)},
        inputs=[*inputs, *chosen.paths] if chosen else inputs,
    )
    if isinstance(environment, Environment):
        return session.results([environment])
    return session.results(open_environments(choose("environment", chosen), seed))
