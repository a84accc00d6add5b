"""An experiment's results, as tables for programs and a summary for people."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import attrs

from ruleweave.files import replacing, write_text
from ruleweave_plugins.tasks.experiment.sample import Sample
from ruleweave_plugins.tasks.experiment.statistics import Estimate
from ruleweave_toolkit.text_table import text_table

RUNS, SUMMARY, CURVES, TEXT = "runs.csv", "summary.csv", "curves.csv", "summary.txt"
OUTPUTS = RUNS, SUMMARY, CURVES, TEXT, "curves.png", "curves.pdf", "totals.png", "totals.pdf"
Row = dict[str, str | int | float | None]


@attrs.frozen(eq=False)
class Results:
    """Each table is a list of dicts, ready for `pandas.DataFrame`. `str` gives the summary."""

    samples: Sequence[Sample]

    def runs(self) -> list[Row]:
        """A row for each run."""
        rows: list[Row] = []
        for sample in self.samples:
            jobs, names = sample.condition.jobs, sample.condition.setting.names
            for index, (job, record) in enumerate(zip(jobs, sample.records, strict=True)):
                figures: Row = {
                    "rules_given": record.rules,
                    "goals": record.goals,
                    "steps": record.steps,
                    "return": record.reward,
                    "last_half": float(sample.scores(record)[1]),
                    "seconds": round(record.seconds, 6),
                }
                where: Row = {"machine": names[index * len(names) // len(jobs)], "seed": job.seed}
                figures = dict.fromkeys(figures) if record.error else figures
                rows.append({**sample.condition.labels, **where, **figures, "error": record.error})
        return rows

    def summary(self) -> list[Row]:
        """A row for each condition, with 95% confidence intervals."""
        return [
            {
                **sample.condition.labels,
                "runs": len(sample.finished),
                "short": sample.short,
                "failed": len(sample.records) - len(sample.finished),
                "measure": "steps" if sample.has_goal else "reward",
                **_interval("total", sample.totals, 0),
                **_interval("last_half", sample.totals, 1),
            }
            for sample in self.samples
        ]

    def curves(self) -> list[Row]:
        """A row for each condition and goal (or, with no goal, each hundredth of the steps)."""
        return list(self._curves())

    def failures(self) -> list[str]:
        """A line for each agent that failed, with its commonest error."""
        errors: dict[str, Counter[str]] = {}
        for sample in self.samples:
            failed = (record.error for record in sample.records if record.error)
            errors.setdefault(sample.condition.agent, Counter()).update(failed)
        return [
            f"{each.total():,} run{'s' if each.total() > 1 else ''} of the agent {agent!r} failed: "
            + each.most_common(1)[0][0]
            for agent, each in errors.items()
            if each
        ]

    def write(self, out: Path) -> None:
        """Write the tables and plots into a folder."""
        from ruleweave_plugins.tasks.experiment.plots import draw

        _write_csv(out / RUNS, self.runs())
        _write_csv(out / SUMMARY, self.summary())
        _write_csv(out / CURVES, self._curves())
        write_text(out / TEXT, f"{self}\n")
        draw([sample for sample in self.samples if sample.finished], out)

    def __str__(self) -> str:
        tables = []
        for has_goal, titles in (
            (True, ["total steps", "per goal, last half"]),
            (False, ["return", "per step, last half"]),
        ):
            if samples := [sample for sample in self.samples if sample.has_goal == has_goal]:
                header = [*samples[0].condition.labels, "runs", *titles, ""]
                lines = [header, *map(_summary_line, samples)]
                tables.append(text_table(lines, left=range(len(header))))
        return "\n\n".join(tables) + "\nMeans, with 95% confidence intervals."

    def _curves(self) -> Iterator[Row]:
        for sample in self.samples:
            along, curves = sample.curves()
            curve, labels = sample.estimate(curves), sample.condition.labels
            for index, at in enumerate(along.astype(int).tolist()):
                yield {
                    **labels,
                    "goal": at if sample.has_goal else None,
                    "step": None if sample.has_goal else at,
                    "runs": int(curve.runs[index]),
                    **_interval("mean", curve, index),
                }


def _interval(name: str, estimated: Estimate, column: int) -> Row:
    mean, margin = float(estimated.mean[column]), float(estimated.margin[column])
    bounds = {name: mean, f"{name}_low": mean - margin, f"{name}_high": mean + margin}
    return {key: None if math.isnan(value) else value for key, value in bounds.items()}


def _summary_line(sample: Sample) -> list[str]:
    figures = []
    for mean, margin in zip(sample.totals.mean, sample.totals.margin, strict=True):
        form = ",.0f" if abs(mean) >= 100 else ".2f" if abs(mean) >= 1 else ".4f"
        text = f"{mean:{form}}" + ("" if math.isnan(margin) else f" +- {margin:{form}}")
        figures.append("" if math.isnan(mean) else text)
    failed = len(sample.records) - len(sample.finished)
    wanted = getattr(sample.condition.advice.rules, "count", 0)
    counts = {
        "ran out of steps, so the total is too low": sample.short,
        "failed": failed,
        "had fewer rules": sum(record.rules < wanted for record in sample.finished),
    }
    notes = [f"{count} {what}" for what, count in counts.items() if count]
    if not sample.has_goal and getattr(sample.condition.jobs[0].agent.plugin, "needs_goal", False):
        notes += ["it ignores rewards, and there is no goal"]
    labels = sample.condition.labels.values()
    return [*labels, f"{len(sample.finished):,}", *figures, "; ".join(notes)]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _write_csv(path: Path, rows: Iterable[Row]) -> None:
    from ruleweave_toolkit.spreadsheet import csv_cell

    as_text = cache(csv_cell)
    with replacing(path) as file:
        for index, row in enumerate(rows):
            if index == 0:
                file.write(",".join(row).encode() + b"\n")
            cells = (as_text(v) if isinstance(v, str) else _number(v) for v in row.values())
            file.write(",".join(cells).encode(errors="backslashreplace") + b"\n")
