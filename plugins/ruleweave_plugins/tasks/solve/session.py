"""What `ruleweave solve` does around its runs: progress, trace, watching and saving."""

import copy
import gc
import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import attrs
import click

from ruleweave.agents.contracts import Advisable, Drawable, Explainable, Resumable
from ruleweave.agents.driver import Driver, load_agent
from ruleweave.agents.run import Result, Run
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.rules.rule import show_effect, show_name
from ruleweave_plugins.tasks.solve import summary
from ruleweave_plugins.tasks.solve.task import SolveTask, path_for
from ruleweave_plugins.tasks.solve.watch import RuleWatcher

_WRITERS: dict[object, Callable[[Driver, Path], None]] = {
    Advisable: lambda agent, path: write_text(path, str(agent.rules())),
    Drawable: lambda agent, path: write_text(path, agent.drawing()),
    Resumable: Driver.save,
}


@attrs.frozen
class Session:
    """A task, and the flags that say how to show and keep its results."""

    task: SolveTask
    watch: bool
    trace: bool
    as_json: bool
    resume: Path | None
    save_rules: Path | None
    save_machine: Path | None
    save_agent: Path | None

    def run(self) -> bool:
        """Whether every run that had a goal reached it."""
        wanted = {
            Advisable: self.save_rules,
            Drawable: self.save_machine,
            Resumable: self.save_agent,
        }
        outputs: dict[type, Path] = {ability: path for ability, path in wanted.items() if path}
        self._check(outputs)
        watcher = RuleWatcher(self.task.rules) if self.watch and self.task.rules else None
        agent = load_agent(self.resume) if self.resume else self.task.agent
        environments, succeeded = self.task.open(), True
        with closing(self.task.runs(environments, agent, self.task.rules)) as runs:
            for index, run in enumerate(runs):
                if self.resume and len(environments) > 1:
                    raise InputError("--resume needs one machine; pick it with FILE:only=NAME")
                paths = {each: path_for(outputs[each], environments, index) for each in outputs}
                self._check(paths)
                for ability in [*outputs, *[Explainable] * self.trace]:
                    run.driver.able(ability)
                if index == 0:
                    gc.freeze()  # one collection over numba's objects takes as long as ten runs
                try:
                    # Each run begins with the rules as first read, and so with a watcher of those.
                    self._play(run, copy.copy(watcher))
                finally:  # a dead program or Ctrl-C loses nothing that was learned
                    if run.steps_taken:
                        self._keep(run, paths)
                succeeded &= run.goals_reached > 0 or not run.environment.has_goal
        return succeeded

    def _check(self, outputs: dict[type, Path]) -> None:
        for ability, path in outputs.items():
            check_writable(path, *self.task.inputs, None if ability is Resumable else self.resume)
        if len({path.resolve() for path in outputs.values()}) < len(outputs):
            raise InputError("give each thing that is saved a file of its own")

    def _play(self, run: Run, watcher: RuleWatcher | None) -> None:
        if self.trace:
            run.trace = self._tracer(run.driver)
        with _progress(run, shown=not (self.as_json or self.trace)) as update:
            while not run.is_over:
                if watcher:
                    watcher.poll(run.driver)
                run.advance()
                update()

    def _keep(self, run: Run, paths: dict[type, Path]) -> None:
        """Write each file, and then report, even if one of them fails."""
        with ExitStack() as last_first:
            last_first.callback(self._report, run.result())
            for ability, path in reversed(paths.items()):
                last_first.callback(_WRITERS[ability], run.driver, path)

    def _tracer(self, agent: Driver) -> Callable[[int, int], None]:
        steps, interface = itertools.count(1), agent.interface

        def trace(observation: int, action: int) -> None:
            seen = show_effect(interface.observations[observation])
            move = f"saw {seen}, did {show_name(interface.actions[action])}"
            click.echo(f"{next(steps):>6}  {move}; {agent.explain()}", err=self.as_json)

        return trace

    def _report(self, result: Result) -> None:
        click.echo(summary.as_json(result) if self.as_json else summary.summary(result))
        if table := summary.rule_table(result):
            click.echo(table, err=self.as_json)
        for warning in summary.warnings(result):
            click.echo(f"Warning: {warning}", err=True)


@contextmanager
def _progress(run: Run, shown: bool) -> Iterator[Callable[[], None]]:
    if not (shown and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    by_goals = run.environment.has_goal
    columns = (
        "goals" if by_goals else "steps",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=run.goals if by_goals else run.budget)
        yield lambda: progress.update(
            bar, completed=run.goals_reached if by_goals else run.steps_taken
        )
