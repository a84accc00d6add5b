"""The one loop behind the command, the task and the function `solve`."""

import json
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import attrs

from ruleweave.agents.contracts import Advisable, Drawable, Environment, Resumable
from ruleweave.agents.driver import Driver
from ruleweave.agents.run import Result, Run
from ruleweave.agents.solve import Settings
from ruleweave.agents.trips import TripSource
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice
from ruleweave.rules.parser import RuleSource
from ruleweave.rules.rule import Rules
from ruleweave_plugins.tasks.solve.shorten import shortened, shortest_win
from ruleweave_toolkit.traces import trace_rule


def _write_rules(result: Result, path: Path) -> None:
    """What the agent knows, after the trace if that is fixed: it then serves as a test."""
    rules, trace = result.agent.rules(), result.trace
    if trace is None or not trace.is_fact:
        write_text(path, str(rules))
    else:
        others = Rules(rule for rule in rules if rule.cause != trace.cause)
        write_text(path, f"{trace}\n{others}")


def _write_trips(result: Result, path: Path) -> None:
    write_text(path, "".join(json.dumps(trip) + "\n" for trip in result.trips()))


# What can be saved: what the agent must be able to do for it, and how it is written.
OUTPUTS: dict[str, tuple[Any, Callable[[Result, Path], None]]] = {
    "rules": (Advisable, _write_rules),
    "machine": (Drawable, lambda result, path: write_text(path, result.agent.drawing())),
    "agent": (Resumable, lambda result, path: result.agent.save(path)),
    "trips": (object, _write_trips),
}


def _play(run: Run) -> None:
    while not run.is_over:
        run.advance()


@attrs.frozen(kw_only=True)
class Session:
    """A run in each environment: what it begins with, how it is played and what is kept of it."""

    settings: Settings
    agent: Choice | Driver
    rules: RuleSource = None
    history: TripSource | None = None
    learning: bool | None = None
    """None leaves a held agent as it is."""
    outputs: Mapping[str, Path] = {}
    optional: frozenset[str] = frozenset()
    """The outputs to skip, not to refuse, if the agent cannot give them."""
    inputs: Sequence[Path] = ()
    play: Callable[[Run], None] = _play
    report: Callable[[Result], None] = lambda result: None

    def runs(
        self, environments: Sequence[Environment]
    ) -> Generator[tuple[Run, dict[str, Path]], None, None]:
        """Each run, ready to begin, with its files. Closing this closes every environment."""
        with closing(self.settings.runs(environments, self.agent, self.rules)) as runs:
            for index, run in enumerate(runs):
                paths = {
                    name: _path_for(path, environments, index)
                    for name, path in self.outputs.items()
                    if name not in self.optional or isinstance(run.driver.agent, OUTPUTS[name][0])
                }
                for name, path in paths.items():
                    run.driver.able(OUTPUTS[name][0])
                    check_writable(path, *self.inputs)
                if len({path.resolve() for path in paths.values()}) < len(paths):
                    raise InputError("give each thing that is saved a file of its own")
                learning = run.driver.learning if self.learning is None else self.learning
                if self.history is not None:
                    run.driver.learning = True
                    run.driver.learn(self.history)
                run.driver.learning = learning
                yield run, paths

    def results(self, environments: Sequence[Environment]) -> list[Result]:
        """Play them all."""
        with closing(self.runs(environments)) as runs:
            return [self._finish(run, paths) for run, paths in runs]

    def _finish(self, run: Run, paths: dict[str, Path]) -> Result:
        result = None
        try:
            self.play(run)
            result = _with_trace(run, shorten=True)
            return result
        finally:  # a dead program or Ctrl-C loses nothing that was learned
            if run.steps_taken:
                self._keep(result or _with_trace(run, shorten=False), paths)

    def _keep(self, result: Result, paths: dict[str, Path]) -> None:
        """Write each file, and then report, even if one of them fails."""
        with ExitStack() as last_first:
            last_first.callback(self.report, result)
            for name, path in reversed(paths.items()):
                last_first.callback(OUTPUTS[name][1], result, path)


def _with_trace(run: Run, shorten: bool) -> Result:
    result = run.result()
    if result.by_reward or not result.steps:
        return result
    trip, repeats = shortest_win(result.history), False
    if shorten:
        trip, repeats = shortened(run, trip)
    trace = trace_rule(trip, run.driver.interface)
    return attrs.evolve(result, trace=trace if repeats else attrs.evolve(trace, weight=1.0))


def _path_for(path: Path, environments: Sequence[Environment], index: int) -> Path:
    """Where one run's output goes: the path itself, or with its number and name if it has peers."""
    if len(environments) == 1:
        return path
    name = re.sub(r"[^\w-]", "_", environments[index].name)[:60]
    return path.with_stem(f"{path.stem}-{index + 1}-{name}")
