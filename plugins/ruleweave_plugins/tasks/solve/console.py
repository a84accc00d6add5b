"""What `ruleweave solve` shows: progress, the trace of each move, and the report."""

import copy
import gc
import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import attrs
import click

from ruleweave.agents.contracts import Explainable
from ruleweave.agents.driver import Driver
from ruleweave.agents.run import Result, Run
from ruleweave.rules.rule import show_effect, show_name
from ruleweave_plugins.tasks.solve import summary
from ruleweave_plugins.tasks.solve.watch import RuleWatcher


@attrs.frozen
class Console:
    """Gives a session its `play` and `report`."""

    watcher: RuleWatcher | None
    trace: bool
    as_json: bool

    def play(self, run: Run) -> None:
        # Each run begins with the rules as first read, and so with a watcher of those.
        watcher = copy.copy(self.watcher)
        gc.freeze()  # one collection over numba's objects takes as long as ten runs
        if self.trace:
            run.driver.able(Explainable)
            run.trace = self._tracer(run.driver)
        with _progress(run, shown=not (self.as_json or self.trace)) as update:
            while not run.is_over:
                if watcher:
                    watcher.poll(run.driver)
                run.advance()
                update()

    def _tracer(self, agent: Driver) -> Callable[[int, int], None]:
        steps, interface = itertools.count(1), agent.interface

        def trace(observation: int, action: int) -> None:
            seen = show_effect(interface.observations[observation])
            move = f"saw {seen}, did {show_name(interface.actions[action])}"
            click.echo(f"{next(steps):>6}  {move}; {agent.explain()}", err=self.as_json)

        return trace

    def report(self, result: Result) -> None:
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
    import rich.console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=rich.console.Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("")

        def update() -> None:
            unit, done, total = "goals", run.goals_reached, run.goals
            if run.by_reward:
                unit, done, total = "steps", run.steps_taken, run.budget
            progress.update(bar, description=unit, completed=done, total=total)

        yield update
