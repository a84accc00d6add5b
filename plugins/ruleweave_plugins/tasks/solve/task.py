"""`task = "solve"`."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated

import attrs

from ruleweave.agents.contracts import Advisable, Environment
from ruleweave.agents.run import Result, Run
from ruleweave.agents.solve import Settings, open_environments
from ruleweave.defaults import DEFAULT_AGENT
from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave.options import Choice, choose
from ruleweave_plugins.tasks.solve import summary


@attrs.frozen
class SolveTask(Settings):
    """`task = "solve"`. Its keys are the arguments of `solve`."""

    environment: Annotated[Choice, "environment"]
    agent: Annotated[Choice, "agent"] = attrs.Factory(lambda: choose("agent", DEFAULT_AGENT))
    rules: Path | None = None

    @property
    def inputs(self) -> list[Path]:
        """The files that a run reads, and so must not write."""
        return [*self.environment.paths, *([self.rules] if self.rules else [])]

    def open(self) -> Sequence[Environment]:
        return open_environments(self.environment, self.seed)

    def check(self) -> None:
        for _ in self.runs(self.open(), self.agent, self.rules):
            pass

    def run(self, out: Path) -> str:
        records, report, failed = list[str](), list[str](), list[str]()
        check_writable(results := out / "results.jsonl", *self.inputs)
        environments = self.open()
        with closing(self.runs(environments, self.agent, self.rules)) as runs:
            try:
                for index, run in enumerate(runs):
                    result = self._finish(run, path_for(out / "learned.rules", environments, index))
                    records.append(summary.as_json(result) + "\n")
                    report += summary.summary(result), summary.rule_table(result)
                    report += summary.warnings(result)
                    failed += [result.name] * (result.stuck_since == 0)
            finally:  # Ctrl-C keeps the runs that have ended
                if records:
                    write_text(results, "".join(records))
        text = "\n".join(filter(None, report))
        if failed:
            raise InputError(f"the goal of {', '.join(failed)} was never reached\n{text}")
        return text

    def _finish(self, run: Run, learned: Path) -> Result:
        check_writable(learned, *self.inputs)
        try:
            return run.finish()
        finally:
            if run.steps_taken and isinstance(run.driver.agent, Advisable):
                write_text(learned, str(run.driver.rules()))


def path_for(path: Path, environments: Sequence[Environment], index: int) -> Path:
    """Where one run's output goes: the path itself, or with its number and name if it has peers."""
    if len(environments) == 1:
        return path
    name = re.sub(r"[^\w-]", "_", environments[index].name)[:60]
    return path.with_stem(f"{path.stem}-{index + 1}-{name}")
